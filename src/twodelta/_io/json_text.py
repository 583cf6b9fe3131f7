"""A whole JSON document, to and from bytes."""

import json
from typing import Any

import numpy as np

from twodelta.errors import FormatError, TooLargeError


def _as_builtin(value: object) -> object:
    if isinstance(value, np.floating):
        return float(value)
    if isinstance(value, np.generic | np.ndarray) and value.dtype.kind in "biufUO":
        return value.tolist()
    raise TypeError(f"it holds a value of type {type(value).__name__}")


def dump_json(value: object) -> bytes:
    """NumPy numbers and arrays count as plain ones."""
    # Without the check for cycles it is quicker, and a cycle is still a RecursionError.
    return json.dumps(
        value, default=_as_builtin, separators=(",", ":"), check_circular=False
    ).encode()


def dump_json_with_nulls(value: object) -> bytes:
    """NaN is not JSON, and stricter parsers refuse it."""
    text = dump_json(value)
    if b"NaN" not in text:
        return text
    return dump_json(
        json.loads(text, parse_constant=lambda word: None if word == "NaN" else float(word))
    )


def parse_json(content: bytes, what: str) -> Any:
    """`what` is what to call the content at the start of a message."""
    try:
        return json.loads(content)
    except RecursionError:
        raise FormatError(f"{what} is nested too deeply to be read as JSON.") from None
    except MemoryError:
        raise TooLargeError(f"{what} does not fit in memory.") from None
    except ValueError as error:
        raise FormatError(f"{what} is not valid JSON: {error}.") from None

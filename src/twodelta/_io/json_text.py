"""A whole JSON document, to and from bytes."""

import json
from typing import Any

import numpy as np

from twodelta.errors import FormatError, TooLargeError

# Python's parser takes about 1,000 levels, less the depth of the calls around it.
MAX_DEPTH = 200

_NOT_STRUCTURE = bytes(set(range(256)) - set(b'[]{}"'))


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


def shallow(text: bytes) -> bytes:
    """JSON that is to be stored. Raises ValueError unless any reader could parse it."""
    unescaped = text.replace(b"\\\\", b"").replace(b'\\"', b"") if b"\\" in text else text
    marks = unescaped.translate(None, _NOT_STRUCTURE).replace(b'""', b"")
    brackets = np.frombuffer(b"".join(marks.split(b'"')[::2]), np.uint8)
    opens = (brackets == ord("[")) | (brackets == ord("{"))
    if np.cumsum(2 * opens.view(np.int8) - 1, dtype=np.int32).max(initial=0) > MAX_DEPTH:
        raise ValueError(f"it is nested past the limit of {MAX_DEPTH} levels")
    return text


def not_utf8(where: str) -> FormatError:
    return FormatError(f"{where} is not UTF-8 text.", remedy="Save the file as UTF-8.")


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

"""Imports of optional packages."""

import contextlib
from collections.abc import Iterator


@contextlib.contextmanager
def needing(extra: str, purpose: str) -> Iterator[None]:
    """A failed import in the block names the extra that provides it."""
    try:
        yield
    except ImportError as error:
        raise ImportError(
            f"{purpose} needs {(error.name or extra).partition('.')[0]}. "
            f"Install it with: pip install 'twodelta[{extra}]'"
        ) from error

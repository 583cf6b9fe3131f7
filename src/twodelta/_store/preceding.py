"""A file object that has bytes already, before the place where a new file is about to start."""

import io
import os
from typing import IO

from twodelta._io import is_at, locks, name_of, suppressing_failures
from twodelta._io.destination import can_patch, is_set_to_append, raw_file_of
from twodelta._runtime.warn import warn
from twodelta._store import containers
from twodelta.errors import OptionError


def check_what_precedes(file: IO[bytes]) -> None:
    """A second file after one of ours does not continue it, and makes it unreadable.

    In append mode that is refused. A caller who has sought to a place may have a layout in mind.
    """
    raw = raw_file_of(file)
    if not (isinstance(raw, io.BytesIO) or (isinstance(raw, io.FileIO) and locks.is_regular(raw))):
        _check_wrapper(file)
        return
    file.flush()
    is_appending = not can_patch(file)
    n_bytes = os.fstat(raw.fileno()).st_size if is_appending else file.tell()
    if n_bytes == 0:
        return
    head = _head_of(raw, min(n_bytes, containers.head_size()))
    is_ours = head is not None and containers.by_head(head) is not None
    problem = f"{name_of(file)} has {n_bytes:,} bytes already, which the new plans would follow"
    if is_appending and (is_ours or head is None):
        raise OptionError(
            f"{problem} as a second file that no reader finds. To continue a file, open its path "
            "with mode 'a', or join the runs with twodelta convert."
        )
    if is_appending or is_ours:
        warn(f"{problem}. To read them, first seek to byte {n_bytes:,}.")


def _check_wrapper(file: IO[bytes]) -> None:
    """Such as `gzip.open(path, "ab")`, whose earlier content cannot be seen from here."""
    if not isinstance(file, io.BufferedIOBase):
        return
    try:
        descriptor = file.fileno()
    except (AttributeError, io.UnsupportedOperation):
        return
    if is_set_to_append(descriptor) and os.fstat(descriptor).st_size:
        warn(
            f"{name_of(file)} is being appended to. The new plans make a second file after what it "
            "holds, and no reader finds them there. Write a new file, and join the runs with "
            "twodelta convert."
        )


def _head_of(raw: io.FileIO | io.BytesIO, size: int) -> bytes | None:
    """None if it cannot be read."""
    if isinstance(raw, io.BytesIO):
        with raw.getbuffer() as content:
            return bytes(content[:size])
    for path in raw.name, f"/proc/self/fd/{raw.fileno()}":
        with suppressing_failures():
            if not isinstance(path, int) and is_at(path, raw.fileno()):
                with open(path, "rb") as file:
                    return file.read(size)
    return None

"""What our Parquet files of plans and of scores share: a record in the metadata, and errors."""

import contextlib
from collections.abc import Iterator
from typing import Any

from twodelta._io import is_from_system
from twodelta._io.json_text import parse_json
from twodelta._kernels.crc32c import crc32c
from twodelta.errors import FormatError, TwoDeltaError

MAGIC = b"PAR1"
PLANS_KEY, SCORES_KEY = "twodelta.plans", "twodelta"  # of their records


def with_checksum(key: str, record: bytes) -> dict[str, bytes]:
    """The metadata that holds this JSON."""
    return {key: record, f"{key}.crc32c": b"%d" % crc32c(record)}


def record_in(file: Any, key: str, latest_format: int, name: str) -> Any:
    """That of a ParquetFile, or None if another program wrote the file."""
    metadata = file.metadata.metadata or {}
    text, checksum = metadata.get(key.encode()), metadata.get(f"{key}.crc32c".encode())
    if text is None and checksum is None:
        return None
    if text is None or checksum != b"%d" % crc32c(text):
        raise FormatError(f"The record of the table in {name} fails its checksum.")
    record = parse_json(text, f"The record of the table in {name}")
    if record["format"] not in range(1, latest_format + 1):
        raise FormatError(
            f"{name} is a table of format {record['format']!r:.20}, and this release reads up to "
            f"{latest_format}.",
            remedy="Upgrade twodelta.",
        )
    return record


@contextlib.contextmanager
def arrow_errors_as_damage(name: str, what: str, remedy: str | None = None) -> Iterator[None]:
    """Arrow raises several kinds of error, and so does JSON that has another shape than ours."""
    try:
        yield
    except TwoDeltaError:
        raise
    except (
        ValueError,
        OSError,
        LookupError,
        TypeError,
        AttributeError,
        OverflowError,
        NotImplementedError,
    ) as error:
        if is_from_system(error):
            raise
        reason = f"{str(error).strip().rstrip('.'):.200}"
        problem = f"{name} is not a whole {what} in Parquet: {reason}."
        raise FormatError(problem, remedy=remedy) from None

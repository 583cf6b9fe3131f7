"""Shapes as the GeoParquet that a bundle or an archive holds, with a record of our own in it."""

import io
import itertools
from typing import Any

import pyarrow
import pyarrow.parquet

from twodelta._io.json_text import dump_json, parse_json
from twodelta._model.assets import MAX_BYTES
from twodelta._model.shapes import GeoDataFrame
from twodelta._shapes.files import read_content
from twodelta.errors import FormatError, OptionError

_KEY = b"twodelta"
_MAGIC = b"PAR1"
_MAX_ROWS = 1 << 24
_ROWS_AT_ONCE = 1024


def encode(frame: GeoDataFrame, record: object) -> bytes:
    plain, out = io.BytesIO(), io.BytesIO()
    frame.to_parquet(plain, index=False, compression=None)  # which adds no record
    if plain.tell() > MAX_BYTES or len(frame) > _MAX_ROWS:
        raise OptionError("The shapes are over the limit of 1 GiB or 2^24 nodes. Simplify them.")
    table = pyarrow.parquet.ParquetFile(plain).read()
    table = table.replace_schema_metadata(
        {b"geo": table.schema.metadata[b"geo"], _KEY: dump_json(record)}
    )
    pyarrow.parquet.write_table(
        table, out, compression="zstd", use_dictionary=False, write_statistics=False
    )
    return out.getvalue()


def decode(content: bytes, name: str) -> tuple[GeoDataFrame, Any]:
    """The frame, and the record or None."""
    if not content.startswith(_MAGIC):  # GDAL would get it, and open whatever it names
        raise FormatError(f"The shapes of {name} are not GeoParquet.")
    try:
        file = pyarrow.parquet.ParquetFile(io.BytesIO(content))
        is_too_large = _is_too_large(file)
    except (pyarrow.ArrowException, OSError, UnicodeError):
        raise FormatError(f"The shapes of {name} are not GeoParquet.") from None
    if is_too_large:
        raise FormatError(f"The shapes of {name} expand past the limit of 1 GiB or 2^24 nodes.")
    text = (file.metadata.metadata or {}).get(_KEY)
    record = None if text is None else parse_json(text, f"The record in the shapes of {name}")
    return read_content(content, name), record


def _is_too_large(file: Any) -> bool:
    footer = file.metadata
    claimed = sum(footer.row_group(i).total_byte_size for i in range(footer.num_row_groups))
    if claimed > MAX_BYTES or footer.num_rows > _MAX_ROWS:
        return True
    # The footer counts a value of a dictionary once, however many rows have it.
    sizes = (batch.nbytes for batch in file.iter_batches(_ROWS_AT_ONCE, use_threads=False))
    return any(size > MAX_BYTES for size in itertools.accumulate(sizes))

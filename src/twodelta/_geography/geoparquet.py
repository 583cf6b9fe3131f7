"""Shapes as the GeoParquet that a bundle or an archive holds, with a record of our own in it."""

import io
from typing import Any

import pyarrow
import pyarrow.parquet

from twodelta._geography.files import read_content
from twodelta._io.json_text import dump_json, parse_json
from twodelta._model.assets import MAX_BYTES
from twodelta._model.shapes import GeoDataFrame
from twodelta._options import OptionError
from twodelta.errors import FormatError

_KEY = b"twodelta"
_MAX_ROWS = 1 << 24


def encode(frame: GeoDataFrame, record: object) -> bytes:
    frame.to_parquet(plain := io.BytesIO(), index=False, compression=None)  # which adds no record
    if plain.tell() > MAX_BYTES or len(frame) > _MAX_ROWS:
        raise OptionError("The shapes are over the limit of 1 GiB or 2^24 nodes. Simplify them.")
    table = pyarrow.parquet.ParquetFile(plain).read()
    table = table.replace_schema_metadata(
        {b"geo": table.schema.metadata[b"geo"], _KEY: dump_json(record)}
    )
    pyarrow.parquet.write_table(
        table, out := io.BytesIO(), compression="zstd", use_dictionary=False, write_statistics=False
    )
    return out.getvalue()


def decode(content: bytes, name: str) -> tuple[GeoDataFrame, Any]:
    """The frame, and the record or None."""
    try:
        footer = pyarrow.parquet.read_metadata(io.BytesIO(content))
    except (pyarrow.ArrowException, OSError):
        raise FormatError(f"The shapes of {name} are not GeoParquet.") from None
    size = sum(footer.row_group(i).total_byte_size for i in range(footer.num_row_groups))
    if size > MAX_BYTES or footer.num_rows > _MAX_ROWS:
        raise FormatError(f"The shapes of {name} expand past the limit of 1 GiB or 2^24 nodes.")
    text = (footer.metadata or {}).get(_KEY)
    record = None if text is None else parse_json(text, f"The record in the shapes of {name}")
    return read_content(content, name), record

"""Delta codecs for columns of integers, and Parquet's DELTA_BINARY_PACKED."""

from twodelta.integers._columns import METHODS, Info, decode, encode, info
from twodelta.integers._parquet import decode_parquet, encode_parquet
from twodelta.integers._queries import intersect, max, min, search, sum

__all__ = [
    "METHODS",
    "Info",
    "decode",
    "decode_parquet",
    "encode",
    "encode_parquet",
    "info",
    "intersect",
    "max",
    "min",
    "search",
    "sum",
]

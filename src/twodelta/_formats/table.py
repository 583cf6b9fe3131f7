"""The formats. Nothing else branches on which one a file has."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import IO

from twodelta._api.options import WriterOptions
from twodelta._formats import (
    assignment_csv,
    atlas,
    ben,
    frcw,
    json_values,
    jsonl,
    matrix_csv,
    npy,
    pcompress,
    smc_log,
)
from twodelta._formats.content import Content
from twodelta._formats.ensemble import Ensemble
from twodelta._formats.options import Reading
from twodelta._io.compression import XZ, Compression
from twodelta._options import OptionError
from twodelta.errors import FormatError


@dataclass(frozen=True)
class Format:
    name: str
    suffixes: tuple[str, ...]
    read: Callable[[Content, Reading], Ensemble]
    recognises: Callable[[Content], bool] = lambda _: False
    write: Callable[[IO[bytes], Ensemble, WriterOptions], None] | None = None
    holds: frozenset[str] = frozenset()  # the fields of an Ensemble that it stores, and "columns"
    suits: Callable[[Ensemble], bool] = lambda _: True  # among formats with the same suffix
    is_container: bool = False  # so it takes the writer's options, and no compression around it
    implied: tuple[str, Compression] | None = None  # a suffix that stands for compression too


_EVERYTHING = frozenset({"graph", "ids", "metadata", "assets", "columns", "label_names", "runs"})

_container = partial(Format, read=ben.read, recognises=ben.recognises, is_container=True)

# The first row that recognises a file reads it.
FORMATS = (
    _container("ben", (".ben",), write=partial(ben.write_stream, "ben")),
    _container("xben", (".xben",), write=partial(ben.write_stream, "xben")),
    _container("bendl", (".bendl",), write=ben.write_bundle, holds=_EVERYTHING),
    Format("npy", (".npy",), npy.read, npy.recognises, npy.write),
    Format(
        "pcompress",
        pcompress.SUFFIXES,
        pcompress.read,
        pcompress.recognises,
        pcompress.write,
        implied=(".chain", XZ),
    ),
    Format("atlas", (), atlas.read, atlas.recognises),
    Format("frcw", (), frcw.read, frcw.recognises),
    Format("smc-log", (), smc_log.read, smc_log.recognises),
    Format("jsonl", (".jsonl", ".ndjson"), jsonl.read, jsonl.recognises, jsonl.write),
    Format("json", (".json",), json_values.read, json_values.recognises),
    Format(
        "assignment",
        (".csv",),
        assignment_csv.read,
        assignment_csv.recognises,
        assignment_csv.write,
        holds=frozenset({"ids", "label_names"}),
        suits=assignment_csv.suits,
    ),
    Format("matrix", (), matrix_csv.read_either, matrix_csv.recognises),
    Format("redist", (".csv",), matrix_csv.read_redist, write=matrix_csv.write_redist),
    Format("smc", (), matrix_csv.read_smc),
)

READABLE = tuple(each.name for each in FORMATS)
WRITABLE = tuple(each.name for each in FORMATS if each.write)


def named(name: str) -> Format:
    for each in FORMATS:
        if each.name == str(name).lower():
            return each
    raise OptionError(f"format must be one of {', '.join(READABLE)}, not {name!r}.")


def of_content(content: Content) -> Format:
    """Failing all else the suffix decides, and that format's reader says what is wrong."""
    for each in FORMATS:
        if each.recognises(content):
            return each
    for each in FORMATS:
        if content.suffix in each.suffixes:
            return each
    next(content.chunks(), None)  # damaged compression is the better reason
    found = f"starts with {content.head[:20]!r}" if content.head else "is empty"
    raise FormatError(
        f"{content.name} is in no format that can be told: it {found}. "
        f"Name one with format= or --format: {', '.join(READABLE)}.",
        offset=0,
    )

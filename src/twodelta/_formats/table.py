"""The formats. Nothing else branches on which one a file has."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import IO

from twodelta._containers.container import Container
from twodelta._formats import npy, pcompress, stored
from twodelta._formats.content import Content
from twodelta._formats.csv import (
    any_csv,
    assignment_csv,
    assignment_csv_writing,
    matrix_csv,
    matrix_csv_writing,
)
from twodelta._formats.ensemble import Ensemble
from twodelta._formats.json import (
    atlas,
    districtr,
    frcw,
    frcw_bursts,
    json_values,
    jsonl,
    rdapy,
    smc_log,
)
from twodelta._formats.options import ReadOptions
from twodelta._formats.r import rds, rds_writing
from twodelta._io.compression import GZIP, XZ, Compression
from twodelta._store.containers import CONTAINERS
from twodelta._store.settings import WriterSettings
from twodelta.errors import FormatError, OptionError


@dataclass(frozen=True, kw_only=True)
class Format:
    name: str
    suffixes: tuple[str, ...] = ()
    read: Callable[[Content, ReadOptions], Ensemble]
    recognises: Callable[[Content], bool] | None = None  # None if only its name tells it
    write: Callable[[IO[bytes], Ensemble, WriterSettings], None] | None = None
    holds: frozenset[str] = frozenset()  # the KINDS of annotations that `write` stores
    # To be chosen among those of its suffix. It is told of 0 samples, 1, or more.
    suits: Callable[[Ensemble, int], bool] | None = None
    # Suffixes that stand for a compression too.
    implied: Mapping[str, Compression] = field(default_factory=dict)
    container: Container | None = None  # if it is one of ours


# The first row that recognises a file reads it.
_OTHER_TOOLS = (
    Format(
        name="npy", suffixes=(".npy",), read=npy.read, recognises=npy.recognises, write=npy.write
    ),
    Format(
        name="rds",
        suffixes=(".rds",),
        read=rds.read,
        recognises=rds.recognises,
        write=rds_writing.write,
        holds=frozenset({"ids"}),
        implied={".rds": GZIP},
    ),
    Format(
        name="pcompress",
        suffixes=pcompress.SUFFIXES,
        read=pcompress.read,
        recognises=pcompress.recognises,
        write=pcompress.write,
        implied={".chain": XZ},
    ),
    Format(name="atlas", read=atlas.read, recognises=atlas.recognises),
    Format(name="frcw", read=frcw.read, recognises=frcw.recognises),
    Format(name="smc-log", read=smc_log.read, recognises=smc_log.recognises),
    Format(name="rdapy", read=rdapy.read, recognises=rdapy.recognises),
    Format(name="districtr", read=districtr.read, recognises=districtr.recognises),
    Format(name="frcw-bursts", read=frcw_bursts.read, recognises=frcw_bursts.recognises),
    Format(
        name="jsonl",
        suffixes=(".jsonl", ".ndjson"),
        read=jsonl.read,
        recognises=jsonl.recognises,
        write=jsonl.write,
        holds=frozenset({"weights"}),
    ),
    Format(
        name="json", suffixes=(".json",), read=json_values.read, recognises=json_values.recognises
    ),
    Format(name="csv", suffixes=(".csv",), read=any_csv.read, recognises=any_csv.recognises),
    Format(
        name="assignment",
        suffixes=(".csv",),
        read=assignment_csv.read,
        write=assignment_csv_writing.write,
        holds=frozenset({"ids", "label_names"}),
        suits=assignment_csv_writing.suits,
    ),
    Format(name="matrix", read=matrix_csv.read_either),
    Format(
        name="redist",
        suffixes=(".csv",),
        read=matrix_csv.read_redist,
        write=matrix_csv_writing.write,
        holds=frozenset({"ids"}),
    ),
    Format(name="smc", read=matrix_csv.read_smc),
)


def _format_of(container: Container) -> Format:
    return Format(
        name=container.name,
        suffixes=(f".{container.name}",),
        read=stored.read,
        recognises=partial(stored.recognises, container),
        write=partial(stored.write, container),
        holds=container.holds,
        container=container,
    )


def readable() -> dict[str, Format]:
    """By name: every container, and then the other tools' formats."""
    formats = [*map(_format_of, CONTAINERS), *_OTHER_TOOLS]
    return {each.name: each for each in formats}


def writable() -> dict[str, Format]:
    return {name: each for name, each in readable().items() if each.write}


def named(name: str) -> Format:
    formats = readable()
    if str(name).lower() not in formats:
        raise OptionError(f"format must be one of {', '.join(formats)}, not {name!r}.")
    return formats[str(name).lower()]


def of_content(content: Content) -> Format:
    """Failing all else the suffix decides, and that format's reader says what is wrong."""
    formats = readable()
    for each in formats.values():
        if each.recognises and each.recognises(content):
            return each
    for each in formats.values():
        if content.suffix in each.suffixes:
            return each
    next(content.chunks(), None)  # damaged compression is the better reason
    found = f"starts with {content.head[:20]!r}" if content.head else "is empty"
    raise FormatError(
        f"{content.name} is in no format that can be told: it {found}.",
        offset=0,
        remedy=f"Name one with `format=`: {', '.join(formats)}.",
    )

"""The formats, and which one a source or a target has. Nothing else branches on that."""

import contextlib
import io
import os
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import PurePath
from typing import IO, Self

from twodelta._containers.container import Container
from twodelta._containers.encoding import EncodingOptions
from twodelta._formats import npy, pcompress, stored
from twodelta._formats.content import Content
from twodelta._formats.csv import assignment_csv, matrix_csv
from twodelta._formats.ensemble import Ensemble
from twodelta._formats.findings import Findings
from twodelta._formats.json import atlas, dialects, frcw, jsonl
from twodelta._formats.options import ReadOptions
from twodelta._formats.parquet import reading as from_parquet
from twodelta._formats.parquet import writing as to_parquet
from twodelta._formats.r import rds, rds_writing
from twodelta._frames.batches import PlanBatch
from twodelta._io import PathOrFile, compression, name_of
from twodelta._io.compression import GZIP, XZ, Compression
from twodelta._io.preceding import compressor_around
from twodelta._model.annotations import KINDS, Annotations
from twodelta._runtime.options import integer_within
from twodelta._store import containers
from twodelta._store.settings import WriterSettings
from twodelta.errors import FormatError, OptionError


@dataclass(frozen=True, kw_only=True)
class Format:
    """Another tool's has `read`, and perhaps `write`. One of ours has a `container` instead."""

    name: str
    suffixes: tuple[str, ...] = ()
    read: Callable[[Content, Findings], Iterable[PlanBatch]] | None = None
    recognises: Callable[[Content], bool] | None = None  # None if only its name tells it
    write: Callable[[IO[bytes], Ensemble], None] | None = None
    holds: frozenset[str] = frozenset()  # the KINDS of annotations that it stores
    # Suffixes that stand for a compression too.
    implied: Mapping[str, Compression] = field(default_factory=dict)
    container: Container | None = None


def _write_assignment(file: IO[bytes], plans: Ensemble) -> None:
    """A label with no name gets an empty cell, as that of unassigned nodes has to."""

    def with_gap(own: Annotations) -> Annotations:
        label, names = own.unassigned, own.label_names or []
        if label is None:
            return own
        before = [*names[:label], *range(len(names), label)]
        return own.replace(label_names=[*before, None, *names[label + 1 :]])

    assignment_csv.write(file, plans.changed(with_gap))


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
        holds=frozenset({"ids", "references", "runs"}),
        implied={".rds": GZIP},
    ),
    Format(
        name="parquet",
        suffixes=(".parquet",),
        read=from_parquet.read,
        recognises=from_parquet.recognises,
        write=to_parquet.write,
        holds=KINDS - {"graph", "shapes", "checkpoints", "assets"},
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
    Format(name="atlas-log-weights", read=atlas.read),
    Format(name="frcw", read=frcw.read, recognises=frcw.recognises),
    Format(name="rustrecom", read=frcw.read),
    Format(name="smc-log", read=jsonl.read_smc_log, recognises=jsonl.is_smc_log),
    Format(name="rdapy", read=dialects.read_rdapy, recognises=dialects.is_rdapy),
    Format(name="districtr", read=dialects.read_districtr, recognises=dialects.is_districtr),
    Format(name="frcw-bursts", read=dialects.read_bursts, recognises=dialects.is_bursts),
    Format(
        name="jsonl",
        suffixes=(".jsonl", ".ndjson"),
        read=jsonl.read,
        recognises=jsonl.recognises,
        write=jsonl.write,
        holds=frozenset({"weights", "runs"}),
    ),
    Format(name="json", suffixes=(".json",), read=dialects.read_json, recognises=dialects.is_json),
    Format(
        name="csv",
        suffixes=(".csv",),
        read=assignment_csv.read_any,
        recognises=assignment_csv.is_table,
    ),
    Format(
        name="assignment",
        suffixes=(".csv",),
        read=assignment_csv.read,
        write=_write_assignment,
        holds=frozenset({"ids", "label_names", "unassigned"}),
    ),
    Format(name="districtbuilder", read=assignment_csv.read),
    Format(name="matrix", read=matrix_csv.read_either),
    Format(
        name="redist",
        suffixes=(".csv",),
        read=matrix_csv.read_redist,
        write=matrix_csv.write,
        holds=frozenset({"ids", "runs"}),
    ),
    Format(name="smc", read=matrix_csv.read_smc),
)


def _format_of(container: Container) -> Format:
    return Format(
        name=container.name,
        suffixes=(f".{container.name}",),
        # Also inside gzip, bzip2 or xz.
        recognises=lambda content: container.matches(content.start(containers.head_size())),
        holds=container.holds,
        container=container,
    )


def readable() -> dict[str, Format]:
    """By name: every container, and then the other tools' formats."""
    formats = [*map(_format_of, containers.CONTAINERS), *_OTHER_TOOLS]
    return {each.name: each for each in formats}


def writable() -> dict[str, Format]:
    return {name: each for name, each in readable().items() if each.write or each.container}


def named(name: str) -> Format:
    formats = readable()
    if str(name).lower() not in formats:
        raise OptionError(f"format must be one of {', '.join(formats)}, not {name!r}.")
    return formats[str(name).lower()]


def of_source(content: Content, options: ReadOptions) -> Format:
    return named(options.format) if options.format else of_content(content)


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


@dataclass(frozen=True)
class Target:
    """`candidates` are one format, or the two kinds of CSV, between which the plans decide."""

    name: str
    candidates: tuple[Format, ...]
    compression: Compression | None
    settings: WriterSettings

    @property
    def container(self) -> Container | None:
        return self.candidates[0].container

    @property
    def holds(self) -> set[str]:
        """The kinds of annotations that it may turn out to have a place for."""
        return {kind for candidate in self.candidates for kind in candidate.holds}

    @property
    def has_deltas(self) -> bool:
        return self.container is not None and self.settings.encoding.chosen_variant.has_deltas

    def encoded_like(self, source: EncodingOptions) -> Self:
        """With the variant and stream of the source's container, where no option says otherwise."""
        if self.container is None:
            return self
        own = source.given()
        taken = {name: own[name] for name in own.keys() & self.container.options}
        encoding = EncodingOptions(**taken | self.settings.encoding.given())
        return replace(self, settings=replace(self.settings, encoding=encoding))

    def with_threads_if_any_use(self, threads: int) -> Self:
        """For threads that the source has a use for, so that they are not refused here."""
        encoding = replace(self.settings.encoding, threads=threads)
        if self.container is not None:
            try:
                self.container.encoding(encoding)
            except OptionError:
                return self
        elif not (self.compression and self.compression.has_threads):
            return self
        return replace(self, settings=replace(self.settings, encoding=encoding))

    def format_for(self, plans: Ensemble) -> tuple[Format, Ensemble]:
        """With the same plans, at the first of which it has had to look."""
        if len(self.candidates) == 1:
            return self.candidates[0], plans
        assignment, matrix = self.candidates
        first, plans = plans.look_ahead(2)
        is_one_plan = sum(batch.n_samples for batch in first) == 1
        return assignment if is_one_plan and plans.header.ids is not None else matrix, plans

    def write(self, file: IO[bytes], plans: Ensemble, chosen: Format) -> None:
        if chosen.container is not None:
            stored.write(chosen.container, file, plans, self.settings)
            return
        assert chosen.write is not None
        with contextlib.ExitStack() as stack:
            if self.compression:
                options = self.settings.encoding
                level, threads = options.level, options.threads or 1
                if level is None:
                    level = self.compression.default_level
                compressing = compression.compressing(file, self.compression, level, threads)
                file = stack.enter_context(compressing)
            chosen.write(file, plans)


def target_of(file: PathOrFile, settings: WriterSettings, option: str) -> Target:
    """Checks the settings, whose `container` may name any format, as in "jsonl.gz".

    `option` is what the caller knows that choice as.
    """
    if isinstance(file, io.TextIOBase):
        raise TypeError(f"Expected a path or a binary file, not {type(file).__name__}.")
    name = name_of(file)
    uncompressed_name, compressed_as = compression.split_suffix(name)
    suffix = PurePath(uncompressed_name).suffix
    if settings.container is None:
        candidates = _by_suffix(file, suffix, option)
    else:
        format_name, named_compression = compression.split_suffix(str(settings.container))
        compressed_as = named_compression or compressed_as
        if format_name not in writable():
            choices = ", ".join(writable())
            raise OptionError(f"{option} must be one of {choices}, not {settings.container!r}.")
        candidates = [named(format_name)]
    first = candidates[0]
    compressed_as = compressed_as or first.implied.get(suffix)
    if compressor_around(file)[0] is not None:  # it does that itself
        compressed_as = None
    if first.container is None:
        _check_for_other_format(name, compressed_as, settings)
    elif compressed_as:
        raise OptionError(
            f"A .{first.name} takes no {compressed_as.suffix}: .xben and .tda are compressed."
        )
    else:
        settings.check_suits(first.container)
    return Target(name, tuple(candidates), compressed_as, settings)


def _by_suffix(file: PathOrFile, suffix: str, option: str) -> list[Format]:
    formats = writable().values()
    candidates = [each for each in formats if suffix in each.suffixes]
    if candidates:
        return candidates
    if not isinstance(file, str | os.PathLike):
        return [named(containers.DEFAULT.name)]
    suffixes = dict.fromkeys(each.suffixes[0] for each in formats)
    raise OptionError(
        f"{name_of(file)} does not end in {', '.join(suffixes)}.",
        remedy=f"Rename it, or name its format with `{option}=`.",
    )


def _check_for_other_format(
    name: str, compressed_as: Compression | None, settings: WriterSettings
) -> None:
    """Only the compression around it takes options."""
    given = settings.encoding.given()
    if compressed_as and "level" in given:
        integer_within("level", given.pop("level"), compressed_as.lowest_level, 9)
    if compressed_as and compressed_as.has_threads:
        given.pop("threads", None)
    unwanted = [*given, *sorted(settings.annotations.kinds())]
    if unwanted:
        homes = {"level": ".xben, .gz, .bz2 and .xz", "threads": ".xben, .tda and .bz2"}
        home = homes.get(unwanted[0], "BEN files")
        raise OptionError(f"{unwanted[0]} is for {home}, not for {name}.")

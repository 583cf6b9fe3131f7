"""Where plans go: the format and compression that a name or an option asks for."""

import contextlib
import io
import os
from dataclasses import dataclass, replace
from pathlib import PurePath
from typing import IO, Self

from twodelta._api.options import WriterOptions, settle
from twodelta._codecs import variants
from twodelta._formats import table
from twodelta._formats.ensemble import Ensemble
from twodelta._formats.table import Format
from twodelta._io import PathOrFile, compression, name_of
from twodelta._io.compression import Compression
from twodelta._options import OptionError, integer_within


@dataclass(frozen=True)
class Target:
    name: str
    candidates: tuple[Format, ...]
    compression: Compression | None
    options: WriterOptions

    def holds(self, what: str) -> bool:
        return any(what in each.holds for each in self.candidates)

    @property
    def is_bare_stream(self) -> bool:
        return self.candidates[0].is_container and not self.holds("assets")

    @property
    def has_deltas(self) -> bool:
        variant = variants.named(self.options.get("variant") or "twodelta")
        return self.candidates[0].is_container and variant.has_deltas

    def like(self, source: WriterOptions) -> Self:
        """With a BEN source's variant and a bundle's stream, where no option says otherwise."""
        if not self.candidates[0].is_container:
            return self
        options = self.options.copy()
        options["variant"] = options.get("variant") or source.get("variant")
        if not self.is_bare_stream:
            options["stream"] = options.get("stream") or source.get("stream")
        return replace(self, options=options)

    def format_for(self, plans: Ensemble) -> Format:
        return next((each for each in self.candidates if each.suits(plans)), self.candidates[-1])

    def write(self, file: IO[bytes], plans: Ensemble, chosen: Format) -> None:
        assert chosen.write is not None
        with contextlib.ExitStack() as stack:
            if how := self.compression:
                level, threads = self.options.get("level"), self.options.get("threads") or 1
                level = how.default_level if level is None else level
                file = stack.enter_context(compression.compressing(file, how, level, threads))
            chosen.write(file, plans, self.options)


def target_of(file: PathOrFile, named: str | None, options: WriterOptions, option: str) -> Target:
    """Checks the options. `named` is a format, perhaps with compression, as in "jsonl.gz"."""
    if isinstance(file, io.TextIOBase):
        raise TypeError(f"Expected a path or a binary file, not {type(file).__name__}.")
    name = name_of(file)
    stem, packing = compression.split_suffix(name)
    suffix, writable = PurePath(stem).suffix, [each for each in table.FORMATS if each.write]
    if named is not None:
        wanted, asked = compression.split_suffix(str(named))
        found, packing = [each for each in writable if each.name == wanted], asked or packing
        if not found:
            raise OptionError(
                f"{option} must be one of {', '.join(table.WRITABLE)}, not {named!r}."
            )
    elif not (found := [each for each in writable if suffix in each.suffixes]):
        if isinstance(file, str | os.PathLike):
            suffixes = dict.fromkeys(each.suffixes[0] for each in writable)
            raise OptionError(
                f"{name} does not end in {', '.join(suffixes)}. Rename it, or name its format "
                f"with {option}= or --to."
            )
        found = [table.named("ben")]
    if found[0].implied and found[0].implied[0] == suffix:
        packing = packing or found[0].implied[1]
    if not found[0].is_container:
        _check(name, packing, options)
    elif packing:
        raise OptionError(
            f"A .{found[0].name} takes no {packing.suffix}: .xben is its packed form."
        )
    else:
        # The source may yet make a bundle's stream XBEN; if not, the writer refuses `level`.
        stream = options.get("stream") or ("xben" if "assets" in found[0].holds else None)
        settle(found[0].name, **(options | {"stream": stream}))
    return Target(name, tuple(found), packing, options)


def _check(name: str, packing: Compression | None, options: WriterOptions) -> None:
    ranges = {"level": (packing.lowest_level, 9)} if packing else {}
    ranges |= {"threads": (1, 1024)} if packing and packing.has_threads else {}
    for option, value in options.items():
        if value is None:
            continue
        if option not in ranges:
            home = {"level": ".xben, .gz, .bz2 and .xz", "threads": ".xben and .bz2"}
            raise OptionError(f"{option} is for {home.get(option, 'BEN files')}, not for {name}.")
        integer_within(option, value, *ranges[option])

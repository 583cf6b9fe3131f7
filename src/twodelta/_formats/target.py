"""Where plans go: the format and compression that a name or an option asks for."""

import contextlib
import io
import os
from dataclasses import dataclass, replace
from pathlib import PurePath
from typing import IO, Self

from twodelta._containers.container import Container
from twodelta._containers.encoding import EncodingOptions
from twodelta._formats import table
from twodelta._formats.ensemble import Ensemble
from twodelta._formats.table import Format
from twodelta._io import PathOrFile, compression, name_of
from twodelta._io.compression import Compression
from twodelta._runtime.options import integer_within
from twodelta._store import containers
from twodelta._store.settings import WriterSettings
from twodelta.errors import OptionError


@dataclass(frozen=True)
class Target:
    """`candidates` are the formats that share its suffix, among which the plans decide."""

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
        first, plans = plans.look_ahead(2 if len(self.candidates) > 1 else 0)
        for candidate in self.candidates:
            if candidate.suits and candidate.suits(plans, sum(each.n_samples for each in first)):
                return candidate, plans
        return self.candidates[-1], plans

    def write(self, file: IO[bytes], plans: Ensemble, chosen: Format) -> None:
        assert chosen.write is not None
        with contextlib.ExitStack() as stack:
            if self.compression:
                options = self.settings.encoding
                level, threads = options.level, options.threads or 1
                if level is None:
                    level = self.compression.default_level
                compressing = compression.compressing(file, self.compression, level, threads)
                file = stack.enter_context(compressing)
            chosen.write(file, plans, self.settings)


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
        if format_name not in table.writable():
            choices = ", ".join(table.writable())
            raise OptionError(f"{option} must be one of {choices}, not {settings.container!r}.")
        candidates = [table.named(format_name)]
    first = candidates[0]
    compressed_as = compressed_as or first.implied.get(suffix)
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
    writable = table.writable().values()
    candidates = [each for each in writable if suffix in each.suffixes]
    if candidates:
        return candidates
    if not isinstance(file, str | os.PathLike):
        return [table.named(containers.DEFAULT.name)]
    suffixes = dict.fromkeys(each.suffixes[0] for each in writable)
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

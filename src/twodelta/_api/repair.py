"""Saving what a damaged file still holds."""

import contextlib
from dataclasses import dataclass
from typing import IO

from twodelta._containers.stored_annotations import asset_names
from twodelta._formats.options import ReadOptions
from twodelta._io import PathOrFile, is_same_file, name_of, progress
from twodelta._io.location import Location
from twodelta._io.replace import write_whole
from twodelta._model.annotations import KINDS, Annotations
from twodelta._model.samples import Samples
from twodelta._runtime.options import advising_own_options
from twodelta._store import containers
from twodelta._store.damaged import DamagedFile
from twodelta._store.opening import open_writer
from twodelta._store.settings import WriterSettings
from twodelta.errors import FormatError, OptionError


@dataclass(frozen=True, kw_only=True)
class Salvage:
    """What `repair` saved.

    - `n_samples`: how many samples the new file has.
    - `assets`: the names of its assets.
    - `problems`: a sentence for each thing that was wrong or was left out.
    - `suspect`: whether the damage may lie among the saved plans, so that some may be wrong.
    - `missing`: ranges of the samples that are known to be lost, as the source numbered them.
    """

    __module__ = "twodelta"

    n_samples: int
    assets: tuple[str, ...]
    problems: tuple[str, ...]
    suspect: bool
    missing: tuple[range, ...] = ()


@advising_own_options
def repair(
    source: PathOrFile,
    target: PathOrFile,
    *,
    overwrite: bool = False,
    graph: object = None,
    node_order: str | None = None,
    key: str | None = None,
) -> Salvage:
    """Write the plans before the first damage, and every sound asset, to a new, whole file.

    Of an archive, the sound blocks after the damage are saved too. Returns a `Salvage`.

    - `source`: a .ben, .xben, .bendl or .tda, which is only read.
    - `target`: the new file. Its suffix picks the container; by default that is the source's.
    - `overwrite`: True to replace a target that exists.
    - `graph`: takes the place of the file's own, as an archive needs if that is damaged. It is
      joined to that one on id, and stored in the order of the plans.
    - `node_order`, `key`: as for `load`.
    """
    reading = ReadOptions.parse(None, graph, node_order, key, None, None, None, False)
    with contextlib.closing(Location(source)) as location:
        if is_same_file(location.name, name_of(target)):
            raise OptionError("repair never changes its source. Name another file as the target.")
        progress.follow("B", location.progress)
        return _save(DamagedFile(location, reading.nodes), target, overwrite)


def _save(damaged: DamagedFile, target: PathOrFile, overwrite: bool) -> Salvage:
    container = containers.by_suffix(name_of(target)) or damaged.container
    annotations = damaged.annotations.only(container.holds)
    left_out = asset_names(damaged.annotations.only(KINDS - container.holds))
    # Columns and weights depend on how many plans are saved. The rest lie safer ahead of them.
    early = annotations.replace(columns={}, weights=None)
    settings = WriterSettings(container.name, damaged.encoding_options_for(container), early)

    def write(file: IO[bytes]) -> tuple[int, Annotations]:
        with open_writer(file, settings) as writer:
            damaged.copy_plans_to(writer)
            n_samples = writer.n_samples
            saved, late = annotations, Annotations()
            if damaged.kept not in ([], [range(n_samples)]):
                saved = annotations.take(Samples(damaged.kept))
                late = saved.only({"runs"} & container.holds)
            columns = {name: each.in_memory(n_samples) for name, each in saved.columns.items()}
            late = late.replace(columns=columns)
            try:
                late = late.replace(weights=saved.weights_for(n_samples))
            except FormatError as error:
                damaged.problems.append(error.problem)
            writer.store_on_closing(late)
        return n_samples, late

    n_samples, late = write_whole(target, write, overwrite=overwrite)
    problems, missing = damaged.problems.copy(), damaged.missing()
    problems += [f"Samples {part.start:,} to {part[-1]:,} are missing." for part in missing]
    if left_out:
        problems.append(f"{container.title.capitalize()} has no place for {', '.join(left_out)}.")
    return Salvage(
        n_samples=n_samples,
        assets=tuple(dict.fromkeys([*asset_names(early), *asset_names(late)])),
        problems=tuple(problems),
        suspect=damaged.is_suspect,
        missing=tuple(missing),
    )

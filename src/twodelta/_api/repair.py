"""Saving what a damaged file still holds."""

import contextlib
import os
from dataclasses import dataclass
from typing import IO

from twodelta._containers.container import Container
from twodelta._containers.encoding import EncodingOptions
from twodelta._containers.stored_annotations import asset_names
from twodelta._containers.stream import Stream
from twodelta._core import Frames
from twodelta._ensemble.dropping import at_stake, no_place_for
from twodelta._ensemble.saved_scores import keeps_scores
from twodelta._formats.options import ReadOptions
from twodelta._frames.cursor import Cursor
from twodelta._frames.memory import Labels
from twodelta._io import PathOrFile, is_same_file, name_of
from twodelta._io.location import Location
from twodelta._io.progress import follow, progress_bar
from twodelta._io.replace import write_whole
from twodelta._matching.nodes import Nodes, in_order_of_source
from twodelta._matching.shape_order import lacks_edges, refuse_stored_if_apart
from twodelta._model.annotations import KINDS, Annotations
from twodelta._model.assets import WEIGHTS
from twodelta._model.runs import doubts_in
from twodelta._model.samples import ENDLESS, Samples
from twodelta._runtime.options import advising_own_options
from twodelta._store import containers, doubts
from twodelta._store.opening import open_writer, scratch_writer
from twodelta._store.settings import WriterSettings
from twodelta._store.writer import StoreWriter
from twodelta.errors import FormatError, OptionError, PlanError, TruncatedError, TwoDeltaError


class _DamagedFile:
    """`annotations` has only those that a reader could use.

    `is_suspect` says that damage may lie among the plans that can be read. `kept` are the samples
    that have been copied, and `lost` says what else is gone.
    """

    def __init__(self, location: Location, nodes: Nodes | None = None) -> None:
        """The graph of `nodes` takes the place of the file's own."""
        self.problems: list[str] = []
        self.is_suspect = self.is_unfinished = False
        self.kept: list[range] = []
        location.make_seekable()
        self.container = containers.of_damaged(location)
        self._contents = self.container.salvage(location, self._note)
        self.is_unfinished |= not self._contents.is_finalized or location.is_live
        if not self._contents.is_finalized:
            self.problems.append(f"{location.name} was not finalized.")
        if second_file := doubts.second_file_error(self._contents):
            self._note(second_file)
        elif self._contents.stray:
            self.problems.append(self._contents.describe_stray())
        try:
            self._contents.verify_checksum()
        except FormatError as error:
            self._note(error)
            self.is_suspect = True
        annotations = self._contents.annotations
        if nodes is not None:
            sound = annotations.only(["graph", "ids", "unassigned"]).salvage(
                ENDLESS, (), lambda _: None
            )
            # Plans that are coded against the edges can be read only by the right graph.
            plan = None if self.container.needs_graph else self._first_plan()
            graph = in_order_of_source(
                nodes, location.name, sound.graph or sound.ids, plan, sound.unassigned
            )
            annotations = annotations.replace(graph=graph)
            self.is_suspect |= not self._contents.replace_graph(graph)
        self._stream = self._open_stream()
        n_nodes = 0
        if self._stream is not None:
            with contextlib.suppress(FormatError):  # copying will meet it again
                n_nodes = self._stream.n_nodes
        n_problems = len(self.problems)
        self.annotations = annotations.salvage(ENDLESS, {n_nodes}, self._note)
        self.lost = list(self._contents.lost)
        if len(self.problems) > n_problems:
            sound_names = asset_names(self.annotations)
            gone = [name for name in self._contents.assets if name not in sound_names]
            self.lost += [f"the asset {name!r}" for name in gone] or ["a part of its graph"]
        self.problems += doubts.of_losses(self._contents.lost)
        self.problems += doubts_in(self.annotations.runs)
        if nodes is not None and not (sound.graph and keeps_scores(sound.graph, graph)):
            self.annotations = self.annotations.without_scores()
            self.problems += [f"It leaves out {what}." for what in self.annotations.losses]
        shapes = self.annotations.shapes
        if nodes is not None and shapes is not None and lacks_edges(sound.graph):
            refuse_stored_if_apart(shapes, Nodes(graph, node_order=nodes.node_order))

    def _first_plan(self) -> Labels | None:
        try:
            return next(Cursor(self._contents.stream().batches()), None)
        except FormatError:  # copying will meet it again
            return None

    def _note(self, error: TwoDeltaError) -> None:
        self.is_unfinished |= isinstance(error, TruncatedError)
        self.problems.append(error.problem)

    def _open_stream(self) -> Stream | None:
        try:
            return self._contents.stream()
        except TruncatedError as error:
            self._note(error)
            return None

    def encoding_options_for(self, container: Container) -> EncodingOptions:
        """Its own variant and stream, as far as that container takes them."""
        variant = stream = None
        if self._stream is not None and "variant" in container.options:
            variant = self._stream.variant.name
        if self._contents.stream_name in container.streams:
            stream = self._contents.stream_name
        return EncodingOptions(variant=variant, stream=stream)

    def copy_plans_to(self, writer: StoreWriter) -> None:
        self.kept = []
        if self._stream is None:
            return
        try:
            for batch in self._stream.salvage(self._note_bad_plans):
                self._copy(batch, writer)
        except (FormatError, PlanError) as error:  # a frame that parses but does not fit its plan
            self._note_bad_plans(error)

    def _copy(self, batch: Frames, writer: StoreWriter) -> None:
        kept, n_before = self.kept, writer.n_samples
        if not kept or batch.first_sample > kept[-1].stop:
            kept.append(range(batch.first_sample, batch.first_sample))
        try:
            writer.write_batch(batch)
        finally:
            kept[-1] = range(kept[-1].start, kept[-1].stop + writer.n_samples - n_before)

    def missing(self, n_stated: int | None) -> list[range]:
        """The samples before and between those kept; and after, up to a number that is stated."""
        starts = [0, *(part.stop for part in self.kept)]
        stops = [*(part.start for part in self.kept), n_stated or 0]
        return [part for part in map(range, starts, stops) if part]

    def doubts(self) -> list[str]:
        """Once the plans have been copied. The end of an unfinished run is no loss."""
        found = doubts.of_losses(self.lost, self.missing(self._contents.n_when_closed))
        return [doubts.MAY_BE_WRONG, *found] if self.is_suspect else found

    @property
    def n_stated(self) -> int | None:
        return self._contents.n_when_closed or self._contents.n_samples

    def _note_bad_plans(self, error: TwoDeltaError) -> None:
        self._note(error)
        # Damage that showed here may have begun earlier, unless a checksum says otherwise.
        if not isinstance(error, TruncatedError) and self._contents.checksum is None:
            self.is_suspect = True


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
    progress: bool = False,
) -> Salvage:
    """Write the plans before the first damage, and every sound asset, to a new, whole file.

    Of an archive, the sound blocks after the damage are saved too. Returns a `Salvage`. If plans
    may be wrong or anything is lost, the new file says so, and is read only with `recover=True`.
    A bundle that was killed under binary-ensemble has lost its assets' names: its graph and
    metadata are found by their content, and any others are named recovered-N.

    - `source`: a .ben, .xben, .bendl or .tda, which is only read.
    - `target`: the new file. Its suffix picks the container; by default that is the source's, or a
      bundle if that has no place for a doubt.
    - `overwrite`: True to replace a target that exists.
    - `graph`: takes the place of the file's own, as an archive needs if that is damaged. It is
      joined to that one on id, and stored in the order of the plans.
    - `node_order`, `key`: as for `load`.
    - `progress`: True for a bar on standard error.
    """
    reading = ReadOptions.parse(None, graph, node_order, key, None, None, None, False)
    with contextlib.closing(Location(source)) as location, progress_bar(progress):
        if is_same_file(location.name, name_of(target)):
            raise OptionError("repair never changes its source. Name another file as the target.")
        follow("B", location.progress)
        return _save(_DamagedFile(location, reading.nodes), target, overwrite)


def _container_for(damaged: _DamagedFile, target: PathOrFile) -> Container:
    named = containers.by_suffix(name_of(target))
    container = named or damaged.container
    if "runs" in container.holds:
        return container
    if lost := at_stake(damaged.annotations.replace(runs=None), container.holds):
        raise no_place_for(lost, name_of(target), containers.advice_for("runs"))
    with open(os.devnull, "wb") as nowhere, scratch_writer(nowhere) as writer:
        damaged.copy_plans_to(writer)  # only that shows whether there is a doubt
    found = [*damaged.doubts(), *doubts_in(damaged.annotations.runs)]
    if found and named:
        raise OptionError(
            f"{name_of(target)} has no place to say what is in doubt. {found[0]}",
            remedy=containers.advice_for("runs"),
        )
    return containers.named("bendl") if found else container


def _save(damaged: _DamagedFile, target: PathOrFile, overwrite: bool) -> Salvage:
    container = _container_for(damaged, target)
    annotations = damaged.annotations.only(container.holds)
    left_out = asset_names(damaged.annotations.only(KINDS - container.holds))
    # These depend on how many plans are saved. The rest lie safer ahead of them.
    early = annotations.replace(columns={}, weights=None, checkpoints=None)
    settings = WriterSettings(container.name, damaged.encoding_options_for(container), early)

    def write(file: IO[bytes]) -> tuple[int, Annotations]:
        with open_writer(file, settings) as writer:
            damaged.copy_plans_to(writer)
            n_samples = writer.n_samples
            saved, late = annotations, Annotations()
            if damaged.kept not in ([], [range(n_samples)]):
                saved = annotations.take(Samples(damaged.kept))
                late = saved.only(["runs"])
            columns = {name: each.in_memory(n_samples) for name, each in saved.columns.items()}
            late = late.replace(columns=columns)
            if not damaged.is_suspect:
                late = late.replace(checkpoints=saved.checkpoints_for(n_samples))
            try:
                late = late.replace(weights=saved.weights_for(n_samples))
            except FormatError as error:
                damaged.problems.append(error.problem)
                damaged.lost.append(f"the asset {WEIGHTS!r}")
            if (found := damaged.doubts()) or damaged.is_unfinished:
                runs = doubts.noted_in(saved, n_samples, found, is_unfinished=damaged.is_unfinished)
                late = late.replace(runs=runs)
            writer.store_on_closing(late := late.only(container.holds))
        return n_samples, late

    n_samples, late = write_whole(target, write, overwrite=overwrite)
    problems, missing = damaged.problems.copy(), damaged.missing(damaged.n_stated)
    problems += [f"Samples {part.start:,} to {part[-1]:,} are missing." for part in missing]
    if left_out:
        problems.append(f"{container.title.capitalize()} has no place for {', '.join(left_out)}.")
    return Salvage(
        n_samples=n_samples,
        assets=tuple(dict.fromkeys([*asset_names(early), *asset_names(late)])),
        problems=tuple(dict.fromkeys(problems)),
        suspect=damaged.is_suspect or doubts.MAY_BE_WRONG in damaged.problems,
        missing=tuple(missing),
    )

"""A file opened for repair: what can be read of it, and what was wrong."""

import contextlib

from twodelta._containers.container import Container
from twodelta._containers.encoding import EncodingOptions
from twodelta._containers.stream import Stream
from twodelta._core import Frames
from twodelta._frames.cursor import Cursor
from twodelta._frames.memory import Labels
from twodelta._io.location import Location
from twodelta._matching.nodes import Nodes, in_order_of_source
from twodelta._model.samples import ENDLESS
from twodelta._store import containers
from twodelta._store.writer import StoreWriter
from twodelta.errors import FormatError, PlanError, TruncatedError, TwoDeltaError


class DamagedFile:
    """`annotations` has only those that a reader could use.

    `is_suspect` says that damage may lie among the plans that can be read. `kept` are the samples
    that have been copied.
    """

    def __init__(self, location: Location, nodes: Nodes | None = None) -> None:
        """The graph of `nodes` takes the place of the file's own."""
        self.problems: list[str] = []
        self.is_suspect = False
        self.kept: list[range] = []
        location.make_seekable()
        self.container = containers.of_damaged(location)
        self._contents = self.container.salvage(location, self._note)
        if not self._contents.is_finalized:
            self.problems.append(f"{location.name} was not finalized.")
        if self._contents.stray:
            self.problems.append(self._contents.describe_stray())
        try:
            self._contents.verify_checksum()
        except FormatError as error:
            self._note(error)
            self.is_suspect = True
        annotations = self._contents.annotations
        if nodes is not None:
            sound = annotations.only(["graph", "unassigned"]).salvage(ENDLESS, (), lambda _: None)
            # Plans that are coded against the edges can be read only by the right graph.
            plan = None if self.container.needs_graph else self._first_plan()
            graph = in_order_of_source(nodes, location.name, sound.graph, plan, sound.unassigned)
            annotations = annotations.replace(graph=graph)
            self.is_suspect |= not self._contents.replace_graph(graph)
        self._stream = self._open_stream()
        n_nodes = 0
        if self._stream is not None:
            with contextlib.suppress(FormatError):  # copying will meet it again
                n_nodes = self._stream.n_nodes
        self.annotations = annotations.salvage(ENDLESS, {n_nodes}, self._note)

    def _first_plan(self) -> Labels | None:
        try:
            return next(Cursor(self._contents.stream().batches()), None)
        except FormatError:  # copying will meet it again
            return None

    def _note(self, error: TwoDeltaError) -> None:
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

    def missing(self) -> list[range]:
        """The samples before and between those kept; and after, if the file states its number."""
        starts = [0, *(part.stop for part in self.kept)]
        stops = [*(part.start for part in self.kept), self._contents.n_samples or 0]
        return [part for part in map(range, starts, stops) if part]

    def _note_bad_plans(self, error: TwoDeltaError) -> None:
        self._note(error)
        # Damage that showed here may have begun earlier, unless a checksum says otherwise.
        if not isinstance(error, TruncatedError) and self._contents.checksum is None:
            self.is_suspect = True

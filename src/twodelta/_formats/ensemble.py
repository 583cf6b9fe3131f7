"""What every format is read into and written from."""

import itertools
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from types import MappingProxyType
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from twodelta._api.graph import Graph
from twodelta._api.options import WriterOptions
from twodelta._api.reader import Reader
from twodelta._codecs.stream import Stream
from twodelta._frames.memory import Labels, empty_plans, rows_per_batch
from twodelta._model.assets import Asset
from twodelta.errors import FormatError

STEP = "step"  # the column of a source's own step numbers


class Block(NamedTuple):
    """One or more plans: `rows[i]` lasts `counts[i]` samples, and may equal its neighbour.

    The arrays are contiguous and may be kept, but not changed. A column has one value per sample,
    or fewer if it ends here.
    """

    rows: Labels
    counts: NDArray[np.int64]
    columns: Mapping[str, NDArray[np.int64]] = MappingProxyType({})

    @classmethod
    def of(cls, rows: Labels, steps: Sequence[int] | NDArray[np.int64] = ()) -> "Block":
        """One sample a row."""
        columns = {STEP: np.asarray(steps, np.int64)} if len(steps) else {}
        return cls(rows, np.ones(len(rows), np.int64), columns)

    @property
    def n_samples(self) -> int:
        return int(self.counts.sum())

    def samples(self) -> Iterator[Labels]:
        """The rows with their repeats written out, in arrays of about a megabyte."""
        ends, size = self.counts.cumsum(), rows_per_batch(self.rows.shape[1])
        if (n_samples := int(ends[-1])) == len(self.rows):
            yield self.rows
            return
        for start in range(0, n_samples, size):
            wanted = np.arange(start, min(start + size, n_samples))
            yield self.rows[ends.searchsorted(wanted, "right")]


@dataclass
class Ensemble:
    """An open source. `blocks` can be read once; only a BEN stream's may differ in width.

    `label_names`, `runs` and `left_behind` are complete once the blocks have been read.
    """

    name: str
    blocks: Iterator[Block]
    count: Callable[[], int] | None = None  # of samples, where that needs no reading of `blocks`
    graph: Graph | None = None
    ids: Sequence[Hashable] | None = None  # of the nodes: the graph's, or else the file's own
    metadata: Any = None
    assets: dict[str, Asset] = field(default_factory=dict)  # a bundle's others
    label_names: list[Any] | None = None
    runs: list[dict[str, Any]] = field(default_factory=list)  # as Reader.runs has them
    # What the source holds and the blocks do not, and whether the plans mislead without it.
    left_behind: dict[str, bool] = field(default_factory=dict)
    stream: Stream | None = None  # whose frames say all that `blocks` would
    reader: Reader | None = None  # that has these very plans, and can give them again
    progress: Callable[[], tuple[int, int | None]] = lambda: (0, None)  # bytes done, and in all
    n_written: Callable[[], int] = int  # samples, for progress where few bytes stand for many
    encoding: WriterOptions = field(default_factory=WriterOptions)  # a BEN source's own
    check_rest: Callable[[], object] = int  # for whoever stops early: checksums come last
    known_width: int = 0  # for when there are no plans to tell

    def pass_through(self, stage: Callable[[Iterator[Block]], Iterator[Block]]) -> None:
        self.blocks, self.stream = stage(self.blocks), None
        self.reader = None

    def look_through(self, stage: Callable[[Iterator[Block]], Iterator[Block]]) -> None:
        """For a stage that must see the blocks and changes none."""
        self.blocks, self.stream = stage(self.blocks), None

    def peek(self, n_blocks: int = 1) -> list[Block]:
        """The next blocks, which stay to be read."""
        ahead = list(itertools.islice(self.blocks, n_blocks))
        self.look_through(lambda rest: itertools.chain(ahead, rest))
        return ahead

    def width(self) -> int:
        """The next plan's length; with no plans left, the last answer or the number of ids."""
        if ahead := self.peek():
            self.known_width = ahead[0].rows.shape[1]
        return self.known_width or len(self.ids or ())

    def expanded(self, blocks: Iterable[Block]) -> Iterator[Labels]:
        """A row for each sample, for a target that has no repeat counts."""
        n_samples = 0
        self.n_written = lambda: n_samples
        for block in blocks:
            for rows in block.samples():
                yield rows
                n_samples += len(rows)

    def even_blocks(self) -> Iterator[Block]:
        """The blocks, for a use that needs plans of one length."""
        sample = n_nodes = 0
        for block in self.blocks:
            n_nodes = n_nodes or block.rows.shape[1]
            if block.rows.shape[1] != n_nodes:
                raise FormatError(
                    f"Sample {sample:,} of {self.name} has {block.rows.shape[1]:,} nodes and the "
                    f"first has {n_nodes:,}, which only a plain conversion to "
                    "JSON Lines or to the variants 'standard' and 'mkvchain' can keep.",
                    sample=sample,
                )
            sample += block.n_samples
            yield block


def gathered(plans: Iterable[tuple[Labels, int | None]]) -> Iterator[Block]:
    """Plans of one length, each with its step or None, as blocks. An error follows the plans."""
    plans, has_steps = iter(plans), True
    for first in plans:
        rows = empty_plans(min(rows_per_batch(len(first[0])), 4096), len(first[0]))
        n, steps = 0, []
        try:
            for plan, step in itertools.chain([first], itertools.islice(plans, len(rows) - 1)):
                rows[n] = plan
                n += 1
                has_steps = has_steps and step is not None
                if has_steps and step is not None:
                    steps.append(step)
        except FormatError:
            yield Block.of(rows[:n], steps)
            raise
        yield Block.of(rows[:n], steps)

"""Several runs as one ensemble."""

import contextlib
import dataclasses
import json
import os
from collections.abc import Generator, Iterator, Sequence
from pathlib import PurePath

import numpy as np

from twodelta._formats import alignment, ids
from twodelta._formats.ensemble import Block, Ensemble
from twodelta._formats.opening import opened
from twodelta._formats.options import Reading
from twodelta.errors import FormatError


@contextlib.contextmanager
def joined(sources: Sequence[object], reading: Reading) -> Iterator[Ensemble]:
    """The first run gives the graph, metadata and assets. The others are opened in their turn."""
    # This also finds a missing file before any work is done.
    sizes = [
        os.path.getsize(each) if isinstance(each, str | os.PathLike) else 0 for each in sources
    ]
    with opened(sources[0], reading) as first:
        if len(sources) == 1:
            yield first
            return
        join = _Join(first, reading, sum(sizes) if all(sizes) else None)
        with contextlib.closing(join.blocks(sources[1:])) as join.whole.blocks:
            yield join.whole


def _refusal(run: Ensemble, reason: str) -> FormatError:
    return FormatError(f"{run.name} cannot be joined to the runs before it: {reason}.")


class _Join:
    def __init__(self, first: Ensemble, reading: Reading, size: int | None) -> None:
        self._first = self._current = first
        self._reading, self._graph = reading, first.graph
        self._n_nodes, self._n_samples, self._bytes_before = len(first.ids or ()), 0, 0
        self._numbers: dict[str, int] = {}  # of label names, as JSON
        self.whole = Ensemble(
            f"{first.name} and the runs joined to it",
            iter(()),
            graph=first.graph,
            ids=first.ids,
            metadata=first.metadata,
            assets=dict(first.assets),
            encoding=first.encoding,
            progress=lambda: (self._bytes_before + self._current.progress()[0], size),
            check_rest=lambda: self._current.check_rest(),
        )

    def blocks(self, later: Sequence[object]) -> Generator[Block, None, None]:
        yield from self._blocks_of(self._first)
        for source in later:
            self._bytes_before += self._current.progress()[0]
            with opened(source, self._reading) as self._current:
                self._admit(self._current)
                yield from self._blocks_of(self._current)

    def _admit(self, run: Ensemble) -> None:
        whole, first = self.whole, self._first
        self._graph = self._graph or run.graph
        theirs = self._graph
        if run.graph and theirs and run.graph is not theirs and not run.graph._same_shape(theirs):
            raise _refusal(
                run,
                "its graph has other ids, another order or other edges. "
                "If it is only the order, give graph= or --graph",
            )
        if whole.graph and not run.graph:
            alignment.align(run, dataclasses.replace(self._reading, graph=whole.graph))
        elif any(each.ids is not None and not each.graph for each in (run, whole)):
            if run.ids is None or whole.ids is None:
                raise _refusal(run, "only some name their nodes. Give graph= or --graph")
            order = ids.match(run.name, run.ids, whole.ids, first.name, allow_gaps=False)
            alignment.permute(run, order)
        if run.graph and not whole.graph:
            whole.left_behind[f"the graph of {run.name}"] = False
        for name, asset in run.assets.items():
            if first.assets.get(name) != asset:
                whole.left_behind[f"the asset {name!r} of {run.name}"] = False

    def _blocks_of(self, run: Ensemble) -> Iterator[Block]:
        whole, start = self.whole, self._n_samples
        own = {"start": 0, "source": PurePath(run.name).name, "metadata": run.metadata}
        whole.runs += [each | {"start": start + each["start"]} for each in run.runs or [own]]
        for block in run.blocks:
            n_nodes = block.rows.shape[1]
            self._n_nodes = self._n_nodes or n_nodes
            if n_nodes != self._n_nodes:
                raise _refusal(
                    run, f"its plans have {n_nodes:,} nodes and theirs have {self._n_nodes:,}"
                )
            block = self._with_shared_names(block, run)
            self._n_samples += block.n_samples
            whole.left_behind |= run.left_behind
            yield block
        whole.left_behind |= run.left_behind

    def _with_shared_names(self, block: Block, run: Ensemble) -> Block:
        """Runs may have given the same text labels different numbers."""
        if self._n_samples and (run.label_names is None) != (self.whole.label_names is None):
            raise _refusal(run, "only some have text labels")
        if run.label_names is None:
            return block
        names = self.whole.label_names = self.whole.label_names or []
        numbers = []
        for name in run.label_names:
            numbers.append(self._numbers.setdefault(json.dumps(name), len(names)))
            names += [name] * (numbers[-1] == len(names))
        if len(names) > 65536 or block.rows.max() >= len(numbers):
            raise FormatError(f"The labels of {run.name} outnumber their names, or 65,536.")
        return block._replace(rows=np.array(numbers, np.uint16)[block.rows])

"""An ensemble as a Dask array."""

import operator
import uuid
from functools import partial
from typing import TYPE_CHECKING

from twodelta._ensemble.door import open_runs, sources_in
from twodelta._ensemble.source import Source
from twodelta._formats.options import ReadOptions
from twodelta._frames.memory import Labels, empty_plans
from twodelta._runtime.extras import needing
from twodelta._runtime.options import advising_own_options
from twodelta._store.store import Bookmark
from twodelta.errors import OptionError
from twodelta.scores._execution.tracking import cursor_at

if TYPE_CHECKING:
    import dask.array

_CHUNK_BYTES = 1 << 26


@advising_own_options
def dask_array(
    source: object,
    *,
    chunk_size: int | None = None,
    graph: object = None,
    node_order: str | None = None,
) -> "dask.array.Array":
    """Return the plans as a lazy Dask array: uint16 of (samples, nodes).

    `source` is the path of a finished .ben, .xben, .bendl or .tda, or a list of them. Workers read
    their chunks of `chunk_size` samples, by default 64 MB, from the files. `graph` and
    `node_order` are as for `twodelta.load`.
    """
    with needing("dask", "dask_array"):
        import dask.array

    if chunk_size is not None and operator.index(chunk_size) < 1:
        raise OptionError(f"chunk_size must be at least 1, not {chunk_size}.")
    reading = ReadOptions.parse(None, graph, node_order, None, None, None, None, False)
    with open_runs(sources_in(source), reading, needs=["samples", "labels"]) as runs:
        sources, n_nodes = list(map(_for_workers, runs.sources)), runs.n_nodes
    size = chunk_size or _CHUNK_BYTES // (2 * n_nodes + 1) + 1
    chunks = [
        (each, range(start, min(start + size, each.n_known)))
        for each in sources
        for start in range(0, each.n_known, size)
    ]
    if not chunks:
        return dask.array.from_array(empty_plans(0, n_nodes))
    name = f"twodelta-{uuid.uuid4().hex}"
    tasks = {(name, i, 0): (partial(_read, *chunk),) for i, chunk in enumerate(chunks)}
    shape = tuple(len(samples) for _, samples in chunks), (n_nodes,)
    return dask.array.Array(tasks, name, shape, meta=empty_plans(0, 0))


def _for_workers(source: Source) -> Source:
    if source.file.path is not None:
        source.put_aside()
        source.let_go(["samples", "labels"])
    if source.file.path is None or not isinstance(source.plans, Bookmark):
        raise OptionError(
            f"Workers cannot read ranges of {source.name}. They need the path of a finished .ben, "
            ".xben, .bendl or .tda. Convert it."
        )
    return source.without_annotations()


def _read(source: Source, samples: range) -> Labels:
    plans = empty_plans(len(samples), source.n_own_nodes)
    with cursor_at(source, samples.start) as cursor:
        if cursor.read(plans) < len(samples):
            cursor.skip()  # which raises what cut the read short
    return source.mapped(plans)

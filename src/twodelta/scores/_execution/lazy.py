"""An ensemble as a Dask array."""

import operator
import uuid
from functools import partial
from typing import TYPE_CHECKING

from twodelta._extras import needing
from twodelta._formats.options import ReadSettings
from twodelta._frames.memory import Labels, empty_plans
from twodelta._pipeline.sources import opened, runs_in
from twodelta.errors import OptionError
from twodelta.scores._execution.sources import ScoredSource, common_length

if TYPE_CHECKING:
    import dask.array

_CHUNK_BYTES = 1 << 26


def dask_array(source: object, *, chunk_size: int | None = None) -> "dask.array.Array":
    """Return the plans as a lazy Dask array: uint16 of (samples, nodes).

    `source` is the path of a finished .ben, .xben, .bendl or .tda, or a list of them. Workers read
    their chunks of `chunk_size` samples, by default 64 MB, from the files.
    """
    with needing("dask", "dask_array"):
        import dask.array

    if chunk_size is not None and operator.index(chunk_size) < 1:
        raise OptionError(f"chunk_size must be at least 1, not {chunk_size}.")
    sources = _surveyed(source)
    n_nodes = common_length(sources)
    size = chunk_size or _CHUNK_BYTES // (2 * n_nodes + 1) + 1
    chunks = [
        (each, range(start, min(start + size, each.n_samples)))
        for each in sources
        for start in range(0, each.n_samples, size)
    ]
    if not chunks:
        return dask.array.from_array(empty_plans(0, n_nodes))
    name = f"twodelta-{uuid.uuid4().hex}"
    tasks = {(name, i, 0): (partial(_read, *chunk),) for i, chunk in enumerate(chunks)}
    shape = tuple(len(samples) for _, samples in chunks), (n_nodes,)
    return dask.array.Array(tasks, name, shape, meta=empty_plans(0, 0))


def _surveyed(source: object) -> list[ScoredSource]:
    sources, settings = [], ReadSettings()
    for each in runs_in(source):
        with opened(each, settings) as plans:
            store = plans.store()
            if store is None or store.bookmark() is None:
                raise OptionError(
                    f"Workers cannot read ranges of {plans.name}. They need the path of a finished "
                    ".ben, .xben, .bendl or .tda, in the node order of the first. Convert it."
                )
            settings = ReadSettings(graph=plans.annotations().graph)
            scored = ScoredSource.of(plans)
        scored.survey()
        sources.append(scored)
    return sources


def _read(source: ScoredSource, samples: range) -> Labels:
    plans = empty_plans(len(samples), source.n_nodes)
    with source.cursor_at(samples.start) as cursor:
        if cursor.read(plans) < len(samples):
            cursor.skip()  # which raises what cut the read short
    return plans

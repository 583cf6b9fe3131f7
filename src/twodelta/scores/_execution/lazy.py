"""An ensemble as a Dask array."""

import operator
import uuid
from functools import partial
from typing import TYPE_CHECKING

from twodelta._extras import needing
from twodelta._formats.opening import opened
from twodelta._formats.options import Reading
from twodelta._frames.cursor import Cursor
from twodelta._frames.memory import Labels, empty_plans
from twodelta._options import OptionError
from twodelta._pipeline.convert import runs_in
from twodelta.scores._execution.sources import File, Run, common_length

if TYPE_CHECKING:
    import dask.array

_CHUNK_BYTES = 1 << 26


def dask_array(source: object, *, chunk_size: int | None = None) -> "dask.array.Array":
    """A .ben, .xben or .bendl, or a list of them, as a lazy uint16 (samples, nodes) array.

    Workers read their chunks of `chunk_size` samples, by default 64 MB, from the files.
    """
    with needing("dask", "dask_array"):
        import dask.array

    if chunk_size is not None and operator.index(chunk_size) < 1:
        raise OptionError(f"chunk_size must be at least 1, not {chunk_size}.")
    n_nodes = common_length(runs := _runs_of(source))
    size = chunk_size or _CHUNK_BYTES // (2 * n_nodes + 1) + 1
    chunks = [
        (run, range(run.n_samples)[start : start + size])
        for run in runs
        for start in range(0, run.n_samples, size)
    ]
    if not chunks:
        return dask.array.from_array(empty_plans(0, n_nodes))
    name = f"twodelta-{uuid.uuid4().hex}"
    tasks = {(name, i, 0): (partial(_read, *chunk),) for i, chunk in enumerate(chunks)}
    shape = tuple(len(samples) for _, samples in chunks), (n_nodes,)
    return dask.array.Array(tasks, name, shape, meta=empty_plans(0, 0))


def _runs_of(source: object) -> list[Run]:
    runs: list[Run] = []
    reading = Reading()
    for each in runs_in(source):
        with opened(each, reading) as plans:
            reading, run = (
                Reading(graph=plans.graph),
                None if plans.reader is None else Run.of(plans),
            )
        if run is None or not isinstance(run.frames, File):
            raise OptionError(
                f"Workers cannot read ranges of {plans.name}. They need the path of a finished "
                ".ben, .xben or .bendl, in the node order of the first; convert it to one."
            )
        run.survey()
        runs.append(run)
    return runs


def _read(run: Run, samples: range) -> Labels:
    with run.batches_near(samples.start) as (batches, sample):
        cursor = Cursor(batches, sample)
        cursor.skip(samples.start - sample)
        if cursor.read(plans := empty_plans(len(samples), run.n_nodes)) < len(samples):
            cursor.skip()  # which raises what cut the read short
    return plans

"""A slice of an ensemble's samples, as a list would give it."""

import operator
from collections.abc import Iterator
from functools import partial
from typing import Any, SupportsIndex, TypeAlias

import numpy as np

from twodelta._formats.ensemble import Block, Ensemble
from twodelta._formats.spool import Spool, counted

Selection: TypeAlias = slice | SupportsIndex

_ENDLESS = (1 << 63) - 1


def check(selection: object) -> None:
    if isinstance(selection, slice):
        selection.indices(0)
    elif isinstance(selection, bool) or not isinstance(selection, int | np.integer):
        raise TypeError(f"select must be a slice or an index, not {selection!r:.60}.")


def select(plans: Ensemble, selection: Selection) -> None:
    if not isinstance(selection, slice):
        index = operator.index(selection)
        select(plans, slice(index, index + 1 or None))
        if not plans.peek():
            raise IndexError(f"There is no sample {index} in {plans.name}.")
        return
    plans.width()  # which an empty selection still has
    from_the_end = any(
        (part or 0) < 0 for part in (selection.start, selection.stop, selection.step)
    )
    wanted = range(counted(plans) if from_the_end else _ENDLESS)[selection]
    if count := plans.count:
        plans.count = lambda: len(range(count())[selection])
    plans.pass_through(partial(_forwards if wanted.step > 0 else _backwards, plans, wanted))


def _forwards(plans: Ensemble, wanted: range, blocks: Iterator[Block]) -> Iterator[Block]:
    step, start, last = min(wanted.step, _ENDLESS), 0, wanted[-1] if wanted else 0
    for block in blocks:
        ends = block.counts.cumsum()
        stop = start + int(ends[-1])
        if here := wanted[_rank(wanted, start) : _rank(wanted, stop)]:
            first = here.start - start
            counts = np.diff(((ends - first - 1) // step + 1).clip(0, len(here)), prepend=0)
            rows = block.rows if counts.all() else block.rows[counts > 0]
            columns = {name: each[first::step][: len(here)] for name, each in block.columns.items()}
            yield Block(rows, counts[counts > 0], columns)
        if (start := stop) > last:
            plans.check_rest()
            break
    plans.runs = _runs_within(plans.runs, wanted[: _rank(wanted, start)])


def _backwards(plans: Ensemble, wanted: range, blocks: Iterator[Block]) -> Iterator[Block]:
    spool = Spool(_forwards(plans, wanted[::-1], blocks))
    ends = [run["start"] for run in plans.runs[1:]] + [spool.n_samples]
    starts = [{"start": spool.n_samples - end} for end in ends]
    plans.runs = [run | start for run, start in zip(plans.runs, starts, strict=False)][::-1]
    for block in reversed(spool):
        # A column that stops short would now start late, and so cannot be kept.
        columns = {
            name: values[::-1] if len(values) == block.n_samples else values[:0]
            for name, values in block.columns.items()
        }
        yield Block(block.rows[::-1].copy(), block.counts[::-1].copy(), columns)


def _rank(wanted: range, sample: int) -> int:
    """How many wanted samples come before this one."""
    return len(range(wanted.start, min(sample, wanted.stop), wanted.step))


def _runs_within(runs: list[dict[str, Any]], kept: range) -> list[dict[str, Any]]:
    by_start = {_rank(kept, run["start"]): run for run in runs}  # of equal ones, the last has plans
    return [run | {"start": start} for start, run in by_start.items() if start < len(kept)]

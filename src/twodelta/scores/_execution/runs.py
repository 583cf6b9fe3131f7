"""Which samples of which runs are scored, and in which rows they come."""

from itertools import accumulate, pairwise
from typing import NamedTuple

import numpy as np

from twodelta._model.runs import name_of_run
from twodelta._model.samples import Numbers, indices
from twodelta._model.selection import Selection, Thinning, warn_of_emptied_runs
from twodelta.errors import OptionError
from twodelta.scores._execution.sources import ScoredSource


class RunSamples(NamedTuple):
    """The samples of one run that are scored, as its source numbers them."""

    source: ScoredSource
    wanted: Numbers
    first_row: int  # among all the results


def forward_selection(select: object) -> Selection | None:
    problem = "select is a forward slice such as slice(1000, None), an index, indices or a mask"
    try:
        selection = Selection.of_option(select)
    except TypeError:
        raise OptionError(f"{problem}, not {select!r:.60}.") from None
    if selection is not None and selection.is_range and selection.is_backward:
        raise OptionError(f"{problem}, not {select!r:.60}.")
    return selection


def runs_of(
    sources: list[ScoredSource], thinning: Thinning, selection: Selection | None
) -> list[RunSamples]:
    """One for each source, or for each of the runs that were joined in it.

    A slice or an index counts within each run. Indices and a mask count through them all.
    """
    owners, names, whole = [], [], []
    for source in sources:
        for index, run in enumerate(source.runs):
            owners.append(source)
            names.append(name_of_run(index, len(source.runs), source.name))
            whole.append(run)
    thinned = [thinning.within(run) for run in whole]
    wanted: list[Numbers]
    if selection is None:
        wanted = list(thinned)
    elif selection.is_range:
        wanted = [selection.within(run) for run in thinned]
    else:
        wanted = _through_all(thinned, selection)
    warn_of_emptied_runs([names[i] for i, run in enumerate(whole) if run and not len(wanted[i])])
    return _with_rows(owners, wanted)


def _with_rows(owners: list[ScoredSource], wanted: list[Numbers]) -> list[RunSamples]:
    first_rows = accumulate(map(len, wanted), initial=0)
    return list(map(RunSamples, owners, wanted, first_rows))


def _through_all(runs: list[range], selection: Selection) -> list[Numbers]:
    offsets = np.cumsum([0, *map(len, runs)])
    chosen = indices(selection.resolve(int(offsets[-1]), "The ensemble"))
    run_of = offsets.searchsorted(chosen, "right") - 1
    if (np.diff(run_of) < 0).any():
        raise OptionError(
            "A table keeps the rows of each run together, and these indices go back to an earlier "
            "run. Sort them."
        )
    wanted: list[Numbers] = []
    bounds = run_of.searchsorted(np.arange(len(runs) + 1))
    for run, offset, (start, stop) in zip(runs, offsets, pairwise(bounds), strict=False):
        step = run.step if len(run) > 1 else 1  # which may not fit int64
        wanted.append((run.start if run else 0) + step * (chosen[start:stop] - offset))
    return wanted


def in_stored_order(runs: list[RunSamples]) -> tuple[list[RunSamples], Numbers | None]:
    """The runs with samples that rise, each once; and, unless those are the runs given, the place
    among their rows of each row that is wanted."""
    if all(isinstance(run.wanted, range) or (np.diff(run.wanted) > 0).all() for run in runs):
        return runs, None
    distinct = [np.unique(indices(run.wanted), return_inverse=True) for run in runs]
    rising = _with_rows([run.source for run in runs], [samples for samples, _ in distinct])
    places = [run.first_row + own for run, (_, own) in zip(rising, distinct, strict=True)]
    return rising, np.concatenate(places)


def merged(runs: list[RunSamples]) -> list[RunSamples]:
    """Runs that follow on in one source are read in one go, and empty ones not at all."""
    result: list[RunSamples] = []
    for run in runs:
        if not len(run.wanted):
            continue
        if result and _follows_on(run, result[-1]):
            first = result.pop()
            both = range(first.wanted[0], run.wanted[-1] + 1)
            result.append(RunSamples(run.source, both, first.first_row))
        else:
            result.append(run)
    return result


def _follows_on(run: RunSamples, before: RunSamples) -> bool:
    are_unbroken = all(
        isinstance(each.wanted, range) and each.wanted.step == 1 for each in (run, before)
    )
    return are_unbroken and run.source is before.source and run.wanted[0] == before.wanted[-1] + 1

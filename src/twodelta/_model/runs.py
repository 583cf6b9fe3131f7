"""Where each run starts, where it came from, and what has been done to it since."""

import copy
from collections.abc import Callable, Iterator, Mapping
from itertools import pairwise
from typing import Any, TypeAlias

import numpy as np

from twodelta._model.samples import ENDLESS, Samples, indices, spelt

# "start" is its first sample. "source" and "metadata" are what its file was called and held.
# "history", if it has one, lists events from the earliest on; see docs/format.md.
Run: TypeAlias = dict[str, Any]
Event: TypeAlias = Mapping[str, Any]

DOUBT = "doubt"


def are_runs(value: object) -> bool:
    return isinstance(value, list) and all(map(_is_run, value))


def _is_run(run: object) -> bool:
    if not isinstance(run, dict) or type(run.get("start")) is not int:
        return False
    history = run.get("history", [])
    return isinstance(history, list) and all(isinstance(event, dict) for event in history)


def new_run(metadata: object) -> Run:
    """It has no source, as one that was recorded in the file that has it."""
    return {"start": 0, "source": None, "metadata": metadata}


def with_event(run: Run, event: Event) -> Run:
    return run | {"history": [*run.get("history", ()), dict(event)]}


def with_last_unfinished(runs: list[Run]) -> list[Run]:
    return [*runs[:-1], with_event(runs[-1], {"unfinished": True})]


def _all_parts(runs: list[Run]) -> Iterator[dict[str, Any]]:
    """Each run and each event, and those of the runs that a mixed selection has replaced."""
    for run in runs:
        yield run
        for event in run.get("history", ()):
            yield event
            if are_runs(event.get("of")):
                yield from _all_parts(event["of"])


def doubts_in(runs: list[Run]) -> list[str]:
    """What is known to be wrong with them, a sentence each."""
    return list(dict.fromkeys(str(part[DOUBT]) for part in _all_parts(runs) if DOUBT in part))


def with_doubts_accepted(runs: list[Run]) -> list[Run]:
    """Their history still tells of them, but no reader refuses them."""
    runs = copy.deepcopy(runs)
    for part in _all_parts(runs):
        if DOUBT in part:
            part["accepted"] = part.pop(DOUBT)
    return runs


def without_metadata(runs: list[Run], is_gone: Callable[[object], bool]) -> list[Run]:
    """Without their copies of metadata that has been taken out of their file."""
    runs = copy.deepcopy(runs)
    for part in _all_parts(runs):
        if "metadata" in part and is_gone(part["metadata"]):
            part["metadata"] = None
    return runs


def shift_runs(runs: list[Run], n_samples: int) -> list[Run]:
    return [run | {"start": run["start"] + n_samples} for run in runs]


def runs_within(runs: list[Run], n_samples: int) -> list[Run]:
    """A file that was repaired may list later ones, whose samples are lost."""
    return [run for run in runs if run["start"] <= n_samples]


def runs_rewound(runs: list[Run], n_samples: int) -> list[Run]:
    """Without the runs and resumes whose samples all come after that many."""
    *earlier, last = [run for run in runs if run["start"] < n_samples] or runs[:1]
    history = last.get("history", [])
    # Events before a selection count other samples.
    n_settled = max((i + 1 for i, event in enumerate(history) if "select" in event), default=0)
    n_own = n_samples - last["start"]
    kept = history[:n_settled] + [
        event
        for event in history[n_settled:]
        if type(event.get("resume")) is not int or event["resume"] < n_own
    ]
    last = {key: value for key, value in last.items() if key != "history"}
    return [*earlier, last | {"history": kept} if kept else last]


def extents_of(runs: list[Run], n_samples: int = ENDLESS) -> list[range]:
    """The samples of each run that has any. With no runs listed, all are of one."""
    later_starts = {run["start"] for run in runs if 0 < run["start"] < n_samples}
    return [range(*bounds) for bounds in pairwise([0, *sorted(later_starts), n_samples])]


def take_runs(runs: list[Run], samples: Samples, options: Event) -> list[Run]:
    """The runs that have any of these samples, with their starts among them.

    Each notes which of its samples were kept, and the `options` that chose them.
    """
    # Of runs that start together, only the last has samples.
    by_start = {max(0, run["start"]): run for run in runs}
    extents = extents_of(runs)
    originals = [by_start.get(extent.start) or new_run(None) for extent in extents]
    kept = _kept_of_each(extents, samples)
    if len(kept) > len({index for index, _ in kept}):
        # Samples that go back and forth between runs are in runs no more.
        event = {"select": spelt(samples.numbers()), "of": runs}
        return [with_event(new_run(None), event)]
    taken, start = [], 0
    for index, own in kept:
        run = originals[index] | {"start": start}
        taken.append(with_event(run, {"select": spelt(own.numbers()), **options}))
        start += len(own)
    return taken


def _kept_of_each(extents: list[range], samples: Samples) -> list[tuple[int, Samples]]:
    """For each stretch of the samples that lies in one run: that run, and their numbers in it."""
    if isinstance(samples.order, np.ndarray):
        numbers = indices(samples.numbers())
        run_of = np.searchsorted([extent.start for extent in extents], numbers, "right") - 1
        # One stretch more than there are runs is enough to show that they are mixed.
        bounds = [0, *np.flatnonzero(np.diff(run_of)) + 1, len(numbers)][: len(extents) + 2]
        return [
            (run_of[start], Samples.of(numbers[start:stop] - extents[run_of[start]].start))
            for start, stop in pairwise(bounds)
        ]
    rising = [(i, samples.between(extent.start, extent.stop)) for i, extent in enumerate(extents)]
    kept = [(index, own) for index, own in rising if len(own)]
    if samples.order is None:
        return kept
    return [(index, Samples.of(own.numbers()[::-1])) for index, own in reversed(kept)]

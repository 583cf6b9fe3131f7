"""Where each of several joined runs starts, and where it came from."""

from typing import Any, TypeAlias

from twodelta._model.selection import count_before

# "start" is its first sample. "source" and "metadata" are what its file was called and held.
Run: TypeAlias = dict[str, Any]


def are_runs(value: object) -> bool:
    return isinstance(value, list) and all(
        isinstance(run, dict) and type(run.get("start")) is int for run in value
    )


def shift_runs(runs: list[Run], n_samples: int) -> list[Run]:
    return [run | {"start": run["start"] + n_samples} for run in runs]


def take_runs(runs: list[Run], samples: range) -> list[Run]:
    """The runs that have any of these samples, with their starts among them."""
    if samples.step < 0:
        return _reversed(take_runs(runs, samples[::-1]), len(samples))
    # Of runs that now start together, only the last has samples.
    by_start = {count_before(samples, run["start"]): run for run in runs}
    return [run | {"start": start} for start, run in by_start.items() if start < len(samples)]


def _reversed(runs: list[Run], n_samples: int) -> list[Run]:
    result, stop = [], n_samples
    for run in reversed(runs):
        result.append(run | {"start": n_samples - stop})
        stop = run["start"]
    return result

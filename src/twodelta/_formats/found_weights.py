"""The weights in another tool's file, gathered as its samples are read."""

import functools
import itertools
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from twodelta._matching.labels import is_gap, is_plain_numeral
from twodelta._model.columns import Column, ColumnBuilder
from twodelta._model.runs import Run, extents_of
from twodelta._model.weights import Weights
from twodelta.errors import FormatError

_LIKE_WEIGHTS = re.compile(r"weight(?!ed)|wgt|(\b|_|log)wts?(\b|_)|^log[_.]?w$", re.IGNORECASE)
_WORD = r"(log|ln|importance|sampl(e|ing)|smc|plan|(un)?normali[sz]ed)"
_WEIGHTS = re.compile(rf"({_WORD}[_. -]?)*((weight|wgt|wt)s?|w)([_. -]?{_WORD})*", re.IGNORECASE)
_LOG = re.compile(r"log|ln", re.IGNORECASE)
_LARGEST_LOG = 700  # whose exp is a float, either way


@functools.lru_cache(1024)
def looks_like_weights(key: str) -> bool:
    return bool(_LIKE_WEIGHTS.search(key))


def is_of_weights(key: str) -> bool:
    """Surely the samples', unlike county_weight."""
    return looks_like_weights(key) and bool(_WEIGHTS.fullmatch(key))


class FoundWeights:
    """What is wrong with them is raised only when they are read, so the plans can always be had."""

    def __init__(self, name: str) -> None:
        self._name, self._builder = name, ColumnBuilder(is_float=True)
        self._n_samples = 0
        self._keys: list[tuple[int, str | None]] = [(0, None)]  # from which sample on each holds
        self._doubt: tuple[str, str] | None = None

    def doubt(self, problem: str, remedy: str) -> None:
        self._doubt = self._doubt or (problem, remedy)

    def add(self, columns: Mapping[str, Sequence[Any]], n_samples: int) -> None:
        """For the next samples, whatever the file has under each key."""
        keys = [
            key
            for key, values in columns.items()
            if looks_like_weights(key) and not all(map(_is_missing, values))
        ]
        if not keys:
            self._go_on(None, n_samples)
        elif len(keys) > 1 or not is_of_weights(keys[0]):
            listed = " or ".join(f"{key!r:.40}" for key in keys[:3])
            self.doubt(
                f"The samples of {self._name} may be weighted by {listed}.",
                "Call their weights 'weight' or 'log_weight', and nothing else so.",
            )
        elif set(map(type, columns[keys[0]])) == {float}:
            self._go_on(keys[0], n_samples, columns[keys[0]])
        else:
            for is_missing, group in itertools.groupby(columns[keys[0]], _is_missing):
                values = list(group)
                if is_missing:
                    self._go_on(None, len(values))
                else:
                    self._go_on(keys[0], len(values), list(self._numbers_in(values)))

    def _numbers_in(self, values: list[Any]) -> Iterator[float]:
        for sample, value in enumerate(values, self._n_samples):
            text = str(value).strip()
            if is_plain_numeral(text) or text.lower() in ("-inf", "inf", "nan"):
                yield float(text)
            else:
                self.doubt(
                    f"Sample {sample:,} of {self._name} has the weight {value!r:.60}.",
                    "Make it a number.",
                )
                yield 1.0

    def _go_on(self, key: str | None, n_samples: int, values: Sequence[float] = ()) -> None:
        if key != self._keys[-1][1] and n_samples:
            self._keys.append((self._n_samples, key))
        if key is not None:
            self._fill_gap()
            self._builder.extend(np.array(values, np.float64).view(np.int64))
        self._n_samples += n_samples

    def _fill_gap(self) -> None:
        """In a run that has no weights, every sample counts once."""
        start = len(self._builder)
        if start < self._n_samples:
            self._builder.put("weights", start, 1.0, self._n_samples - start)

    def column(self, runs: list[Run]) -> Column | None:
        """Of the samples so far."""
        if len(self._keys) == 1 and self._doubt is None:
            return None
        self._fill_gap()
        given, keys, extents = self._builder.column(), dict(self._keys), extents_of(runs)
        n_samples, starts = self._n_samples, {extent.start for extent in extents}
        for (_, before), (sample, key) in itertools.pairwise(self._keys):
            if sample not in starts:
                self.doubt(
                    f"Sample {sample:,} of {self._name} has {_described(key)}, and the one before "
                    f"it has {_described(before)}.",
                    "Give every sample of a run a weight.",
                )
                break
        if self._doubt is not None:
            return Column(functools.partial(_refuse, *self._doubt), is_float=True)
        if not any(_LOG.search(key or "") for key in keys.values()):
            return given

        @functools.cache
        def from_logs() -> Iterable[bytes | memoryview]:
            weights, key = given.values(n_samples).view(np.float64), None
            for extent in extents:
                key, of_run = keys.get(extent.start, key), slice(extent.start, extent.stop)
                if _LOG.search(key or ""):
                    weights[of_run] = _exp(weights[of_run])
            return ColumnBuilder([weights.view(np.int64)]).column().encoded()

        return Column(from_logs, is_float=True)


def _is_missing(value: object) -> bool:
    return value is None or (
        isinstance(value, str) and not is_plain_numeral(value) and is_gap(value)
    )


def _described(key: str | None) -> str:
    return "no weight" if key is None else f"a {key!r:.40}"


def _refuse(problem: str, remedy: str) -> Iterable[bytes]:
    raise FormatError(
        problem,
        remedy=f"{remedy} To do without them, give `weights=False`. "
        "To leave them behind, give `drop=['weights']`.",
    )


def _exp(logs: Weights) -> Weights:
    """Only a run's ratios count, so its greatest may become 1 if floats cannot hold them all."""
    finite = logs[np.isfinite(logs)]
    least, greatest = (finite.min(), finite.max()) if len(finite) else (0, 0)
    if greatest > _LARGEST_LOG or (least < -_LARGEST_LOG and greatest < 0):
        logs = logs - greatest
    return np.exp(logs)

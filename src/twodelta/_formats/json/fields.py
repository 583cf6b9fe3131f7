"""What a file says beside each plan: its name, its step and its weight."""

import functools
import itertools
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray

from twodelta._formats.found_weights import looks_like_weights
from twodelta._formats.parsed import Findings
from twodelta._formats.plan_names import PlanNames
from twodelta.errors import FormatError

_Item = TypeVar("_Item")
Columns: TypeAlias = Mapping[str, Sequence[Any]]  # by key, a value for each of some plans

_COUNTER = re.compile(r"(step|sample):?", re.IGNORECASE)  # some programs misspell it so
_NAMES_AHEAD = 20


@functools.lru_cache(1024)
def is_counter(key: str) -> bool:
    return bool(_COUNTER.fullmatch(key))


def naming_keys(keys: Iterable[str]) -> list[str]:
    """Those under which a plan's name may stand, the likeliest first."""
    return sorted((key for key in keys if key.lower() == "name" or is_counter(key)), key=str.lower)


@functools.lru_cache(1024)
def is_telling(key: str) -> bool:
    return bool(naming_keys([key])) or looks_like_weights(key)


def columns_of(fields: Mapping[str, Any]) -> Columns:
    """For one plan."""
    return {key: [value] for key, value in fields.items() if is_telling(key)}


def names_in(columns: Columns, n_plans: int = 1) -> list[str]:
    """Each plan's first text, under "name" or else under a counter's key. Blank if it has none."""
    names = [""] * n_plans
    for key in naming_keys(columns):
        if str in set(map(type, columns[key])):
            texts = (value.strip() if isinstance(value, str) else "" for value in columns[key])
            names = [name or text for name, text in zip(names, texts, strict=True)]
    return names


class Fields:
    """Tells the references from the samples, and notes the samples' steps and weights.

    `names` are those of all the plans. A file that tells them as it goes needs `look_ahead`.
    """

    def __init__(self, findings: Findings, names: Sequence[str] = ("",)) -> None:
        self._findings, self.names = findings, PlanNames(names)
        self.counter: str | None = None  # its key

    def look_ahead(
        self, items: Iterator[_Item], names_of: Callable[[_Item], Iterable[str]]
    ) -> Iterator[_Item]:
        """The same items, once enough of their plans' names have been seen."""
        held: list[_Item] = []

        def all_names() -> Iterator[str]:
            for item in items:
                held.append(item)
                yield from names_of(item)

        names: list[str] = []
        try:
            for name in itertools.islice(all_names(), _NAMES_AHEAD):
                names.append(name)
                if not PlanNames([name]).are_all_named:
                    break
        except FormatError:  # the plans before it are still whole
            self.names = PlanNames(names)
            yield from held
            raise
        self.names = PlanNames(names or [""])
        while held:
            yield held.pop(0)
        yield from items

    def is_sample(self, name: str) -> bool:
        return self.names.is_named(name) == self.names.are_all_named

    def as_reference(self, name: str, where: str) -> str:
        """For a plan that is no sample."""
        if self.names.are_all_named:
            raise FormatError(
                f"{where} is numbered or has no name, so the {_NAMES_AHEAD} or more plans with "
                "names before it may be references or samples.",
                remedy="Number all the samples, or name all the plans.",
            )
        return name

    def n_leading_samples(self, columns: Columns, n_plans: int) -> int:
        """How many of these plans are samples, from the first on."""
        names = names_in(columns, n_plans)
        if not any(names) and not self.names.are_all_named:
            return n_plans
        return next((i for i, name in enumerate(names) if not self.is_sample(name)), n_plans)

    def add_samples(
        self, columns: Columns, n_samples: int = 1, steps: NDArray[np.int64] | None = None
    ) -> None:
        """Give `steps` if the counter's values have been read already."""
        self._findings.weights.add(columns, n_samples)
        if steps is not None:
            self._findings.add_steps(steps)
            return
        if self.counter is None:
            keys = [key for key in columns if is_counter(key)]
            counting = [key for key in keys if self._number_in(columns[key][0]) is not None]
            self.counter = max(counting, key=str.lower, default=None)  # step rather than sample
        values = columns.get(self.counter or "name")
        if values is None:
            self._findings.n_samples += n_samples
            return
        for is_missing, group in itertools.groupby(map(self._number_in, values), _is_none):
            numbers = list(group)
            if is_missing:
                self._findings.n_samples += len(numbers)
            else:
                self._findings.add_steps(np.array(numbers), are_names=self.counter is None)

    def _number_in(self, value: object) -> int | None:
        if isinstance(value, str):
            return self.names.number_in(value.strip())
        if isinstance(value, float) and value.is_integer():  # pandas makes floats around a gap
            value = int(value)
        return value if type(value) is int and abs(value) < 1 << 63 else None


def _is_none(value: object) -> bool:
    return value is None

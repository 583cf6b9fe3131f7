"""What a file says beside each plan: its name, its step and its weight.

The references are the plans with a name, among numbered or blank ones.
"""

import functools
import itertools
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray

from twodelta._formats.findings import Findings, looks_like_weights
from twodelta._matching.labels import is_gap, is_plain_numeral
from twodelta.errors import FormatError

_Item = TypeVar("_Item")
Columns: TypeAlias = Mapping[str, Sequence[Any]]  # by key, a value for each of some plans

_COUNTER = re.compile(r"(step|sample):?", re.IGNORECASE)  # some programs misspell it so
_NAMES_AHEAD = 20
# A stem and a number. More numbers may follow, as when R has made V1.1 of a second V1.
_NUMBERED = re.compile(r"([^0-9]*+)([0-9]{1,18})(?:[_.:-][0-9]+)*")
_ENDS_IN_NUMBER = re.compile(r"(.*[^0-9])([0-9]{1,18})")
_ALIKE_BUT_FOR_NUMBERS = re.compile(r"((?:[A-Za-z][A-Za-z_. -]*)?)[0-9]{1,18}(?:,\1[0-9]{1,18})*+")
# The last is what pandas makes of a blank heading.
_USUAL_STEMS = {
    "",
    "v",
    "x",
    "plan",
    "draw",
    "sample",
    "step",
    "map",
    "sim",
    "particle",
    "unnamed:",
}
_YEARS = range(1900, 2100)
_MOST_YEARS = 4
_MOST_DISTRICTS = 500
_FEWEST_NODES_JUDGED = 6
_FEWEST_IDS = 10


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
        keys = naming_keys(columns)
        are_numbered = keys and self.names.joined_numbers(columns[keys[0]])
        names = [""] if are_numbered else names_in(columns, n_plans)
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
        elif n_samples > 1 and (joined := self.names.joined_numbers(values)):
            steps = np.fromstring(joined, np.int64, sep=",")
            self._findings.add_steps(steps, are_names=self.counter is None)
        else:
            numbers = map(self._number_in, values)
            for is_missing, group in itertools.groupby(numbers, lambda number: number is None):
                if is_missing:
                    self._findings.n_samples += len(list(group))
                else:
                    self._findings.add_steps(np.array(list(group)), are_names=self.counter is None)

    def _number_in(self, value: object) -> int | None:
        if isinstance(value, str):
            return self.names.number_in(value.strip())
        if isinstance(value, float) and value.is_integer():  # pandas makes floats around a gap
            value = int(value)
        return value if type(value) is int and abs(value) < 1 << 63 else None


class PlanNames:
    """Is made from the names of all the plans, or of the first ones."""

    def __init__(self, names: Sequence[str]) -> None:
        numbered = [found for found in map(_stem_and_number, names) if found is not None]
        self._years = _years_among(numbered)
        stems = Counter(stem for stem, number in numbered if (stem, number) not in self._years)
        self._stems = _USUAL_STEMS
        self.has_usual_numbers = not _USUAL_STEMS.isdisjoint(stems)
        self.are_all_named = not self.has_usual_numbers and not any(map(is_gap, names))
        if self.are_all_named and stems:
            [(stem, count)] = stems.most_common(1)
            if count > 1 and 2 * count > len(names):  # as in enacted, seed1, seed2
                self._stems, self.are_all_named = _USUAL_STEMS | {stem}, False

    def number_in(self, name: str) -> int | None:
        found = _stem_and_number(name)
        if found is None or found[0] not in self._stems or found in self._years:
            return None
        return found[1]

    def joined_numbers(self, names: Sequence[Any]) -> str | None:
        """All at once and between commas, if each is the same stem and a number, as is usual."""
        if self._years or set(map(type, names)) != {str} or self.number_in(names[0]) is None:
            return None
        found = _ALIKE_BUT_FOR_NUMBERS.fullmatch(",".join(names))
        if found is None or found[0].count(",") >= len(names):
            return None
        return found[0].replace(found[1], "")

    def is_named(self, name: str) -> bool:
        if name.isdecimal() and len(name) < 19 and not self._years:
            return False
        return bool(name) and self.number_in(name) is None and not is_gap(name)

    def is_reference(self, name: str) -> bool:
        return not self.are_all_named and self.is_named(name)


def refuse_data(values: Sequence[object], what: str, remedy: str) -> None:
    """For a column that nothing but its place calls a plan. It may hold people, or ids."""
    n_values = len(set(values))
    nearly_all_differ = len(values) >= _FEWEST_NODES_JUDGED and n_values > 0.9 * len(values)
    if nearly_all_differ or n_values > _MOST_DISTRICTS:
        raise FormatError(
            f"{what} has {n_values:,} different values for {len(values):,} nodes, so it is not a "
            "plan.",
            remedy=remedy,
        )


def refuse_ids(batches: Iterable[NDArray[Any]], what: Callable[[int], str], remedy: str) -> None:
    """Among numbered plans: one that has no value twice, where another has few districts."""
    n_plans, of_ids, has_usual_plan = 0, None, False
    for plans in batches:
        n_nodes = plans.shape[1]
        if n_nodes < _FEWEST_IDS:
            return
        highest = np.ma.getdata(plans).max(axis=1)
        with np.errstate(invalid="ignore"):  # R's NA is a NaN that signals
            has_usual_plan = has_usual_plan or bool((2 * highest < n_nodes).any())
            suspects = np.flatnonzero(highest >= n_nodes - 1) if of_ids is None else ()
        for row in suspects:
            if len(np.unique(plans[row])) == n_nodes:
                of_ids = n_plans + int(row)
                break
        if of_ids is not None and has_usual_plan:
            raise FormatError(
                f"{what(of_ids)} has no value twice, so it is not a plan.", remedy=remedy
            )
        n_plans += len(plans)


def _stem_and_number(name: str) -> tuple[str, int] | None:
    if name.isdecimal() and len(name) < 19:  # as most are
        return "", int(name)
    if not name[:1].isalpha() and is_plain_numeral(name) and abs(float(name)) < 1e18:
        return "", int(float(name))  # R writes 100000 as 1e+05
    found = _NUMBERED.fullmatch(name) or _ENDS_IN_NUMBER.fullmatch(name)
    return None if found is None else (found[1].lower().rstrip("_. -"), int(found[2]))


def _years_among(numbered: list[tuple[str, int]]) -> set[tuple[str, int]]:
    """2020 is a name in 2020, 1, 2, and a number in 1000, 2020 or in 2020, 3030."""
    at = [i for i, (_, number) in enumerate(numbered) if number in _YEARS]
    if len({numbered[i] for i in at}) > _MOST_YEARS:
        return set()
    firsts: dict[str, tuple[int, int]] = {}  # of each stem's other numbers, and where it is
    for i, (stem, number) in enumerate(numbered if at else ()):
        if number not in _YEARS:
            firsts.setdefault(stem, (i, number))
    years = set()
    for i in at:
        stem, year = numbered[i]
        place, number = firsts.get(stem, (len(numbered), 0))
        if i < place and number < year:
            years.add((stem, year))
    return years

"""What a file says beside each plan: its name, its run, its step and its weight.

The references are the plans with a name, among numbered or blank ones.
"""

import itertools
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray

from twodelta._formats.findings import Findings
from twodelta._matching.labels import is_gap
from twodelta._matching.plan_names import PlanNames
from twodelta._model.headings import is_counter, is_of_runs, is_telling, naming_keys
from twodelta.errors import FormatError

_Item = TypeVar("_Item")
Columns: TypeAlias = Mapping[str, Sequence[Any]]  # by key, a value for each of some plans
_Stretch: TypeAlias = tuple[NDArray[np.int64] | None, int]  # any numbers of so many samples

_NAMES_AHEAD = 20
_PAST_INT64 = 1 << 63
_MOST_DISTRICTS = 500
_FEWEST_NODES_JUDGED = 6
_FEWEST_IDS = 10


def columns_of(fields: Mapping[str, Any]) -> Columns:
    """For one plan."""
    return {key: [value] for key, value in fields.items() if is_telling(key)}


def names_in(columns: Columns, n_plans: int = 1) -> list[str]:
    """Each plan's first text under the `naming_keys`. Blank if it has none."""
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
        keys, start = sorted(filter(is_of_runs, columns)), 0
        if not keys:
            self._count(columns, n_samples, steps)
        for values, group in itertools.groupby(zip(*(columns[key] for key in keys), strict=True)):
            part = slice(start, start + sum(1 for _ in group))
            own = {key: column[part] for key, column in columns.items()}
            run = {key: each for key, each in zip(keys, values, strict=True) if not is_gap(each)}
            self._count(own, part.stop - start, None if steps is None else steps[part], run)
            start = part.stop

    def _count(
        self,
        columns: Columns,
        n_samples: int,
        steps: NDArray[np.int64] | None,
        run: Mapping[str, Any] | None = None,
    ) -> None:
        """`run` is what the file says of the run of all these samples."""
        findings = self._findings
        stretches = [(steps, n_samples)] if steps is not None else self._numbers(columns, n_samples)
        if run:
            first, _ = stretches[0]
            findings.enter_run(run, None if first is None else int(first[0]))
        for numbers, size in stretches:
            if numbers is None:
                findings.n_samples += size
            else:
                findings.add_steps(numbers, are_names=self.counter is None)

    def _numbers(self, columns: Columns, n_samples: int) -> list[_Stretch]:
        """The counter's, or else those in the names."""
        key = self.counter or self._choose_key(columns)
        values = None if key is None else columns.get(key)
        if values is None:
            return [(None, n_samples)]
        if n_samples > 1 and (joined := self.names.joined_numbers(values)):
            return [(np.fromstring(joined, np.int64, sep=","), n_samples)]
        if set(map(type, values)) == {int} and max(map(abs, values)) < _PAST_INT64:
            return [(np.array(values, np.int64), n_samples)]
        stretches: list[_Stretch] = []
        for is_missing, group in itertools.groupby(
            map(self._number_in, values), lambda number: number is None
        ):
            numbers = list(group)
            stretches.append((None if is_missing else np.array(numbers), len(numbers)))
        return stretches

    def _choose_key(self, columns: Columns) -> str | None:
        keys = naming_keys(columns)
        counting = [key for key in keys if self._number_in(columns[key][0]) is not None]
        # Step rather than sample.
        self.counter = max(filter(is_counter, counting), key=str.lower, default=None)
        return self.counter or next(itertools.filterfalse(is_counter, counting + keys), None)

    def _number_in(self, value: object) -> int | None:
        if isinstance(value, str):
            return self.names.number_in(value.strip())
        if isinstance(value, float) and value.is_integer():  # pandas makes floats around a gap
            value = int(value)
        return value if type(value) is int and abs(value) < _PAST_INT64 else None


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

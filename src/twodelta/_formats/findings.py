"""What a parser learns beside another tool's plans: steps, runs, references, weights."""

import functools
import itertools
import math
import re
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from twodelta._formats.ensemble import Ensemble, look_ahead
from twodelta._formats.options import ReadOptions
from twodelta._frames.batches import Batch, PlanBatch
from twodelta._frames.memory import Labels, empty_plans, rows_per_batch
from twodelta._graph.dual import DualGraph
from twodelta._matching.labels import (
    LabelNames,
    is_gap,
    is_plain_numeral,
    numbers_as_names,
    plain_name,
)
from twodelta._model.annotations import Annotations
from twodelta._model.assets import METADATA, Asset
from twodelta._model.columns import STEP, ColumnBuilder, StoredColumn
from twodelta._model.headings import is_of_weights, looks_like_weights
from twodelta._model.lazy import Lazy
from twodelta._model.runs import Run, extents_of, new_run
from twodelta._model.weights import Weights
from twodelta.errors import FormatError

_MAX_ROWS = 4096  # in a batch, so that a slow source is not waited on for long
_MOST_REFERENCES = 100
_MOST_LOSSES = 100
_SMALL_NUMBER = re.compile("[0-9]{1,18}")
_LOG = re.compile(r"log|ln", re.IGNORECASE)
_LARGEST_LOG = 700  # whose exp is a float, either way


class Findings:
    """A parser fills these in as it reads. The graph and ids are known by the first plan."""

    def __init__(self, name: str, options: ReadOptions) -> None:
        self.name, self.options = name, options
        self.labels = LabelNames(name, options.unassigned)
        self.stated_samples: int | None = None  # if the source says how many it has
        self.stated_nodes = 0
        self.has_checksum = False  # of the format's own
        self.graph: DualGraph | None = None
        self.ids: Sequence[Hashable] | None = None
        self.people: NDArray[np.float64] | None = None
        self.metadata: Any = None
        self.unassigned: int | None = None  # if the file states it
        self.columns: dict[str, StoredColumn] = {}
        self.references: dict[str, Labels] = {}
        self.reference_names: dict[str, list[Any]] = {}
        self.runs: list[Run] = []
        self.n_samples = 0  # so far, for a parser that notes steps
        self.weights = _FoundWeights(name)
        self.losses: dict[str, bool] = {}
        self.keeps_steps = True  # as a column
        self._steps = ColumnBuilder()
        self._first_number: int | None = None
        self._last_number = 0
        self._named_run: tuple[str, ...] | None = None  # the latest that the file has told of
        self._first_numbers: dict[tuple[str, ...], int | None] = {}  # of each of those

    def add_steps(self, steps: NDArray[np.int64], *, are_names: bool = False) -> None:
        """The file's own numbers for its next samples. Where they go back, a new run begins.

        Numbers in names may be in any order, so those have to go back to the very first. So do the
        steps of a run that the file names, which otherwise have to rise.
        """
        if not len(steps):
            return
        if self._first_number is None:
            self._first_number, self._last_number = int(steps[0]), int(steps[0]) - 1
        if steps[0] <= self._last_number or (len(steps) > 1 and (steps[1:] <= steps[:-1]).any()):
            before = np.append(self._last_number, steps[:-1])
            goes_back = steps < before
            if are_names or self._named_run:
                goes_back &= steps == self._first_number
            if self._named_run and not are_names and ((steps <= before) & ~goes_back).any():
                raise self._out_of_order(self._named_run)
            for index in np.flatnonzero(goes_back).tolist():
                self.begin_run(self.n_samples + index)
        # A column has no holes.
        if self.keeps_steps and not are_names and len(self._steps) == self.n_samples:
            self._steps.extend(steps)
        self._last_number = int(steps[-1])
        self.n_samples += len(steps)

    def enter_run(self, said: Mapping[str, Any], first_number: int | None) -> None:
        """What the file says of its next samples' run, such as its chain, and their first step.

        A run may come back only from its start, as when files have been put end to end.
        """
        run = tuple(map(plain_name, said.values()))
        if run == self._named_run:
            return
        if run in self._first_numbers and (
            first_number is None or first_number != self._first_numbers[run]
        ):
            raise self._out_of_order(run)
        self._named_run, self._first_numbers[run], self._first_number = run, first_number, None
        called = (int(it) if _SMALL_NUMBER.fullmatch(it) else it for it in run)
        self.begin_run(self.n_samples, dict(zip(said, called, strict=True)))

    def _out_of_order(self, run: tuple[str, ...]) -> FormatError:
        """They would pass for a chain that mixes well, or two runs for one."""
        return FormatError(
            f"The plans of run {', '.join(run):.40} of {self.name} are out of order.",
            remedy="Sort them by run and sample. If they are of several files, give a list of "
            "those.",
        )

    def begin_run(self, start: int, metadata: object = None) -> None:
        """Call it before the batch that has that sample is given out."""
        if start and not self.runs:
            self.runs.append(new_run(self.metadata))
        if not self.runs or self.runs[-1]["start"] < start:
            self.runs.append(new_run(metadata) | {"start": start})

    def add_reference(
        self, name: str, districts: Labels | Sequence[Any], where: Callable[[int], str] = str
    ) -> None:
        """Its districts are its own, so they may be names beside plans with numbers."""
        labels = LabelNames(f"the reference {name!r:.60}", self.labels.unassigned)
        is_parsed = isinstance(districts, np.ndarray)
        plan = np.array(districts) if is_parsed else labels.labels_of(list(districts), where)
        self.keep_reference(name, plan, labels.names)
        self.limit_references(name)

    def limit_references(self, name: str) -> None:
        """After one that only its name has told from the samples."""
        if len(self.references) > _MOST_REFERENCES:
            raise FormatError(
                f"{self.name} has over {_MOST_REFERENCES} plans with names, such as {name!r:.60}, "
                "among others with none. They may be references or samples.",
                remedy="Number all the samples, or name all the plans.",
            )

    def keep_reference(self, name: str, plan: Labels, names: list[Any] | None) -> None:
        """One that the file marks as such. Runs that were put together may each have it."""
        has_same_names = self.reference_names.get(name) == names
        if name in self.references and not (
            has_same_names and np.array_equal(self.references[name], plan)
        ):
            raise FormatError(
                f"{self.name} has two references called {name!r:.60}.",
                remedy="Rename one. If they are samples, number them.",
            )
        self.references[name] = plan
        if names is not None:
            self.reference_names[name] = names

    def leave_behind(self, what: str, *, misleads: bool = False) -> None:
        """Note something that the file has and we do not read, and whether its plans need it."""
        if len(self.losses) < _MOST_LOSSES:
            self.losses[what] = misleads or self.losses.get(what, False)

    def _names_of_references(self) -> dict[str, list[Any]]:
        """Beside plans with names, a reference's numbers must not pass for their labels."""
        plans = self.references if self.labels.names else {}
        names = {key: numbers_as_names(plan, self.labels.unassigned) for key, plan in plans.items()}
        return names | self.reference_names

    def annotations(self) -> Annotations:
        assets = {}
        if self.metadata is not None:
            assets[METADATA] = Lazy(partial(Asset.of_json, METADATA, self.metadata))
        return Annotations(
            self.name,
            graph=self.graph,
            ids=self.ids,
            label_names=None if self.labels.names is None else list(self.labels.names),
            unassigned=self.unassigned,
            columns=({STEP: self._steps.column()} if len(self._steps) else {}) | self.columns,
            weights=self.weights.column(self.runs),
            references=dict(self.references),
            reference_names=self._names_of_references(),
            runs=self.runs,
            assets=assets,
            losses=dict(self.losses),
        )

    def ensemble(self, batches: Iterable[Batch]) -> Ensemble:
        """The first plan is read here."""
        first, rest = look_ahead(iter(batches), 1)
        header = self.annotations()
        return Ensemble(
            name=self.name,
            header=header,
            n_nodes=first[0].n_nodes if first else self.stated_nodes or len(header.ids or ()),
            batches=rest,
            finish=self.annotations,
            count=lambda: self.stated_samples,
            runs_so_far=lambda: self.runs,
            people=self.people,
        )


def in_batches(plans: Iterable[Labels]) -> Iterator[PlanBatch]:
    """Plans of one length, gathered. A FormatError comes after the plans before it."""
    rows, n_rows = empty_plans(0, 0), 0
    try:
        for plan in plans:
            if n_rows == 0:
                rows = empty_plans(min(rows_per_batch(len(plan)), _MAX_ROWS), len(plan))
            rows[n_rows] = plan
            n_rows += 1
            if n_rows == len(rows):
                n_rows = 0
                yield PlanBatch.of(rows)
    except FormatError:
        if n_rows:
            yield PlanBatch.of(rows[:n_rows])
        raise
    if n_rows:
        yield PlanBatch.of(rows[:n_rows])


class _FoundWeights:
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

    def column(self, runs: list[Run]) -> StoredColumn | None:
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
            return StoredColumn(functools.partial(_refuse, *self._doubt), is_float=True)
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

        return StoredColumn(from_logs, is_float=True)


def _is_missing(value: object) -> bool:
    return value is None or (
        isinstance(value, str) and not is_plain_numeral(value) and is_gap(value)
    )


def _described(key: str | None) -> str:
    return "no weight" if key is None else f"a {key!r:.40}"


def _refuse(problem: str, remedy: str) -> Iterable[bytes]:
    without = "To do without them, give `weights=False`. To leave them out, give `drop='weights'`."
    raise FormatError(problem, remedy=f"{remedy} {without}")


def _exp(logs: Weights) -> Weights:
    """Only a run's ratios count, so its greatest may become 1 if floats cannot hold them all."""
    finite = logs[np.isfinite(logs)]
    least, greatest = (finite.min(), finite.max()) if len(finite) else (0, 0)
    if greatest > _LARGEST_LOG or (least < -_LARGEST_LOG and greatest < 0):
        logs = logs - greatest
    # The last bit of np.exp depends on the processor and on NumPy's version.
    return np.fromiter(map(math.exp, logs), np.float64, len(logs))

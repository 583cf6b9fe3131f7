"""Saved tables as one scan: what scoring all their plans in one call would give."""

import contextlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from twodelta._frames.memory import Labels
from twodelta._io import PathOrFile, name_of
from twodelta._matching.labels import LabelNames, numbers_as_names, refuse_numbers_among_names
from twodelta._matching.selection import Thinning
from twodelta._model.samples import ENDLESS, indices, wanted_between
from twodelta._runtime.warn import warn
from twodelta.errors import FormatError, OptionError
from twodelta.scores._engine.formulas import Values
from twodelta.scores._results.data import ScoreData, ScoreRows
from twodelta.scores._results.graph_marks import first_difference
from twodelta.scores._results.layout import ScoreLayout
from twodelta.scores._results.parts import Part, SavedTable, runs_of
from twodelta.scores._results.passes.scan import Batches, Scan, Split, in_shares
from twodelta.scores._results.pooling import Pooling
from twodelta.scores._results.provenance import Provenance
from twodelta.scores._results.table_reading import scan_of_table
from twodelta.scores._results.weighing import Weighing

_SCORE_AGAIN = "Score all their plans with the same scores and options."


def scan_of_tables(
    sources: Sequence[PathOrFile],
    is_needed: Callable[[str], bool] = bool,
    thinning: Thinning = Thinning(),  # noqa: B008  (it is frozen)
    *,
    weights: bool = True,
    references: bool = True,
) -> Scan:
    """The thinning counts the rows of each run."""
    if not sources:
        raise OptionError("The list of tables is empty.")
    saved: list[SavedTable] = []
    tables: list[tuple[str, Scan]] = []
    shared = _SharedReferences()
    for source in sources:
        name, scan = name_of(source), scan_of_table(source, is_needed)
        if doubt := scan.blank.provenance.doubt():
            warn(f"In {name}, {doubt}.")
        scan = scan if weights else _without_weights(scan)
        if tables:
            _require_alike(*tables[0], name, scan)
        if references:
            shared.add(name, scan)
        tables.append((name, replace(scan, references={})))
        saved.append(SavedTable(source, tables[-1][1]))
    return replace(_joined(tables, saved, thinning), references=shared.beside(tables))


def _drop_weights(rows: ScoreRows) -> ScoreRows:
    return rows._replace(weights=None)


def _without_weights(scan: Scan) -> Scan:
    record = scan.blank.provenance.with_options({"weights": "ignored"})
    if record.pooling:
        rows = Pooling(**record.pooling).rows
        record = replace(record, pooling=Pooling.of(rows, [1.0] * len(rows))._asdict())
    return scan.changed(_drop_weights, blank=replace(scan.blank, weights=None, provenance=record))


def _kind_of_weights(scan: Scan) -> str:
    return str(scan.blank.provenance.options.get("weights", "stored"))


def _require_alike(first_name: str, first: Scan, name: str, other: Scan) -> None:
    both, ours, theirs = f"{first_name} and {name}", first.blank, other.blank
    if odd := ours.values.keys() ^ theirs.values.keys():
        raise FormatError(
            f"{both} have other scores: only one has {min(odd)!r}.", remedy=_SCORE_AGAIN
        )
    for own_name, own in (first_name, ours), (name, theirs):
        if not own.provenance.graph or not own.provenance.pooling:
            raise FormatError(
                f"{own_name} does not record its graph and runs, as no table of twodelta 1.1.0 or "
                "before does, so it cannot be joined to another.",
                remedy="Score its plans again.",
            )
    for score in ours.values:
        one, another = (each.provenance.scores.get(score) for each in (ours, theirs))
        if one != another:
            raise FormatError(
                f"{both} have other scores called {score!r}: {one!s:.200} and {another!s:.200}.",
                remedy=_SCORE_AGAIN,
            )
    if difference := first_difference(ours.provenance.graph, theirs.provenance.graph):
        raise FormatError(
            f"{both} were scored on another graph each: they disagree on {difference}.",
            remedy="Score all their plans on one graph.",
        )
    if ours.provenance.unassigned != theirs.provenance.unassigned:
        raise FormatError(
            f"{both} differ in which label, if any, meant no district.", remedy=_SCORE_AGAIN
        )
    has_weights = ours.weights is not None or theirs.weights is not None
    if has_weights and _kind_of_weights(first) != _kind_of_weights(other):
        raise FormatError(
            f"The weights were {_kind_of_weights(first)} for {first_name}, and "
            f"{_kind_of_weights(other)} for {name}.",
            remedy=f"{_SCORE_AGAIN} To do without weights, give `weights=False`.",
        )


class _SharedReferences:
    """One that only some tables have is kept."""

    def __init__(self) -> None:
        self._found: dict[str, ScoreData] = {}
        self._whose: dict[str, list[str]] = {}

    def add(self, name: str, scan: Scan) -> None:
        for key, own in scan.references.items():
            first, whose = self._found.setdefault(key, own), self._whose.setdefault(key, [])
            whose.append(name)
            if first is own:
                continue
            if not all(
                np.array_equal(_in_any_order(first, each), _in_any_order(own, each), equal_nan=True)
                for each in own.values
            ):
                raise FormatError(
                    f"{whose[0]} and {name} disagree on the reference {key!r}.",
                    remedy="Score all their plans with the same references.",
                )
            self._found[key] = replace(first, unlike={**own.unlike, **first.unlike})

    def beside(self, tables: Sequence[tuple[str, Scan]]) -> dict[str, ScoreData]:
        """Whom samples leave out is settled as they are scored, for the references known then."""
        with_gaps = {
            name
            for name, scan in tables
            if scan.most_rows and scan.blank.provenance.unassigned is not None
        }
        why = "it was not scored beside all the samples, which may leave out other people"
        return {
            key: replace(each, unlike=dict.fromkeys(each.values, why) | dict(each.unlike))
            if with_gaps.difference(self._whose[key])
            else each
            for key, each in self._found.items()
        }


def _in_any_order(reference: ScoreData, name: str) -> Values:
    ranked = reference.ranked(name)
    return ranked[..., : reference.is_present.sum()] if reference.has_districts(name) else ranked


def _shared_districts(tables: Sequence[tuple[str, Scan]]) -> tuple[list[Labels], list[Any] | None]:
    """Each table's labels among those of all, where they go by name; and the names."""
    layouts = [scan.blank.layout for _, scan in tables]
    with_rows = [(name, scan.blank.layout) for name, scan in tables if scan.most_rows]
    first = with_rows[0][1] if with_rows else layouts[0]
    if all(each.label_names == first.label_names for _, each in with_rows):
        return [each.districts for each in layouts], first.label_names
    refuse_numbers_among_names([(name, each.label_names) for name, each in with_rows])
    shared = LabelNames(
        "the tables", None, first.label_names or numbers_as_names(first.districts, None)
    )
    labels = []
    for (name, _), layout in zip(tables, layouts, strict=True):
        own = dict(zip(layout.districts.tolist(), layout.district_names(), strict=True))
        labels.append(shared.adopt(own, name)[layout.districts])
    return labels, shared.names


class _Member(NamedTuple):
    """Some runs of a table that follow one another in the join too, and how their rows fit there.

    `n_before` and `divisors` go by those runs.
    """

    read: Callable[[], Batches]
    runs: range  # as the table numbers them
    first_run: int  # as the join does
    places: Values  # of its districts
    n_before: list[int]  # the rows that earlier parts have
    divisors: Values  # of its weights

    def batches(self, blank: ScoreData, thinning: Thinning) -> Batches:
        n_before = list(self.n_before)
        with contextlib.closing(self.read()) as batches:
            for rows in batches:
                rows = rows.take(slice(*rows.runs.searchsorted([self.runs.start, self.runs.stop])))
                rows = rows._replace(runs=rows.runs - self.runs.start)
                if not thinning.keeps_all:
                    rows = _thinned(rows, thinning, n_before)
                yield self._fitted(rows, blank)

    def _fitted(self, rows: ScoreRows, blank: ScoreData) -> ScoreRows:
        values = {
            name: self._widened(rows.values[name], blank, blank.value_of_absent(name))
            if blank.has_districts(name)
            else rows.values[name]
            for name in blank.values
        }
        weights = None
        if blank.weights is not None:
            weights = np.ones(len(rows.runs)) if rows.weights is None else rows.weights
            weights = weights / self.divisors[rows.runs]
        is_present = self._widened(rows.is_present, blank, False)
        return ScoreRows(self.first_run + rows.runs, rows.samples, values, is_present, weights)

    def _widened(self, values: Values, blank: ScoreData, absent: float) -> Values:
        n_districts = len(blank.layout.districts)
        if np.array_equal(self.places, np.arange(n_districts)):
            return values
        out = np.full((*values.shape[:-1], n_districts), absent, values.dtype)
        out[..., self.places] = values
        return out


def _thinned(rows: ScoreRows, thinning: Thinning, n_before: list[int]) -> ScoreRows:
    """`n_before` counts each run's rows, and gets these added."""
    kept, places = thinning.within(range(ENDLESS)), [np.empty(0, np.int64)]
    found = np.unique(rows.runs, return_index=True, return_counts=True)
    for run, start, n_rows in zip(*(each.tolist() for each in found), strict=True):
        places.append(start + indices(wanted_between(kept, n_before[run], n_before[run] + n_rows)))
        n_before[run] += n_rows
    return rows.take(np.concatenate(places))


def _batches_of(blank: ScoreData, thinning: Thinning, members: Iterable[_Member]) -> Batches:
    for member in members:
        yield from member.batches(blank, thinning)


class _Placed(NamedTuple):
    part: Part
    run: int  # as the join numbers them
    n_before: int


def _stretches_of(parts_of_run: Sequence[Sequence[Part]]) -> list[list[_Placed]]:
    """The parts in order. Those in one list take one reading of their table."""
    stretches: list[list[_Placed]] = []
    follower = None
    for run, parts in enumerate(parts_of_run):
        n_before = 0
        for part in parts:
            n_rows = part.extent.n_rows if len(parts) > 1 else None
            if n_rows == 0:
                continue
            if (part, run) != follower:
                stretches.append([])
            stretches[-1].append(_Placed(part, run, n_before))
            follower = part._replace(run=part.run + 1), run + 1
            n_before += n_rows or 0
    return stretches


def _most_rows_of(stretch: Sequence[_Placed]) -> int:
    table = stretch[0].part.table
    if len(stretch) == table.n_runs:
        return table.scan.most_rows
    return sum(each.part.extent.n_rows for each in stretch)


def _joined(
    tables: Sequence[tuple[str, Scan]], saved: Sequence[SavedTable], thinning: Thinning
) -> Scan:
    labels, names = _shared_districts(tables)
    districts, model = np.unique(np.concatenate(labels)), _model_among(tables)
    places = {table: districts.searchsorted(own) for table, own in zip(saved, labels, strict=True)}
    runs = runs_of(saved)
    stretches, weighing = _stretches_of(runs.parts_of_run), Weighing(runs.parts_of_run, thinning)
    record = replace(
        Provenance.joined([table.record for table in saved]),
        sources=runs.sources,
        source_of_run=runs.source_of_run,
        start_of_run=runs.start_of_run,
    )
    if not thinning.keeps_all:
        record = record.with_selection(thinning.as_given())
    if weighing.has_weights and len(saved) > 1 and "weights" not in record.options:
        record = record.with_options({"weights": "stored"})
    blank = ScoreData(
        {
            name: np.empty((*each.shape[:-1], len(districts)), each.dtype)
            if model.has_districts(name)
            else each
            for name, each in model.values.items()
        },
        np.empty((0, len(districts)), bool),
        ScoreLayout(districts, names, model.layout.regions),
        [range(0)] * len(runs.parts_of_run),
        np.empty(0) if weighing.has_weights else None,
        record,
    )

    def members() -> Iterator[_Member]:
        for stretch in stretches:
            (table, own_run), first_run, _ = stretch[0]
            yield _Member(
                table.scan.batches,
                range(own_run, own_run + len(stretch)),
                first_run,
                places[table],
                [each.n_before for each in stretch],
                np.array([weighing.divisor_of(each.part, each.run) for each in stretch]),
            )

    pooling = weighing.pool(_batches_of(blank.only([]), thinning, members()))
    if saved[0].record.pooling:
        blank = replace(blank, provenance=replace(record, pooling=pooling._asdict()))
    pooled, sizes = list(members()), list(map(_most_rows_of, stretches))
    read = partial(_batches_of, blank, thinning)
    return Scan(
        blank=blank,
        references={},
        most_rows=sum(sizes),
        batches=partial(read, pooled),
        split=lambda n_rows: Split(read, in_shares(zip(pooled, sizes, strict=True), n_rows)),
    )


def _model_among(tables: Sequence[tuple[str, Scan]]) -> ScoreData:
    """The blank of one that has rows, since with none a user's function shows no type."""
    (first_name, first), *others = [each for each in tables if each[1].most_rows] or tables[:1]
    for name, other in others:
        for score in first.blank.values:
            if _kind_of(first.blank, score) != _kind_of(other.blank, score):
                raise FormatError(
                    f"{first_name} and {name} have other types or regions for the score {score!r}.",
                    remedy=_SCORE_AGAIN,
                )
    return first.blank


def _kind_of(blank: ScoreData, name: str) -> tuple[Any, ...]:
    return blank.values[name].dtype, blank.has_districts(name), blank.layout.regions.get(name)

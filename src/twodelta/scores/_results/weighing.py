"""The weights of joined tables, pooled as scoring all their plans in one call would pool them."""

from collections.abc import Iterable, Sequence
from typing import Any

from twodelta._matching.selection import Thinning
from twodelta._model.weights import RunMeans, are_pooled
from twodelta.scores._results.data import ScoreRows
from twodelta.scores._results.parts import Part, SavedTable
from twodelta.scores._results.pooling import Pooling


class Weighing:
    """Runs are pooled after thinning and before any condition. Where a table has had a condition,
    only its record knows the mean.

    Until `pool`, each run's weights are divided as in its first part's table.
    """

    def __init__(self, parts_of_run: Sequence[Sequence[Part]], thinning: Thinning) -> None:
        tables = dict.fromkeys(part.table for parts in parts_of_run for part in parts)
        self._recorded = {table: _pooling_of(table) for table in tables}
        can_count = {table for table in tables if _has_all_stored_weights(table)}
        self._to_count: list[int] = []
        self._pooling = Pooling([], [], [])
        for run, parts in enumerate(parts_of_run):
            n_rows, mean, divisor = self._as_recorded(parts)
            is_new = len(parts) > 1 or not thinning.keeps_all
            if is_new and all(part.table in can_count for part in parts):
                self._to_count.append(run)
                n_rows = len(thinning.within(range(n_rows)))
            self._pooling.rows.append(n_rows)
            self._pooling.means.append(mean)
            self._pooling.divisors.append(divisor)
        # A table has no weights if pooling has made them all 1, though its runs may store some.
        self.has_weights = any(table.scan.blank.weights is not None for table in tables) or any(
            self.divisor_of(part, run) != 1
            for run, parts in enumerate(parts_of_run)
            for part in parts
            if self._recorded[part.table].rows[part.run]
        )

    def _as_recorded(self, parts: Sequence[Part]) -> tuple[int, float, float]:
        """A run's rows, mean and divisor."""
        found: list[list[Any]] = [
            [each[part.run] for each in self._recorded[part.table]] for part in parts
        ]
        n_rows = sum(own_rows for own_rows, _, _ in found)
        _, mean, divisor = found[0]
        if n_rows:
            mean = sum(own_rows / n_rows * own_mean for own_rows, own_mean, _ in found)
        return int(n_rows), mean, divisor

    def divisor_of(self, part: Part, run: int) -> float:
        """Of the weights that its table has."""
        return self._pooling.divisors[run] / self._recorded[part.table].divisors[part.run]

    def pool(self, batches: Iterable[ScoreRows]) -> Pooling:
        """`batches` are the joined and thinned rows, which are read only if need be."""
        rows, means, divisors = self._pooling
        if self.has_weights and self._to_count:
            counted = RunMeans(len(rows))
            for batch in batches:
                assert batch.weights is not None
                counted.add(batch.weights, batch.runs)
            own_rows, own_means = counted.sizes(), counted.means()
            for run in self._to_count:
                rows[run], means[run] = own_rows[run], own_means[run] * divisors[run]
        if are_pooled(rows):
            self._pooling = Pooling.of(rows, means)
        return self._pooling


def _pooling_of(table: SavedTable) -> Pooling:
    """The weights of one that records none are left as they are."""
    if table.record.pooling:
        return Pooling(**table.record.pooling)
    return Pooling.of([0] * table.n_runs, [1.0] * table.n_runs)


def _has_all_stored_weights(table: SavedTable) -> bool:
    kind = table.record.options.get("weights", "stored")
    return kind == "stored" and not table.record.has_condition()

"""Plans on the units that their nodes make up, such as blocks to precincts."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.typing import NDArray

from twodelta._frames.batches import PlanBatch
from twodelta._frames.memory import N_LABELS, Labels
from twodelta._matching.graph_columns import GraphColumns
from twodelta._matching.nesting import Nesting, people_in
from twodelta._runtime.warn import warn
from twodelta.errors import FormatError, PlanError


@dataclass
class _Changes:
    """What it took to give each unit one district, in one plan or in all."""

    n_samples: int = 0  # with a unit that was split
    n_units: int = 0
    n_people: float = 0
    most_people: float = 0  # in one plan
    most_assigned: int = 0  # nodes of one plan that had no district, in a unit that has one

    def add(self, plan: "_Changes", count: int) -> None:
        self.n_samples += count * plan.n_samples
        self.n_units += count * plan.n_units
        self.n_people += count * plan.n_people
        self.most_people = max(self.most_people, plan.n_people)
        self.most_assigned = max(self.most_assigned, plan.most_assigned)


class Coarsener:
    """Each unit gets the district of its nodes. Those that have none split no unit."""

    def __init__(self, nesting: Nesting, unassigned: int | None, majority: str | None) -> None:
        self._nesting, self._unassigned, self._majority = nesting, unassigned, majority
        self._people = np.zeros(len(nesting.fine))
        if majority is not None:
            # An adjustment for prisoners can leave a block negative.
            self._people = GraphColumns(nesting.fine, {}).numbers(majority).sum(axis=0, dtype=float)
        self._changes, self._is_known_empty = _Changes(), np.zeros(len(nesting.fine), bool)
        if len(nesting.empty_units) and unassigned is None:
            raise FormatError(
                nesting.describe_empty_units(),
                remedy="To leave them in no district, give `unassigned=`.",
            )

    def move(self, batch: PlanBatch, first_sample: int, name: str) -> Labels:
        def describe(row: int) -> str:
            return f"Plan {first_sample + batch.counts[:row].sum():,} of those taken from {name}"

        return self._coarsened(batch, describe, self._changes)

    def move_reference(self, plan: Labels, name: str) -> Labels:
        what, changes = f"The reference {name!r}", _Changes()
        coarse: Labels = self._coarsened(PlanBatch.of(plan[np.newaxis]), lambda _: what, changes)[0]
        self._warn_of(changes, f"the reference {name!r}", 1)
        return coarse

    def _coarsened(
        self, batch: PlanBatch, describe: Callable[[int], str], changes: _Changes
    ) -> Labels:
        nesting, rows = self._nesting, batch.rows
        has_placed_strays = (rows[:, nesting.strays] != self._unassigned).any(axis=1)
        if has_placed_strays.any():
            plan = describe(int(has_placed_strays.argmax()))
            raise PlanError(f"{nesting.describe_strays()} {plan} gives them a district.")
        coarse = rows.take(nesting.first_nodes, axis=1)
        coarse[:, nesting.empty_units] = self._unassigned or 0
        differs = rows != coarse.take(nesting.units, axis=1, mode="clip")
        differs[:, nesting.strays] = False
        for row in np.flatnonzero(differs.any(axis=1)).tolist():
            is_mixed = np.zeros(len(nesting.coarse) + 1, bool)  # the last is that of the strays
            is_mixed[nesting.units[differs[row]]] = True
            nodes = np.flatnonzero(is_mixed[nesting.units])
            own = self._settle(rows[row], nodes, coarse[row], partial(describe, row))
            changes.add(own, int(batch.counts[row]))
        return coarse

    def _settle(
        self, plan: Labels, nodes: NDArray[np.int64], coarse: Labels, describe: Callable[[], str]
    ) -> _Changes:
        """Set the labels of the units that these nodes make up."""
        nesting, is_assigned = self._nesting, plan[nodes] != self._unassigned
        nodes, joining = nodes[is_assigned], nodes[~is_assigned]
        pieces, piece_of, sizes = np.unique(
            nesting.units[nodes] * N_LABELS + plan[nodes], return_inverse=True, return_counts=True
        )
        units, labels = np.divmod(pieces, N_LABELS)
        split = np.unique(units[1:][np.diff(units) == 0])
        if len(split) and self._majority is None:
            first, second = labels[units == split[0]][:2]
            raise PlanError(
                f"{describe()} splits {len(split):,} of the {len(coarse):,} units, such as "
                f"{nesting.name_of(split[0])!r:.60}, which has the labels {first} and {second}.",
                remedy="To give each to the district with most of its population, name that "
                "column with `majority=`.",
            )
        if self._majority is None:
            self._require_no_people(joining, describe)
        people = np.bincount(piece_of, self._people[nodes])
        order = np.lexsort((labels, -sizes, -people, units))
        is_winner = np.diff(units[order], prepend=-1) != 0
        coarse[units[order[is_winner]]] = labels[order[is_winner]]
        n_people = float(people[order[~is_winner]].clip(min=0).sum())
        return _Changes(int(len(split) > 0), len(split), n_people, n_people, len(joining))

    def _require_no_people(self, nodes: NDArray[np.int64], describe: Callable[[], str]) -> None:
        """At nodes with no district, which are about to join that of their unit."""
        if self._is_known_empty[nodes].all():
            return
        if people := people_in(self._nesting.fine, nodes):
            raise PlanError(
                f"{describe()} gives no district to {len(nodes):,} of the nodes in units that have "
                f"one. {people}",
                remedy="To give them their unit's district, name that column with `majority=`.",
            )
        self._is_known_empty[nodes] = True

    def report(self, name: str, n_samples: int) -> None:
        self._warn_of(self._changes, name, n_samples)

    def _warn_of(self, changes: _Changes, name: str, n_samples: int) -> None:
        people = f"{changes.n_people:,.0f} people ({self._majority})"
        if changes.n_units and n_samples == 1:
            warn(
                f"In {name}, {changes.n_units:,} of the units were split. Each went to the "
                f"district with most of its population, which moved {people}."
            )
        elif changes.n_units:
            warn(
                f"In {name}, {changes.n_samples:,} of the {n_samples:,} samples split some units, "
                f"{changes.n_units:,} in all. Each went to the district with most of its "
                f"population, which moved {people} in all, and at most "
                f"{changes.most_people:,.0f} in one plan."
            )
        if changes.most_assigned:
            warn(
                f"In {name}, nodes with no district joined that of their unit: up to "
                f"{changes.most_assigned:,} in one plan."
            )

    def for_the_record(self) -> dict[str, object]:
        if self._majority is None:
            return {}
        changes = self._changes
        return {"majority": self._majority, "split": changes.n_units, "moved": changes.n_people}

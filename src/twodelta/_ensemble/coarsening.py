"""Plans on the units that their nodes make up, such as blocks to precincts."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from twodelta._ensemble.reshape.majority import Majorities
from twodelta._frames.batches import PlanBatch
from twodelta._frames.memory import Labels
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

    def add(
        self,
        counts: NDArray[np.int64],
        n_split: NDArray[np.int64],
        outvoted: NDArray[np.float64],
        n_joining: NDArray[np.int64],
    ) -> None:
        """Each has a value for each plan."""
        self.n_samples += int(counts[n_split > 0].sum())
        self.n_units += int(counts @ n_split)
        self.n_people += float((counts * outvoted).sum())
        self.most_people = max(self.most_people, float(outvoted.max()))
        self.most_assigned = max(self.most_assigned, int(n_joining.max()))


class Coarsener:
    """Each unit gets the district of its nodes. Those that have none split no unit."""

    def __init__(self, nesting: Nesting, unassigned: int | None, majority: str | None) -> None:
        self._nesting, self._unassigned, self._majority = nesting, unassigned, majority
        people = np.zeros(len(nesting.fine))
        if majority is not None:
            # An adjustment for prisoners can leave a block negative.
            people = GraphColumns(nesting.fine, {}).numbers(majority).sum(axis=0, dtype=float)
        self._majorities = Majorities(nesting.units, len(nesting.coarse), people, unassigned)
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
        coarse, n_split, outvoted, n_joining = self._majorities.of(rows)
        if self._majority is None and n_split.any():
            row = int(n_split.astype(bool).argmax())
            raise self._splitting(rows[row], coarse[row], describe(row))
        if self._majority is None and n_joining.any():
            self._require_no_people(rows, coarse, describe)
        changes.add(batch.counts, n_split, outvoted, n_joining)
        return coarse

    def _splitting(self, plan: Labels, coarse: Labels, name: str) -> PlanError:
        units, is_assigned = self._nesting.units, plan != self._unassigned
        split = np.unique(units[is_assigned & (plan != coarse[units])])
        first, second = np.unique(plan[is_assigned & (units == split[0])])[:2]
        return PlanError(
            f"{name} splits {len(split):,} of the {len(coarse):,} units, such as "
            f"{self._nesting.name_of(split[0])!r:.60}, which has the labels {first} and {second}.",
            remedy="To give each to the district with most of its population, name that "
            "column with `majority=`.",
        )

    def _require_no_people(
        self, rows: Labels, coarse: Labels, describe: Callable[[int], str]
    ) -> None:
        """At nodes with no district, which are about to join that of their unit."""
        units = self._nesting.units
        nodes = np.flatnonzero((rows == self._unassigned).any(axis=0) & (units >= 0))
        joins = (rows[:, nodes] == self._unassigned) & (coarse[:, units[nodes]] != self._unassigned)
        while (is_new := (joins & ~self._is_known_empty[nodes]).any(axis=1)).any():
            row = int(is_new.argmax())
            joining = nodes[joins[row]]
            if people := people_in(self._nesting.fine, joining):
                raise PlanError(
                    f"{describe(row)} gives no district to {len(joining):,} of the nodes in units "
                    f"that have one. {people}",
                    remedy="To give them their unit's district, name that column with `majority=`.",
                )
            self._is_known_empty[joining] = True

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

"""onto=, which moves plans to a finer or a coarser graph, such as from precincts to blocks."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from twodelta._api.graph import load_graph
from twodelta._formats.ensemble import Ensemble, Stage
from twodelta._formats.options import ReadSettings
from twodelta._frames.batches import PlanBatch, expanded
from twodelta._frames.memory import Labels, rows_per_batch
from twodelta._model.annotations import Annotations
from twodelta._model.graph import DualGraph
from twodelta._model.nesting import Nesting
from twodelta._pipeline.alignment import require_graphs_length
from twodelta._pipeline.coarsening import Coarsener
from twodelta._warn import warn
from twodelta.errors import FormatError, OptionError


@dataclass(frozen=True)
class UnitOptions:
    onto: DualGraph
    by: str
    majority: str | None

    @staticmethod
    def of(options: Mapping[str, Any]) -> "UnitOptions | None":
        onto, by, majority = options.get("onto"), options.get("by"), options.get("majority")
        if onto is None:
            if by is not None or majority is not None:
                name = "majority" if by is None else "by"
                raise OptionError(f"{name} is for plans that move.", remedy="Give `onto=`.")
            return None
        if not isinstance(by, str):
            raise OptionError(
                "onto needs the finer graph's column that names each node's unit.",
                remedy="Give it as `by=`.",
            )
        if not isinstance(majority, str | None):
            raise OptionError(f"majority names a column of population, not {majority!r:.60}.")
        return UnitOptions(load_graph(onto), by, majority)


class OnOtherUnits(Stage):
    def __init__(self, source: Ensemble, options: UnitOptions) -> None:
        annotations = source.annotations()
        own = ReadSettings().following(annotations, source.name).graph
        if own is None:
            raise OptionError(
                f"onto needs the graph that {source.name} is on.", remedy="Give it as `graph=`."
            )
        onto, by, unassigned = options.onto, options.by, annotations.unassigned
        self._options, self._n_own_nodes = options, len(own)
        self._mover: _Refiner | Coarsener
        if len(onto) > len(own) or (len(onto) == len(own) and by not in own.columns):
            if options.majority is not None:
                raise OptionError("majority is for going to a coarser graph, and onto is finer.")
            self._mover = _Refiner(Nesting(onto, own, by), unassigned)
        else:
            self._mover = Coarsener(Nesting(own, onto, by), unassigned, options.majority)
        self._references = {
            name: self._mover.move_reference(plan, name)
            for name, plan in annotations.references_for([len(own)]).items()
        }
        super().__init__(source, self._read())

    def _read(self) -> Iterator[PlanBatch]:
        size, sample = rows_per_batch(len(self._options.onto)), 0
        for batch in expanded(self.source.batches()):
            require_graphs_length(self.name, batch, self._n_own_nodes)
            for start in range(0, len(batch.rows), size):
                rows = slice(start, start + size)
                part = PlanBatch(batch.rows[rows], batch.counts[rows])
                yield PlanBatch(self._mover.move(part, sample, self.name), part.counts)
                sample += part.n_samples
        self._mover.report(self.name, sample)

    def annotations(self) -> Annotations:
        options = self._options
        event = {"onto": len(options.onto), "from": self._n_own_nodes, "by": options.by}
        moved = self.source.annotations().onto(options.onto, self._references)
        return moved.with_history(event | self._mover.for_the_record())

    def n_nodes_if_empty(self) -> int:
        return len(self._options.onto)


class _Refiner:
    """Each node gets the district of its unit."""

    def __init__(self, nesting: Nesting, unassigned: int | None) -> None:
        self._nesting, self._unassigned = nesting, unassigned
        if len(nesting.strays) and unassigned is None:
            raise FormatError(
                nesting.describe_strays(),
                remedy="To leave them in no district, give `unassigned=`.",
            )
        if len(nesting.strays):
            warn(f"{nesting.describe_strays()} They get no district.")
        if len(nesting.empty_units):
            warn(f"{nesting.describe_empty_units()} They are left out.")

    def _refined(self, rows: Labels) -> Labels:
        refined = rows.take(self._nesting.units, axis=1, mode="clip")
        refined[:, self._nesting.strays] = self._unassigned or 0
        return refined

    def move(self, batch: PlanBatch, first_sample: int, name: str) -> Labels:
        return self._refined(batch.rows)

    def move_reference(self, plan: Labels, name: str) -> Labels:
        refined: Labels = self._refined(plan[np.newaxis])[0]
        return refined

    def report(self, name: str, n_samples: int) -> None:
        pass

    def for_the_record(self) -> dict[str, object]:
        return {}

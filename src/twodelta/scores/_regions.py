"""Scores of how districts meet regions: counties, cities, or the districts of another plan."""

import os
from collections.abc import Collection, Hashable, Sequence
from dataclasses import dataclass, field
from typing import ClassVar

import numpy as np

from twodelta._kernels.crc32c import crc32c
from twodelta._matching.graph_columns import Numeric
from twodelta._matching.labels import labels_in, without_district
from twodelta.errors import OptionError, PlanError
from twodelta.scores import _rows
from twodelta.scores._engine.formulas import Formula, MeasureList, Score, Values, as_measured
from twodelta.scores._engine.limbs import limbs_of
from twodelta.scores._engine.named_nodes import parse_nodes


@dataclass(frozen=True)
class _RegionCount(Score):
    _PLACE: ClassVar[int]  # in the measure's row
    column: str

    def _formula(self, measures: MeasureList) -> Formula:
        return Formula(self._count, measures.regions(self.column))

    def _count(self, regions: Values) -> Values:
        return regions[:, self._PLACE]


class Splits(_RegionCount):
    """How many regions meet two or more districts. `column` names each node's region."""

    _PLACE = 0


class Pieces(_RegionCount):
    """How many (region, district) pairs share a node. `column` names each node's region.

    A whole region is one piece.
    """

    _PLACE = 1


class MultiSplits(_RegionCount):
    """How many regions meet three or more districts. `column` names each node's region."""

    _PLACE = 2


@dataclass(frozen=True)
class ConnectedPieces(Score):
    """How many connected parts the districts cut the regions into.

    `column` names each node's region. Unlike in `Pieces`, a whole region with an island counts 2.
    """

    column: str

    def _formula(self, measures: MeasureList) -> Formula:
        return Formula(as_measured, measures.region_components(self.column))


@dataclass(frozen=True)
class DistrictsPerRegion(Score):
    """How many districts meet each region, as (samples, regions).

    `column` names each node's region, and `Table.regions` lists them.
    """

    column: str

    def _formula(self, measures: MeasureList) -> Formula:
        index, regions = measures.pieces_by_region(self.column)
        return Formula(as_measured, index, regions=regions)


@dataclass(frozen=True)
class TallyByRegion(Score):
    """The sum of `column` in each region's part of each district: (samples, regions, districts).

    The column `region` names each node's region. The result is large, so `regions` can list those
    that are wanted.
    """

    region: str
    column: Numeric
    regions: Collection[object] | None = field(default=None, kw_only=True)

    def __post_init__(self) -> None:
        if self.regions is None:
            return
        if isinstance(self.regions, str) or not isinstance(self.regions, Collection):
            raise OptionError(f"regions is a list, such as [{self.regions!r:.60}].")
        object.__setattr__(self, "regions", tuple(self.regions))

    def _formula(self, measures: MeasureList) -> Formula:
        index, regions = measures.tally_by_region(self.region, self.column, self.regions)
        return Formula(as_measured, index, regions=regions)


@dataclass(frozen=True)
class Together(Score):
    """Whether all of `nodes` lie in one district. An unassigned node lies in none.

    `nodes` are ids if there is a graph, and positions if not, as for `co_occurrence`.
    """

    nodes: Sequence[Hashable]

    def __post_init__(self) -> None:
        object.__setattr__(self, "nodes", parse_nodes(self.nodes))
        if not self.nodes:
            raise OptionError("nodes is empty. List those that are to share a district.")

    def _formula(self, measures: MeasureList) -> Formula:
        return Formula(as_measured, measures.together(self.nodes), depends_on_units=True)


def _retention(cores: Values, people: Values) -> Values:
    return _rows.ratio(_rows.total(cores), people)


@dataclass(frozen=True, eq=False)
class CoreRetention(Score):
    """The share of people who stay with the largest part of their district in another plan.

    `reference` is the name of one of the table's references, a column of the graph, a file of one
    plan, or a plan. `population` is a column. Labels play no part, and 1 means that no district was
    divided.
    """

    reference: object
    population: Numeric

    def __repr__(self) -> str:
        given = self.reference
        shown = repr(os.fspath(given)) if isinstance(given, str | os.PathLike) else "<a plan>"
        return f"CoreRetention(reference={shown}, population={self.population!r})"

    def _formula(self, measures: MeasureList) -> Formula:
        people = measures.columns.numbers(self.population)
        plan, unassigned = measures.find_reference(self.reference)
        if len(plan) != people.shape[1]:
            raise PlanError(
                f"The reference of CoreRetention has {len(plan):,} nodes, but the graph has "
                f"{people.shape[1]:,}."
            )
        has_district = ~without_district(plan, unassigned)
        districts = labels_in(plan[has_district])
        codes = np.where(has_district, districts.searchsorted(plan), len(districts))
        limbs = limbs_of(people * has_district)
        cores = measures.cores(codes.astype(np.uint32), len(districts), limbs)
        note = f", for a plan with the CRC32C {crc32c(plan.astype('<u2').tobytes())}"
        return Formula(_retention, cores, measures.total_of(limbs), note=note)

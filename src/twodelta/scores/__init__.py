"""Scores of every plan of an ensemble, updated as nodes move."""

from twodelta.scores._custom import OfPlans, OfTallies
from twodelta.scores._elections import (
    CompetitiveDistricts,
    EfficiencyGap,
    Eguia,
    MeanMedian,
    PartisanBias,
    PartisanGini,
    PartyDistricts,
    Seats,
    SwingDistricts,
    VoteShare,
)
from twodelta.scores._engine.formulas import Score
from twodelta.scores._execution.lazy import dask_array
from twodelta.scores._execution.moves import count_moves
from twodelta.scores._execution.score import score
from twodelta.scores._population import (
    DistrictsAbove,
    MaxDeviation,
    PopulationDeviation,
    Share,
    Tally,
)
from twodelta.scores._results.table import Table
from twodelta.scores._shapes import (
    Area,
    Components,
    Contiguous,
    CutEdges,
    Perimeter,
    Pieces,
    PolsbyPopper,
    Schwartzberg,
    Splits,
)

__all__ = [
    "Area",
    "CompetitiveDistricts",
    "Components",
    "Contiguous",
    "CutEdges",
    "DistrictsAbove",
    "EfficiencyGap",
    "Eguia",
    "MaxDeviation",
    "MeanMedian",
    "OfPlans",
    "OfTallies",
    "PartisanBias",
    "PartisanGini",
    "PartyDistricts",
    "Perimeter",
    "Pieces",
    "PolsbyPopper",
    "PopulationDeviation",
    "Schwartzberg",
    "Score",
    "Seats",
    "Share",
    "Splits",
    "SwingDistricts",
    "Table",
    "Tally",
    "VoteShare",
    "count_moves",
    "dask_array",
    "score",
]

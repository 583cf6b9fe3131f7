"""Scores of every plan of an ensemble, updated as nodes move.

Give them to `twodelta.score` by name. Wherever a score takes a column of numbers, that is the name
of one of the graph's, or a list of names to be added up. So is "A+B", unless a column has that
name. `party` and `opponent` are columns of votes, and a signed score is positive when it favours
`party`.
"""

from twodelta._ensemble.references import Reference
from twodelta.scores._custom import OfPlans, OfTallies
from twodelta.scores._elections import (
    CompetitiveDistricts,
    Declination,
    Disproportionality,
    EfficiencyGap,
    Eguia,
    LopsidedWins,
    MeanMedian,
    PartisanBias,
    PartisanGini,
    PartyDistricts,
    Responsiveness,
    Seats,
    SwingDistricts,
    TotalSeats,
    VoteShare,
)
from twodelta.scores._engine.formulas import Score
from twodelta.scores._execution.co_occurrence import co_occurrence
from twodelta.scores._execution.counting_distinct import DistinctCounts, count_distinct
from twodelta.scores._execution.counting_moves import count_moves
from twodelta.scores._execution.dissolving import dissolve
from twodelta.scores._execution.lazy import dask_array
from twodelta.scores._execution.score import score
from twodelta.scores._execution.summarizing import summarize
from twodelta.scores._population import (
    DeviationRange,
    DistrictsAbove,
    MaxDeviation,
    Pairings,
    PopulationDeviation,
    Share,
    Tally,
)
from twodelta.scores._regions import (
    ConnectedPieces,
    CoreRetention,
    DistrictsPerRegion,
    MultiSplits,
    Pieces,
    Splits,
    TallyByRegion,
    Together,
)
from twodelta.scores._results.comparing import Comparison
from twodelta.scores._results.ensemble_summary import EnsembleSummary
from twodelta.scores._results.summary import ScoreSummary
from twodelta.scores._results.table import Table
from twodelta.scores._shapes import (
    Area,
    BoundingBox,
    ClippedConvexHull,
    Components,
    Contiguous,
    ConvexHull,
    CutEdges,
    LengthWidth,
    Perimeter,
    PolsbyPopper,
    PopulationPolygon,
    Reock,
    Schwartzberg,
)
from twodelta.scores._stored import Column

__all__ = [
    "Area",
    "BoundingBox",
    "ClippedConvexHull",
    "Column",
    "Comparison",
    "CompetitiveDistricts",
    "Components",
    "ConnectedPieces",
    "Contiguous",
    "ConvexHull",
    "CoreRetention",
    "CutEdges",
    "Declination",
    "DeviationRange",
    "Disproportionality",
    "DistinctCounts",
    "DistrictsAbove",
    "DistrictsPerRegion",
    "EfficiencyGap",
    "Eguia",
    "EnsembleSummary",
    "LengthWidth",
    "LopsidedWins",
    "MaxDeviation",
    "MeanMedian",
    "MultiSplits",
    "OfPlans",
    "OfTallies",
    "Pairings",
    "PartisanBias",
    "PartisanGini",
    "PartyDistricts",
    "Perimeter",
    "Pieces",
    "PolsbyPopper",
    "PopulationDeviation",
    "PopulationPolygon",
    "Reference",
    "Reock",
    "Responsiveness",
    "Schwartzberg",
    "Score",
    "ScoreSummary",
    "Seats",
    "Share",
    "Splits",
    "SwingDistricts",
    "Table",
    "Tally",
    "TallyByRegion",
    "Together",
    "TotalSeats",
    "VoteShare",
    "co_occurrence",
    "count_distinct",
    "count_moves",
    "dask_array",
    "dissolve",
    "score",
    "summarize",
]

# A pickle names a class by its module, and only the public one is sure to stay.
for _name in __all__:
    if isinstance(globals()[_name], type):
        globals()[_name].__module__ = __name__

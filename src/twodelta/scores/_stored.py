"""A stored column, as a score."""

from dataclasses import dataclass

from twodelta.errors import OptionError
from twodelta.scores._engine.formulas import Formula, MeasureList, Score

NO_SAMPLE = "it is no sample, and so has no value in a stored column"  # of a reference


@dataclass(frozen=True)
class Column(Score):
    """The column `name` that the sources store with their samples, such as a sampler's energy.

    It is int64, or float64 if any source has floats. Every sample that is scored must have a
    value. A reference has none, and gets NaN.
    """

    name: str

    def __post_init__(self) -> None:
        if not isinstance(self.name, str):
            raise TypeError(f"Column takes the name of a stored column, not {self.name!r:.60}.")

    def _formula(self, measures: MeasureList) -> Formula:
        raise OptionError(
            f"The stored column {self.name!r} belongs to samples, and cannot be worked out from a "
            "plan.",
            remedy="Leave it out. It is for scoring an ensemble.",
        )

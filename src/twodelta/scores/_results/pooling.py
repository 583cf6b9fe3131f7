"""What a table records of each run's stored weights, so that a join can pool them anew."""

import math
from typing import NamedTuple, Self

from twodelta._model.weights import are_pooled


class Pooling(NamedTuple):
    """Each list goes by run, and tells of the rows before any condition.

    `means` are those of the weights as stored, or 1 if none are used. The table has the stored
    weights over `divisors`.
    """

    rows: list[int]
    means: list[float]
    divisors: list[float]

    @classmethod
    def of(cls, rows: list[int], means: list[float]) -> Self:
        divides = are_pooled(rows)
        return cls(rows, means, [mean if divides and mean else 1.0 for mean in means])

    def is_sound(self, n_runs: int) -> bool:
        return (
            all(isinstance(each, list) and len(each) == n_runs for each in self)
            and all(isinstance(each, int) and 0 <= each < 2**63 for each in self.rows)
            and all(0 <= float(each) == each < math.inf for each in self.means + self.divisors)
            and all(self.divisors)
        )

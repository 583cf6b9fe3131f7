"""A user's own scores."""

from collections.abc import Callable
from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from twodelta._frames.memory import Labels
from twodelta._matching.graph_columns import Numeric
from twodelta.scores._engine.formulas import Formula, MeasureList, Score, Values


def _call(function: Callable[..., ArrayLike], *arrays: Values) -> ArrayLike:
    if not len(arrays[0]):
        return np.empty(0)
    views = [array.view() for array in arrays]
    for view in views:
        view.flags.writeable = False  # other scores are about to read them
    return np.array(function(*views))  # a copy, in case it fills the same array next time


def name_of_function(function: object) -> str:
    name = getattr(function, "__qualname__", type(function).__qualname__)
    return f"{getattr(function, '__module__', None) or type(function).__module__}.{name}"


class _Custom(Score):
    function: Callable[..., ArrayLike]

    def __init__(self, function: Callable[..., ArrayLike]) -> None:
        if not callable(function):
            raise TypeError(f"{type(self).__name__} takes a function first, not {function!r:.60}.")
        self.function = function


class OfPlans(_Custom):
    """Your own score, which `function` works out from whole plans.

    It gets a read-only batch, uint16 of (samples, nodes), and returns a number for each sample, or
    for each sample and district. Batches come in any size and order, and a sample may come twice,
    so a row's result must depend on that row alone. Return the same type each time: booleans,
    integers or floats. Give `score` its `districts` if the function relies on their number.
    """

    def __init__(self, function: Callable[[Labels], ArrayLike]) -> None:
        super().__init__(function)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({name_of_function(self.function)})"

    def _formula(self, measures: MeasureList) -> Formula:
        return Formula(partial(_call, self.function), measures.plans(), depends_on_units=True)


class OfTallies(_Custom):
    """Your own score, which `function` works out from each district's sums of some columns.

    It gets an array of (samples, districts) for each column, in order, and returns what the
    function of `OfPlans` does.
    """

    columns: tuple[Numeric, ...]

    def __init__(
        self, function: Callable[..., ArrayLike], column: Numeric, *columns: Numeric
    ) -> None:
        super().__init__(function)
        self.columns = column, *columns

    def __repr__(self) -> str:
        arguments = name_of_function(self.function), *map(repr, self.columns)
        return f"{type(self).__name__}({', '.join(arguments)})"

    def _formula(self, measures: MeasureList) -> Formula:
        tallies = [measures.in_rows(measures.tally(column)) for column in self.columns]
        return Formula(partial(_call, self.function), *tallies)

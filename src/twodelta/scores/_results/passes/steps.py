"""A statistic that takes several passes is a generator. It yields the reductions that it needs,
and goes on once they have had every row. Many can so share each pass."""

from collections.abc import Generator, Iterable
from typing import Any, TypeAlias, TypeVar

from twodelta.scores._results.passes.scan import Reduction

T = TypeVar("T")
R = TypeVar("R", bound=Reduction)

Steps: TypeAlias = Generator[list[Reduction], None, T]


def reduced(reduction: R) -> Steps[R]:
    yield [reduction]
    return reduction


def together(all_steps: Iterable[Steps[T]]) -> Steps[list[T]]:
    """Their results, after as many passes as the longest needs."""
    going = dict(enumerate(all_steps))
    results: list[Any] = [None] * len(going)
    while going:
        wanted: list[Reduction] = []
        for index, steps in list(going.items()):
            try:
                wanted += next(steps)
            except StopIteration as stop:
                results[index] = stop.value
                del going[index]
        if wanted:
            yield wanted
    return results

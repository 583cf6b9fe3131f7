"""Where to start replaying for any sample of a BEN stream, in bounded memory."""

from bisect import bisect_right
from typing import NamedTuple

from twodelta._frames.cursor import Cursor
from twodelta._frames.memory import Labels

_MAX_MARKS = 1 << 16  # about 200 bytes each
_PLAN_BUDGET = 40 << 20
_PLAN_OVERHEAD = 200


class Start(NamedTuple):
    offset: int
    sample: int
    plan: Labels | None  # the one before that sample; None at a snapshot
    likely_bytes: int | None  # from `offset` to past the sample that was asked for


class Index:
    """A mark for a frame every `spacing` bytes, and the plan before every `stride`-th mark.

    Marks are (offset, sample, anchor's offset, anchor's sample). Plans are kept as lookups pass
    them. When either outgrows its budget, every other one is dropped.
    """

    def __init__(self) -> None:
        self.spacing = 4096
        self._stride = 1
        self._marks: list[tuple[int, int, int, int]] = []
        self._samples: list[int] = []
        self._plans: dict[int, Labels] = {}

    def extend(self, marks: list[tuple[int, int, int, int]]) -> None:
        self._marks += marks
        self._samples += [mark[1] for mark in marks]
        if len(self._marks) > _MAX_MARKS:
            self._marks, self._samples, self._plans = self._marks[::2], self._samples[::2], {}
            self.spacing *= 2

    def start_for(self, sample: int) -> Start:
        """The latest snapshot or kept plan known to lie at or before a sample within the marks."""
        after = bisect_right(self._samples, sample)
        _, _, offset, first = self._marks[after - 1]
        plan = None
        for i in range(after - 1 - (after - 1) % self._stride, 0, -self._stride):
            if self._samples[i] <= first:
                break
            if i in self._plans:
                (offset, first, _, _), plan = self._marks[i], self._plans[i]
                break
        likely_bytes = self._marks[after][0] - offset if after < len(self._marks) else None
        return Start(offset, first, plan, likely_bytes)

    def walk(self, cursor: Cursor, sample: int) -> None:
        """Take a cursor up to `sample`, keeping plans on the way."""
        i = bisect_right(self._samples, cursor.sample)
        while (i := i + -i % self._stride) < len(self._samples) and self._samples[i] <= sample:
            cursor.skip(self._samples[i] - cursor.sample)
            self._keep(i, cursor.plan())
            i += 1
        cursor.skip(sample - cursor.sample)

    def _keep(self, mark: int, plan: Labels) -> None:
        most = _PLAN_BUDGET // (plan.nbytes + _PLAN_OVERHEAD)
        self._plans[mark] = plan
        while len(self._plans) > most:
            self._stride *= 2
            self._plans = {i: kept for i, kept in self._plans.items() if i % self._stride == 0}

"""Where to start replaying for any sample of a BEN stream, in bounded memory."""

from bisect import bisect_right
from typing import NamedTuple

from twodelta._containers.stream import EntryPoint
from twodelta._frames.cursor import Cursor
from twodelta._frames.memory import Labels

_MAX_MARKS = 1 << 16  # about 200 bytes each
_MAX_ENTRY_POINTS = 1 << 12
_PLAN_BUDGET = 40 << 20
_PLAN_OVERHEAD = 200


class ReplayStart(NamedTuple):
    offset: int
    sample: int
    plan: Labels | None  # the one before that sample; None at a snapshot
    likely_bytes: int | None  # from `offset` to past the sample that was asked for


class Index:
    """A mark for a frame every `spacing` bytes, and the plan before every `stride`-th mark.

    A mark is the frame's (offset, sample) and then those of the latest snapshot, as a plain tuple
    since there are many. Plans are kept as lookups pass them. When either outgrows its budget,
    every other one is dropped.
    """

    def __init__(self) -> None:
        self.spacing = 4096
        self._stride = 1
        self._marks: list[tuple[int, int, int, int]] = []
        self._samples: list[int] = []
        self._plans: dict[int, Labels] = {}

    def extend(self, marks: list[tuple[int, int, int, int]]) -> None:
        self._marks += marks
        self._samples += [sample for _, sample, _, _ in marks]
        if len(self._marks) > _MAX_MARKS:
            self._marks, self._samples, self._plans = self._marks[::2], self._samples[::2], {}
            self.spacing *= 2

    def entry_points(self) -> list[EntryPoint]:
        snapshots = list(dict.fromkeys((sample, offset) for _, _, offset, sample in self._marks))
        step = len(snapshots) // _MAX_ENTRY_POINTS + 1
        return [EntryPoint(*snapshot) for snapshot in snapshots[::step]]

    def entry_point_before(self, sample: int) -> EntryPoint:
        """There must be a mark."""
        _, _, offset, first = self._marks[bisect_right(self._samples, sample) - 1]
        return EntryPoint(first, offset)

    def start_for(self, sample: int) -> ReplayStart:
        """The latest snapshot or kept plan known to lie at or before a sample within the marks."""
        first, offset = self.entry_point_before(sample)
        plan = None
        n_marks_before = bisect_right(self._samples, sample)
        latest_kept = (n_marks_before - 1) // self._stride * self._stride
        for mark in range(latest_kept, 0, -self._stride):
            if self._samples[mark] <= first:
                break
            if mark in self._plans:
                offset, first, _, _ = self._marks[mark]
                plan = self._plans[mark]
                break
        likely_bytes = None
        if n_marks_before < len(self._marks):
            next_offset, _, _, _ = self._marks[n_marks_before]
            likely_bytes = next_offset - offset
        return ReplayStart(offset, first, plan, likely_bytes)

    def walk(self, cursor: Cursor, sample: int) -> None:
        """Take a cursor up to `sample`, keeping plans on the way."""
        mark = self._next_to_keep(bisect_right(self._samples, cursor.sample))
        while mark < len(self._samples) and self._samples[mark] <= sample:
            cursor.skip(self._samples[mark] - cursor.sample)
            self._keep(mark, cursor.plan())
            mark = self._next_to_keep(mark + 1)
        cursor.skip(sample - cursor.sample)

    def _next_to_keep(self, mark: int) -> int:
        """The first multiple of the stride from this mark on."""
        return (mark + self._stride - 1) // self._stride * self._stride

    def _keep(self, mark: int, plan: Labels) -> None:
        most = _PLAN_BUDGET // (plan.nbytes + _PLAN_OVERHEAD)
        self._plans[mark] = plan
        while len(self._plans) > most:
            self._stride *= 2
            self._plans = {i: kept for i, kept in self._plans.items() if i % self._stride == 0}

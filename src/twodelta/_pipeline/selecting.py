"""select=: some of an ensemble's samples, as a slice of a list would give them."""

from collections.abc import Iterator

from twodelta._formats.ensemble import Ensemble, Stage
from twodelta._formats.spool import Spool, counted
from twodelta._frames.batches import Batch, PlanBatch, Replayer, expanded
from twodelta._model.annotations import Annotations
from twodelta._model.selection import (
    ENDLESS,
    Selection,
    count_before,
    count_wanted,
    wanted_between,
)

_WORTH_A_SHORTCUT = 64  # samples that are not wanted


def selected(plans: Ensemble, selection: Selection) -> Ensemble:
    plans.first_batch()  # for the plans' length, which an empty selection still has
    n_samples = ENDLESS
    if selection.needs_count:
        plans, n_samples = counted(plans)
    stage = _Selected(plans, selection, selection.within(range(n_samples)))
    if selection.index is not None and stage.first_batch() is None:
        raise IndexError(f"There is no sample {selection.index} in {plans.name}.")
    return stage


class _Selected(Stage):
    """`wanted` may reach past the source's end, where that is not known beforehand."""

    def __init__(self, source: Ensemble, selection: Selection, wanted: range) -> None:
        batches = self._forwards(wanted) if wanted.step > 0 else self._backwards(wanted)
        super().__init__(source, batches)
        self._selection, self._wanted = selection, wanted
        self._position = 0  # the source's next sample

    def annotations(self) -> Annotations:
        wanted = self._wanted
        if wanted.step > 0:
            wanted = wanted[: count_before(wanted, self._position)]
        return self.source.annotations().take(wanted)

    def count(self) -> int | None:
        n_samples = self.source.count()
        return None if n_samples is None else len(self._selection.within(range(n_samples)))

    def _forwards(self, wanted: range) -> Iterator[Batch]:
        """Frames before the nearest snapshot are stepped over, and no skipped plan is expanded."""
        batches, replayer = self.source.batches(), Replayer()
        rest = wanted
        while rest:
            if rest[0] - self._position > _WORTH_A_SHORTCUT:
                shortcut = self.source.shortcut_to(rest[0])
                if shortcut is not None and shortcut.sample > self._position:
                    self._position, batches = shortcut
                    replayer = Replayer()
            batch = next(batches, None)
            if batch is None:
                return
            start = self._position
            self._position += batch.n_samples
            rest = wanted[count_before(wanted, self._position) :]
            here = wanted_between(wanted, start, self._position)
            if isinstance(batch, PlanBatch):
                replayer.follow(batch)
                if here:
                    yield _rows_of(batch, here)
            elif wanted.step == 1 and start > wanted.start:
                # The plan before was wanted too, so these frames can pass as they are.
                yield batch if len(here) == batch.n_samples else batch.first_samples(len(here))
            else:
                yield from replayer.plans_in(batch, count_wanted(batch.counts(), here))
        self.source.verify_rest()

    def _backwards(self, wanted: range) -> Iterator[PlanBatch]:
        for batch in reversed(Spool(expanded(self._forwards(wanted[::-1])))):
            yield PlanBatch(batch.rows[::-1].copy(), batch.counts[::-1].copy())


def _rows_of(batch: PlanBatch, wanted: range) -> PlanBatch:
    counts = count_wanted(batch.counts, wanted)
    if counts.all():
        return PlanBatch(batch.rows, counts)
    return PlanBatch(batch.rows[counts > 0], counts[counts > 0])

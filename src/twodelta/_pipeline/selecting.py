"""select=, burn_in= and thin=: some of an ensemble's samples."""

from collections.abc import Iterator

from twodelta._formats.ensemble import Ensemble, Stage
from twodelta._formats.spool import Spool, counted, in_any_order
from twodelta._frames.batches import Batch, PlanBatch, Replayer, expanded
from twodelta._model.annotations import Annotations
from twodelta._model.runs import Event, extents_of, name_of_run
from twodelta._model.samples import ENDLESS, Samples
from twodelta._model.selection import Selection, Thinning, warn_of_emptied_runs

_WORTH_A_SHORTCUT = 64  # samples that are not wanted


def selected(plans: Ensemble, selection: Selection) -> Ensemble:
    """As NumPy would select among the rows of all its runs."""
    plans.first_batch()  # for the plans' length, which an empty selection still has
    n_samples = ENDLESS
    if selection.needs_count:
        plans, n_samples = counted(plans)
    wanted = Samples.of(selection.among(n_samples, plans.name))
    # Whoever asks for one sample, or for one stretch, does not expect some of every run.
    stage = _Selected(plans, wanted, {}, warns=not selection.is_range)
    if selection.is_range and stage.first_batch() is None:
        if selection.index is not None:
            raise IndexError(f"There is no sample {selection.index} in {plans.name}.")
        if plans.first_batch() is not None:
            warn_of_emptied_runs([plans.name])
    return stage


def thinned(plans: Ensemble, thinning: Thinning) -> Ensemble:
    """Of one source, whose runs are known before its plans are read."""
    if thinning.keeps_all:
        return plans
    plans.first_batch()
    wanted = Samples(map(thinning.within, extents_of(plans.annotations().runs)))
    return _Selected(plans, wanted, thinning.as_given(), warns=True)


class _Selected(Stage):
    """`wanted` may reach past the source's end, where that is not known beforehand.

    `options` are noted in the history of each run. `warns` is of runs that lose all their samples.
    """

    def __init__(self, source: Ensemble, wanted: Samples, options: Event, *, warns: bool) -> None:
        batches = self._forwards(wanted.rising())
        if isinstance(wanted.order, range):
            batches = _backwards(batches)
        elif wanted.order is not None:
            batches = in_any_order(expanded(batches), wanted.order)
        super().__init__(source, batches)
        self._wanted, self._options, self._warns = wanted, options, warns
        self._position = 0  # the source's next sample

    def _wanted_of(self, n_samples: int) -> Samples:
        """Another order is asked for only of samples that are known to be there."""
        wanted = self._wanted
        return wanted.between(0, n_samples) if wanted.order is None else wanted

    def annotations(self) -> Annotations:
        return self.source.annotations().take(self._wanted_of(self._position), self._options)

    def count(self) -> int | None:
        n_samples = self.source.count()
        return None if n_samples is None else len(self._wanted_of(n_samples))

    def _forwards(self, wanted: Samples) -> Iterator[Batch]:
        """Frames before the nearest snapshot are stepped over, and no skipped plan is expanded."""
        batches, replayer = self.source.batches(), Replayer()
        unbroken_from = _start_of_last_stretch(wanted)
        while (next_wanted := wanted.first_from(self._position)) is not None:
            if next_wanted - self._position > _WORTH_A_SHORTCUT:
                shortcut = self.source.shortcut_to(next_wanted)
                if shortcut is not None and shortcut.sample > self._position:
                    self._position, batches = shortcut
                    replayer = Replayer()
            batch = next(batches, None)
            if batch is None:
                break
            start = self._position
            self._position += batch.n_samples
            here = wanted.between(start, self._position)
            if isinstance(batch, PlanBatch):
                replayer.follow(batch)
                if len(here):
                    yield _rows_of(batch, here)
            elif start > unbroken_from:
                # The plan before was wanted too, so these frames can pass as they are.
                yield batch if len(here) == batch.n_samples else batch.first_samples(len(here))
            else:
                yield from replayer.plans_in(batch, here.counts_of(batch.counts()))
        has_ended = next_wanted is not None
        if not has_ended:
            self.source.verify_rest()
        if self._warns and self.source.first_batch() is not None:
            self._warn_of_emptied_runs(self._position if has_ended else ENDLESS)

    def _warn_of_emptied_runs(self, n_samples: int) -> None:
        extents = extents_of(self.source.annotations().runs, n_samples)
        emptied = [
            name_of_run(index, len(extents), self.name)
            for index, extent in enumerate(extents)
            if extent and not len(self._wanted.between(extent.start, extent.stop))
        ]
        warn_of_emptied_runs(emptied)


def _start_of_last_stretch(wanted: Samples) -> int:
    """The sample from which on, up to the last that is wanted, none is left out."""
    last = wanted.parts[-1] if wanted.parts else None
    return last.start if isinstance(last, range) and last.step == 1 else ENDLESS


def _rows_of(batch: PlanBatch, wanted: Samples) -> PlanBatch:
    counts = wanted.counts_of(batch.counts)
    if counts.all():
        return PlanBatch(batch.rows, counts)
    return PlanBatch(batch.rows[counts > 0], counts[counts > 0])


def _backwards(batches: Iterator[Batch]) -> Iterator[Batch]:
    for batch in reversed(Spool(expanded(batches))):
        yield PlanBatch(batch.rows[::-1].copy(), batch.counts[::-1].copy())

"""Reading some of a source's samples, in any order."""

from collections.abc import Callable, Iterator

from twodelta._formats.ensemble import Ensemble
from twodelta._formats.spool import Spool, in_any_order
from twodelta._frames.batches import Batch, PlanBatch, Replayer, expanded
from twodelta._model.samples import ENDLESS, Numbers, Samples

_WORTH_A_SHORTCUT = 64  # samples that are not wanted


def chosen(
    plans: Ensemble, choose: Callable[[], Samples] | None, note: Callable[[int, bool], None]
) -> Iterator[Batch]:
    """Frames before the nearest snapshot are stepped over, and no skipped plan is expanded.

    `choose` is asked again whenever the source turns out to have another run. `note` is told how
    many samples have been passed, and whether that is all of them.
    """
    wanted = Samples([range(ENDLESS)]) if choose is None else choose()
    unbroken_from, n_runs = _start_of_last_stretch(wanted), 0
    batches, replayer, position = plans.batches, Replayer(), 0
    while (next_wanted := wanted.first_from(position)) is not None:
        store = plans.store
        if next_wanted - position > _WORTH_A_SHORTCUT and store and store.is_seekable:
            entry = store.stream.entry_point_before(next_wanted)
            n_samples = store.stream.known_count
            if n_samples is not None and next_wanted >= n_samples:
                note(n_samples, True)
                break
            if entry.sample > position:
                position, batches, replayer = entry.sample, store.stream.batches(entry), Replayer()
        batch = next(batches, None)
        start, position = position, position + (0 if batch is None else batch.n_samples)
        note(position, batch is None)
        if batch is None:
            return
        if choose is None:
            yield batch
            continue
        if plans.runs_so_far is not None and len(plans.runs_so_far()) > n_runs:
            wanted, n_runs = choose(), len(plans.runs_so_far())
        here = wanted.between(start, position)
        if isinstance(batch, PlanBatch):
            replayer.follow(batch)
            if len(here):
                yield _rows_of(batch, here)
        elif start > unbroken_from or start == unbroken_from == 0:
            # The plan before was wanted too, so these frames can pass as they are.
            yield batch if len(here) == batch.n_samples else batch.first_samples(len(here))
        else:
            yield from replayer.plans_in(batch, here.counts_of(batch.counts()))
    plans.verify_rest()


def _start_of_last_stretch(wanted: Samples) -> int:
    """The sample from which on, up to the last that is wanted, none is left out."""
    start = ENDLESS
    for part in reversed(wanted.parts):
        if not isinstance(part, range) or part.step != 1 or start not in (ENDLESS, part.stop):
            break
        start = part.start
    return start


def _rows_of(batch: PlanBatch, wanted: Samples) -> PlanBatch:
    counts = wanted.counts_of(batch.counts)
    if counts.all():
        return PlanBatch(batch.rows, counts)
    return PlanBatch(batch.rows[counts > 0], counts[counts > 0])


def rearranged(batches: Iterator[Batch], order: Numbers) -> Iterator[Batch]:
    """The samples at these places. A range goes backwards through them all."""
    if not isinstance(order, range):
        yield from in_any_order(expanded(batches), order)
        return
    for batch in reversed(Spool(expanded(batches))):
        yield PlanBatch(batch.rows[::-1].copy(), batch.counts[::-1].copy())

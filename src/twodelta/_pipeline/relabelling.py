"""relabel=, which changes the districts' labels and not which nodes they have."""

import io
from collections.abc import Iterable, Iterator

from twodelta._core import Frames
from twodelta._formats.ensemble import Ensemble, Stage
from twodelta._frames.batches import Batch, PlanBatch, expanded
from twodelta._model.annotations import Annotations
from twodelta._options import OptionError
from twodelta._pipeline.reshape.relabel import FirstSeen, MatchLabels
from twodelta._store.opening import scratch_writer
from twodelta._warn import warn

RELABELLERS = {"match": MatchLabels, "first-seen": FirstSeen}

_TRIAL_PLANS = 1000
_MIN_TRIAL_PLANS = 12
_TRIAL_LABELS = 1 << 22
_WORTH_SAYING_BYTES = 4096


def check_method(how: object) -> None:
    if how not in (None, *RELABELLERS):
        raise OptionError(f"relabel must be 'match' or 'first-seen', not {how!r}.")


class Relabelled(Stage):
    def __init__(self, source: Ensemble, how: str) -> None:
        super().__init__(source, _relabelled(source.batches(), how))
        self._keeps_names = how == "match"  # whose first plan keeps its labels

    def annotations(self) -> Annotations:
        annotations = self.source.annotations()
        return annotations.relabel(annotations.label_names if self._keeps_names else None)


def _relabelled(batches: Iterable[Batch], how: str) -> Iterator[PlanBatch]:
    relabel = RELABELLERS[how]()
    for batch in expanded(batches):
        rows = batch.rows.copy()
        relabel(rows)
        yield PlanBatch(rows, batch.counts)


def suggest_matching(plans: Ensemble) -> None:
    """Try relabel="match" on the first plans, and say so if it halves their size."""
    trial = list(_first_plans(plans))
    size_as_given, n_snapshots = _stored_size(trial)
    if n_snapshots < 2 or size_as_given <= _WORTH_SAYING_BYTES:
        return
    size_matched, _ = _stored_size(_relabelled(trial, "match"))
    if size_as_given > 2 * size_matched:
        warn(
            f"Districts change labels from plan to plan in {plans.name}, which forces snapshots. "
            f"With relabel='match' (--relabel match) the partitions stay the same, and the "
            f"first plans take {size_as_given / size_matched:.1f} times less room."
        )


def _first_plans(plans: Ensemble) -> Iterator[Batch]:
    """They are left to be read."""
    n_nodes = plans.n_nodes()
    n_wanted = min(_TRIAL_PLANS, max(_MIN_TRIAL_PLANS, _TRIAL_LABELS // max(1, n_nodes)))
    for batch in plans.look_ahead():
        if batch.find_other_length(n_nodes) is not None:
            return  # the conversion will refuse it
        if isinstance(batch, Frames):
            counts = batch.counts()[:n_wanted]
            yield batch.first_samples(int(counts.sum()))
            n_wanted -= len(counts)
        else:
            rows = batch.rows[:n_wanted]
            yield PlanBatch.of(rows)
            n_wanted -= len(rows)
        if n_wanted == 0:
            return


def _stored_size(batches: Iterable[Batch]) -> tuple[int, int]:
    """In bytes, and the number of snapshots."""
    file = io.BytesIO()
    with scratch_writer(file) as writer:
        for batch in batches:
            writer.write_batch(batch)
    return file.tell(), writer.encoder.n_snapshots

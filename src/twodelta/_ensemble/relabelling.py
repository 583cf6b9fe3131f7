"""relabel=, which changes the districts' labels and not which nodes they have."""

import io
from collections.abc import Iterable, Iterator

import numpy as np

from twodelta._core import Frames
from twodelta._ensemble.reshape.relabel import FirstSeen, MatchLabels
from twodelta._formats.ensemble import Ensemble
from twodelta._frames.batches import Batch, PlanBatch, expanded
from twodelta._frames.memory import N_LABELS, Labels
from twodelta._model.annotations import Annotations
from twodelta._runtime.warn import warn
from twodelta._store.opening import scratch_writer
from twodelta.errors import OptionError

RELABELLERS = {"match": MatchLabels, "first-seen": FirstSeen}

_TRIAL_PLANS = 1000
_MIN_TRIAL_PLANS = 12
_TRIAL_LABELS = 1 << 22
_WORTH_SAYING_BYTES = 4096


def check_method(how: object) -> None:
    if how not in (None, *RELABELLERS):
        raise OptionError(f"relabel must be 'match' or 'first-seen', not {how!r}.")


def relabelled(plans: Ensemble, how: str, would_store_names: bool) -> Ensemble:
    """Where the target has no place for names, numbering the districts is the way to lose them."""
    unassigned, has_changed = plans.header.unassigned, False

    def batches() -> Iterator[PlanBatch]:
        nonlocal has_changed
        relabel = RELABELLERS[how]()
        for batch in expanded(plans.batches):
            rows = relabel(batch.rows)
            if unassigned is not None:
                _restore_unassigned(batch.rows, rows, unassigned, how)
            has_changed = has_changed or not np.array_equal(batch.rows, rows)
            yield PlanBatch(rows, batch.counts)

    def annotations(own: Annotations) -> Annotations:
        names = own.label_names if how == "match" else None  # whose first plan keeps its labels
        if own.label_names and names is None and would_store_names:
            own = own.with_loss("the labels' names, which go by the old labels")
        own = own.with_history({"relabel": how})
        return own.relabel(names, None if has_changed else range(N_LABELS))

    return plans.changed(annotations, batches())


def _restore_unassigned(before: Labels, after: Labels, unassigned: int, how: str) -> None:
    """The relabellers take unassigned nodes for a district. Give only them their label."""
    for old, new in zip(before, after, strict=True):
        is_unassigned = old == unassigned
        theirs = new[is_unassigned.argmax()] if is_unassigned.any() else None
        if how == "first-seen":
            if theirs is not None:
                new -= new > theirs
            if unassigned > 0:
                new += new >= unassigned
        elif theirs != unassigned:
            took_it = new == unassigned
            if took_it.any():
                new[took_it] = _free_label(new) if theirs is None else theirs
        new[is_unassigned] = unassigned


def _free_label(plan: Labels) -> int:
    return int(np.bincount(plan, minlength=N_LABELS).argmin())


def suggest_matching(plans: Ensemble) -> Ensemble:
    """Try relabel="match" on the first plans, and say so if it halves their size."""
    n_wanted = min(_TRIAL_PLANS, max(_MIN_TRIAL_PLANS, _TRIAL_LABELS // max(1, plans.n_nodes)))
    first, plans = plans.look_ahead(n_wanted)
    _warn_if_matching_helps(list(_first_plans(first, n_wanted, plans.n_nodes)), plans.name)
    return plans


def _warn_if_matching_helps(trial: list[Batch], name: str) -> None:
    size_as_given, n_snapshots = _stored_size(trial)
    if n_snapshots < 2 or size_as_given <= _WORTH_SAYING_BYTES:
        return
    match = MatchLabels()
    matched = (PlanBatch(match(batch.rows), batch.counts) for batch in expanded(trial))
    size_matched, _ = _stored_size(matched)
    if size_as_given > 2 * size_matched:
        warn(
            f"Districts change labels from plan to plan in {name}, which forces snapshots.",
            remedy=f"With `relabel='match'` the partitions stay the same, and the "
            f"first plans take {size_as_given / size_matched:.1f} times less room.",
        )


def _first_plans(batches: list[Batch], n_wanted: int, n_nodes: int) -> Iterator[Batch]:
    for batch in batches:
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
    return file.tell(), writer.n_snapshots

"""A file's latest checkpoint, and what is left of its annotations once it has gone back to that."""

from typing import Any

from twodelta._containers.container import Container
from twodelta._model.annotations import Annotations
from twodelta._model.checkpoints import HOW_TO_REMOVE, StoredCheckpoint, checksum_of
from twodelta._model.runs import doubts_in
from twodelta._model.samples import Samples
from twodelta._store import containers, doubts
from twodelta._store.store import Store
from twodelta.errors import FormatError, OptionError


def no_place_for_checkpoints(name: str) -> OptionError:
    return OptionError(
        f"{name} cannot keep a checkpoint through a kill.",
        remedy=f"{containers.advice_for('checkpoints').removesuffix('.')}, to a path. A bundle's "
        "stream must be 'ben', the default. The finished run can then be converted.",
    )


def require_rewindable(name: str, container: Container, stream: str | None) -> None:
    if "checkpoints" not in container.holds or stream == "xben":
        raise no_place_for_checkpoints(name)


def latest_checkpoint(store: Store) -> StoredCheckpoint | None:
    """Among those whose samples the file has, unless a cut has taken what goes with them."""
    stored = None if store.contents.lost else store.annotations.checkpoints
    latest = None if stored is None else stored.latest(store.count())
    if latest is None or latest.n_samples == 0:
        return latest
    if checksum_of(store.plan(latest.n_samples - 1)) != latest.plan_checksum:
        raise FormatError(
            f"Sample {latest.n_samples - 1:,} of {store.name} is not the plan at which its "
            "checkpoint was taken, as when a program that does not know checkpoints has changed "
            "its plans.",
            sample=latest.n_samples - 1,
            remedy=f"Use the file that was recorded. {HOW_TO_REMOVE}",
        )
    return latest


def checkpoint_to_resume(store: Store) -> StoredCheckpoint | None:
    """None to go back to no samples, which only a run that never reached a checkpoint may."""
    latest, n_samples = latest_checkpoint(store), store.count()
    if latest is not None or not (n_samples or store.contents.n_when_closed):
        return latest
    stored = store.annotations.checkpoints
    if doubts.of_cut(store.contents, n_samples) or doubts_in(store.annotations.runs):
        problem = "has no sound checkpoint, and may have lost one to damage"
    elif stored is not None and stored.content:
        problem = f"has {n_samples:,} samples, and has lost some that come before its checkpoint"
    elif stored is None and store.contents.n_when_closed is not None:
        problem = f"was finished with no checkpoint, so all its {n_samples:,} samples would be cut"
    else:
        return None
    raise OptionError(
        f"{store.name} {problem}.",
        remedy="To go on from its last plan, leave out `rewind=`. To start again, use mode 'w'.",
    )


def names_at(checkpoint: StoredCheckpoint | None, own: Annotations) -> list[Any] | None:
    """The labels' names, if more have come since. A new name takes a higher label than any."""
    names = own.label_names or []
    named = [label for label, name in enumerate(names) if name is not None]
    if checkpoint is None or not 0 < checkpoint.n_names < len(named):
        return None
    kept = names[: named[checkpoint.n_names - 1] + 1]
    # As in any list of names, the label of unassigned nodes is among them.
    return kept + [None] * ((own.unassigned or 0) + 1 - len(kept))


def values_of(samples: range, own: Annotations) -> Annotations:
    """Their columns and weights."""
    taken = own.take(Samples.of(samples))
    return taken.only(["columns", "weights"])

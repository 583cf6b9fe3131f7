"""drop=, and what a copy may leave behind only if that names it, since later numbers change."""

from collections.abc import Callable, Collection, Iterable
from typing import Any, NamedTuple

from twodelta._formats.ensemble import Ensemble
from twodelta._formats.json.atlas import IDS_OF_LEVELS
from twodelta._formats.spool import complete
from twodelta._graph.ids import as_text
from twodelta._matching.labels import plain_name, references_in
from twodelta._model.annotations import Annotations
from twodelta._model.lazy import Lazy
from twodelta._model.runs import doubts_in, with_doubts_accepted
from twodelta._model.shapes import NodeShapes
from twodelta._runtime.options import one_of
from twodelta._store import containers
from twodelta.errors import OptionError, PlanError


class Droppable(NamedTuple):
    kind: str  # of annotation, which a target may hold
    at_stake: Callable[[Annotations], str | None]  # what would be lost, if anything
    leave_out: Callable[[Annotations], Annotations]
    other_way: str = ""  # a remedy beside another target and drop=


def _without_weights(own: Annotations) -> Annotations:
    """A column that is named as they are would pass for them, once they are gone."""
    gone = own.columns_like_weights()
    if gone:
        own = own.replace(columns={k: own.columns[k] for k in own.columns if k not in gone})
    return own.replace(weights=None)


def _without_names(own: Annotations) -> Annotations:
    """The references first get the plans' labels, since only their names tied them to those."""
    if own.reference_names:
        references = {key: each.plan for key, each in references_in(own).items()}
        own = own.replace(references=references, reference_names=None)
    return own.replace(label_names=None)


def _unassigned_at_stake(own: Annotations) -> str | None:
    label = own.unassigned
    return None if label is None else f"the unassigned label ({label} means no district)"


def _without_unassigned(own: Annotations) -> Annotations:
    """It becomes a district, which among named ones needs a name."""
    label = own.unassigned
    if label is None:
        return own

    def named(names: list[Any]) -> list[Any]:
        name = f"label {label}" if str(label) in map(plain_name, names) else label
        return [*names[:label], *[None] * (label - len(names)), name, *names[label + 1 :]]

    return own.replace(
        unassigned=None,
        label_names=own.label_names and named(own.label_names),
        reference_names={key: named(names) for key, names in own.reference_names.items()},
    )


def _ids_at_stake(own: Annotations) -> str | None:
    """A graph says its order wherever it is kept, and ids that only count say nothing."""
    ids = None if "graph" in own.kinds() else own.ids
    if not ids:
        return None
    first = int(as_text(ids[0]) == "1")
    if all(as_text(id_) == str(number) for number, id_ in enumerate(ids, first)):
        return None
    return f"the nodes' ids (such as {ids[0]!r:.40})"


def _without_ids(own: Annotations) -> Annotations:
    """Stored shapes have them too, and so are encoded anew."""
    if (shapes := own.shapes) is not None and "graph" not in own.kinds():
        own = own.replace(shapes=NodeShapes(shapes.name, lambda: shapes.frame))
    return own.replace(ids=None)


def _doubts_at_stake(own: Annotations) -> str | None:
    doubts = doubts_in(own.runs)
    return f"what is in doubt about the plans ({doubts[0]:.100})" if doubts else None


def _without_doubts(own: Annotations) -> Annotations:
    return own.replace(runs=Lazy(lambda: with_doubts_accepted(own.runs)))


DROPPABLE = {
    "weights": Droppable("weights", Annotations.describe_weights, _without_weights),
    "names": Droppable(
        "label_names",
        Annotations.describe_names,
        _without_names,
        "To number the districts from 1, give `relabel='first-seen'`.",
    ),
    "unassigned": Droppable("unassigned", _unassigned_at_stake, _without_unassigned),
    "ids": Droppable(
        "ids",
        _ids_at_stake,
        _without_ids,
        "To write the plans in a graph's order, give `graph=`.",
    ),
    "doubts": Droppable("runs", _doubts_at_stake, _without_doubts),
}


def parse_drop(given: str | Iterable[str] | None) -> frozenset[str]:
    if given is None:
        return frozenset()
    names = [given] if isinstance(given, str) or not isinstance(given, Iterable) else list(given)
    for name in names:
        if not isinstance(name, str) or name not in DROPPABLE:
            raise OptionError(f"drop takes {one_of(map(repr, DROPPABLE))}, not {name!r:.60}.")
    return frozenset(names)


def without(own: Annotations, drop: Collection[str]) -> Annotations:
    for name, droppable in DROPPABLE.items():
        if name in drop:
            own = droppable.leave_out(own)
    return own


def at_stake(own: Annotations, holds: Collection[str]) -> dict[str, str]:
    """What a target with a place for only these kinds would lose, by its name for drop=."""
    if "ids" in holds and own.losses.get(IDS_OF_LEVELS):  # which only their Atlas can join
        holds = set(holds) - {"ids"}
    lost = {name: each.at_stake(own) for name, each in DROPPABLE.items() if each.kind not in holds}
    return {name: what for name, what in lost.items() if what is not None}


def advice_on_target(name: str, holds: Collection[str]) -> str:
    """Another kind of file, if one would keep that."""
    kind = DROPPABLE[name].kind
    if kind in holds:
        return ""
    return "Write a .bendl bundle." if kind == "ids" else containers.advice_for(kind)


def no_place_for(lost: dict[str, str], target: str, remedy: str) -> PlanError:
    return PlanError(f"{target} has no place for {one_of(lost.values())}.", remedy=remedy)


def require_place(
    own: Annotations, holds: Collection[str], target: str, *, is_file: bool = True
) -> None:
    """Refuse a target that would lose any. Give the annotations `without` those to drop."""
    lost = at_stake(own, holds)
    if not lost:
        return
    first, *others = lost
    remedies = [advice_on_target(first, holds) if is_file else ""]
    remedies += [DROPPABLE[name].other_way for name in lost]
    remedies.append(f"To do without, give `drop={list(lost) if others else first!r}`.")
    raise no_place_for(lost, target, " ".join(filter(None, remedies)))


def with_weights_known(plans: Ensemble, *, is_selection: bool) -> Ensemble:
    """For a target with no place for weights, so that it is refused before it gets a plan.

    The header then has those of these very plans, unless it is clear that they matter. One plan
    that is picked out has no other to be weighed against, and so loses its weight.
    """
    if plans.header.weights is None or (not is_selection and plans.header.describe_weights()):
        return plans
    plans, n_samples = complete(plans)
    if is_selection and n_samples == 1:
        return plans.changed(_without_weights)
    return plans

"""Which of an R file's objects are the plans, and what the others say of them."""

from typing import Any

import numpy as np

from twodelta._formats.findings import Findings
from twodelta._formats.r import r_map
from twodelta._formats.r.r_data import Found, the_only
from twodelta._graph.ids import ids_among
from twodelta._model.headings import is_of_weights, looks_like_weights
from twodelta.errors import FormatError

# What redist's samplers have called these, in the lists that they return.
PLANS = {"plans", "partitions", "cdvec"}
_ONE_PLAN = {*PLANS, "plan", "district_membership"}
_PEOPLE = "popvec", "total_pop"
_BEFORE_RESAMPLING = "orig_wgt"


def plans_among(objects: list[Found], name: str) -> Found:
    """What redist has marked as plans; or else a matrix; or else one plan."""
    named = [each for each in objects if each.holder and each.own_name in PLANS]
    numeric = [each for each in objects if each.value.is_numeric]
    matrices = [each for each in numeric if each.value.attribute("dim")]
    # A list that names its plans has no others, nor has any list beside a matrix of the file's own.
    has_own = any(each.holder is None for each in matrices)
    settled = {each.holder for each in (objects if has_own else named) if each.holder}
    matrices = [each for each in matrices if each.own_name in PLANS or each.holder not in settled]
    candidates = (
        [each for each in objects if each.value.inherits("redist_plans")]
        or [each for each in matrices if each.holder and each.holder.inherits("redist")]
        or matrices
        or [
            each
            for each in numeric
            if len(objects) == 1 or (each.holder and each.own_name in _ONE_PLAN)
        ]
    )
    if not candidates and any(r_map.neighbours_in(each.value) for each in objects) and not named:
        raise FormatError(
            f"{name} holds a map, not plans.", remedy="A graph is given with `graph=`."
        )
    if not candidates and any(r_map.is_list_of_numbers(each.value) for each in objects):
        raise FormatError(
            f"{name} holds a list of vectors, which may be plans or each node's neighbours.",
            remedy="If they are plans, save do.call(cbind, x). A graph is given with `graph=`.",
        )
    return the_only(objects, candidates, name, "redist_plans or matrix of numbers")


def note_the_rest(place: Found, n_nodes: int, n_plans: int, findings: Findings) -> None:
    """The people that the plans were drawn for; the nodes and other items of their list."""
    beside = place.holder.columns() if place.holder else {}
    for people in place.value.attribute("prec_pop"), *map(beside.get, _PEOPLE):
        if people and people.is_numeric and len(people) == n_nodes:
            findings.people = np.array(people.values(), float)
            break
    if findings.ids is None:
        _note_nodes(place, n_nodes, findings)
    for key, item in beside.items():
        if item.is_atomic and len(item) == n_plans > 1 and not looks_like_weights(key):
            findings.leave_behind(f"the list's item {key!r:.40}")
        if key == "beta_sequence" and item.is_numeric and len(set(item.values())) > 1:
            findings.weights.doubt(
                f"The plans of {findings.name} were drawn at several temperatures.",
                "Weight them with redist.ipw.",
            )


def _note_nodes(place: Found, n_nodes: int, findings: Findings) -> None:
    if place.holder is None:
        return
    maps = list(filter(r_map.neighbours_in, [place.holder, *place.holder.items()]))
    if len(maps) != 1:
        findings.ids = ids_among(place.holder.vectors(n_nodes))
        return
    own, other = r_map.graph_in(maps[0], findings.name), findings.options.graph
    if len(own) != n_nodes:
        raise FormatError(
            f"The plans of {findings.name} have {n_nodes:,} rows, but it has the neighbours of "
            f"{len(own):,} nodes.",
            remedy="Save them with a row for each node, or on their own.",
        )
    # Its row numbers are no ids, so on a graph with others the plans go by position.
    if other is None or own.ids == other.ids or own.ids != tuple(range(len(own))):
        findings.graph = own


def weights_of(
    place: Found, objects: list[Found], n_plans: int, findings: Findings
) -> dict[str, list[Any]]:
    """By name, with a value for each column of the matrix.

    Surely its own are only its attributes, and what a list has beside a bare matrix.
    """
    name, plans = findings.name, place.value
    own = {key: value for key, value in plans.attributes().items() if looks_like_weights(key)}
    others = []
    for each in objects:
        is_beside = each.holder is not None and each.holder is place.holder and plans.is_numeric
        if is_beside and is_of_weights(each.own_name):
            own[each.own_name] = each.value
        elif each.value.is_numeric and len(each.value) == n_plans and each.lies_beside(place):
            others.append(each.own_name)
        elif is_beside and each.value.inherits("data.frame"):
            others += [
                key for key, column in each.value.columns().items() if len(column) == n_plans
            ]
    found = {key: value.values() for key, value in own.items() if value.is_atomic}
    others += [key for key, value in own.items() if value.is_list and len(value) == n_plans]
    for key in filter(looks_like_weights, [*plans.columns(), *others]):
        if key == _BEFORE_RESAMPLING and "wgt" in found:
            continue
        findings.weights.doubt(
            f"The plans of {name} may be weighted by {key!r:.40}.",
            "If they are, make it their attribute 'wgt'.",
        )
    if plans.inherits("redist_plans") and "wgt" in found:
        resampled = plans.scalars(["resampled"]).get("resampled")
        if resampled is None and len(set(found["wgt"]) - {0}) > 1:
            findings.weights.doubt(
                f"{name} has weights, and does not say whether its plans were resampled.",
                "Set its attribute 'resampled'.",
            )
        if resampled is not False:  # then the plans count equally, whatever wgt still has
            del found["wgt"]
    for values in found.values():
        if len(values) != n_plans:
            findings.weights.doubt(
                f"{name} has {len(values):,} weights for {n_plans:,} plans.", "Give each plan one."
            )
            return {}
    return found

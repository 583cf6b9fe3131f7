"""Reference plans as callers give them: a plan in memory, a column of the graph, or a file."""

import dataclasses
import os
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from twodelta._ensemble.door import open_runs, sources_in
from twodelta._formats.opening import is_file
from twodelta._formats.options import ReadOptions
from twodelta._frames.batches import first_plan_of
from twodelta._frames.memory import Labels
from twodelta._graph.dual import DualGraph
from twodelta._graph.ids import as_text, as_texts
from twodelta._matching.foreign import may_name_nodes
from twodelta._matching.labels import LabelNames, NamedPlan, is_gap, numbers_as_names
from twodelta._matching.nodes import parse_node_order
from twodelta._matching.order import is_scattered
from twodelta._model.annotations import Annotations
from twodelta.errors import FormatError, OptionError, PlanError

TO_MAP = "the plan to map"  # the name of one that a map reads as it would a reference
_SPELT_ALIKE_IF_EQUAL = {int, str, type(None)}  # whereas True equals 1
_SORTED = "`node_order='sorted'`"


@dataclasses.dataclass(frozen=True, eq=False)
class Reference:
    """A plan to compare that is scored on units of its own, such as blocks beside precincts.

    Give it to `score` as a value of `references`. A bundle or an archive that is given as the plan
    or the graph brings the graph and shapes that it holds.

    - `plan`: a plan, a column of its graph, or a file of one plan.
    - `graph`: that of its units, with the columns that the scores name.
    - `shapes`: those of its units, for scores that need shapes.
    - `node_order`: that of a plan without ids, where it is not the call's. With just this, the plan
      is on the ensemble's units, and a writer can store it.
    """

    plan: object
    graph: object = dataclasses.field(default=None, kw_only=True)
    shapes: object = dataclasses.field(default=None, kw_only=True)
    node_order: str | None = dataclasses.field(default=None, kw_only=True)

    def __repr__(self) -> str:
        plan, graph, shapes = map(_brief, [self.plan, self.graph, self.shapes])
        order = "" if self.node_order is None else f", node_order={self.node_order!r}"
        return f"Reference({plan}, graph={graph}, shapes={shapes}{order})"


def is_on_own_units(given: object) -> bool:
    if not isinstance(given, Reference):
        return False
    return given.graph is not None or given.shapes is not None or given.node_order is None


def _title(name: str) -> str:
    return "plan to map" if name == TO_MAP else f"reference {name!r}"


def _brief(given: object) -> str:
    if isinstance(given, str | os.PathLike):
        return repr(os.fspath(given))
    return "None" if given is None else f"<{type(given).__name__}>"


def on_other_units_error(name: str) -> OptionError:
    return OptionError(
        f"The {_title(name)} is on units of its own, and here it has to be on those of the plans.",
        remedy="First move it to their graph, with convert's option onto.",
    )


def reference_plans(
    given: Mapping[str, object],
    options: ReadOptions,
    ensemble: Annotations,
    fill: Mapping[str, object] | None = None,
) -> Annotations:
    """Just the references and their districts' names, in the node order of the ensemble, for which
    the caller gave these options. `references_in` gives them the ensemble's labels."""
    options = dataclasses.replace(
        options.beside(ensemble), format=None, recover=False, unassigned=ensemble.unassigned
    )
    found = {name: _one(name, each, options, fill or {}) for name, each in given.items()}
    lengths = {len(each.plan) for each in found.values()}
    if len(lengths) > 1:
        raise PlanError(f"The references have {min(lengths):,} nodes and {max(lengths):,}.")
    return as_references(found)


def as_references(plans: Mapping[str, NamedPlan]) -> Annotations:
    return Annotations(
        references={name: each.plan for name, each in plans.items()},
        reference_names={name: each.names for name, each in plans.items() if each.names},
    )


def _one(name: str, given: object, options: ReadOptions, fill: Mapping[str, object]) -> NamedPlan:
    if is_on_own_units(given):
        raise on_other_units_error(name)
    has_own_order, graph = isinstance(given, Reference), options.graph
    if isinstance(given, Reference):
        options = dataclasses.replace(options, node_order=parse_node_order(given.node_order))
        given = given.plan
    if graph is not None and isinstance(given, str) and given in graph.columns:
        plan, names = _from_column(name, graph, given, fill.get(given), options.unassigned)
    elif graph is not None and isinstance(given, str) and not os.path.exists(given):
        raise KeyError(f"The reference {given!r} is neither a file nor a column of the graph.")
    else:
        plan, names = _from_source(name, given, options)
        if options.node_order == "sorted" and not has_own_order and _is_scattered(plan, options):
            # Beside a chain by sorted id, a reference is often a column taken from the graph.
            plan, names = _from_source(name, given, dataclasses.replace(options, node_order="file"))
            if _is_scattered(plan, options):
                raise PlanError(
                    f"The {_title(name)} lies in many pieces, in either order of the nodes.",
                    remedy="If it is right, state its order in a scores.Reference.",
                )
    has_districts = is_file(given) or may_name_nodes(given)  # whereas an array has labels
    if names is None and has_districts:
        names = numbers_as_names(plan, options.unassigned)
    return NamedPlan(plan, names)


def _is_scattered(plan: Labels, options: ReadOptions) -> bool:
    return options.graph is not None and is_scattered(plan, options.graph, options.unassigned)


def _from_source(name: str, source: object, options: ReadOptions) -> NamedPlan:
    try:
        return _only_plan(name, source, dataclasses.replace(options, key=()))
    except (FormatError, PlanError) as error:
        remedy = error.advice
        if remedy and _SORTED in remedy:  # which would scramble plans in file order
            remedy = remedy.replace(_SORTED, "scores.Reference(plan, node_order='sorted')")
            remedy += " That is `reference_order='sorted'`."  # which only the command has
            remedy += f" If the ensemble has ids, or is in that order too, give {_SORTED}."
        elif len(options.key) == 1:  # it is first the ensemble's, whose ids may be of another kind
            return _only_plan(name, source, options)
        elif is_file(source) or _title(name) in error.problem:
            raise
        problem = error.problem.removeprefix("Plan 0: ")
        raise type(error)(f"In the {_title(name)}: {problem}", remedy=remedy) from None


def _only_plan(name: str, source: object, options: ReadOptions) -> NamedPlan:
    with open_runs(sources_in(source), options) as runs:
        first, plans = runs.ensemble().look_ahead(2)
        if sum(batch.n_samples for batch in first) != 1:
            held = "more" if first else "none"
            raise PlanError(
                f"The {_title(name)} must be one plan, and it holds {held}.",
                remedy="Take one out, with convert's option select." if first else None,
            )
        plan, annotations = first_plan_of(first[0]).copy(), plans.finish()
        own = annotations.unassigned
        if options.unassigned is None and own is not None and own in plan:
            raise PlanError(
                f"In the {_title(name)} the label {own} means no district, and the ensemble "
                "has no such label.",
                remedy=f"If no district is {own}, give `unassigned={own}`.",
            )
        return NamedPlan(plan, annotations.label_names)


def _from_column(
    name: str, graph: DualGraph, column: str, filler: object, unassigned: int | None
) -> NamedPlan:
    """Values mean what they would in a file."""
    spellings, places = _spellings_in(graph.values_once(column))
    filled = None if filler is None else as_text(filler)
    texts = [filled if is_gap(text) else text for text in spellings]
    if unassigned is None and None in texts:
        gaps = np.flatnonzero(np.array([text is None for text in texts])[places])
        node = graph.ids[gaps[0]]
        raise PlanError(
            f"The {_title(name)} leaves nodes in no district: the column {column!r} has no "
            f"value for {len(gaps):,} of {len(graph):,} nodes, such as node {node!r:.60}.",
            remedy="To give them a label, use `unassigned=`. To put them in a district, use "
            "`fill=`.",
        )

    def where(place: int) -> str:
        return f"In the column {column!r}, node {graph.ids[np.argmax(places == place)]!r:.60}"

    labels = LabelNames(f"the column {column!r}", unassigned)
    if not all(map(labels.could_be_label, set(texts))):  # such as the Census's long codes
        labels.take_all_as_names()
    return NamedPlan(labels.labels_of(texts, where)[places], labels.names)


def _spellings_in(values: list[Any]) -> tuple[list[str], NDArray[np.intp]]:
    """In the order in which they come, and each value's place among them."""
    if not set(map(type, values)) <= _SPELT_ALIKE_IF_EQUAL:
        values = as_texts(values)
    place_of = {value: place for place, value in enumerate(dict.fromkeys(values))}
    places = np.fromiter(map(place_of.__getitem__, values), np.intp, len(values))
    return list(map(as_text, place_of)), places

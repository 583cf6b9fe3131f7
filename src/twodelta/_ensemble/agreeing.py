"""What several sources have in common. Where they disagree, whoever uses that part is refused."""

import copy
import functools
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, NoReturn

import numpy as np

from twodelta._ensemble.source import Source
from twodelta._frames.memory import Labels
from twodelta._graph.dual import DualGraph
from twodelta._matching.labels import (
    LabelNames,
    labelled_like,
    names_as_text,
    numbers_as_names,
    refuse_numbers_among_names,
)
from twodelta._model.annotations import Annotations
from twodelta._model.lazy import Lazy, LazyMapping
from twodelta._model.shapes import NodeShapes
from twodelta.errors import FormatError


def _refusal(what: str, one: str, other: str, option: str) -> Callable[[], NoReturn]:
    def refuse() -> NoReturn:
        raise FormatError(
            f"{one} and {other} disagree on {what}.",
            remedy=f"Choose what to use for both, with `{option}=`.",
        )

    return refuse


class SharedGraph:
    """That of the first source with one, with the columns that only later ones have."""

    def __init__(self, graph: DualGraph, name: str) -> None:
        self._graph, self._name = graph, name
        self._disputed: tuple[dict[str, str], dict[str, str]] = {}, {}  # by whom: nodes', edges'
        self._shapes = [(name, graph.shapes)]

    def compare(self, other: DualGraph, name: str) -> None:
        """`other` has its nodes in the same order."""
        graph = self._graph
        if len(other) != len(graph) or not graph.has_edges(other.edges):
            _refusal("the edges of their graph", self._name, name, "graph")()
        for disputed, columns in zip(self._disputed, graph.differing_columns(other), strict=True):
            disputed |= {column: name for column in columns if column not in (*disputed, "id")}
        self._shapes.append((name, other.shapes))
        nodes = {
            column: functools.partial(other.values, column)
            for column in other.columns
            if column not in graph.columns
        }
        edges = {
            column: functools.partial(other.edge_values, column, graph)
            for column in other.edge_columns
            if column not in graph.edge_columns
        }
        if nodes or edges or other.attributes.keys() - graph.attributes.keys():
            graph = replace(graph, attributes=other.attributes | graph.attributes)
            self._graph = graph.with_columns(nodes, edges)

    def graph(self) -> DualGraph:
        graph, shapes = self._graph, _shapes(self._shapes)
        if shapes is not graph.shapes:
            graph = replace(graph, shapes=shapes)
        if not any(self._disputed):
            return graph
        nodes, edges = (
            {
                column: _refusal(f"their graph's column {column!r}", self._name, other, "graph")
                for column, other in disputed.items()
            }
            for disputed in self._disputed
        )
        return graph.with_columns(nodes, edges)


def agreed(sources: Sequence[Source]) -> Annotations:
    """All but the graph. Each source is given its map of labels."""
    with_plans = [source for source in sources if source.first_plan is not None] or sources[:1]
    first = with_plans[0]
    for source in with_plans[1:]:
        if source.n_nodes != first.n_nodes:
            raise FormatError(
                f"The plans of {source.name} have {source.n_nodes:,} nodes, but those of "
                f"{first.name} have {first.n_nodes:,}."
            )
        if source.unassigned != first.unassigned:
            raise FormatError(
                f"{source.name} and {first.name} differ in which label, if any, means no district.",
                remedy="If it is one for all, give `unassigned=`."
                if None in (source.unassigned, first.unassigned)
                else "Load one, give those nodes the other's label, and save it with that.",
            )
    names = _shared_names(with_plans, first.unassigned)
    parts = [source.annotations for source in sources]
    header = parts[0].only({"metadata", "assets"})
    shapes = _shapes([(part.source, part.shapes) for part in parts])
    header = header.replace(label_names=names, unassigned=first.unassigned, shapes=shapes)
    weighted = [part.weights for part in parts if part.weights is not None]
    if weighted:  # to say that there are some
        header = header.replace(weights=weighted[0])
    if any("references" in part.kinds() for part in parts):
        gather = functools.cache(lambda: _references(parts, names, first.unassigned))
        header = header.replace(
            references=Lazy(lambda: gather()[0]), reference_names=Lazy(lambda: gather()[1])
        )
    return header


def _shared_names(sources: Sequence[Source], unassigned: int | None) -> list[Any] | None:
    """A run's numbers are names too, if other runs have names such as 1, 1A and 2."""
    first = sources[0].own.label_names
    if all(source.own.label_names == first for source in sources):
        return first
    shared = LabelNames("the runs", unassigned, first or [])
    refuse_numbers_among_names([(source.name, source.own.label_names) for source in sources])
    for source in sources:
        source.survey()
        used = source.known_labels()
        districts = names_as_text(source.own.label_names or numbers_as_names(used, unassigned))
        districts = {label: name for label, name in districts.items() if label != unassigned}
        if unnamed := set(used.tolist()) - {*districts, unassigned}:
            raise FormatError(f"The label {min(unnamed)} of {source.name} has no name.")
        table = shared.adopt(districts, source.name)
        if any(table[label] != label for label in districts):
            source.labels = table
    return shared.names


def _references(
    parts: Sequence[Annotations], names: list[Any] | None, unassigned: int | None
) -> tuple[LazyMapping[Labels], dict[str, list[Any]]]:
    found: dict[str, tuple[str, Labels, list[Any] | None]] = {}
    disputed: dict[str, Lazy[Labels]] = {}
    for part in parts:
        for key, plan in part.references.items():
            own_names = part.reference_names.get(key) or part.label_names
            if own_names is None and names is not None:
                own_names = numbers_as_names(plan, unassigned)
            plan, own_names = labelled_like(plan, own_names, names, unassigned)
            whose, first, first_names = found.setdefault(key, (part.source, plan, own_names))
            if not np.array_equal(first, plan) or first_names != own_names:
                what = f"the reference {key!r}"
                disputed[key] = Lazy(_refusal(what, whose, part.source, "references"))
    plans = {key: plan for key, (_, plan, _) in found.items()}
    all_names = {key: own for key, (_, _, own) in found.items() if own is not None}
    return LazyMapping({**plans, **disputed}), all_names


def _shapes(named: Sequence[tuple[str, NodeShapes | None]]) -> NodeShapes | None:
    found = [(name, shapes) for name, shapes in named if shapes is not None]
    if len(found) < 2:
        return found[0][1] if found else None
    (name, first), *others = found

    @functools.cache
    def same_in_all() -> NodeShapes:
        for other, shapes in others:
            # What is read stays with the copy, and not with each of thousands of sources.
            if shapes is not first and not copy.copy(shapes).are_same_as(first):
                _refusal("their shapes", name, other, "shapes")()
        return first

    return NodeShapes(name, lambda: same_in_all().frame, read_stored=lambda: same_in_all().stored)

"""Reference plans: where they come from, and whether they suit the ensemble."""

import os
from collections.abc import Mapping
from functools import partial

import numpy as np

from twodelta._formats.options import ReadSettings
from twodelta._frames.labels import to_labels
from twodelta._frames.memory import Labels
from twodelta._pipeline.convert import load
from twodelta._warn import warn
from twodelta.errors import FormatError, PlanError
from twodelta.scores._engine.graph_columns import GraphColumns
from twodelta.scores._execution.sources import ScoredSource


def reference_plan(
    name: str, given: object, settings: ReadSettings, fill: Mapping[str, object]
) -> Labels:
    graph = settings.graph
    if graph is not None and isinstance(given, str):
        if given in graph.columns:
            return _from_column(name, given, GraphColumns(graph, fill))
        if not os.path.exists(given):
            raise KeyError(f"The reference {given!r} is neither a file nor a column of the graph.")
    read_two = partial(load, given, graph=graph, unassigned=settings.unassigned, select=slice(2))
    try:
        plans = read_two()
    except FormatError:
        # The key is first the ensemble's, whose ids may be of another kind.
        if len(settings.key) != 1:
            raise
        plans = read_two(key=settings.key)
    if len(plans) != 1:
        held = "more" if len(plans) else "none"
        raise PlanError(f"The reference {name!r} must be one plan, and it holds {held}.")
    return to_labels(plans[0])


def _from_column(name: str, column: str, columns: GraphColumns) -> Labels:
    """Values that are not labels are numbered in sorted order."""
    codes, values = columns.groups(column)
    if codes.max() == len(values):
        raise PlanError(
            f"The reference {name!r} leaves nodes in no district.", remedy="Fill with a label."
        )
    try:
        labels = to_labels(values)
    except PlanError:
        order = np.argsort([str(value) for value in values])
        labels = to_labels(np.argsort(order))
    return labels[codes]


def check_reference(name: str, plan: Labels, sources: list[ScoredSource]) -> None:
    """Object if the reference is not of a kind with the sources' plans."""
    with_plans = [source for source in sources if source.n_samples]
    if not with_plans:
        return
    first, n_districts = with_plans[0], len(np.unique(plan))
    if len(plan) != first.n_nodes:
        raise PlanError(
            f"The reference {name!r} has {len(plan):,} nodes, but the plans have {first.n_nodes:,}."
        )
    if all(source.n_districts != n_districts for source in with_plans):
        warn(
            f"The reference {name!r} has {n_districts:,} districts and the first plan of "
            f"{first.name} has {first.n_districts:,}, so its percentiles may mean little."
        )

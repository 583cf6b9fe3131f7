"""Reference plans as callers give them: a plan in memory, a column of the graph, or a file."""

import dataclasses
import os
from collections.abc import Mapping
from typing import Any

from twodelta._formats.options import ReadSettings
from twodelta._frames.batches import first_plan_of
from twodelta._frames.memory import Labels
from twodelta._model import ids
from twodelta._model.annotations import Annotations
from twodelta._model.graph import DualGraph
from twodelta._model.labels import LabelParser, has_no_district, is_gap
from twodelta._pipeline.sources import opened, runs_in
from twodelta.errors import FormatError, OptionError, PlanError


@dataclasses.dataclass(frozen=True, eq=False)
class Reference:
    """A plan to compare that is scored on units of its own, such as blocks beside precincts.

    Give it to `score` as a value of `references`. A bundle or an archive that is given as the plan
    or the graph brings the graph and shapes that it holds.

    - `plan`: a plan, a column of its graph, or a file of one plan.
    - `graph`: that of its units, with the columns that the scores name.
    - `shapes`: those of its units, for scores that need shapes.
    """

    plan: object
    graph: object = dataclasses.field(default=None, kw_only=True)
    shapes: object = dataclasses.field(default=None, kw_only=True)

    def __repr__(self) -> str:
        plan, graph, shapes = map(_brief, [self.plan, self.graph, self.shapes])
        return f"Reference({plan}, graph={graph}, shapes={shapes})"


def _brief(given: object) -> str:
    if isinstance(given, str | os.PathLike):
        return repr(os.fspath(given))
    return "None" if given is None else f"<{type(given).__name__}>"


def on_other_units_error(name: str) -> OptionError:
    return OptionError(
        f"The reference {name!r} is on units of its own, and here it has to be on those of the "
        "plans.",
        remedy="First move it to their graph: twodelta convert --onto",
    )


def reference_plans(
    given: Mapping[str, object],
    settings: ReadSettings,
    ensemble: Annotations,
    fill: Mapping[str, object] | None = None,
) -> Annotations:
    """The references and their districts' names, with the node order and labels of the ensemble,
    which was read with these settings."""
    graph = settings.following(ensemble, "the ensemble").graph
    own_settings = ReadSettings(
        graph=graph,
        key=settings.key,
        id_column=settings.id_column,
        district_column=settings.district_column,
        unassigned=ensemble.unassigned,
    )
    plans, all_names = {}, {}
    for name, source in given.items():
        if isinstance(source, Reference):
            raise on_other_units_error(name)
        if graph is not None and isinstance(source, str) and source in graph.columns:
            plan, names = _from_column(
                name, graph, source, (fill or {}).get(source), ensemble.unassigned
            )
        elif graph is not None and isinstance(source, str) and not os.path.exists(source):
            raise KeyError(f"The reference {source!r} is neither a file nor a column of the graph.")
        else:
            plan, names = _from_source(name, source, own_settings)
        if names is None and isinstance(source, str | os.PathLike) and ensemble.label_names:
            names = _numbers_as_names(plan, ensemble.unassigned)
        plans[name] = plan
        if names is not None:
            all_names[name] = list(names)
    lengths = {len(plan) for plan in plans.values()}
    if len(lengths) > 1:
        raise PlanError(f"The references have {min(lengths):,} nodes and {max(lengths):,}.")
    found = Annotations(
        references=plans, reference_names=all_names, label_names=ensemble.label_names
    )
    return found.with_references_labelled_alike().only(["references"])


def _from_source(
    name: str, source: object, settings: ReadSettings
) -> tuple[Labels, list[Any] | None]:
    try:
        return _only_plan(name, source, dataclasses.replace(settings, key=()))
    except (FormatError, PlanError):
        # The key is first the ensemble's, whose ids may be of another kind.
        if len(settings.key) != 1:
            raise
        return _only_plan(name, source, settings)


def _only_plan(
    name: str, source: object, settings: ReadSettings
) -> tuple[Labels, list[Any] | None]:
    first, *others = runs_in(source)
    with opened(first, settings) as plans:
        batches = plans.batches()
        batch = next(batches, None)
        if batch is None or others or batch.n_samples > 1 or next(batches, None) is not None:
            held = "none" if batch is None else "more"
            raise PlanError(f"The reference {name!r} must be one plan, and it holds {held}.")
        plan, annotations = first_plan_of(batch).copy(), plans.annotations()
        own = annotations.unassigned
        if settings.unassigned is None and own is not None and own in plan:
            raise PlanError(
                f"In the reference {name!r} the label {own} means no district, and the ensemble "
                "has no such label.",
                remedy=f"If no district is {own}, give `unassigned={own}`.",
            )
        return plan, annotations.label_names


def _from_column(
    name: str, graph: DualGraph, column: str, filler: object, unassigned: int | None
) -> tuple[Labels, list[Any] | None]:
    """Values mean what they would in a file. If some cannot be labels, all are names."""
    texts: list[str | None] = [ids.as_text(value) for value in graph.values(column)]
    gaps = {text for text in set(texts) if is_gap(text or "")}
    filled = None if filler is None else ids.as_text(filler)
    texts = [filled if text in gaps else text for text in texts]
    if unassigned is None and None in texts:
        node = graph.ids[texts.index(None)]
        raise PlanError(
            f"The reference {name!r} leaves nodes in no district: the column {column!r} has no "
            f"value for {texts.count(None):,} of {len(texts):,} nodes, such as node {node!r:.60}.",
            remedy="To give them a label, use `unassigned=`. Or give them a district with `fill=`.",
        )

    def where(position: int) -> str:
        return f"In the column {column!r}, node {graph.ids[position]!r:.60}"

    parser = LabelParser(f"The column {column!r}", unassigned)
    try:
        return parser(texts, where), parser.names
    except FormatError:
        parser = LabelParser(f"The column {column!r}", unassigned)
        parser.take_all_as_names()
        texts = [None if has_no_district(text, unassigned) else text for text in texts]
        return parser(texts, where), parser.names


def _numbers_as_names(plan: Labels, unassigned: int | None) -> list[Any]:
    """A file's districts 1 and 2 are the "1" and "2" of an ensemble that also has a "1A"."""
    used = set(plan.tolist()) - {unassigned}
    return [label if label in used else None for label in range(int(plan.max()) + 1)]

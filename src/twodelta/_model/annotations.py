"""All that travels with plans and gives them their meaning, as one value.

Whatever changes the plans changes this with the method of the same name. So what a new annotation
does in a selection, a join, a reordering or a relabelling is decided here, once.
"""

import contextlib
from collections.abc import Callable, Collection, Hashable, Mapping, Sequence
from functools import partial
from pathlib import PurePath
from typing import Any, TypedDict, Unpack, cast

import numpy as np
from numpy.typing import NDArray

from twodelta._frames.labels import to_labels
from twodelta._frames.memory import Labels
from twodelta._graph.dual import DualGraph
from twodelta._graph.ids import as_text
from twodelta._model import weights
from twodelta._model.assets import METADATA, PERMUTATION, Asset
from twodelta._model.checkpoints import Checkpoints
from twodelta._model.columns import (
    STEP,
    JoinedColumn,
    StoredColumn,
    district_column,
    split_district_column,
)
from twodelta._model.headings import is_of_weights
from twodelta._model.lazy import Lazy, LazyMapping, loaded
from twodelta._model.runs import Event, Run, new_run, runs_within, shift_runs, take_runs, with_event
from twodelta._model.samples import ENDLESS, Samples
from twodelta._model.shapes import NodeShapes
from twodelta.errors import FormatError, OptionError

_KNOWN_AT_FIRST = frozenset(
    {"graph", "ids", "shapes", "unassigned", "references", "metadata", "assets"}
)
# What a container or a format may have a place for. The metadata is kept as one of the assets.
KINDS = _KNOWN_AT_FIRST | {"label_names", "runs", "columns", "weights", "checkpoints"}

_NAMES_SHOWN = 4
_OLD_SHAPES = "the shapes, which are of other nodes"


class AnnotationParts(TypedDict, total=False):
    """One that is None or left out is absent."""

    graph: DualGraph | Lazy[DualGraph | None] | None
    # Of the nodes, where there is no graph to have them.
    ids: Sequence[Hashable] | Lazy[Sequence[Hashable]] | None
    shapes: NodeShapes | None
    label_names: list[Any] | Lazy[list[Any]] | None  # what label i stands for
    unassigned: int | Lazy[int] | None  # the label that stands for no district
    references: Mapping[str, Labels] | Lazy[Mapping[str, Labels]] | None  # plans to compare with
    # The `label_names` of each reference whose districts have names. They go where it goes.
    reference_names: Mapping[str, list[Any]] | Lazy[Mapping[str, list[Any]]] | None
    runs: list[Run] | Lazy[list[Run]] | None
    columns: Mapping[str, StoredColumn]
    weights: StoredColumn | None  # see _model/weights.py
    # True only of the plans as they were recorded, so any change to those leaves them behind.
    checkpoints: Checkpoints | Lazy[Checkpoints] | None
    assets: Mapping[str, Asset | Lazy[Asset]]  # carried unchanged: the metadata, and any others
    # What was left behind on the way here, and whether the plans mislead without it.
    losses: Mapping[str, bool]


class Annotations:
    """Never changes. A part that lies in a file is read, and checked, when it is asked for.

    `source` is what to call that file in an error.
    """

    def __init__(self, source: str = "", **parts: Unpack[AnnotationParts]) -> None:
        self.source, self._parts = source, parts

    def replace(self, **changes: Unpack[AnnotationParts]) -> "Annotations":
        return Annotations(self.source, **(self._parts | changes))

    # The parts

    @property
    def graph(self) -> DualGraph | None:
        return loaded(self._parts.get("graph"))

    @property
    def ids(self) -> Sequence[Hashable] | None:
        """Of the nodes: the graph's, or else a file's own."""
        graph = self.graph
        return loaded(self._parts.get("ids")) if graph is None else graph.ids

    @property
    def meaningful_ids(self) -> Sequence[Hashable] | None:
        """None also where they were made up as the nodes were reordered, and would mislead."""
        graph = self.graph
        return self.ids if graph is None or graph.renumbering is None else None

    @property
    def shapes(self) -> NodeShapes | None:
        """Its own, or else its graph's. Only the first count among its `kinds`."""
        own, graph = self._own_shapes, self._parts.get("graph")
        # A graph that has yet to be read from its container has none, and so stays unread.
        return graph.shapes if own is None and isinstance(graph, DualGraph) else own

    @property
    def _own_shapes(self) -> NodeShapes | None:
        return self._parts.get("shapes")

    @property
    def label_names(self) -> list[Any] | None:
        return loaded(self._parts.get("label_names"))

    @property
    def unassigned(self) -> int | None:
        return loaded(self._parts.get("unassigned"))

    @property
    def references(self) -> Mapping[str, Labels]:
        return loaded(self._parts.get("references")) or {}

    @property
    def reference_names(self) -> Mapping[str, list[Any]]:
        return loaded(self._parts.get("reference_names")) or {}

    @property
    def runs(self) -> list[Run]:
        return loaded(self._parts.get("runs")) or []

    @property
    def weights(self) -> StoredColumn | None:
        return self._parts.get("weights")

    @property
    def checkpoints(self) -> Checkpoints | None:
        return loaded(self._parts.get("checkpoints"))

    @property
    def columns(self) -> Mapping[str, StoredColumn]:
        return self._parts.get("columns", {})

    @property
    def assets(self) -> Mapping[str, Asset]:
        return LazyMapping(self._parts.get("assets", {}))

    @property
    def metadata(self) -> Any:
        return self.assets[METADATA].json(self.source) if METADATA in self.assets else None

    @property
    def losses(self) -> Mapping[str, bool]:
        return self._parts.get("losses", {})

    def kinds(self) -> set[str]:
        """Which of KINDS there are. Nothing is read."""
        found = {kind for kind in KINDS - {"assets"} if _is_there(self._parts.get(kind))}
        if METADATA in self.assets:
            found.add("metadata")
        if self.assets.keys() - {METADATA}:
            found.add("assets")
        return found

    def with_assets(self, assets: Mapping[str, Asset]) -> "Annotations":
        """They replace any of the same name."""
        return self.replace(assets={**self._parts.get("assets", {}), **assets})

    def updated(self, newer: "Annotations") -> "Annotations":
        """With each part, column and asset of `newer` in place of the one of its name."""
        changes = AnnotationParts(columns={**self.columns, **newer.columns})
        if newer.graph is not None:
            changes["graph"] = newer.graph
        elif newer.ids is not None:
            changes["ids"] = newer.ids
        if "shapes" in newer.kinds():
            changes["shapes"] = newer.shapes
            changes["losses"] = {k: v for k, v in self.losses.items() if k != _OLD_SHAPES}
        if newer.label_names is not None:
            changes["label_names"] = newer.label_names
        if newer.unassigned is not None:
            changes["unassigned"] = newer.unassigned
        if newer.references:
            older = self.references  # of which those that are replaced are never read
            names = [name for name in older if name not in newer.references]
            changes["references"] = {name: older[name] for name in names} | dict(newer.references)
            kept = {k: v for k, v in self.reference_names.items() if k not in newer.references}
            changes["reference_names"] = {**kept, **newer.reference_names}
        if newer.runs:
            changes["runs"] = newer.runs
        if newer.weights is not None:
            changes["weights"] = newer.weights
        if newer.checkpoints is not None:
            changes["checkpoints"] = newer.checkpoints
        return self.replace(**changes).with_assets(newer.assets)

    def only(self, holds: Collection[str]) -> "Annotations":
        """Those of these KINDS."""
        parts = {kind: part for kind, part in self._parts.items() if kind in holds}
        if "references" in holds:
            parts["reference_names"] = self._parts.get("reference_names")
        parts["assets"] = {
            name: asset
            for name, asset in self._parts.get("assets", {}).items()
            if ("metadata" if name == METADATA else "assets") in holds
        }
        return Annotations(self.source, **cast(AnnotationParts, parts))

    def known_at_first(self) -> "Annotations":
        """Those that any source knows before its first plan, and so are stored ahead of it."""
        return self.only(_KNOWN_AT_FIRST)

    def known_at_last(self, n_samples: int) -> "Annotations":
        """The others, for that many samples. A column with no value for any is left out."""
        columns = {name: column.in_memory(n_samples) for name, column in self.columns.items()}
        kept = {name: column for name, column in columns.items() if not column.is_empty()}
        late = self.only(KINDS - _KNOWN_AT_FIRST)
        return late.replace(
            columns=kept,
            weights=self.weights_for(n_samples),
            checkpoints=self.checkpoints_for(n_samples),
        )

    def checkpoints_for(self, n_samples: int) -> Checkpoints | None:
        """The latest that the first samples reach."""
        stored = self.checkpoints
        return None if stored is None else stored.within(n_samples)

    def weights_for(self, n_samples: int) -> StoredColumn | None:
        """Those of the first samples, checked, and read now so that their file can be closed."""
        if self.weights is None or n_samples == 0:
            return None
        self._check_weights(n_samples)
        return self.weights.in_memory(n_samples)

    # Following the plans

    def take(self, samples: Samples, options: Event | None = None) -> "Annotations":
        """For these samples. The runs note them, with the `options` that chose them."""
        taken = {name: column.take(samples) for name, column in self.columns.items()}
        return self.replace(
            columns={name: column for name, column in taken.items() if column is not None},
            weights=None if self.weights is None else self.weights.take(samples),
            runs=Lazy(lambda: take_runs(self._runs_named(self.source), samples, options or {})),
            checkpoints=None,
        )

    def permute(
        self, order: NDArray[np.int64], graph: DualGraph | None, ids: Sequence[Hashable] | None
    ) -> "Annotations":
        """For plans whose position i has the node that was at `order[i]`, or none if that is -1.

        The graph, or else the ids, are in the new order.
        """
        moved = self._on_other_nodes(graph, ids)
        if self._own_shapes is not None and (order < 0).any():
            moved = moved.with_loss(_OLD_SHAPES)
        elif self._own_shapes is not None:
            moved = moved.replace(shapes=self._own_shapes.reordered(order))
        if "references" not in self.kinds():
            return moved

        def move(plan: Labels) -> Labels:
            placed = plan.take(order)
            placed[order < 0] = self.unassigned or 0
            return placed

        def references() -> Mapping[str, Labels]:
            plans = self.references_for([int(np.count_nonzero(order >= 0))])
            return LazyMapping({name: Lazy(partial(move, plan)) for name, plan in plans.items()})

        return moved.replace(references=Lazy(references))

    def with_nodes_of(self, other: "Annotations") -> "Annotations":
        """Its graph, which is not read for that, or else its ids."""
        graph = other._parts.get("graph")  # noqa: SLF001
        return self.replace(graph=graph, ids=other.ids if graph is None else None)

    def onto(self, graph: DualGraph, move: Callable[[str, Labels], Labels]) -> "Annotations":
        """For plans that were moved to a graph of other units, as `move` does to a reference."""
        plans = self.references
        later = {name: Lazy(partial(lambda name: move(name, plans[name]), name)) for name in plans}
        moved = self._on_other_nodes(graph, None).replace(references=LazyMapping(later))
        return moved if self._own_shapes is None else moved.with_loss(_OLD_SHAPES)

    def _on_other_nodes(
        self, graph: DualGraph | None, ids: Sequence[Hashable] | None
    ) -> "Annotations":
        assets = dict(self._parts.get("assets", {}))
        assets.pop(PERMUTATION, None)  # it described the old order
        return self.replace(graph=graph, ids=ids, shapes=None, assets=assets, checkpoints=None)

    def relabel(
        self, label_names: list[Any] | None, new_labels: Sequence[int] | None = None
    ) -> "Annotations":
        """For plans whose districts have other labels now, which stand for these names.

        Label i has become `new_labels[i]`. Without those it differs from plan to plan, so that a
        district's column cannot follow it.
        """
        columns, losses = {}, dict(self.losses)
        for name, column in self.columns.items():
            score, label = split_district_column(name)
            if label is None:
                columns[name] = column
            elif new_labels is not None and label < len(new_labels):
                columns[district_column(score, new_labels[label])] = column
            else:
                losses[f"the columns {score + '[...]'!r}, which go by the old labels"] = False
        return self.replace(
            label_names=label_names, columns=columns, losses=losses, checkpoints=None
        )

    def without_scores(self) -> "Annotations":
        """For plans whose saved scores may no longer hold. A sampler's own columns stay."""
        columns, losses = {}, dict(self.losses)
        for name, column in self.columns.items():
            if column.is_score:
                score, _ = split_district_column(name)
                losses[f"the saved score {score!r}, which has to be computed again"] = False
            else:
                columns[name] = column
        return self.replace(columns=columns, losses=losses)

    def require_no_district_at(self, label: int) -> None:
        """For a label that is about to mean no district."""
        names = self.label_names or []
        if label < len(names) and names[label] is not None:
            raise OptionError(
                f"In {self.source} the label {label} is the district {names[label]!r:.40}.",
                remedy="Give another as `unassigned=`.",
            )

    def with_unassigned(self, label: int) -> "Annotations":
        """That label now means no district, so a reference's named districts make room for it."""
        if self.unassigned is not None or "references" not in self.kinds():
            return self.replace(unassigned=label)

        def in_the_way() -> dict[str, list[Any]]:
            return {
                key: names
                for key, names in self.reference_names.items()
                if label < len(names) and names[label] not in (None, label)
            }

        def references() -> dict[str, Labels]:
            plans = dict(self.references)
            for key in plans.keys() & in_the_way().keys():
                plans[key] = to_labels(plans[key].astype(np.int64) + (plans[key] >= label))
            return plans

        def reference_names() -> dict[str, list[Any]]:
            all_names = dict(self.reference_names)
            for key, names in in_the_way().items():
                all_names[key] = [*names[:label], None, *names[label:]]
            return all_names

        return self.replace(
            unassigned=label, references=Lazy(references), reference_names=Lazy(reference_names)
        )

    def with_source(self, name: str) -> "Annotations":
        """For plans that leave the file of this name, which their runs then remember."""
        return self.replace(runs=Lazy(lambda: self._runs_named(name)))

    def with_history(self, event: Event) -> "Annotations":
        """Something has been done to every run."""

        def runs() -> list[Run]:
            return [with_event(run, event) for run in self._runs_named(self.source)]

        return self.replace(runs=Lazy(runs))

    def _runs_named(self, name: str) -> list[Run]:
        """At least one. Those that were recorded in this very file get its name for a source."""
        runs = self.runs or [new_run(self.metadata)]
        return [run | {"source": run.get("source") or PurePath(name).name} for run in runs]

    def with_loss(self, what: str) -> "Annotations":
        """Of something that the plans can do without."""
        return self.replace(losses={**self.losses, what: False})

    def join(self, parts: Sequence[tuple["Annotations", int]]) -> "Annotations":
        """For these one after another, each with its number of samples. This has what is shared."""
        runs: list[Run] = []
        losses: dict[str, bool] = {}
        start = 0
        for part, n_samples in parts:
            runs += shift_runs(runs_within(part.with_source(part.source).runs, n_samples), start)
            for what, misleads in part.losses.items():
                losses[what] = misleads or losses.get(what, False)
            for name in part.assets.keys() - {METADATA}:
                if self.assets.get(name) != part.assets[name]:
                    losses[f"the asset {name!r} of {part.source}"] = False
            start += n_samples
        names = dict.fromkeys(name for part, _ in parts for name in part.columns)
        columns = {
            name: JoinedColumn([(part.columns.get(name), n_samples) for part, n_samples in parts])
            for name in names
        }
        all_weights = weights.joined_weights([(part.weights, n) for part, n in parts])
        return self.replace(
            runs=runs, columns=columns, weights=all_weights, losses=losses, checkpoints=None
        )

    # What is lost

    def lost_in(self, holds: Collection[str], n_samples: int) -> Collection[str]:
        """What a target with a place for only these KINDS loses, and the plans can do without.

        For the rest see `_ensemble/dropping.py`. A checkpoint says nothing of the plans.
        """
        described = [what for what, misleads in self.losses.items() if not misleads]
        no_place = self.kinds().difference(holds)
        if "graph" in no_place:
            described.append("the graph")
        if "graph" in no_place and "ids" not in holds and PERMUTATION in self.assets:
            described.append("the nodes' first order (converting on the first graph restores it)")
        if "shapes" in no_place:
            described.append("the shapes")
        if "references" in no_place:
            described += [f"the reference {name!r}" for name in self.references]
        if "metadata" in no_place:
            described.append("the metadata")
        if "assets" in no_place:
            described += [f"the asset {name!r}" for name in self.assets if name != METADATA]
        if "runs" in no_place and len(self.runs) > 1:
            described.append("where each run starts")
        if "columns" in no_place:
            described += self._columns_worth_keeping()
        else:
            described += self._short_columns(n_samples)
        return dict.fromkeys(described)

    def misleading_losses(self, holds: Collection[str] = ()) -> Collection[str]:
        """What a result with a place for only these KINDS misleads without. No graph is read."""
        lost: list[str | None] = [what for what, misleads in self.losses.items() if misleads]
        if "label_names" not in holds:
            lost.append(self.describe_names())
        if "weights" not in holds:
            lost.append(self.describe_weights())
        return dict.fromkeys(filter(None, lost))

    def describe_names(self) -> str | None:
        """None if they say no more than the labels do."""
        names = {i: name for i, name in enumerate(self.label_names or ()) if name is not None}
        if all(as_text(name) == str(label) for label, name in names.items()):
            return None
        pairs = [f"{label} is {name!r:.30}" for label, name in names.items()]
        shown = pairs if len(pairs) <= _NAMES_SHOWN else [*pairs[:_NAMES_SHOWN], "..."]
        return f"the labels' names ({', '.join(shown)})"

    def describe_weights(self) -> str | None:
        """None if every sample counts once."""
        with contextlib.suppress(FormatError):  # whoever uses them is told what is wrong
            if self.weights is None or weights.are_all_one(self.weights):
                return None
        return "the samples' weights"

    def columns_like_weights(self) -> list[str]:
        """The names of those that are named as weights are. A saved score is none of them."""
        columns = self.columns
        return [name for name in columns if is_of_weights(name) and not columns[name].is_score]

    def _columns_worth_keeping(self) -> list[str]:
        return [
            f"the column {name!r}"
            for name, column in self.columns.items()
            if name != STEP or not column.only_counts_samples()
        ]

    def _short_columns(self, n_samples: int) -> list[str]:
        described = []
        for name, column in self.columns.items():
            n_values = len(column)
            if n_values < n_samples:
                extent = f" past sample {n_values:,}" if n_values else ""
                described.append(f"the column {name!r}{extent}, which not every sample has")
        return described

    # Checking

    def check(self, n_samples: int, lengths: Collection[int]) -> None:
        """Read every part as a reader would, for that many plans with those numbers of nodes."""

        def stop(error: FormatError) -> None:
            raise error

        self.salvage(n_samples, lengths, on_damage=stop)

    def salvage(
        self, n_samples: int, lengths: Collection[int], on_damage: Callable[[FormatError], None]
    ) -> "Annotations":
        """Without the parts, columns and assets that `check` would refuse."""

        def is_sound(read: Callable[[], object]) -> bool:
            try:
                read()
            except FormatError as error:
                on_damage(error)
                return False
            return True

        sound = self
        if not is_sound(lambda: self.graph_for(lengths)):
            sound = sound.replace(graph=None)
        if "graph" not in self.kinds() and not is_sound(lambda: self._check_ids(lengths)):
            sound = sound.replace(ids=None)
        if not is_sound(lambda: self._check_shapes(lengths)):
            sound = sound.replace(shapes=None)
        if not is_sound(lambda: self.label_names):
            sound = sound.replace(label_names=None)
        if not is_sound(lambda: self.unassigned):
            sound = sound.replace(unassigned=None)
        if not is_sound(lambda: self.references_for(lengths)):
            sound = sound.replace(references=None, reference_names=None)
        if not is_sound(lambda: self.runs):
            sound = sound.replace(runs=None)
        if not is_sound(lambda: self._check_weights(n_samples)):
            sound = sound.replace(weights=None)
        if not is_sound(lambda: self.checkpoints_for(n_samples)):
            sound = sound.replace(checkpoints=None)
        assets = {
            name: asset
            for name, asset in self._parts.get("assets", {}).items()
            if is_sound(partial(self._check_asset, name))
        }
        columns = {
            name: column
            for name, column in self.columns.items()
            if is_sound(partial(column.check, n_samples))
        }
        return sound.replace(assets=assets, columns=columns)

    def _check_asset(self, name: str) -> None:
        self.assets[name].check(self.source)

    def _check_ids(self, lengths: Collection[int]) -> None:
        if (ids := self.ids) is not None:
            self._require_length("The list of ids", len(ids), lengths)

    def _check_shapes(self, lengths: Collection[int]) -> None:
        """Without the extra that reads them, only their checksum is checked."""
        if self.shapes is not None and self.shapes.stored is not None:
            with contextlib.suppress(ImportError):
                self._require_length("The table of shapes", len(self.shapes), lengths)

    def _check_weights(self, n_samples: int) -> None:
        if self.weights is not None:
            n_needed = len(self.weights) if n_samples == ENDLESS else n_samples
            for _ in weights.pieces_of(self.weights, n_needed, self.source):
                pass

    def references_for(self, lengths: Collection[int]) -> Mapping[str, Labels]:
        """The references, refused unless they fit plans of these lengths."""
        references = self.references
        for name, plan in references.items():
            self._require_length(f"The reference {name!r}", len(plan), lengths)
        return references

    def graph_for(self, lengths: Collection[int]) -> DualGraph | None:
        """The graph, refused unless it fits plans of these lengths. 0 stands for no plans."""
        graph = self.graph
        if graph is not None:
            self._require_length("The graph", len(graph), lengths)
        return graph

    def _require_length(self, what: str, n_nodes: int, lengths: Collection[int]) -> None:
        others = set(lengths) - {n_nodes, 0}
        if others:
            raise FormatError(
                f"{what} has {n_nodes:,} nodes, but a plan of {self.source} has {min(others):,}."
            )


def _is_there(part: object) -> bool:
    """Label 0 is there, and nothing is read to find its length."""
    return isinstance(part, int | StoredColumn | NodeShapes) or bool(part)

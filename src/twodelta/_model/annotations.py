"""All that travels with plans and gives them their meaning, as one value.

Whatever changes the plans changes this with the method of the same name. So what a new annotation
does in a selection, a join, a reordering or a relabelling is decided here, once.
"""

from collections.abc import Callable, Collection, Hashable, Mapping, Sequence
from functools import partial
from pathlib import PurePath
from typing import Any, TypedDict, Unpack, cast

from twodelta._model.assets import METADATA, PERMUTATION, Asset
from twodelta._model.columns import (
    STEP,
    Column,
    JoinedColumn,
    district_column,
    split_district_column,
)
from twodelta._model.graph import DualGraph
from twodelta._model.graph_data import differing_data
from twodelta._model.lazy import Lazy, LazyMapping, loaded
from twodelta._model.runs import Run, shift_runs, take_runs
from twodelta.errors import FormatError

# What a container or a format may have a place for. The metadata is kept as one of the assets.
KINDS = frozenset({"graph", "ids", "label_names", "runs", "columns", "metadata", "assets"})

_KNOWN_AT_FIRST = frozenset({"graph", "ids", "metadata", "assets"})
_NAMES_SHOWN = 4


class AnnotationParts(TypedDict, total=False):
    """One that is None or left out is absent."""

    graph: DualGraph | Lazy[DualGraph] | None
    ids: Sequence[Hashable] | None  # of the nodes, where there is no graph to have them
    label_names: list[Any] | Lazy[list[Any]] | None  # what label i stands for
    runs: list[Run] | Lazy[list[Run]] | None
    columns: Mapping[str, Column]
    assets: Mapping[str, Asset | Lazy[Asset]]  # carried unchanged: the metadata, and any others
    # What was left behind on the way here, and whether the plans mislead without it.
    losses: Mapping[str, bool]


class Annotations:
    """Never changes. A part that lies in a file is read, and checked, when it is asked for.

    `source` is what to call that file in an error.
    """

    def __init__(self, source: str = "", **parts: Unpack[AnnotationParts]) -> None:
        self._source, self._parts = source, parts

    def replace(self, **changes: Unpack[AnnotationParts]) -> "Annotations":
        return Annotations(self._source, **(self._parts | changes))

    # The parts

    @property
    def graph(self) -> DualGraph | None:
        return loaded(self._parts.get("graph"))

    @property
    def ids(self) -> Sequence[Hashable] | None:
        """Of the nodes: the graph's, or else a file's own."""
        graph = self.graph
        return self._parts.get("ids") if graph is None else graph.ids

    @property
    def label_names(self) -> list[Any] | None:
        return loaded(self._parts.get("label_names"))

    @property
    def runs(self) -> list[Run]:
        return loaded(self._parts.get("runs")) or []

    @property
    def columns(self) -> Mapping[str, Column]:
        return self._parts.get("columns", {})

    @property
    def assets(self) -> Mapping[str, Asset]:
        return LazyMapping(self._parts.get("assets", {}))

    @property
    def metadata(self) -> Any:
        return self.assets[METADATA].json(self._source) if METADATA in self.assets else None

    @property
    def losses(self) -> Mapping[str, bool]:
        return self._parts.get("losses", {})

    def kinds(self) -> set[str]:
        """Which of KINDS there are. Nothing is read."""
        found = {kind for kind in KINDS - {"assets"} if self._parts.get(kind)}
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
        if newer.label_names is not None:
            changes["label_names"] = newer.label_names
        if newer.runs:
            changes["runs"] = newer.runs
        return self.replace(**changes).with_assets(newer.assets)

    def only(self, holds: Collection[str]) -> "Annotations":
        """Those of these KINDS."""
        parts = {kind: part for kind, part in self._parts.items() if kind in holds}
        parts["assets"] = {
            name: asset
            for name, asset in self._parts.get("assets", {}).items()
            if ("metadata" if name == METADATA else "assets") in holds
        }
        return Annotations(self._source, **cast(AnnotationParts, parts))

    def known_at_first(self) -> "Annotations":
        """Those that any source knows before its first plan, and so are stored ahead of it."""
        return self.only(_KNOWN_AT_FIRST)

    def known_at_last(self, n_samples: int) -> "Annotations":
        """The others, for that many samples. A column with no value for any is left out."""
        columns = {name: column.in_memory(n_samples) for name, column in self.columns.items()}
        kept = {name: column for name, column in columns.items() if not column.is_empty()}
        return self.only(KINDS - _KNOWN_AT_FIRST).replace(columns=kept)

    # Following the plans

    def take(self, samples: range) -> "Annotations":
        """For these samples of the plans, in this order."""
        taken = {name: column.take(samples) for name, column in self.columns.items()}
        columns = {name: column for name, column in taken.items() if column is not None}
        if not self._parts.get("runs"):
            return self.replace(columns=columns)
        return self.replace(columns=columns, runs=Lazy(lambda: take_runs(self.runs, samples)))

    def permute(self, graph: DualGraph | None, ids: Sequence[Hashable] | None) -> "Annotations":
        """For plans whose nodes have been put in the order of this graph, or else of these ids."""
        assets = dict(self._parts.get("assets", {}))
        assets.pop(PERMUTATION, None)  # it described the old order
        return self.replace(graph=graph, ids=ids, assets=assets)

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
        return self.replace(label_names=label_names, columns=columns, losses=losses)

    def with_loss(self, what: str) -> "Annotations":
        """Of something that the plans can do without."""
        return self.replace(losses={**self.losses, what: False})

    def as_run(
        self, name: str, n_samples: int, first: "Annotations", holds: Collection[str] = KINDS
    ) -> "Annotations":
        """What `first.join` keeps of the run with this name, read so that its file can close.

        What grows with the samples is kept only if the target `holds` it.
        """
        losses = dict(self.losses)
        if self._parts.get("graph") and not first.graph:
            losses[f"the graph of {name}"] = False
        elif self.graph and first.graph and (differing := differing_data(self.graph, first.graph)):
            losses[f"the graph's data in {name}, which differs in {differing}"] = False
        for asset_name in self.assets.keys() - {METADATA}:
            if first.assets.get(asset_name) != self.assets[asset_name]:
                losses[f"the asset {asset_name!r} of {name}"] = False
        own_run = {"start": 0, "source": PurePath(name).name, "metadata": self.metadata}
        columns = {}
        if "columns" in holds:
            columns = {key: column.in_memory(n_samples) for key, column in self.columns.items()}
        else:
            losses |= dict.fromkeys(self._columns_worth_keeping(), False)
        return Annotations(runs=self.runs or [own_run], columns=columns, losses=losses)

    def join(self, parts: Sequence[tuple["Annotations", int]]) -> "Annotations":
        """For the runs one after another, of which this is the first and gives graph and assets.

        `parts` has what `as_run` made of each, the first too, and its number of samples.
        """
        runs: list[Run] = []
        losses: dict[str, bool] = {}
        start = 0
        for part, n_samples in parts:
            runs += shift_runs(part.runs, start)
            for what, misleads in part.losses.items():
                losses[what] = misleads or losses.get(what, False)
            start += n_samples
        names = dict.fromkeys(name for part, _ in parts for name in part.columns)
        columns = {
            name: JoinedColumn([(part.columns.get(name), n_samples) for part, n_samples in parts])
            for name in names
        }
        return self.replace(runs=runs, columns=columns, losses=losses)

    # What is lost

    def lost_in(self, holds: Collection[str], n_samples: int) -> dict[str, bool]:
        """`losses`, and what a target with a place for only these KINDS would add to them."""
        lost = self.misleading_losses(holds) | dict(self.losses)
        described = []
        no_place = self.kinds().difference(holds)
        if "graph" in no_place:
            described.append("the graph")
        if "graph" in no_place and "ids" not in holds and PERMUTATION in self.assets:
            described.append(
                "the nodes' first order (to restore it, give the first graph as graph= or --graph)"
            )
        if "ids" in no_place:
            described.append("the nodes' ids")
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
        return dict.fromkeys(described, False) | lost

    def misleading_losses(self, holds: Collection[str] = ()) -> dict[str, bool]:
        """Those of `lost_in` without which the plans mislead. Only the label names are read."""
        lost = {what: True for what, misleads in self.losses.items() if misleads}
        names = self.label_names
        if names and "label_names" not in holds:
            pairs = [f"{label} is {name!r:.30}" for label, name in enumerate(names[:_NAMES_SHOWN])]
            if len(names) > _NAMES_SHOWN:
                pairs.append("...")
            lost[f"the labels' names ({', '.join(pairs)})"] = True
        return lost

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
        if not is_sound(lambda: self.label_names):
            sound = sound.replace(label_names=None)
        if not is_sound(lambda: self.runs):
            sound = sound.replace(runs=None)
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
        self.assets[name].check(self._source)

    def graph_for(self, lengths: Collection[int]) -> DualGraph | None:
        """The graph, refused unless it fits plans of these lengths. 0 stands for no plans."""
        graph = self.graph
        if graph is None:
            return None
        others = set(lengths) - {len(graph), 0}
        if others:
            raise FormatError(
                f"The graph has {len(graph):,} nodes, "
                f"but a plan of {self._source} has {min(others):,}."
            )
        return graph

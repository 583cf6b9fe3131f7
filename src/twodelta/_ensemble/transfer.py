"""Plans on their way from runs to a file, through the stages that change them."""

import contextlib
import os
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from typing import IO, Any, Self

from numpy.typing import ArrayLike

from twodelta._ensemble import dropping, relabelling, saved_scores
from twodelta._ensemble.door import open_runs
from twodelta._ensemble.references import as_references
from twodelta._ensemble.reshape.reorder import reordered
from twodelta._ensemble.runs import Runs
from twodelta._ensemble.units import UnitOptions, on_other_units
from twodelta._ensemble.writing import WriterOptions, additions
from twodelta._formats.appending import check_appending
from twodelta._formats.ensemble import Ensemble
from twodelta._formats.opening import is_file
from twodelta._formats.options import ReadOptions
from twodelta._formats.table import target_of
from twodelta._io import PathOrFile, is_same_file
from twodelta._io.location import Location
from twodelta._io.replace import write_whole
from twodelta._matching.indexes import by_sample
from twodelta._matching.labels import references_in
from twodelta._matching.selection import Select, Selection, Thinning
from twodelta._model.annotations import Annotations
from twodelta._model.assets import METADATA
from twodelta._model.column_values import as_dict
from twodelta._model.columns import columns_from
from twodelta._model.headings import refuse_weights_as_column
from twodelta._model.lazy import Lazy
from twodelta._model.permutation import record_of_moves
from twodelta._model.runs import without_metadata
from twodelta._model.weights import weights_from
from twodelta._runtime.warn import warn
from twodelta._store import containers
from twodelta.errors import FormatError, OptionError, PlanError

_MOST_LOSSES_LISTED = 12


@dataclass(frozen=True)
class Reshaping:
    """The options that change the plans, in the order in which they apply."""

    thinning: Thinning
    selection: Selection | None
    units: UnitOptions | None
    relabel: str | None
    reorder: str | None

    @classmethod
    def parse(
        cls,
        burn_in: int | None,
        thin: int | None,
        select: Select,
        onto: object,
        by: str | None,
        majority: str | None,
        relabel: str | None,
        reorder: str | None = None,
    ) -> Self:
        relabelling.check_method(relabel)
        thinning, selection = Thinning.of(burn_in, thin), Selection.of_option(select)
        return cls(thinning, selection, UnitOptions.parse(onto, by, majority), relabel, reorder)


class Transfer:
    """All that can be checked without the graph is, when it is made.

    `option` is what the caller knows the target's format as.
    """

    def __init__(
        self,
        sources: list[Any],
        file: PathOrFile,
        writing: WriterOptions,
        changes: Reshaping,
        drop: frozenset[str],
        option: str,
    ) -> None:
        self._drop = drop
        self._sources, self._file, self._writing, self._changes = sources, file, writing, changes
        settings, threads = writing.settings, writing.encoding.threads
        if threads is not None and any(map(_reads_with_threads, sources)):
            settings = replace(settings, encoding=replace(settings.encoding, threads=None))
            self.target = target_of(file, settings, option).with_threads_if_any_use(threads)
        else:
            self.target = target_of(file, settings, option)
        if changes.reorder is not None:
            self.require_place("graph", "a new node order")
        for kind in sorted(writing.added_kinds):
            self.require_place(kind)

    def require_place(self, kind: str, what: str = "") -> None:
        if kind not in self.target.holds:
            problem = f"{self.target.name} has no place for {what or kind + '='}."
            raise OptionError(problem, remedy=containers.advice_for(kind))

    def run(
        self,
        reading: ReadOptions,
        *,
        overwrite: bool,
        columns: Mapping[str, ArrayLike] | None = None,
        weights: ArrayLike | None = None,
        needs_use_for_graph: bool = False,
    ) -> None:
        """`columns` and `weights` are for all the samples of a lone source.

        `needs_use_for_graph` refuses one that would be neither stored nor joined to the plans.
        """
        if columns is not None:
            self.require_place("columns")
        if weights is not None and "weights" not in self._drop:
            self.require_place("weights")
        # Once the target is locked, a source that is the same file would pass for a live run.
        sources = [
            Location(each) if is_same_file(each, self._file) else each for each in self._sources
        ]

        def write(file: IO[bytes]) -> Collection[str]:
            with open_runs(sources, reading) as runs:
                is_idle = runs.sources[0].own.ids is None and "ids" not in self.target.holds
                if needs_use_for_graph and reading.graph is not None and is_idle:
                    self.require_place("graph")
                if columns is not None or weights is not None:
                    runs = self._with_values(runs, as_dict(columns), weights)
                return self._write(runs, reading, file)

        warn_of_losses(write_whole(self._file, write, overwrite=overwrite), self.target.name)

    def _with_values(
        self, runs: Runs, columns: Mapping[str, ArrayLike], weights: ArrayLike | None
    ) -> Runs:
        runs.count_samples()
        [source] = runs.sources
        if self.target.container is not None:
            self.target.container.check_room_for_columns(len(columns) + int(weights is not None))

        def in_order(given: Any, what: str) -> Any:
            return by_sample(runs.beside_rows(given, what), what)

        if weights is None and source.annotations.weights is None:
            refuse_weights_as_column(columns, "weights=")
        columns = {name: in_order(each, f"the column {name!r}") for name, each in columns.items()}
        source.added = Annotations(columns=columns_from(columns, source.n_known))
        if weights is not None:
            column = weights_from(in_order(weights, "the weights"), source.n_known)
            source.added = source.added.replace(weights=column)
        return replace(runs, header=runs.header.updated(source.added))

    def _write(self, runs: Runs, reading: ReadOptions, file: IO[bytes]) -> Collection[str]:
        """Returns what was left behind."""
        changes, first = self._changes, runs.sources[0]
        target = self.target.encoded_like(first.file.encoding)
        if "references" in target.holds:
            first.read_to_its_end()
        runs = runs.select(changes.thinning, changes.selection)
        has_weights = any(source.annotations.weights is not None for source in runs.sources)
        if "weights" not in self._drop and (has_weights or "columns" not in target.holds):
            runs.refuse_weights_in_columns()  # which the copy would lose, or hide
        plans = self._reshaped(runs, reading)
        if "weights" not in target.holds:
            plans = dropping.with_weights_known(plans, is_selection=changes.selection is not None)
        format, plans = target.format_for(plans)
        # Other tools may tell runs apart, but none would heed a doubt in their history.
        holds = format.holds if format.container else format.holds - {"runs"}
        if not any(source.file.is_file for source in runs.sources):
            holds |= {"ids"}  # the caller has them at hand, and their order
        dropping.require_place(plans.header, holds, target.name)
        if is_file(self._sources[0]) and changes.relabel is None and target.has_deltas:
            plans = relabelling.suggest_matching(plans)
        check_appending(file, target, format)
        target.write(file, plans, format)
        annotations = plans.finish()
        if format.container is None and plans.header.weights is None:
            holds -= {"weights"}  # which a text file may begin to give after its first plans
        dropping.require_place(annotations, holds, target.name)
        if reading.graph is not None or changes.units is not None:  # so the caller has it still
            annotations = annotations.replace(graph=None)
        return annotations.lost_in(format.holds, len(runs.chosen().samples))

    def _reshaped(self, runs: Runs, reading: ReadOptions) -> Ensemble:
        changes, first, drop, holds = self._changes, runs.sources[0], self._drop, self.target.holds
        plans = runs.ensemble(keeps_runs="runs" in holds, keeps_weights="weights" not in drop)
        is_named = isinstance(self._sources[0], str | os.PathLike)
        if len(runs.sources) == 1 and is_named and "runs" not in first.file.holds:
            # A file that keeps its own record of runs needs none to be begun for a mere copy.
            plans = plans.changed(lambda own: own.with_source(first.name))
        if changes.units is not None:
            plans = on_other_units(plans, changes.units)
        added = Annotations()
        if self._writing.added_kinds:
            added = self._additions(plans, runs.options if changes.units is None else reading)
            runs.check_order_on(added.shapes if changes.units is None else None)
            plans = plans.changed(lambda own: own.updated(added))
        if "columns" in holds and (
            changes.units is not None
            or "graph" not in holds
            or ("unassigned" in drop and plans.header.unassigned is not None)
            or saved_scores.are_outdated(runs, added)
        ):
            plans = plans.changed(Annotations.without_scores)
        if changes.relabel is not None:
            would_store_names = "label_names" in holds and "names" not in drop
            plans = relabelling.relabelled(plans, changes.relabel, would_store_names)
        if changes.reorder is not None:
            plans = reordered(plans, changes.reorder)
        if METADATA in self._writing.settings.annotations.assets:
            plans = plans.changed(
                lambda own: own.with_assets(record_of_moves(own.assets, own.source))
            )
            if len(runs.sources) == 1:
                plans = plans.changed(_without_copies_of_metadata)
        if "ids" in drop and "graph" not in holds:  # or a table would get the graph's
            plans = plans.changed(lambda own: own.replace(graph=None))
        return plans.changed(lambda own: dropping.without(own, drop))

    def _additions(self, plans: Ensemble, reading: ReadOptions) -> Annotations:
        added = additions(self._writing, plans.header, reading)
        if added.shapes is not None:
            added.shapes.require_length(plans.n_nodes)
        try:
            Annotations(plans.name, references=added.references).references_for([plans.n_nodes])
        except FormatError as error:
            raise PlanError(error.problem) from None
        return as_references(references_in(added, plans.header)).replace(shapes=added.shapes)


def _without_copies_of_metadata(own: Annotations) -> Annotations:
    """For a copy that replaces it."""
    return own.replace(runs=Lazy(lambda: without_metadata(own.runs, lambda it: it == own.metadata)))


def _reads_with_threads(source: object) -> bool:
    """Whether it is a path whose container can be decoded on several."""
    if not isinstance(source, str | os.PathLike) or not os.path.isfile(source):
        return False
    with contextlib.closing(Location(source)) as location:
        return containers.by_content(location).reads_with_threads


def warn_of_losses(losses: Collection[str], where: str) -> None:
    listed = sorted(losses)
    if len(listed) > _MOST_LOSSES_LISTED:
        listed = [*listed[:_MOST_LOSSES_LISTED], f"{len(listed) - _MOST_LOSSES_LISTED:,} more"]
    if listed:
        warn(f"Left behind on the way to {where}: {'; '.join(listed)}.")

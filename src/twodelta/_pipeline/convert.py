"""twodelta.load, save and convert."""

import os
from collections.abc import Callable, Collection, Iterator, Mapping
from typing import IO, Any, SupportsIndex, TypedDict, Unpack

from numpy.typing import ArrayLike

from twodelta._api.options import WriterOptions
from twodelta._codecs.encoding import EncodingOptions, checked_threads
from twodelta._formats.ensemble import Annotated, Ensemble, Progress, Stage
from twodelta._formats.options import ReadingOptions, ReadSettings, read_settings
from twodelta._formats.spool import counted
from twodelta._formats.target import Target, target_of
from twodelta._frames.batches import Batch
from twodelta._frames.memory import Labels, empty_plans
from twodelta._io import PathOrFile, is_same_file
from twodelta._io.location import Location
from twodelta._io.replace import write_whole
from twodelta._model.annotations import Annotations
from twodelta._model.column_values import as_dict
from twodelta._model.columns import columns_from
from twodelta._model.selection import Selection, Thinning
from twodelta._model.weights import weights_from
from twodelta._options import refuse_unknown
from twodelta._pipeline import relabelling
from twodelta._pipeline.additions import additions
from twodelta._pipeline.joining import joined
from twodelta._pipeline.losses import warn_of_losses
from twodelta._pipeline.reordering import Reordered
from twodelta._pipeline.selecting import selected, thinned
from twodelta._pipeline.sources import is_file, reads_with_threads, runs_in
from twodelta._pipeline.units import OnOtherUnits, UnitOptions
from twodelta._store import containers
from twodelta.errors import FormatError, OptionError, PlanError


class _ReshapingOptions(TypedDict, total=False):
    burn_in: int | None
    thin: int | None
    select: slice | SupportsIndex | ArrayLike | None
    onto: object
    by: str | None
    majority: str | None
    relabel: str | None


class _LoadOptions(ReadingOptions, _ReshapingOptions, total=False):
    threads: int | None


class _SaveOptions(_ReshapingOptions, total=False):
    variant: str | None
    checkpoint_every: int | None
    level: int | None
    threads: int | None
    stream: str | None
    graph: object
    metadata: object
    assets: Mapping[str, bytes] | None
    references: Mapping[str, object] | None
    shapes: object
    crs: object
    unassigned: int | None
    container: str | None
    node_order: str | None
    reorder: str | None


class _ConvertOptions(_SaveOptions, _LoadOptions, total=False):
    pass


def load(source: object, **options: Unpack[_LoadOptions]) -> Labels:
    """Return every sample of a source, as a uint16 array of (samples, nodes).

    `source` is a path or a binary file in any format, a `Reader`, or plans in memory; or a list of
    these, which are runs to be joined. A warning says so if weights or names are left behind.

    How to read it:

    - `format`: the source's, where its content and suffix do not tell.
    - `graph`: whatever `Graph.load` takes. Plans come in its node order, and those that name their
      nodes are joined to it on id.
    - `node_order`: "sorted" if a file without ids has the nodes by sorted id; "file" by default.
    - `key`: the graph's column, or for an Atlas its columns, with the file's ids.
    - `id_column`, `district_column`: a table's headings, where they leave doubt.
    - `unassigned`: the label that means no district, for nodes that a file leaves without one.
    - `recover`: read the whole plans of a torn file, with a warning.
    - `threads`: how many blocks of an archive to decode at once.

    What to do with the plans, in this order:

    - `burn_in`, `thin`: drop each run's first samples, and keep every so many of the rest.
    - `select`: among all that are left, a slice, one index, indices in any order, or a mask.
      It counts through all the runs, whereas a slice in `score` counts within each.
    - `onto`: a finer or a coarser graph to move the plans to, such as from precincts to blocks.
    - `by`: with `onto`, the finer graph's column that names each node's unit in the coarser one.
    - `majority`: with `onto`, the finer graph's column of population. A unit that a plan splits
      then goes to the district with most of its people, and is no error.
    - `relabel`: "match" gives each district the label of the one that it most overlaps in the plan
      before. "first-seen" numbers the districts from 1, in node order.
    """
    refuse_unknown("load", options, _LoadOptions)
    reshaping = _Reshaping(options)
    with joined(
        runs_in(source), read_settings(options), reshaping.thinning, holds=()
    ) as source_plans:
        plans = reshaping.apply(source_plans)
        array = _array_of(plans)
        losses = plans.annotations().misleading_losses()
    warn_of_losses(losses, "an array")
    return array


def save(
    path: PathOrFile,
    plans: object,
    *,
    format: str | None = None,
    overwrite: bool = True,
    columns: Mapping[str, ArrayLike] | None = None,
    weights: ArrayLike | None = None,
    **options: Unpack[_SaveOptions],
) -> None:
    """Write plans that are in memory to a file, which is replaced whole or not at all.

    - `path`: a path, whose suffix picks the format, or a binary file object.
    - `plans`: a 2-D array or a data frame with a row for each plan, an iterable of plans, or one
      plan. A dict, a Series or a GerryChain Partition is joined to `graph` on id.
    - `format`: the target's, in place of the suffix.
    - `overwrite`: False to refuse a file that exists.
    - `columns`: a mapping from names to one integer for each plan.
    - `weights`: one number for each plan, which says how much it counts.

    The other options are those of `convert`. Give columns and weights for all the plans: `burn_in`,
    `thin` and `select` choose among them too.
    """
    refuse_unknown("save", options, _SaveOptions)
    if is_file(plans):
        raise TypeError("save takes the path first and then plans; convert takes two files.")
    target = _target(path, format, options, "format")
    if options.get("graph") is not None and not ("graph" in target.holds or "ids" in target.holds):
        raise _no_place(target, "graph=", "graph")
    if columns is not None and "columns" not in target.holds:
        raise _no_place(target, "columns=", "columns")
    if weights is not None and "weights" not in target.holds:
        raise _no_place(target, "weights=", "weights")
    _transfer([plans], path, target, overwrite, options, columns=columns, weights=weights)


def convert(
    source: object,
    target: PathOrFile,
    *,
    to: str | None = None,
    overwrite: bool = False,
    **options: Unpack[_ConvertOptions],
) -> None:
    """Stream plans from any format to another. The target appears whole or not at all.

    - `source`: as for `load`. A list of runs is joined.
    - `target`: a path, whose suffix picks the format, or a binary file object.
    - `to`: the target's format, in place of the suffix.
    - `overwrite`: True to replace a file that exists.
    - `reorder`: "cluster", "rcm" or a column of the graph; sorts the nodes of a bundle or an
      archive.
    - `level`, `threads`: also for a target that ends in .gz, .bz2 or .xz.

    The other options are those of `load` and of a writer; see `twodelta.open`. The graph, names,
    weights, references and the rest follow the plans, and one warning lists what the target has no
    place for.
    """
    refuse_unknown("convert", options, _ConvertOptions)
    convert_runs(runs_in(source), target, to, overwrite, options)


def convert_runs(
    sources: list[Any],
    file: PathOrFile,
    to: str | None,
    overwrite: bool,
    options: Mapping[str, Any],
    on_open: Callable[[Progress], None] | None = None,
) -> None:
    """`on_open` is given the means to follow the work, once the first source is open."""
    if options.get("threads") is not None and any(map(reads_with_threads, sources)):
        target = _target(file, to, {**options, "threads": None}, "to")
        target = target.with_threads_if_any_use(checked_threads(options["threads"]))
    else:
        target = _target(file, to, options, "to")
    _transfer(sources, file, target, overwrite, options, on_open=on_open)


class _Reshaping:
    """The options that change the plans: checked before any file is opened, and applied in turn."""

    def __init__(self, options: Mapping[str, Any]) -> None:
        self.thinning = Thinning.of(options)  # which comes first, as each run is opened
        self.selection = Selection.of_option(options.get("select"))
        self.relabel: str | None = options.get("relabel")
        self.reorder: str | None = options.get("reorder")
        relabelling.check_method(self.relabel)
        self.units = UnitOptions.of(options)

    def apply(
        self,
        plans: Ensemble,
        holds: Collection[str] = (),
        add: Callable[[Ensemble], Ensemble] | None = None,
    ) -> Ensemble:
        if self.selection is not None:
            plans = selected(plans, self.selection)
        if self.units is not None:
            plans = OnOtherUnits(plans, self.units)
        if add is not None:
            plans = add(plans)
        if self.relabel is not None:
            plans = relabelling.Relabelled(plans, self.relabel, holds)
        if self.reorder is not None:
            plans = Reordered(plans, self.reorder)
        return plans


def _target(file: PathOrFile, named: str | None, options: Mapping[str, Any], option: str) -> Target:
    if named and options.get("container") not in (None, named):
        raise OptionError(f"{option}= and container= disagree.")
    names = "variant", "checkpoint_every", "level", "threads", "stream"
    # graph= and unassigned= are the source's options here, and reach the target with the plans.
    writing = WriterOptions(
        container=named or options.get("container"),
        encoding=EncodingOptions(**{name: options.get(name) for name in names}),
        metadata=options.get("metadata"),
        assets=options.get("assets"),
    )
    return target_of(file, writing.settings, option)


def _no_place(target: Target, what: str, kind: str) -> OptionError:
    return OptionError(f"{target.name} has no place for {what}. {containers.advice_for(kind)}")


def _transfer(
    sources: list[Any],
    file: PathOrFile,
    target: Target,
    overwrite: bool,
    options: Mapping[str, Any],
    *,
    columns: Mapping[str, ArrayLike] | None = None,
    weights: ArrayLike | None = None,
    on_open: Callable[[Progress], None] | None = None,
) -> None:
    reshaping = _Reshaping(options)
    if reshaping.reorder is not None and "graph" not in target.holds:
        raise _no_place(target, "a new node order", "graph")
    settings = read_settings(options)
    added = WriterOptions(
        references=options.get("references"), shapes=options.get("shapes"), crs=options.get("crs")
    )
    if unwanted := added.added_kinds - target.holds:
        raise _no_place(target, f"{min(unwanted)}=", min(unwanted))
    # Once the target is locked, a source that is the same file would pass for a live run.
    sources = [Location(each) if is_same_file(each, file) else each for each in sources]

    def write(out: IO[bytes]) -> dict[str, bool]:
        # Columns and weights are given for all the plans, so they are thinned with them.
        has_values = columns is not None or weights is not None
        thinning = Thinning() if has_values else reshaping.thinning
        with joined(sources, settings, thinning, target.holds) as plans:
            if on_open:
                on_open(plans.progress)
            encoded = target.encoded_like(plans)
            if has_values:
                plans = thinned(_with_values(plans, columns, weights, encoded), reshaping.thinning)
            if len(sources) == 1 and isinstance(sources[0], str | os.PathLike | Location):
                plans = _with_source(plans)
            plans = reshaping.apply(
                plans, encoded.holds, lambda own: _with_additions(own, added, settings)
            )
            _refuse_text_labels(plans, encoded)
            if is_file(sources[0]) and reshaping.relabel is None and encoded.has_deltas:
                relabelling.suggest_matching(plans)
            format = encoded.format_for(plans)
            encoded.write(out, plans, format)
            annotations = plans.annotations()
            # The caller has such a graph still, and so the ids.
            if settings.graph is not None or reshaping.units is not None:
                annotations = annotations.replace(graph=None, ids=None)
            return annotations.lost_in(format.holds, plans.n_samples_read)

    warn_of_losses(write_whole(file, write, overwrite=overwrite), target.name)


def _refuse_text_labels(plans: Ensemble, target: Target) -> None:
    """As a writer does: a container is what gets kept, and the numbers alone would mislead."""
    if target.container is None or "label_names" in target.holds:
        return
    plans.first_batch()  # joined runs bring their names with their plans
    names = [name for name in plans.annotations().label_names or () if name is not None]
    if names:
        raise PlanError(
            f"{target.name} has no place for text labels such as {names[0]!r:.40}.",
            remedy=f"{containers.advice_for('label_names')} Or number the districts with "
            "`relabel='first-seen'`.",
        )


def _with_values(
    plans: Ensemble,
    columns: Mapping[str, ArrayLike] | None,
    weights: ArrayLike | None,
    target: Target,
) -> Ensemble:
    """save's columns= and weights=."""
    plans, n_samples = counted(plans)
    given = as_dict(columns)
    if target.container is not None:
        target.container.check_room_for_columns(len(given) + int(weights is not None))
    added = Annotations(
        columns=columns_from(given, n_samples),
        weights=None if weights is None else weights_from(weights, n_samples),
    )
    return Annotated(plans, lambda own: own.updated(added))


def _with_additions(plans: Ensemble, options: WriterOptions, reading: ReadSettings) -> Ensemble:
    if not options.added_kinds:
        return plans
    n_nodes = plans.n_nodes()  # the first plan may bring the labels' names
    added = additions(options, plans.annotations(), reading)
    if added.shapes is not None:
        added.shapes.require_length(n_nodes)
    try:
        Annotations(plans.name, references=added.references).references_for([n_nodes])
    except FormatError as error:
        raise PlanError(error.problem) from None
    return Annotated(plans, lambda own: own.updated(added))


def _with_source(plans: Ensemble) -> Ensemble:
    """A file that keeps its own record of runs needs none to be begun for a mere copy."""
    store = plans.store()
    if store is not None and "runs" in store.container.holds:
        return plans
    return Annotated(plans, lambda own: own.with_source(plans.name))


def _array_of(plans: Ensemble) -> Labels:
    if plans.count() is None:
        plans = _WhileTheyFit(plans)
    plans, n_samples = counted(plans)
    array, n_filled = empty_plans(n_samples, plans.n_nodes()), 0
    for rows in plans.rows():
        array[n_filled : n_filled + len(rows)] = rows
        n_filled += len(rows)
    return array if n_filled == n_samples else array[:n_filled]


class _WhileTheyFit(Stage):
    """Stops a source of unknown length once its plans could not make one array."""

    def __init__(self, source: Ensemble) -> None:
        super().__init__(source, self._checked())

    def _checked(self) -> Iterator[Batch]:
        n_known_to_fit = 0
        for batch in self.source.batches():
            n_samples = self.source.n_samples_read
            if n_samples > 1.25 * n_known_to_fit:
                empty_plans(n_samples, self.source.n_nodes())  # untouched pages cost nothing
                n_known_to_fit = n_samples
            yield batch

"""twodelta.load, save and convert."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from numpy.typing import ArrayLike

from twodelta._containers.encoding import EncodingOptions
from twodelta._ensemble.door import open_runs, sources_in
from twodelta._ensemble.dropping import parse_drop
from twodelta._ensemble.references import Reference
from twodelta._ensemble.relabelling import relabelled
from twodelta._ensemble.transfer import Reshaping, Transfer, warn_of_losses
from twodelta._ensemble.units import on_other_units
from twodelta._ensemble.writing import WriterOptions
from twodelta._formats.ensemble import Ensemble
from twodelta._formats.opening import is_file
from twodelta._formats.options import ReadOptions
from twodelta._formats.spool import complete
from twodelta._frames.batches import Batch
from twodelta._frames.memory import Labels, empty_plans
from twodelta._io import PathOrFile, is_same_file
from twodelta._io.inputs import refuse_inputs
from twodelta._io.progress import progress_bar
from twodelta._matching.selection import Select
from twodelta._runtime.options import advising_own_options
from twodelta.errors import OptionError


@advising_own_options
def load(
    source: object,
    *,
    format: str | None = None,
    graph: object = None,
    node_order: str | None = None,
    key: str | Sequence[str] | None = None,
    id_column: str | None = None,
    district_column: str | None = None,
    unassigned: int | None = None,
    recover: bool = False,
    threads: int | None = None,
    burn_in: int | None = None,
    thin: int | None = None,
    select: Select = None,
    onto: object = None,
    by: str | None = None,
    majority: str | None = None,
    relabel: str | None = None,
) -> Labels:
    """Return every sample of a source, as a uint16 array of (samples, nodes).

    `source` is a path or a binary file in any format, a `Reader`, or plans in memory; or a list of
    these, which are runs to be joined. A warning says so if weights or names are left behind.

    How to read it:

    - `format`: the source's, where its content and suffix do not tell.
    - `graph`: whatever `Graph.load` takes. Plans come in its node order, and those that name their
      nodes are joined to it on id.
    - `node_order`: "file" or "sorted", if plans without ids have the nodes as the graph lists them
      or by sorted id. Left out it is "file", and a first plan that is scattered is refused.
    - `key`: the graph's column, or for an Atlas its columns, with the file's ids.
    - `id_column`, `district_column`: a table's headings, where they leave doubt.
    - `unassigned`: the label that means no district, for nodes that a file leaves without one.
    - `recover`: read the whole plans of a torn file, or plans that are in doubt, with a warning.
    - `threads`: how many blocks of an archive to decode at once.

    What to do with the plans, in this order:

    - `burn_in`, `thin`: drop each run's first samples, and keep every so many of the rest.
    - `select`: among all that are left, a slice, one index, indices in any order, or a mask.
    - `onto`: a finer or a coarser graph to move the plans to, such as from precincts to blocks.
    - `by`: with `onto`, the finer graph's column that names each node's unit in the coarser one.
      It is matched, as text, to that graph's column of the same name, to its ids, or to the one
      other column that fits.
    - `majority`: with `onto`, the finer graph's column of population. A unit that a plan splits
      then goes to the district with most of its people, and is no error. Negative counts, as an
      adjustment for prisoners leaves, are added as they are. An unassigned node splits nothing and
      joins its unit's district, which needs `majority` only if it has people.
    - `relabel`: "match" gives each district the label of the one that it most overlaps in the plan
      before. "first-seen" numbers the districts from 1, in node order.
    """
    changes = Reshaping.parse(burn_in, thin, select, onto, by, majority, relabel)
    reading = ReadOptions.parse(
        format, graph, node_order, key, id_column, district_column, unassigned, recover, threads
    )
    with open_runs(sources_in(source), reading) as runs:
        plans = runs.select(changes.thinning, changes.selection).ensemble()
        if changes.units is not None:
            plans = on_other_units(plans, changes.units)
        if changes.relabel is not None:
            plans = relabelled(plans, changes.relabel, would_store_names=False)
        if plans.count() is None:
            plans = replace(plans, batches=_while_they_fit(plans))
        plans, n_samples = complete(plans)
        array, n_filled = empty_plans(n_samples, plans.n_nodes), 0
        for rows in plans.rows():
            array[n_filled : n_filled + len(rows)] = rows
            n_filled += len(rows)
        losses = plans.header.misleading_losses()
    warn_of_losses(losses, "an array")
    return array if n_filled == n_samples else array[:n_filled]


def _while_they_fit(plans: Ensemble) -> Iterator[Batch]:
    """Stops a source of unknown length once its plans could not make one array."""
    n_samples = n_known_to_fit = 0
    for batch in plans.batches:
        n_samples += batch.n_samples
        if n_samples > 1.25 * n_known_to_fit:
            empty_plans(n_samples, plans.n_nodes)  # untouched pages cost nothing
            n_known_to_fit = n_samples
        yield batch


@advising_own_options
def save(
    path: PathOrFile,
    plans: object,
    *,
    format: str | None = None,
    overwrite: bool = False,
    columns: Mapping[str, ArrayLike] | None = None,
    weights: ArrayLike | None = None,
    graph: object = None,
    node_order: str | None = None,
    key: str | None = None,
    unassigned: int | None = None,
    burn_in: int | None = None,
    thin: int | None = None,
    select: Select = None,
    onto: object = None,
    by: str | None = None,
    majority: str | None = None,
    relabel: str | None = None,
    reorder: str | None = None,
    drop: str | Sequence[str] | None = None,
    container: str | None = None,
    variant: str | None = None,
    checkpoint_every: int | None = None,
    level: int | None = None,
    threads: int | None = None,
    stream: str | None = None,
    metadata: object = None,
    assets: Mapping[str, bytes] | None = None,
    references: Mapping[str, object] | None = None,
    shapes: object = None,
    crs: object = None,
) -> None:
    """Write plans that are in memory to a file, which appears whole or not at all.

    - `path`: a path, whose suffix picks the format, or a binary file object.
    - `plans`: a 2-D array or a data frame with a row for each plan, an iterable of plans, or one
      plan. A dict, a Series or a GerryChain Partition is joined to `graph` on id.
    - `format`: the target's, in place of the suffix.
    - `overwrite`: True to replace a file that exists.
    - `columns`: a mapping from names to one number for each plan. A column is int64 or float64,
      as its first value is.
    - `weights`: one number for each plan, which says how much it counts.

    The other options are those of `convert`. Give columns and weights for all the plans: `burn_in`,
    `thin` and `select` choose among them too. Beside a data frame whose rows were sorted or
    filtered, pandas objects must have that frame's index.
    """
    if is_file(plans):
        raise TypeError("save takes the path first and then plans; convert takes two files.")
    writing = WriterOptions(
        container=_one_format(format, container, "format"),
        encoding=EncodingOptions(
            variant=variant,
            checkpoint_every=checkpoint_every,
            level=level,
            threads=threads,
            stream=stream,
        ),
        metadata=metadata,
        assets=assets,
        references=references,
        shapes=shapes,
        crs=crs,
    )
    changes = Reshaping.parse(burn_in, thin, select, onto, by, majority, relabel, reorder)
    _refuse_replacing(path, [], [graph, onto, shapes], references)
    transfer = Transfer([plans], path, writing, changes, parse_drop(drop), "format")
    reading = ReadOptions.parse(
        None, graph, node_order, key, None, None, unassigned, False, crs=crs
    )
    transfer.run(
        reading, overwrite=overwrite, columns=columns, weights=weights, needs_use_for_graph=True
    )


@advising_own_options
def convert(
    source: object,
    target: PathOrFile,
    *,
    to: str | None = None,
    overwrite: bool = False,
    format: str | None = None,
    graph: object = None,
    node_order: str | None = None,
    key: str | Sequence[str] | None = None,
    id_column: str | None = None,
    district_column: str | None = None,
    unassigned: int | None = None,
    recover: bool = False,
    burn_in: int | None = None,
    thin: int | None = None,
    select: Select = None,
    onto: object = None,
    by: str | None = None,
    majority: str | None = None,
    relabel: str | None = None,
    reorder: str | None = None,
    drop: str | Sequence[str] | None = None,
    container: str | None = None,
    variant: str | None = None,
    checkpoint_every: int | None = None,
    level: int | None = None,
    threads: int | None = None,
    stream: str | None = None,
    metadata: object = None,
    assets: Mapping[str, bytes] | None = None,
    references: Mapping[str, object] | None = None,
    shapes: object = None,
    crs: object = None,
    progress: bool = False,
) -> None:
    """Stream plans from any format to another. The target appears whole or not at all.

    - `source`: as for `load`. A list of runs is joined.
    - `target`: a path, whose suffix picks the format, or a binary file object.
    - `to`: the target's format, in place of the suffix, with any compression, as in "jsonl.gz". A
      file object gets "ben" by default.
    - `overwrite`: True to replace a file that exists.
    - `reorder`: "cluster", "rcm" or a column of the graph; sorts the nodes of a bundle or an
      archive.
    - `drop`: what to leave out, as one or a list of "weights", "names" (of districts), "unassigned"
      (that label's meaning), "ids" and "doubts" (about plans from a damaged file). A target with no
      place for one of them is otherwise refused.
    - `variant`, `stream`: by default those of the source, or of the first in a join.
    - `metadata`, `assets`, `shapes`: in place of the source's. `references` are added to its own.
      With `onto`, shapes and references are those of that graph.
    - `level`: also for a target that ends in .gz or .xz (6 by default), or in .bz2 (9).
    - `threads`: also for a target that ends in .bz2.
    - `progress`: True for a bar on standard error.

    The other options are those of `load` and of a writer; see `twodelta.open`. The graph, names,
    weights, references and the rest follow the plans, and one warning lists whatever else the
    target has no place for.
    """
    writing = WriterOptions(
        container=_one_format(to, container, "to"),
        encoding=EncodingOptions(
            variant=variant,
            checkpoint_every=checkpoint_every,
            level=level,
            threads=threads,
            stream=stream,
        ),
        metadata=metadata,
        assets=assets,
        references=references,
        shapes=shapes,
        crs=crs,
    )
    changes = Reshaping.parse(burn_in, thin, select, onto, by, majority, relabel, reorder)
    sources = sources_in(source)
    _refuse_replacing(target, sources, [graph, onto, shapes], references)
    transfer = Transfer(sources, target, writing, changes, parse_drop(drop), "to")
    reading = ReadOptions.parse(
        format,
        graph,
        node_order,
        key,
        id_column,
        district_column,
        unassigned,
        recover,
        threads,
        crs=crs,
    )
    with progress_bar(progress):
        transfer.run(reading, overwrite=overwrite)


def _refuse_replacing(
    target: PathOrFile,
    sources: list[object],
    inputs: list[object],
    references: Mapping[str, object] | None,
) -> None:
    """A source may be its own target, and then may give the graph too. No other input may."""
    if not any(is_same_file(source, target) for source in sources):
        plans = [it.plan if isinstance(it, Reference) else it for it in (references or {}).values()]
        refuse_inputs(target, [*inputs, *plans])


def _one_format(named: str | None, container: str | None, option: str) -> str | None:
    if named and container not in (None, named):
        raise OptionError(f"{option}= and container= disagree.")
    return named or container

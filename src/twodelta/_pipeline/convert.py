"""twodelta.load, save and convert."""

import contextlib
from collections.abc import Callable, Iterator, Mapping
from typing import Any, Unpack, cast

import numpy as np
from numpy.typing import ArrayLike

from twodelta._api.options import WriterOptions
from twodelta._api.reader import Reader
from twodelta._formats import options as reading_options
from twodelta._formats.ensemble import Block, Ensemble
from twodelta._formats.opening import is_file
from twodelta._formats.options import ReadingOptions
from twodelta._formats.spool import counted
from twodelta._formats.target import Target, target_of
from twodelta._frames.memory import Labels, empty_plans
from twodelta._io import PathOrFile, is_same_file
from twodelta._io.location import Location
from twodelta._io.replace import replacing
from twodelta._model.columns import ColumnSet
from twodelta._options import OptionError
from twodelta._pipeline import remainder, reshaping, selecting
from twodelta._pipeline.joining import joined
from twodelta._pipeline.selecting import Selection
from twodelta.errors import PlanError


class _LoadOptions(ReadingOptions, total=False):
    select: Selection | None
    relabel: str | None


class _SaveOptions(WriterOptions, total=False):
    container: str | None
    node_order: str | None
    select: Selection | None
    relabel: str | None
    reorder: str | None


class _ConvertOptions(_SaveOptions, _LoadOptions, total=False):
    pass


def load(source: object, **options: Unpack[_LoadOptions]) -> Labels:
    """Every sample of a file in any format, or of a list of runs, as uint16 (samples, nodes).

    Options:
        format: the source's, where its content and suffix do not tell.
        graph: plans come in its node order. Files with ids are joined to it on id.
        node_order: "sorted" if the file has the graph's nodes by sorted id; "file" by default.
        key: the graph's column, or an Atlas's columns, that hold the file's ids.
        unassigned: the label for nodes that a file leaves without a district.
        recover: read the whole plans of a torn file, with a warning.
        select: a slice of the samples, or the index of one.
        relabel: "match" or "first-seen".
    """
    _refuse_unknown("load", options, _LoadOptions)
    with _opened(runs_in(source), options) as plans:
        _reshape(plans, options)
        out = _array_of(plans)
        remainder.note_fields(plans, frozenset(), has_own_graph=False)
    remainder.say(plans, "an array", only_grave=True)
    return out


def save(
    path: PathOrFile,
    plans: object,
    *,
    format: str | None = None,
    overwrite: bool = True,
    columns: Mapping[str, ArrayLike] | None = None,
    **options: Unpack[_SaveOptions],
) -> None:
    """Write a 2-D array, an iterable of plans or one plan. `path` is replaced whole or not at all.

    The suffix picks the format, unless `format` does. `columns` maps names to one integer per
    plan, for a bundle. The other options are those of `convert`.
    """
    _refuse_unknown("save", options, _SaveOptions)
    if is_file(plans):
        raise TypeError("save takes the path first and then plans; convert takes two files.")
    target = _target(path, format, options, "format")
    for name, value, needs in ("graph", options.get("graph"), "ids"), ("columns", columns, ""):
        if value is not None and not target.holds(needs or name):
            raise OptionError(f"{target.name} has no place for {name}=. Write a .bendl bundle.")
    _transfer([plans], path, target, overwrite, options, columns=columns)


def convert(
    source: object,
    target: PathOrFile,
    *,
    to: str | None = None,
    overwrite: bool = False,
    **options: Unpack[_ConvertOptions],
) -> None:
    """Stream a file in any format, or a list of runs to join, into `target`.

    The target's suffix picks its format, unless `to` does. It appears whole or not at all, and
    one warning lists what it has no place for. The options are those of `load`, those of a writer
    (see `twodelta.open`), and:
        reorder: "cluster", "rcm" or a node column; sorts the nodes of a bundle.
        level, threads: also for a target that ends in .gz, .bz2 or .xz.
    """
    _refuse_unknown("convert", options, _ConvertOptions)
    convert_runs(runs_in(source), target, to, overwrite, options)


def convert_runs(
    sources: list[Any],
    file: PathOrFile,
    to: str | None,
    overwrite: bool,
    options: Mapping[str, Any],
    watch: Callable[[Ensemble], None] | None = None,
) -> None:
    """`watch` is given the source once it is open, to follow its progress."""
    _transfer(sources, file, _target(file, to, options, "to"), overwrite, options, watch=watch)


def _refuse_unknown(call: str, options: Mapping[str, object], known: type) -> None:
    if unknown := options.keys() - known.__annotations__.keys():
        raise TypeError(f"{call} has no option {min(unknown)!r}.")


def runs_in(source: object) -> list[Any]:
    if not isinstance(source, list | tuple):
        return [source]
    if not source:
        raise OptionError("The list of sources is empty.")
    is_run = is_file(source[0]) or isinstance(source[0], Reader) or np.ndim(source[0]) == 2
    return list(source) if is_run else [source]


def _target(file: PathOrFile, named: str | None, options: Mapping[str, Any], option: str) -> Target:
    if named and options.get("container") not in (None, named):
        raise OptionError(f"{option}= and container= disagree.")
    names = options.keys() & WriterOptions.__annotations__.keys() - {"graph"}
    own = cast(WriterOptions, {name: options[name] for name in names})
    return target_of(file, named or options.get("container"), own, option)


def _opened(
    sources: list[Any], options: Mapping[str, Any]
) -> contextlib.AbstractContextManager[Ensemble]:
    if options.get("select") is not None:
        selecting.check(options["select"])
    if (how := options.get("relabel")) not in (None, *reshaping.RELABELLERS):
        raise OptionError(f"relabel must be 'match' or 'first-seen', not {how!r}.")
    names = options.keys() & ReadingOptions.__annotations__.keys()
    return joined(sources, reading_options.settle(**{name: options[name] for name in names}))


def _reshape(plans: Ensemble, options: Mapping[str, Any]) -> None:
    if options.get("select") is not None:
        selecting.select(plans, options["select"])
    if options.get("relabel") is not None:
        reshaping.relabel(plans, options["relabel"])
    if options.get("reorder") is not None:
        reshaping.reorder(plans, options["reorder"])


def _transfer(
    sources: list[Any],
    file: PathOrFile,
    target: Target,
    overwrite: bool,
    options: Mapping[str, Any],
    *,
    columns: Mapping[str, ArrayLike] | None = None,
    watch: Callable[[Ensemble], None] | None = None,
) -> None:
    if options.get("reorder") is not None and not target.holds("graph"):
        raise OptionError(
            f"{target.name} has no place for a new node order. Write a .bendl bundle."
        )
    # Once the target is locked, a source that is the same file would pass for a live run.
    sources = [Location(each) if is_same_file(each, file) else each for each in sources]
    opening = _opened(sources, options)
    with replacing(file, overwrite=overwrite) as out, opening as plans:
        if watch:
            watch(plans)
        target = target.like(plans.encoding)
        if target.is_bare_stream and options.get("relabel") != "first-seen":
            _refuse_text_labels(plans, target)
        if columns is not None:
            _attach(plans, columns)
        if not target.holds("columns"):
            remainder.note_columns(plans)
        _reshape(plans, options)
        if is_file(sources[0]) and options.get("relabel") is None and target.has_deltas:
            reshaping.suggest_matching(plans)
        chosen = target.format_for(plans)
        target.write(out, plans, chosen)
        remainder.note_fields(plans, chosen.holds, has_own_graph=options.get("graph") is None)
    remainder.say(plans, target.name)


def _refuse_text_labels(plans: Ensemble, target: Target) -> None:
    """As a writer does: a BEN file is what gets kept, and the numbers alone would mislead."""
    if not plans.stream:
        plans.peek()  # joined runs bring their names with their plans
    if plans.label_names:
        name = next((each for each in plans.label_names if each is not None), None)
        raise PlanError(
            f"{target.name} has no place for text labels such as {name!r:.40}. Write a .bendl "
            "bundle, which stores their names, or number the districts with relabel='first-seen' "
            "(--relabel first-seen)."
        )


def _attach(plans: Ensemble, columns: Mapping[str, ArrayLike]) -> None:
    n_samples = counted(plans)
    ColumnSet(0).stage(0, columns, n_samples)  # for its checks
    whole = {
        name: np.broadcast_to(np.asarray(v, np.int64), n_samples) for name, v in columns.items()
    }

    def attaching(blocks: Iterator[Block]) -> Iterator[Block]:
        stop = 0
        for block in blocks:
            start, stop = stop, stop + block.n_samples
            own = {name: values[start:stop] for name, values in whole.items()}
            yield block._replace(columns={**block.columns, **own})

    plans.pass_through(attaching)


def _array_of(plans: Ensemble) -> Labels:
    n_nodes = plans.width()
    if plans.count is None:
        plans.pass_through(lambda blocks: _while_they_fit(blocks, n_nodes))
    out, at = empty_plans(counted(plans), n_nodes), 0
    for block in plans.even_blocks():
        for rows in block.samples():
            out[at : at + len(rows)] = rows
            at += len(rows)
    return out[:at] if at < len(out) else out


def _while_they_fit(blocks: Iterator[Block], n_nodes: int) -> Iterator[Block]:
    n_samples = tried = 0
    for block in blocks:
        if (n_samples := n_samples + block.n_samples) > 1.25 * tried:
            tried = len(empty_plans(n_samples, n_nodes))  # untouched pages cost nothing
        yield block

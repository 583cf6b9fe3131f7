"""The one way in: whatever a caller gives as plans becomes `Runs` here.

Which node is which, which district, and where each run starts are settled before any later code
sees a plan.
"""

import contextlib
import itertools
import os
import tempfile
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import replace
from typing import IO, Any, TypeAlias

import numpy as np

from twodelta._ensemble.agreeing import SharedGraph, agreed
from twodelta._ensemble.runs import Runs
from twodelta._ensemble.source import Source
from twodelta._formats.opening import is_file
from twodelta._formats.options import ReadOptions
from twodelta._matching.foreign import may_name_nodes
from twodelta._matching.nodes import require_one_order
from twodelta._matching.shape_order import checked_on_use
from twodelta._model.annotations import Annotations
from twodelta._model.assets import PERMUTATION, Asset
from twodelta._store.store import HasStore
from twodelta.errors import FormatError, OptionError

# Opens each with `source_of` in another process, and gives it back closed.
OpenElsewhere: TypeAlias = Callable[[list[Any], ReadOptions, bool], Iterable[Source]]
_MOST_HELD_OPEN = 16
_ENTRY_POINTS_IN_ALL, _ENTRY_POINTS_OF_EACH = 1 << 16, 16  # of about 150 bytes


def sources_in(given: object) -> list[Any]:
    """A list may hold runs, or be one: a list of plans, or a plan."""
    if not isinstance(given, list | tuple):
        return [given]
    if not given:
        raise OptionError("The list of sources is empty.")
    first = given[0]
    ends = [] if np.isscalar(first) else [given[-1]]  # one plan may come before the runs
    if any(is_file(each) or isinstance(each, HasStore | Iterator) for each in [first, *ends]):
        return list(given)
    if may_name_nodes(first):
        return [given]
    is_named_plans = isinstance(first, list | tuple) and first and may_name_nodes(first[0])
    return list(given) if is_named_plans or np.ndim(first) == 2 else [given]


@contextlib.contextmanager
def open_runs(
    given: list[Any],
    options: ReadOptions,
    *,
    needs: Collection[str] = (),
    elsewhere: OpenElsewhere | None = None,
) -> Iterator[Runs]:
    """`given` is a list of sources, as from `sources_in`. A Reader or a file object stays open.

    A lone source is read as it is used. Of several, each is first put where it can be read again,
    so that all their names and references are known. For `needs` see `Source.let_go`.
    """
    sizes = [os.path.getsize(each) for each in given if isinstance(each, str | os.PathLike)]
    offsets = list(itertools.accumulate(sizes, initial=0))
    most_entry_points = max(_ENTRY_POINTS_IN_ALL // len(given), _ENTRY_POINTS_OF_EACH)
    with contextlib.ExitStack() as stack:
        new_file = _new_files(stack)
        gathered = _Gathered(options)
        if elsewhere is not None:
            if options.graph is None:
                with contextlib.closing(Source.open(given[0], options)) as first:
                    if first.own.graph is not None:  # mere ids would yield to a later graph
                        gathered.take_nodes_of(first)
                        gathered.expect_graph_of(first)
            for source in elsewhere(given, gathered.options, gathered.is_graph_given):
                source.limit_entry_points(most_entry_points)
                gathered.add(source, is_alone=False)
        for index, each in enumerate(() if elsewhere else given):
            source = Source.open(each, gathered.options)
            stack.callback(source.close)
            source.limit_entry_points(most_entry_points)
            if len(given) == len(sizes) > 1:
                source.bytes_among_all = offsets[index], offsets[-1]
            gathered.add(source, is_alone=len(given) == 1)
            if len(given) > 1:
                gathered.expect_graph_of(source)
                source.put_aside(new_file(index))
            if index >= _MOST_HELD_OPEN:
                source.let_go(needs)
        gathered.match_the_rest()
        matched_to = gathered.options
        if matched_to.last_graph is not None:
            matched_to = replace(matched_to, last_graph=None)
        yield Runs(gathered.sources, gathered.header(), matched_to, new_file)


def source_of(given: object, options: ReadOptions, is_graph_given: bool) -> Source:
    """Opened, and matched to the options' graph if it can be."""
    source = Source.open(given, options)
    try:
        _match(source, options, is_graph_given)
    except BaseException:
        source.close()
        raise
    return source


def _match(source: Source, options: ReadOptions, is_graph_given: bool) -> None:
    nodes = options.nodes
    if nodes is None or source.is_matched:
        return
    if is_graph_given:
        source.match(nodes)
        source.rival = None
    elif source.own.graph is not None:
        try:  # the options are for the sources that have no graph
            source.match(replace(nodes, key=(), node_order="file"))
        except FormatError as error:
            remedy = "Choose one graph for all the runs, with `graph=`."
            raise FormatError(error.problem, remedy=remedy) from None
    elif source.own.ids is not None:  # bare positions wait until every graph has been seen
        source.match(nodes)


def _new_files(stack: contextlib.ExitStack) -> Callable[[int], Callable[[], IO[bytes]] | None]:
    """For each source, where a copy of it goes if it may not stay open."""
    folder: str | None = None

    def new_file() -> IO[bytes]:
        nonlocal folder
        folder = folder or stack.enter_context(tempfile.TemporaryDirectory())
        return tempfile.NamedTemporaryFile(dir=folder, delete=False)

    return lambda index: None if index < _MOST_HELD_OPEN else new_file


class _Gathered:
    """The sources so far. Without a graph from the caller, the first that has one gives the
    nodes and their order, or else the first that has ids."""

    def __init__(self, options: ReadOptions) -> None:
        self.options, self.is_graph_given = options, options.graph is not None
        self.sources: list[Source] = []
        self._shared: SharedGraph | None = None
        self._permutation: Asset | None = None  # of the source that gave the graph

    def take_nodes_of(self, source: Source) -> None:
        before, own = self.options.graph, source.own.graph
        if before is not None and (own is None or own is before):
            return
        self.options = replace(self.options, graph=None).beside(source.own)
        if own is not None:
            self._shared = SharedGraph(own, source.name)
            self._permutation = source.own.assets.get(PERMUTATION)
        for earlier in self.sources:
            if earlier.is_matched and before is not None and self.options.nodes is not None:
                earlier.match_again(self.options.nodes, before.ids)

    def expect_graph_of(self, source: Source) -> None:
        """The next source is spared parsing it, if it stores the same."""
        if source.file.holds and source.own.graph is not None:
            self.options = replace(self.options, last_graph=source.own.graph)

    def add(self, source: Source, *, is_alone: bool) -> None:
        # A lone source's graph may never have to be parsed.
        if not (is_alone or self.is_graph_given or self._shared):
            self.take_nodes_of(source)
        self.sources.append(source)
        _match(source, self.options, self.is_graph_given)
        rival, source.rival = source.rival, None
        if rival is not None and self._shared is not None:
            self._shared.compare(rival, source.name)
            if source.order is not None and self.options.reordered_in is None:
                self.options = replace(self.options, reordered_in=source.name)

    def match_the_rest(self) -> None:
        """The bare positions."""
        options, nodes = self.options, self.options.nodes
        has_graph = self.is_graph_given or self._shared is not None
        needs_graph = "key" if options.key else options.node_order == "sorted" and "node_order"
        if needs_graph and not has_graph and "graph" not in self.sources[0].own.kinds():
            raise OptionError(f"{needs_graph} refers to a graph.", remedy="Give one with `graph=`.")
        for source in self.sources:
            if nodes is None or source.is_matched or source.first_plan is None:
                continue
            if not has_graph:
                raise FormatError(
                    f"{source.name} does not name its nodes, and other runs do.",
                    remedy="Give the graph whose order it has as `graph=`.",
                )
            source.match(nodes)
        bare_plans = [each for source in self.sources for each in source.bare_plans]
        if nodes is not None and len(bare_plans) > 1:
            require_one_order(nodes, bare_plans, self.sources[0].unassigned)

    def header(self) -> Annotations:
        sources = self.sources
        header = sources[0].annotations if len(sources) == 1 else agreed(sources)
        graph, nodes = self.options.graph, self.options.nodes
        if nodes and header.shapes is not None and any(s.has_unchecked_shapes for s in sources):
            header = header.replace(shapes=checked_on_use(header.shapes, nodes))
        if self._permutation is not None:
            header = header.replace(assets={**header.assets, PERMUTATION: self._permutation})
        if self._shared is not None:
            return header.replace(graph=self._shared.graph())
        if self.is_graph_given:
            return header.replace(graph=graph)
        return header if graph is None else header.replace(ids=graph.ids)

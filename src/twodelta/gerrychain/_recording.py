"""Recording a run as it goes."""

import dataclasses
import itertools
import operator
import platform
from collections.abc import Iterable, Iterator, Mapping, Sequence
from importlib.metadata import version
from typing import Any, Self

import numpy as np

from twodelta._containers.encoding import EncodingOptions
from twodelta._ensemble.writing import WriterOptions, additions
from twodelta._formats.graphs import load_graph
from twodelta._graph.attribute_table import AttributeTable, Record
from twodelta._graph.dual import DualGraph
from twodelta._graph.system import MAY_BE_DEGREES, could_be_degrees
from twodelta._io import PathOrFile
from twodelta._model.annotations import Annotations
from twodelta._model.assets import VERSIONS, Asset
from twodelta._runtime.options import advising_own_options
from twodelta._runtime.warn import warn
from twodelta._store.opening import Opening
from twodelta._store.writer import StoreWriter
from twodelta._store.writer_columns import WriterColumns
from twodelta._version import __version__
from twodelta.errors import OptionError
from twodelta.gerrychain._partitions import Partition, PlanTracker, Updater

_PACKAGES = ("gerrychain", "networkx", "rustworkx", "numpy")

_SCRATCH = "random_weight"


class Recording:
    """An iterator of a run's Partitions, as `record` gives it. Each is stored before it is yielded.

    Use it in a `with` block if the loop may stop early.
    """

    def __init__(self, _writer: StoreWriter, _stored: Iterator[Partition]) -> None:
        self._writer, self._stored = _writer, _stored
        self._was_used = False
        _writer.closes_if_dropped = True

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> Partition:
        self._was_used = True
        try:
            return next(self._stored)
        except BaseException as error:
            self.__exit__(None if isinstance(error, StopIteration) else type(error))
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: Any) -> None:
        if error and error[0] is not None:
            self._writer.note_error(error[0])
        self.close()

    def checkpoint(self, state: object) -> None:
        """Store `state` with the partitions yielded so far, as `Writer.checkpoint` does."""
        self._writer.checkpoint(state)

    def close(self) -> None:
        """Finish the file with the partitions yielded so far, and let go of the chain."""
        self._stored = iter(())
        self._was_used = True
        self._writer.close()

    def __del__(self) -> None:
        if not hasattr(self, "_was_used") or self._writer.is_disowned:
            return
        if self._was_used:
            self._writer.close()
        else:
            self._writer.close_after(GeneratorExit)
            warn(f"Nothing was recorded in {self._writer.name}: loop over record(...).")


@advising_own_options
def record(
    chain: Iterable[Partition],
    path: PathOrFile,
    *,
    mode: str = "x",
    columns: Sequence[str] | Mapping[str, str | Updater] = (),
    container: str | None = None,
    recover: bool = False,
    rewind: bool = False,
    variant: str | None = None,
    checkpoint_every: int | None = None,
    level: int | None = None,
    threads: int | None = None,
    stream: str | None = None,
    graph: object = None,
    node_order: str | None = None,
    key: str | Sequence[str] | None = None,
    metadata: object = None,
    assets: Mapping[str, bytes] | None = None,
    references: Mapping[str, object] | None = None,
    shapes: object = None,
    crs: object = None,
    unassigned: int | None = None,
) -> Recording:
    """Store each Partition of a run as a sample, and return a `Recording` that yields them.

    Nothing is stored until you loop over it. The file is finished when the chain ends or raises, on
    `close()`, on leaving `with`, or when the recording is dropped. A .bendl or .tda also gets the
    graph, without its `geometry` or ReCom's `random_weight`, and the package versions as the asset
    twodelta/versions.json. If the first Partition or an option is refused, an existing file is left
    as it was.

    - `chain`: a MarkovChain, or any iterable of Partitions.
    - `path`: a .ben, .xben, .bendl or .tda.
    - `mode`: "x" refuses a file that exists, "w" replaces it, and "a" continues it. If the chain
      starts from the file's last plan, that is not stored or yielded again. Otherwise it begins a
      new run. With `rewind`, the file's last plan is that of its latest checkpoint.
    - `columns`: numbers to store with each plan. Give names of updaters, or a mapping from a
      column's name to an updater's name or to a function of the Partition.
    - `graph`: to store in place of the chain's. Partitions are joined to it on id. GerryChain drops
      a graph's own attributes, such as the `crs` of one from JSON. So without this, areas that are
      fractions and add up to under 500 are marked `may_be_in_degrees`, and are scored as such.

    The other options are those of a writer; see `twodelta.open`.
    """
    options = WriterOptions(
        container=container,
        encoding=EncodingOptions(
            variant=variant,
            checkpoint_every=checkpoint_every,
            level=level,
            threads=threads,
            stream=stream,
        ),
        graph=graph,
        node_order=node_order,
        key=key,
        metadata=metadata,
        assets=assets,
        references=references,
        shapes=shapes,
        crs=crs,
        unassigned=unassigned,
    )
    opening = Opening(path, mode, container, recover=recover, rewind=rewind)
    first, partitions = _peek(chain)
    getters = _getters(columns, first)
    annotations = _with_chain(options.settings.annotations, first, opening.container.holds)
    settings = dataclasses.replace(options.settings, annotations=annotations)
    writer = None
    try:
        with opening:
            known = opening.look(settings, options.added_kinds)
            added = additions(options, known)
            if graph is None and key is None and annotations.graph is not None:
                opening.labels.matcher.take_order_of(first)
            # Bad labels and columns are refused before the file is touched.
            tracker = PlanTracker(opening.labels)
            plan = tracker.plan_of(first)
            trial = WriterColumns(opening.name, opening.container)
            trial.stage(0, _values(first, getters), None, 1)
            last = opening.last_plan
            is_stored = last is not None and np.array_equal(plan, last)
            writer = opening.start(added, begins_run=last is not None and not is_stored)
        if is_stored:
            next(partitions)
        return Recording(writer, _storing(partitions, tracker, getters, writer))
    except BaseException as error:
        if writer is not None:
            writer.close_after(type(error))
        raise


def _peek(chain: Iterable[Partition]) -> tuple[Partition, Iterator[Partition]]:
    """The first partition, and all of them."""
    if isinstance(chain, Partition):
        raise TypeError("record takes a chain or a list of Partitions, not one Partition.")
    partitions = iter(chain)
    first = next(partitions, None)
    if first is None:
        raise OptionError("The chain has no partitions to record.")
    _require_partition(first)
    return first, itertools.chain([first], partitions)


def _require_partition(partition: object) -> None:
    if not isinstance(partition, Partition):
        raise TypeError(
            f"record takes GerryChain Partitions, not {type(partition).__name__}. "
            "Store other plans with twodelta.open(path, 'w')."
        )


def _getters(
    columns: Sequence[str] | Mapping[str, str | Updater], first: Partition
) -> dict[str, Updater]:
    """For each column, the function that gets its value from a partition."""
    if isinstance(columns, str):
        columns = [columns]
    if not isinstance(columns, Mapping):
        columns = {name: name for name in columns}
    getters: dict[str, Updater] = {}
    for name, source in columns.items():
        if callable(source):
            getters[name] = source
        elif source in first.updaters:
            getters[name] = operator.itemgetter(source)
        else:
            raise OptionError(
                f"columns= names the updater {source!r}, but the chain has {list(first.updaters)}."
            )
    return getters


def _with_chain(given: Annotations, first: Partition, holds: frozenset[str]) -> Annotations:
    """With the chain's graph and the package versions, where the file has a place for them."""
    annotations = given
    if "graph" in holds:
        graph = given.graph or _graph_of(first)
        annotations = annotations.replace(graph=_fit_to_store(graph))
    if "assets" in holds:
        versions = {"python": platform.python_version(), "twodelta": __version__}
        versions |= {name: version(name) for name in _PACKAGES}
        annotations = annotations.with_assets({VERSIONS: Asset.of_json(VERSIONS, versions)})
    return annotations


def _graph_of(partition: Partition) -> DualGraph:
    """GerryChain drops the crs of a graph that came from JSON. Degrees must not pass unseen."""
    graph = load_graph(partition.graph)
    if "crs" in graph.attributes or not could_be_degrees(graph):
        return graph
    return dataclasses.replace(graph, attributes=graph.attributes | {MAY_BE_DEGREES: True})


def _values(partition: Partition, getters: dict[str, Updater]) -> dict[str, Any] | None:
    return {name: get(partition) for name, get in getters.items()} or None


def _storing(
    partitions: Iterable[Partition],
    tracker: PlanTracker,
    getters: dict[str, Updater],
    writer: StoreWriter,
) -> Iterator[Partition]:
    for partition in partitions:
        _require_partition(partition)
        plan = tracker.plan_of(partition)
        writer.write(plan, _values(partition, getters), None, tracker.labels)
        yield partition


def _fit_to_store(graph: DualGraph) -> DualGraph:
    """A graph made from a shapefile has shapes, which JSON cannot hold. And ReCom leaves the
    weights of its last spanning tree on the edges, which would set two runs' graphs apart."""
    if "geometry" in graph.columns:
        nodes = [_without_shape(node) for node in graph.nodes.records()]
        graph = dataclasses.replace(graph, nodes=AttributeTable.of_records(nodes))
    return graph.without_columns(edges=[_SCRATCH])


def _without_shape(node: Record) -> Record:
    if not hasattr(node.get("geometry"), "__geo_interface__"):
        return node
    return {name: value for name, value in node.items() if name != "geometry"}

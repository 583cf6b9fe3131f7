"""Record a GerryChain run, and get its Partitions back."""

import contextlib
import io
import itertools
import operator
import os
import platform
from collections.abc import Generator, Iterable, Iterator, Mapping, Sequence
from importlib.metadata import version
from typing import Self, Unpack

import numpy as np
from numpy.typing import ArrayLike

from twodelta import __version__
from twodelta._api.graph import Graph
from twodelta._api.options import WriterOptions
from twodelta._api.reader import Reader
from twodelta._api.writer import Writer
from twodelta._frames.memory import Labels
from twodelta._io import PathOrFile, name_of
from twodelta._io.location import Location
from twodelta._model.assets import Asset
from twodelta._options import OptionError
from twodelta._store import containers as opening
from twodelta._warn import warn
from twodelta.gerrychain._partitions import (
    Builder,
    Follower,
    Partition,
    Updater,
    in_order_of,
    shapeless,
)

__all__ = ["Recording", "record", "replay"]

_VERSIONS = "twodelta/versions.json"
_PACKAGES = ("gerrychain", "networkx", "rustworkx", "numpy")


class Recording:
    """The partitions of a run, as `record` gives them. Each is stored before it is yielded."""

    def __init__(self, _writer: Writer, _stored: Iterator[Partition]) -> None:
        self._writer, self._stored, self._was_used = _writer, _stored, False

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> Partition:
        self._was_used = True
        try:
            return next(self._stored)
        except BaseException:
            self.close()
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Finish the file with the partitions yielded so far, and let go of the chain."""
        self._stored, self._was_used = iter(()), True
        self._writer.close()

    def __del__(self) -> None:
        if not self._writer._is_disowned:
            self._writer.close()
            if not self._was_used:
                warn(f"Nothing was recorded in {self._writer._name}: loop over record(...).")


def record(
    chain: Iterable[Partition],
    path: PathOrFile,
    *,
    mode: str = "w",
    columns: Sequence[str] | Mapping[str, str | Updater] = (),
    container: str | None = None,
    recover: bool = False,
    **options: Unpack[WriterOptions],
) -> Recording:
    """Yield the partitions of a MarkovChain, or of any iterable, and store each as a sample.

    The file is finished when the chain ends or raises, on `close()`, on leaving `with`, or when
    the recording is dropped. A .bendl also gets the chain's graph and the package versions.

    mode: "w" replaces the file, "x" refuses to, and "a" continues it. A continued chain starts
        from the file's last plan, which is not stored or yielded again.
    columns: integers to store with each plan: names of updaters, or a mapping from a column's name
        to an updater's name or to a function of the partition.
    Other options are those of a writer; see `twodelta.open`.
    """
    if mode not in ("w", "x", "a"):
        raise OptionError(f"mode must be 'w', 'x' or 'a', not {mode!r}.")
    first, partitions = _peek(chain)
    getters = _getters(columns, first)
    kind = container or _container_of(path, mode)
    _rehearse(first, getters, name_of(path), kind)
    if kind == "bendl":
        graph, given = Graph.load(first.graph), options.get("graph")
        if given is not None:
            graph = in_order_of(Graph.load(given), graph, "the chain's graph")
        options["graph"] = shapeless(graph)
        options["assets"] = {**(options.get("assets") or {}), _VERSIONS: _versions()}
    with contextlib.ExitStack() as on_error:
        writer = Writer(path, mode, container=container, recover=recover, **options)
        on_error.enter_context(writer)
        follower = Follower(first.graph, writer)
        if _is_stored(follower.plan_of(first), writer):
            next(partitions)
        on_error.pop_all()
    return Recording(writer, _storing(partitions, follower, getters, writer))


def _peek(chain: Iterable[Partition]) -> tuple[Partition, Iterator[Partition]]:
    if isinstance(chain, Partition):
        raise TypeError("record takes a chain or a list of Partitions, not one Partition.")
    partitions = iter(chain)
    if (first := next(partitions, None)) is None:
        raise OptionError("The chain has no partitions to record.")
    return _checked(first), itertools.chain([first], partitions)


def _checked(partition: object) -> Partition:
    if not isinstance(partition, Partition):
        raise TypeError(
            f"record takes GerryChain Partitions, not {type(partition).__name__}. "
            "Store other plans with twodelta.open(path, 'w')."
        )
    return partition


def _getters(
    columns: Sequence[str] | Mapping[str, str | Updater], first: Partition
) -> dict[str, Updater]:
    if not isinstance(columns, Mapping):
        columns = {name: name for name in ([columns] if isinstance(columns, str) else columns)}
    for source in columns.values():
        if not callable(source) and source not in first.updaters:
            raise OptionError(
                f"columns= names the updater {source!r}, but the chain has {list(first.updaters)}."
            )
    return {
        name: source if callable(source) else operator.itemgetter(source)
        for name, source in columns.items()
    }


def _container_of(path: PathOrFile, mode: str) -> str:
    name = name_of(path)
    if mode == "a" and os.path.isfile(name) and os.path.getsize(name):
        with contextlib.closing(Location(name)) as source:
            return opening.by_content(source)
    return opening.by_suffix(name) or "ben"


def _rehearse(first: Partition, getters: dict[str, Updater], name: str, container: str) -> None:
    """Have bad labels and columns refused before the real file is touched."""
    scratch = io.BytesIO()
    scratch.name = name
    level = 0 if container == "xben" else None
    with Writer(scratch, container=container, level=level) as writer:
        next(_storing([first], Follower(first.graph, writer), getters, writer))


def _versions() -> Asset:
    ours = {"python": platform.python_version(), "twodelta": __version__}
    return Asset.of_json(_VERSIONS, ours | {name: version(name) for name in _PACKAGES})


def _is_stored(first: Labels, writer: Writer) -> bool:
    if writer._resumed_from is None:
        return False
    if not (same := np.array_equal(first, writer._resumed_from)):
        warn(
            f"The chain does not start from the last plan of {writer._name}, so the file jumps at "
            f"sample {len(writer):,}. To continue a run, start from replay(path, select=[-1])."
        )
    return same


def _storing(
    partitions: Iterable[Partition], follower: Follower, getters: dict[str, Updater], writer: Writer
) -> Iterator[Partition]:
    for partition in partitions:
        plan = follower.plan_of(_checked(partition))
        writer.write(plan, columns={name: get(partition) for name, get in getters.items()} or None)
        yield partition


def replay(
    path: PathOrFile,
    *,
    updaters: Mapping[str, Updater] | None = None,
    select: slice | ArrayLike | None = None,
    graph: object = None,
    partition_class: type[Partition] = Partition,
    recover: bool = False,
) -> Generator[Partition, None, None]:
    """Yield a Partition for each sample of a .bendl, or of a .ben or .xben and its `graph`.

    select: a slice, a list of samples in any order, or a mask; by default, all.
    graph: in place of a bundle's own, whose nodes it is matched to by id.
    partition_class: a subclass such as GeographicPartition.
    """
    with contextlib.ExitStack() as on_error:
        reader = on_error.enter_context(Reader(path, recover=recover))
        name = name_of(path)
        builder = Builder(
            name, _graph_for(reader, graph, name), reader.label_names, partition_class, updaters
        )
        samples: Iterable[tuple[int, Labels]] = (
            enumerate(reader)
            if select is None
            else ((index, reader[index]) for index in _indices(select, reader))
        )
        on_error.pop_all()
    return _closing(reader, builder.partitions(samples))


def _graph_for(reader: Reader, given: object, name: str) -> Graph:
    if given is not None:
        graph = Graph.load(given)
        return in_order_of(graph, reader.graph, f"the graph in {name}") if reader.graph else graph
    if reader.graph is None:
        raise OptionError(f"{name} holds no graph, which a Partition needs. Give it as graph=.")
    return reader.graph


def _indices(select: slice | ArrayLike, reader: Reader) -> Iterable[int]:
    if isinstance(select, slice):
        return range(len(reader))[select]
    return map(int, reader._samples_at(select).flat)


def _closing(reader: Reader, partitions: Iterator[Partition]) -> Generator[Partition, None, None]:
    with reader:
        yield from partitions

"""The public Reader."""

import dataclasses
import operator
from collections.abc import Iterator, Mapping
from functools import partial
from typing import Any, NoReturn, Self, overload

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from twodelta._api.graph import Graph
from twodelta._containers.encoding import checked_threads
from twodelta._frames.cursor import Cursor
from twodelta._frames.memory import Labels, empty_plans, rows_per_batch
from twodelta._frames.steps import MoveBatch, Step, moves_of, steps_of
from twodelta._io import PathOrFile
from twodelta._io.notebook import html_facts
from twodelta._matching.labels import references_in
from twodelta._matching.selection import Selection
from twodelta._migrations import keep_old_names, require_known_version
from twodelta._model import weights
from twodelta._model.checkpoints import Checkpoint
from twodelta._model.lazy import Lazy, LazyMapping
from twodelta._runtime.forks import cached_property
from twodelta._runtime.warn import warn
from twodelta._store.indexing import labels_at
from twodelta._store.pickling import PickledStore
from twodelta._store.rewinding import latest_checkpoint
from twodelta._store.store import HasStore, Store, require_length
from twodelta.errors import FormatError, OptionError

_LARGE_BATCH_LABELS = 1 << 27  # worth counting the samples for, in case there are fewer

keep_old_names(__name__)


class Reader(HasStore):
    """The samples of one file, as `twodelta.open` gives them.

    A plan is a uint16 array with a label for each node. `len(plans)` counts the samples, repeats
    included, and a loop gives a new array for each. `plans[i]` is one plan. A slice, a list of
    indices or a mask gives a 2-D array, and `plans[samples, nodes]` only some nodes, as NumPy
    would. A pipe can only be looped over. Plans of differing length, which the Standard and
    MkvChain variants allow, can only be read one at a time.

    The arguments are those of `twodelta.open`. Threads may share a reader, and so may a parent and
    its forked child; one of a wrapper such as `gzip.open(path)` only on Linux. A reader of a path
    can be pickled, which takes a pass over the file. It opens that path again, and raises
    `FormatError` at its first use if the content has changed.
    """

    __module__ = "twodelta"
    _pickled: PickledStore | None = None  # kept, since it takes a pass over the file

    def __init__(
        self, file: PathOrFile, *, recover: bool = False, threads: int | None = None
    ) -> None:
        self._store = Store.open(file, recover=recover, threads=checked_threads(threads))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Close the file. A file object that was passed in stays open."""
        self._store.close()

    def __getstate__(self) -> dict[str, Any]:
        if self._pickled is None or self._pickled.is_worth_renewing():
            self._pickled = PickledStore.of(self._store)
        return {"version": 1, "file": dataclasses.asdict(self._pickled)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        require_known_version("Reader", state["version"], 1)
        self._pickled = PickledStore(**state["file"])
        try:
            self._store = self._pickled.open()
        except FormatError as error:
            self.__class__ = _ReaderOfChangedFile
            self._path, self._error = self._pickled.path, error

    def __repr__(self) -> str:
        return f"<twodelta.Reader of {self._store.name!r}>"

    def _repr_html_(self) -> str | None:
        """Only what opening the file has told, since even its first plan may take a pass."""
        store = self._store
        n_samples, n_bytes = store.contents.n_samples, store.location.size
        facts = [
            ("Container", self.container),
            ("Samples", "not stated" if n_samples is None else f"{n_samples:,}"),
            ("Bytes", "" if n_bytes is None else f"{n_bytes:,}"),
            ("Stores", ", ".join(sorted(store.annotations.kinds() - {"columns"}))),
            ("Columns", ", ".join(store.annotations.columns)),
            ("Finalized", "" if store.contents.is_finalized else "no"),
        ]
        return html_facts(f"{'Closed reader' if self.closed else 'Reader'} of {store.name}", facts)

    @property
    def closed(self) -> bool:
        """Whether `close` has been called, or the `with` block left."""
        return self._store.location.closed

    @property
    def container(self) -> str:
        """One of "ben", "xben", "bendl" and "tda"."""
        return self._store.container.name

    @property
    def variant(self) -> str:
        """One of "twodelta", "mkvchain" and "standard"."""
        return self._store.contents.stream().variant.name

    @property
    def n_nodes(self) -> int:
        """The first plan's length. With no plans it is the graph's, or 0."""
        return self._store.n_nodes

    @property
    def graph(self) -> Graph | None:
        """The `Graph` that a bundle or an archive stores, or None."""
        return self._graph

    @cached_property
    def _graph(self) -> Graph | None:
        graph = self._store.annotations.graph
        return None if graph is None else Graph(graph)

    @property
    def metadata(self) -> Any:
        """A bundle's or archive's JSON metadata, or None."""
        return self._store.annotations.metadata

    @property
    def label_names(self) -> list[Any] | None:
        """What label i stood for, where the plans came with text labels; otherwise None."""
        return self._store.annotations.label_names

    @property
    def unassigned(self) -> int | None:
        """The label that means no district, or None."""
        return self._store.annotations.unassigned

    @property
    def references(self) -> dict[str, Labels]:
        """The plans that are stored for comparison, by name and in node order; empty if none are.

        One whose districts have names has the labels of `label_names`, if that has all its names.
        Otherwise its districts are numbered from 0, and its table in `score` has the names.
        """
        annotations = self._store.annotations
        if "references" not in annotations.kinds():
            return {}
        annotations.references_for([self.n_nodes])
        return {name: each.plan.copy() for name, each in references_in(annotations).items()}

    @property
    def shapes(self) -> Any:
        """A new GeoDataFrame of the nodes' "id" and "geometry", in node order, or None."""
        annotations = self._store.annotations
        if annotations.shapes is None:
            return None
        annotations.shapes.require_length(self.n_nodes)
        return annotations.shapes.with_ids(annotations.ids)

    @property
    def weights(self) -> NDArray[np.float64] | None:
        """How much each sample counts, as float64 (samples,); or None if the file does not say."""
        column = self._store.annotations.weights
        return None if column is None else weights.array_of(column, len(self), self._store.name)

    @property
    def runs(self) -> list[dict[str, Any]]:
        """Each run's "start" (a sample), "source", "metadata" and any "history".

        Empty for plans that were written in one go and have been neither converted nor joined.
        """
        return self._store.annotations.runs

    @property
    def checkpoint(self) -> Checkpoint | None:
        """The latest `Checkpoint` whose samples the file has, or None. More may follow it."""
        latest = latest_checkpoint(self._store)
        if latest is None:
            return None
        plan = self._store.plan(latest.n_samples - 1) if latest.n_samples else None
        return Checkpoint(n_samples=latest.n_samples, state=latest.state, plan=plan)

    @property
    def assets(self) -> Mapping[str, bytes]:
        """Every asset's content by name, read and checked when asked for."""
        names = self._store.contents.assets
        contents = {name: Lazy(partial(self._read_asset, name)) for name in names}
        return LazyMapping(contents, f"is not an asset of {self._store.name}.")

    def _read_asset(self, name: str) -> bytes:
        return self._store.contents.assets[name].content(self._store.name)

    @property
    def columns(self) -> Mapping[str, NDArray[Any]]:
        """The columns by name: int64 or float64. Value i belongs to sample i.

        One that stops before the last sample comes back shorter, with a warning.
        """
        missing = f"is not a column of {self._store.name}."
        names = self._store.annotations.columns
        return LazyMapping(
            {name: Lazy(partial(self._read_column, name)) for name in names}, missing
        )

    def _read_column(self, name: str) -> NDArray[Any]:
        column = self._store.annotations.columns[name]
        values = column.values(len(self))
        if len(values) < len(self):
            warn(
                f"The column {name!r} of {self._store.name} covers only the first "
                f"{len(values):,} of its {len(self):,} samples."
            )
        return values.view(np.float64) if column.is_float else values

    def __bool__(self) -> bool:
        return self._store.stream.n_nodes > 0

    def __len__(self) -> int:
        return self._store.count()

    def __iter__(self) -> Iterator[Labels]:
        return self._store.cursor()

    def batches(self, size: int | None = None) -> Iterator[Labels]:
        """Yield new 2-D arrays of `size` samples, the last perhaps fewer; by default about 1 MB."""
        if size is not None:
            size = operator.index(size)
            if size < 1:
                raise OptionError(f"size must be at least 1, not {size}.")
        return self._batches(self._store.cursor(), size)

    def _batches(self, cursor: Cursor, size: int | None) -> Iterator[Labels]:
        n_nodes = cursor.peek()
        size = size or rows_per_batch(n_nodes)
        if size * n_nodes > _LARGE_BATCH_LABELS and self._store.is_seekable:
            size = min(size, len(self))
        while length := cursor.peek():
            require_length(self._store.name, cursor.sample, length, n_nodes)
            rows = empty_plans(size, n_nodes)
            n_filled = cursor.read(rows)
            yield rows if n_filled == size else rows[:n_filled].copy()

    def steps(self) -> Iterator[Step]:
        """Yield a `Step` for each change: the plan, how long it lasted, and which nodes moved."""
        return steps_of(self._store.cursor())

    def move_batches(self) -> Iterator[MoveBatch]:
        """Yield the changes as arrays, thousands to a `MoveBatch`. No plan is expanded."""
        return self._move_batches(self._store.cursor())

    def _move_batches(self, cursor: Cursor) -> Iterator[MoveBatch]:
        n_nodes = cursor.peek()
        yield from moves_of(cursor)
        if length := cursor.peek():
            require_length(self._store.name, cursor.sample, length, n_nodes)

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        if copy is False:
            raise ValueError("A Reader's plans have to be decoded, so copy=False cannot be met.")
        return np.asarray(self[:], dtype)

    @overload
    def __getitem__(self, key: tuple[Any, ...]) -> Any: ...

    @overload
    def __getitem__(self, key: slice | ArrayLike) -> Labels: ...

    def __getitem__(self, key: Any) -> Any:
        if isinstance(key, int | np.integer) and not isinstance(key, bool):
            return self._store.plan(int(key))  # the usual case, and worth a microsecond
        if isinstance(key, tuple):
            return labels_at(self._store, key)
        return self._store.select(Selection.parse(key).by_sample())


class _ReaderOfChangedFile(Reader):
    """Fails when it is used. A pool whose worker fails to unpickle a task waits for it for ever."""

    def __getstate__(self) -> NoReturn:
        raise self._error

    def __getattr__(self, name: str) -> Any:
        if name == "_store":
            raise self._error
        raise AttributeError(name)

    def __repr__(self) -> str:
        return f"<twodelta.Reader of {self._path!r}, which has changed>"

    def _repr_html_(self) -> None:
        """So a notebook shows the repr."""

    def close(self) -> None:
        pass

"""Plans out of a .ben, .xben or .bendl file."""

import operator
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Generic, Self, TypeVar

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from twodelta._api.graph import Graph
from twodelta._codecs.damage import remedy
from twodelta._codecs.stream import Stream
from twodelta._frames.cursor import Cursor
from twodelta._frames.memory import Labels, empty_plans, rows_per_batch
from twodelta._frames.steps import Step, steps_of
from twodelta._io import PathOrFile
from twodelta._io.location import Location
from twodelta._model import assets, columns
from twodelta._options import OptionError
from twodelta._store import containers as opening
from twodelta._warn import warn
from twodelta.errors import FormatError

T = TypeVar("T")


@dataclass(frozen=True, eq=False, repr=False)
class _OnDemand(Mapping[str, T], Generic[T]):
    _names: list[str]
    _read: Callable[[str], T]
    _missing: str

    def __getitem__(self, name: str) -> T:
        if name not in self._names:
            raise KeyError(f"{name!r} {self._missing}")
        return self._read(name)

    def __contains__(self, name: object) -> bool:
        return name in self._names

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def __len__(self) -> int:
        return len(self._names)

    def __repr__(self) -> str:
        return f"<mapping of {self._names}>"


class Reader:
    """The samples of one file, as `twodelta.open` gives them. Threads may share a reader."""

    def __init__(self, file: PathOrFile | Location, *, recover: bool = False) -> None:
        self._source, self._recover = (
            file if isinstance(file, Location) else Location(file),
            recover,
        )
        self._lock = threading.RLock()
        self._checked: Stream | None = None
        self._spare: Cursor | None = None
        try:
            self._kind, self._extent, self._bundle = opening.locate(self._source, recover=recover)
            name = self._source.name
            if self._bundle is None:
                self._checked = self._unchecked
            elif self._source.is_live and not self._bundle.is_finalized:
                warn(f"{name} is still being written, so its plans have no checksum yet.")
            elif not self._bundle.is_finalized:
                warn(
                    f"{name} was not finalized, so its plans have no checksum and the run may be "
                    f"incomplete. Continue it with mode 'a', or finish it with: {remedy(name)}"
                )
        except BaseException:
            self._source.close()
            raise

    @cached_property
    def _unchecked(self) -> Stream:
        return opening.STREAMS[self._kind](self._extent)

    @property
    def _stream(self) -> Stream:
        self._source.require_open()
        if self._checked is None:
            with self._lock:
                if self._checked is None and self._bundle:
                    self._bundle.check_stream()
                self._checked = self._unchecked
        return self._checked

    def _cursor(self) -> Cursor:
        return Cursor(self._stream.batches())

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """A file object that was passed in stays open."""
        self._source.close()
        self._spare = None

    def __reduce__(self) -> tuple[Any, ...]:
        if self._source.path is None:
            raise TypeError("Only a reader of a path can be pickled.")
        return _reopen, (self._source.path, self._recover)

    def __repr__(self) -> str:
        return f"<twodelta.Reader of {self._source.name!r}>"

    @property
    def closed(self) -> bool:
        return self._source.closed

    @property
    def container(self) -> str:
        """One of "ben", "xben" and "bendl"."""
        return "bendl" if self._bundle else self._kind

    @property
    def variant(self) -> str:
        """One of "twodelta", "mkvchain" and "standard"."""
        return self._unchecked.variant.name

    @property
    def n_nodes(self) -> int:
        """The first plan's length. With no plans it is the graph's, or 0."""
        return self._stream.n_nodes or len(self.graph or ())

    @cached_property
    def graph(self) -> Graph | None:
        return Graph._of_bundle(self._bundle) if self._bundle else None

    @property
    def metadata(self) -> Any:
        """A bundle's JSON metadata, or None."""
        return self._bundle.json(assets.METADATA) if self._bundle else None

    @property
    def label_names(self) -> list[Any] | None:
        """What label i stood for, where the plans came with text labels; otherwise None."""
        return self._bundle.json(assets.LABEL_NAMES) if self._bundle else None

    @property
    def runs(self) -> list[dict[str, Any]]:
        """Each joined run's "start" (a sample), "source" and "metadata"; empty if none was."""
        runs = (self._bundle.json(assets.RUNS) if self._bundle else None) or []
        if not isinstance(runs, list) or not all(
            isinstance(run, dict) and type(run.get("start")) is int for run in runs
        ):
            raise FormatError(f"The runs of {self._source.name} are not a list with starts.")
        return runs

    @property
    def assets(self) -> Mapping[str, bytes]:
        """Every asset's content by name, read and checked when asked for."""
        if self._bundle is None:
            return {}
        missing = f"is not an asset of {self._source.name}."
        return _OnDemand(list(self._bundle.entries), self._bundle.content, missing)

    @property
    def columns(self) -> Mapping[str, NDArray[np.int64]]:
        """The integer columns by name. Value i belongs to sample i."""
        if (bundle := self._bundle) is None:
            return {}
        missing = f"is not a column of {bundle.name}."
        if not bundle.is_finalized:
            missing += " Columns are stored when a writer closes, and this one has not."
        return _OnDemand(
            columns.names_in(bundle), lambda name: columns.read(bundle, name, len(self)), missing
        )

    def __bool__(self) -> bool:
        return self._stream.n_nodes > 0

    def __len__(self) -> int:
        self._require_seekable()
        known = self._extent.n_samples
        return self._stream.count() if known is None else known

    def _require_seekable(self) -> None:
        if self._extent.stop is None:
            raise TypeError(f"{self._source.name} is a pipe: it has no length and no indexing.")

    def __iter__(self) -> Iterator[Labels]:
        return self._cursor()

    def batches(self, size: int | None = None) -> Iterator[Labels]:
        """New 2-D arrays of `size` samples, the last perhaps fewer. The default is about 1 MB."""
        if size is not None and (size := operator.index(size)) < 1:
            raise OptionError(f"size must be at least 1, not {size}.")
        return self._batches(self._cursor(), size)

    def _batches(self, cursor: Cursor, size: int | None) -> Iterator[Labels]:
        n_nodes = cursor.peek()
        size = size or rows_per_batch(n_nodes)
        if size * n_nodes > 1 << 27 and self._extent.stop is not None:
            size = min(size, len(self))
        while length := cursor.peek():
            self._require_length(cursor.sample, length, n_nodes)
            block = empty_plans(size, n_nodes)
            filled = cursor.read(block)
            yield block if filled == size else block[:filled].copy()

    def _require_length(self, sample: int, length: int, expected: int) -> None:
        if length != expected:
            raise FormatError(
                f"Sample {sample:,} of {self._source.name} has {length:,} nodes and another has "
                f"{expected:,}, so they make no 2-D array. Iterate, or index one at a time.",
                sample=sample,
            )

    def steps(self) -> Iterator[Step]:
        """Each plan once, with how long it lasted and which nodes moved to make it."""
        return steps_of(self._cursor())

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        return np.asarray(self[:], dtype)

    def __getitem__(self, key: slice | ArrayLike) -> Labels:
        self._require_seekable()
        if isinstance(key, slice):
            return self._rows(range(len(self))[key])
        if isinstance(key, tuple):
            raise TypeError("Index the samples first, as in plans[i][node].")
        if isinstance(key, int | np.integer) and not isinstance(key, bool):
            return self._one(int(key))
        samples = self._samples_at(key)
        rows = self._rows(samples.ravel().tolist())
        return rows.reshape(*samples.shape, rows.shape[1])

    def _samples_at(self, key: ArrayLike) -> NDArray[np.int64]:
        """The samples, counted from 0, that integers or a mask select."""
        indices, n = np.asarray(key), len(self)
        if indices.dtype == bool and indices.shape == (n,):
            indices = np.flatnonzero(indices)
        if indices.size and indices.dtype.kind not in "iu":
            error = IndexError if indices.ndim else TypeError
            raise error(f"Expected integers, a slice or a mask of {n:,}, not {key!r:.60}.")
        for index in (int(indices.max()), int(indices.min())) if indices.size else ():
            if not -n <= index < n:
                raise self._out_of_range(index)
        return np.asarray(indices.astype(np.int64) % max(n, 1))

    def _out_of_range(self, index: int) -> IndexError:
        return IndexError(f"{self._source.name} has {len(self):,} samples, so no sample {index}.")

    def _one(self, index: int) -> Labels:
        sample = index + len(self) if index < 0 else index
        with self._lock:
            spare, self._spare = self._spare, None
            if not 0 <= sample < 1 << 63:
                raise self._out_of_range(index)
            cursor = self._stream.cursor_at(sample, spare)
            if (plan := next(cursor, None)) is None:
                raise self._out_of_range(index)
            self._spare = cursor
            return plan

    def _rows(self, samples: range | list[int]) -> Labels:
        stream = self._stream
        if not samples:
            return empty_plans(0, self.n_nodes)
        order: Iterable[int]
        if isinstance(samples, range):
            order = range(len(samples))[:: 1 if samples.step > 0 else -1]
        else:
            order = sorted(range(len(samples)), key=samples.__getitem__)
        cursor = stream.cursor_at(samples[next(iter(order))])
        out = empty_plans(len(samples), cursor.peek())
        if isinstance(samples, range) and samples.step == 1:
            if cursor.read(out) < len(out):
                self._require_length(cursor.sample, cursor.peek(), out.shape[1])
            return out
        plan = out[0]
        for row in order:
            if samples[row] >= cursor.sample:
                cursor = stream.cursor_at(samples[row], cursor)
                plan = next(cursor)
                self._require_length(samples[row], len(plan), out.shape[1])
            out[row] = plan
        return out


def _reopen(path: str, recover: bool) -> Reader:
    return Reader(path, recover=recover)

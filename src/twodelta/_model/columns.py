"""Integer columns, one value per sample, each kept as an asset of a bundle.

An asset is a series of pieces: a little-endian u32 length, then that many bytes of
`twodelta.integers`. Value i belongs to sample i; a column may stop short of the last sample.
"""

import numbers
from array import array
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from twodelta._codecs.bundle import MAX_ASSETS, Bundle
from twodelta._model.assets import Asset
from twodelta._warn import warn
from twodelta.errors import FormatError, PlanError, TooLargeError

PREFIX = "twodelta/columns/"

_PIECE_VALUES = 1 << 16
_INT64 = np.iinfo(np.int64)


def names_in(bundle: Bundle) -> list[str]:
    return [name.removeprefix(PREFIX) for name in bundle.entries if name.startswith(PREFIX)]


def pieces_of(bundle: Bundle, name: str, most: int) -> Iterator[NDArray[np.int64]]:
    """A stored column, up to `most` values, a piece at a time."""
    from twodelta import integers

    content, at = memoryview(bundle.content(PREFIX + name)), 0
    while at < len(content) and most > 0:
        length = int.from_bytes(content[at : at + 4], "little")
        piece, at = content[at + 4 : at + 4 + length], at + 4 + length
        try:
            info = integers.info(piece)
            if info.count > _PIECE_VALUES or info.dtype != np.int64:
                raise FormatError("A piece is not of up to 65,536 int64 values.")
            yield integers.decode(piece)[:most].view(np.int64)
        except FormatError as error:
            raise FormatError(f"The column {name!r} of {bundle.name} is damaged. {error}") from None
        most -= info.count


def read(bundle: Bundle, name: str, n_samples: int) -> NDArray[np.int64]:
    try:
        values = np.concatenate([np.empty(0, np.int64), *pieces_of(bundle, name, n_samples)])
    except MemoryError:
        raise TooLargeError(f"The column {name!r} of {bundle.name} is too large to load.") from None
    if len(values) < n_samples:
        warn(
            f"The column {name!r} of {bundle.name} covers only the first {len(values):,} "
            f"of its {n_samples:,} samples."
        )
    return values


def as_dict(columns: Mapping[str, ArrayLike] | None) -> dict[str, ArrayLike]:
    """A DataFrame will do for a mapping."""
    if columns is not None and not hasattr(columns, "keys"):
        raise TypeError(f"columns maps names to integers; got {type(columns).__name__}.")
    return {} if columns is None else dict(columns)


def as_values(name: str, values: ArrayLike) -> NDArray[np.int64]:
    """One integer or a row of them, exactly as given."""
    if hasattr(values, "mask") and np.ma.is_masked(values):
        raise PlanError(f"The column {name!r} has masked values; each sample needs an integer.")
    try:
        given: NDArray[Any] = np.asarray(values)
    except ValueError:
        given = np.asarray(values, dtype=object)
    if given.ndim > 1:
        raise PlanError(f"The column {name!r} has shape {given.shape}; give one value per plan.")
    if given.dtype.kind not in "bi" and not (given.dtype.kind == "u" and given.itemsize < 8):
        given = np.asarray(values, dtype=object)
        for value in given.flat:
            fits = isinstance(value, numbers.Real) and _INT64.min <= value <= _INT64.max  # type: ignore[operator]
            if not fits or value != int(value):
                raise PlanError(
                    f"The column {name!r} has the value {value!r:.60}, not a 64-bit integer."
                )
    return given.astype(np.int64)


def for_samples(name: str, values: NDArray[np.int64], n_samples: int) -> NDArray[np.int64]:
    if values.ndim and len(values) != n_samples:
        raise PlanError(f"The column {name!r} has {len(values):,} values for {n_samples:,} plans.")
    return np.broadcast_to(values, n_samples)


class Column:
    """A column being written. All but its latest values are held encoded."""

    def __init__(self, name: str, pieces: Iterable[ArrayLike] = ()) -> None:
        self.name = name
        self._encoded: list[bytes] = []
        self._tail = array("q")
        for piece in pieces:
            self.put(len(self), piece, np.size(piece))

    def __len__(self) -> int:
        return len(self._encoded) * _PIECE_VALUES + len(self._tail)

    def put(self, at: int, values: ArrayLike, n_samples: int) -> None:
        """Set the values from sample `at` on, dropping any that a refused plan left there."""
        self._cut(at)
        if n_samples == 1 and type(values) is int and _INT64.min <= values <= _INT64.max:
            self._tail.append(values)
        else:
            checked = for_samples(self.name, as_values(self.name, values), n_samples)
            self._tail.frombytes(checked.tobytes())

    def _cut(self, at: int) -> None:
        del self._tail[at - len(self._encoded) * _PIECE_VALUES :]
        if len(self._tail) >= _PIECE_VALUES:
            whole = len(self._tail) - len(self._tail) % _PIECE_VALUES
            # One assignment, so that Ctrl-C cannot leave values in both places.
            self._encoded, self._tail = self._encoded + self._encode(whole), self._tail[whole:]

    def _encode(self, n: int) -> list[bytes]:
        from twodelta import integers

        values = np.array(self._tail[:n], np.int64)
        return [integers.encode(values[i : i + _PIECE_VALUES]) for i in range(0, n, _PIECE_VALUES)]

    def asset(self, n_samples: int) -> Asset:
        self._cut(n_samples)
        pieces = self._encoded + self._encode(len(self._tail))
        content = b"".join(len(piece).to_bytes(4, "little") + piece for piece in pieces)
        return Asset.of(PREFIX + self.name, content, compress=False)


class ColumnSet:
    """A writer's columns. Its first plan settles which there are."""

    def __init__(self, n_assets: int, stored: Iterable[Column] = (), first: int = 0) -> None:
        self._n_assets, self._first = n_assets, first
        self._stored = {column.name: column for column in stored}
        self._active: dict[str, Column] = {}

    def stage(self, at: int, columns: Mapping[str, ArrayLike], n_samples: int) -> None:
        """Take the values of the samples about to be written from `at` on."""
        names = list(columns)
        if at == self._first:
            self._choose(names)
        elif self._active.keys() != set(names):
            raise PlanError(
                f"Every plan needs the same columns: earlier ones have {list(self._active)}, "
                f"and this has {names}."
            )
        for name, column in self._active.items():
            column.put(at, columns[name], n_samples)

    def _choose(self, names: list[str]) -> None:
        for name in names:
            if not isinstance(name, str) or not 0 < len(name) <= 1000 or not name.isprintable():
                raise PlanError(f"A column's name must be a line of text, not {name!r:.60}.")
            covered = len(self._stored.get(name, ()))
            if covered < self._first:
                raise PlanError(
                    f"The column {name!r} covers {covered:,} of the bundle's {self._first:,} "
                    "samples, so more values cannot line up. Leave it out, or write a new bundle."
                )
        # One place is kept for the names of text labels.
        if names and self._n_assets + len(set(names) - self._stored.keys()) >= MAX_ASSETS:
            raise PlanError(f"A bundle has room for {MAX_ASSETS - 1} assets and columns in all.")
        for name, column in self._stored.items():
            if name not in names and len(column) >= self._first:
                warn(f"The column {name!r} was not given, so it stops at sample {self._first:,}.")
        self._active = {name: self._stored.get(name) or Column(name) for name in names}

    def assets(self, n_samples: int) -> list[Asset]:
        if n_samples == self._first > 0:
            return []
        return [column.asset(n_samples) for column in self._active.values()]

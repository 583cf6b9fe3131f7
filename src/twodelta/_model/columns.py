"""Columns: value i belongs to sample i, and a column may stop short of the last sample.

They are held as `twodelta.integers` encodes them, in pieces, and decoded a piece at a time. A
column of floats holds their bits.
"""

import functools
import re
import struct
from array import array
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from twodelta._model.assets import MAX_BYTES
from twodelta._model.column_values import as_numbers, check_name, is_int64, one_for_each
from twodelta._model.lazy import Lazy, loaded
from twodelta._model.samples import Numbers, Samples, values_at
from twodelta.errors import FormatError, PlanError, TooLargeError

Integers: TypeAlias = NDArray[np.int64]
ReadEncoded: TypeAlias = Callable[[], Iterable[bytes | memoryview]]

STEP = "step"  # the column of a source's own step numbers

_PIECE_VALUES = 1 << 16


def district_column(score: str, label: int | str) -> str:
    """The name of the column that has a score of one district."""
    return f"{score}[{label}]"


def split_district_column(name: str) -> tuple[str, int | None]:
    """The inverse. Any other name comes back whole, with no label."""
    match = re.fullmatch(r"(.+)\[(0|[1-9][0-9]{0,4})\]", name)
    return (match[1], int(match[2])) if match else (name, None)


class Column:
    """Never changes, and is read only when it is used.

    `what` is what to call it in an error. `origins` are the columns that it was made from.
    `is_score` says that it was computed from the plans, and is not a sampler's own.
    """

    def __init__(
        self,
        read_encoded: ReadEncoded,
        what: str = "A column",
        origins: Sequence["Column"] = (),
        *,
        is_float: bool = False,
        is_score: bool | Lazy[bool] = False,
    ) -> None:
        self.encoded = read_encoded
        self.is_float: bool = is_float or any(origin.is_float for origin in origins)
        self._what, self._origins, self._is_score = what, origins, is_score

    @property
    def is_score(self) -> bool:
        """A stored one may have to be read for this."""
        return loaded(self._is_score) or any(origin.is_score for origin in self._origins)

    def __len__(self) -> int:
        return sum(len(piece) for piece in self.pieces())

    def is_empty(self) -> bool:
        return not any(len(piece) for piece in self.pieces())

    def pieces(self) -> Iterator[Integers]:
        """The values, in arrays of up to 65,536."""
        for encoded in self.encoded():
            yield self._decode(encoded)

    def _decode(self, encoded: bytes | memoryview) -> Integers:
        from twodelta import integers

        try:
            info = integers.info(encoded)
            if info.count > _PIECE_VALUES or info.dtype != np.int64:
                raise FormatError("A piece is not of up to 65,536 int64 values.")
            return integers.decode(encoded).view(np.int64)
        except FormatError as error:
            raise FormatError(
                f"{self._what} is damaged. {error.problem}", remedy=error.advice
            ) from None

    def first_pieces(self, n_samples: int) -> Iterator[Integers]:
        """The values of the first samples, as far as the column goes."""
        return self._pieces_at(Samples.of(range(n_samples)))

    def _pieces_at(self, samples: Samples) -> Iterator[Integers]:
        if not len(samples):
            return
        start = 0
        for piece in self.pieces():
            for part in samples.between(start, start + len(piece)).parts:
                yield values_at(piece, part)
            start += len(piece)
            if samples.first_from(start) is None:
                break

    def values(self, n_samples: int) -> Integers:
        """Those of the first samples, in one array."""
        try:
            return np.concatenate([np.empty(0, np.int64), *self.first_pieces(n_samples)])
        except MemoryError:
            raise TooLargeError(f"{self._what} is too large to load.") from None

    def check(self, n_samples: int) -> None:
        for _ in self.first_pieces(n_samples):
            pass

    def in_memory(self, n_samples: int) -> "Column":
        """The values of the first samples, read now so that their file can be closed."""
        kept: list[bytes | memoryview] = []
        n_left = n_samples
        for encoded in self.encoded():
            values = self._decode(encoded)
            if len(values) > n_left:
                kept += ColumnBuilder([values[:n_left]]).column().encoded()
            elif len(values):
                kept.append(bytes(encoded))
            n_left -= len(values)
            if n_left <= 0:
                break
        return Column(lambda: kept, is_float=self.is_float, is_score=self.is_score)

    def take(self, samples: Samples) -> "Column | None":
        """None if it is known to have nothing for them."""
        rising = self._take_rising(samples.rising())
        if rising is None or samples.order is None:
            return rising
        pieces = partial(_rearranged, rising, len(samples.rising()), samples.order)
        return Column(_encoded_once(pieces), origins=[rising])

    def _take_rising(self, samples: Samples) -> "Column | None":
        return Column(_encoded_once(partial(self._pieces_at, samples)), origins=[self])

    def only_counts_samples(self) -> bool:
        """Whether each file that it came from had just 0, 1, 2, ... or 1, 2, 3, ... in it."""
        if self._origins:
            return all(origin.only_counts_samples() for origin in self._origins)
        allowed_starts = [0, 1]
        for piece in self.pieces():
            if len(piece):
                if piece[0] not in allowed_starts or (np.diff(piece) != 1).any():
                    return False
                allowed_starts = [int(piece[-1]) + 1]
        return True


def columns_from(given: Mapping[str, ArrayLike], n_samples: int) -> dict[str, Column]:
    """A caller's columns for that many samples, checked."""
    columns = {}
    for name, values in given.items():
        check_name(name)
        builder = ColumnBuilder()
        builder.put(name, 0, values, n_samples)
        columns[name] = builder.column()
    return columns


class JoinedColumn(Column):
    """Made of each run's column, if it has one, and its number of samples.

    It ends at the first sample that has no value, since later values would be shifted. But a
    selection that leaves such samples out still finds those later values. If any run's column has
    floats, all are floats.
    """

    def __init__(self, parts: Sequence[tuple[Column | None, int]]) -> None:
        origins = [column for column, _ in parts if column is not None]
        super().__init__(_encoded_once(self._joined_pieces), origins=origins)
        self._parts = parts

    def _joined_pieces(self) -> Iterator[Integers]:
        for column, n_samples in self._parts:
            n_values = 0
            if column is not None:
                for piece in column.first_pieces(n_samples):
                    n_values += len(piece)
                    if self.is_float and not column.is_float:
                        piece = piece.astype(np.float64).view(np.int64)
                    yield piece
            if n_values < n_samples:
                break

    def _take_rising(self, samples: Samples) -> Column | None:
        taken, start = [], 0
        for column, n_samples in self._parts:
            wanted = samples.between(start, start + n_samples)
            start += n_samples
            if len(wanted):
                taken.append((None if column is None else column.take(wanted), len(wanted)))
        if all(column is None for column, _ in taken):
            return None
        return JoinedColumn(taken)


def _rearranged(column: Column, n_samples: int, order: Numbers) -> Iterator[Integers]:
    """A range for an order goes backwards through them all."""
    if len(column) < n_samples:
        return  # a column that stops short would now have gaps
    if isinstance(order, range):
        backwards = list(column.encoded())[::-1]
        for piece in Column(lambda: backwards).pieces():
            yield piece[::-1]
    else:
        yield column.values(n_samples)[order]


def _encoded_once(make_pieces: Callable[[], Iterable[Integers]]) -> ReadEncoded:
    return functools.cache(lambda: ColumnBuilder(make_pieces()).column().encoded())


class ColumnBuilder:
    """A column that grows. All but its latest values are held encoded.

    The two parts change in one assignment, so an interrupt never leaves a value in both.
    """

    def __init__(
        self, pieces: Iterable[Integers] = (), *, is_float: bool = False, is_score: bool = False
    ) -> None:
        self.is_float, self.is_score = is_float, is_score
        self._held: tuple[list[bytes], array[int]] = [], array("q")
        for piece in pieces:
            self.extend(piece)

    def __len__(self) -> int:
        encoded, latest = self._held
        return len(encoded) * _PIECE_VALUES + len(latest)

    def extend(self, values: Integers) -> None:
        self._keep_first(len(self)).frombytes(values.tobytes())

    def put(self, name: str, start: int, values: ArrayLike, n_samples: int) -> None:
        """Set a caller's values from sample `start` on, dropping any that a refused plan left."""
        latest = self._keep_first(start)
        if self.is_float and n_samples == 1 and isinstance(values, float):
            latest.frombytes(struct.pack("d", values))
            return
        if self.is_float:
            values = np.asarray(values, np.float64).view(np.int64)
        elif n_samples == 1 and type(values) is int and is_int64(values):
            latest.append(values)
            return
        given = as_numbers(name, values)
        if given.ndim == 0 and n_samples > 2 * _PIECE_VALUES:
            self._repeat(name, int(given), int(n_samples))
        else:
            latest.frombytes(one_for_each(name, given, n_samples).tobytes())

    def _repeat(self, name: str, value: int, times: int) -> None:
        """One piece is encoded, and stands in the list as often as it is needed."""
        values = np.full(_PIECE_VALUES, value, np.int64)
        [piece] = _encode(values)
        n_to_fill = -len(self) % _PIECE_VALUES
        n_pieces, n_left = divmod(times - n_to_fill, _PIECE_VALUES)
        if sum(map(len, self._held[0])) + (n_pieces + 2) * (len(piece) + 4) > MAX_BYTES:
            raise PlanError(f"The column {name!r} would be over the limit of 1 GiB.")
        self.extend(values[:n_to_fill])
        self._keep_first(len(self))
        self._held = self._held[0] + [piece] * n_pieces, array("q", values[:n_left].tobytes())

    def _keep_first(self, n_values: int) -> "array[int]":
        """Drop later values and encode whole pieces. Returns the latest values, to be added to."""
        encoded, latest = self._held
        n_latest = n_values - len(encoded) * _PIECE_VALUES
        if n_latest < 0:
            n_pieces = n_values // _PIECE_VALUES
            rest = self._values_in_piece(n_pieces, 0, n_values % _PIECE_VALUES)
            self._held = encoded[:n_pieces], array("q", rest.tobytes())
            return self._held[1]
        del latest[n_latest:]
        if len(latest) >= _PIECE_VALUES:
            n_whole = len(latest) - len(latest) % _PIECE_VALUES
            self._held = encoded + _encode(np.array(latest[:n_whole], np.int64)), latest[n_whole:]
        return self._held[1]

    def _values_in_piece(self, index: int, start: int, stop: int) -> Integers:
        encoded, latest = self._held
        if index < len(encoded):
            [values] = Column(lambda: [encoded[index]]).pieces()
            return values[start:stop]
        offset = (index - len(encoded)) * _PIECE_VALUES
        return np.array(latest[offset + start : offset + stop], np.int64)

    def between(self, start: int, stop: int) -> Column:
        """The values of these samples. Nothing changes, so this may interrupt any other call."""
        encoded, stop = self._held[0], min(stop, len(self))
        pieces = []
        while start < stop:
            index, first = divmod(start, _PIECE_VALUES)
            n_values = min(stop - start, _PIECE_VALUES - first)
            if n_values == _PIECE_VALUES and index < len(encoded):
                pieces.append(encoded[index])
            else:
                pieces += _encode(self._values_in_piece(index, first, first + n_values))
            start += n_values
        return Column(lambda: pieces, is_float=self.is_float, is_score=self.is_score)

    def column(self) -> Column:
        """The values so far."""
        return self.between(0, len(self))


def _encode(values: Integers) -> list[bytes]:
    from twodelta import integers

    starts = range(0, len(values), _PIECE_VALUES)
    return [integers.encode(values[start : start + _PIECE_VALUES]) for start in starts]

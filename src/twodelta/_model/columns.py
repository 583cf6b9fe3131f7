"""Columns: value i belongs to sample i, and a column may stop short of the last sample.

They are held as `twodelta.integers` encodes them, in pieces, and decoded a piece at a time. A
column of floats holds their bits.
"""

import functools
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from twodelta._model.assets import MAX_BYTES
from twodelta._model.column_values import (
    as_bits,
    as_numbers,
    begins_with_float,
    check_name,
    exact_floats,
    one_for_each,
)
from twodelta._model.growing_column import PIECE_VALUES, GrowingColumn
from twodelta._model.lazy import Lazy, loaded
from twodelta._model.samples import Numbers, Samples, values_at
from twodelta.errors import FormatError, PlanError, TooLargeError

Integers: TypeAlias = NDArray[np.int64]
ReadEncoded: TypeAlias = Callable[[], Iterable[bytes | memoryview]]

STEP = "step"  # the column of a source's own step numbers


def district_column(score: str, label: int | str) -> str:
    """The name of the column that has a score of one district."""
    return f"{score}[{label}]"


def split_district_column(name: str) -> tuple[str, int | None]:
    """The inverse. Any other name comes back whole, with no label."""
    match = re.fullmatch(r"(.+)\[(0|[1-9][0-9]{0,4})\]", name)
    return (match[1], int(match[2])) if match else (name, None)


class StoredColumn:
    """Never changes, and is read only when it is used.

    `what` is what to call it in an error. `origins` are the columns that it was made from.
    `is_score` says that it was computed from the plans, and is not a sampler's own.
    """

    def __init__(
        self,
        read_encoded: ReadEncoded,
        what: str = "A column",
        origins: Sequence["StoredColumn"] = (),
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
            if info.count > PIECE_VALUES or info.dtype != np.int64:
                raise FormatError("A piece is not of up to 65,536 int64 values.")
            return integers.decode(encoded).view(np.int64)
        except FormatError as error:
            raise FormatError(
                f"{self._what} is damaged. {error.problem}", remedy=error.advice
            ) from None

    def first_pieces(self, n_samples: int) -> Iterator[Integers]:
        """The values of the first samples, as far as the column goes."""
        return self.pieces_at(Samples.of(range(n_samples)))

    def pieces_at(self, samples: Samples) -> Iterator[Integers]:
        """Likewise, of samples that rise."""
        if not len(samples):
            return
        start = 0
        for piece in self.pieces():
            for part in samples.between(start, start + len(piece)).parts:
                yield values_at(piece, part)
            start += len(piece)
            if samples.first_from(start) is None:
                break

    def as_floats(self, piece: Integers) -> Integers:
        """The bits of one of its pieces, for a join with a column of floats."""
        if self.is_float:
            return piece
        remedy = "Keep the runs apart, or remove that column with twodelta bundle remove."
        return exact_floats(piece, self._what, remedy).view(np.int64)

    def values(self, n_samples: int) -> Integers:
        """Those of the first samples, in one array."""
        try:
            return np.concatenate([np.empty(0, np.int64), *self.first_pieces(n_samples)])
        except MemoryError:
            raise TooLargeError(f"{self._what} is too large to load.") from None

    def check(self, n_samples: int) -> None:
        for _ in self.first_pieces(n_samples):
            pass

    def in_memory(self, n_samples: int) -> "StoredColumn":
        """The values of the first samples, read now so that their file can be closed."""
        is_score = self.is_score  # first, since that may take another copy of it for a while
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
        return StoredColumn(lambda: kept, self._what, is_float=self.is_float, is_score=is_score)

    def take(self, samples: Samples) -> "StoredColumn | None":
        """None if it is known to have nothing for them."""
        rising = self._take_rising(samples.rising())
        if rising is None or samples.order is None:
            return rising
        pieces = partial(_rearranged, rising, len(samples.rising()), samples.order)
        return StoredColumn(_encoded_once(pieces), origins=[rising])

    def _take_rising(self, samples: Samples) -> "StoredColumn | None":
        return StoredColumn(_encoded_once(partial(self.pieces_at, samples)), self._what, [self])

    def only_counts_samples(self) -> bool:
        """Whether each file that it came from had just 0, 1, 2, ... or 1, 2, 3, ... in it."""
        if self._origins:
            return all(origin.only_counts_samples() for origin in self._origins)
        if self.is_float:
            return False
        allowed_starts = [0, 1]
        for piece in self.pieces():
            if len(piece):
                if piece[0] not in allowed_starts or (np.diff(piece) != 1).any():
                    return False
                allowed_starts = [int(piece[-1]) + 1]
        return True


def columns_from(given: Mapping[str, ArrayLike], n_samples: int) -> dict[str, StoredColumn]:
    """A caller's columns for that many samples, checked."""
    columns = {}
    for name, values in given.items():
        check_name(name)
        builder = builder_for(name, values)
        builder.put(name, 0, values, n_samples)
        columns[name] = builder.column()
    return columns


def builder_for(name: str, first_values: ArrayLike) -> "ColumnBuilder":
    """An empty one, of the type that the first of a caller's values has."""
    return ColumnBuilder(is_float=begins_with_float(as_numbers(name, first_values)))


class JoinedColumn(StoredColumn):
    """Made of each run's column, if it has one, and its number of samples.

    It ends at the first sample that has no value, since later values would be shifted. But a
    selection that leaves such samples out still finds those later values. If any run's column has
    floats, all are floats.
    """

    def __init__(
        self, parts: Sequence[tuple[StoredColumn | None, int]], *, is_float: bool = False
    ) -> None:
        origins = [column for column, _ in parts if column is not None]
        super().__init__(_encoded_once(self._joined_pieces), origins=origins, is_float=is_float)
        self._parts = parts

    def _joined_pieces(self) -> Iterator[Integers]:
        for column, n_samples in self._parts:
            n_values = 0
            if column is not None:
                for piece in column.first_pieces(n_samples):
                    n_values += len(piece)
                    yield column.as_floats(piece) if self.is_float else piece
            if n_values < n_samples:
                break

    def _take_rising(self, samples: Samples) -> StoredColumn | None:
        taken, start = [], 0
        for column, n_samples in self._parts:
            wanted = samples.between(start, start + n_samples)
            start += n_samples
            if len(wanted):
                taken.append((None if column is None else column.take(wanted), len(wanted)))
        if all(column is None for column, _ in taken):
            return None
        return JoinedColumn(taken, is_float=self.is_float)


def _rearranged(column: StoredColumn, n_samples: int, order: Numbers) -> Iterator[Integers]:
    """A range for an order goes backwards through them all."""
    if len(column) < n_samples:
        return  # a column that stops short would now have gaps
    if isinstance(order, range):
        backwards = list(column.encoded())[::-1]
        for piece in StoredColumn(lambda: backwards).pieces():
            yield piece[::-1]
    else:
        yield column.values(n_samples)[order]


def _encoded_once(make_pieces: Callable[[], Iterable[Integers]]) -> ReadEncoded:
    return functools.cache(lambda: ColumnBuilder(make_pieces()).column().encoded())


class ColumnBuilder(GrowingColumn):
    """A column that grows. All but its latest values are held encoded."""

    def __init__(
        self, pieces: Iterable[Integers] = (), *, is_float: bool = False, is_score: bool = False
    ) -> None:
        super().__init__(is_float)
        self.is_score = is_score
        for piece in pieces:
            self.extend(piece)

    def put(self, name: str, start: int, values: ArrayLike, n_samples: int) -> None:
        """Set a caller's values from sample `start` on, dropping any that a refused plan left."""
        self.keep_first(start)
        bits = as_bits(name, as_numbers(name, values), is_float=self.is_float)
        if bits.ndim:
            self.extend(one_for_each(name, bits, n_samples))
        elif n_samples > PIECE_VALUES and self.bytes_of_repeats(int(bits), n_samples) > MAX_BYTES:
            raise PlanError(f"The column {name!r} would be over the limit of 1 GiB.")
        else:
            self.repeat(int(bits), n_samples)

    def between(self, start: int, stop: int, *, quickly: bool = False) -> StoredColumn:
        """The values of these samples. Nothing changes, so this may interrupt any other call.

        `quickly` is for a copy that will not last, which may be larger.
        """
        pieces = self.encoded_between(start, stop, "packed" if quickly else "auto")
        return StoredColumn(lambda: pieces, is_float=self.is_float, is_score=self.is_score)

    def column(self) -> StoredColumn:
        """The values so far."""
        return self.between(0, len(self))

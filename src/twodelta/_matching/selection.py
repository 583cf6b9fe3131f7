"""Which samples a caller wants: select=, burn_in=, thin= and a reader's index are parsed here."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, SupportsIndex, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from twodelta._matching.foreign import is_series
from twodelta._matching.indexes import by_sample
from twodelta._model.samples import ENDLESS, Numbers
from twodelta._runtime.options import integer_within

Select: TypeAlias = slice | SupportsIndex | ArrayLike | None  # as callers give it


@dataclass(frozen=True, eq=False)
class Selection:
    """A slice, one index, or an array of indices or of booleans, each meant as NumPy takes it."""

    key: slice | int | NDArray[Any]
    series: Any = None  # if the mask came as one, whose index may name the samples

    @classmethod
    def parse(cls, value: object) -> "Selection":
        if isinstance(value, slice):
            value.indices(0)  # which refuses a step of 0, and bounds that are not integers
            return cls(value)
        if isinstance(value, int | np.integer) and not isinstance(value, bool):
            return cls(int(value))
        key = np.asarray(value)
        return cls(key, value if is_series(value) and key.dtype == bool else None)

    def by_sample(self, *numberings: Sequence[Numbers]) -> "Selection":
        """With a Series' mask in the order of the samples; see `indexes.by_sample`."""
        if self.series is None:
            return self
        return Selection(np.asarray(by_sample(self.series, "the mask", *numberings)))

    @classmethod
    def of_option(cls, value: object) -> "Selection | None":
        """For select=, which is checked before any file is opened."""
        if value is None:
            return None
        selection = cls.parse(value)
        key = selection.key
        if isinstance(key, np.ndarray) and (key.ndim != 1 or not _are_indices_or_mask(key)):
            raise TypeError(
                f"select must be a slice, an index, indices or a mask, not {value!r:.60}."
            )
        return selection

    @property
    def is_range(self) -> bool:
        return isinstance(self.key, slice | int)

    @property
    def index(self) -> int | None:
        """The one index, if that is what was given."""
        return self.key if isinstance(self.key, int) else None

    @property
    def _slice(self) -> slice:
        if isinstance(self.key, int):
            return slice(self.key, None if self.key == -1 else self.key + 1)
        assert isinstance(self.key, slice)
        return self.key

    @property
    def is_backward(self) -> bool:
        return self._slice.indices(0)[2] < 0

    @property
    def needs_count(self) -> bool:
        """Whether the samples depend on how many there are, or have to be checked against it."""
        if not self.is_range:
            return True
        bounds = self._slice.start, self._slice.stop
        return self.is_backward or any(bound is not None and bound < 0 for bound in bounds)

    def describe(self) -> str:
        """A slice or an index as the command takes it. Any other may be long, so is only named."""
        key = self.key
        if isinstance(key, slice):
            parts = ["" if part is None else str(part) for part in (key.start, key.stop, key.step)]
            return ":".join(parts).removesuffix(":")
        if isinstance(key, int):
            return str(key)
        return "a mask" if key.dtype == bool else "a list of indices"

    def within(self, samples: range) -> range:
        """Those that a range selects among these. An index beyond them selects none."""
        return samples[self._slice]

    def mask_of(self, n_samples: int) -> NDArray[np.bool_] | None:
        """None unless it is a mask of that many samples."""
        key = self.key
        if isinstance(key, np.ndarray) and key.dtype == bool and key.shape == (n_samples,):
            return key
        return None

    def resolve(self, n_samples: int, name: str) -> Numbers:
        """The samples, counted from 0. An index beyond them is an IndexError."""
        if isinstance(self.key, slice):
            return self.within(range(n_samples))
        if isinstance(self.key, int):
            if not -n_samples <= self.key < n_samples:
                raise no_such_sample(self.key, n_samples, name)
            return self.within(range(n_samples))
        indices = self.key
        if self.mask_of(n_samples) is not None:
            return np.flatnonzero(indices)
        if indices.dtype == bool and indices.ndim == 1 and indices.size:
            raise IndexError(
                f"{name} has {n_samples:,} samples to select from, but the mask has "
                f"{len(indices):,} values."
            )
        if indices.size == 0:
            return indices.astype(np.int64)
        if indices.dtype.kind not in "iu":
            error = IndexError if indices.ndim else TypeError
            raise error(
                f"Expected integers, a slice or a mask of {n_samples:,}, not {indices!r:.60}."
            )
        for index in int(indices.max()), int(indices.min()):
            if not -n_samples <= index < n_samples:
                raise no_such_sample(index, n_samples, name)
        return np.asarray(indices.astype(np.int64) % n_samples)


def no_such_sample(index: int, n_samples: int, name: str) -> IndexError:
    return IndexError(f"{name} has {n_samples:,} samples, so no sample {index}.")


def _are_indices_or_mask(values: NDArray[Any]) -> bool:
    return values.dtype.kind in "iub" or values.size == 0


@dataclass(frozen=True)
class Thinning:
    """burn_in= and thin=, which count within each run."""

    burn_in: int = 0
    thin: int = 1

    @classmethod
    def of(cls, burn_in: int | None, thin: int | None) -> "Thinning":
        return cls(
            0 if burn_in is None else integer_within("burn_in", burn_in, 0, ENDLESS),
            1 if thin is None else integer_within("thin", thin, 1, ENDLESS),
        )

    @property
    def keeps_all(self) -> bool:
        return self.burn_in == 0 and self.thin == 1

    def within(self, run: range) -> range:
        return run[self.burn_in :: self.thin]

    def as_given(self) -> dict[str, int]:
        """Those that leave samples out."""
        given = {}
        if self.burn_in:
            given["burn_in"] = self.burn_in
        if self.thin > 1:
            given["thin"] = self.thin
        return given

"""Which samples a caller wants. Every select= and every index of a reader is parsed here."""

import sys
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

ENDLESS = sys.maxsize  # for a number of samples that is not known yet


@dataclass(frozen=True, eq=False)
class Selection:
    """A slice, one index, or an array of indices or of booleans, each meant as NumPy takes it."""

    key: slice | int | NDArray[Any]

    @classmethod
    def parse(cls, value: object) -> "Selection":
        if isinstance(value, slice):
            value.indices(0)  # which refuses a step of 0, and bounds that are not integers
            return cls(value)
        if isinstance(value, int | np.integer) and not isinstance(value, bool):
            return cls(int(value))
        return cls(np.asarray(value))

    @classmethod
    def parse_range(cls, value: object) -> "Selection":
        """For a task that streams, and so takes only a slice or an index."""
        selection = cls.parse(value)
        if not selection.is_range:
            raise TypeError(f"select must be a slice or an index, not {value!r:.60}.")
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
        """Whether the samples of a range depend on how many there are."""
        bounds = self._slice.start, self._slice.stop
        return self.is_backward or any(bound is not None and bound < 0 for bound in bounds)

    def within(self, samples: range) -> range:
        """Those that a range selects among these. An index beyond them selects none."""
        return samples[self._slice]

    def mask_of(self, n_samples: int) -> NDArray[np.bool_] | None:
        """None unless it is a mask of that many samples."""
        key = self.key
        if isinstance(key, np.ndarray) and key.dtype == bool and key.shape == (n_samples,):
            return key
        return None

    def resolve(self, n_samples: int, name: str) -> range | NDArray[np.int64]:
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


def count_before(wanted: range, sample: int) -> int:
    """How many of the wanted samples, which rise, come before this one."""
    return len(range(wanted.start, min(sample, wanted.stop), wanted.step))


def wanted_between(wanted: range, start: int, stop: int) -> range:
    """The wanted samples, which rise, from `start` up to `stop`, and counted from `start`."""
    part = wanted[count_before(wanted, start) : count_before(wanted, stop)]
    if not part:
        return range(0)
    step = part.step if len(part) > 1 else 1  # a huge step would not fit int64
    return range(part[0] - start, part[-1] - start + 1, step)


def count_wanted(counts: NDArray[np.int64], wanted: range) -> NDArray[np.int64]:
    """How many samples are wanted of each of some plans in a row, which last `counts` samples."""
    last_samples = counts.cumsum() - 1
    n_so_far = ((last_samples - wanted.start) // wanted.step + 1).clip(0, len(wanted))
    return np.asarray(np.diff(n_so_far, prepend=0))

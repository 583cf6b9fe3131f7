"""Sets of samples, by number, and the arithmetic that follows them through batches and runs."""

import sys
from bisect import bisect_left, bisect_right
from collections.abc import Iterable
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Numbers: TypeAlias = range | NDArray[np.int64]  # of samples

ENDLESS = sys.maxsize  # for a number of samples that is not known yet

_SPELT_AT_ONCE = 1 << 16


def indices(numbers: Numbers) -> NDArray[np.int64]:
    if not isinstance(numbers, range):
        return numbers
    step = numbers.step if len(numbers) > 1 else 1  # which may not fit int64
    return (numbers.start if numbers else 0) + step * np.arange(len(numbers), dtype=np.int64)


def count_before(wanted: Numbers, sample: int) -> int:
    """How many of the wanted samples, which rise, come before this one."""
    if isinstance(wanted, range):
        return len(range(wanted.start, min(sample, wanted.stop), wanted.step))
    return int(wanted.searchsorted(sample))


def wanted_between(wanted: Numbers, start: int, stop: int) -> Numbers:
    """The wanted samples, which rise, from `start` up to `stop`, and counted from `start`."""
    part = wanted[count_before(wanted, start) : count_before(wanted, stop)]
    if not isinstance(part, range):
        return part - start
    if not part:
        return range(0)
    step = part.step if len(part) > 1 else 1  # a huge step would not fit int64
    return range(part[0] - start, part[-1] - start + 1, step)


def count_wanted(counts: NDArray[np.int64], wanted: Numbers) -> NDArray[np.int64]:
    """How many samples are wanted of each of some plans in a row, which last `counts` samples."""
    last_samples = counts.cumsum() - 1
    if isinstance(wanted, range):
        n_so_far = ((last_samples - wanted.start) // wanted.step + 1).clip(0, len(wanted))
    else:
        n_so_far = wanted.searchsorted(last_samples, "right")
    return np.asarray(np.diff(n_so_far, prepend=0))


def values_at(values: NDArray[Any], wanted: Numbers) -> NDArray[Any]:
    """The rows of the wanted samples, which rise."""
    if isinstance(wanted, range):
        return values[wanted.start : wanted.stop : wanted.step]
    return values[wanted]


def at(samples: Numbers, places: Numbers) -> Numbers:
    """The samples at these places, which rise."""
    if not isinstance(samples, range):
        return values_at(samples, places)
    if isinstance(places, range):
        return samples[places.start : places.stop : places.step]
    step = samples.step if len(samples) > 1 else 1  # which may not fit int64
    return (samples.start if samples else 0) + step * places


def shifted(samples: Numbers, n: int) -> Numbers:
    if isinstance(samples, range):
        return range(samples.start + n, samples.stop + n, samples.step)
    return samples + n


def spelt(numbers: Numbers) -> str:
    """As the command takes them, such as 1000:5000:10 or 3,7,20:30. There is at least one."""
    if len(numbers) == 1:
        return str(numbers[0])
    if isinstance(numbers, range):
        stop = numbers[-1] + (1 if numbers.step > 0 else -1)
        step = "" if numbers.step == 1 else f":{numbers.step}"
        return f"{numbers.start}:{stop if stop >= 0 else ''}{step}"
    starts = range(0, len(numbers), _SPELT_AT_ONCE)
    return ",".join(_spelt_stretches(numbers[start : start + _SPELT_AT_ONCE]) for start in starts)


def _spelt_stretches(numbers: NDArray[np.int64]) -> str:
    breaks = np.flatnonzero(np.diff(numbers) != 1)
    firsts, lasts = numbers[np.append(0, breaks + 1)], numbers[np.append(breaks, -1)]
    return ",".join(
        str(first) if first == last else f"{first}:{last + 1}"
        for first, last in zip(firsts.tolist(), lasts.tolist(), strict=True)
    )


class Samples:
    """Some samples in some order, held so that a stream can be read once for them.

    `parts` rise, one after another: a range for each run, say. If the samples are wanted in
    another order, or more than once, `order` has the place of each among the parts.
    """

    def __init__(self, parts: Iterable[Numbers], order: Numbers | None = None) -> None:
        self.parts = [part for part in parts if len(part)]
        self.order = order
        self._n_distinct = sum(map(len, self.parts))

    @classmethod
    def of(cls, numbers: Numbers) -> "Samples":
        if isinstance(numbers, range):
            if numbers.step > 0:
                return cls([numbers])
            return cls([numbers[::-1]], range(len(numbers))[::-1])
        if (np.diff(numbers) > 0).all():
            return cls([numbers])
        rising, order = np.unique(numbers, return_inverse=True)
        return cls([rising], order.astype(np.int64))

    def __len__(self) -> int:
        return self._n_distinct if self.order is None else len(self.order)

    def rising(self) -> "Samples":
        """Each of them once."""
        return Samples(self.parts)

    def numbers(self) -> Numbers:
        """In the order wanted."""
        if len(self.parts) == 1:
            rising = self.parts[0]
        else:
            rising = np.concatenate([np.empty(0, np.int64), *map(indices, self.parts)])
        if self.order is None:
            return rising
        return rising[::-1] if isinstance(self.order, range) else indices(rising)[self.order]

    # These take no notice of `order`.

    def between(self, start: int, stop: int) -> "Samples":
        """Those from `start` up to `stop`, counted from `start`."""
        first = self._first_part_from(start)
        past_last = bisect_right(self.parts, stop - 1, key=lambda part: part[0])
        return Samples(wanted_between(part, start, stop) for part in self.parts[first:past_last])

    def first_from(self, sample: int) -> int | None:
        """The first that is not before this one."""
        index = self._first_part_from(sample)
        if index == len(self.parts):
            return None
        part = self.parts[index]
        return int(part[count_before(part, sample)])

    def _first_part_from(self, sample: int) -> int:
        return bisect_left(self.parts, sample, key=lambda part: part[-1])

    def counts_of(self, counts: NDArray[np.int64]) -> NDArray[np.int64]:
        """See `count_wanted`."""
        total = np.zeros(len(counts), np.int64)
        for part in self.parts:
            total += count_wanted(counts, part)
        return total

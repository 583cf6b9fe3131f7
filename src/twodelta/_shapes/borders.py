"""The borders of shapes, found by matching their sides end for end."""

import itertools
from typing import NamedTuple

import numpy as np
import pandas
from numpy.typing import NDArray

from twodelta._shapes.mending import Polygons
from twodelta._shapes.outlines import ring_points

_GOLDEN = np.uint64(0x9E3779B97F4A7C15)  # 2^64 over the golden ratio


class Sides(NamedTuple):
    """A side is given by the index of its first point. The order of the sides goes by their
    coordinates alone, so that no bit of a sum depends on the order of the shapes."""

    points: NDArray[np.float64]
    owners: NDArray[np.int64]  # the shape of each point
    own: NDArray[np.int64]
    shared: NDArray[np.int64]  # (2, n): a side, and the one that runs back along it

    def lengths(self, sides: NDArray[np.int64]) -> NDArray[np.float64]:
        # `take` is several times as quick as an index here.
        across, up = (self.points.take(sides + 1, 0) - self.points.take(sides, 0)).T
        return np.asarray(np.sqrt(across * across + up * up))


def sides_of(polygons: Polygons) -> Sides:
    points, ring_starts, first_rings = ring_points(polygons)
    owners = np.arange(len(polygons)).repeat(np.diff(ring_starts[first_rings]))
    points += 0.0  # which turns -0.0 into 0.0
    places = points.view(np.complex128).ravel()
    is_side = places[:-1] != places[1:]
    is_side[ring_starts[1:-1] - 1] = False  # from the end of one ring to the start of the next
    sides = np.flatnonzero(is_side)
    for salt in itertools.count():
        keys = _keys_of_sides(points, salt)[sides]
        order = np.argsort(keys)
        keys, ordered = keys[order], sides[order]
        firsts = np.flatnonzero((keys[:-1] ^ keys[1:]) == 1)
        ones, others = ordered[firsts], ordered[firsts + 1]
        twins = np.flatnonzero(keys[:-1] == keys[1:])
        are_alike = [
            places[ones] == places[others + 1],
            places[ones + 1] == places[others],
            places[ordered[twins]] == places[ordered[twins + 1]],
        ]
        if all(map(np.all, are_alike)):
            break  # or else two different sides had one key
    own = np.delete(ordered, np.concatenate([firsts, firsts + 1]))
    return Sides(points, owners, own, np.stack([ones, others]))


def _keys_of_sides(points: NDArray[np.float64], salt: int) -> NDArray[np.uint64]:
    """A hash of each point and the next, which sorts far faster than their four coordinates.

    Only its last bit depends on which of the two comes first.
    """
    x, y = points.view(np.uint64).T
    hashes = _mixed(_mixed(x + np.uint64(salt)) + y)
    starts, ends = hashes[:-1], hashes[1:]
    return np.asarray((starts + ends) << np.uint64(1) | (starts < ends))


def _mixed(numbers: NDArray[np.uint64]) -> NDArray[np.uint64]:
    for _ in range(2):
        numbers = (numbers ^ numbers >> np.uint64(32)) * _GOLDEN
    return numbers ^ numbers >> np.uint64(32)


class Borders(NamedTuple):
    own: NDArray[np.float64]  # each shape's length of outline that it shares with none
    pairs: NDArray[np.int64]  # those that share some, sorted, with the lower first
    shared: NDArray[np.float64]  # how much


def borders(sides: Sides, n: int) -> Borders:
    """The `n` shapes must tile."""
    own = np.bincount(sides.owners[sides.own], sides.lengths(sides.own), minlength=n)
    ones, others = sides.owners[sides.shared]
    is_border = ones != others
    keys = np.minimum(ones, others) * n + np.maximum(ones, others)
    pair_numbers, keys = pandas.factorize(keys[is_border], sort=True)  # which sorts only the pairs
    shared = np.bincount(pair_numbers, sides.lengths(sides.shared[0, is_border]))
    pairs = np.column_stack(np.divmod(keys, n))
    return Borders(own.astype(np.float64), pairs, shared.astype(np.float64))

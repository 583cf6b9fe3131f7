"""The borders of shapes, found by matching their sides end for end."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from twodelta._shapes.mending import Polygons
from twodelta._shapes.outlines import ring_points


class Sides(NamedTuple):
    """A side is given by the index of its first point. Sides come in the order of their ends'
    coordinates, so that no bit of a sum depends on the order of the shapes."""

    points: NDArray[np.float64]
    owners: NDArray[np.int64]  # the shape of each point
    own: NDArray[np.int64]
    shared: NDArray[np.int64]  # (2, n): a side, and the one that runs back along it

    def lengths(self, sides: NDArray[np.int64]) -> NDArray[np.float64]:
        across, up = (self.points[sides + 1] - self.points[sides]).T
        return np.asarray(np.sqrt(across * across + up * up))


def sides_of(polygons: Polygons) -> Sides:
    points, ring_starts, first_rings = ring_points(polygons)
    owners = np.arange(len(polygons)).repeat(np.diff(ring_starts[first_rings]))
    ranks = _ranks(points)
    is_side = ranks[:-1] != ranks[1:]
    is_side[ring_starts[1:-1] - 1] = False  # from the end of one ring to the start of the next
    sides = np.flatnonzero(is_side)
    # Sorting sets a side just before one with the same ends that runs the other way.
    starts, ends = ranks[sides], ranks[sides + 1]
    keys = 2 * _keys(starts, ends, len(points)) + (starts < ends)
    order = np.argsort(keys)
    sides, keys = sides[order], keys[order]
    firsts = np.flatnonzero((keys[:-1] ^ keys[1:]) == 1)
    both = np.stack([firsts, firsts + 1])
    return Sides(points, owners, np.delete(sides, both.ravel()), sides[both])


def borders(
    polygons: Polygons,
) -> tuple[NDArray[np.float64], NDArray[np.int64], NDArray[np.float64]]:
    """Each one's length of outline that it shares with none; the pairs that share some; how much.

    The shapes must tile.
    """
    sides, n = sides_of(polygons), len(polygons)
    own = np.bincount(sides.owners[sides.own], sides.lengths(sides.own), minlength=n)
    ones, others = sides.owners[sides.shared]
    is_border = ones != others
    keys, pair_numbers = np.unique(_keys(ones, others, n)[is_border], return_inverse=True)
    shared = np.bincount(pair_numbers, sides.lengths(sides.shared[0, is_border]))
    return own.astype(np.float64), np.column_stack(np.divmod(keys, n)), shared.astype(np.float64)


def _ranks(points: NDArray[np.float64]) -> NDArray[np.int64]:
    """Each one's place among the distinct points. NumPy sorts single numbers far faster."""
    x, y = (np.unique(each, return_inverse=True)[1] for each in points.T)
    return np.unique(x * len(points) + y, return_inverse=True)[1]


def _keys(ones: NDArray[np.int64], others: NDArray[np.int64], n: int) -> NDArray[np.int64]:
    """One number for each pair of numbers below n, either way round."""
    return np.asarray(np.minimum(ones, others) * n + np.maximum(ones, others), np.int64)

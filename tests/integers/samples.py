"""Seeded columns of several shapes."""

import numpy as np

DTYPES = ["i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8"]


def noise(dtype, n, seed=0):
    size = np.dtype(dtype).itemsize
    return np.frombuffer(np.random.default_rng(seed).bytes(n * size), dtype)


def extremes(dtype, n):
    limits = np.iinfo(dtype)
    choices = np.array([limits.min, limits.max, 0, 1, limits.max // 2, limits.max // 2 + 1], dtype)
    return np.random.default_rng(1).choice(choices, n)


def walk(dtype, n):
    return np.random.default_rng(2).integers(-9, 10, n).cumsum().astype(dtype)


def of_width(dtype, n, width):
    """Values whose deltas span exactly `width` bits."""
    deltas = noise("u8", n, seed=width) & np.uint64(2**width - 1)
    deltas[1::16], deltas[2::16] = 0, 2**width - 1
    return (deltas - np.uint64(2**width // 2)).cumsum().astype(dtype)


def increasing(dtype, n):
    """Up to n distinct values, with the least and greatest of the dtype among them."""
    return np.unique(np.concatenate([extremes(dtype, 40), noise(dtype, n)]))

"""plans[samples, nodes], as NumPy means it."""

import contextlib
import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from twodelta._frames.memory import empty_plans
from twodelta._matching.foreign import is_series
from twodelta._matching.indexes import BY_POSITION, counts_from_zero
from twodelta._matching.selection import Selection
from twodelta._model.samples import Numbers
from twodelta._store.store import Store


def labels_at(store: Store, key: tuple[Any, ...]) -> Any:
    """No other node is expanded. Two arrays of indices are paired off; a slice pairs with all."""
    of_samples, of_nodes = _for_each_axis(key)
    n_samples = store.count()
    samples = Selection.parse(of_samples).by_sample().resolve(n_samples, store.name)
    nodes = _positions(of_nodes, store)
    if isinstance(samples, range) or isinstance(of_nodes, slice):
        flat = samples if isinstance(samples, range) else samples.ravel()
        labels = store.rows(flat, nodes.reshape(1, -1))
    else:
        labels = store.rows(*_paired(samples, nodes))
    # NumPy itself says which axes there are, given an array whose items take no memory.
    like = np.empty((n_samples, store.n_nodes), np.dtype([]))[key]
    return labels.reshape(like.shape) if isinstance(like, np.ndarray) else labels[0, 0]


def _for_each_axis(key: tuple[Any, ...]) -> list[Any]:
    parts = [part for part in key if part is not None]
    ellipses = [i for i, part in enumerate(parts) if part is ...]
    n_given = len(parts) - len(ellipses)
    if n_given > 2 or len(ellipses) > 1:
        raise IndexError("Plans have two axes, as in plans[samples, nodes].")
    at = ellipses[0] if ellipses else len(parts)
    return [*parts[:at], *[slice(None)] * (2 - n_given), *parts[at + 1 :]]


def _positions(key: Any, store: Store) -> NDArray[np.int64]:
    if is_series(key) and key.dtype.kind == "b" and not counts_from_zero(key.index):
        raise IndexError(f"The index of the nodes' mask is not 0, 1, 2, ... {BY_POSITION}")
    with contextlib.suppress(IndexError):
        if not isinstance(key, bool | np.bool_):
            return np.array(np.arange(store.n_nodes)[key if isinstance(key, slice) else (key,)])
    raise IndexError(
        f"{store.name} has {store.n_nodes:,} nodes. Give their positions, a slice or a mask of "
        f"that many, and not {key!r:.60}."
    )


def _paired(
    samples: NDArray[np.int64], nodes: NDArray[np.int64]
) -> tuple[Numbers, NDArray[np.int64]]:
    """The samples of some rows, and the nodes of each or of all."""
    try:
        shape = np.broadcast_shapes(samples.shape, nodes.shape)
    except ValueError:
        raise IndexError(
            f"Samples of shape {samples.shape} cannot be paired with nodes of shape {nodes.shape}. "
            "For each node of each sample, index with np.ix_(samples, nodes)."
        ) from None
    empty_plans(math.prod(shape), 1)  # refused before the indices take memory too
    if samples.shape[-1:] == (1,) and nodes.shape[-1:] == (nodes.size,):
        return samples.ravel(), nodes.reshape(1, -1)
    return np.broadcast_to(samples, shape).ravel(), np.broadcast_to(nodes, shape).ravel()[:, None]

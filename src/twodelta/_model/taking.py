"""Values that come in pieces of one length, and are wanted in pieces of another."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray


class Taker:
    def __init__(self, pieces: Iterable[NDArray[Any]], dtype: DTypeLike) -> None:
        self._pieces, self._rest = iter(pieces), np.empty(0, dtype)

    def take(self, n: int) -> NDArray[Any]:
        """The next so many, or as many as are left."""
        parts, n_lacking = [self._rest], n - len(self._rest)
        while n_lacking > 0 and (piece := next(self._pieces, None)) is not None:
            parts.append(piece)
            n_lacking -= len(piece)
        *whole, last = parts
        taken, self._rest = np.split(last, [len(last) + min(n_lacking, 0)])
        return np.concatenate([*whole, taken])

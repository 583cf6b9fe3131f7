"""A few things that are slow to make, kept for the next call that needs them."""

from collections.abc import Hashable
from typing import Any, Generic, TypeVar

T = TypeVar("T")


class Recent(Generic[T]):
    """The `most` values that were put last. A copy or a pickle of it is empty.

    Each step is one operation of a dict, so threads and forks need no lock.
    """

    def __init__(self, most: int) -> None:
        self.most = most
        self._values: dict[Hashable, T] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.most,)

    def take(self, key: Hashable) -> T | None:
        """Nobody else gets it until it is put back."""
        return self._values.pop(key, None)

    def put(self, key: Hashable, value: T) -> None:
        self._values[key] = value
        if len(self._values) > self.most:
            for old in list(self._values.copy())[: -self.most]:
                self._values.pop(old, None)

"""Values that are read from a file only when someone asks for them."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

T = TypeVar("T", covariant=True)


@dataclass(frozen=True)
class Lazy(Generic[T]):
    """`load` runs at every use, unless it is itself cached."""

    load: Callable[[], T]


def loaded(value: T | Lazy[T]) -> T:
    return value.load() if isinstance(value, Lazy) else value


class LazyMapping(Mapping[str, T]):
    """Knows its names without loading anything. `missing` ends the message for any other name."""

    def __init__(self, values: Mapping[str, T | Lazy[T]], missing: str = "is missing.") -> None:
        self._values, self._missing = values, missing

    def __getitem__(self, name: str) -> T:
        if name not in self._values:
            raise KeyError(f"{name!r} {self._missing}")
        return loaded(self._values[name])

    def __contains__(self, name: object) -> bool:
        return name in self._values

    def __iter__(self) -> Iterator[str]:
        return iter(self._values)

    def __len__(self) -> int:
        return len(self._values)

    def __reduce__(self) -> tuple[Any, ...]:
        """It is pickled as a dict, since its open file cannot be."""
        return dict, (dict(self),)

    def __repr__(self) -> str:
        return f"<mapping of {list(self._values)}>"

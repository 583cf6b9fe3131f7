from collections.abc import Callable, Sequence
from typing import Any, final

from twodelta._frames.memory import Labels

@final
class KnownKey: ...

@final
class KeyedReader:
    def __init__(
        self,
        plan_key: str | None,
        n_nodes: int,
        nodes_under: Callable[[tuple[str, ...]], Sequence[int] | None],
        *,
        is_list: bool = False,
        n_levels: int = 1,
    ) -> None: ...
    def read(
        self, text: bytes | str, offset: int = 0
    ) -> tuple[Labels, dict[str, Any], int] | None: ...

from typing import IO, ClassVar

from typing_extensions import disjoint_base

from twodelta._codecs.variants import Variant
from twodelta._core import Frames

@disjoint_base
class Outlet:
    file: IO[bytes]
    def __init__(self, file: IO[bytes], crc: int | None = None, tail: bytes = b"") -> None: ...
    @property
    def checksum(self) -> int: ...

@disjoint_base
class BenSink:
    is_xben: ClassVar[bool]
    max_frames: ClassVar[int]
    max_words: ClassVar[int]
    def __init__(
        self, outlet: Outlet, variant: Variant, *, can_patch: bool, written: bool | None = None
    ) -> None: ...
    def put(self, frames: Frames, final: bool) -> None: ...
    def stop(self) -> None: ...

@disjoint_base
class Job:
    def run(self) -> None: ...

@disjoint_base
class XbenSink:
    is_xben: ClassVar[bool]
    max_frames: ClassVar[int]
    max_words: ClassVar[int]
    def __init__(self, outlet: Outlet, variant: Variant, *, level: int, threads: int) -> None: ...
    def put(self, frames: Frames, final: bool) -> None: ...
    def stop(self) -> None: ...

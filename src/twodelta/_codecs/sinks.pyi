from typing import ClassVar

from typing_extensions import disjoint_base

from twodelta._codecs.variants import Variant
from twodelta._core import Frames
from twodelta._io.destination import Destination

@disjoint_base
class FileOutput:
    def __init__(
        self, destination: Destination, crc: int | None = None, tail: bytes = b""
    ) -> None: ...
    @property
    def checksum(self) -> int: ...

@disjoint_base
class BenSink:
    packs_runs: ClassVar[bool]
    max_frames: ClassVar[int]
    max_words: ClassVar[int]
    def __init__(
        self,
        output: FileOutput,
        variant: Variant,
        *,
        has_banner: bool = False,
        has_frames: bool = False,
    ) -> None: ...
    def put(self, frames: Frames) -> None: ...
    def flush(self, frames: Frames) -> None: ...
    def finish(self, frames: Frames) -> None: ...
    def stop(self) -> None: ...

@disjoint_base
class CompressionTask:
    def run(self) -> None: ...

@disjoint_base
class XbenSink:
    packs_runs: ClassVar[bool]
    max_frames: ClassVar[int]
    max_words: ClassVar[int]
    def __init__(
        self, output: FileOutput, variant: Variant, *, level: int, threads: int
    ) -> None: ...
    def put(self, frames: Frames) -> None: ...
    def flush(self, frames: Frames) -> None: ...
    def finish(self, frames: Frames) -> None: ...
    def stop(self) -> None: ...

"""What a writer sends its frames to."""

from typing import ClassVar, Protocol

from twodelta._core import Frames


class Sink(Protocol):
    """Stores one codec's frames.

    Every call is given the encoder's own batch, whose last frame is open: its count rises if the
    plan is repeated. A sink that has taken the frames calls `frames.keep_last()`, so the next batch
    begins with that frame again. Signal handlers wait until a call is over, but an exception from a
    user's file object may end one, and the next must then carry on.
    """

    # The writer calls `put` when the batch has more frames, or more 16-bit words, than these.
    max_frames: ClassVar[int]
    max_words: ClassVar[int]
    # Whether runs are packed into as few bits as they need, which lets a larger snapshot fit.
    packs_runs: ClassVar[bool]
    # A sink may also set `takes_moves`, to get `write_moves` as frames of `_kernels/moves.pxd`;
    # and `holds_back`, if a `put` stores so little that a timed `flush` is still needed.

    def put(self, frames: Frames) -> None:
        """Take a full batch."""

    def flush(self, frames: Frames) -> None:
        """Get as much as the codec allows to the operating system. The batch may be empty."""

    def finish(self, frames: Frames) -> None:
        """Take the last batch, its last frame too, and end the stream."""

    def stop(self) -> None:
        """Let go of threads and buffers. This comes last, whether or not the stream has ended."""

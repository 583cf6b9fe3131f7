"""What an encoder sends its frames to."""

from collections.abc import Mapping
from typing import ClassVar, Protocol

from numpy.typing import ArrayLike

from twodelta._core import Frames


class Sink(Protocol):
    """Stores one codec's frames.

    Every call is given the encoder's own batch, whose last frame is open: its count rises if the
    plan is repeated. A sink that has taken the frames calls `frames.keep_last()`, so the next batch
    begins with that frame again. Signal handlers wait until a call is over, but an exception from a
    user's file object may end one, and the next must then carry on.
    """

    # The encoder calls `put` when its batch has more frames, or more 16-bit words, than these.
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


class FileHooks(Protocol):
    """All that a file needs besides its frames, which its encoder calls at the right moments.

    An exception may cut any of these short, and it is then called again.
    """

    def stage(
        self,
        start: int,
        given: Mapping[str, ArrayLike] | None,
        weights: ArrayLike | None,
        n_samples: int,
    ) -> None:
        """Take the columns and weights of the samples about to be added from `start` on."""

    def in_node_order(self, plan: object, n_before: int) -> object:
        """The labels of a plan that names its nodes, and any other as it is.

        `n_before` is the number of samples that come before it.
        """

    def rows_in_node_order(self, rows: object, n_before: int) -> object:
        """The same for rows of plans, such as a data frame."""

    def settle(self, is_accepted: bool) -> None:
        """The plans that were put in node order are about to be added, or else were refused."""

    def before_send(self, n_samples: int) -> None:
        """The sink is about to be given the frames up to that many samples."""

    def after_send(self, n_samples: int) -> None:
        """It has taken them."""

    def can_go_on(self) -> bool:
        """After an exception that is not a failure of the system."""

    def finalize(self, n_samples: int) -> None:
        """Make the file whole. The sink has finished."""

    def shrink(self) -> None:
        """Slow work on the whole file that it can do without. An interrupt ends this for good."""

    def release(self) -> None:
        """Let go of the file. This comes last, whether or not it is whole."""

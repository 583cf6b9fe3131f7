"""The options that say how frames are to be stored."""

import sys
from dataclasses import asdict, dataclass
from typing import Any

from twodelta._containers import variants
from twodelta._containers.variants import Variant
from twodelta._runtime.options import integer_within


@dataclass(frozen=True, kw_only=True)
class EncodingOptions:
    """None stands for an option left out. Whether they go together is for a container to say."""

    variant: str | None = None
    checkpoint_every: int | None = None
    level: int | None = None
    threads: int | None = None
    stream: str | None = None

    def __post_init__(self) -> None:
        if self.variant:
            variants.named(self.variant)
        if self.checkpoint_every is not None:
            integer_within("checkpoint_every", self.checkpoint_every, 1, sys.maxsize)
        if self.level is not None:
            integer_within("level", self.level, 0, 9)
        checked_threads(self.threads)

    def given(self) -> dict[str, Any]:
        return {name: value for name, value in asdict(self).items() if value is not None}


@dataclass(frozen=True)
class Encoding:
    """The same options, with a codec's defaults filled in."""

    stream: str  # the codec's name
    variant: Variant
    checkpoint_every: int | None
    level: int
    threads: int

    @classmethod
    def of(
        cls, options: EncodingOptions, stream: str, checkpoint_every: int | None = None
    ) -> "Encoding":
        """`checkpoint_every` is the codec's default."""
        return cls(
            stream=stream,
            variant=variants.named(options.variant or "twodelta"),
            checkpoint_every=options.checkpoint_every or checkpoint_every,
            level=9 if options.level is None else int(options.level),
            threads=checked_threads(options.threads),
        )


def checked_threads(threads: int | None) -> int:
    return 1 if threads is None else integer_within("threads", threads, 1, 1024)

"""The options that say how frames are to be stored."""

import sys
from dataclasses import dataclass
from typing import TypedDict

from twodelta._codecs import variants
from twodelta._codecs.variants import Variant
from twodelta._options import integer_within


class EncodingOptions(TypedDict, total=False):
    """As a caller gives them. None stands for an option left out."""

    variant: str | None
    checkpoint_every: int | None
    level: int | None
    threads: int | None
    stream: str | None


@dataclass(frozen=True)
class Encoding:
    """The same options, checked and with their defaults filled in."""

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
        if options.get("checkpoint_every") is not None:
            given = options["checkpoint_every"]
            checkpoint_every = integer_within("checkpoint_every", given, 1, sys.maxsize)
        level = options.get("level")
        return cls(
            stream=stream,
            variant=variants.named(options.get("variant") or "twodelta"),
            checkpoint_every=checkpoint_every,
            level=9 if level is None else integer_within("level", level, 0, 9),
            threads=checked_threads(options.get("threads")),
        )


def checked_threads(threads: int | None) -> int:
    return 1 if threads is None else integer_within("threads", threads, 1, 1024)


def check_values(options: EncodingOptions) -> None:
    """Each by itself, where the codec is not known yet."""
    Encoding.of(options, stream="")

"""The variants of a BEN stream, and the options that say how frames are to be stored."""

import sys
from dataclasses import dataclass
from typing import Any

from twodelta._runtime.options import integer_within
from twodelta.errors import OptionError

BANNER_BYTES = 17


@dataclass(frozen=True)
class Variant:
    name: str
    code: int  # the kernels' name for it
    banner: bytes
    has_counts: bool
    has_deltas: bool


STANDARD = Variant("standard", 0, b"STANDARD BEN FILE", has_counts=False, has_deltas=False)
MKVCHAIN = Variant("mkvchain", 1, b"MKVCHAIN BEN FILE", has_counts=True, has_deltas=False)
TWODELTA = Variant("twodelta", 2, b"TWODELTA BEN FILE", has_counts=True, has_deltas=True)

VARIANTS = {variant.name: variant for variant in (TWODELTA, MKVCHAIN, STANDARD)}
BY_BANNER = {variant.banner: variant for variant in VARIANTS.values()}


def variant_named(name: str) -> Variant:
    """Also takes binary-ensemble's spelling, "mkv_chain"."""
    try:
        return VARIANTS[str(name).lower().replace("_", "")]
    except KeyError:
        raise OptionError(f"variant must be one of {', '.join(VARIANTS)}, not {name!r}.") from None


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
            variant_named(self.variant)
        if self.checkpoint_every is not None:
            integer_within("checkpoint_every", self.checkpoint_every, 1, sys.maxsize)
        if self.level is not None:
            integer_within("level", self.level, 0, 9)
        checked_threads(self.threads)

    def given(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if value is not None}

    @property
    def chosen_variant(self) -> Variant:
        return variant_named(self.variant) if self.variant else TWODELTA


def checked_threads(threads: int | None) -> int:
    return 1 if threads is None else integer_within("threads", threads, 1, 1024)

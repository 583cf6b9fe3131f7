"""The variants of a BEN stream."""

from dataclasses import dataclass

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

BY_NAME = {variant.name: variant for variant in (TWODELTA, MKVCHAIN, STANDARD)}
BY_BANNER = {variant.banner: variant for variant in BY_NAME.values()}


def named(name: str) -> Variant:
    """Also takes binary-ensemble's spelling, "mkv_chain"."""
    try:
        return BY_NAME[str(name).lower().replace("_", "")]
    except KeyError:
        raise OptionError(f"variant must be one of {', '.join(BY_NAME)}, not {name!r}.") from None


def starts_banner(head: bytes) -> bool:
    """Whether these bytes are a banner, or all that a cut has left of one."""
    return any(banner.startswith(head[:BANNER_BYTES]) for banner in BY_BANNER)

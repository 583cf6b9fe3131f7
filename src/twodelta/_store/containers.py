"""Which container a file is: by content to read, by suffix to write."""

from pathlib import PurePath

from twodelta._codecs import bundle
from twodelta._codecs.ben import BenStream
from twodelta._codecs.bundle import Bundle
from twodelta._codecs.damage import Damage
from twodelta._codecs.stream import Extent, Stream
from twodelta._codecs.xben import XbenStream
from twodelta._io import xz
from twodelta._io.location import Location

CONTAINERS = ("ben", "xben", "bendl")
STREAMS: dict[str, type[Stream]] = {"ben": BenStream, "xben": XbenStream}


def by_suffix(name: str) -> str | None:
    suffix = PurePath(name).suffix.lower().removeprefix(".")
    return suffix if suffix in CONTAINERS else None


def by_content(source: Location) -> str:
    """Anything unknown counts as "ben", whose banner check then refuses it."""
    head = source.head(len(xz.MAGIC))
    for magic, container in (xz.MAGIC, "xben"), (bundle.MAGIC, "bendl"):
        if head and magic.startswith(head):
            return container
    return "ben"


def locate(source: Location, *, recover: bool = False) -> tuple[str, Extent, Bundle | None]:
    """The kind of a file's stream, where it lies, and the bundle around it, if any."""
    container = by_content(source)
    if container == "bendl":
        found = Bundle(source, recover=recover)
        return found.header.kind, found.extent, found
    damage = Damage(source.name, is_growing=source.is_live, recover=recover)
    return container, Extent(source, 0, source.size, damage), None

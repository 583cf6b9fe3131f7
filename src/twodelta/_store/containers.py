"""The table of containers. A file is told by its content to read, and by its suffix to write."""

from pathlib import PurePath

from twodelta._containers.archive import ARCHIVE
from twodelta._containers.bare import BEN, XBEN
from twodelta._containers.bundle import BUNDLE
from twodelta._containers.container import Container
from twodelta._io.location import Location
from twodelta._runtime.options import one_of
from twodelta.errors import OptionError

CONTAINERS: list[Container] = [BEN, XBEN, BUNDLE, ARCHIVE]

# For a file object with no name, for temporary files, and to refuse content that nothing matches.
DEFAULT: Container = BEN


def named(name: str) -> Container:
    for container in CONTAINERS:
        if container.name == name:
            return container
    choices = one_of(repr(container.name) for container in CONTAINERS)
    raise OptionError(f"container must be {choices}, not {name!r}.")


def by_suffix(file_name: str) -> Container | None:
    suffix = PurePath(file_name).suffix.lower()
    for container in CONTAINERS:
        if suffix == f".{container.name}":
            return container
    return None


def head_size() -> int:
    """How many bytes `by_head` needs."""
    return max(len(magic) for container in CONTAINERS for magic in container.magics)


def by_head(head: bytes) -> Container | None:
    for container in CONTAINERS:
        if container.matches(head):
            return container
    return None


def by_content(location: Location) -> Container:
    return by_head(location.head(head_size())) or DEFAULT


def of_damaged(location: Location) -> Container:
    """One whose parts can be found without its first bytes may be told by its suffix."""
    by_name = by_suffix(location.name)
    if by_name is not None and by_name.outlasts_its_magic:
        return by_head(location.head(head_size())) or by_name
    return by_content(location)


def advice_for(need: str) -> str:
    """What to do when a file has no place for a kind of annotation, or does not take an option."""
    suitable = [
        f".{container.name} {container.noun}" if container.noun else f".{container.name}"
        for container in CONTAINERS
        if need in container.holds | container.options
    ]
    return f"Write a {one_of(suitable)}."

"""Bytes that a change to a file would destroy, which are saved beside it first."""

import itertools

from twodelta._io.destination import Destination
from twodelta._io.location import Location
from twodelta._runtime.warn import warn


class CutBytes:
    def __init__(self, destination: Destination, location: Location, *parts: range) -> None:
        self._destination, self._location = destination, location
        self._parts = [part for part in parts if part]

    def save(self) -> None:
        """Only once, however often this is called."""
        parts, destination = self._parts, self._destination
        if not parts:
            return
        chunks = (self._location.chunks(part.start, part.stop) for part in parts)
        name = destination.save_cut_bytes(itertools.chain.from_iterable(chunks))
        self._parts = []
        warn(
            f"The {sum(map(len, parts)):,} bytes cut from {destination.name} at byte "
            f"{parts[0].start:,} are saved in {name}."
        )

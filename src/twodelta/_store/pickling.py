"""A user's store as it goes into a pickle, to be opened again only if it is the same."""

import contextlib
import time
from dataclasses import dataclass

from twodelta._crc32c import crc32c
from twodelta._io.location import Location
from twodelta._io.version import Fingerprint, changed_error
from twodelta._store.lookup import Lookup
from twodelta._store.store import Store
from twodelta.errors import FormatError


@dataclass(frozen=True)
class PickledStore:
    """A file that was being written may grow, so it is known by its first and last plans.

    With neither those nor a fingerprint, the file had changed before it was pickled.
    """

    path: str
    recovers: bool
    fingerprint: Fingerprint | None = None
    plan_checksums: dict[int, int] | None = None  # by sample

    @classmethod
    def of(cls, store: Store) -> "PickledStore":
        location = store.location
        if location.path is None:
            raise TypeError("Only a reader of a path can be pickled.")
        if not location.is_live:
            return cls(location.path, store.recovers, _fingerprint_of(location))
        n_samples = 0 if location.closed else store.count()
        samples = [0, n_samples - 1] if n_samples else []
        return cls(location.path, store.recovers, None, _plan_checksums(store, samples))

    def is_worth_renewing(self) -> bool:
        """Whether a new one would spare each unpickling a pass over the file."""
        settles_at_ns = None if self.fingerprint is None else self.fingerprint.settles_at_ns
        return settles_at_ns is not None and time.time_ns() > settles_at_ns

    def open(self) -> Store:
        """Raises FormatError if the path leads to other content now."""
        location = Location(self.path)
        with contextlib.ExitStack() as on_error:
            on_error.callback(location.close)
            if self.plan_checksums is None and not self._has_same_bytes(location):
                raise changed_error(self.path)
            store = Store.open(location, recover=self.recovers)
            if self.plan_checksums:
                samples = [each for each in self.plan_checksums if each < store.count()]
                if _plan_checksums(store, samples) != self.plan_checksums:
                    raise changed_error(self.path)
            on_error.pop_all()
        return store

    def _has_same_bytes(self, location: Location) -> bool:
        if self.fingerprint is None or location.size is None:
            return False
        return self.fingerprint.matches(location.read, location.size, location.status())


def _fingerprint_of(location: Location) -> Fingerprint | None:
    """Of the file as it was opened. None if that is no longer there to be read."""
    assert location.path is not None
    then = location.status()
    with contextlib.suppress(FileNotFoundError, FormatError):
        if not location.closed:
            found = Fingerprint.of(location.read, then.st_size, then)
            # The times of a file that has been replaced may be those of the one in its place.
            return found if location.version() else Fingerprint(found.size, found.checksum, None)
        with contextlib.closing(Location(location.path)) as new:
            now = new.status()
            if (now.st_size, now.st_mtime_ns) == (then.st_size, then.st_mtime_ns):
                return Fingerprint.of(new.read, now.st_size, then)
    return None


def _plan_checksums(store: Store, samples: list[int]) -> dict[int, int]:
    lookup = Lookup(store)
    return {sample: crc32c(lookup.plan(sample).tobytes()) for sample in samples}

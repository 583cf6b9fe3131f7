"""A user's store as it goes into a pickle, to be opened again only if it is the same."""

import contextlib
import os
import sys
import time
from dataclasses import dataclass, replace

from twodelta._io.location import Location, changed_error
from twodelta._kernels.crc32c import crc32c
from twodelta._store.store import Store
from twodelta.errors import FormatError

_CLOCK_TICK_NS = 2 * 10**9  # the coarsest that a file system stamps changes with


@dataclass(frozen=True)
class PickledStore:
    """A file is known by its whole content, so that a copy passes and a look-alike does not.

    One that was being written may grow, so it is known by its first and last plans. With neither,
    the file had changed before it was pickled.

    `stamp` saves reading it all again. A file that has only just changed has none, since its next
    change could get the same times. Nor has any on Windows, where `st_ctime` is when a file was
    made, and a copy over it can keep both times.
    """

    path: str
    recovers: bool
    size: int | None = None
    checksum: int | None = None
    stamp: tuple[int, ...] | None = None
    settles_at_ns: int | None = None  # when one that has no stamp could be given one
    plan_checksums: dict[int, int] | None = None  # by sample

    @classmethod
    def of(cls, store: Store) -> "PickledStore":
        location = store.location
        if location.path is None:
            raise TypeError("Only a reader of a path can be pickled.")
        known = cls(location.path, store.recovers)
        if location.is_live:
            n_samples = 0 if location.closed else store.count()
            samples = [0, n_samples - 1] if n_samples else []
            return replace(known, plan_checksums=_plan_checksums(store, samples))
        then = location.status()
        with contextlib.suppress(FileNotFoundError, FormatError):
            if not location.closed:
                return _with_content(known, location, then)
            with contextlib.closing(Location(location.path)) as new:
                if (new.size, new.status().st_mtime_ns) == (then.st_size, then.st_mtime_ns):
                    return _with_content(known, new, then)
        return known

    def is_worth_renewing(self) -> bool:
        """Whether a new one would spare each unpickling a pass over the file."""
        return self.settles_at_ns is not None and time.time_ns() > self.settles_at_ns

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
        if self.size is None or self.size != location.size:
            return False
        is_untouched = self.stamp == _stamp(location, location.status())
        return is_untouched or self.checksum == location.checksum(0, location.size)


def _with_content(known: PickledStore, location: Location, opened: os.stat_result) -> PickledStore:
    settles_at_ns = opened.st_ctime_ns + _CLOCK_TICK_NS
    is_settled = time.time_ns() > settles_at_ns
    known = replace(known, size=location.size, checksum=location.checksum(0, location.size))
    # The times of a file that has been replaced may be those of the one in its place.
    if sys.platform == "win32" or location.version() is None:
        return known
    if is_settled:
        return replace(known, stamp=_stamp(location, opened))
    return replace(known, settles_at_ns=settles_at_ns)


def _stamp(location: Location, status: os.stat_result) -> tuple[int, ...]:
    return status.st_mtime_ns, status.st_ctime_ns, *(location.ends() or ())


def _plan_checksums(store: Store, samples: list[int]) -> dict[int, int]:
    return {sample: crc32c(store.plan(sample).tobytes()) for sample in samples}

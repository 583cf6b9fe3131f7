"""Taking up a .ben, or a bundle with a BEN stream, where it stopped."""

import io
import itertools
import os
from dataclasses import dataclass, field, replace

from twodelta._codecs import salvage
from twodelta._codecs.ben import BenStream, End
from twodelta._codecs.bundle import Bundle, crc_of, front_directory
from twodelta._codecs.bundle_writing import BundleFile, Front, rewrite
from twodelta._codecs.sinks import Outlet
from twodelta._codecs.variants import BANNER_BYTES
from twodelta._frames.memory import Labels
from twodelta._io.location import Location
from twodelta._model import columns
from twodelta._model.assets import Asset
from twodelta._model.columns import Column
from twodelta._options import OptionError
from twodelta._store import containers as opening
from twodelta._warn import warn


@dataclass
class Reopened:
    file: io.FileIO
    outlet: Outlet
    bundle: BundleFile | None = None
    columns: list[Column] = field(default_factory=list)


class Existing:
    """A held file, read and checked. Nothing in it changes before `reopen`."""

    def __init__(self, path: str, file: io.FileIO, *, recover: bool) -> None:
        self.path, self._file, self._source = path, file, Location(file, path)
        kind, self._extent, self.bundle = opening.locate(self._source, recover=recover)
        if kind != "ben":
            raise OptionError(
                f"{path} is compressed with xz, which cannot be continued. Convert it to .ben, or "
                "to a bundle with stream='ben', first."
            )
        if self.bundle:
            self.bundle.check_stream()
        stream = BenStream(self._extent)
        self._stop = self._extent.stop or 0
        self.has_banner = self._stop - self._extent.start >= BANNER_BYTES
        if self.bundle and self.bundle.is_cut:  # what is left of its late assets goes too
            self._stop = self._source.size or 0
        self.variant = stream.variant
        self.end = stream.end() if self.has_banner else End(self._extent.start, 0, 0, 0)
        self.plan: Labels | None = None
        if self.end.n_samples:
            self.plan = next(stream.cursor_at(self.end.n_samples - 1))

    def reopen(self, more: list[Asset]) -> Reopened:
        """Leave the file ending at its last whole frame and, if a bundle, unfinalized."""
        if self.end.offset < self._stop:
            self._save_torn_end()
        if self.bundle:
            return self._reopen_bundle(self.bundle, more)
        self._file.truncate(self._file.seek(self.end.offset))
        return Reopened(self._file, Outlet(self._file))

    def _save_torn_end(self) -> None:
        names = (f"{self.path}.cut{f'-{n}' if n > 1 else ''}" for n in itertools.count(1))
        name = next(name for name in names if not os.path.lexists(name))
        with open(name, "xb") as saved:
            saved.writelines(self._source.chunks(self.end.offset, self._stop))
            saved.flush()
            os.fsync(saved.fileno())
        warn(
            f"The {self._stop - self.end.offset:,} bytes cut from {self.path} at byte "
            f"{self.end.offset:,} are saved in {name}."
        )

    def _reopen_bundle(self, bundle: Bundle, more: list[Asset]) -> Reopened:
        source, start, end, n_samples = self._source, self._extent.start, *self.end[:2]
        stored = [
            Column(name, columns.pieces_of(bundle, name, n_samples + 1))
            for name in columns.names_in(bundle)
        ]
        # Values past a cut would otherwise be taken for those of the plans to come.
        more = more + [column.asset(n_samples) for column in stored if len(column) > n_samples]
        if not bundle.has_directory:
            more = salvage.loose_assets(source, start) + more
        count_at = max(start, end - 2)
        crc, tail = crc_of(source.chunks(start, count_at)), source.read(count_at, end - count_at)
        header = bundle.header
        offset, in_front = front_directory(source, start) or (0, None)
        if more or in_front != bundle.entries or header.stream_offset != start:
            kept = {name: bundle.asset(name) for name in bundle.entries}
            kept |= {asset.name: asset for asset in more}
            front = Front(kept.values(), header.unfinalized())
            file, writable = rewrite(self.path, self._file, front, source.chunks(start, end))
        else:
            file, writable = self._file, BundleFile(self._file, header, bundle.entries.values())
            header = replace(header, directory_offset=offset, directory_length=start - offset)
            writable.set_header(header)
            file.truncate(file.seek(end))
            writable.set_header(header.unfinalized())
        return Reopened(file, Outlet(file, crc, tail), writable, stored)

"""Salvaging what a damaged file still holds."""

import contextlib
from collections.abc import Callable, Iterable
from dataclasses import dataclass

from twodelta._api.copying import copy_plans
from twodelta._api.graph import Graph
from twodelta._api.options import WriterOptions
from twodelta._api.writer import Writer, abandoned_on_error
from twodelta._codecs import salvage, variants
from twodelta._codecs.bundle import HEADER_BYTES, Bundle, Entry, front_directory
from twodelta._codecs.damage import Damage
from twodelta._codecs.stream import Extent
from twodelta._io import PathOrFile, is_same_file, name_of, xz
from twodelta._io.location import Location
from twodelta._io.replace import replacing
from twodelta._model import assets, columns
from twodelta._model.assets import Asset
from twodelta._model.columns import Column
from twodelta._options import OptionError
from twodelta._pipeline.verify import check_asset
from twodelta._store import containers as opening
from twodelta.errors import FormatError, PlanError, TruncatedError, TwoDeltaError


@dataclass(frozen=True, kw_only=True)
class Salvage:
    """What `repair` saved. `suspect` says that the damage may lie among the saved plans."""

    n_samples: int
    assets: tuple[str, ...]
    problems: tuple[str, ...]
    suspect: bool


def repair(source: PathOrFile, target: PathOrFile, *, overwrite: bool = False) -> Salvage:
    """Write the plans before the first damage, and every sound asset, to a new, whole file.

    The source is only read. The target's suffix picks its container.
    """
    with contextlib.closing(Location(source)) as opened:
        return rescue(opened, target, overwrite=overwrite)


class _Wreck:
    """A source taken apart as far as it can be."""

    def __init__(self, source: Location) -> None:
        self.source, self.container = source, opening.by_content(source)
        self.problems: list[str] = []
        self.assets: dict[str, Asset] = {}
        self.bundle: Bundle | None = None
        self.suspect = False
        self.kind, start, stop = self.container, 0, source.size
        if self.container == "bendl":
            start, stop = self._open_bundle()
        self.extent = Extent(source, start, stop, Damage(source.name))

    def note(self, error: TwoDeltaError) -> None:
        self.problems.append(error.problem)

    def _open_bundle(self) -> tuple[int, int | None]:
        try:
            self.bundle = bundle = Bundle(self.source, on_damage=self.note)
        except TruncatedError:
            raise
        except FormatError as error:
            self.note(error)
            start = self._find_banner(error)
            if front := front_directory(self.source, start):
                self._take(front[1].values())
            else:
                self._take_loose(start)
            return start, self.source.size
        self.kind = bundle.header.kind
        if not bundle.is_finalized:
            self.problems.append(f"{bundle.name} was not finalized.")
        try:
            bundle.check_stream()
        except FormatError as error:
            self.note(error)
            self.suspect = True
        self._take(bundle.entries.values())
        if not bundle.has_directory:
            self._take_loose(bundle.extent.start)
        return bundle.extent.start, bundle.extent.stop

    def _take(self, entries: Iterable[Entry]) -> None:
        for entry in entries:
            try:
                self.assets[entry.name] = entry.read(self.source)
            except FormatError as error:
                self.note(error)

    def drop_unreadable(self, n_nodes: int) -> Graph | None:
        """Keep only the assets that a reader could use, and return the graph among them."""
        graph = None
        for name, asset in list(self.assets.items()):
            try:
                graph = check_asset(asset, self.source.name, {n_nodes}) or graph
            except FormatError as error:
                self.note(error)
                del self.assets[name]
        return graph

    def _take_loose(self, stop: int) -> None:
        self.assets = {asset.name: asset for asset in salvage.loose_assets(self.source, stop)}
        if self.assets:
            self.problems.append(f"With no directory, {', '.join(self.assets)} were named anew.")

    def _find_banner(self, error: FormatError) -> int:
        """Where the stream starts in a bundle whose header cannot be trusted."""
        size = self.source.size or 0
        # The header's own word comes first, since an XBEN stream's banner cannot be searched for.
        claimed = int.from_bytes(self.source.read(40, 8), "little")
        if HEADER_BYTES <= claimed <= size - variants.BANNER_BYTES:
            head = self.source.read(claimed, variants.BANNER_BYTES)
            if head in variants.BY_BANNER or head.startswith(xz.MAGIC):
                self.kind = "ben" if head in variants.BY_BANNER else "xben"
                return claimed
        self.kind = "ben"
        for at in range(HEADER_BYTES, size, 1 << 20):
            window = self.source.read(at, min((1 << 20) + variants.BANNER_BYTES, size - at))
            if found := [i for i in map(window.find, variants.BY_BANNER) if i >= 0]:
                return at + min(found)
        raise FormatError(f"{error.problem} No stream was found in it.")


def rescue(
    source: Location, target: PathOrFile, *, overwrite: bool, tick: Callable[[], object] = int
) -> Salvage:
    if is_same_file(source.name, name_of(target)):
        raise OptionError("repair never changes its source. Name another file as the target.")
    source.make_seekable()
    wreck = _Wreck(source)
    container = opening.by_suffix(name_of(target)) or wreck.container
    try:
        stream = opening.STREAMS[wreck.kind](wreck.extent)
    except TruncatedError as error:
        wreck.note(error)
        stream = None
    n_nodes = 0
    with contextlib.suppress(FormatError):  # copying will meet it again
        n_nodes = stream.n_nodes if stream else 0
    graph = wreck.drop_unreadable(n_nodes)
    kept = [name for name in wreck.assets if not name.startswith(columns.PREFIX)]
    options: WriterOptions = {"variant": stream.variant.name if stream else None}
    if container == "bendl":
        others = {name: wreck.assets[name] for name in kept if name != assets.GRAPH}
        options |= {"graph": graph, "assets": others, "stream": wreck.kind}
    elif wreck.assets:
        wreck.problems.append(f"A .{container} has no place for {', '.join(wreck.assets)}.")
    with (
        replacing(target, overwrite=overwrite) as file,
        abandoned_on_error(Writer(file, container=container, **options)) as writer,
    ):
        try:
            for _ in copy_plans(stream, writer) if stream else ():
                tick()
        except (FormatError, PlanError) as error:
            wreck.note(error)
            is_vouched_for = wreck.bundle and wreck.bundle.header.checksum is not None
            wreck.suspect |= not isinstance(error, TruncatedError) and not is_vouched_for
        if container == "bendl" and wreck.bundle:
            _cut_columns(wreck, wreck.bundle, writer)
    names = (*kept, *writer._late) if container == "bendl" else ()
    problems = tuple(wreck.problems)
    return Salvage(n_samples=len(writer), assets=names, problems=problems, suspect=wreck.suspect)


def _cut_columns(wreck: _Wreck, bundle: Bundle, writer: Writer) -> None:
    for name in columns.names_in(bundle):
        if columns.PREFIX + name in wreck.assets:
            try:
                asset = Column(name, columns.pieces_of(bundle, name, len(writer))).asset(
                    len(writer)
                )
                writer._late[asset.name] = asset
            except FormatError as error:
                wreck.note(error)

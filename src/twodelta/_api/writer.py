"""Plans into a .ben, .xben or .bendl file."""

import atexit
import contextlib
import io
import os
import sys
import weakref
from collections.abc import Iterable, Iterator, Mapping
from typing import IO, Any, NoReturn, Self, Unpack

import numpy as np
from numpy.typing import ArrayLike, NDArray

from twodelta._api.graph import Graph
from twodelta._api.options import Settings, WriterOptions, settle
from twodelta._codecs.appending import Existing
from twodelta._codecs.bundle import Bundle, Header
from twodelta._codecs.bundle_writing import BundleFile, Front, rewrite
from twodelta._codecs.sinks import BenSink, Outlet, XbenSink
from twodelta._frames.encoder import Encoder
from twodelta._frames.memory import Labels
from twodelta._io import PathLike, PathOrFile, binary, locks, name_of
from twodelta._io.location import Location
from twodelta._model import assets
from twodelta._model.assets import Asset
from twodelta._model.columns import ColumnSet, as_dict, as_values, for_samples
from twodelta._options import OptionError
from twodelta._store import containers as opening
from twodelta._warn import warn
from twodelta.errors import PlanError

_FLAGS = {"w": os.O_CREAT, "x": os.O_CREAT | os.O_EXCL, "a": os.O_CREAT}

# Holding the outlet keeps the collector from closing a file before its dropped writer has finished.
_OPEN: dict[int, tuple["weakref.ref[Writer]", Outlet]] = {}


class Writer(Encoder):
    """Takes plans for one file, as `twodelta.open` gives it. Threads may share a writer."""

    _owned: io.FileIO | None = None
    _path: str | None = None
    _bundle: BundleFile | None = None
    _columns: ColumnSet | None = None
    _resumed_from: Labels | None = None  # the last plan that mode "a" found

    def __init__(
        self,
        file: PathOrFile,
        mode: str = "w",
        *,
        container: str | None = None,
        recover: bool = False,
        **options: Unpack[WriterOptions],
    ) -> None:
        self._name = name_of(file)
        self._late: dict[str, Asset] = {}
        self._label_names: list[Any] | None = None
        if mode not in _FLAGS:
            raise OptionError(f"A writer's mode must be 'w', 'x' or 'a', not {mode!r}.")
        if recover and mode != "a":
            raise OptionError("recover= is for modes 'r' and 'a'.")
        try:
            if isinstance(file, str | os.PathLike):
                self._open_path(file, mode, container, recover, options)
            elif mode == "a":
                raise OptionError("Mode 'a' needs a path.")
            else:
                settings = settle(container or opening.by_suffix(self._name) or "ben", **options)
                self._begin(binary(file, "write"), settings, _front(settings))
        except BaseException:
            if self._owned:
                locks.release(self._owned)
            raise
        _OPEN[id(self)] = weakref.ref(self), self._outlet

    def _open_path(
        self,
        path: PathLike,
        mode: str,
        container: str | None,
        recover: bool,
        options: WriterOptions,
    ) -> None:
        self._path = os.path.abspath(path)
        may_continue = mode == "a" and (not os.path.exists(path) or os.path.isfile(path))
        new = None if may_continue and os.path.exists(path) else self._plan_new(container, options)
        access = os.O_RDWR if may_continue or (new and new[1]) else os.O_WRONLY
        file = self._owned = locks.claim(path, access | _FLAGS[mode])
        if locks.is_regular(file):
            # Only now is the size sure: another writer may have come and gone before the lock.
            if may_continue and os.fstat(file.fileno()).st_size:
                existing = Existing(self._name, file, recover=recover)
                return self._continue(existing, container, options)
            file.truncate(0)
        self._begin(file, *(new or self._plan_new(container, options)))

    def _plan_new(
        self, container: str | None, options: WriterOptions
    ) -> tuple[Settings, Front | None]:
        if not (container := container or opening.by_suffix(self._name)):
            raise OptionError(
                f"{self._name} does not end in .ben, .xben or .bendl. Rename it or give "
                "container=; twodelta.save writes other formats."
            )
        settings = settle(container, **options)
        return settings, _front(settings)

    def _begin(self, file: IO[bytes], settings: Settings, front: Front | None) -> None:
        can_patch = _can_patch(file)
        if front:
            if not can_patch:
                raise OptionError(f"A bundle needs a file that can seek, and {self._name} cannot.")
            self._bundle = BundleFile.create(file, front)
            self._columns, self._has_columns = ColumnSet(len(front.entries)), False
            self._label_names = _names_among(settings.assets, self._name)
        self._settings, self._outlet = settings, Outlet(file, 0 if front else None)
        variant = settings.variant
        sink: BenSink | XbenSink
        if settings.kind == "ben":
            sink = BenSink(self._outlet, variant, can_patch=can_patch)
        else:
            sink = XbenSink(self._outlet, variant, level=settings.level, threads=settings.threads)
        self._start(sink, variant.code, settings.checkpoint_every, len(settings.graph or ()))

    def _continue(self, existing: Existing, container: str | None, options: WriterOptions) -> None:
        name, bundle, end = self._name, existing.bundle, existing.end
        options["variant"] = options.get("variant") or existing.variant.name
        self._settings = settings = settle("bendl" if bundle else "ben", **options)
        if container not in (None, settings.container) or settings.kind != "ben":
            raise OptionError(f"{name} is a .{settings.container} with a BEN stream, and stays so.")
        if existing.has_banner and settings.variant is not existing.variant:
            raise OptionError(f"{name} is of the {existing.variant.name} variant, and stays so.")
        graph = (Graph._of_bundle(bundle) if bundle else None) or settings.graph
        if graph and settings.graph and not graph._same_shape(settings.graph):
            raise OptionError(
                f"{name} has another graph: its ids, their order or its edges differ."
            )
        if graph and existing.plan is not None and len(graph) != len(existing.plan):
            raise PlanError(
                f"The plans of {name} have {len(existing.plan):,} nodes, "
                f"but the graph has {len(graph):,}."
            )
        new = _not_yet_in(bundle, settings.assets) if bundle else []
        if bundle:
            stored = [bundle.asset(each) for each in bundle.entries if each == assets.LABEL_NAMES]
            self._label_names = _names_among(stored + new, name)
        opened = existing.reopen(new)
        self._owned, self._outlet, self._bundle = opened.file, opened.outlet, opened.bundle
        if self._bundle:
            self._columns = ColumnSet(len(self._bundle.entries), opened.columns, end.n_samples)
            self._has_columns = bool(opened.columns)
        written = end.n_samples > 0 if existing.has_banner else None
        sink = BenSink(self._outlet, settings.variant, can_patch=True, written=written)
        self._start(sink, settings.variant.code, settings.checkpoint_every, len(graph or ()))
        if existing.plan is not None:
            self._resume(existing.plan, end.n_samples, end.last_count, end.n_deltas)
            self._resumed_from = existing.plan

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<twodelta.Writer of {self._name!r}: {len(self):,} samples>"

    def __reduce__(self) -> NoReturn:
        raise TypeError("A writer cannot be pickled or copied; give each process its own file.")

    @property
    def variant(self) -> str:
        return self._settings.variant.name

    def write_many(
        self,
        plans: ArrayLike | Iterable[ArrayLike],
        *,
        columns: Mapping[str, ArrayLike] | None = None,
    ) -> None:
        """Add the rows of a 2-D array, or the plans of any iterable.

        If a plan is bad, nothing of an array, list or tuple is written; of another iterable, the
        plans before it are. `columns` maps names to one integer per plan.
        """
        if hasattr(plans, "ndim") and hasattr(plans, "__array__"):
            rows = np.asanyarray(plans)
            if rows.ndim == 1 and (rows.dtype == object or not len(rows)):
                return self._write_sequence(list(rows), columns)
            return self._write_rows(rows, None, columns)
        if isinstance(plans, list | tuple):
            return self._write_sequence(plans, columns)
        if not isinstance(plans, Iterable) or isinstance(plans, str | bytes | Mapping):
            raise PlanError(f"Expected rows of plans, not {type(plans).__name__}.")
        values = {name: as_values(name, each) for name, each in as_dict(columns).items()}
        n = 0
        for n, plan in enumerate(plans, 1):
            row = {name: _value_for(name, each, n) for name, each in values.items()}
            self.write(plan, columns=row or None)
        for name, each in values.items():
            for_samples(name, each, n)

    def _stage_columns(self, columns: Mapping[str, ArrayLike] | None, n_samples: int) -> None:
        if self._columns is not None:
            self._has_columns = True
            self._columns.stage(len(self), as_dict(columns), n_samples)
        elif as_dict(columns):
            raise PlanError(f"{self._name} has no place for columns. Write a .bendl bundle.")

    def _name_labels(self, names: list[Any]) -> None:
        """Store what each label stands for, before any plan that uses a new name is written."""
        if self._bundle is None:
            raise PlanError(
                f"{self._name} has no place for text labels such as {names[-1]!r}. "
                "Write a .bendl bundle, which stores their names, or give integer labels."
            )
        asset = Asset.of_json(assets.LABEL_NAMES, names)
        if self._owned and self._settings.kind == "ben":
            self._while_flushed(lambda: self._put_in_front(asset))
        else:
            self._late[asset.name] = asset
        self._label_names = list(names)

    def _put_in_front(self, asset: Asset) -> None:
        file, path = self._owned, self._path
        assert file is not None
        assert path is not None
        file.seek(0)
        try:
            old = Bundle(Location(file, self._name))
            kept = {name: old.asset(name) for name in old.entries} | {asset.name: asset}
            stream = old.source.chunks(old.extent.start, old.extent.stop)
            self._owned, self._bundle = rewrite(
                path, file, Front(kept.values(), old.header), stream
            )
            self._outlet.file = self._owned
        finally:
            if not file.closed:
                file.seek(0, os.SEEK_END)

    def close(self) -> None:
        """Finish the file. A file object that was passed in stays open."""
        self._close(True)

    def _finish(self, whole: bool) -> None:
        try:
            if whole and self._bundle and self._columns:
                late = [*self._late.values(), *self._columns.assets(len(self))]
                self._bundle.finalize(len(self), self._outlet.checksum, late)
        finally:
            _OPEN.pop(id(self), None)
            if self._owned:
                locks.release(self._owned)

    def __del__(self) -> None:
        if not self.closed:
            self.close()
            warn(f"The writer of {self._name} was dropped without close().", ResourceWarning)


@contextlib.contextmanager
def abandoned_on_error(writer: Writer) -> Iterator[Writer]:
    """Like `with writer`, except that an error leaves the file unfinished."""
    try:
        yield writer
        writer.close()
    finally:
        writer._close(False)


def _open_writers() -> list[Writer]:
    return [writer for reference, _ in list(_OPEN.values()) if (writer := reference())]


@atexit.register
def _close_all() -> None:
    """Finish dropped writers while the interpreter is still whole."""
    with contextlib.ExitStack() as stack:
        for writer in _open_writers():
            stack.callback(writer.__del__)


def _disown_all() -> None:
    """A forked child has copies of its parent's writers, and must leave their files alone."""
    for writer in _open_writers():
        writer._disown()
        if writer._owned:
            writer._owned.close()  # not released, which would unlock it for the parent too
    _OPEN.clear()


if sys.platform != "win32":
    os.register_at_fork(after_in_child=_disown_all)


def _value_for(name: str, values: NDArray[np.int64], nth: int) -> int:
    if values.ndim and nth > len(values):
        raise PlanError(f"The column {name!r} has {len(values):,} values, and the plans go on.")
    return int(values[nth - 1] if values.ndim else values)


def _front(settings: Settings) -> Front | None:
    is_bundle = settings.container == "bendl"
    return Front(settings.assets, Header(settings.kind, 0)) if is_bundle else None


def _names_among(stored: list[Asset], name: str) -> list[Any] | None:
    for asset in stored:
        if asset.name == assets.LABEL_NAMES:
            return list(asset.json(name))
    return None


def _not_yet_in(bundle: Bundle, given: list[Asset]) -> list[Asset]:
    for asset in given:
        is_stored = asset.name in bundle.entries and asset.name != assets.GRAPH
        if is_stored and not asset.says_the_same(bundle.asset(asset.name), bundle.name):
            warn(f"{bundle.name} keeps the {asset.name} that it has; the one given differs.")
    return [asset for asset in given if asset.name not in bundle.entries]


def _can_patch(file: IO[bytes]) -> bool:
    """Whether a write after a seek lands there. Wrappers such as GzipFile only say so."""
    inner: Any = getattr(file, "_file", None) or getattr(file, "file", file)  # tempfile's wrappers
    raw = getattr(inner, "raw", inner)
    if not isinstance(raw, io.FileIO):
        return isinstance(raw, io.BytesIO)
    if "a" in raw.mode or not raw.seekable() or raw.isatty():
        return False
    if sys.platform == "win32":
        return True
    import fcntl

    return not fcntl.fcntl(raw.fileno(), fcntl.F_GETFL) & os.O_APPEND

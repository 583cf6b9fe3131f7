""".ben, .xben and .bendl, through the reader and the writer."""

import shutil
import tempfile
from collections.abc import Iterator
from itertools import chain
from typing import IO

import numpy as np
from numpy.typing import NDArray

from twodelta._api.copying import copy_plans, distinct_plans
from twodelta._api.options import WriterOptions
from twodelta._api.reader import Reader
from twodelta._api.writer import Writer, _can_patch, abandoned_on_error
from twodelta._codecs import bundle, variants
from twodelta._codecs.stream import Stream
from twodelta._formats.content import Content
from twodelta._formats.ensemble import Block, Ensemble
from twodelta._formats.options import Reading
from twodelta._frames.cursor import Cursor
from twodelta._io import compression
from twodelta._io.location import Location
from twodelta._model import assets, columns
from twodelta._model.assets import Asset
from twodelta.errors import FormatError

_OWN_ASSETS = assets.GRAPH, assets.METADATA, assets.LABEL_NAMES, assets.RUNS
_MAX_ROWS_WITH_COLUMNS = 64  # each may last 65,535 samples


def recognises(content: Content) -> bool:
    head = content.start(variants.BANNER_BYTES)
    return bool(head and variants.starts_banner(head)) or head.startswith(bundle.MAGIC)


def read(content: Content, options: Reading) -> Ensemble:
    is_xben = (
        content.compression == compression.XZ and content.start(len(bundle.MAGIC)) != bundle.MAGIC
    )
    if is_xben or not content.compression:
        reader = Reader(content.source, recover=options.recover)
        if options.graph and reader._bundle and options.graph._is_in(reader._bundle):
            reader.graph = options.graph  # parsing it again would cost more than scoring a run
        return of_reader(reader)
    unpacked = Location(compression.as_file(content.chunks()), content.name)
    plans = of_reader(Reader(unpacked, recover=options.recover))
    plans.progress, plans.check_rest = content.progress, content.check_rest
    return plans


def of_reader(reader: Reader) -> Ensemble:
    source, stream, held, graph = reader._source, reader._stream, reader._bundle, reader.graph
    if graph and stream.n_nodes not in (0, len(graph)):
        raise FormatError(
            f"The plans of {source.name} have {stream.n_nodes:,} nodes, "
            f"but its graph has {len(graph):,}."
        )
    others = [n for n in reader.assets if n not in _OWN_ASSETS and not n.startswith(columns.PREFIX)]
    batches = chain.from_iterable(map(Stream.batches, [stream]))  # a pipe gives them only once
    return Ensemble(
        source.name,
        _blocks(reader, Cursor(batches)),
        count=None if source.size is None else stream.count,
        graph=graph,
        ids=graph.ids if graph else None,
        metadata=reader.metadata,
        assets={name: held.asset(name) for name in others} if held else {},
        label_names=reader.label_names,
        runs=reader.runs,
        encoding={"variant": reader.variant, "stream": reader._kind if held else None},
        reader=None if source.size is None else reader,
        stream=None if reader.columns else stream,
        progress=lambda: (source.furthest, source.size),
        check_rest=lambda: stream.has_checksum and sum(1 for _ in batches),
    )


class _ColumnFeed:
    def __init__(self, pieces: Iterator[NDArray[np.int64]]) -> None:
        self._pieces, self._rest = pieces, np.empty(0, np.int64)

    def take(self, n: int) -> NDArray[np.int64]:
        """The next values, fewer where the column ends."""
        parts, n_held = [self._rest], len(self._rest)
        while n_held < n and (piece := next(self._pieces, None)) is not None:
            parts.append(piece)
            n_held += len(piece)
        held = np.concatenate(parts) if len(parts) > 1 else self._rest
        self._rest = held[n:]
        return held[:n]


def _blocks(reader: Reader, cursor: Cursor) -> Iterator[Block]:
    feeds = {
        name: _ColumnFeed(columns.pieces_of(held, name, 1 << 63))
        for held in filter(None, [reader._bundle])
        for name in columns.names_in(held)
    }
    pieces = distinct_plans(cursor, _MAX_ROWS_WITH_COLUMNS) if feeds else distinct_plans(cursor)
    for rows, counts in pieces:
        yield Block(rows, counts, {name: feed.take(counts.sum()) for name, feed in feeds.items()})


def write_stream(container: str, file: IO[bytes], plans: Ensemble, options: WriterOptions) -> None:
    with abandoned_on_error(Writer(file, container=container, **options)) as writer:
        for _ in _written(writer, plans):
            pass


def write_bundle(file: IO[bytes], plans: Ensemble, options: WriterOptions) -> None:
    if not _can_patch(file):
        with tempfile.TemporaryFile() as spool:
            write_bundle(spool, plans, options)
            spool.seek(0)
            return shutil.copyfileobj(spool, file)
    options = options | {"graph": plans.graph}
    options["assets"] = {**plans.assets, **(options.get("assets") or {})}
    if options.get("metadata") is None:
        options["metadata"] = plans.metadata
    kept: dict[str, columns.Column] = {}
    with abandoned_on_error(Writer(file, container="bendl", **options)) as writer:
        for block in _written(writer, plans):
            start = len(writer) - block.n_samples
            for name, values in block.columns.items():
                if len(column := kept.setdefault(name, columns.Column(name))) == start:
                    column.put(start, values, len(values))
        late = [column.asset(len(column)) for column in kept.values() if len(column)]
        late += [Asset.of_json(assets.RUNS, plans.runs)] if plans.runs else []
        writer._late |= {asset.name: asset for asset in late}
        if plans.label_names is not None:
            writer._name_labels(plans.label_names)
    for name, column in kept.items():
        if len(column) < len(writer):
            extent = f" past sample {len(column):,}" if len(column) else ""
            plans.left_behind[f"the column {name!r}{extent}, which not every sample has"] = False


def _written(writer: Writer, plans: Ensemble) -> Iterator[Block]:
    """Write the plans, and yield the blocks if it came to that."""
    plans.n_written = writer.__len__
    if plans.stream:
        for _ in copy_plans(plans.stream, writer):
            pass
        return
    for block in plans.even_blocks():
        writer._write_rows(block.rows, block.counts)
        yield block

"""A bundle's writer, and the start of a new bundle."""

from twodelta._containers import bare
from twodelta._containers.bundle.growing import GrowingBundle
from twodelta._containers.bundle.journal import StreamState
from twodelta._containers.bundle.layout import Header
from twodelta._containers.bundle.writing import NewBundle
from twodelta._containers.container import ContentsWriter, ValuesBetween
from twodelta._containers.encoding import Encoding
from twodelta._containers.sinks import CompressionTask, FileOutput
from twodelta._containers.stored_annotations import (
    assets_of,
    is_slow_to_compress,
    remember_graph_asset,
)
from twodelta._frames.sink import Sink
from twodelta._graph.dual import DualGraph
from twodelta._io import suppressing_failures
from twodelta._io.destination import Destination
from twodelta._model.annotations import Annotations
from twodelta._model.assets import GRAPH, Asset, new_compressor


class _GraphCompression:
    def __init__(self, plain: Asset, graph: DualGraph | None) -> None:
        self._plain, self._graph = plain, graph
        self.task = CompressionTask(new_compressor(), plain.stored, True)

    def result(self) -> Asset:
        asset = self._plain.compressed(self.task.result())
        if self._graph is not None:
            remember_graph_asset(self._graph, asset)
        return asset


class BundleWriter(ContentsWriter):
    def __init__(self, file: GrowingBundle, output: FileOutput, sink: Sink) -> None:
        super().__init__(sink)
        self._file, self._output = file, output
        self._compression: _GraphCompression | None = None

    def store_now(self, annotations: Annotations) -> bool:
        """They go in front of the stream, so the file is written anew."""
        if not self._file.destination.can_rewrite or self._file.stream_name != "ben":
            return False
        self._file.replace_front(assets_of(annotations), self._output.n_bytes)
        return True

    def keep_with_plans(self, values_between: ValuesBetween) -> None:
        self._file.start_journal(values_between)

    def commit(self, n_samples: int) -> None:
        self._file.commit(StreamState(self._output.n_bytes, self._output.tail), n_samples)
        if self._compression is not None and self._compression.task.is_done:
            self.shrink()

    def finalize(self, n_samples: int, annotations: Annotations) -> None:
        self._file.finalize(self._output.checksum, list(assets_of(annotations).values()))

    def compress_graph(self, stored: Asset | None, graph: DualGraph | None) -> None:
        """A large graph is stored plain at first, so that the run need not wait for xz."""
        if stored is not None and is_slow_to_compress(stored) and self._compression is None:
            self._compression = _GraphCompression(stored, graph)

    def shrink(self) -> None:
        if self._compression is None:
            return
        compressed = self._compression.result()
        self._compression = None
        if self._file.destination.can_rewrite:
            with suppressing_failures():  # with no room for a copy, the plain graph will do
                self._file.replace_front({GRAPH: compressed}, self._output.n_bytes)

    def stop(self) -> None:
        if self._compression is not None:
            self._compression.task.cancel()
        self._compression = None


def create(destination: Destination, encoding: Encoding, annotations: Annotations) -> BundleWriter:
    compresses_later = destination.can_rewrite
    assets = assets_of(annotations, quickly=compresses_later)
    new = NewBundle(assets.values(), Header(encoding.stream))
    destination.write(new.bytes_around([]))
    file = GrowingBundle(destination, new.header, new.front_entries, StreamState(0, b""), 0)
    output = FileOutput(destination, file.write_stream, crc=0)
    writer = BundleWriter(file, output, bare.BY_NAME[encoding.stream].new_sink(output, encoding))
    output.send()  # the banner
    writer.commit(0)
    destination.file.flush()
    if compresses_later:
        writer.compress_graph(assets.get(GRAPH), annotations.graph)
    return writer

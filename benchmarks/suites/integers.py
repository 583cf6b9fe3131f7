"""Integer columns: method="packed" beside pyarrow, pcodec, pyfastpfor and a plain copy.

Every job runs on one thread, from memory to memory, and allocates its result inside the timing.
Each codec's round trip is checked first.

    twodelta    integers.encode(values, method="packed") and integers.decode, checksums included.
    pyarrow     write_table into a BufferOutputStream, and ParquetFile.read. The table is made, and
                the footer parsed, outside the timing. The column is required (so it has no levels)
                and DELTA_BINARY_PACKED, with no dictionary, compression, statistics or checksums.
                It is timed with default pages and as one page, and the faster counts. Its size is
                the one page with its header, without the footer.
    pcodec      simple_compress at the default level, and simple_decompress.
    pyfastpfor  A copy (its deltas work in place), delta1 and simdbinarypacking, and the reverse.
                It takes only 32-bit values, so it is left out where they do not fit, and it is
                given them as uint32 outside the timing. It has no zigzag for falling values.
    copy        values.copy(), in both directions.

Columns are timed at a million values, which fit in cache, and in a full run at ten million too,
so that pyarrow's cost per file does not count. A cut-edge trace is repeated end to end to reach
those lengths; its size is measured as it is. The other methods are timed beside "packed".

At ten million values NumPy takes fresh pages from the system for each result, and clearing them
costs more than decoding, while pyarrow reuses its pool's. "decode with out=" reuses memory too.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np
from measure import Result, best_times, installed

import twodelta
from twodelta import integers

TARGETS = {"pyarrow": {"encode": 3.0, "decode": 1.5, "size": 1.02}, "pyfastpfor": {"encode": 1.0}}


@dataclass(frozen=True)
class Codec:
    """One codec, made ready for one column."""

    name: str
    encode: Callable[[], object]
    decode: Callable[[], object]
    size: int


def ours(values: np.ndarray, method: str = "packed", out: np.ndarray | None = None) -> Codec:
    encode = partial(integers.encode, values, method=method)
    data = encode()
    return Codec(method, encode, partial(integers.decode, data, out=out), len(data))


def pyarrow_codecs(values: np.ndarray) -> Iterator[Codec]:
    import pyarrow as pa
    import pyarrow.parquet as pq

    field = pa.field("v", pa.from_numpy_dtype(values.dtype), nullable=False)
    table = pa.table([values], schema=pa.schema([field]))

    def encode(**paging: int) -> pa.Buffer:
        sink = pa.BufferOutputStream()
        pq.write_table(
            table,
            sink,
            use_dictionary=False,
            column_encoding="DELTA_BINARY_PACKED",
            compression="none",
            write_statistics=False,
            store_schema=False,
            row_group_size=len(values),
            **paging,
        )
        return sink.getvalue()

    def decode(file: pq.ParquetFile) -> pa.ChunkedArray:
        return file.read(use_threads=False)["v"]

    one_page = dict.fromkeys(["max_rows_per_page", "write_batch_size"], len(values))
    for paging in ({}, {**one_page, "data_page_size": 2**30}):
        file = pq.ParquetFile(pa.BufferReader(encode(**paging)), pre_buffer=False)
        size = file.metadata.row_group(0).column(0).total_compressed_size
        yield Codec("pyarrow", partial(encode, **paging), partial(decode, file), size)


def pcodec_codecs(values: np.ndarray) -> Iterator[Codec]:
    from pcodec import ChunkConfig, standalone

    encode = partial(standalone.simple_compress, values, ChunkConfig())
    data = encode()
    yield Codec("pcodec", encode, partial(standalone.simple_decompress, data), len(data))


def pyfastpfor_codecs(values: np.ndarray) -> Iterator[Codec]:
    import pyfastpfor

    narrow, n = values.astype(np.uint32), len(values)
    codec = pyfastpfor.getCodec("simdbinarypacking")

    def encode() -> np.ndarray:
        deltas, words = narrow.copy(), np.empty(n + n // 8 + 1024, np.uint32)
        pyfastpfor.delta1(deltas, n)
        return words[: codec.encodeArray(deltas, n, words, len(words))]

    def decode(words: np.ndarray) -> np.ndarray:
        out = np.empty(n + 1024, np.uint32)
        codec.decodeArray(words, len(words), out, len(out))
        pyfastpfor.prefixSum1(out, n)
        return out[:n]

    if np.array_equal(narrow, values):
        words = encode()
        yield Codec("pyfastpfor", encode, partial(decode, words), words.nbytes)


PEERS = {"pyarrow": pyarrow_codecs, "pcodec": pcodec_codecs, "pyfastpfor": pyfastpfor_codecs}


def columns(workloads, n: int) -> Iterator[tuple[str, np.ndarray]]:
    rng = np.random.default_rng(0)
    ids = rng.geometric(1 / 100, n).cumsum()
    yield "sorted ids, int32", ids.astype(np.int32)
    yield "sorted ids, int64", ids
    each_second = 1_700_000_000 * 10**6 + 10**6 * np.arange(n)
    yield "jittered timestamps, int64", each_second + rng.normal(0, 1000, n).astype(np.int64)
    with_graph = [workload for workload in workloads if workload.graph]
    for workload in [each for each in with_graph if each.real] or with_graph[:1]:
        chosen = {"cuts": twodelta.scores.CutEdges()}
        trace = twodelta.score(workload.path, chosen, graph=workload.graph)["cuts"]
        yield f"cut edges of {workload.name}", trace


def codecs(values: np.ndarray, peers: list[str]) -> list[Codec]:
    found = [ours(values), *(codec for peer in peers for codec in PEERS[peer](values))]
    return [*found, Codec("copy", values.copy, values.copy, values.nbytes)]


def compare(
    name: str, measure: str, unit: str, figures: list[tuple[str, float]]
) -> Iterator[Result]:
    """The first figure beside each peer's best."""
    (_, own), *others = figures
    for peer in dict(others):
        best = min(figure for other, figure in others if other == peer)
        target = TARGETS.get(peer, {}).get(measure)
        yield Result(name, measure, unit, own, best, peer, target, at_most=measure == "size")


def nanoseconds(found: list[Codec], direction: str, n: int, rounds: int) -> list[tuple[str, float]]:
    times = best_times(*(getattr(codec, direction) for codec in found), rounds=rounds)
    return [(codec.name, 1e9 * time / n) for codec, time in zip(found, times, strict=True)]


def checked(found: list[Codec], values: np.ndarray) -> list[Codec]:
    for codec in found:
        if not np.array_equal(codec.decode(), values):
            raise AssertionError(f"{codec.name} did not give back the values")
    return found


def other_methods(name: str, values: np.ndarray, rounds: int) -> Iterator[Result]:
    n, increasing = len(values), (np.diff(values) > 0).all()
    methods = [m for m in integers.METHODS if m != "packed" and (increasing or m != "gaps")]
    found = checked([ours(values, method) for method in ["packed", *methods]], values)
    sizes = [(codec.name, 8 * codec.size / n) for codec in found]
    for measure, unit, figures in [
        ("size", "bits/value", sizes),
        ("encode", "ns/value", nanoseconds(found, "encode", n, rounds)),
        ("decode", "ns/value", nanoseconds(found, "decode", n, rounds)),
    ]:
        (_, packed), *others = figures
        for method, own in others:
            at_most = measure == "size"
            yield Result(name, f"{measure}, {method}", unit, own, packed, "packed", at_most=at_most)


def run(workloads, quick: bool) -> Iterator[Result]:
    peers = [peer for peer in PEERS if installed(peer)]
    plan = {10**6: 3} if quick else {10**6: 9, 10**7: 3}
    for name, column in columns(workloads, max(plan)):
        sample = column[: min(plan)]
        sizes = [(codec.name, 8 * codec.size / len(sample)) for codec in codecs(sample, peers)]
        yield from compare(name, "size", "bits/value", sizes)
        for n, rounds in plan.items():
            values, label = np.resize(column, n), f"{name}, {n // 10**6}M"
            found = checked(codecs(values, peers), values)
            for direction in ("encode", "decode"):
                figures = nanoseconds(found, direction, n, rounds)
                yield from compare(label, direction, "ns/value", figures)
            pooled = [codec for codec in found if codec.name == "pyarrow"]
            reusing = checked([ours(values, out=np.empty_like(values)), *pooled], values)
            figures = nanoseconds(reusing, "decode", n, rounds)
            yield from compare(label, "decode with out=", "ns/value", figures)
        if not quick:
            yield from other_methods(name, np.resize(column, min(plan)), 3)

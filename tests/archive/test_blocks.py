"""Blocks are read one at a time, side by side, and from afar."""

import contextlib
import http.server
import io
import os
import threading

import numpy as np
import pytest
from archive import maps

import twodelta
from twodelta._containers.archive import lookups
from twodelta._containers.archive import stream as archive_stream
from twodelta._containers.archive.stream import ArchiveStream


@pytest.fixture
def decoded(monkeypatch):
    """The first sample of each block that is decoded."""
    firsts, decode = [], ArchiveStream.decode

    def note(self, block, start=0):
        firsts.append(block.first_sample)
        return decode(self, block, start)

    monkeypatch.setattr(ArchiveStream, "decode", note)
    return firsts


@pytest.mark.parametrize("threads", [1, 3])
def test_len_decodes_no_block_and_a_lookup_one(long_archive, long_plans, decoded, threads):
    blocks = maps.blocks_of(long_archive)
    assert len(blocks) >= 5
    with twodelta.open(io.BytesIO(long_archive), threads=threads) as reader:
        assert (len(reader), reader.n_nodes, decoded) == (12_000, 144, [])
        for block in reversed(blocks):
            decoded.clear()
            for sample in block.first_sample + 40, block.stop_sample - 1, block.first_sample:
                assert np.array_equal(reader[sample], long_plans[sample])
                assert decoded == [block.first_sample]
        with pytest.raises(IndexError):
            reader[12_000]


def test_lookups_in_any_order_decode_each_block_once(long_archive, long_plans, decoded):
    with twodelta.open(io.BytesIO(long_archive)) as reader:
        for sample in [*range(3000), *np.random.default_rng(0).integers(12_000, size=300)]:
            assert np.array_equal(reader[sample], long_plans[sample])
    assert sorted(decoded) == [block.first_sample for block in maps.blocks_of(long_archive)]


@pytest.mark.parametrize("budget", [1, 100_000, 300_000, 1_500_000])
def test_decoded_blocks_keep_to_their_budget(long_archive, long_plans, monkeypatch, budget):
    monkeypatch.setattr(lookups, "BUDGET_BYTES", budget)
    rng, held = np.random.default_rng(0), []
    with twodelta.open(io.BytesIO(long_archive)) as reader:
        stream = reader._store.stream
        for start in rng.integers(12_000, size=25).tolist():
            for key in start, slice(start, start + 700), slice(start + 700, start + 900, 70):
                assert np.array_equal(reader[key], long_plans[key])
                *earlier, last = stream._decoded.values()
                held.append(last.n_bytes + sum(e.n_bytes + e.n_decoder_bytes for e in earlier))
    assert budget / 2 < max(held) < budget + 400_000  # which one batch may take
    assert not stream._decoded


@pytest.mark.parametrize("threads", [1, 2, 16])
@pytest.mark.parametrize("ahead_bytes", [1, 1 << 24])
def test_any_threads_give_the_plans(long_archive, long_plans, monkeypatch, threads, ahead_bytes):
    monkeypatch.setattr(archive_stream, "_AHEAD_BYTES", ahead_bytes)
    with twodelta.open(io.BytesIO(long_archive), threads=threads) as reader:
        assert np.array_equal(list(reader), long_plans)
        for key in slice(1234, 9000), slice(None, None, -701), [11_999, 3, 5000]:
            assert np.array_equal(reader[key], long_plans[key])
    with pytest.warns(twodelta.TwoDeltaWarning, match="weights"):
        thinned = maps.loaded(long_archive, threads=threads, burn_in=2500, thin=3001)
    assert np.array_equal(thinned, long_plans[2500::3001])


def test_threads_end_with_an_iterator_that_is_dropped(long_archive):
    plans = iter(twodelta.open(io.BytesIO(long_archive), threads=4))
    next(plans)
    started = [each for each in threading.enumerate() if "twodelta-decoder" in each.name]
    assert started
    del plans
    for thread in started:
        thread.join(30)
        assert not thread.is_alive()


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_child_goes_on_without_the_threads(file_of, long_archive, long_plans):
    plans = iter(twodelta.open(file_of(long_archive), threads=2))
    for _ in range(10):
        next(plans)
    if (child := os.fork()) == 0:
        code = 1
        try:
            code = int(not np.array_equal(list(plans), long_plans[10:]))
        finally:
            os._exit(code)
    assert np.array_equal(list(plans), long_plans[10:])
    assert os.waitpid(child, 0)[1] == 0


@contextlib.contextmanager
def served(content, *, gives_ranges):
    """A file object that reads it over HTTP, and the sizes of the replies."""
    pytest.importorskip("aiohttp")
    fsspec, sent = pytest.importorskip("fsspec"), []

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_HEAD(self):
            self.reply(200, content)

        def do_GET(self):
            first, last = map(int, self.headers["Range"].removeprefix("bytes=").split("-"))
            part = content[first : last + 1] if gives_ranges else content
            self.reply(206 if gives_ranges else 200, part)
            sent.append(len(part))
            self.wfile.write(part)

        def reply(self, status, body):
            self.send_response(status)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()

        def log_message(self, *_):
            pass

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            with fsspec.open(f"http://127.0.0.1:{server.server_port}/run") as file:
                yield file, sent
        finally:
            server.shutdown()


def test_a_lookup_over_http_fetches_under_a_fifth_of_the_file(grid):
    plans = maps.long_chain(maps.lattice(), 120_000)
    content = maps.archived(plans, grid)
    with served(content, gives_ranges=True) as (file, sent), twodelta.open(file) as reader:
        assert np.array_equal(reader[30_000], plans[30_000])
    assert 0 < sum(sent) < len(content) / 5
    assert len(sent) < 10


def test_a_small_bundle_is_still_read_from_a_server_that_gives_no_ranges(grid, long_plans):
    twodelta.save(saved := io.BytesIO(), long_plans[:50], graph=grid, container="bendl")
    with served(saved.getvalue(), gives_ranges=False) as (file, _), twodelta.open(file) as reader:
        assert np.array_equal(reader[:], long_plans[:50])

import bz2
import json
import random
import runpy
import shutil
import signal
import subprocess
import sys
import threading
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from pathlib import Path

import numpy as np
import pytest
from bzip2.samples import PROSE, chain, fibonacci_word, ruler, texts, without_runs
from hypothesis import given
from hypothesis import strategies as st

from twodelta.bzip2 import Compressor, compress

rng = random.Random(0)
RUNS = b"".join(bytes([rng.randrange(3)]) * rng.choice([1, 3, 4, 255, 259]) for _ in range(60_000))
SAMPLES = {
    "prose": PROSE,
    "chain": chain(1_000_000),
    "random": rng.randbytes(950_000),
    "two letters": bytes(rng.choices(b"ab", k=300_000)),
    "zigzag": bytes(byte >> 1 | i % 2 << 7 for i, byte in enumerate(rng.randbytes(900_000))),
    "random twice": rng.randbytes(440_000) * 2 + b"x",
    "runs": RUNS,
    "runs of four": b"aaaabbbb" * 100_000,
    "zeros": bytes(12_000_000),
    "one value after the first stage": b"\xfb" * 255 * 4000,
    "periodic": b"abc" * 400_000,
    "nearly periodic": b"ab" * 449_000 + b"a",
    "all values": bytes(range(256)) * 1000,
    "fibonacci": fibonacci_word(900_000),
    "ruler": ruler(2**19),
}


@pytest.mark.parametrize("level", [1, 9])
@pytest.mark.parametrize("name", SAMPLES)
def test_libbz2_reads_it_back(name, level):
    assert bz2.decompress(compress(SAMPLES[name], level)) == SAMPLES[name]


@pytest.mark.skipif(not shutil.which("bzip2"), reason="bzip2 is not installed")
@pytest.mark.parametrize("name", SAMPLES)
def test_the_bzip2_program_reads_it_back(name):
    stream = compress(SAMPLES[name], 3, threads=2)
    assert subprocess.check_output(["bzip2", "-d"], input=stream) == SAMPLES[name]


@given(texts, st.integers(1, 9))
def test_short_input_round_trips(data, level):
    assert bz2.decompress(compress(data, level)) == data


@given(texts, st.integers(0, 300))
def test_anything_round_trips_across_a_block_end(data, room):
    data = without_runs(99_981 - room) + data
    assert bz2.decompress(compress(data, 1)) == data


@given(st.binary(min_size=3, max_size=3), texts)
def test_the_fuzz_target_holds(options, data):
    runpy.run_path(Path(__file__).parents[2] / "fuzz/bzip2_round_trip.py")["check"](options + data)


@pytest.mark.parametrize("name", ["prose", "chain"])
def test_output_is_within_half_a_percent_of_libbz2(name):
    assert len(compress(SAMPLES[name])) <= 1.005 * len(bz2.compress(SAMPLES[name]))


@pytest.mark.filterwarnings("ignore:XBEN may take")
@pytest.mark.parametrize("name", ["VA_congress_100k.xben", "MI_house_100k.xben"])
def test_a_real_chain_is_within_half_a_percent_of_libbz2(data, name):
    plans = pytest.importorskip("binary_ensemble").BenDecoder(data / name, mode="xben")
    records = ({"assignment": plan, "sample": i} for i, plan in enumerate(islice(plans, 170), 1))
    lines = "".join(json.dumps(r, separators=(",", ":")) + "\n" for r in records).encode()
    stream = compress(lines)
    assert bz2.decompress(stream) == lines
    assert len(stream) <= 1.005 * len(bz2.compress(lines))


@pytest.mark.parametrize("threads", [1, 2, 5])
@pytest.mark.parametrize("longest_call", [300, 100_000, 3_000_000])
def test_bytes_depend_on_neither_threads_nor_calls(threads, longest_call):
    data = RUNS + PROSE
    compressor, parts, start, cuts = Compressor(1, threads=threads), [], 0, random.Random(threads)
    while start < len(data):
        size = cuts.randrange(longest_call)
        parts.append(compressor.compress(data[start : start + size]))
        start += size
    assert b"".join(parts) + compressor.flush() == compress(data, 1)


@pytest.mark.parametrize(
    "array",
    [
        np.arange(24).reshape(4, 6),
        np.arange(24).reshape(4, 6).T,
        np.arange(9)[::2],
        np.ones((0, 3)),
    ],
)
def test_any_buffer_is_taken_as_its_bytes(array):
    assert bz2.decompress(compress(array)) == array.tobytes()


def test_the_caller_may_reuse_its_buffer():
    compressor, buffer = Compressor(1, threads=2), bytearray(PROSE)
    start = compressor.compress(buffer)
    buffer[:] = b"gone"
    assert bz2.decompress(start + compressor.flush()) == PROSE


def test_the_level_also_goes_by_its_name_in_bz2():
    assert compress(b"abc", compresslevel=2).startswith(b"BZh2")
    with pytest.raises(TypeError, match="only one"):
        compress(b"abc", 1, compresslevel=2)


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"level": 0}, ValueError, "1 to 9, not 0"),
        ({"level": 10}, ValueError, "1 to 9, not 10"),
        ({"level": 2.5}, TypeError, "integer"),
        ({"threads": 0}, ValueError, "1 or more, not 0"),
    ],
)
def test_bad_options_are_refused(options, error, message):
    with pytest.raises(error, match=message):
        Compressor(**options)


def test_text_is_refused_and_nothing_is_lost():
    compressor = Compressor()
    start = compressor.compress(b"kept")
    with pytest.raises(TypeError, match="bytes-like"):
        compressor.compress("text")
    assert bz2.decompress(start + compressor.flush()) == b"kept"


def test_a_flushed_compressor_is_finished():
    compressor = Compressor()
    compressor.flush()
    for call in compressor.flush, lambda: compressor.compress(b"more"):
        with pytest.raises(ValueError, match="was flushed"):
            call()


@pytest.mark.skipif(sys.platform == "win32", reason="needs interval timers")
@pytest.mark.parametrize("threads", [1, 2])
def test_an_interrupted_compressor_does_not_end_its_stream(threads):
    compressor, data = Compressor(threads=threads), SAMPLES["random"] * 50
    previous = signal.signal(signal.SIGALRM, signal.default_int_handler)
    try:
        signal.setitimer(signal.ITIMER_REAL, 0.1)
        with pytest.raises(KeyboardInterrupt):
            compressor.compress(data)
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, previous)
    with pytest.raises(ValueError, match="did not finish"):
        compressor.flush()


def test_threads_end_with_the_stream():
    compressor, before = Compressor(1, threads=3), set(threading.enumerate())
    compressor.compress(PROSE)
    started = set(threading.enumerate()) - before
    assert 1 <= len(started) <= 3
    compressor.flush()
    for thread in started:
        thread.join(30)
        assert not thread.is_alive()


def test_calls_from_several_threads_take_turns():
    compressor = Compressor(1)
    with ThreadPoolExecutor(4) as pool:
        parts = list(pool.map(compressor.compress, [PROSE] * 4))
    assert sum(map(len, parts)) + len(compressor.flush()) == len(compress(PROSE * 4, 1))


@pytest.mark.parametrize("threads", [1, 2])
def test_memory_does_not_grow_with_the_input(threads):
    compressor, data = Compressor(1, threads=threads), b"abc" * 10_000_000
    tracemalloc.start()
    try:
        compressor.compress(data)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < threads * 8_000_000

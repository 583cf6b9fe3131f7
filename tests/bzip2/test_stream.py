"""Each field of the stream, read back by the inspector."""

import bz2
import random
import re

import pytest
from bzip2.inspector import inspect, only_block
from bzip2.samples import PROSE, chain, fibonacci_word, ruler, texts, without_runs
from hypothesis import example, given

from twodelta.bzip2 import compress

CAPACITY = 99_981


def first_stage(data):
    return re.sub(rb"(?s)(.)\1{3,254}", lambda run: run[0][:4] + bytes([len(run[0]) - 4]), data)


def crc(data):
    value = 0xFFFFFFFF
    for byte in data:
        value ^= byte << 24
        for _ in range(8):
            value = value << 1 ^ (0x104C11DB7 if value >> 31 else 0)
    return value ^ 0xFFFFFFFF


@pytest.mark.parametrize("level", range(1, 10))
def test_empty_input_is_fourteen_bytes(level):
    assert compress(b"", level) == b"BZh%d" % level + bytes.fromhex("177245385090 00000000")


@pytest.mark.parametrize("level", range(1, 10))
def test_a_block_holds_19_bytes_less_than_its_level_allows(level):
    capacity = level * 100_000 - 19
    for size, expected in (capacity, [capacity]), (capacity + 1, [capacity, 1]):
        stream = inspect(compress(without_runs(size), level))
        assert stream.level == level
        assert [len(block.last_column) for block in stream.blocks] == expected


@pytest.mark.parametrize(
    ("length", "coded"),
    [
        (3, b"aaa"),
        (4, b"aaaa\x00"),
        (5, b"aaaa\x01"),
        (255, b"aaaa\xfb"),
        (256, b"aaaa\xfba"),
        (258, b"aaaa\xfbaaa"),
        (259, b"aaaa\xfbaaaa\x00"),
        (520, b"aaaa\xfbaaaa\xfbaaaa\x06"),
    ],
)
def test_a_run_is_four_bytes_and_a_count_of_at_most_251(length, coded):
    assert only_block(b"x" + b"a" * length + b"y").first_stage == b"x" + coded + b"y"


def test_runs_of_every_length_are_coded_as_libbz2_codes_them():
    data = b"".join(b"x" + bytes([length % 7]) * length for length in range(1, 521))
    assert only_block(data).first_stage == inspect(bz2.compress(data)).blocks[0].first_stage


@pytest.mark.parametrize("room", range(12))
def test_a_run_that_does_not_fit_starts_the_next_block(room):
    start, run = without_runs(CAPACITY - room), b"zzzz\xfb" * 3 + b"zzzz\xe7"
    blocks = inspect(compress(start + b"z" * 1000, 1)).blocks
    fits = room // 5 * 5
    assert [block.first_stage for block in blocks] == [start + run[:fits], run[fits:]]


def test_three_equal_bytes_are_literals_that_blocks_may_part():
    blocks = inspect(compress(without_runs(CAPACITY - 1) + b"zzzy", 1)).blocks
    assert blocks[1].first_stage == b"zzy"


@given(texts)
@example(b"banana")
@example(b"abracadabra")
@example(b"mississippi")
@example(b"a")
@example(b"aaa")
@example(b"ba" * 50)
@example(b"cab" * 7)
@example(b"\xfb" * 510)
@example(fibonacci_word(2584))
@example(ruler(2048))
@example(chain(5000))
def test_the_sort_is_that_of_all_rotations_with_ties_by_index(data):
    assert_sorted_naively(data)


def test_the_sort_of_every_short_word_of_two_letters():
    for number in range(2, 2**11):
        assert_sorted_naively(f"{number:b}"[1:].encode())


def assert_sorted_naively(data):
    text, block = first_stage(data), only_block(data)
    rows = sorted(range(len(text)), key=lambda i: text[i:] + text[:i])
    assert block.last_column == bytes(text[i - 1] for i in rows)
    assert block.origin == rows.index(0)


def test_symbols_of_a_worked_example():
    block = only_block(b"abcabczzz")
    assert block.used == list(b"abcz")
    assert block.symbols == [4, 4, 3, 0, 4, 0, 4, 0, 4, 5]


def test_a_run_that_is_open_at_the_end_comes_before_the_end_symbol():
    assert only_block(b"aaa").symbols == [0, 0, 2]


@pytest.mark.parametrize(
    "data",
    [PROSE[:30_000], chain(90_000), random.Random(0).randbytes(20_000)],
    ids=["prose", "chain", "random"],
)
def test_symbols_equal_those_of_libbz2(data):
    ours, theirs = only_block(data), inspect(bz2.compress(data)).blocks[0]
    assert (ours.used, ours.origin, ours.symbols) == (theirs.used, theirs.origin, theirs.symbols)


def test_all_byte_values_make_an_alphabet_of_258():
    assert {len(table) for table in only_block(bytes(range(256))).tables} == {258}


def test_the_check_value_of_the_crc():
    assert only_block(b"123456789").crc == 0xFC891918


def test_crcs_cover_each_block_before_the_first_stage():
    parts = [without_runs(CAPACITY - 5) + b"z" * 255, b"z" * 9 + without_runs(CAPACITY - 5), b"end"]
    stream = inspect(compress(b"".join(parts), 1))
    assert [block.crc for block in stream.blocks] == [crc(part) for part in parts]
    combined = 0
    for block in stream.blocks:
        combined = (combined << 1 & 0xFFFFFFFF | combined >> 31) ^ block.crc
    assert stream.crc == combined


def test_padding_is_up_to_seven_zero_bits():
    paddings = {inspect(compress(PROSE[:size])).padding for size in range(1, 100)}
    assert paddings == {"0" * width for width in range(8)}

"""Code tables and selectors, read back by the inspector."""

import bz2
import heapq
import random
from collections import Counter
from itertools import islice
from operator import itemgetter

import pytest
from bzip2.inspector import inspect, only_block
from bzip2.samples import PROSE, texts
from hypothesis import given

from twodelta.bzip2 import compress


@given(texts)
def test_every_group_has_a_selector_and_every_code_is_complete(data):
    block = only_block(data)
    assert len(block.selectors) == -(-len(block.symbols) // 50)
    assert len(block.tables) == max(2, len(set(block.selectors)))
    for table in block.tables:
        assert sum(2.0**-length for length in table) == 1


def test_a_repeated_table_is_place_zero():
    block = only_block(PROSE[:20_000])
    repeated = [a == b for a, b in zip([0, *block.selectors], block.selectors, strict=False)]
    assert [place == 0 for place in block.selector_places] == repeated
    assert set(repeated) == {True, False}


def blocks_of(n_symbols):
    """Blocks that go from noise to order, so that they have a use for many tables."""
    for seed in range(400):
        rng = random.Random(seed)
        data = bytes(
            value
            for band, width in enumerate([2, 3, 5, 9, 17, 40])
            for value in rng.choices(
                range(40 * band + 10, 40 * band + 10 + width), k=n_symbols // 6
            )
        )
        for _ in range(3):
            block = only_block(data)
            if len(block.symbols) == n_symbols:
                yield block
                break
            missing = n_symbols - len(block.symbols)
            data = data + rng.randbytes(missing) if missing > 0 else data[:missing]


@pytest.mark.parametrize(("threshold", "tables"), [(200, 3), (600, 4), (1200, 5), (2400, 6)])
def test_the_number_of_tables_follows_the_number_of_symbols(threshold, tables):
    for n_symbols, most in (threshold - 1, tables - 1), (threshold, tables):
        assert max(len(block.tables) for block in islice(blocks_of(n_symbols), 5)) == most


def test_tables_that_no_group_chose_are_dropped():
    block = only_block(b"".join(bytes([a, b]) for a in range(64) for b in range(64, 128)))
    assert len(block.symbols) >= 2400
    assert len(block.tables) == len(set(block.selectors)) < 6


def groups_of(block):
    return [block.symbols[i : i + 50] for i in range(0, len(block.symbols), 50)]


def cost(counts, lengths):
    return sum(counts[symbol] * length for symbol, length in enumerate(lengths))


def weights_of(groups, alphabet):
    counts = Counter(symbol for group in groups for symbol in group)
    return [max(counts[symbol], 1) for symbol in range(alphabet)]


def best_lengths(weights):
    """Package-merge, with each package as a list of its symbols. Ties favour single symbols."""
    leaves = sorted(((w, [s]) for s, w in reversed(list(enumerate(weights)))), key=itemgetter(0))
    items = leaves
    for _ in range(16):
        pairs = zip(items[::2], items[1::2], strict=False)
        items = sorted(leaves + [(a[0] + b[0], a[1] + b[1]) for a, b in pairs], key=itemgetter(0))
    lengths = Counter(symbol for _, symbols in items[: 2 * len(weights) - 2] for symbol in symbols)
    return [lengths[symbol] for symbol in range(len(weights))]


def huffman_code(weights):
    """The cost and the longest length of an unlimited Huffman code."""
    heap, total = sorted((weight, 0) for weight in weights), 0
    while len(heap) > 1:
        (a, a_depth), (b, b_depth) = heapq.heappop(heap), heapq.heappop(heap)
        total += a + b
        heapq.heappush(heap, (a + b, max(a_depth, b_depth) + 1))
    return total, heap[0][1]


def received(block, table):
    groups = zip(groups_of(block), block.selectors, strict=True)
    return weights_of([group for group, t in groups if t == table], len(block.used) + 2)


def test_each_table_is_a_huffman_code_for_its_groups():
    block = only_block(PROSE[:30_000])
    for table, lengths in enumerate(block.tables):
        weights = received(block, table)
        assert cost(weights, lengths) == huffman_code(weights)[0]


def test_lengths_stop_at_17_where_huffman_would_go_on():
    rng = random.Random(0)
    data = bytes(rng.choices(range(30), [0.55**i for i in range(30)], k=899_000))
    stream = compress(data)
    assert bz2.decompress(stream) == data
    block = inspect(stream).blocks[0]
    weights = [received(block, table) for table in range(len(block.tables))]
    assert max(huffman_code(each)[1] for each in weights) > 17
    assert max(map(max, block.tables)) == 17
    assert block.tables == [best_lengths(each) for each in weights]


def test_tables_come_from_a_deal_and_six_passes():
    block = only_block(PROSE[:100_000])
    groups, alphabet = groups_of(block), len(block.used) + 2

    runs = [block.symbols[i : i + 200] for i in range(0, len(block.symbols), 200)]
    disorder = [31 * sum((s + 1).bit_length() - 1 for s in run) // len(run) for run in runs]
    low, span = min(disorder), max(disorder) - min(disorder) + 1
    history = [[(disorder[i // 4] - low) * 6 // span for i in range(len(groups))]]
    for _ in range(7):
        shares = [[g for g, s in zip(groups, history[-1], strict=True) if s == t] for t in range(6)]
        tables = [best_lengths(weights_of(share, alphabet)) for share in shares]
        costs = [[sum(table[symbol] for symbol in group) for table in tables] for group in groups]
        history.append([each.index(min(each)) for each in costs])

    assert history[5] != history[6] != history[7]
    assert block.selectors == history[6]

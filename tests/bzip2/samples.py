"""Inputs that several tests share."""

import json
import random

from hypothesis import strategies as st


def prose(n_words):
    """Made-up words, whose letters and whose use both follow Zipf's law."""
    rng = random.Random(0)
    letters, weights = "etaoinshrdlcumwfgypbvkjxqz", [1 / rank for rank in range(2, 3002)]
    words = ["".join(rng.choices(letters, weights[:26], k=2 + i % 8)) for i in range(3000)]
    return " ".join(rng.choices(words, weights, k=n_words)).encode()


PROSE = prose(120_000)

# Few symbols and repeated pieces reach the runs, ties and deep recursion that random bytes miss.
pieces = st.lists(st.sampled_from(b"\0\1ab\xff"), min_size=1, max_size=6).map(bytes)
repetitive = st.lists(st.tuples(pieces, st.integers(1, 40)), min_size=1, max_size=12).map(
    lambda parts: b"".join(piece * times for piece, times in parts)
)
texts = st.binary(min_size=1, max_size=600) | repetitive


def without_runs(size):
    """Bytes below 100 of which no two neighbours are equal."""
    return bytes(i % 97 for i in range(size))


def fibonacci_word(size):
    """The word whose sort recurses deepest for its alphabet."""
    shorter, word = b"a", b"ab"
    while len(word) < size:
        shorter, word = word, word + shorter
    return word[:size]


def ruler(size):
    """Every other position is a valley, at every depth: the most that the sort stacks."""
    return bytes(32 - (i & -i).bit_length() if i else 0 for i in range(size))


def chain(size):
    """JSON Lines in which each plan differs a little from the one before."""
    rng = random.Random(0)
    plan, lines = [rng.randrange(12) for _ in range(1000)], bytearray()
    while len(lines) < size:
        for node in rng.sample(range(len(plan)), 10):
            plan[node] = rng.randrange(12)
        lines += json.dumps({"assignment": plan}, separators=(",", ":")).encode() + b"\n"
    return bytes(lines[:size])

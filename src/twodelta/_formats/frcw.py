"""frcw's assignments: a step and a JSON list for each accepted move. A gap repeats a plan."""

import re
from collections.abc import Iterator

import numpy as np

from twodelta._formats import label_text, lines
from twodelta._formats.content import Content
from twodelta._formats.ensemble import STEP, Block, Ensemble
from twodelta._formats.options import Reading
from twodelta._formats.records import Records
from twodelta._frames.memory import Labels, rows_per_batch
from twodelta.errors import FormatError, TruncatedError

_MAX_GAP = 1 << 27
_BLOCK_SAMPLES = 1 << 18  # each has its step in a column
_START = re.compile(rb"\s*(\d{1,18})\s*,\s*(?=\[)")


def recognises(content: Content) -> bool:
    return bool(_START.match(content.head))


def read(content: Content, options: Reading) -> Ensemble:
    plans = Ensemble(content.name, iter(()))
    plans.blocks = _blocks(_lasting(_moves(content, Records(plans, options.unassigned))))
    return plans


def _moves(content: Content, records: Records) -> Iterator[tuple[Labels, int]]:
    last = None
    for line in lines.numbered(content):
        if not (start := _START.match(line.text)):
            if re.fullmatch(rb"\d+,?", line.text):
                raise TruncatedError(f"{content.name} ends inside line {line.number:,}.")
            raise FormatError(f"{line} is not a step, a comma and a list: {line.text[:20]!r}.")
        step, text = int(start[1]), line.text[start.end() :]
        if last is not None and not 0 < step - last <= _MAX_GAP:
            raise FormatError(
                f"{line} has step {step:,} after step {last:,}; steps must rise, by 2^27 at most. "
                "Give each run a file of its own."
            )
        plan, listed, last = np.empty(records.n_nodes, np.uint16), text.rstrip(), step
        if not (
            records.is_plain and listed.endswith(b"]") and label_text.read_list(listed[1:-1], plan)
        ):
            plan, _ = records.take(line._replace(text=text).parsed(), str(line))
        yield plan, step


def _lasting(moves: Iterator[tuple[Labels, int]]) -> Iterator[tuple[Labels, int, int]]:
    """Each plan with its first step and a bounded count. Nothing says how long the last lasted."""
    if (held := next(moves, None)) is None:
        return
    try:
        for move in moves:
            for step in range(held[1], move[1], _BLOCK_SAMPLES):
                yield held[0], step, min(_BLOCK_SAMPLES, move[1] - step)
            held = move
    except FormatError:
        yield *held, 1
        raise
    yield *held, 1


def _blocks(plans: Iterator[tuple[Labels, int, int]]) -> Iterator[Block]:
    held: list[tuple[Labels, int, int]] = []
    try:
        for plan, step, count in plans:
            held.append((plan, step, count))
            if (
                len(held) >= rows_per_batch(len(plan))
                or step + count - held[0][1] >= _BLOCK_SAMPLES
            ):
                yield _block_of(held)
                held = []
    except FormatError:
        yield from map(_block_of, filter(None, [held]))
        raise
    yield from map(_block_of, filter(None, [held]))


def _block_of(held: list[tuple[Labels, int, int]]) -> Block:
    rows, steps, counts = zip(*held, strict=True)
    column = np.arange(steps[0], steps[-1] + counts[-1], dtype=np.int64)
    return Block(np.array(rows), np.array(counts, np.int64), {STEP: column})

"""The assignments of frcw and of rustrecom, its successor: a step and a JSON list a line.

frcw writes only accepted moves, so a gap repeats a plan. rustrecom writes every sample, so a gap
is thinning.
"""

import itertools
import math
import re
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from twodelta._formats import label_text, lines
from twodelta._formats.content import Content
from twodelta._formats.findings import Findings
from twodelta._formats.json.records import RecordParser
from twodelta._frames.batches import PlanBatch
from twodelta._frames.memory import Labels, rows_per_batch
from twodelta.errors import FormatError, TruncatedError

_MAX_GAP = 1 << 27
_BATCH_SAMPLES = 1 << 18  # each has its step in a column
_LINES_AHEAD = 17  # repeats alone leave 16 equal gaps less than once in 4^15
_LEAST_TELLING_FACTOR = 10  # of a lone gap, or of those where lines are missing
_START = re.compile(rb"\s*(\d{1,18})\s*,\s*(?=\[)")


class _Move(NamedTuple):
    plan: Labels
    step: int
    run: int


class _Stay(NamedTuple):
    """The chain was at this plan for `n_steps`, from `step` on."""

    plan: Labels
    step: int
    n_steps: int


def recognises(content: Content) -> bool:
    return bool(_START.match(content.head))


def _moves(content: Content, findings: Findings) -> Iterator[_Move]:
    """One for each line. A step that goes back begins a run."""
    records, last_step, run = RecordParser(findings), None, 0
    for line in lines.numbered(content):
        start = _START.match(line.text)
        if not start:
            if re.fullmatch(rb"\d+,?", line.text):
                raise TruncatedError(f"{content.name} ends inside line {line.number:,}.")
            raise FormatError(f"{line} is not a step, a comma and a list: {line.text[:20]!r}.")
        step = int(start[1])
        if last_step is not None and (step == last_step or step - last_step > _MAX_GAP):
            raise FormatError(
                f"{line} has step {step:,} after step {last_step:,}; within a run steps must "
                "rise, by 2^27 at most."
            )
        run += last_step is not None and step < last_step
        last_step = step
        listed = lines.Line(line.name, line.number, line.text[start.end() :])
        yield _Move(_plan_in(listed, records), step, run)


def _plan_in(line: lines.Line, records: RecordParser) -> Labels:
    """A list that the compiled reader declines goes to `json`."""
    listed = line.text.rstrip()
    if records.is_plain and listed.endswith(b"]"):
        plan = np.empty(records.n_nodes, np.uint16)
        if label_text.read_list(listed[1:-1], plan):
            return records.labels_of(plan, line.name)
    return records.labels_of(line.parsed(), str(line))


def _is_thinned(first: list[_Move], name: str) -> bool:
    """Of a run that starts with these lines. Only thinning makes every gap equal and over 1."""
    pairs = list(itertools.pairwise(first))
    gaps = {later.step - earlier.step for earlier, later in pairs}
    interval, are_equal = math.gcd(*gaps), len(gaps) == 1 < len(pairs)
    if interval < (2 if are_equal else _LEAST_TELLING_FACTOR):
        return False
    spells_out_a_repeat = any(np.array_equal(earlier.plan, later.plan) for earlier, later in pairs)
    if spells_out_a_repeat or len(first) == _LINES_AHEAD:
        return True
    raise FormatError(
        f"{name} has a run of {len(first)} lines at intervals of {interval:,} steps. The steps "
        "between them may have been thinned out, or may repeat a plan.",
        remedy="If each line is one sample, give `format='rustrecom'`. If the gaps are repeats, "
        "give `format='frcw'`.",
    )


def _with_repeats(run: Iterator[_Move]) -> Iterator[_Stay]:
    """A long one comes in several parts. Nothing says how long the last plan lasted."""
    last = next(run)
    for move in run:
        for start in range(last.step, move.step, _BATCH_SAMPLES):
            yield _Stay(last.plan, start, min(_BATCH_SAMPLES, move.step - start))
        last = move
    yield _Stay(last.plan, last.step, 1)


def _stays(moves: Iterator[_Move], findings: Findings) -> Iterator[_Stay]:
    stated = findings.options.format
    for _, run in itertools.groupby(moves, lambda move: move.run):
        first = list(itertools.islice(run, _LINES_AHEAD))
        whole = itertools.chain(first, run)  # noqa: B031, since the rest follows the first
        if stated == "rustrecom" or (not stated and _is_thinned(first, findings.name)):
            yield from (_Stay(move.plan, move.step, 1) for move in whole)
        else:
            yield from _with_repeats(whole)


def read(content: Content, findings: Findings) -> Iterator[PlanBatch]:
    errors: list[FormatError] = []

    def whole_moves() -> Iterator[_Move]:
        try:
            yield from _moves(content, findings)
        except FormatError as error:  # which comes after the samples that are held here
            errors.append(error)

    held: list[_Stay] = []
    n_samples = 0
    for stay in _stays(whole_moves(), findings):
        held.append(stay)
        n_samples += stay.n_steps
        if len(held) >= rows_per_batch(len(stay.plan)) or n_samples >= _BATCH_SAMPLES:
            yield _batch_of(held, findings)
            held, n_samples = [], 0
    if held:
        yield _batch_of(held, findings)
    if errors:
        raise errors[0]


def _batch_of(stays: list[_Stay], findings: Findings) -> PlanBatch:
    counts = np.array([stay.n_steps for stay in stays], np.int64)
    offsets = np.array([stay.step for stay in stays], np.int64) - (counts.cumsum() - counts)
    findings.add_steps(offsets.repeat(counts) + np.arange(counts.sum()))
    return PlanBatch(np.array([stay.plan for stay in stays]), counts)

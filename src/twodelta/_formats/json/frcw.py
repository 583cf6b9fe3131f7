"""frcw's assignments: a step and a JSON list for each accepted move. A gap repeats a plan."""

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
_START = re.compile(rb"\s*(\d{1,18})\s*,\s*(?=\[)")


class _Stay(NamedTuple):
    """The chain was at this plan for `n_steps`, from `step` on."""

    plan: Labels
    step: int
    n_steps: int


def recognises(content: Content) -> bool:
    return bool(_START.match(content.head))


def _moves(content: Content, findings: Findings) -> Iterator[tuple[Labels, int]]:
    """Each line's plan and step."""
    records, last_step = RecordParser(findings), None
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
        last_step = step
        yield _plan_in(lines.Line(line.name, line.number, line.text[start.end() :]), records), step


def _plan_in(line: lines.Line, records: RecordParser) -> Labels:
    """A list that the compiled reader declines goes to `json`."""
    listed = line.text.rstrip()
    if records.is_plain and listed.endswith(b"]"):
        plan = np.empty(records.n_nodes, np.uint16)
        if label_text.read_list(listed[1:-1], plan):
            return records.labels_of(plan, line.name)
    return records.labels_of(line.parsed(), str(line))


def _stays(moves: Iterator[tuple[Labels, int]]) -> Iterator[_Stay]:
    """A long one comes in several parts. Nothing says how long a run's last plan lasted."""
    first = next(moves, None)
    if first is None:
        return
    plan, step = first
    try:
        for next_plan, next_step in moves:
            if next_step < step:
                yield _Stay(plan, step, 1)
            for start in range(step, next_step, _BATCH_SAMPLES):
                yield _Stay(plan, start, min(_BATCH_SAMPLES, next_step - start))
            plan, step = next_plan, next_step
    except FormatError:
        yield _Stay(plan, step, 1)
        raise
    yield _Stay(plan, step, 1)


def read(content: Content, findings: Findings) -> Iterator[PlanBatch]:
    held: list[_Stay] = []
    n_samples = 0
    try:
        for stay in _stays(_moves(content, findings)):
            held.append(stay)
            n_samples += stay.n_steps
            if len(held) >= rows_per_batch(len(stay.plan)) or n_samples >= _BATCH_SAMPLES:
                yield _batch_of(held, findings)
                held, n_samples = [], 0
    except FormatError:
        if held:
            yield _batch_of(held, findings)
        raise
    if held:
        yield _batch_of(held, findings)


def _batch_of(stays: list[_Stay], findings: Findings) -> PlanBatch:
    counts = np.array([stay.n_steps for stay in stays], np.int64)
    offsets = np.array([stay.step for stay in stays], np.int64) - (counts.cumsum() - counts)
    findings.add_steps(offsets.repeat(counts) + np.arange(counts.sum()))
    return PlanBatch(np.array([stay.plan for stay in stays]), counts)

"""JSON Lines: a plan a line. A line that the compiled reader declines goes to `json`."""

import itertools
import json
import re
from collections.abc import Iterable, Iterator
from typing import IO

import numpy as np

from twodelta._formats import label_text, lines
from twodelta._formats.content import HEAD_BYTES, Content
from twodelta._formats.ensemble import Ensemble
from twodelta._formats.options import ReadSettings
from twodelta._formats.parsed import Findings, ParsedEnsemble
from twodelta._formats.records import DECODER, RecordParser
from twodelta._formats.spool import Spooled
from twodelta._frames.batches import PlanBatch
from twodelta._frames.memory import empty_plans
from twodelta._model.columns import Column
from twodelta._model.weights import are_all_one, pieces_of
from twodelta._store.settings import WriterSettings
from twodelta._warn import warn
from twodelta.errors import FormatError

_LINE_FORM = b'{"assignment":[L],"sample":N}\n'
_OBJECT_OR_FLAT_LIST = re.compile(rb"\{|\[\s*[^\s\[\]{]")


def recognises(content: Content) -> bool:
    """Whether the first line is a whole plan, as far as can be seen."""
    line = content.head.partition(b"\n")[0].rstrip()
    if not _OBJECT_OR_FLAT_LIST.match(line) or b"\r" in line:
        return False
    closing = b"}" if line.startswith(b"{") else b"]"
    return line.endswith(closing) or len(line) > HEAD_BYTES // 2


def read(content: Content, settings: ReadSettings) -> Ensemble:
    return of_pieces(content.name, lines.pieces(content), settings)


def of_pieces(
    name: str, pieces: Iterable[bytes], settings: ReadSettings, first_line: int = 1
) -> Ensemble:
    findings = Findings(name)
    parser = _LinesParser(findings, RecordParser(findings, settings), first_line)
    return ParsedEnsemble(findings, parser.batches(pieces))


class _LinesParser:
    """Makes a batch of each piece of whole lines."""

    def __init__(self, findings: Findings, records: RecordParser, line_number: int) -> None:
        self._findings, self._records, self._line_number = findings, records, line_number
        # As the compiled reader takes them: JSON strings, the others each with a newline.
        self._step_key = self._other_keys = b""
        self._rows, self._steps = empty_plans(0, 0), np.empty(0, np.int64)
        self._n_rows = self._n_steps = 0

    def batches(self, pieces: Iterable[bytes]) -> Iterator[PlanBatch]:
        for piece in pieces:
            try:
                self._parse(piece)
            except FormatError:
                if self._n_rows:
                    yield self._take_batch()
                raise
            if self._n_rows:
                yield self._take_batch()

    def _take_batch(self) -> PlanBatch:
        self._findings.add_steps(self._steps[: self._n_steps])
        batch = PlanBatch.of(self._rows[: self._n_rows])
        self._n_rows = self._n_steps = 0
        return batch

    def _make_room(self, piece: bytes) -> None:
        if not self._n_rows:
            most = len(piece) // (2 * self._records.n_nodes) + 1  # a label takes two bytes at least
            self._rows = empty_plans(most, self._records.n_nodes)
            self._steps = np.empty(most, np.int64)

    def _count_rows(self, n_rows: int) -> None:
        self._n_rows += n_rows
        if self._records.step_key:
            self._n_steps += n_rows

    def _parse(self, piece: bytes) -> None:
        if not self._records.is_plain and piece.isspace():
            self._line_number += piece.count(b"\n")
            return
        start = 0
        while start < len(piece):
            if self._records.is_plain:
                start = self._parse_quickly(piece, start)
            if start < len(piece):
                start = self._parse_one_line(piece, start)

    def _parse_quickly(self, piece: bytes, start: int) -> int:
        """Returns where the compiled reader stopped."""
        self._make_room(piece)
        rows, steps = self._rows[self._n_rows :], self._steps[self._n_rows :]
        weights = self._findings.weights
        spans = np.empty((len(rows), 2), np.int64) if weights.has_any else None
        stop, n_rows, n_lines = label_text.read_json_lines(
            piece, start, rows, steps, self._step_key, self._other_keys, spans
        )
        if spans is None:
            weights.add_none(n_rows)
        else:
            numerals = [piece[first:past] for first, past in spans[:n_rows].tolist()]
            weights.add_checked(np.array(list(map(float, numerals)), np.float64))
        self._records.note_numbers(rows[:n_rows])
        self._count_rows(n_rows)
        self._line_number += n_lines
        return stop

    def _parse_one_line(self, piece: bytes, start: int) -> int:
        """Returns where the next line starts."""
        newline = piece.find(b"\n", start)
        stop = len(piece) if newline < 0 else newline + 1
        line = lines.Line(self._findings.name, self._line_number, piece[start:stop])
        self._line_number += 1
        if not line.text.isspace():
            found = self._records.decode_quickly(line.text)
            if found is not None and line.ends_at(found[1]):
                record = found[0]
            else:
                record = line.parsed(DECODER)
            labels, step = self._records.parse(record, str(line))
            self._make_room(piece)
            self._rows[self._n_rows] = labels
            self._steps[self._n_rows] = step or 0
            self._count_rows(1)
            if self._records.is_plain:
                self._learn_keys()
        return stop

    def _learn_keys(self) -> None:
        step_key, other_keys = self._records.step_key, self._records.other_keys
        self._step_key = json.dumps(step_key).encode() if step_key else b""
        known = [] if other_keys is None else ["assignment", *other_keys]
        self._other_keys = b"".join(_spellings(key) for key in known)


def _spellings(key: str) -> bytes:
    """Escaped and, where UTF-8 can say it, not."""
    raw = json.dumps(key, ensure_ascii=False).encode(errors="backslashreplace")
    return b"".join(each + b"\n" for each in {json.dumps(key).encode(), raw})


def write(file: IO[bytes], plans: Ensemble, settings: WriterSettings) -> None:
    plans.first_batch()
    if plans.annotations().weights is not None:
        plans = Spooled(plans)  # a text source tells its weights only as it is read
    if weights := _weights_worth_writing(plans):
        _write_weighted(file, plans, weights)
        return
    lines.write(file, plans.rows(any_length=True), _LINE_FORM)
    if _weights_worth_writing(plans):
        warn(
            f"The first samples of {plans.name} have no weights, so those of the others are left "
            "behind. To keep them, convert to a bundle first."
        )


def _weights_worth_writing(plans: Ensemble) -> Column | None:
    column = plans.annotations().weights
    return None if column is None or are_all_one(column) else column


def _write_weighted(file: IO[bytes], plans: Ensemble, column: Column) -> None:
    pieces = pieces_of(column, plans.count() or 0, plans.name)
    weights = itertools.chain.from_iterable(piece.tolist() for piece in pieces)
    for text in lines.texts_of(plans.rows(any_length=True), _LINE_FORM):
        unclosed = bytes(text).split(b"}\n")[:-1]
        file.write(b"".join(b'%s,"weight":%r}\n' % (line, next(weights)) for line in unclosed))

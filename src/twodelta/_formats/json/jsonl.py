"""JSON Lines: a plan a line. A line that the compiled reader declines goes to `json`."""

import contextlib
import io
import itertools
import json
import re
from collections.abc import Iterable, Iterator
from typing import IO, Any

import numpy as np

from twodelta._formats import label_text, lines
from twodelta._formats.content import HEAD_BYTES, Content
from twodelta._formats.ensemble import Ensemble
from twodelta._formats.findings import Findings
from twodelta._formats.json.records import DECODER, RecordParser, fields_of, name_of
from twodelta._formats.spool import complete
from twodelta._frames.batches import PlanBatch
from twodelta._frames.memory import Labels, empty_plans
from twodelta._model.headings import is_telling
from twodelta._model.weights import are_all_one, pieces_of
from twodelta.errors import FormatError

_LINE_FORM = b'{"assignment":[L],"sample":N%s}\n'
_OBJECT_OR_FLAT_LIST = re.compile(rb"\{|\[\s*[^\s\[\]{]")
_LABELS = re.compile(rb'(?<="assignment"): ?\[[0-9, ]*\]')  # which take long to parse
_SMC_MARKER = b"Now printing the plans:"


def recognises(content: Content) -> bool:
    """Whether the first line is a whole plan, as far as can be seen."""
    line = content.head.partition(b"\n")[0].rstrip()
    if not _OBJECT_OR_FLAT_LIST.match(line) or b"\r" in line:
        return False
    closing = b"}" if line.startswith(b"{") else b"]"
    return line.endswith(closing) or len(line) > HEAD_BYTES // 2


def read(content: Content, findings: Findings) -> Iterator[PlanBatch]:
    return _LinesParser(findings, 1).batches(lines.pieces(content))


class _LinesParser:
    """Makes a batch of each piece of whole lines."""

    def __init__(self, findings: Findings, line_number: int) -> None:
        self._findings, self._line_number = findings, line_number
        self._records = RecordParser(findings)
        self._rows, self._steps = empty_plans(0, 0), np.empty(0, np.int64)
        self._n_rows = 0
        # The compiled reader takes lines that have the telling keys of the latest sample.
        self._telling_keys: list[str] = []
        self._step_key = self._other_keys = b""
        self._n_other_keys = 0

    def batches(self, pieces: Iterable[bytes]) -> Iterator[PlanBatch]:
        for piece in self._records.fields.look_ahead(iter(pieces), _names_in):
            self._n_rows = 0
            try:
                self._parse(piece)
            except FormatError:
                if self._n_rows:
                    yield PlanBatch.of(self._rows[: self._n_rows])
                raise
            if self._n_rows:
                yield PlanBatch.of(self._rows[: self._n_rows])

    def _make_room(self, piece: bytes) -> None:
        if not self._n_rows:
            most = len(piece) // (2 * self._records.n_nodes) + 1  # a label takes two bytes at least
            self._rows = empty_plans(most, self._records.n_nodes)
            self._steps = np.empty(most, np.int64)

    def _parse(self, piece: bytes) -> None:
        if not self._records.is_plain and piece.isspace():
            self._line_number += piece.count(b"\n")
            return
        start = 0
        while start < len(piece):
            if self._records.is_plain:
                self._make_room(piece)
                start = self._parse_quickly(piece, start, self._rows[self._n_rows :])
            if start < len(piece):
                start = self._parse_one_line(piece, start)

    def _parse_quickly(self, piece: bytes, start: int, rows: Labels) -> int:
        """Returns where the compiled reader stopped."""
        keys, fields = self._telling_keys, self._records.fields
        wanted = b"".join(json.dumps(key).encode() + b"\n" for key in keys)
        stop, n_rows, n_lines, listed = label_text.read_json_lines(
            piece, start, rows, self._steps, self._step_key, self._other_keys, wanted
        )
        if n_rows:
            values = json.loads(listed)
            columns = {key: values[i :: len(keys)] for i, key in enumerate(keys)}
            n_samples = fields.n_leading_samples(columns, n_rows)
            if n_samples < n_rows:
                return self._parse_quickly(piece, start, rows[:n_samples])
            self._findings.labels.note_numbers(rows[:n_rows])
            fields.add_samples(columns, n_rows, self._steps[:n_rows] if self._step_key else None)
        self._n_rows += n_rows
        self._line_number += n_lines
        return stop

    def _parse_one_line(self, piece: bytes, start: int) -> int:
        """Returns where the next line starts."""
        newline = piece.find(b"\n", start)
        stop = len(piece) if newline < 0 else newline + 1
        line = lines.Line(self._findings.name, self._line_number, piece[start:stop])
        self._line_number += 1
        if line.text.isspace():
            return stop
        found = self._records.decode_quickly(line.text)
        record = found[0] if found is not None and line.ends_at(found[1]) else line.parsed(DECODER)
        labels = self._records.parse(record, str(line))
        if labels is not None:
            self._make_room(piece)
            self._rows[self._n_rows] = labels
            self._n_rows += 1
            if self._records.is_plain:
                self._learn_keys(fields_of(record))
        return stop

    def _learn_keys(self, fields: dict[str, Any]) -> None:
        counter, other_keys = self._records.fields.counter, self._records.other_keys
        step_key = counter if counter and type(fields.get(counter)) is int else None
        self._step_key = json.dumps(step_key).encode() if step_key else b""
        self._telling_keys = [key for key in fields if is_telling(key) and key != step_key]
        if len(other_keys) > self._n_other_keys:
            self._other_keys = b"".join(map(_spellings, other_keys))
            self._n_other_keys = len(other_keys)


def _names_in(piece: bytes) -> Iterator[str]:
    """Up to a line that is not JSON, which is refused when its turn comes."""
    with contextlib.suppress(FormatError):
        for text in () if piece.isspace() else io.BytesIO(piece):
            if not text.isspace():
                yield name_of(lines.Line("", 0, _LABELS.sub(b":[]", text)).parsed())


def _spellings(key: str) -> bytes:
    """Escaped and, where UTF-8 can say it, not."""
    raw = json.dumps(key, ensure_ascii=False).encode(errors="backslashreplace")
    return b"".join(each + b"\n" for each in {json.dumps(key).encode(), raw})


def write(file: IO[bytes], plans: Ensemble) -> None:
    weights = None
    if plans.header.weights is not None:
        plans, n_samples = complete(plans)
        column = plans.header.weights
        if column is not None and not are_all_one(column):
            pieces = pieces_of(column, n_samples, plans.name)
            weights = itertools.chain.from_iterable(piece.tolist() for piece in pieces)
    for text in _texts_of(plans):
        if weights is None:
            file.write(text)
        else:
            unclosed = bytes(text).split(b"}\n")[:-1]
            file.write(b"".join(b'%s,"weight":%r}\n' % (line, next(weights)) for line in unclosed))
    if plans.header.weights is None:
        plans.finish().weights_for(1)  # which refuses any that only later samples had


def _texts_of(plans: Ensemble) -> Iterator[memoryview]:
    """Each is valid until the next. "sample" counts from 1 in each run.

    After a run of one sample it cannot go back, so the next run's lines also have "run".
    """
    speller, form, last_number = lines.LineSpeller(), b"", 0
    for run, n_before, rows in plans.rows_by_run(any_length=True):
        if not n_before:
            form = _LINE_FORM % (b',"run":%d' % run if last_number == 1 else b"")
        with speller.text_of(rows, n_before + 1, form) as text:
            yield text
        last_number = n_before + len(rows)


def is_smc_log(content: Content) -> bool:
    return bool(re.search(rb'(?m)^(\[1\] ")?' + _SMC_MARKER, content.head))


def read_smc_log(content: Content, findings: Findings) -> Iterator[PlanBatch]:
    """What MGGG's SMC script prints: a log, a marker, and then a JSON list a line."""
    pieces = lines.pieces(content)
    line_number, n_log_bytes = 1, 0
    for piece in pieces:
        log, marker, rest = piece.partition(_SMC_MARKER)
        line_number += log.count(b"\n")
        n_log_bytes += len(log)
        if marker:
            plans = itertools.chain([rest.partition(b"\n")[2]], pieces)
            return _LinesParser(findings, line_number + 1).batches(plans)
        if n_log_bytes > lines.MAX_LINE_BYTES:
            break
    raise FormatError(f"{content.name} has no line {_SMC_MARKER.decode()!r} in its first 64 MiB.")

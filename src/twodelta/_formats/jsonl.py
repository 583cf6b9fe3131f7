"""JSON Lines: a plan a line. A line that the compiled reader declines goes to `json`."""

import json
import re
from collections.abc import Iterable, Iterator
from typing import IO

import numpy as np

from twodelta._api.options import WriterOptions
from twodelta._formats import label_text, lines
from twodelta._formats.content import HEAD_BYTES, Content
from twodelta._formats.ensemble import Block, Ensemble
from twodelta._formats.options import Reading
from twodelta._formats.records import DECODER, Records
from twodelta._frames.memory import empty_plans
from twodelta.errors import FormatError

_FORM = b'{"assignment":[L],"sample":N}\n'


def recognises(content: Content) -> bool:
    """Whether the first line is a whole plan, as far as can be seen."""
    line = content.head.partition(b"\n")[0].rstrip()
    if not re.match(rb"\{|\[\s*[^\s\[\]{]", line) or b"\r" in line:
        return False
    return len(line) > HEAD_BYTES // 2 or line.endswith(b"}" if line[:1] == b"{" else b"]")


def read(content: Content, options: Reading) -> Ensemble:
    return of_pieces(content.name, lines.pieces(content), options)


def of_pieces(name: str, pieces: Iterable[bytes], options: Reading, first: int = 1) -> Ensemble:
    """`first` is the number of the first line."""
    plans = Ensemble(name, iter(()))
    plans.blocks = _Parser(name, Records(plans, options.unassigned), first).blocks(pieces)
    return plans


class _Parser:
    def __init__(self, name: str, records: Records, number: int) -> None:
        self._name, self._records, self._number = name, records, number
        self._keys = b"", b""
        self._rows, self._steps = empty_plans(0, 0), np.empty(0, np.int64)
        self._n_rows = self._n_steps = 0

    def blocks(self, pieces: Iterable[bytes]) -> Iterator[Block]:
        for piece in pieces:
            try:
                self._parse(piece)
            except FormatError:
                yield from self._taken()
                raise
            yield from self._taken()

    def _taken(self) -> Iterator[Block]:
        if self._n_rows:
            block = Block.of(self._rows[: self._n_rows], self._steps[: self._n_steps])
            self._n_rows = self._n_steps = 0
            yield block

    def _make_room(self, piece: bytes) -> None:
        if not self._n_rows:
            most = len(piece) // (2 * self._records.n_nodes) + 1
            self._rows = empty_plans(most, self._records.n_nodes)
            self._steps = np.empty(most, np.int64)

    def _advance(self, n_rows: int) -> None:
        self._n_rows += n_rows
        self._n_steps += n_rows if self._records.step_key else 0

    def _parse(self, piece: bytes) -> None:
        if not self._records.is_plain and piece.isspace():
            self._number += piece.count(b"\n")
            return
        at = 0
        while at < len(piece):
            if self._records.is_plain:
                self._make_room(piece)
                rows, steps = self._rows[self._n_rows :], self._steps[self._n_rows :]
                at, n_rows, n_lines = label_text.read_json_lines(
                    piece, at, rows, steps, *self._keys
                )
                self._advance(n_rows)
                self._number += n_lines
            text = piece[at : piece.find(b"\n", at) + 1 or None]
            if text.strip():
                self._parse_slowly(lines.Line(self._name, self._number, text), piece)
            at, self._number = at + len(text), self._number + bool(text)

    def _parse_slowly(self, line: lines.Line, piece: bytes) -> None:
        records = self._records
        labels, step = records.take(line.parsed(DECODER), str(line))
        self._make_room(piece)
        self._rows[self._n_rows], self._steps[self._n_rows] = labels, step or 0
        self._advance(1)
        others = () if records.other_keys is None else ("assignment", *records.other_keys)
        self._keys = (
            json.dumps(records.step_key).encode() if records.step_key else b"",
            b"".join(_spellings(key) for key in others),
        )


def _spellings(key: str) -> bytes:
    """Escaped and, where UTF-8 can say it, not."""
    raw = json.dumps(key, ensure_ascii=False).encode(errors="backslashreplace")
    return b"".join(each + b"\n" for each in {json.dumps(key).encode(), raw})


def write(file: IO[bytes], plans: Ensemble, options: WriterOptions) -> None:
    lines.write(file, plans.expanded(plans.blocks), _FORM)

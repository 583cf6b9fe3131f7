"""A text file as lines of bounded length."""

import codecs
import io
import json
from collections.abc import Iterator
from typing import Any, NamedTuple

from twodelta._formats import label_text
from twodelta._formats.content import Content
from twodelta._frames.memory import Labels
from twodelta._io.json_text import not_utf8
from twodelta.errors import FormatError, TooLargeError, TruncatedError

MAX_LINE_BYTES = 1 << 26

_PLAIN_DECODER = json.JSONDecoder()
_LONGEST_TOKEN = 10  # that a cut can leave looking like an error, such as -Infinity


def too_long(name: str) -> FormatError:
    return FormatError(f"{name} has a line, a plan or a blank stretch over the limit of 64 MiB.")


def pieces(content: Content) -> Iterator[bytes]:
    """Whole lines, many at a time. Only the last piece may lack its newline."""
    unfinished: list[bytes | memoryview] = []
    n_waiting = 0  # bytes of the unfinished line, and of any blank pieces just before it
    mark = codecs.BOM_UTF8  # only at the very start
    for chunk in content.chunks():
        n_finished = chunk.rfind(b"\n") + 1
        if not n_finished:
            unfinished.append(chunk)
            n_waiting += len(chunk)
        if n_waiting > MAX_LINE_BYTES:
            raise too_long(content.name)
        if n_finished:
            piece = b"".join([*unfinished, memoryview(chunk)[:n_finished]]).removeprefix(mark)
            unfinished, mark = [chunk[n_finished:]], b""
            n_blank = n_waiting + n_finished if piece.isspace() else 0
            n_waiting = n_blank + len(chunk) - n_finished
            yield piece
    last = b"".join(unfinished).removeprefix(mark)
    if last:
        yield last


class Line(NamedTuple):
    name: str
    number: int
    text: bytes  # with its newline, if it has one

    def __str__(self) -> str:
        return f"Line {self.number:,} of {self.name}"

    def ends_at(self, offset: int) -> bool:
        """Whether only what JSON takes for blank follows."""
        return not self.text[offset:].strip(b" \t\r\n")

    def parsed(self, decoder: json.JSONDecoder = _PLAIN_DECODER) -> Any:
        try:
            return decoder.decode(self.text.decode("utf-8-sig"))
        except RecursionError:
            raise FormatError(f"{self} is nested too deeply to be read as JSON.") from None
        except MemoryError:
            raise TooLargeError(f"{self} does not fit in memory.") from None
        except ValueError as error:
            if not self.text.endswith(b"\n") and _is_cut(error):
                raise TruncatedError(f"{self.name} ends inside line {self.number:,}.") from None
            if isinstance(error, UnicodeError):
                raise not_utf8(str(self)) from None
            raise FormatError(f"{self} is not valid JSON: {reason(error)}.") from None


def _is_cut(error: ValueError) -> bool:
    if isinstance(error, UnicodeDecodeError):
        return error.end == len(error.object)
    return isinstance(error, json.JSONDecodeError) and may_continue(error)


def may_continue(error: json.JSONDecodeError) -> bool:
    """Whether more text might mend it."""
    if error.msg.startswith("Unterminated string"):
        return True
    rest = error.doc[error.pos : error.pos + _LONGEST_TOKEN + 1]
    return len(rest) <= _LONGEST_TOKEN and not set(rest) & set(",]}") and error.msg != "Extra data"


def reason(error: ValueError) -> str:
    if not isinstance(error, json.JSONDecodeError):
        return str(error)
    found = error.doc[error.pos : error.pos + 20].rstrip()
    what = error.msg.removesuffix(" at")
    return f"{what[0].lower()}{what[1:]} at {repr(found) if found else 'its end'}"


def numbered(content: Content) -> Iterator[Line]:
    """The lines that are not blank."""
    number = 0
    for piece in pieces(content):
        if piece.isspace():
            number += piece.count(b"\n")
            continue
        for text in io.BytesIO(piece):
            number += 1
            if not text.isspace():
                yield Line(content.name, number, text)


class LineSpeller:
    """Its texts share one buffer, so each is valid only inside its `with`."""

    def __init__(self) -> None:
        self._text = bytearray()

    def text_of(self, rows: Labels, number: int, form: bytes) -> memoryview:
        """A line for each row, numbered from `number`; see `label_text.write_lines`."""
        text, longest = self._text, MAX_LINE_BYTES - 64  # which leaves room for a weight
        size = label_text.write_lines(text, rows, number, form)
        if size > longest and max(map(len, text[:size].splitlines())) > longest:
            raise FormatError(
                "The plans would take a line over the limit of 64 MiB.", remedy="Write an .npy."
            )
        return memoryview(text)[:size]

"""Plans as JSON in any layout: inside one array, or one after another over many lines."""

import codecs
import json
import re
from collections.abc import Iterator
from typing import Any

from twodelta._formats import lines
from twodelta._formats.content import Content
from twodelta._formats.ensemble import Ensemble, gathered
from twodelta._formats.options import Reading
from twodelta._formats.records import DECODER, Records
from twodelta.errors import FormatError, TooLargeError, TruncatedError

_SOLID = re.compile(r"[^ \t\r\n]")


def recognises(content: Content) -> bool:
    return content.head.startswith((b"{", b"["))


def read(content: Content, options: Reading) -> Ensemble:
    plans = Ensemble(content.name, iter(()))
    records = Records(plans, options.unassigned)
    plans.blocks = gathered(records.take(*each) for each in _Text(content).values())
    return plans


class _Text:
    """A window on the text, which holds one value at a time."""

    def __init__(self, content: Content) -> None:
        self._name, self._chunks = content.name, codecs.iterdecode(content.chunks(), "utf-8-sig")
        self._text, self._at = "", 0
        self._line, self._n_values = 1, 0
        self._cut: TruncatedError | None = None

    def values(self) -> Iterator[tuple[Any, str]]:
        """Each value, and what to call it."""
        while first := self._solid(self._at):
            if first[0] == "[" and (second := self._solid(first.end())) and second[0] in "[{]":
                yield from self._items()
            else:
                yield self._value()
        if self._cut:
            raise self._cut

    def _items(self) -> Iterator[tuple[Any, str]]:
        self._mark("[")
        if (first := self._solid(self._at)) and first[0] == "]":
            self._mark("]")
            return
        yield self._value()
        while self._mark(",]") == ",":
            yield self._value()

    def _extend(self) -> bool:
        """Double what is still to be read, so that a long value is parsed only a few times."""
        parts = [self._text[self._at :]]
        if (size := len(parts[0])) > lines.MAX_LINE_BYTES:
            raise lines.too_long(self._name)
        try:
            for chunk in self._chunks:
                parts.append(chunk)
                if (size := size + len(chunk)) > min(2 * len(parts[0]), lines.MAX_LINE_BYTES):
                    break
        except UnicodeError:
            raise lines.not_utf8(self._name) from None
        except TruncatedError as error:
            self._cut = error
        self._text, self._at = "".join(parts), 0
        return len(parts) > 1

    def _solid(self, start: int) -> re.Match[str] | None:
        """The next character that is not blank. The window may move, but not past `_at`."""
        ahead = start - self._at
        while not (found := _SOLID.search(self._text, self._at + ahead)) and self._extend():
            pass
        return found

    def _move_to(self, at: int) -> None:
        self._line += self._text.count("\n", self._at, at)
        self._at = at

    def _next(self) -> str:
        if not (found := self._solid(self._at)):
            raise self._torn()
        self._move_to(found.start())
        return found[0]

    def _torn(self) -> TruncatedError:
        return TruncatedError(f"{self._name} ends inside the JSON at line {self._line:,}.")

    def _mark(self, allowed: str) -> str:
        if (found := self._next()) not in allowed:
            raise FormatError(
                f"Line {self._line:,} of {self._name} is not valid JSON: "
                f"expecting ',' or ']' at {found!r}."
            )
        self._at += 1
        return found

    def _value(self) -> tuple[Any, str]:
        self._next()
        where = f"Line {self._line:,} of {self._name} (plan {self._n_values:,})"
        while True:
            try:
                value, end = DECODER.raw_decode(self._text, self._at)
                break
            except RecursionError:
                raise FormatError(f"{where} is nested too deeply to be read as JSON.") from None
            except MemoryError:
                raise TooLargeError(f"{where} does not fit in memory.") from None
            except ValueError as error:
                if isinstance(error, json.JSONDecodeError):
                    if not lines.may_continue(error):
                        self._move_to(error.pos)
                    elif self._extend():
                        continue
                    else:
                        raise self._torn() from None
                raise FormatError(
                    f"Line {self._line:,} of {self._name} is not valid JSON: {lines.reason(error)}."
                ) from None
        self._move_to(end)
        self._n_values += 1
        return value, where

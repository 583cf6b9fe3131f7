"""Plans as JSON in any layout: inside one array, or one after another over many lines."""

import codecs
import json
import re
from collections.abc import Iterator
from typing import Any

from twodelta._formats import lines
from twodelta._formats.content import Content
from twodelta._formats.ensemble import Ensemble
from twodelta._formats.json.records import DECODER, RecordParser
from twodelta._formats.options import ReadOptions
from twodelta._formats.parsed import Findings, in_batches, parsed_ensemble
from twodelta._runtime.options import one_of
from twodelta.errors import FormatError, TooLargeError, TruncatedError

_NOT_BLANK = re.compile(r"[^ \t\r\n]")


def recognises(content: Content) -> bool:
    return content.head.startswith((b"{", b"["))


def read(content: Content, options: ReadOptions) -> Ensemble:
    findings = Findings(content.name)
    records = RecordParser(findings, options)
    window = TextWindow(content, records)
    return parsed_ensemble(findings, in_batches(records.samples_in(window.values())))


class TextWindow:
    """A window on the text, which holds one value at a time. `records` decodes what it can."""

    def __init__(self, content: Content, records: RecordParser | None = None) -> None:
        self._records, self._last_length = records, 0
        self._name, self._chunks = content.name, codecs.iterdecode(content.chunks(), "utf-8-sig")
        self._text, self._at = "", 0
        self._line, self._n_values = 1, 0
        self._cut: TruncatedError | None = None

    def values(self, *, are_plans: bool = True) -> Iterator[tuple[Any, str]]:
        """Each value, or each item of a list of them, and what to call it."""
        while first := self._find_not_blank(self._at):
            second = self._find_not_blank(first.end()) if first[0] == "[" else None
            is_list_of_plans = second is not None and second[0] in "[{]"
            if is_list_of_plans:
                yield from self.items(are_plans=are_plans)
            else:
                yield self.value(is_plan=are_plans)
        if self._cut:
            raise self._cut

    def keys(self) -> Iterator[str]:
        """Those of one object that is the whole text. The caller takes each one's value in turn."""
        self._expect("{")
        while self._skip_blanks() != "}":
            key, _ = self.value(is_plan=False)
            self._expect(":")
            yield str(key)
            if self._skip_blanks() != "}":
                self._expect(",")
        self._expect("}")
        if self._find_not_blank(self._at):
            self._skip_blanks()
            raise FormatError(f"Line {self._line:,} of {self._name} follows the end of its JSON.")
        if self._cut:
            raise self._cut

    def items(self, *, are_plans: bool = True) -> Iterator[tuple[Any, str]]:
        """Those of the list that comes next."""
        self._expect("[")
        if self._skip_blanks() == "]":
            self._expect("]")
            return
        yield self.value(is_plan=are_plans)
        while self._expect(",]") == ",":
            yield self.value(is_plan=are_plans)

    def _extend(self) -> bool:
        """Double what is still to be read, so that a long value is parsed only a few times."""
        unread = self._text[self._at :]
        if len(unread) > lines.MAX_LINE_BYTES:
            raise lines.too_long(self._name)
        parts, size = [unread], len(unread)
        try:
            for chunk in self._chunks:
                parts.append(chunk)
                size += len(chunk)
                if size > min(2 * len(unread), lines.MAX_LINE_BYTES):
                    break
        except UnicodeError:
            raise lines.not_utf8(self._name) from None
        except TruncatedError as error:
            self._cut = error
        self._text, self._at = "".join(parts), 0
        return len(parts) > 1

    def _find_not_blank(self, start: int) -> re.Match[str] | None:
        """The next character that is not blank. The window may move, but not past `_at`."""
        ahead = start - self._at
        while True:
            found = _NOT_BLANK.search(self._text, self._at + ahead)
            if found or not self._extend():
                return found

    def _move_to(self, at: int) -> None:
        self._line += self._text.count("\n", self._at, at)
        self._at = at

    def _skip_blanks(self) -> str:
        """Returns the character after them."""
        found = self._find_not_blank(self._at)
        if not found:
            raise self._torn()
        self._move_to(found.start())
        return found[0]

    def _torn(self) -> TruncatedError:
        return TruncatedError(f"{self._name} ends inside the JSON at line {self._line:,}.")

    def _expect(self, allowed: str) -> str:
        found = self._skip_blanks()
        if found not in allowed:
            raise FormatError(
                f"Line {self._line:,} of {self._name} is not valid JSON: "
                f"expecting {one_of(map(repr, allowed))} at {found!r}."
            )
        self._at += 1
        return found

    def value(self, *, is_plan: bool = True) -> tuple[Any, str]:
        """The next one, and what to call it."""
        self._skip_blanks()
        where = f"Line {self._line:,} of {self._name}"
        if is_plan:
            where += f" (plan {self._n_values:,})"
        value, end = self._decode_quickly() or self._decode(where)
        self._last_length = end - self._at
        self._move_to(end)
        self._n_values += int(is_plan)
        return value, where

    def _decode_quickly(self) -> tuple[Any, int] | None:
        if self._records is None or not self._records.is_keyed:
            return None
        wanted = min(self._last_length * 9 // 8, lines.MAX_LINE_BYTES)  # plans are much of a length
        while len(self._text) - self._at < wanted and self._extend():
            pass
        return self._records.decode_quickly(self._text, self._at) if self._text.isascii() else None

    def _decode(self, where: str) -> tuple[Any, int]:
        while True:
            try:
                value, end = DECODER.raw_decode(self._text, self._at)
                # The window's end may cut a number, and leave what is a number too.
                is_cut = isinstance(value, int | float) and len(self._text) - end < 3
                length = end - self._at
                if not is_cut or not self._extend():
                    return value, self._at + length
            except RecursionError:
                raise FormatError(f"{where} is nested too deeply to be read as JSON.") from None
            except MemoryError:
                raise TooLargeError(f"{where} does not fit in memory.") from None
            except ValueError as error:
                if isinstance(error, json.JSONDecodeError):
                    if lines.may_continue(error):
                        if self._extend():
                            continue
                        raise self._torn() from None
                    self._move_to(error.pos)  # for its line number
                raise FormatError(
                    f"Line {self._line:,} of {self._name} is not valid JSON: {lines.reason(error)}."
                ) from None

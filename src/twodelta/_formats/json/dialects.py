"""Plans as JSON in any layout: plain, or as Districtr, rdapy and frcw's short bursts have them."""

import codecs
import itertools
import json
import re
from collections.abc import Iterator
from typing import Any

import numpy as np

from twodelta._formats import lines
from twodelta._formats.content import Content
from twodelta._formats.findings import Findings, in_batches
from twodelta._formats.json.records import DECODER, ObjectWithRepeatedKey, RecordParser
from twodelta._frames.batches import PlanBatch
from twodelta._frames.memory import Labels
from twodelta._io.json_text import not_utf8
from twodelta._runtime.options import one_of
from twodelta.errors import FormatError, TooLargeError, TruncatedError

_ASSIGNMENT = re.compile(rb'"assignment"\s*:\s*\{')
_LIST_FOR_A_DISTRICT = re.compile(rb'[^{}\[]*"\s*:\s*\[')
_TAG = re.compile(rb'"_tag_"\s*:\s*"')
_LIST_OF_PLANS = re.compile(rb'"plans"\s*:\s*\[\s*(\]|\{)')
_MOST_FIELDS = 1000
_BY_POSITION = re.compile(rb'"assignment"\s*:\s*\{\s*"(0|[1-9][0-9]{0,8})"\s*:')
_KEYS_OF_A_BURST = {"assignment", "score", "step", "type"}
_NOT_BLANK = re.compile(r"[^ \t\r\n]")


def is_json(content: Content) -> bool:
    return content.head.startswith((b"{", b"["))


def read_json(content: Content, findings: Findings) -> Iterator[PlanBatch]:
    records = RecordParser(findings)
    return records.batches_of(_TextWindow(content, records).values())


def is_districtr(content: Content) -> bool:
    found = _ASSIGNMENT.search(content.head) if content.head.startswith(b"{") else None
    if found is None:
        return False
    return b'"idColumn"' in content.head or bool(
        _LIST_FOR_A_DISTRICT.match(content.head, found.end())
    )


def read_districtr(content: Content, findings: Findings) -> Iterator[PlanBatch]:
    """Its export is a plan by id, in which a district may be a list of one."""
    return in_batches(_exported_plans(content, findings))


def _exported_plans(content: Content, findings: Findings) -> Iterator[Labels]:
    records = RecordParser(findings)
    for index, (export, where) in enumerate(_TextWindow(content).values()):
        if not isinstance(export, dict) or not isinstance(export.get("assignment"), dict):
            raise FormatError(f'{where} has no object under the key "assignment".')
        assignment = export.pop("assignment")
        for id_, value in assignment.items():
            assignment[id_] = _district_in(value, id_, where)
        if index == 0:
            findings.metadata = export or None
        elif export != (findings.metadata or {}):
            findings.leave_behind("what the later exports say beside their plans")
        yield records.labels_of(assignment, where)


def _district_in(value: Any, id_: str, where: str) -> Any:
    if not isinstance(value, list):
        return value
    if len(value) > 1:
        raise FormatError(
            f"{where}, node {id_!r:.60}, is in {len(value)} parts at once, as in a map of "
            "communities. A plan has one district for each node."
        )
    return value[0] if value else None


def is_rdapy(content: Content) -> bool:
    return _is_tagged(content) or _is_one_object(content)


def _is_tagged(content: Content) -> bool:
    return is_json(content) and bool(_TAG.search(content.head))


def _is_one_object(content: Content) -> bool:
    found = _LIST_OF_PLANS.search(content.head) if content.head.startswith(b"{") else None
    return found is not None and b'"assignment"' not in content.head[: found.start()]


def read_rdapy(content: Content, findings: Findings) -> Iterator[PlanBatch]:
    """The ensembles of rdapy and rdatools: tagged JSON Lines, and the older single object."""
    records = RecordParser(findings, plan_key="plan")
    window = _TextWindow(content, records)
    if _is_one_object(content) and not _is_tagged(content):
        return records.batches_of(itertools.starmap(_as_record, _in_one_object(window, findings)))
    return records.batches_of(_tagged(window, findings))


def _tagged(window: "_TextWindow", findings: Findings) -> Iterator[tuple[Any, str]]:
    has_plans = False
    for record, where in window.values(are_plans=False):
        tag = record.pop("_tag_", None) if isinstance(record, dict) else None
        if isinstance(tag, str):
            tag = tag.strip().lower()
        if tag == "plan" or (tag is None and isinstance(record, dict) and "plan" in record):
            has_plans = True
            yield _as_record(record, where)
        elif tag is None and isinstance(record, dict):  # just the ids and their districts
            has_plans = True
            yield record, where
        elif tag != "metadata":
            found = "no tag" if tag is None else f"the tag {tag!r:.40}"
            raise FormatError(f"{where} has {found}; an ensemble's are 'plan' and 'metadata'.")
        elif has_plans or findings.metadata is not None:
            findings.leave_behind("the later records of metadata")
        else:
            findings.metadata = record.get("properties", record)


def _in_one_object(window: "_TextWindow", findings: Findings) -> Iterator[tuple[Any, str]]:
    fields: dict[str, Any] = {}
    has_plans = False
    for n_fields, key in enumerate(window.keys()):
        if n_fields > _MOST_FIELDS:
            raise FormatError(f"{findings.name} has over {_MOST_FIELDS:,} keys beside its plans.")
        if key == "plans":
            findings.metadata, has_plans = fields or None, True
            yield from window.items()
            continue
        value, where = window.value(is_plan=False)
        if key == "packed" and value:
            raise FormatError(
                f"{where} says that its plans are packed.", remedy="Unpack them with rdatools."
            )
        if has_plans:
            findings.leave_behind(f"the key {key!r:.40}")
        else:
            fields[key] = value


def _as_record(record: Any, where: str) -> tuple[Any, str]:
    if not isinstance(record, dict) or not isinstance(record.get("plan"), dict | np.ndarray):
        raise FormatError(f'{where} has no object of ids and districts under the key "plan".')
    record["assignment"] = record.pop("plan")
    return record, where


def is_bursts(content: Content) -> bool:
    """The score may lie past the head. A plan that turns out to have none is read by id."""
    head = content.head
    found = _BY_POSITION.search(head) if is_json(content) else None
    return found is not None and (b'"score"' in head or b"}" not in head[found.end() :])


def read_bursts(content: Content, findings: Findings) -> Iterator[PlanBatch]:
    """frcw's short bursts: a line for each best plan, keyed by node position in any order."""
    records = RecordParser(findings)
    return records.batches_of(_by_position(_TextWindow(content, records), findings))


def _by_position(window: "_TextWindow", findings: Findings) -> Iterator[tuple[Any, str]]:
    for index, (record, where) in enumerate(window.values(are_plans=False)):
        if index == 0 and isinstance(record, dict) and record.keys() == {"meta"}:
            findings.metadata = record["meta"]
            continue
        if _is_of_a_burst(record) and not findings.options.key:
            assignment = record["assignment"]
            record["assignment"] = [assignment[str(node)] for node in range(len(assignment))]
        yield record, where


def _is_of_a_burst(record: Any) -> bool:
    if (
        not isinstance(record, dict)
        or not {"assignment", "score"} <= record.keys() <= _KEYS_OF_A_BURST
    ):
        return False
    assignment = record["assignment"]
    if not isinstance(assignment, dict) or isinstance(assignment, ObjectWithRepeatedKey):
        return False
    return all(str(node) in assignment for node in range(len(assignment)))


class _TextWindow:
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
            raise not_utf8(self._name) from None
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

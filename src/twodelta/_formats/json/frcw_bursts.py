"""frcw's short bursts: a line for each best plan, keyed by node position in any order."""

import re
from collections.abc import Iterator
from typing import Any

from twodelta._formats.content import Content
from twodelta._formats.ensemble import Ensemble
from twodelta._formats.json.json_values import TextWindow
from twodelta._formats.json.records import ObjectWithRepeatedKey, RecordParser
from twodelta._formats.options import ReadOptions
from twodelta._formats.parsed import Findings, in_batches, parsed_ensemble

_BY_POSITION = re.compile(rb'"assignment"\s*:\s*\{\s*"(0|[1-9][0-9]{0,8})"\s*:')
_KEYS = {"assignment", "score", "step", "type"}


def recognises(content: Content) -> bool:
    """The score may lie past the head. A plan that turns out to have none is read by id."""
    head = content.head
    found = _BY_POSITION.search(head) if head.startswith((b"{", b"[")) else None
    return found is not None and (b'"score"' in head or b"}" not in head[found.end() :])


def read(content: Content, options: ReadOptions) -> Ensemble:
    findings = Findings(content.name)
    records = RecordParser(findings, options)
    found = _by_position(TextWindow(content, records), options, findings)
    return parsed_ensemble(findings, in_batches(records.samples_in(found)))


def _by_position(
    window: TextWindow, options: ReadOptions, findings: Findings
) -> Iterator[tuple[Any, str]]:
    for index, (record, where) in enumerate(window.values(are_plans=False)):
        if index == 0 and isinstance(record, dict) and record.keys() == {"meta"}:
            findings.metadata = record["meta"]
            continue
        if _is_of_a_burst(record) and not options.key:
            assignment = record["assignment"]
            record["assignment"] = [assignment[str(node)] for node in range(len(assignment))]
        yield record, where


def _is_of_a_burst(record: Any) -> bool:
    if not isinstance(record, dict) or not {"assignment", "score"} <= record.keys() <= _KEYS:
        return False
    assignment = record["assignment"]
    if not isinstance(assignment, dict) or isinstance(assignment, ObjectWithRepeatedKey):
        return False
    return all(str(node) in assignment for node in range(len(assignment)))

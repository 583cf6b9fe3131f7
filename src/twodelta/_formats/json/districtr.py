"""Districtr's JSON export: a plan by id, in which a district may be a list of one."""

import re
from collections.abc import Iterator
from typing import Any

from twodelta._formats.content import Content
from twodelta._formats.ensemble import Ensemble
from twodelta._formats.json.json_values import TextWindow
from twodelta._formats.json.records import RecordParser
from twodelta._formats.options import ReadOptions
from twodelta._formats.parsed import Findings, in_batches, parsed_ensemble
from twodelta._frames.memory import Labels
from twodelta.errors import FormatError

_ASSIGNMENT = re.compile(rb'"assignment"\s*:\s*\{')
_LIST_FOR_A_DISTRICT = re.compile(rb'[^{}\[]*"\s*:\s*\[')


def recognises(content: Content) -> bool:
    found = _ASSIGNMENT.search(content.head) if content.head.startswith(b"{") else None
    if found is None:
        return False
    return b'"idColumn"' in content.head or bool(
        _LIST_FOR_A_DISTRICT.match(content.head, found.end())
    )


def read(content: Content, options: ReadOptions) -> Ensemble:
    findings = Findings(content.name)
    return parsed_ensemble(findings, in_batches(_plans(content, options, findings)))


def _plans(content: Content, options: ReadOptions, findings: Findings) -> Iterator[Labels]:
    records = RecordParser(findings, options)
    for index, (export, where) in enumerate(TextWindow(content).values()):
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

"""The ensembles of rdapy and rdatools: tagged JSON Lines, and the older single object."""

import re
from collections.abc import Iterator
from typing import Any

import numpy as np

from twodelta._formats.content import Content
from twodelta._formats.ensemble import Ensemble
from twodelta._formats.json.json_values import TextWindow
from twodelta._formats.json.records import RecordParser
from twodelta._formats.options import ReadOptions
from twodelta._formats.parsed import Findings, in_batches, parsed_ensemble
from twodelta.errors import FormatError

_TAG = re.compile(rb'"_tag_"\s*:\s*"')
_LIST_OF_PLANS = re.compile(rb'"plans"\s*:\s*\[\s*(\]|\{)')
_MOST_FIELDS = 1000


def recognises(content: Content) -> bool:
    return _is_tagged(content) or _is_one_object(content)


def _is_tagged(content: Content) -> bool:
    return content.head.startswith((b"{", b"[")) and bool(_TAG.search(content.head))


def _is_one_object(content: Content) -> bool:
    found = _LIST_OF_PLANS.search(content.head) if content.head.startswith(b"{") else None
    return found is not None and b'"assignment"' not in content.head[: found.start()]


def read(content: Content, options: ReadOptions) -> Ensemble:
    findings = Findings(content.name)
    records = RecordParser(findings, options, plan_key="plan")
    window = TextWindow(content, records)
    if _is_one_object(content) and not _is_tagged(content):
        found = _in_one_object(window, findings)
    else:
        found = _tagged(window, findings)
    return parsed_ensemble(findings, in_batches(records.samples_in(_as_records(found))))


def _tagged(window: TextWindow, findings: Findings) -> Iterator[tuple[Any, str]]:
    has_plans = False
    for record, where in window.values(are_plans=False):
        tag = record.pop("_tag_", None) if isinstance(record, dict) else None
        if isinstance(tag, str):
            tag = tag.strip().lower()
        if tag == "plan" or (tag is None and isinstance(record, dict) and "plan" in record):
            has_plans = True
            yield record, where
        elif tag != "metadata":
            found = "no tag" if tag is None else f"the tag {tag!r:.40}"
            raise FormatError(f"{where} has {found}; an ensemble's are 'plan' and 'metadata'.")
        elif has_plans or findings.metadata is not None:
            findings.leave_behind("the later records of metadata")
        else:
            findings.metadata = record.get("properties", record)


def _in_one_object(window: TextWindow, findings: Findings) -> Iterator[tuple[Any, str]]:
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


def _as_records(found: Iterator[tuple[Any, str]]) -> Iterator[tuple[Any, str]]:
    for record, where in found:
        if not isinstance(record, dict) or not isinstance(record.get("plan"), dict | np.ndarray):
            raise FormatError(f'{where} has no object of ids and districts under the key "plan".')
        record["assignment"] = record.pop("plan")
        yield record, where

"""Block-assignment CSV: one plan, as an id and a district for each node."""

import csv
import io
import itertools
import re
from typing import IO

import numpy as np

from twodelta._formats import sheets
from twodelta._formats.content import Content
from twodelta._formats.ensemble import Ensemble
from twodelta._formats.labels import LabelParser, is_numeral
from twodelta._formats.options import ReadSettings
from twodelta._formats.parsed import Findings, ParsedEnsemble
from twodelta._formats.sheets import Sheet
from twodelta._frames.batches import PlanBatch
from twodelta._model import ids
from twodelta._options import OptionError
from twodelta._store.settings import WriterSettings
from twodelta.errors import FormatError

_FORMULA = re.compile(r"'*[-=+@]")  # a spreadsheet would run it, unless an apostrophe came first
_PROTECTED = re.compile(r"""'('*[-=+@].*|\d+)|="(.*)\"""")
_TOTAL = re.compile(r"(grand )?totals?:?|sum", re.IGNORECASE)
_ROWS_AT_ONCE = 1 << 16


def recognises(content: Content) -> bool:
    sheet = Sheet.of_head(content)
    return sheet is not None and _columns(sheet) is not None


def _columns(sheet: Sheet) -> tuple[int, int] | None:
    """Which has the ids and which the districts."""
    header = sheet.header or []
    of_ids = [i for i, name in enumerate(header) if sheets.ID_NAME.fullmatch(name)]
    of_districts = [i for i, name in enumerate(header) if sheets.DISTRICT_NAME.fullmatch(name)]
    if len(of_ids) == len(of_districts) == 1:
        return of_ids[0], of_districts[0]
    if any(map(sheets.R_NAME.fullmatch, header)):
        return None
    width = max(sheet.width, len(header))
    if width > 2:
        has_row_names = width == len(header) == 3 and not header[0] and of_ids == [1]
        return (1, 2) if has_row_names else None
    return (1, 0) if of_ids == [1] or of_districts == [0] else (0, 1)


def read(content: Content, settings: ReadSettings) -> Ensemble:
    sheet = Sheet.of(content)
    columns = _columns(sheet)
    if columns is None and len(sheet.header or ()) == 2:
        columns = 0, 1
    if columns is None:
        raise FormatError(
            f"{content.name} has more than two columns.",
            remedy="Name the ones to read 'id' and 'district'.",
        )
    rows = _rows_by_id(sheet, *columns)
    if not rows:
        raise FormatError(f"{content.name} has no rows of ids and districts.")
    names = list(rows)
    line_numbers = [number for number, _ in rows.values()]
    districts = [district for _, district in rows.values()]
    if _TOTAL.fullmatch(names[-1]):
        raise FormatError(
            f"{sheet.where(line_numbers[-1])} is a total, not a node.", remedy="Remove it."
        )
    if not sheet.header and not settings.graph and _may_be_header(names[0], districts):
        raise FormatError(
            f"{sheet.where(line_numbers[0])} may be a heading or a node.",
            remedy="Make the header 'id,district'.",
        )
    findings = Findings(content.name)
    findings.ids = names
    parse_labels = LabelParser(findings, settings.unassigned)
    plan = parse_labels(
        districts, lambda i: f"{sheet.where(line_numbers[i])}, node {names[i]!r:.60},"
    )
    for i, name in enumerate(sheet.header or ()):
        if name and i not in columns:
            findings.leave_behind(f"the column {name!r:.40}")
    return ParsedEnsemble(findings, [PlanBatch.of(plan[np.newaxis])], n_samples=1)


def _may_be_header(first_id: str, districts: list[str]) -> bool:
    """Whether the first row could as well be two headings, or a title."""
    if not sheets.is_word(first_id) or districts.count(districts[0]) > 1:
        return False
    is_title = " " in first_id and not districts[0]
    return is_title or sheets.is_word(districts[0])


def _rows_by_id(sheet: Sheet, of_ids: int, of_districts: int) -> dict[str, tuple[int, str]]:
    """Each id's line and district."""
    rows: dict[str, tuple[int, str]] = {}
    width, needed = max(2, len(sheet.header or ())), max(of_ids, of_districts)
    for number, text in sheet.rows():
        cells = sheet.cells(number, text)
        if len(cells) <= needed or any(cells[width:]) or not cells[of_ids]:
            raise FormatError(
                f"{sheet.where(number)} does not have an id and a district in {width} cells: "
                f"{text.strip()!r:.60}."
            )
        if not cells[of_districts].isdigit():
            _refuse_header(sheet, number, cells[:width], of_ids)
        id_ = _unprotected(cells[of_ids])
        if id_ in rows:
            earlier, _ = rows[id_]
            cause = "; a spreadsheet has rounded them" if "e+" in id_.lower() else ""
            raise FormatError(
                f"{sheet.where(number)} has the id {id_!r:.60}, as line {earlier:,} does{cause}."
            )
        rows[id_] = number, _unprotected(cells[of_districts])
    return rows


def _refuse_header(sheet: Sheet, number: int, cells: list[str], of_ids: int) -> None:
    """For a row among the data."""
    if cells == sheet.header:
        raise FormatError(
            f"{sheet.where(number)} repeats the header.", remedy="Give each plan a file of its own."
        )
    if sheets.ID_NAME.fullmatch(cells[of_ids]):
        raise FormatError(
            f"{sheet.where(number)} is a header, but rows come before it.", remedy="Remove them."
        )


def _unprotected(cell: str) -> str:
    """As it was before someone kept a spreadsheet from changing it: '007 or ="007"."""
    found = _PROTECTED.fullmatch(cell) if cell.startswith(("'", "=")) else None
    if found is None:
        return cell
    after_apostrophe, in_formula = found.groups()
    return after_apostrophe or in_formula


def _protected(value: object) -> str:
    text = ids.as_text(value)
    if "\n" in text or "\r" in text:
        raise FormatError(f"{text!r:.60} has a line break, which a block assignment cannot hold.")
    return "'" + text if _FORMULA.match(text) and not is_numeral(text) else text


def suits(plans: Ensemble) -> bool:
    """Whether there is just one plan, and its nodes have ids."""
    n_samples = sum(batch.n_samples for batch in itertools.islice(plans.look_ahead(), 2))
    return n_samples == 1 and plans.annotations().ids is not None


def write(file: IO[bytes], plans: Ensemble, settings: WriterSettings) -> None:
    node_ids = plans.annotations().ids
    if node_ids is None:
        raise OptionError("A block assignment needs the nodes' ids: give graph= or --graph.")
    if not suits(plans):
        raise OptionError("A block assignment holds one plan: choose it with select= or --select.")
    [rows] = plans.rows()
    labels = rows[0].tolist()
    names = plans.annotations().label_names or []
    districts = {label: _district_cell(label, names) for label in set(labels)}
    file.write(b"id,district\n")
    for start in range(0, len(labels), _ROWS_AT_ONCE):
        part, text = slice(start, start + _ROWS_AT_ONCE), io.StringIO()
        csv.writer(text, lineterminator="\n").writerows(
            (_protected(id_), districts[label])
            for id_, label in zip(node_ids[part], labels[part], strict=True)
        )
        file.write(text.getvalue().encode())


def _district_cell(label: int, names: list[object]) -> str:
    """The label of unassigned nodes has None for a name, and gets an empty cell."""
    name = names[label] if label < len(names) else label
    return "" if name is None else _protected(name)

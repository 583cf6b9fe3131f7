"""Block-assignment CSV: one plan, as an id and a district for each node."""

import numpy as np

from twodelta._formats.content import Content
from twodelta._formats.csv import sheet_columns, sheets
from twodelta._formats.csv.cells import (
    DISTRICT,
    LITERAL_NAMES,
    SPREADSHEET_ERROR,
    TOTAL,
    unprotected,
)
from twodelta._formats.csv.sheets import Sheet
from twodelta._formats.ensemble import Ensemble
from twodelta._formats.options import ReadOptions
from twodelta._formats.parsed import Findings, parsed_ensemble
from twodelta._formats.plan_names import refuse_data
from twodelta._frames.batches import PlanBatch
from twodelta._graph.ids import ID_NAME
from twodelta._matching.nodes import are_ids, rows_of_nodes
from twodelta.errors import FormatError


def read(content: Content, options: ReadOptions) -> Ensemble:
    sheet, findings = Sheet.of(content), Findings(content.name)
    of_ids, of_districts = sheet_columns.of_one_plan(sheet, options)
    rows = _rows_by_id(sheet, of_ids, of_districts)
    if not rows:
        raise FormatError(f"{content.name} has no rows of ids and districts.")
    ids, districts = list(rows), [district for _, district in rows.values()]

    def where(id_: str) -> str:
        return sheet.where(rows[id_][0])

    if not sheet.header and not options.graph and _may_be_header(ids[0], districts):
        raise FormatError(
            f"{where(ids[0])} may be a heading or a node.", remedy="Make the header 'id,district'."
        )
    heading, labels = sheet.heading(of_districts), findings.label_parser(options.unassigned)
    if heading == LITERAL_NAMES:
        labels.take_all_as_names(literally=True)
    elif failed := min(filter(SPREADSHEET_ERROR.fullmatch, set(districts)), default=None):
        raise FormatError(
            f"{where(ids[districts.index(failed)])} has the error {failed} for a district.",
            remedy="Correct it.",
        )
    if options.district_column is None and not DISTRICT.fullmatch(heading):
        what = f"The column {heading or of_districts + 1!r:.40} of {content.name}"
        refuse_data(districts, what, "If it is one, head it 'district'.")
    has_row_names = sheet.header and not sheet.heading(of_ids)
    if not has_row_names or are_ids(options.nodes, content.name, ids):
        kept = rows_of_nodes(options.nodes, ids, districts, labels)
        if len(kept) < len(ids):
            ids, districts = [ids[row] for row in kept], [districts[row] for row in kept]
        findings.ids = ids
    plan = labels.labels_of(districts, lambda i: f"{where(ids[i])}, node {ids[i]!r:.60},")
    for i, name in enumerate(sheet.header or ()):
        if name and i not in (of_ids, of_districts):
            findings.leave_behind(f"the column {name!r:.40}")
    return parsed_ensemble(findings, [PlanBatch.of(plan[np.newaxis])], n_samples=1)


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
        id_ = unprotected(cells[of_ids])
        if id_ in rows:
            earlier, _ = rows[id_]
            cause = "; a spreadsheet has rounded them" if "e+" in id_.lower() else ""
            raise FormatError(
                f"{sheet.where(number)} has the id {id_!r:.60}, as line {earlier:,} does{cause}.",
                remedy=sheet_columns.PICK_IDS if sheet.header and not cause else None,
            )
        rows[id_] = number, unprotected(cells[of_districts])
        last_row = number, cells[of_ids]
    if rows and TOTAL.fullmatch(last_row[1]):
        raise FormatError(
            f"{sheet.where(last_row[0])} is a total, not a node.", remedy="Remove it."
        )
    return rows


def _refuse_header(sheet: Sheet, number: int, cells: list[str], of_ids: int) -> None:
    """For a row among the data."""
    if cells == sheet.header:
        raise FormatError(
            f"{sheet.where(number)} repeats the header.", remedy="Give each plan a file of its own."
        )
    if ID_NAME.fullmatch(cells[of_ids]):
        raise FormatError(
            f"{sheet.where(number)} is a header, but rows come before it.", remedy="Remove them."
        )

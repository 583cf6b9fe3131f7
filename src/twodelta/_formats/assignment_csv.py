"""Block-assignment CSV: one plan, as an id and a district for each node."""

import numpy as np

from twodelta._formats import headings, sheet_columns, sheets
from twodelta._formats.cells import SPREADSHEET_ERROR, TOTAL, unprotected
from twodelta._formats.content import Content
from twodelta._formats.ensemble import Ensemble
from twodelta._formats.options import ReadSettings
from twodelta._formats.parsed import Findings, ParsedEnsemble
from twodelta._formats.sheets import Sheet
from twodelta._frames.batches import PlanBatch
from twodelta._matching.nodes import rows_of_nodes
from twodelta.errors import FormatError

_MOST_DISTRICTS_COMPARED = 2000


def read(content: Content, settings: ReadSettings) -> Ensemble:
    sheet = Sheet.of(content)
    columns = sheet_columns.of_one_plan(sheet, settings)
    rivals = _possible_rivals(sheet, columns, settings)
    rows = _rows_by_id(sheet, *columns, rivals)
    if not rows:
        raise FormatError(f"{content.name} has no rows of ids and districts.")
    names = list(rows)
    line_numbers = [number for number, _ in rows.values()]
    districts = [district for _, district in rows.values()]
    alike = [index for index, values in rivals.items() if values == set(districts)]
    if alike:
        raise sheet_columns.doubt_of_districts(sheet, sorted([columns[1], *alike]))
    if not sheet.header and not settings.graph and _may_be_header(names[0], districts):
        raise FormatError(
            f"{sheet.where(line_numbers[0])} may be a heading or a node.",
            remedy="Make the header 'id,district'.",
        )
    findings = Findings(content.name)
    labels = findings.label_parser(settings.unassigned)
    if sheet.header and sheet.header[columns[1]] == headings.LITERAL_NAMES:
        labels.take_all_as_names(literally=True)
    elif failed := min(filter(SPREADSHEET_ERROR.fullmatch, set(districts)), default=None):
        where = sheet.where(line_numbers[districts.index(failed)])
        raise FormatError(f"{where} has the error {failed} for a district.", remedy="Correct it.")
    kept = rows_of_nodes(settings.nodes, names, districts, labels)
    if len(kept) < len(names):
        names = [names[row] for row in kept]
        line_numbers = [line_numbers[row] for row in kept]
        districts = [districts[row] for row in kept]
    findings.ids = names
    plan = labels.labels_of(
        districts, lambda i: f"{sheet.where(line_numbers[i])}, node {names[i]!r:.60},"
    )
    for i, name in enumerate(sheet.header or ()):
        if name and i not in columns:
            findings.leave_behind(f"the column {name!r:.40}")
    return ParsedEnsemble(findings, [PlanBatch.of(plan[np.newaxis])], n_samples=1)


def _possible_rivals(
    sheet: Sheet, columns: tuple[int, int], settings: ReadSettings
) -> dict[int, set[str]]:
    """Beside a heading such as CD, any column that has the same labels may be a plan too."""
    header = sheet.header or []
    if (
        settings.district_column
        or not header
        or len(header) <= columns[1]
        or headings.DISTRICT.fullmatch(header[columns[1]])
    ):
        return {}
    return {
        index: set()
        for index, heading in enumerate(header)
        if heading and index not in columns and not headings.OTHER_DATA.fullmatch(heading)
    }


def _may_be_header(first_id: str, districts: list[str]) -> bool:
    """Whether the first row could as well be two headings, or a title."""
    if not sheets.is_word(first_id) or districts.count(districts[0]) > 1:
        return False
    is_title = " " in first_id and not districts[0]
    return is_title or sheets.is_word(districts[0])


def _rows_by_id(
    sheet: Sheet, of_ids: int, of_districts: int, rivals: dict[int, set[str]]
) -> dict[str, tuple[int, str]]:
    """Each id's line and district. The rivals are given their values."""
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
                f"{sheet.where(number)} has the id {id_!r:.60}, as line {earlier:,} does{cause}."
            )
        rows[id_] = number, unprotected(cells[of_districts])
        last_row = number, cells[of_ids]
        for index, values in rivals.items():
            if len(values) < _MOST_DISTRICTS_COMPARED:
                values.update(cells[index : index + 1])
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
    if headings.IDS.fullmatch(cells[of_ids]):
        raise FormatError(
            f"{sheet.where(number)} is a header, but rows come before it.", remedy="Remove them."
        )

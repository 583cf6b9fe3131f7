"""Block-assignment CSV: one plan, as an id and a district for each node."""

import itertools
import re
from collections.abc import Iterable
from typing import IO

import numpy as np

from twodelta._formats.content import Content
from twodelta._formats.csv import matrix_csv, sheet_columns, sheets
from twodelta._formats.csv.sheets import (
    DISTRICT,
    LITERAL_NAMES,
    R_NAME,
    SPREADSHEET_ERROR,
    TOTAL,
    Sheet,
    all_unprotected,
    cell_for,
)
from twodelta._formats.ensemble import Ensemble
from twodelta._formats.fields import refuse_data
from twodelta._formats.findings import Findings
from twodelta._formats.options import ReadOptions
from twodelta._frames.batches import PlanBatch
from twodelta._graph.ids import ID_NAME, as_text
from twodelta._matching.ids import are_alike, columns_of_ids
from twodelta._matching.labels import LabelNames, is_gap
from twodelta._matching.nodes import are_ids, rows_of_nodes
from twodelta._matching.order import FEWEST_NODES_CHECKED
from twodelta._matching.plan_names import PlanNames
from twodelta.errors import FormatError, OptionError

_LINE_OF_JSON = re.compile(rb'^(\{"|\[\d+, ?\d+,)', re.MULTILINE)
_OF_DISTRICTR = "id-"  # and then what its map is
_SEVERAL_PARTS = re.compile(r"[0-9]+(_[0-9]+)+")
_ROWS_READ_AT_ONCE, _ROWS_WRITTEN_AT_ONCE = 256, 1 << 16


def is_table(content: Content) -> bool:
    if _LINE_OF_JSON.search(content.head):  # under a title or a comment, which is no header
        return False
    sheet = Sheet.of_head(content)
    if sheet is None:
        return False
    ends_in_counts = sheet.n_columns == 3 and not any(map(sheets.is_word, sheet.column(2)))
    return (
        sheet.n_columns == 2
        or (ends_in_counts and not sheet.header)
        or matrix_csv.recognises(content)
    )


def read_any(content: Content, findings: Findings) -> Iterable[PlanBatch]:
    """A table that is no block assignment is a matrix."""
    sheet = Sheet.of_head(content)
    if (
        sheet is None
        or _holds_one_plan(sheet, findings.options)
        or not matrix_csv.recognises(content)
    ):
        return read(content, findings)
    return matrix_csv.read_either(content, findings)


def _holds_one_plan(sheet: Sheet, options: ReadOptions) -> bool:
    """A matrix has numbered or blank headings, or else the graph's ids."""
    header = sheet.header or []
    if options.district_column is not None or sheet_columns.may_count_members(sheet, options):
        return True
    if sheet.n_columns == 2:
        return not any(map(R_NAME.fullmatch, header))
    if not header or matrix_csv.holds_no_plans(header) or PlanNames(header).has_usual_numbers:
        return False
    if any(map(DISTRICT.fullmatch, header)):
        return True
    blank = (i for i in range(1, len(header)) if is_gap(header[i]))
    if len(header) < sheet.width or any(any(sheet.column(i)) for i in blank):
        return False
    graph = options.graph
    if graph is None or len(header) < len(graph):
        return True
    return not any(
        are_alike(set(header), set(ids)) for _, ids in columns_of_ids(graph, options.key)
    )


def read(content: Content, findings: Findings) -> list[PlanBatch]:
    sheet, options, labels = Sheet.of(content), findings.options, findings.labels
    of_ids, of_districts = sheet_columns.of_one_plan(sheet, options)
    lines, districts = _rows_by_id(sheet, of_ids, of_districts, options)
    if not lines:
        raise FormatError(f"{content.name} has no rows of ids and districts.")
    ids = list(lines)

    def where(id_: str) -> str:
        return sheet.where(lines[id_])

    if not sheet.header and not options.graph and _may_be_header(ids[0], districts):
        raise FormatError(
            f"{where(ids[0])} may be a heading or a node.", remedy="Make the header 'id,district'."
        )
    heading, distinct = sheet.heading(of_districts), dict.fromkeys(districts)
    if heading == LITERAL_NAMES:
        labels.take_all_as_names(literally=True)
    elif failed := min(filter(SPREADSHEET_ERROR.fullmatch, distinct), default=None):
        raise FormatError(
            f"{where(ids[districts.index(failed)])} has the error {failed} for a district.",
            remedy="Correct it.",
        )
    if sheet.heading(of_ids).startswith(_OF_DISTRICTR):
        for parts in filter(_SEVERAL_PARTS.fullmatch, distinct):
            raise FormatError(
                f"{where(ids[districts.index(parts)])} puts a node in the parts {parts} at once, "
                "as in a map of communities. A plan has one district for each node."
            )
    all_differ = len(distinct) == len(districts) >= FEWEST_NODES_CHECKED
    if (options.district_column is None or all_differ) and not DISTRICT.fullmatch(heading):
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
    findings.stated_samples = 1
    return [PlanBatch.of(plan[np.newaxis])]


def _may_be_header(first_id: str, districts: list[str]) -> bool:
    """Whether the first row could as well be two headings, or a title."""
    if not sheets.is_word(first_id) or districts.count(districts[0]) > 1:
        return False
    is_title = " " in first_id and not districts[0]
    return is_title or sheets.is_word(districts[0])


def _rows_by_id(
    sheet: Sheet, of_ids: int, of_districts: int, options: ReadOptions
) -> tuple[dict[str, int], list[str]]:
    """Each id's line, and the districts in the same order."""
    lines: dict[str, int] = {}
    districts: list[str] = []
    members: dict[str, str] = {}
    width, rows = max(2, len(sheet.header) if sheet.header else sheet.width), sheet.rows()
    has_members = width == 3 and not sheet.header
    while some := list(itertools.islice(rows, _ROWS_READ_AT_ONCE)):
        numbers, texts = zip(*some, strict=True)
        columns = sheet.columns_in(texts)
        if columns is None or len(columns) != width or not all(columns[of_ids]):
            filled = (_filled(sheet, *row, width, of_ids, of_districts) for row in some)
            columns = list(map(list, zip(*filled, strict=True)))
        if has_members or not all(map(str.isdigit, columns[of_districts])):
            for number, *cells in zip(numbers, *columns, strict=True):
                if not cells[of_districts].isdigit():
                    _refuse_header(sheet, number, cells, of_ids)
                if has_members:
                    _require_members(sheet, number, cells, members, options)
        ids = all_unprotected(columns[of_ids])
        firsts = tuple(map(lines.setdefault, ids, numbers))
        if firsts != numbers:
            at = next(i for i, first in enumerate(firsts) if first != numbers[i])
            raise _repeating(sheet, ids[at], numbers[at], firsts[at])
        districts += all_unprotected(columns[of_districts])
        last_row = numbers[-1], columns[of_ids][-1]
    if lines and TOTAL.fullmatch(last_row[1]):
        raise FormatError(
            f"{sheet.where(last_row[0])} is a total, not a node.", remedy="Remove it."
        )
    return lines, districts


def _filled(
    sheet: Sheet, number: int, text: str, width: int, of_ids: int, of_districts: int
) -> list[str]:
    """Just `width` cells of a row, which may lack its last ones or have empty ones to spare."""
    cells = sheet.cells(number, text)
    if len(cells) <= max(of_ids, of_districts) or any(cells[width:]) or not cells[of_ids]:
        raise FormatError(
            f"{sheet.where(number)} does not have an id and a district in {width} cells: "
            f"{text.strip()!r:.60}."
        )
    return cells[:width] + [""] * (width - len(cells))


def _repeating(sheet: Sheet, id_: str, number: int, earlier: int) -> FormatError:
    cause = "; a spreadsheet has rounded them" if "e+" in id_.lower() else ""
    return FormatError(
        f"{sheet.where(number)} has the id {id_!r:.60}, as line {earlier:,} does{cause}.",
        remedy=sheet_columns.PICK_IDS if sheet.header and not cause else None,
    )


def _require_members(
    sheet: Sheet, number: int, cells: list[str], members: dict[str, str], options: ReadOptions
) -> None:
    """A third column that varies may as well be the districts, after the counties."""
    is_stated, count = options.format == "districtbuilder", "".join(cells[2:])
    if is_gap(cells[1]) or members.setdefault(cells[1] if is_stated else "", count) == count:
        return
    where = sheet.where(number)
    if is_stated:
        raise FormatError(f"{where} gives the district {cells[1]!r:.40} another number of members.")
    raise FormatError(
        f"{where} has another value in its third column, and no header says what that is.",
        remedy="If it is the district's number of members, give `format='districtbuilder'`. If "
        "not, add a header that names the columns to read 'id' and 'district'.",
    )


def _refuse_header(sheet: Sheet, number: int, cells: list[str], of_ids: int) -> None:
    """For a row among the data."""
    if cells == sheet.header:
        raise FormatError(
            f"{sheet.where(number)} repeats the header.", remedy="Give each plan a file of its own."
        )
    if not "".join(cells).strip("-: "):  # as under a header, for its units or as a rule
        raise FormatError(f"{sheet.where(number)} has only dashes.", remedy="Remove it.")
    if ID_NAME.fullmatch(cells[of_ids]):
        raise FormatError(
            f"{sheet.where(number)} is a header, but rows come before it.", remedy="Remove them."
        )


def write(file: IO[bytes], plans: Ensemble) -> None:
    node_ids = plans.header.ids
    if node_ids is None:
        raise OptionError("A block assignment needs the nodes' ids.", remedy="Give `graph=`.")
    first, plans = plans.look_ahead(2)
    if sum(batch.n_samples for batch in first) != 1:
        raise OptionError("A block assignment holds one plan.", remedy="Choose it with `select=`.")
    [rows] = plans.rows()
    labels = rows[0].tolist()
    names = plans.finish().label_names or []
    used = {label: names[label] if label < len(names) else label for label in set(labels)}
    # The label of unassigned nodes has None for a name, and gets an empty cell.
    districts = {label: "" if name is None else cell_for(name) for label, name in used.items()}
    texts = [as_text(name) for name in used.values() if name is not None]
    is_literal = names and _would_be_misread(texts, plans.header.unassigned)
    heading = LITERAL_NAMES if is_literal else "district"
    file.write(f"id,{heading}\n".encode())
    for start in range(0, len(labels), _ROWS_WRITTEN_AT_ONCE):
        part = slice(start, start + _ROWS_WRITTEN_AT_ONCE)
        pairs = zip(node_ids[part], labels[part], strict=True)
        file.write(
            "".join(f"{cell_for(id_)},{districts[label]}\n" for id_, label in pairs).encode()
        )


def _would_be_misread(names: list[str], unassigned: int | None) -> bool:
    """Whether any would be taken for a gap, for a number spelt otherwise, or for another."""
    if any(map(SPREADSHEET_ERROR.fullmatch, names)):
        return True
    reader = LabelNames("the plan", unassigned)
    try:
        labels = reader.labels_of(names, str).tolist()
    except FormatError:
        return True
    read_back = [str(label) if reader.names is None else reader.names[label] for label in labels]
    return unassigned in labels or read_back != names

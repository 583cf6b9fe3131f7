"""Block-assignment CSV: one plan, as an id and a district for each node."""

import csv
import io
import re
from typing import IO

from twodelta._api.options import WriterOptions
from twodelta._formats import ids, sheets
from twodelta._formats.content import Content
from twodelta._formats.ensemble import Block, Ensemble
from twodelta._formats.naming import Namer, is_numeral
from twodelta._formats.options import Reading
from twodelta._formats.sheets import Sheet
from twodelta._options import OptionError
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
    if (width := max(sheet.width, len(header))) > 2:
        has_row_names = width == len(header) == 3 and not header[0] and of_ids == [1]
        return (1, 2) if has_row_names else None
    return (1, 0) if of_ids == [1] or of_districts == [0] else (0, 1)


def read(content: Content, options: Reading) -> Ensemble:
    sheet = Sheet.of(content)
    columns = _columns(sheet) or ((0, 1) if len(sheet.header or ()) == 2 else None)
    if columns is None:
        raise FormatError(
            f"{content.name} has more than two columns. Name the ones to read 'id' and 'district'."
        )
    rows = _rows_by_id(sheet, *columns)
    if not rows:
        raise FormatError(f"{content.name} has no rows of ids and districts.")
    names, (numbers, districts) = list(rows), zip(*rows.values(), strict=True)
    if _TOTAL.fullmatch(names[-1]):
        raise FormatError(f"{sheet.where(numbers[-1])} is a total, not a node. Remove it.")
    could_be_header = sheets.is_word(names[0]) and (
        sheets.is_word(districts[0]) or (" " in names[0] and not districts[0])
    )
    if (
        not (sheet.header or options.graph)
        and could_be_header
        and districts.count(districts[0]) < 2
    ):
        raise FormatError(
            f"{sheet.where(numbers[0])} may be a heading or a node. Make the header 'id,district'."
        )
    plans = Ensemble(content.name, iter(()), count=lambda: 1, ids=names)
    namer = Namer(plans, options.unassigned)
    plan = namer(districts, lambda i: f"{sheet.where(numbers[i])}, node {names[i]!r:.60},")
    plans.blocks = iter([Block.of(plan[None])])
    for i, name in enumerate(sheet.header or ()):
        if name and i not in columns:
            plans.left_behind[f"the column {name!r:.40}"] = False
    return plans


def _rows_by_id(sheet: Sheet, of_ids: int, of_districts: int) -> dict[str, tuple[int, str]]:
    """Each id's line and district."""
    rows: dict[str, tuple[int, str]] = {}
    width, needed = max(2, len(sheet.header or ())), max(of_ids, of_districts)
    for number, text in sheet.rows():
        cells = sheet.cells(number, text)
        if len(cells) <= needed or any(cells[width:]) or not cells[of_ids]:
            problem = f"does not have an id and a district in {width} cells: {text.strip()!r:.60}"
        elif not cells[of_districts].isdigit() and cells[:width] == sheet.header:
            problem = "repeats the header; give each plan a file of its own"
        elif not cells[of_districts].isdigit() and sheets.ID_NAME.fullmatch(cells[of_ids]):
            problem = "is a header, but rows come before it; remove them"
        elif (id_ := _unprotected(cells[of_ids])) in rows:
            problem = f"has the id {id_!r:.60}, as line {rows[id_][0]:,} does"
            problem += "; a spreadsheet has rounded them" * ("e+" in id_.lower())
        else:
            rows[id_] = number, _unprotected(cells[of_districts])
            continue
        raise FormatError(f"{sheet.where(number)} {problem}.")
    return rows


def _unprotected(cell: str) -> str:
    found = cell[:1] in "'=" and _PROTECTED.fullmatch(cell)
    return found[1] or found[2] if found else cell


def _protected(value: object) -> str:
    text = ids.as_text(value)
    if "\n" in text or "\r" in text:
        raise FormatError(f"{text!r:.60} has a line break, which a block assignment cannot hold.")
    return "'" + text if _FORMULA.match(text) and not is_numeral(text) else text


def suits(plans: Ensemble) -> bool:
    return plans.ids is not None and sum(block.n_samples for block in plans.peek(2)) == 1


def write(file: IO[bytes], plans: Ensemble, options: WriterOptions) -> None:
    if plans.ids is None:
        raise OptionError("A block assignment needs the nodes' ids: give graph= or --graph.")
    if not suits(plans):
        raise OptionError("A block assignment holds one plan: choose it with select= or --select.")
    [block] = plans.even_blocks()
    names = dict(enumerate(plans.label_names or ()))
    labels = block.rows[0].tolist()
    spelt = {label: names.get(label, label) for label in set(labels)}
    spelt = {label: "" if name is None else _protected(name) for label, name in spelt.items()}
    file.write(b"id,district\n")
    for start in range(0, len(labels), _ROWS_AT_ONCE):
        part, text = slice(start, start + _ROWS_AT_ONCE), io.StringIO()
        rows = zip(map(_protected, plans.ids[part]), map(spelt.get, labels[part]), strict=True)
        csv.writer(text, lineterminator="\n").writerows(rows)
        file.write(text.getvalue().encode())

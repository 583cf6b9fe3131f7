"""A delimited table, which may hold one plan by id or a matrix of plans."""

import re

from twodelta._formats import assignment_csv, headings, matrix_csv, sheet_columns
from twodelta._formats.content import Content
from twodelta._formats.ensemble import Ensemble
from twodelta._formats.options import ReadSettings
from twodelta._formats.sheets import Sheet

_MOST_COLUMNS_TRIED = 64
_LINE_OF_JSON = re.compile(rb'^(\{"|\[\d+, ?\d+,)', re.MULTILINE)


def recognises(content: Content) -> bool:
    if _LINE_OF_JSON.search(content.head):  # under a title or a comment, which is no header
        return False
    sheet = Sheet.of_head(content)
    return sheet is not None and (_width(sheet) == 2 or matrix_csv.recognises(content))


def read(content: Content, settings: ReadSettings) -> Ensemble:
    sheet = Sheet.of_head(content)
    if sheet is None or _holds_one_plan(sheet, settings) or not matrix_csv.recognises(content):
        return assignment_csv.read(content, settings)
    return matrix_csv.read_either(content, settings)


def _width(sheet: Sheet) -> int:
    return max(sheet.width, len(sheet.header or ()))


def _holds_one_plan(sheet: Sheet, settings: ReadSettings) -> bool:
    header = sheet.header or []
    if settings.district_column is not None:
        return True
    n_of_ids = len(headings.matching(headings.IDS, header))
    if n_of_ids == len(headings.matching(headings.DISTRICT, header)) == 1:
        return True
    if headings.matching(headings.R_NAME, header):
        return False
    if _width(sheet) == 2:
        return True
    if _width(sheet) == len(header) == 3 and not header[0] and headings.IDS.fullmatch(header[1]):
        return True
    if headings.numbered_plans(header) or matrix_csv.is_of_draws(header):
        return False
    if not sheet_columns.district_columns(sheet):
        return False
    if settings.graph is None:
        return True
    # With nothing that could be ids, a heading such as cd_2020 is the name of one of many plans.
    others = [i for i, name in enumerate(header) if name and not headings.is_of_districts(name)]
    columns = map(sheet.column, others[:_MOST_COLUMNS_TRIED])
    return len(header) >= sheet.width and any(len(set(cells)) == len(cells) for cells in columns)

"""A delimited table, which may hold one plan by id or a matrix of plans."""

import re

from twodelta._formats.content import Content
from twodelta._formats.csv import assignment_csv, matrix_csv
from twodelta._formats.csv.cells import DISTRICT, R_NAME
from twodelta._formats.csv.sheets import Sheet
from twodelta._formats.ensemble import Ensemble
from twodelta._formats.options import ReadOptions
from twodelta._formats.plan_names import PlanNames
from twodelta._matching.ids import are_alike, columns_of_ids
from twodelta._matching.labels import is_gap

_LINE_OF_JSON = re.compile(rb'^(\{"|\[\d+, ?\d+,)', re.MULTILINE)


def recognises(content: Content) -> bool:
    if _LINE_OF_JSON.search(content.head):  # under a title or a comment, which is no header
        return False
    sheet = Sheet.of_head(content)
    return sheet is not None and (sheet.n_columns == 2 or matrix_csv.recognises(content))


def read(content: Content, options: ReadOptions) -> Ensemble:
    sheet = Sheet.of_head(content)
    if sheet is None or _holds_one_plan(sheet, options) or not matrix_csv.recognises(content):
        return assignment_csv.read(content, options)
    return matrix_csv.read_either(content, options)


def _holds_one_plan(sheet: Sheet, options: ReadOptions) -> bool:
    """A matrix has numbered or blank headings, or else the graph's ids."""
    header = sheet.header or []
    if options.district_column is not None:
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

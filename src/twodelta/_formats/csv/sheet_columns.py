"""Which of a table's columns has the ids, and which the districts.

The ids are the column that matches the graph, or else the first. The districts are the only other
column, or the one headed district or assignment, or that of a Census layout.
"""

import re

from twodelta._formats.csv.sheets import DISTRICT, R_NAME, Sheet, counts, unprotected
from twodelta._formats.options import ReadOptions
from twodelta._frames.memory import N_LABELS
from twodelta._graph.ids import ID_NAME
from twodelta._matching.ids import id_columns_of
from twodelta._matching.labels import is_gap, is_plain_numeral
from twodelta._matching.nodes import Nodes
from twodelta.errors import FormatError

PICK_DISTRICTS = "Name the column of districts with `district_column=`."
PICK_IDS = "Name the column of ids with `id_column=`."
MOST_COLUMNS_TRIED = 64
# What R, pandas and their users put above a table's row names.
ROW_NAMES = {"", "x", "...1", "unnamed: 0", "index", "row"}

_CENSUS_PLACE = re.compile(r"(statefp|countyfp|tractce|blockce)[0-9]*", re.IGNORECASE)
_CENSUS_DISTRICT = re.compile(r"(cd[0-9]*fp|sld[ul]st)[0-9]*", re.IGNORECASE)
_FEWEST_COUNTED = 10


def listed(headings: list[str]) -> str:
    """For a message."""
    shown = [f"{heading!r:.40}" for heading in headings[:12]]
    return ", ".join(shown) + (", ..." if len(headings) > len(shown) else "")


def id_column(sheet: Sheet, options: ReadOptions) -> int | None:
    """The one that the caller names, that matches the graph, or that is headed as ids are."""
    if options.id_column is not None:
        return _named(sheet, options.id_column)
    headed = [i for i, heading in enumerate(sheet.header or ()) if ID_NAME.fullmatch(heading)]
    headed.sort(key=lambda index: counts(sheet.column(index)))
    found = [] if options.nodes is None else _matching(sheet, headed, options.nodes)
    if sheet.n_columns == 2 and len(found) > 1:  # for a few districts may fit too
        found = headed or [0]
    if len({tuple(sheet.column(index)) for index in found}) > 1:
        raise FormatError(
            f"The ids of {sheet.name} could be in any of the columns "
            f"{listed([sheet.heading(index) for index in sorted(found)])}.",
            remedy=PICK_IDS,
        )
    return next(iter(found or headed), None)


def _matching(sheet: Sheet, headed: list[int], nodes: Nodes) -> list[int]:
    """Those that match the graph best, with their rivals if that may be by chance."""
    indexes, table = {}, {}
    for index in sorted({*range(min(sheet.n_columns, MOST_COLUMNS_TRIED)), *headed}):
        heading, cells = sheet.heading(index), list(map(unprotected, sheet.column(index)))
        are_row_numbers = heading.lower() in ROW_NAMES and sheet.header and counts(cells)
        all_differ = all(cells[:1]) and not _repeats(cells)
        if all_differ and not (are_row_numbers or DISTRICT.fullmatch(heading)):
            key = f"{heading} {index}" if heading in table else heading
            indexes[key], table[key] = index, cells
    found = id_columns_of(table, nodes.graph, nodes.key) if table else []
    best = [indexes[each.heading] for each in found]
    if found and found[0].are_row_numbers:  # which fit any graph whose ids count
        if best[0] not in headed and counts(sheet.column(best[0])):
            return list(indexes.values())
        return sorted({*best, *headed})
    return best


def _named(sheet: Sheet, heading: str) -> int:
    header = sheet.header or []
    found = [i for i, each in enumerate(header) if each == heading]
    found = found or [i for i, each in enumerate(header) if each.lower() == heading.strip().lower()]
    if len(found) == 1:
        return found[0]
    if found:
        raise FormatError(f"{sheet.name} has {len(found)} columns called {heading!r:.40}.")
    has = f"It has {listed(header)}." if header else "It has no header."
    raise FormatError(f"{sheet.name} has no column {heading!r:.40}. {has}")


def has_row_numbers(sheet: Sheet, index: int) -> bool:
    """Whether a column is headed as those are, and has no value twice."""
    return sheet.heading(index).lower() in ROW_NAMES - {"", "x"} and not _repeats(
        sheet.column(index)
    )


def is_no_plan(sheet: Sheet, index: int) -> bool:
    """Whether a column has row numbers or more ids, by its heading or by counting the rows."""
    heading, cells = sheet.heading(index), sheet.column(index)
    if has_row_numbers(sheet, index) or (ID_NAME.fullmatch(heading) and not _repeats(cells)):
        return True
    is_named = heading and not R_NAME.fullmatch(heading) and not DISTRICT.fullmatch(heading)
    return bool(is_named) and len(cells) >= _FEWEST_COUNTED and counts(cells)


def may_count_members(sheet: Sheet, options: ReadOptions) -> bool:
    """DistrictBuilder exports an id, a district and its number of members, with no header."""
    if sheet.header or sheet.width != 3:
        return False
    if options.format is not None and options.format != "csv":
        return True
    ids = sheet.column(0)
    are_labels = all(is_plain_numeral(each) and float(each) < N_LABELS for each in ids)
    rows = zip(ids, sheet.column(1), sheet.column(2), strict=True)
    if _repeats(ids) or not all(
        is_plain_numeral(count) or (is_gap(district) and id_.isdecimal())
        for id_, district, count in rows
    ):
        return False
    if are_labels and options.nodes is not None and not counts(ids, in_any_order=True):
        found = id_columns_of({"": ids}, options.nodes.graph, options.nodes.key)
        return any(not each.are_row_numbers for each in found)
    return not are_labels


def of_one_plan(sheet: Sheet, options: ReadOptions) -> tuple[int, int]:
    """The column of ids and that of districts. Doubt is an error."""
    if options.district_column is None and may_count_members(sheet, options):
        return 0, 1
    if not sheet.header and sheet.width > 2:
        raise FormatError(
            f"{sheet.name} has more than two columns.",
            remedy="Name the ones to read 'id' and 'district'.",
        )
    headings = {i: sheet.heading(i) for i in range(max(2, len(sheet.header or ())))}
    if len(headings) > 2:
        headings = {i: each for i, each in headings.items() if each or any(sheet.column(i))}
    if options.district_column is not None:
        stated = [_named(sheet, options.district_column)]
    else:
        stated = [i for i, heading in headings.items() if DISTRICT.fullmatch(heading)]
    of_ids = id_column(sheet, options)
    if len(headings) > 2 and sheet.heading(0).lower() in ROW_NAMES:
        if of_ids is None and _repeats(sheet.column(1)):
            of_ids = 0
        headings.pop(0, None)
    if of_ids is None:
        of_ids = next((i for i in headings if i not in stated), 0)
    others = [i for i in headings if i != of_ids]
    others = [i for i in others if not has_row_numbers(sheet, i)] or others
    census = [i for i in others if not _CENSUS_PLACE.fullmatch(headings[i])]
    if len(census) == 1 and _CENSUS_DISTRICT.fullmatch(headings[census[0]]):
        others = census
    found = [i for i in stated if i != of_ids] or others
    if options.district_column is not None and found != stated:
        raise FormatError(f"{sheet.name} has ids under {options.district_column!r:.40}.")
    if len(found) != 1:
        raise FormatError(
            f"The districts of {sheet.name} could be in any of the columns "
            f"{listed([sheet.heading(i) for i in found])}.",
            remedy=f"{PICK_DISTRICTS} If each is a plan, give `format='redist'`. If each is a "
            "node, give `format='smc'`.",
        )
    return of_ids, found[0]


def _repeats(cells: list[str]) -> bool:
    return len(set(cells)) < len(cells)

"""Which of a table's columns has the ids, and which the districts."""

from collections.abc import Iterator

from twodelta._formats import headings
from twodelta._formats.cells import unprotected
from twodelta._formats.options import ReadSettings
from twodelta._formats.sheets import Sheet
from twodelta._model import ids
from twodelta._model.graph import DualGraph
from twodelta.errors import FormatError

PICK_DISTRICTS = "Name the column of districts with district_column= or --district-column."
_PICK_IDS = "Name the column of ids with id_column= or --id-column."
_MOST_COLUMNS_TRIED = 64
_NODES_TRIED = 50


def id_column(sheet: Sheet, settings: ReadSettings) -> int | None:
    """The one that the caller names, that the graph knows, or that is headed as ids are."""
    header = sheet.header or []
    if settings.id_column is not None:
        return _named(sheet, settings.id_column)
    headed = headings.matching(headings.IDS, header) or headings.matching(headings.UNITS, header)
    found = headed
    if settings.graph is not None:
        others = _may_be_ids(sheet, headed)
        # Of two columns the first is the likelier, since a few districts could pass for ids.
        in_turn = [headed, others[:1], others[1:]] if sheet.width == 2 else [headed, others]
        known = (_known_to_graph(sheet, columns, settings) for columns in in_turn)
        found = next(filter(None, known), headed)
    if len(found) > 1 and header and len({tuple(sheet.column(i)) for i in found}) > 1:
        raise FormatError(
            f"The ids of {sheet.name} could be in any of the columns "
            f"{headings.listed([header[i] for i in found])}.",
            remedy=_PICK_IDS,
        )
    return found[0] if found else None


def _may_be_ids(sheet: Sheet, tried: list[int]) -> list[int]:
    """Not plans, and not the row numbers that R and pandas put under a blank heading."""
    if sheet.header is None:
        return [0, 1] if sheet.width == 2 else []
    others = [
        index
        for index, heading in enumerate(sheet.header)
        if heading and index not in tried
        if not headings.is_of_districts(heading) and not headings.NUMBERED_PLAN.fullmatch(heading)
    ]
    return others if len(others) <= _MOST_COLUMNS_TRIED else []


def _known_to_graph(sheet: Sheet, columns: list[int], settings: ReadSettings) -> list[int]:
    """Those whose first cells all differ, and are mostly ids that the graph has."""
    assert settings.graph is not None
    cells = {index: list(map(unprotected, sheet.column(index))) for index in columns}
    distinct = {index: set(each) for index, each in cells.items() if len(set(each)) == len(each)}
    if not distinct:
        return []
    for known in sets_of_ids(settings.graph, settings.key):
        found = [index for index, own in distinct.items() if 2 * len(own & known) > len(own)]
        if found:
            return found
    return []


def sets_of_ids(graph: DualGraph, key: tuple[str, ...]) -> Iterator[set[str]]:
    """Its ids, or the key; and then any other column that could stand for them."""
    yield set(ids.texts_of(graph, key[0] if key else "id"))
    for name in () if key else graph.columns:
        first_values = [node.get(name) for node in graph.nodes[:_NODES_TRIED]]
        are_codes = all(isinstance(value, int | str) for value in first_values)
        if are_codes and len(set(first_values)) == len(first_values):
            texts = set(ids.texts_of(graph, name))
            if len(texts) == len(graph):
                yield texts


def _named(sheet: Sheet, heading: str) -> int:
    header = sheet.header or []
    found = [i for i, each in enumerate(header) if each == heading]
    found = found or [i for i, each in enumerate(header) if each.lower() == heading.strip().lower()]
    if len(found) == 1:
        return found[0]
    if found:
        raise FormatError(f"{sheet.name} has {len(found)} columns called {heading!r:.40}.")
    has = f"It has {headings.listed(header)}." if header else "It has no header."
    raise FormatError(f"{sheet.name} has no column {heading!r:.40}. {has}")


def district_columns(sheet: Sheet) -> list[int]:
    """Those that are headed as districts are."""
    header = sheet.header or []
    plain = headings.matching(headings.DISTRICT, header)
    return plain or headings.matching(headings.KIND_OF_DISTRICT, header)


def of_one_plan(sheet: Sheet, settings: ReadSettings) -> tuple[int, int]:
    """The column of ids and that of districts. Doubt is an error."""
    header = sheet.header or []
    of_ids = id_column(sheet, settings)
    if settings.district_column is not None:
        of_districts = [_named(sheet, settings.district_column)]
    else:
        of_districts = [index for index in district_columns(sheet) if index != of_ids]
    width = max(len(header), 2) if header else max(sheet.width, 2)
    # R and pandas put row numbers first, under a blank heading.
    columns = list(range(1 if width == 3 and header and not header[0] else 0, width))
    if len(columns) == 2:
        if of_ids is None:
            of_ids = columns[1] if of_districts == columns[:1] else columns[0]
        if len(of_districts) != 1:
            of_districts = [index for index in columns if index != of_ids]
    if not header and len(columns) > 2:
        raise FormatError(
            f"{sheet.name} has more than two columns.",
            remedy="Name the ones to read 'id' and 'district'.",
        )
    if len(of_districts) != 1:
        raise doubt_of_districts(sheet, of_districts or [i for i in columns if i != of_ids])
    if of_ids is None or of_ids == of_districts[0]:
        raise FormatError(
            f"Which column of {sheet.name} has the ids? It has {headings.listed(header)}.",
            remedy=_PICK_IDS,
        )
    return of_ids, of_districts[0]


def doubt_of_districts(sheet: Sheet, columns: list[int]) -> FormatError:
    header = sheet.header or []
    return FormatError(
        f"The districts of {sheet.name} could be in any of the columns "
        f"{headings.listed([header[i] for i in columns])}.",
        remedy=f"{PICK_DISTRICTS} If each is a plan, give format='redist' (--format redist).",
    )

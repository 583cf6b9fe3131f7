"""Which of a table's columns has the ids, and which the districts."""

from twodelta._formats import headings
from twodelta._formats.cells import unprotected
from twodelta._formats.options import ReadSettings
from twodelta._formats.sheets import Sheet, counts
from twodelta._matching.ids import are_alike, columns_of_ids
from twodelta._model.graph import DualGraph
from twodelta._warn import warn
from twodelta.errors import FormatError

PICK_DISTRICTS = "Name the column of districts with `district_column=`."
PICK_ONE_OR_ALL = f"{PICK_DISTRICTS} If each is a plan, give `format='redist'`."
_PICK_IDS = "Name the column of ids with `id_column=`."
_MOST_COLUMNS_TRIED = 64


def id_column(sheet: Sheet, settings: ReadSettings) -> int | None:
    """The one that the caller names, that the graph knows, or that is headed as ids are."""
    header = sheet.header or []
    if settings.id_column is not None:
        return _named(sheet, settings.id_column)
    found = headings.matching(headings.IDS, header) or headings.matching(headings.UNITS, header)
    if settings.graph is not None:
        found = _with_the_graphs_help(sheet, found, _KnownIds(settings.graph, settings.key))
    if len(found) > 1 and header and len({tuple(sheet.column(i)) for i in found}) > 1:
        raise FormatError(
            f"The ids of {sheet.name} could be in any of the columns "
            f"{headings.listed([header[i] for i in sorted(found)])}.",
            remedy=_PICK_IDS,
        )
    return found[0] if found else None


class _KnownIds:
    """A graph's sets of ids, each made when it is first needed."""

    def __init__(self, graph: DualGraph, key: tuple[str, ...]) -> None:
        self._made: list[set[str]] = []
        self._to_make = (set(texts) for _, texts in columns_of_ids(graph, key))

    def fit(self, cells: list[str]) -> bool:
        """Whether these first cells of a column all differ, and are mostly ids of one kind."""
        texts = set(map(unprotected, cells))
        if len(texts) < len(cells):
            return False
        if any(are_alike(texts, known) for known in self._made):
            return True
        for known in self._to_make:
            self._made.append(known)
            if are_alike(texts, known):
                return True
        return False


def _with_the_graphs_help(sheet: Sheet, headed: list[int], known: _KnownIds) -> list[int]:
    """The columns that may be the ids. Row numbers fit any graph whose ids count, so come last."""
    telling = [index for index in headed if not counts(sheet.column(index))]
    fitting = [index for index in telling if known.fit(sheet.column(index))]
    if fitting:
        return fitting
    others = [index for index in _may_be_ids(sheet, headed) if known.fit(sheet.column(index))]
    if sheet.width == 2:  # of which the first is the likelier, since a few districts may fit too
        return headed or others[:1]
    counting = [index for index in headed if index not in telling]
    if telling:
        return telling + others + [index for index in counting if known.fit(sheet.column(index))]
    return [index for index in others if not counts(sheet.column(index))] or counting


def _may_be_ids(sheet: Sheet, tried: list[int]) -> list[int]:
    """Not plans, and not the row numbers that R and pandas put under a blank heading."""
    header = sheet.header
    if header is None:
        return [0, 1] if sheet.width == 2 else []
    ruled_out = {
        *tried,
        *headings.numbered_plans(header),
        *headings.matching(headings.CENSUS_DATA, header),
    }
    others = [
        index
        for index, heading in enumerate(header)
        if heading and index not in ruled_out and not headings.is_of_districts(heading)
    ]
    return others if len(others) <= _MOST_COLUMNS_TRIED else []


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
    if len(plain) > 1:  # a district's name stands beside its number
        plain = [index for index in plain if "name" not in header[index].lower()] or plain
    kinds = [i for i in headings.matching(headings.KIND_OF_DISTRICT, header) if i not in plain]
    is_sure = len(plain) == 1 and not header[plain[0]].lower().startswith("label")
    return plain if is_sure else sorted(plain + kinds)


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
    if settings.district_column is None:
        _check_choice(sheet, of_ids, of_districts[0])
    return of_ids, of_districts[0]


def _check_choice(sheet: Sheet, of_ids: int, of_districts: int) -> None:
    header = sheet.header or []
    heading = header[of_districts] if of_districts < len(header) else ""
    if headings.CENSUS_DATA.fullmatch(heading) and "dist" not in heading.lower():
        raise FormatError(
            f"{sheet.name} has no column of districts: it has {headings.listed(header)}.",
            remedy=PICK_DISTRICTS,
        )
    kinds = headings.matching(headings.KIND_OF_DISTRICT, header)
    rivals = [header[index] for index in kinds if index not in (of_ids, of_districts)]
    if rivals:
        warn(
            f"The districts of {sheet.name} are read from the column {heading!r:.40}, and not from "
            f"{headings.listed(rivals)}. {PICK_DISTRICTS}"
        )


def doubt_of_districts(sheet: Sheet, columns: list[int]) -> FormatError:
    header = sheet.header or []
    return FormatError(
        f"The districts of {sheet.name} could be in any of the columns "
        f"{headings.listed([header[i] for i in columns])}.",
        remedy=PICK_ONE_OR_ALL,
    )

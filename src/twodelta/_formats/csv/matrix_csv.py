"""A matrix of labels as CSV: redist's has a row for each node, and MGGG's SMC one for each plan."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice, pairwise
from typing import IO

import numpy as np

from twodelta._formats import label_text, lines
from twodelta._formats.content import Content
from twodelta._formats.csv import sheet_columns, sheets
from twodelta._formats.csv.sheet_columns import ROW_NAMES
from twodelta._formats.csv.sheets import (
    R_NAME,
    SPREADSHEET_ERROR,
    TOTAL,
    Sheet,
    cell_for,
    counts,
    unprotected,
)
from twodelta._formats.ensemble import Ensemble
from twodelta._formats.fields import Fields, refuse_data, refuse_ids
from twodelta._formats.findings import Findings, in_batches
from twodelta._formats.spool import Spool, Transposed
from twodelta._frames.batches import PlanBatch
from twodelta._frames.memory import Labels
from twodelta._graph.ids import ID_NAME
from twodelta._matching.ids import columns_of_ids
from twodelta._matching.nodes import are_ids
from twodelta._model.headings import (
    is_counter,
    is_of_weights,
    is_telling,
    looks_like_weights,
    naming_keys,
)
from twodelta._runtime.forks import cached_property
from twodelta._runtime.warn import warn
from twodelta.errors import FormatError, TruncatedError

_PLAN_NAMES = {*ROW_NAMES, "id", "plan"}  # what may stand above them
_DIGIT = re.compile("[0-9]")
_WHOLE_CELL = re.compile(r' *("[^"]+"|[^" ][^"]*) *')
_OF_MANY_PLANS = re.compile(r"\b(run|chain|ensemble|plans|samples|draws|maps)\b", re.IGNORECASE)
_PICK_PLANS = (
    "Remove it. If it has the nodes' ids, head it 'id'. If the file has one plan, name its column "
    "with `district_column=`."
)
_MAX_PLANS = 6_000_000  # whose names fit in the longest line that is read
_NAMES_AT_ONCE = 1 << 16


def recognises(content: Content) -> bool:
    sheet = Sheet.of_head(content)
    if sheet is None:
        return False
    sheet.take_title_for_header()
    return bool(sheet.header or not any(map(sheets.is_word, sheet.first)))


def holds_no_plans(header: list[str]) -> str | None:
    """Why not, for the tables that samplers write beside their plans."""
    if {"draw", "district"} <= {name.lower() for name in header}:
        return (
            "is a table of draws and districts, and holds no plans. They are in the file whose "
            "name ends in _assignments.csv."
        )
    return "is from frcw's tsv writer, which stores no first plan." if "a_nodes" in header else None


def read_either(content: Content, findings: Findings) -> Iterable[PlanBatch]:
    """The header cannot tell the two apart, so the graph's size must."""
    matrix, options, graph = _Matrix(content, findings), findings.options, findings.options.graph
    if not matrix.sheet.first:
        raise FormatError(f"{content.name} has a header and no rows, so it holds no plans.")
    width = matrix.n_cells - len(_PlanRows.keys_beside_labels(matrix))
    # A column that is headed just "id" may as well number the plans.
    has_ids = any(ID_NAME.fullmatch(each) and each.lower() != "id" for each in matrix.header)
    if has_ids or options.id_column is not None:
        return _NodeRows(matrix).batches()
    if matrix.ids_in_header and not counts(list(matrix.ids_in_header), in_any_order=True):
        return _PlanRows(matrix).batches()
    if graph is not None and len(graph) != width:
        return _NodeRows(matrix).batches()
    if graph is not None:
        spool = Spool(_PlanRows(matrix).batches())
        if spool.n_samples + len(findings.references) != len(graph):
            findings.stated_samples = spool.n_samples
            return spool
    reason = "there is no graph to tell by" if graph is None else "it is square"
    raise FormatError(
        f"The rows of {content.name} may be nodes or plans, and {reason}.",
        remedy="Use `format='redist'` if they are nodes, or `format='smc'` if they are plans.",
    )


def read_redist(content: Content, findings: Findings) -> Iterable[PlanBatch]:
    return _NodeRows(_Matrix(content, findings)).batches()


def read_smc(content: Content, findings: Findings) -> Iterable[PlanBatch]:
    return _PlanRows(_Matrix(content, findings)).batches()


@dataclass(slots=True)
class _Row:
    number: int  # of its line
    beside: list[str]  # the cells that are no labels
    districts: Labels | list[str]  # an array if they were just digits


class _Matrix:
    """What is the same either way round."""

    def __init__(self, content: Content, findings: Findings) -> None:
        self.sheet = sheet = Sheet.of(content)
        sheet.take_title_for_header()
        self.name, self.findings = content.name, findings
        self.options, self.labels = findings.options, findings.labels
        graph = self.options.graph
        is_as_wide = graph is not None and len(sheet.first) == len(graph)
        if not sheet.header and is_as_wide and sheet.first[0] == "0" and counts(sheet.first):
            sheet.take_first_row_for_header()  # pandas's, for columns with no names
        self.header = header = sheet.header or []
        self.n_cells = max(len(header), len(sheet.first))
        if reason := holds_no_plans(header):
            raise FormatError(f"{content.name} {reason}")
        if not self.n_cells:
            raise FormatError(f"{content.name} is empty.")
        if len(header) < 2 and len(sheet.first) > 1 and counts(sheet.first):
            raise FormatError(
                f"The first row of {content.name} counts up, so it may be a header or labels.",
                remedy="Make the header V1,V2,...",
            )

    @cached_property
    def known_ids(self) -> set[str]:
        graph, key = self.options.graph, self.options.key
        columns = () if graph is None else columns_of_ids(graph, key)
        return {id_ for _, ids in columns for id_ in ids}

    @cached_property
    def ids_in_header(self) -> set[str]:
        """The graph's, if it has them all."""
        graph, headings = self.options.graph, set(self.header)
        if graph is None or len(headings) < len(graph):
            return set()
        found = (set(ids) for _, ids in columns_of_ids(graph, self.options.key))
        return next(filter(headings.issuperset, found), set())

    def other_columns(self, header: list[str]) -> dict[int, str]:
        """Those beside all the graph's ids that cannot be of a node which the graph lacks: they
        have no label, or no digit in their heading though every id has one."""
        ids = self.ids_in_header
        ids_have_digits = all(map(_DIGIT.search, ids))
        return {
            index: heading
            for index, (heading, cell) in enumerate(zip(header, self.sheet.first, strict=False))
            if ids and heading not in ids and sheets.is_word(heading)
            if (ids_have_digits and not _DIGIT.search(heading))
            or not self.labels.could_be_label(cell)
        }

    def require_order(self, *, may_start_again: bool) -> None:
        numbers = [int(name[1:]) for name in self.header if R_NAME.fullmatch(name)]
        if numbers != sorted(numbers) and not (may_start_again and numbers[0] in numbers[1:]):
            raise FormatError(
                f"The columns of {self.name} are out of order.", remedy="Sort them: V1,V2,..."
            )

    def rows(self, beside: Sequence[int], *, has_names: bool) -> Iterator[_Row]:
        """`beside` lists the columns that hold no labels, from left to right."""
        if len(beside) >= self.n_cells:
            raise FormatError(f"{self.name} has no column of labels.")
        are_first = list(beside) == list(range(len(beside)))
        first = row = None
        for number, text in self.sheet.rows():
            row = self._plain_row(number, text, len(beside)) if are_first else None
            row = row or self._row_of_cells(number, text, beside)
            is_like_header = row.beside and row.beside[:1] == self.header[:1]
            if is_like_header and self.sheet.cells(number, text) == self.header:
                where = self.sheet.where(number)
                raise FormatError(f"{where} repeats the header.", remedy="Remove that line.")
            first = first or row
            yield row
        if has_names and first and row and first.beside[0]:
            self._refuse_total(row.number, row.beside[0])

    def _refuse_total(self, number: int, name: str) -> None:
        """For the last row, whose sums would pass for labels."""
        if not name or TOTAL.fullmatch(name):
            what = "is a total" if name else "has no name, and may be a total"
            raise FormatError(f"{self.sheet.where(number)} {what}.", remedy="Remove it.")

    def _plain_row(self, number: int, text: str, n_beside: int) -> _Row | None:
        """One whose labels are just digits, which suit the compiled reader."""
        separator = self.sheet.separator
        beside = text.rstrip("\n").split(separator, n_beside)
        listed = beside.pop()
        for index, cell in enumerate(beside):
            if not _WHOLE_CELL.fullmatch(cell):
                return None
            beside[index] = cell.strip('" ')
        if len(beside) < n_beside:
            return None
        labels = np.empty(self.n_cells - n_beside, np.uint16)
        has_commas = separator != "," and "," in listed
        if has_commas or not label_text.read_list(listed.replace(separator, ",").encode(), labels):
            return None
        return _Row(number, beside, labels)

    def _row_of_cells(self, number: int, text: str, beside: Sequence[int]) -> _Row:
        cells, n_cells = self.sheet.cells(number, text), self.n_cells
        if len(cells) < n_cells and not text.endswith("\n"):
            raise TruncatedError(f"{self.name} ends inside line {number:,}.")
        if len(cells) < n_cells or any(cells[n_cells:]):
            raise FormatError(
                f"{self.sheet.where(number)} has {len(cells):,} cells, but the first has "
                f"{n_cells:,}."
            )
        del cells[n_cells:]
        return _Row(number, [cells.pop(i) for i in reversed(beside)][::-1], cells)

    def labels_in(self, row: _Row, beside: Sequence[int]) -> Labels:
        """Those of samples, which are numbers."""
        if isinstance(row.districts, np.ndarray):
            self.labels.note_numbers(row.districts)
            return row.districts
        for cell in filter(sheets.is_word, dict.fromkeys(row.districts)):
            raise FormatError(
                f"{self.sheet.where(row.number)} has {cell!r:.40} in place of a label.",
                remedy="Correct it, or remove its column if that holds no labels. If the file has "
                "one plan, name its columns 'id' and 'district'.",
            )
        return self.labels.labels_of(row.districts, lambda i: self.where(row.number, i, beside))

    def where(self, number: int, label: int, beside: Sequence[int]) -> str:
        cell = np.setdiff1d(np.arange(self.n_cells), beside)[label] + 1
        return f"{self.sheet.where(number)}, cell {cell:,},"

    def add_reference(self, name: str, districts: Labels | list[str], where: str) -> None:
        cells = list(map(str, districts))
        refuse_data(cells, where, _PICK_PLANS)
        if len(set(cells)) == 1 < len(cells):
            raise FormatError(f"{where} has one value, so it is not a plan.", remedy="Remove it.")
        for error in filter(SPREADSHEET_ERROR.fullmatch, cells):
            raise FormatError(f"{where} has {error!r} in place of a label.", remedy="Correct it.")
        self.findings.add_reference(name, cells, lambda i: f"{where}, node {i:,},")


class _PlanRows:
    def __init__(self, matrix: _Matrix) -> None:
        self._matrix, self._fields = matrix, Fields(matrix.findings)
        self._keys = self.keys_beside_labels(matrix)
        keys = list(self._keys.values())
        self._places_of_names = [keys.index(key) for key in naming_keys(keys)]
        for key in keys:
            if not is_telling(key) and key != "row":
                matrix.findings.leave_behind(f"the column {key!r:.40}")
        header = matrix.header
        matrix.require_order(may_start_again=False)
        if len(header) == 1 and self._keys and matrix.n_cells > 1:
            raise FormatError(
                f"{header[0]!r} in {matrix.name} may be a title or the first column's heading.",
                remedy="Remove it if it is a title; if not, head the others V1,V2,...",
            )
        header = _with_heading_of_row_names(header, matrix.n_cells) if len(header) > 1 else []
        self._has_header = bool(header)
        ids = [heading for i, heading in enumerate(header) if i not in self._keys]
        are_numbered = all(map(R_NAME.fullmatch, ids))
        if not are_numbered and are_ids(matrix.options.nodes, matrix.name, ids):
            matrix.findings.ids = ids + [""] * (matrix.n_cells - len(header))

    @staticmethod
    def keys_beside_labels(matrix: _Matrix) -> dict[int, str]:
        """By column: the plans' names, runs, steps and weights, and any other that is no node's."""
        header = _with_heading_of_row_names(matrix.header, matrix.n_cells)
        keys = {
            index: heading
            for index, heading in enumerate(header)
            if is_telling(heading) and heading not in matrix.known_ids
        }
        has_names = header and (header[0].lower() in _PLAN_NAMES or header[1:2] == ["V1"])
        if has_names and 0 not in keys:
            keys[0] = "row" if "name" in map(str.lower, keys.values()) else "name"
        return dict(sorted((matrix.other_columns(header) | keys).items()))

    def batches(self) -> Iterator[PlanBatch]:
        beside: list[list[str]] = []
        for batch in in_batches(self._samples(beside)):
            columns = dict(zip(self._keys.values(), zip(*beside, strict=True), strict=True))
            self._fields.add_samples(columns, len(beside))
            beside.clear()
            yield batch

    def _name_of(self, row: _Row) -> str:
        for place in self._places_of_names:
            if not row.beside[place].isdecimal():
                return row.beside[place]
        return row.beside[self._places_of_names[0]] if self._places_of_names else ""

    def _samples(self, cells_beside: list[list[str]]) -> Iterator[Labels]:
        matrix, fields, beside = self._matrix, self._fields, list(self._keys)
        first_key = self._keys.get(0, "")
        has_names = first_key == "row" or bool(naming_keys([first_key]))
        rows = matrix.rows(beside, has_names=has_names)
        first_two: list[Labels] = []
        for row in fields.look_ahead(rows, lambda row: [self._name_of(row)]):
            name = self._name_of(row)
            if not fields.is_sample(name):
                where = matrix.sheet.where(row.number)
                matrix.add_reference(fields.as_reference(name, where), row.districts, where)
                continue
            plan = matrix.labels_in(row, beside)
            if not self._has_header and len(first_two) < 2:
                first_two.append(plan)
                if _starts_with_ids(first_two):
                    raise FormatError(
                        f"The first row of {matrix.name} has no value twice, so it may be the "
                        "nodes' ids.",
                        remedy="If so, write the file with row names (pandas's index=True); "
                        "if not, add the header V1,V2,...",
                    )
            cells_beside.append(row.beside)
            yield plan
        if fields.names.are_all_named:
            matrix.findings.leave_behind("the plans' names")


def _with_heading_of_row_names(header: list[str], n_cells: int) -> list[str]:
    """R's write.table leaves it out."""
    lacks_it = 1 < len(header) == n_cells - 1 and not _heads_row_names(header[0])
    return ["", *header] if lacks_it else header


def _heads_row_names(heading: str) -> bool:
    return heading.lower() in ROW_NAMES or bool(ID_NAME.fullmatch(heading)) or is_counter(heading)


class _NodeRows:
    def __init__(self, matrix: _Matrix) -> None:
        self._matrix, self._row_names, self._highest = matrix, list[str](), 0
        matrix.require_order(may_start_again=True)
        sheet, header = matrix.sheet, matrix.header
        lacks_heading = self._lacks_heading_of_row_names()
        if sheet.title_line and not _heads_row_names(header[0]) and _is_title(sheet):
            header = []
        sheet.header = header = ["", *header] if lacks_heading else header
        has_row_names = bool(header) and _heads_row_names(header[0])
        may_have_ids = header or matrix.options.id_column is not None
        of_ids = sheet_columns.id_column(sheet, matrix.options) if may_have_ids else None
        self._has_ids = of_ids is not None
        self._of_names = 0 if of_ids is None and has_row_names else of_ids
        skipped = {0 if has_row_names else None, of_ids}
        for i, heading in enumerate(header[: sheet_columns.MOST_COLUMNS_TRIED]):
            if i not in skipped and sheet_columns.is_no_plan(sheet, i):
                skipped.add(i)
                matrix.findings.leave_behind(f"the column {heading!r:.40}")
        names = {i: sheet.heading(i) for i in range(matrix.n_cells) if i not in skipped}
        self._fields = Fields(matrix.findings, list(names.values()))
        self._references = {
            i: list[str]() for i in names if self._fields.names.is_reference(names[i])
        }
        self._sample_names = [name for i, name in names.items() if i not in self._references]
        self._beside = [i for i in range(matrix.n_cells) if i in skipped or i in self._references]
        for name in filter(looks_like_weights, names.values()):
            raise FormatError(
                f"The column {name!r:.40} of {matrix.name} is no plan.",
                remedy="Remove it. If each row is a plan, give `format='smc'`.",
            )

    def _lacks_heading_of_row_names(self) -> bool:
        """A short header lacks that, or the last plans' names."""
        header = self._matrix.header
        n_missing = self._matrix.n_cells - len(header)
        if not header or not n_missing or _heads_row_names(header[0]):
            return False
        if n_missing == 1 and all(map(R_NAME.fullmatch, header)):
            return True
        column = self._matrix.sheet.column(0)
        if n_missing == 1 and len(header) > 1:
            return len(set(column)) == len(column)
        return len(column) > 2 and counts(column)

    def batches(self) -> Iterator[PlanBatch]:
        matrix, findings, names = self._matrix, self._matrix.findings, self._sample_names
        turned = Transposed(self._slabs())
        if not turned.n_rows:
            raise FormatError(
                f"{matrix.name} has a header and no rows, so its plans have no nodes."
            )
        self._take_ids(turned.n_rows)
        for index, cells in self._references.items():
            name = matrix.sheet.heading(index)
            matrix.add_reference(name, cells, f"The column {name!r:.40} of {matrix.name}")
        self._refuse_other_data(turned)
        if self._fields.names.are_all_named and names:
            findings.leave_behind(f"the plans' names, such as {names[0]!r:.40}")
        self._fields.add_samples({"name": names}, len(names))
        findings.stated_samples = turned.n_columns
        return map(PlanBatch.of, turned)

    def _slabs(self) -> Iterator[Labels]:
        for batch in in_batches(self._rows()):
            self._highest = max(self._highest, int(batch.rows.max()))
            yield batch.rows

    def _rows(self) -> Iterator[Labels]:
        matrix, beside = self._matrix, self._beside
        place = {index: place for place, index in enumerate(beside)}
        for row in matrix.rows(beside, has_names=0 in place and 0 not in self._references):
            if self._of_names is not None:
                name = unprotected(row.beside[place[self._of_names]])
                if self._is_water(name, row, place):
                    continue
                self._row_names.append(name)
            for index, cells in self._references.items():
                cells.append(row.beside[place[index]])
            yield matrix.labels_in(row, beside)

    def _is_water(self, id_: str, row: _Row, place: dict[int, int]) -> bool:
        """Whether the graph has no such node, and no plan gives it a district."""
        matrix = self._matrix
        if not self._has_ids or matrix.options.graph is None:
            return False
        if isinstance(row.districts, np.ndarray) and row.districts[0] != matrix.labels.unassigned:
            return False
        cells = chain(row.districts, (row.beside[place[index]] for index in self._references))
        return all(map(matrix.labels.has_no_district, cells)) and id_ not in matrix.known_ids

    def _take_ids(self, n_rows: int) -> None:
        matrix, names, graph = self._matrix, self._row_names, self._matrix.options.graph
        if not self._has_ids and len(set(names)) < len(names):
            raise FormatError(
                f"The first column of {matrix.name} has a value twice, so it may be a plan and not "
                "the rows' names.",
                remedy="If it is a plan, head the columns V1,V2,...; if not, remove it.",
            )
        for name in filter(is_of_weights, names if graph is None else ()):
            raise FormatError(f"The row {name!r} of {matrix.name} is no node.", remedy="Remove it.")
        if not self._has_ids and not counts(names) and counts(names, in_any_order=True):
            raise FormatError(
                f"The rows of {matrix.name} are out of order.", remedy="Sort them by number."
            )
        if self._has_ids or are_ids(matrix.options.nodes, matrix.name, names):
            matrix.findings.ids = names
            if graph is not None and n_rows < len(graph):
                matrix.labels.note_gap()
        elif graph is not None and n_rows != len(graph):
            named = [matrix.sheet.heading(index) for index in self._references]
            beside = f" beside {sheet_columns.listed(named)}" if named else ""
            is_turned = named and len(self._sample_names) == len(graph)
            raise FormatError(
                f"{matrix.name} has {n_rows:,} rows of {len(self._sample_names):,} labels{beside}, "
                f"but the graph has {len(graph):,} nodes.",
                remedy="If each row is a plan, remove the other columns." if is_turned else None,
            )

    def _refuse_other_data(self, turned: Transposed) -> None:
        """The values have to look like a plan, the more so where a heading does not number one."""
        names, name = self._sample_names, self._matrix.name

        def column(index: int) -> str:
            if names[index]:
                return f"The column {names[index]!r:.40} of {name}"
            return (
                f"The first column of {name}"
                if index == 0
                else f"A column of {name} with no heading"
            )

        may_be_ids = names and not self._has_ids and not R_NAME.fullmatch(names[0])
        if may_be_ids and _starts_with_ids(chain.from_iterable(turned)):
            raise FormatError(
                f"{column(0)} has no value twice, so it is not a plan.", remedy=_PICK_PLANS
            )
        if self._fields.names.are_all_named:
            for index, plan in enumerate(chain.from_iterable(turned)):
                refuse_data(plan.tolist(), column(index), _PICK_PLANS)
        elif self._highest >= turned.n_rows - 1:  # or else every plan has some value twice
            refuse_ids(turned, column, _PICK_PLANS)


def _is_title(sheet: Sheet) -> bool:
    """Of a lone word above bare numbers. If it names a reference, R spells the blanks after it."""
    line, separator = sheet.title_line, sheet.separator
    if line.endswith(2 * separator) or (line.endswith(separator) and sheet.width == 2):
        if _OF_MANY_PLANS.search(line):
            return True
        raise FormatError(
            f"{sheet.heading(0)!r:.40} in {sheet.name} may be a title or the first plan's name.",
            remedy="Remove it if it is a title; if not, head the others V1,V2,...",
        )
    return not line.rstrip(separator).endswith(('""', "NA"))


def _starts_with_ids(plans: Iterable[Labels]) -> bool:
    """Whether the first has no value twice, unlike the second."""
    first_two = list(islice(plans, 2))
    if len(first_two) < 2:
        return False
    first, second = first_two
    return len(first) > 2 and _has_no_value_twice(first) and not _has_no_value_twice(second)


def _has_no_value_twice(plan: Labels) -> bool:
    return len(np.unique(plan)) == len(plan)


def _rows_up_to_the_limit(plans: Ensemble) -> Iterator[Labels]:
    n_rows = 0
    for rows in plans.rows():
        n_rows += len(rows)
        if n_rows > _MAX_PLANS:
            raise FormatError(
                f"A redist CSV has room for {_MAX_PLANS:,} plans, and there are more in "
                f"{plans.name}.",
                remedy="Thin them with `select=`, or write an .npy.",
            )
        yield rows


def write(file: IO[bytes], plans: Ensemble) -> None:
    """As R's write.csv writes a matrix, with the nodes' ids for row names if they have any."""
    turned = Transposed(_rows_up_to_the_limit(plans))
    node_ids = plans.header.meaningful_ids
    file.write(b'""' if node_ids is None else b'"node_id"')
    for size in _sizes_of_runs(plans, turned.n_rows):
        for start in range(0, size, _NAMES_AT_ONCE):
            numbers = range(start + 1, min(start + _NAMES_AT_ONCE, size) + 1)
            file.write(b"".join(b',"V%d"' % number for number in numbers))
    file.write(b"\n")
    speller, number = lines.LineSpeller(), 1
    names = (cell_for(id_).encode() for id_ in node_ids or ())
    for rows in turned:
        with speller.text_of(rows, number, b'"N",L\n') as text:
            if node_ids is None:
                file.write(text)
            else:
                numbered = bytes(text).splitlines(keepends=True)
                file.write(b"".join(next(names) + line[line.index(b",") :] for line in numbered))
        number += len(rows)


def _sizes_of_runs(plans: Ensemble, n_samples: int) -> list[int]:
    """The headings count from V1 in each. They cannot go back after a run of one sample."""
    starts = [start for start in plans.run_starts() if start < n_samples]
    sizes = [stop - start for start, stop in pairwise([*starts, n_samples])]
    if 1 not in sizes[:-1]:
        return sizes
    warn(f"A CSV cannot say where each run starts, since a run of {plans.name} has one sample.")
    return [n_samples]

"""A matrix of labels as CSV: redist's has a row for each node, and MGGG's SMC one for each plan."""

from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import IO

import numpy as np

from twodelta._formats import label_text, lines, sheets
from twodelta._formats.content import Content
from twodelta._formats.ensemble import Ensemble
from twodelta._formats.labels import LabelParser, is_numeral
from twodelta._formats.options import ReadSettings
from twodelta._formats.parsed import Findings, ParsedEnsemble, in_batches
from twodelta._formats.sheets import Sheet
from twodelta._formats.spool import counted
from twodelta._formats.transposing import Transposed
from twodelta._frames.batches import PlanBatch
from twodelta._frames.memory import Labels
from twodelta._store.settings import WriterSettings
from twodelta.errors import FormatError, TruncatedError

_ROW_NAME_HEADINGS = {"", "x", "...1", "unnamed: 0", "index", "row", "step", "sample"}
_MAX_REDIST_PLANS = 6_000_000  # whose names fit in the longest line that is read
_NAMES_AT_ONCE = 1 << 16


def recognises(content: Content) -> bool:
    sheet = Sheet.of_head(content)
    if sheet is None:
        return False
    sheet.take_title_for_header()
    return bool(sheet.header or not any(map(sheets.is_word, sheet.first)))


def read_either(content: Content, settings: ReadSettings) -> Ensemble:
    """The header cannot tell the two apart, so the graph's size must."""
    matrix, graph = _Matrix(content, settings), settings.graph
    if graph is not None and len(graph) != matrix.width:
        plans = matrix.with_nodes_as_rows()
        if plans.annotations().ids is None and plans.n_nodes() not in (0, len(graph)):
            raise FormatError(
                f"{content.name} has {plans.n_nodes():,} rows of {matrix.width:,} labels, "
                f"but the graph has {len(graph):,} nodes."
            )
        return plans
    if graph is not None:
        plans, n_rows = counted(matrix.with_plans_as_rows())
        if n_rows != len(graph):
            return plans
    reason = "there is no graph to tell by" if graph is None else "it is square"
    raise FormatError(
        f"The rows of {content.name} may be nodes or plans, and {reason}.",
        remedy="Use format='redist' (--format redist) if they are nodes, or format='smc' "
        "(--format smc) if they are plans.",
    )


def read_redist(content: Content, settings: ReadSettings) -> Ensemble:
    return _Matrix(content, settings).with_nodes_as_rows()


def read_smc(content: Content, settings: ReadSettings) -> Ensemble:
    return _Matrix(content, settings).with_plans_as_rows()


def _counts(cells: list[str], *, in_any_order: bool = False) -> bool:
    """Whether they are 0, 1, 2, ... or 1, 2, 3, ..."""
    if not all(is_numeral(cell) and "," not in cell for cell in cells):
        return False
    numbers = [float(cell) for cell in cells]
    if in_any_order:
        numbers.sort()
    return numbers in (list(range(len(cells))), list(range(1, len(cells) + 1)))


def _only_number(headings: list[str]) -> bool:
    """Whether they just number the columns, as R and pandas do by default."""
    return all(map(sheets.R_NAME.fullmatch, headings)) or _counts(headings)


def _refuse_words(cells: list[str], where: str) -> None:
    for cell in dict.fromkeys(cells):
        if sheets.is_word(cell):
            raise FormatError(
                f"{where} has {cell!r:.40} in place of a label.",
                remedy="If the file has one plan, name its columns 'id' and 'district'.",
            )


class _Matrix:
    def __init__(self, content: Content, settings: ReadSettings) -> None:
        self._sheet = sheet = Sheet.of(content)
        sheet.take_title_for_header()
        self._name, self._findings = content.name, Findings(content.name)
        self._parse_labels = LabelParser(self._findings, settings.unassigned)
        self._row_names: list[str] = []
        header = sheet.header or []
        if {"draw", "district"} <= {name.lower() for name in header}:
            raise FormatError(
                f"{content.name} is a table of draws and districts, and holds no plans.",
                remedy="They are in the file whose name ends in _assignments.csv.",
            )
        if "a_nodes" in header:
            raise FormatError(
                f"{content.name} is from frcw's tsv writer, which stores no first plan."
            )
        if not header and not sheet.first:
            raise FormatError(f"{content.name} is empty.")
        if len(header) < 2 and len(sheet.first) > 1 and _counts(sheet.first):
            raise FormatError(
                f"The first row of {content.name} counts up, so it may be a header or labels.",
                remedy="Make the header V1,V2,...",
            )
        numbered = [int(name[1:]) for name in header if sheets.R_NAME.fullmatch(name)]
        if numbered != sorted(numbered):
            raise FormatError(
                f"The columns of {content.name} are out of order.", remedy="Sort them: V1,V2,..."
            )
        self._header, self._n_cells = header, max(len(header), len(sheet.first))
        self._has_ids = bool(header and sheets.ID_NAME.fullmatch(header[0]))
        self._heads_row_names = self._has_ids or (
            bool(header) and header[0].lower() in _ROW_NAME_HEADINGS
        )
        # R's write.table leaves the row names' heading out.
        lacks_one_heading = len(header) > 1 and len(header) == self._n_cells - 1
        self._has_row_names = self._heads_row_names or lacks_one_heading
        _refuse_words(sheet.first[1:], f"The first row of {content.name}")

    @property
    def width(self) -> int:
        """How many labels a row has."""
        return self._n_cells - 1 if self._has_row_names else self._n_cells

    def _names(self) -> list[str]:
        """Those of the columns of labels, up to the last that has one."""
        return self._header[1:] if self._heads_row_names else self._header

    def _rows(self, *, keep_names: bool) -> Iterator[Labels]:
        for number, text in self._sheet.rows():
            name, row = self._plain_row(text) or self._row_of_cells(number, text)
            if keep_names:
                self._row_names.append(name)
            yield row

    def _plain_row(self, text: str) -> tuple[str, Labels] | None:
        """A row's name and labels, if it is just digits and so suits the compiled reader."""
        separator, name = self._sheet.separator, ""
        if self._has_row_names:
            name, _, text = text.partition(separator)
            name = name.strip('" ')
            if not name.isdigit():
                return None
        if separator != "," and "," in text:
            return None
        row = np.empty(self.width, np.uint16)
        listed = text.rstrip("\n").replace(separator, ",").encode()
        return (name, row) if label_text.read_list(listed, row) else None

    def _row_of_cells(self, number: int, text: str) -> tuple[str, Labels]:
        cells, where = self._sheet.cells(number, text), self._sheet.where(number)
        n_cells = self._n_cells
        if len(cells) < n_cells and not text.endswith("\n"):
            raise TruncatedError(f"{self._name} ends inside line {number:,}.")
        if len(cells) < n_cells or any(cells[n_cells:]):
            raise FormatError(f"{where} has {len(cells):,} cells, but the first has {n_cells:,}.")
        first = n_cells - self.width
        labels = cells[first:n_cells]
        _refuse_words(labels, where)
        return cells[0], self._parse_labels(labels, lambda i: f"{where}, cell {first + i + 1:,},")

    def with_plans_as_rows(self) -> Ensemble:
        names = self._names()
        if len(names) > 1 and names[1].upper() == "V1":  # so the first column is no node
            self._has_row_names = True
        elif len(self._header) == 1 and self._n_cells > 1:  # a title
            if self._heads_row_names:
                raise FormatError(
                    f"{self._header[0]!r} in {self._name} may be a title or the first column's "
                    "heading.",
                    remedy="Remove it if it is a title; if not, head the others V1,V2,...",
                )
            names = []
        elif not _only_number(names):
            self._findings.ids = names + [""] * (self.width - len(names))
        rows = self._rows(keep_names=False)
        if not names:
            rows = self._refusing_ids_in_first(rows)
        return ParsedEnsemble(self._findings, in_batches(rows))

    def _refusing_ids_in_first(self, rows: Iterator[Labels]) -> Iterator[Labels]:
        first_two: list[Labels] = []
        for row in rows:
            if len(first_two) < 2:
                first_two.append(row)
                if _starts_with_ids(first_two):
                    raise FormatError(
                        f"The first row of {self._name} has no value twice, so it may be the "
                        "nodes' ids.",
                        remedy="If so, write the file with row names (pandas's index=True); "
                        "if not, add the header V1,V2,...",
                    )
            yield row

    def _starts_with_row_names(self) -> bool:
        """With nodes as rows. A short header lacks their heading, or the last plans' names."""
        n_missing = self._n_cells - len(self._header)
        if self._heads_row_names or not (self._header and n_missing):
            return self._heads_row_names
        if n_missing == 1 and all(map(sheets.R_NAME.fullmatch, self._header)):
            return True
        column = self._sheet.first_column()
        if n_missing == 1 and len(self._header) > 1:
            return len(set(column)) == len(column)
        return len(column) > 2 and _counts(column)

    def with_nodes_as_rows(self) -> Ensemble:
        self._has_row_names = self._starts_with_row_names()
        rows = self._rows(keep_names=self._has_row_names)
        turned = Transposed(batch.rows for batch in in_batches(rows))
        self._take_ids_from_row_names()
        headings = self._names()
        if not _only_number(headings):
            example = next(heading for heading in headings if heading)
            self._findings.leave_behind(f"the plans' names, such as {example!r:.40}")
        heading = headings[0] if headings else ""
        if not sheets.R_NAME.fullmatch(heading) and _starts_with_ids(chain.from_iterable(turned)):
            column = f"column {heading!r:.40}" if heading else "first column"
            raise FormatError(
                f"The {column} of {self._name} has no value twice, so it is not a plan.",
                remedy="Name it 'id' in a header, or remove it.",
            )
        batches = map(PlanBatch.of, turned)
        return ParsedEnsemble(self._findings, batches, n_samples=turned.n_columns)

    def _take_ids_from_row_names(self) -> None:
        """Unless they only number the rows."""
        names = self._row_names
        if not self._has_ids and len(set(names)) < len(names):
            raise FormatError(
                f"The first column of {self._name} has a value twice, so it may be a plan and not "
                "the rows' names.",
                remedy="If it is a plan, head the columns V1,V2,...; if not, remove it.",
            )
        if self._has_ids or not _counts(names, in_any_order=True):
            self._findings.ids = names
        elif not _counts(names):
            raise FormatError(
                f"The rows of {self._name} are out of order.", remedy="Sort them by number."
            )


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
    for rows in plans.rows():
        if plans.n_samples_read > _MAX_REDIST_PLANS:
            raise FormatError(
                f"A redist CSV has room for {_MAX_REDIST_PLANS:,} plans, and there are more in "
                f"{plans.name}.",
                remedy="Thin them with select= or --select, or write an .npy.",
            )
        yield rows


def write_redist(file: IO[bytes], plans: Ensemble, settings: WriterSettings) -> None:
    """As R's write.csv writes a matrix."""
    turned = Transposed(_rows_up_to_the_limit(plans))
    file.write(b'""')
    for start in range(0, turned.n_rows, _NAMES_AT_ONCE):
        numbers = range(start + 1, min(start + _NAMES_AT_ONCE, turned.n_rows) + 1)
        file.write(b"".join(b',"V%d"' % number for number in numbers))
    file.write(b"\n")
    lines.write(file, turned, b'"N",L\n')

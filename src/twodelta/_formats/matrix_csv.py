"""A matrix of labels as CSV: redist's has a row for each node, and MGGG's SMC one for each plan."""

import re
from collections.abc import Iterable, Iterator
from itertools import chain, islice

import numpy as np

from twodelta._forks import cached_property
from twodelta._formats import headings, label_text, sheet_columns, sheets
from twodelta._formats.cells import TOTAL, unprotected
from twodelta._formats.content import Content
from twodelta._formats.ensemble import Ensemble
from twodelta._formats.options import ReadSettings
from twodelta._formats.parsed import Findings, ParsedEnsemble, in_batches
from twodelta._formats.sheets import Sheet, counts
from twodelta._formats.spool import Spool
from twodelta._formats.transposing import Transposed
from twodelta._frames.batches import PlanBatch
from twodelta._frames.memory import Labels
from twodelta._matching.ids import columns_of_ids
from twodelta.errors import FormatError, TruncatedError

_ROW_NAME_HEADINGS = {"", "x", "...1", "unnamed: 0", "index", "row", "step", "sample"}
_WHOLE_CELL = re.compile(r' *("[^"]+"|[^" ][^"]*) *')


def recognises(content: Content) -> bool:
    sheet = Sheet.of_head(content)
    if sheet is None:
        return False
    sheet.take_title_for_header()
    return bool(sheet.header or not any(map(sheets.is_word, sheet.first)))


def read_either(content: Content, settings: ReadSettings) -> Ensemble:
    """The header cannot tell the two apart, so the graph's size must."""
    matrix, graph = _Matrix(content, settings), settings.graph
    if matrix.names_nodes_in_rows() or (graph is not None and len(graph) != matrix.width):
        plans = matrix.with_nodes_as_rows(trusts_headings=False)
        is_by_position = graph is not None and matrix.findings.ids is None
        if graph is not None and is_by_position and matrix.n_rows not in (0, len(graph)):
            raise FormatError(
                f"{content.name} has {matrix.n_rows:,} rows of {matrix.width:,} labels, "
                f"but the graph has {len(graph):,} nodes."
            )
        return plans
    if graph is not None:
        spool = Spool(matrix.with_plans_as_rows())
        if spool.n_samples != len(graph):
            return ParsedEnsemble(matrix.findings, spool, n_samples=spool.n_samples)
    reason = "there is no graph to tell by" if graph is None else "it is square"
    raise FormatError(
        f"The rows of {content.name} may be nodes or plans, and {reason}.",
        remedy="Use `format='redist'` if they are nodes, or `format='smc'` if they are plans.",
    )


def read_redist(content: Content, settings: ReadSettings) -> Ensemble:
    return _Matrix(content, settings).with_nodes_as_rows(trusts_headings=True)


def read_smc(content: Content, settings: ReadSettings) -> Ensemble:
    matrix = _Matrix(content, settings)
    return ParsedEnsemble(matrix.findings, matrix.with_plans_as_rows())


def _only_number(names: list[str]) -> bool:
    """Whether they just number the columns, as R and pandas do by default."""
    return all(map(headings.R_NAME.fullmatch, names)) or counts(names)


def is_of_draws(header: list[str]) -> bool:
    """Whether it is redist's table of statistics."""
    return {"draw", "district"} <= {name.lower() for name in header}


def _refuse_words(cells: list[str], where: str, header: list[str]) -> None:
    for cell in dict.fromkeys(cells):
        if sheets.is_word(cell):
            remedy = "Correct it, or remove its column if that holds no labels. "
            remedy += "If the file has one plan, name its columns 'id' and 'district'."
            if header:
                remedy += f" Or pick one of {headings.listed(header)} with `district_column=`."
            raise FormatError(f"{where} has {cell!r:.40} in place of a label.", remedy=remedy)


class _Matrix:
    def __init__(self, content: Content, settings: ReadSettings) -> None:
        self._sheet = sheet = Sheet.of(content)
        sheet.take_title_for_header()
        self._name, self.findings = content.name, Findings(content.name)
        self._labels = self.findings.label_parser(settings.unassigned)
        self._row_names: list[str] = []
        self.n_rows = 0
        header = sheet.header or []
        if is_of_draws(header):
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
        if len(header) < 2 and len(sheet.first) > 1 and counts(sheet.first):
            raise FormatError(
                f"The first row of {content.name} counts up, so it may be a header or labels.",
                remedy="Make the header V1,V2,...",
            )
        numbered = [int(name[1:]) for name in header if headings.R_NAME.fullmatch(name)]
        if numbered != sorted(numbered):
            raise FormatError(
                f"The columns of {content.name} are out of order.", remedy="Sort them: V1,V2,..."
            )
        self._settings, self._n_cells = settings, max(len(header), len(sheet.first))
        id_column = self._id_column(header)
        self._has_ids, self._id_column_at = id_column is not None, id_column or 0
        # Beside the ids, the row numbers of R or pandas say nothing.
        has_row_numbers = self._id_column_at > 0 and header[0].lower() in _ROW_NAME_HEADINGS
        self._n_skipped = int(has_row_numbers)
        self._header = self._with_ids_first(header)
        self._heads_row_names = self._has_ids or (
            bool(header) and header[0].lower() in _ROW_NAME_HEADINGS
        )
        # R's write.table leaves the row names' heading out.
        lacks_one_heading = len(header) > 1 and len(header) == self._n_cells - 1
        self._has_row_names = self._heads_row_names or lacks_one_heading
        first_labels = self._with_ids_first(sheet.first)[1:]
        _refuse_words(first_labels, f"The first row of {content.name}", header)

    def _id_column(self, header: list[str]) -> int | None:
        graph = self._settings.graph
        if self._settings.id_column is None and len(header) != self._n_cells:
            return 0 if header and headings.IDS.fullmatch(header[0]) else None
        # With a column for each node, the headings are ids themselves, whatever they look like.
        may_be_nodes = graph is None or self._n_cells - len(graph) in (0, 1)
        if (
            self._settings.id_column is None
            and may_be_nodes
            and not headings.matching(headings.IDS, header)
        ):
            return None
        return sheet_columns.id_column(self._sheet, self._settings)

    def _with_ids_first(self, cells: list[str]) -> list[str]:
        at = self._id_column_at
        return [*cells[at : at + 1], *cells[self._n_skipped : at], *cells[at + 1 :]]

    def names_nodes_in_rows(self) -> bool:
        """A column that is headed just "id" may as well number the plans."""
        if not self._has_ids:
            return False
        return self._settings.id_column is not None or self._header[0].lower() != "id"

    @property
    def width(self) -> int:
        """How many labels a row has."""
        return self._n_cells - self._n_skipped - int(self._has_row_names)

    def _names(self) -> list[str]:
        """Those of the columns of labels, up to the last that has one."""
        return self._header[1:] if self._heads_row_names else self._header

    def _rows(self, *, keep_names: bool) -> Iterator[Labels]:
        first_name = last = None
        for number, text in self._sheet.rows():
            if self._has_ids and keep_names and self._is_passed_over(number, text):
                continue
            name, row = self._plain_row(text) or self._row_of_cells(number, text)
            if keep_names:
                self._row_names.append(unprotected(name))
            if last is None:
                first_name = name
            last = number, name
            yield row
        if self._has_row_names and first_name and last:
            self._refuse_total(*last)

    def _refuse_total(self, number: int, name: str) -> None:
        """For the last row, whose sums would pass for labels."""
        if not name or TOTAL.fullmatch(name):
            what = "is a total" if name else "has no name, and may be a total"
            raise FormatError(f"{self._sheet.where(number)} {what}.", remedy="Remove it.")

    def _is_passed_over(self, number: int, text: str) -> bool:
        """Whether no plan gives the row a district, and the graph has no such node."""
        graph, has_no_district = self._settings.graph, self._labels.has_no_district
        last_cell = text.rpartition(self._sheet.separator)[2].strip('" \n')
        if graph is None or (not self._id_column_at and not has_no_district(last_cell)):
            return False
        cells = self._sheet.cells(number, text)
        if len(cells) < self._n_cells:
            return False
        name, *labels = self._with_ids_first(cells)
        if not all(map(has_no_district, labels)):
            return False
        return unprotected(name) not in self._known_ids

    @cached_property
    def _known_ids(self) -> set[str]:
        assert self._settings.graph is not None
        return {
            id_
            for _, ids in columns_of_ids(self._settings.graph, self._settings.key)
            for id_ in ids
        }

    def _plain_row(self, text: str) -> tuple[str, Labels] | None:
        """A row's name and labels, if those are just digits, which suit the compiled reader."""
        separator, name = self._sheet.separator, ""
        if self._id_column_at:
            return None
        if self._has_row_names:
            name, _, text = text.partition(separator)
            if not _WHOLE_CELL.fullmatch(name):
                return None
            name = name.strip('" ')
        if separator != "," and "," in text:
            return None
        row = np.empty(self.width, np.uint16)
        listed = text.rstrip("\n").replace(separator, ",").encode()
        if not label_text.read_list(listed, row):
            return None
        self._labels.note_numbers(row)
        return name, row

    def _row_of_cells(self, number: int, text: str) -> tuple[str, Labels]:
        cells, where = self._sheet.cells(number, text), self._sheet.where(number)
        n_cells = self._n_cells
        if len(cells) < n_cells and not text.endswith("\n"):
            raise TruncatedError(f"{self._name} ends inside line {number:,}.")
        if len(cells) < n_cells or any(cells[n_cells:]):
            raise FormatError(f"{where} has {len(cells):,} cells, but the first has {n_cells:,}.")
        cells, first = self._with_ids_first(cells[:n_cells]), n_cells - self.width
        labels = cells[int(self._has_row_names) :]
        _refuse_words(labels, where, self._header)
        return cells[0], self._labels.labels_of(
            labels, lambda i: f"{where}, cell {first + i + 1:,},"
        )

    def with_plans_as_rows(self) -> Iterator[PlanBatch]:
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
            self.findings.ids = names + [""] * (self.width - len(names))
        rows = self._rows(keep_names=False)
        if not names:
            rows = self._refusing_ids_in_first(rows)
        return in_batches(rows)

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
        n_missing = self._n_cells - self._n_skipped - len(self._header)
        if self._heads_row_names or not (self._header and n_missing):
            return self._heads_row_names
        if n_missing == 1 and all(map(headings.R_NAME.fullmatch, self._header)):
            return True
        column = self._sheet.column(0)
        if n_missing == 1 and len(self._header) > 1:
            return len(set(column)) == len(column)
        return len(column) > 2 and counts(column)

    def with_nodes_as_rows(self, *, trusts_headings: bool) -> Ensemble:
        """`trusts_headings` is whether the caller has said that every column is a plan."""
        self._has_row_names = self._starts_with_row_names()
        names = self._names()
        if not trusts_headings and headings.matching(headings.OTHER_DATA, names):
            raise self._doubt()
        rows = self._rows(keep_names=self._has_row_names)
        turned = Transposed(batch.rows for batch in in_batches(rows))
        self.n_rows = turned.n_rows
        self._take_ids_from_row_names()
        if not _only_number(names):
            example = next(heading for heading in names if heading)
            self.findings.leave_behind(f"the plans' names, such as {example!r:.40}")
        heading = names[0] if names else ""
        may_be_ids = not self._has_ids and not headings.R_NAME.fullmatch(heading)
        if may_be_ids and _starts_with_ids(chain.from_iterable(turned)):
            column = f"column {heading!r:.40}" if heading else "first column"
            raise FormatError(
                f"The {column} of {self._name} has no value twice, so it is not a plan.",
                remedy="Name it 'id' in a header, or remove it.",
            )
        if not trusts_headings and not _look_like_plans(names, chain.from_iterable(turned)):
            raise self._doubt()
        batches = map(PlanBatch.of, turned)
        return ParsedEnsemble(self.findings, batches, n_samples=turned.n_columns)

    def _doubt(self) -> FormatError:
        return FormatError(
            f"Not all the columns of {self._name} look like plans: it has "
            f"{headings.listed(self._names())}.",
            remedy=sheet_columns.PICK_ONE_OR_ALL,
        )

    def _take_ids_from_row_names(self) -> None:
        """Unless they only number the rows."""
        names = self._row_names
        if not self._has_ids and len(set(names)) < len(names):
            raise FormatError(
                f"The first column of {self._name} has a value twice, so it may be a plan and not "
                "the rows' names.",
                remedy="If it is a plan, head the columns V1,V2,...; if not, remove it.",
            )
        if self._has_ids or not counts(names, in_any_order=True):
            self.findings.ids = names
        elif not counts(names):
            raise FormatError(
                f"The rows of {self._name} are out of order.", remedy="Sort them by number."
            )


def _look_like_plans(names: list[str], columns: Iterable[Labels]) -> bool:
    """Whether those that have a name have as many districts as those that are numbered.

    Where no heading numbers a plan, they must have the very same labels.
    """
    numbered = headings.numbered_plans(names)
    unknown = {index for index, name in enumerate(names) if name}.difference(numbered)
    if not unknown:
        return True
    compared, found = unknown.union(numbered[:1]), set()
    for index, column in enumerate(islice(columns, max(compared) + 1)):
        if index in compared:
            labels = np.unique(column)
            found.add(len(labels) if numbered else labels.tobytes())
    return len(found) <= 1


def _starts_with_ids(plans: Iterable[Labels]) -> bool:
    """Whether the first has no value twice, unlike the second."""
    first_two = list(islice(plans, 2))
    if len(first_two) < 2:
        return False
    first, second = first_two
    return len(first) > 2 and _has_no_value_twice(first) and not _has_no_value_twice(second)


def _has_no_value_twice(plan: Labels) -> bool:
    return len(np.unique(plan)) == len(plan)

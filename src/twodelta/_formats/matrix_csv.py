"""A matrix of labels as CSV: redist's has a row for each node, and MGGG's SMC one for each plan."""

from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import IO

import numpy as np

from twodelta._api.options import WriterOptions
from twodelta._formats import label_text, lines, sheets
from twodelta._formats.content import Content
from twodelta._formats.ensemble import Block, Ensemble, gathered
from twodelta._formats.naming import Namer, is_numeral
from twodelta._formats.options import Reading
from twodelta._formats.sheets import Sheet
from twodelta._formats.spool import counted
from twodelta._formats.transposing import Transposed
from twodelta._frames.memory import Labels
from twodelta.errors import FormatError, TruncatedError

_ROW_NAME_HEADINGS = {"", "x", "...1", "unnamed: 0", "index", "row", "step", "sample"}
_MAX_REDIST_PLANS = 6_000_000  # whose names fit in the longest line that is read
_NAMES_AT_ONCE = 1 << 16


def recognises(content: Content) -> bool:
    if (sheet := Sheet.of_head(content)) is None:
        return False
    sheet.head_with_title()
    return bool(sheet.header or not any(map(sheets.is_word, sheet.first)))


def read_either(content: Content, options: Reading) -> Ensemble:
    """The header cannot tell the two apart, so the graph's size must."""
    matrix, graph = _Matrix(content, options), options.graph
    if graph and len(graph) != matrix.width:
        plans = matrix.with_nodes_as_rows()
        if plans.ids is None and plans.width() not in (0, len(graph)):
            raise FormatError(
                f"{content.name} has {plans.width():,} rows of {matrix.width:,} labels, "
                f"but the graph has {len(graph):,} nodes."
            )
        return plans
    if graph and counted(plans := matrix.with_plans_as_rows()) != len(graph):
        return plans
    raise FormatError(
        f"The rows of {content.name} may be nodes or plans, and "
        f"{'it is square' if graph else 'there is no graph to tell by'}. Use format='redist' "
        "(--format redist) if they are nodes, or format='smc' (--format smc) if they are plans."
    )


def read_redist(content: Content, options: Reading) -> Ensemble:
    return _Matrix(content, options).with_nodes_as_rows()


def read_smc(content: Content, options: Reading) -> Ensemble:
    return _Matrix(content, options).with_plans_as_rows()


def _counts(cells: list[str], *, in_any_order: bool = False) -> bool:
    """Whether they are 0, 1, 2, ... or 1, 2, 3, ..."""
    numbers = [float(cell) if is_numeral(cell) and "," not in cell else -1 for cell in cells]
    numbers = sorted(numbers) if in_any_order else numbers
    return all(number == due for due, number in enumerate(numbers, numbers[:1] == [1]))


def _only_number(headings: list[str]) -> bool:
    """Whether they just number the columns, as R and pandas do by default."""
    return all(map(sheets.R_NAME.fullmatch, headings)) or _counts(headings)


def _refuse_words(cells: list[str], where: str) -> None:
    if word := next(filter(sheets.is_word, dict.fromkeys(cells)), None):
        raise FormatError(
            f"{where} has {word!r:.40} in place of a label. If the file has one plan, name "
            "its columns 'id' and 'district'."
        )


class _Matrix:
    def __init__(self, content: Content, options: Reading) -> None:
        self._sheet = sheet = Sheet.of(content)
        sheet.head_with_title()
        self._plans = Ensemble(content.name, iter(()))
        self._namer = Namer(self._plans, options.unassigned)
        self._row_names: list[str] = []
        header = sheet.header or []
        if {"draw", "district"} <= {name.lower() for name in header}:
            raise FormatError(
                f"{content.name} is a table of draws and districts, and holds no plans. "
                "They are in the file whose name ends in _assignments.csv."
            )
        if "a_nodes" in header:
            raise FormatError(
                f"{content.name} is from frcw's tsv writer, which stores no first plan."
            )
        if not header and not sheet.first:
            raise FormatError(f"{content.name} is empty.")
        if len(header) < 2 <= len(sheet.first) and _counts(sheet.first):
            raise FormatError(
                f"The first row of {content.name} counts up, so it may be a header or labels. "
                "Make the header V1,V2,..."
            )
        numbered = [int(name[1:]) for name in header if sheets.R_NAME.fullmatch(name)]
        if numbered != sorted(numbered):
            raise FormatError(
                f"The columns of {content.name} are out of order. Sort them: V1,V2,..."
            )
        self._header, self._n_cells = header, max(len(header), len(sheet.first))
        self._has_ids = bool(header and sheets.ID_NAME.fullmatch(header[0]))
        self._heads_row_names = self._has_ids or (
            bool(header) and header[0].lower() in _ROW_NAME_HEADINGS
        )
        # R's write.table leaves the row names' heading out.
        self._has_row_names = self._heads_row_names or 1 < len(header) == self._n_cells - 1
        _refuse_words(sheet.first[1:], f"The first row of {content.name}")

    @property
    def width(self) -> int:
        return self._n_cells - self._has_row_names

    def _names(self) -> list[str]:
        """Those of the columns of labels, up to the last that has one."""
        return self._header[self._heads_row_names :]

    def _rows(self, *, keep_names: bool) -> Iterator[tuple[Labels, None]]:
        separator, skip = self._sheet.separator, self._has_row_names
        for number, text in self._sheet.rows():
            name, _, rest = text.partition(separator) if skip else ("", "", text)
            row, name = np.empty(self.width, np.uint16), name.strip('" ')
            is_plain = name.isdigit() == skip and (separator == "," or "," not in rest)
            listed = rest.rstrip("\n").replace(separator, ",").encode()
            if not (is_plain and label_text.read_list(listed, row)):
                name, row = self._row_of_cells(number, text)
            if keep_names:
                self._row_names.append(name)
            yield row, None

    def _row_of_cells(self, number: int, text: str) -> tuple[str, Labels]:
        cells, where = self._sheet.cells(number, text), self._sheet.where(number)
        skip, n_cells = int(self._has_row_names), self._n_cells
        if len(cells) < n_cells and not text.endswith("\n"):
            raise TruncatedError(f"{self._plans.name} ends inside line {number:,}.")
        if len(cells) < n_cells or any(cells[n_cells:]):
            raise FormatError(f"{where} has {len(cells):,} cells, but the first has {n_cells:,}.")
        labels = cells[skip:n_cells]
        _refuse_words(labels, where)
        return cells[0], self._namer(labels, lambda i: f"{where}, cell {i + skip + 1:,},")

    def with_plans_as_rows(self) -> Ensemble:
        plans, names = self._plans, self._names()
        if names[1:2] and names[1].upper() == "V1":  # so the first column is no node
            self._has_row_names = True
        elif len(self._header) == 1 < self._n_cells:  # a title
            if self._heads_row_names:
                raise FormatError(
                    f"{self._header[0]!r} in {plans.name} may be a title or the first column's "
                    "heading. Remove it if it is a title; if not, head the others V1,V2,..."
                )
            names = []
        elif not _only_number(names):
            plans.ids = names + [""] * (self.width - len(names))
        rows = self._rows(keep_names=False)
        plans.blocks = gathered(rows if names else self._unless_headed(rows))
        return plans

    def _unless_headed(self, rows: Iterator[tuple[Labels, None]]) -> Iterator[tuple[Labels, None]]:
        first_two: list[Labels] = []
        for row in rows:
            if len(first_two) < 2:
                first_two.append(row[0])
                if _starts_with_ids(first_two):
                    raise FormatError(
                        f"The first row of {self._plans.name} has no value twice, so it may be "
                        "the nodes' ids. If so, write the file with row names (pandas's "
                        "index=True); if not, add the header V1,V2,..."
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
        plans, rows = self._plans, self._rows(keep_names=self._has_row_names)
        turned = Transposed(block.rows for block in gathered(rows))
        plans.blocks, plans.count = map(Block.of, turned), lambda: turned.n_columns
        names, headings = self._row_names, self._names()
        if not self._has_ids and len(set(names)) < len(names):
            raise FormatError(
                f"The first column of {plans.name} has a value twice, so it may be a plan and not "
                "the rows' names. If it is a plan, head the columns V1,V2,...; if not, remove it."
            )
        if self._has_ids or not _counts(names, in_any_order=True):
            plans.ids = names
        elif not _counts(names):
            raise FormatError(f"The rows of {plans.name} are out of order. Sort them by number.")
        if not _only_number(headings):
            example = next(filter(None, headings))
            plans.left_behind[f"the plans' names, such as {example!r:.40}"] = False
        name = headings[0] if headings else ""
        if not sheets.R_NAME.fullmatch(name) and _starts_with_ids(chain.from_iterable(turned)):
            raise FormatError(
                f"The {f'column {name!r:.40}' if name else 'first column'} of {plans.name} has no "
                "value twice, so it is not a plan. Name it 'id' in a header, or remove it."
            )
        return plans


def _starts_with_ids(plans: Iterable[Labels]) -> bool:
    """Whether the first has no value twice, unlike the second."""
    return [len(np.unique(plan)) == len(plan) > 2 for plan in islice(plans, 2)] == [True, False]


def _while_readable(plans: Ensemble, blocks: Iterator[Block]) -> Iterator[Block]:
    n_samples = 0
    for block in blocks:
        if (n_samples := n_samples + block.n_samples) > _MAX_REDIST_PLANS:
            raise FormatError(
                f"A redist CSV has room for {_MAX_REDIST_PLANS:,} plans, and there are more in "
                f"{plans.name}. Thin them with select= or --select, or write an .npy."
            )
        yield block


def write_redist(file: IO[bytes], plans: Ensemble, options: WriterOptions) -> None:
    """As R's write.csv writes a matrix."""
    turned = Transposed(plans.expanded(_while_readable(plans, plans.even_blocks())))
    file.write(b'""')
    for start in range(0, turned.n_rows, _NAMES_AT_ONCE):
        numbers = range(start + 1, min(start + _NAMES_AT_ONCE, turned.n_rows) + 1)
        file.write(b"".join(b',"V%d"' % number for number in numbers))
    file.write(b"\n")
    lines.write(file, turned, b'"N",L\n')

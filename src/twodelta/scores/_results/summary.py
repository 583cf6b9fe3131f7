"""A small table of statistics, and how it is printed and exported."""

import html
import math
import re
from typing import Any

import numpy as np

from twodelta._io import PathOrFile
from twodelta._io.notebook import html_table, one_line
from twodelta._io.replace import write_whole
from twodelta.scores._engine.formulas import Values
from twodelta.scores._results.replacing import require_summary
from twodelta.scores._results.table_writing import as_csv

_MARKDOWN_MARKS = re.compile(r"[\\`*_\[\]{}|~$^@!]|:(?=//|\w+:)|(?<=www)\.")
_LATEX = {
    **{mark: "\\" + mark for mark in "&%$#_{}"},
    # At the start of a row, these would be read as part of the \\ that ends the one before.
    **{mark: f"{{{mark}}}" for mark in "[*"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "`": r"\textasciigrave{}",
    '"': r"\texttt{\char34}",
}


class ScoreSummary(dict[str, dict[str, Any]]):
    """A small table of statistics, as `Table.summary` and `Table.comparisons` give it.

    It is a dict of rows, each a dict of numbers and any notes on its percentiles. It prints as a
    table, with the notes below. Each export returns its text, and also writes it to any `path`,
    where it replaces only another summary.
    """

    def _marks(self) -> dict[str, str]:
        """What stands in the table for each different note."""
        cells = (cell for row in self.values() for cell in row.values())
        notes = dict.fromkeys(cell for cell in cells if isinstance(cell, str) and cell)
        return {note: f"({number})" for number, note in enumerate(notes, 1)}

    def _footnotes(self) -> list[str]:
        return [f"{mark} {note[0].upper()}{note[1:]}." for note, mark in self._marks().items()]

    def _cells(self) -> list[list[str]]:
        """The header, and then each row with its name first."""
        table, marks = [["", *next(iter(self.values()), ())]], self._marks()
        for name, row in self.items():
            cells = [
                marks.get(value, "") if isinstance(value, str) else _cell(statistic, value)
                for statistic, value in row.items()
            ]
            table.append([name, *cells])
        return table

    def __repr__(self) -> str:
        lines = ["  ".join(row).rstrip() for row in _aligned(self._cells())]
        return "\n".join(lines + self._footnotes())

    def _repr_html_(self) -> str:
        header, *rows = self._cells()
        return html_table(rows, header=header, notes=self._footnotes(), align="right")

    def to_markdown(self, path: PathOrFile | None = None) -> str:
        """Return a table with pipes, as GitHub and Pandoc read it. The numbers are rounded."""
        cells = [list(map(_as_markdown, row)) for row in self._cells()]
        cells[0][0] = "Score"
        header, *rows = _aligned(cells)
        rule = [
            ":" + "-" * (len(header[0]) - 1),
            *("-" * (len(each) - 1) + ":" for each in header[1:]),
        ]
        lines = [f"| {' | '.join(row)} |\n" for row in [header, rule, *rows]]
        lines += [f"\n{_as_markdown(note)}\n" for note in self._footnotes()]
        return _written("".join(lines), path)

    def to_latex(self, path: PathOrFile | None = None) -> str:
        """Return a LaTeX tabular, which needs no package. The numbers are rounded."""
        header, *rows = self._cells()
        cells = [["Score", *map(_as_latex, header[1:])]]
        for name, *numbers in rows:
            cells.append([_as_latex(name), *(re.sub("^-", "$-$", each) for each in numbers)])
        first, *others = [" & ".join(row) + r" \\" for row in _aligned(cells)]
        opening = rf"\begin{{tabular}}{{l{'r' * (len(header) - 1)}}}"
        lines = [opening, r"\hline", first, r"\hline", *others, r"\hline", r"\end{tabular}"]
        lines += [rf"\par\noindent {_as_latex(note)}" for note in self._footnotes()]
        return _written("\n".join(lines) + "\n", path)

    def to_csv(self, path: PathOrFile | None = None) -> str:
        """Return CSV, with every digit of the numbers. Yes is 1.0, and no is 0.0."""
        return _written(as_csv(columns_of(self)), path)


def columns_of(summary: ScoreSummary) -> dict[str, Values]:
    rows = list(summary.values())
    statistics = rows[0] if rows else ()
    columns = {name: np.array([_as_data(row[name]) for row in rows]) for name in statistics}
    return {"score": np.array(list(summary), str), **columns}


def _as_data(cell: Any) -> Any:
    """A program that reads a column of values gets floats, whichever scores are among them."""
    return float(cell) if isinstance(cell, bool) else cell


def _written(text: str, path: PathOrFile | None) -> str:
    if path is not None:
        require_summary(path)
        write_whole(path, lambda file: file.write(text.encode()), overwrite=True)
    return text


def _aligned(table: list[list[str]]) -> list[list[str]]:
    name_width, *widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    return [[name.ljust(name_width), *map(str.rjust, cells, widths)] for name, *cells in table]


def _as_markdown(text: str) -> str:
    return html.escape(_MARKDOWN_MARKS.sub(r"\\\g<0>", one_line(text)), quote=False)


def _as_latex(text: str) -> str:
    escaped = "".join(_LATEX.get(each, each) for each in one_line(text))
    return re.sub("-(?=-)", "-{}", escaped)  # two hyphens would make a dash


def _cell(statistic: str, value: float) -> str:
    is_percentile = statistic.endswith(("percentile", "% low", "% high"))
    return short_percentile(value) if is_percentile else short(value)


def short(value: float) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.4g}"


def short_percentile(percentile: float) -> str:
    """Never rounded to 0 or 100, which say that no sample lies beyond."""
    tail = min(percentile, 100 - percentile)
    decimals = max(1, -math.floor(math.log10(tail))) if tail > 0 else 0
    return f"{percentile:.{decimals}f}" if decimals < 15 else f"{percentile:.1e}"

"""A table's scores and references as rows of statistics, and how those are printed and exported."""

import html
import math
import re
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from twodelta._graph.ids import as_text
from twodelta._io import PathOrFile
from twodelta._io.replace import write_whole
from twodelta.scores._engine.formulas import Values
from twodelta.scores._results.comparing import NO_PERCENTILE, compare, counter_for
from twodelta.scores._results.data import ScoreData
from twodelta.scores._results.diagnostics import ChainDiagnostics
from twodelta.scores._results.replacing import require_summary
from twodelta.scores._results.statistics import describe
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
        """Return CSV, with every digit of the numbers."""
        return _written(as_csv(columns_of(self)), path)


def columns_of(summary: ScoreSummary) -> dict[str, Values]:
    rows = list(summary.values())
    statistics = rows[0] if rows else ()
    columns = {name: np.array([row[name] for row in rows]) for name in statistics}
    return {"score": np.array(list(summary), str), **columns}


def _written(text: str, path: PathOrFile | None) -> str:
    if path is not None:
        require_summary(path)
        write_whole(path, lambda file: file.write(text.encode()), overwrite=True)
    return text


def _aligned(table: list[list[str]]) -> list[list[str]]:
    name_width, *widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    return [[name.ljust(name_width), *map(str.rjust, cells, widths)] for name, *cells in table]


def _one_line(text: str) -> str:
    return "".join(each if each.isprintable() else " " for each in text)


def _as_markdown(text: str) -> str:
    return html.escape(_MARKDOWN_MARKS.sub(r"\\\g<0>", _one_line(text)), quote=False)


def _as_latex(text: str) -> str:
    escaped = "".join(_LATEX.get(each, each) for each in _one_line(text))
    return re.sub("-(?=-)", "-{}", escaped)  # two hyphens would make a dash


def _cell(statistic: str, value: float) -> str:
    is_percentile = statistic.endswith(("percentile", "% low", "% high"))
    return short_percentile(value) if is_percentile else short(value)


def short(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.4g}"


def short_percentile(percentile: float) -> str:
    """Never rounded to 0 or 100, which say that no sample lies beyond."""
    tail = min(percentile, 100 - percentile)
    decimals = max(1, -math.floor(math.log10(tail))) if tail > 0 else 0
    return f"{percentile:.{decimals}f}" if decimals < 15 else f"{percentile:.1e}"


def _titles(
    data: ScoreData, name: str, shape: tuple[int, ...]
) -> Iterator[tuple[str, tuple[int, ...]]]:
    """What to call each of a sample's ranked values, which have this shape, and its index."""
    for index in np.ndindex(shape):
        parts = [name]
        if name in data.layout.regions:
            parts.append(as_text(data.layout.regions[name][index[0]]))
        if data.has_districts(name):
            parts.append(f"rank {index[-1] + 1}")
        yield ", ".join(parts), index


def summarize(
    data: ScoreData, references: dict[str, ScoreData], *, with_diagnostics: bool
) -> ScoreSummary:
    diagnostics = ChainDiagnostics(data) if with_diagnostics else None
    summary = ScoreSummary()
    for name in data.values:
        ranked = data.ranked(name)
        places = {key: _places(each, data, name, ranked) for key, each in references.items()}
        for title, index in _titles(data, name, ranked.shape[1:]):
            values = np.ascontiguousarray(np.moveaxis(ranked, 0, -1)[index])
            if data.has_districts(name) and np.isnan(values).all():
                continue  # no sample has this many districts
            row: dict[str, Any] = describe(values, data.weights)
            if diagnostics:
                row["ess"] = float(diagnostics.ess(values))
                if len(data.wanted) > 1:
                    row["rhat"] = float(diagnostics.rhat(values))
            for key, place_at in places.items():
                row |= {f"{key} {what}": each for what, each in place_at(index).items()}
            summary[title] = row
    return _without_blank(summary, [f"{key} note" for key in references])


def _places(
    reference: ScoreData, data: ScoreData, name: str, ranked: Values
) -> Callable[[tuple[int, ...]], dict[str, Any]]:
    """Gives a reference's part of the row with some index."""
    counter = counter_for(reference, data, name, ranked)
    values, percentiles, notes = counter.value, counter.percentile, counter.notes

    def place_at(index: tuple[int, ...]) -> dict[str, Any]:
        if index and index[-1] >= values.shape[-1]:  # a sample has more districts
            note = NO_PERCENTILE + (counter.why_unlike or "it has no value")
            return {"value": math.nan, "percentile": math.nan, "note": note}
        # Two summaries are equal only if their NaN is one object.
        value, percentile = (
            math.nan if np.isnan(each[index]) else float(each[index])
            for each in (values, percentiles)
        )
        return {"value": value, "percentile": percentile, "note": str(notes[index])}

    return place_at


def _without_blank(summary: ScoreSummary, columns: Sequence[str]) -> ScoreSummary:
    """Of these columns, only those stay that some row has something in."""
    for column in columns:
        if not any(row[column] for row in summary.values()):
            for row in summary.values():
                del row[column]
    return summary


def list_comparisons(
    data: ScoreData, references: dict[str, ScoreData], names: Sequence[str], confidence: float
) -> ScoreSummary:
    level = f"{100 * confidence:g}%"
    summary = ScoreSummary()
    for name in names:
        for reference, found in compare(data, references, name, confidence).items():
            columns = {
                "value": found.value,
                "below": found.below,
                "equal": found.equal,
                "above": found.above,
                "percentile": found.percentile,
                f"{level} low": found.interval[0],
                f"{level} high": found.interval[1],
                "missing": found.missing,
                "note": found.note,
            }
            for title, index in _titles(data, name, np.shape(found.value)):
                row = {key: np.asarray(values)[index].item() for key, values in columns.items()}
                summary[f"{title}: {reference}"] = row | {"value": float(row["value"])}
    return _without_blank(summary, ["missing", "note"])

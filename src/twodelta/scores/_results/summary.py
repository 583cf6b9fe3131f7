"""A table's scores and references as rows of statistics, and how those are printed and exported."""

import html
import math
import re
from collections.abc import Iterator, Sequence

import numpy as np

from twodelta._graph.ids import as_text
from twodelta._io import PathOrFile
from twodelta._io.replace import write_whole
from twodelta.scores._engine.formulas import Values
from twodelta.scores._results.comparing import compare, counter_for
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


class ScoreSummary(dict[str, dict[str, float]]):
    """A small table of statistics, as `Table.summary` and `Table.comparisons` give it.

    It is a dict of rows, each a dict of numbers, and prints as a table. Each export returns its
    text, and also writes it to any `path`, where it replaces only another summary.
    """

    def _cells(self) -> list[list[str]]:
        """The header, and then each row with its name first."""
        table = [["", *next(iter(self.values()), ())]]
        for name, row in self.items():
            table.append([name, *(_cell(statistic, value) for statistic, value in row.items())])
        return table

    def __repr__(self) -> str:
        return "\n".join("  ".join(row) for row in _aligned(self._cells()))

    def to_markdown(self, path: PathOrFile | None = None) -> str:
        """Return a table with pipes, as GitHub and Pandoc read it. The numbers are rounded."""
        cells = [list(map(_as_markdown, row)) for row in self._cells()]
        cells[0][0] = "Score"
        header, *rows = _aligned(cells)
        rule = [
            ":" + "-" * (len(header[0]) - 1),
            *("-" * (len(each) - 1) + ":" for each in header[1:]),
        ]
        return _written("".join(f"| {' | '.join(row)} |\n" for row in [header, rule, *rows]), path)

    def to_latex(self, path: PathOrFile | None = None) -> str:
        """Return a LaTeX tabular, which needs no package. The numbers are rounded."""
        header, *rows = self._cells()
        cells = [["Score", *map(_as_latex, header[1:])]]
        for name, *numbers in rows:
            cells.append([_as_latex(name), *(re.sub("^-", "$-$", each) for each in numbers)])
        first, *others = [" & ".join(row) + r" \\" for row in _aligned(cells)]
        opening = rf"\begin{{tabular}}{{l{'r' * (len(header) - 1)}}}"
        lines = [opening, r"\hline", first, r"\hline", *others, r"\hline", r"\end{tabular}"]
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
        places = {}
        for reference_name, reference in references.items():
            counter = counter_for(reference, name, ranked, data.weights)
            places[f"{reference_name} value"] = counter.value
            places[f"{reference_name} percentile"] = counter.percentile
        for title, index in _titles(data, name, ranked.shape[1:]):
            values = np.ascontiguousarray(np.moveaxis(ranked, 0, -1)[index])
            if data.has_districts(name) and np.isnan(values).all():
                continue  # no sample has this many districts
            row = describe(values, data.weights)
            if diagnostics:
                row["ess"] = float(diagnostics.ess(values))
                if len(data.wanted) > 1:
                    row["rhat"] = float(diagnostics.rhat(values))
            summary[title] = row | {key: _at(each, index) for key, each in places.items()}
    return summary


def _at(values: Values, index: tuple[int, ...]) -> float:
    """A reference may have fewer districts than a sample."""
    return math.nan if index and index[-1] >= values.shape[-1] else float(values[index])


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
            }
            for title, index in _titles(data, name, np.shape(found.value)):
                row = {key: np.asarray(values)[index].item() for key, values in columns.items()}
                summary[f"{title}: {reference}"] = row | {"value": float(row["value"])}
    return summary

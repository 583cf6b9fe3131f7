"""A few statistics for each score."""

import math

import numpy as np

from twodelta.scores._engine.formulas import Values

_QUANTILES = {"min": 0, "5%": 0.05, "median": 0.5, "95%": 0.95, "max": 1}


class ScoreSummary(dict[str, dict[str, float]]):
    """Statistics by score and then by name, which print as a table."""

    def __repr__(self) -> str:
        statistics = list(next(iter(self.values()), ()))
        table = [["", *statistics]]
        for name, row in self.items():
            table.append([name, *(_cell(statistic, value) for statistic, value in row.items())])
        name_width, *widths = [max(map(len, column)) for column in zip(*table, strict=True)]
        lines = []
        for name, *cells in table:
            padded = [cell.rjust(width) for cell, width in zip(cells, widths, strict=True)]
            lines.append("  ".join([name.ljust(name_width), *padded]))
        return "\n".join(lines)


def _cell(statistic: str, value: float) -> str:
    return short_percentile(value) if statistic.endswith("percentile") else short(value)


def short(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.4g}"


def short_percentile(percentile: float) -> str:
    """Never rounded to 0 or 100, which say that no sample lies beyond."""
    tail = min(percentile, 100 - percentile)
    decimals = max(1, -math.floor(math.log10(tail))) if tail > 0 else 0
    return f"{percentile:.{decimals}f}"


def describe(values: Values) -> dict[str, float]:
    """Of the values that are not NaN."""
    known = values[~np.isnan(values)].astype(np.float64)
    figures = [np.nan] * (2 + len(_QUANTILES))
    if len(known):
        figures = [known.mean(), known.std(), *np.quantile(known, list(_QUANTILES.values()))]
    names = "mean", "sd", *_QUANTILES
    return {"samples": len(known)} | dict(zip(names, map(float, figures), strict=True))

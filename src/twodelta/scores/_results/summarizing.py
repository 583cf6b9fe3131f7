"""A table's scores and references as rows of statistics."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from twodelta._model.ids import as_text
from twodelta.scores._engine.formulas import Values
from twodelta.scores._results.comparing import compare, counter_for
from twodelta.scores._results.data import ScoreData
from twodelta.scores._results.diagnostics import ChainDiagnostics
from twodelta.scores._results.statistics import describe
from twodelta.scores._results.summary import ScoreSummary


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

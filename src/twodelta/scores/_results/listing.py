"""An analysis as rows of statistics: one for each score, rank or region."""

import math
import numbers
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from twodelta._graph.ids import as_text
from twodelta.errors import OptionError
from twodelta.scores._results.analysis import Analysis, Place
from twodelta.scores._results.comparing import NO_PERCENTILE, ReferenceStanding
from twodelta.scores._results.data import ScoreData
from twodelta.scores._results.diagnostics import ChainDiagnostics
from twodelta.scores._results.passes.columns import Ranked
from twodelta.scores._results.passes.distribution import Distribution
from twodelta.scores._results.passes.steps import Steps, together
from twodelta.scores._results.summary import ScoreSummary, short, short_percentile

USUAL_QUANTILES = 0.05, 0.5, 0.95
_MOST_QUANTILES = 1000
_NAMES_OF_SHARES = {0: "min", 0.5: "median", 1: "max"}


def parse_quantiles(given: Any) -> dict[str, float]:
    """By what each is called, with the least and the greatest value too."""
    is_list = isinstance(given, Iterable) and not isinstance(given, str)
    shares = list(given) if is_list else [given]
    for share in shares:
        if not isinstance(share, numbers.Real) or not 0 <= float(share) <= 1:
            raise OptionError(f"quantiles are shares from 0 to 1, such as 0.05, not {share!r:.60}.")
    if len(shares) > _MOST_QUANTILES:
        raise OptionError(f"{len(shares):,} quantiles are over the limit of {_MOST_QUANTILES:,}.")
    rising = sorted({0.0, *map(float, shares), 1.0})
    return {_NAMES_OF_SHARES.get(share, f"{100 * share:.14g}%"): share for share in rising}


def _titles(data: ScoreData, name: str, shape: tuple[int, ...]) -> Iterator[tuple[str, Place]]:
    """What to call each of a sample's ranked values, which have this shape, and its index."""
    for index in np.ndindex(shape):
        parts = [name]
        if name in data.layout.regions:
            parts.append(as_text(data.layout.regions[name][index[0]]))
        if data.has_districts(name):
            parts.append(f"rank {index[-1] + 1}")
        yield ", ".join(parts), index


def list_statistics(
    analysis: Analysis, quantiles: dict[str, float], rows: ScoreData | None
) -> ScoreSummary:
    """With the diagnostics of any `rows`, which need each run whole."""
    blank, summary = analysis.blank, ScoreSummary()
    analysis.survey(map(Ranked, blank.values), blank.values)
    shown = [
        (name, title, place, found)
        for name, values in blank.values.items()
        for title, place in _titles(blank, name, values.shape[1:])
        # No sample may have so many districts.
        if (found := analysis.distributions(Ranked(name))[place]).n_known
        or not blank.has_districts(name)
    ]
    figures = analysis.run(_describe(found, quantiles) for *_, found in shown)
    diagnostics = {} if rows is None else _diagnostics_of(rows)
    places = {
        name: {key: _places(blank, each) for key, each in analysis.standings(name).items()}
        for name in blank.values
    }
    doubt = blank.provenance.doubt()
    for (name, title, place, _), row in zip(shown, figures, strict=True):
        row |= {what: _as_value(blank, name, row[what]) for what in quantiles}
        row |= {what: _as_float(each[place]) for what, each in diagnostics.get(name, {}).items()}
        for key, place_at in places[name].items():
            row |= {f"{key} {what}": each for what, each in place_at(place).items()}
        summary[title] = row | {"note": doubt}
    return _without_blank(summary, [*(f"{key} note" for key in analysis.references), "note"])


def _describe(found: Distribution, quantiles: dict[str, float]) -> Steps[dict[str, Any]]:
    both: list[Steps[Any]] = [found.mean_and_sd(), found.quantiles(list(quantiles.values()))]
    moments, values = yield from together(both)
    figures = zip(["mean", "sd", *quantiles], map(_as_float, [*moments, *values]), strict=True)
    return {"samples": found.n_known, **dict(figures)}


def _as_float(value: Any) -> float:
    """Two summaries are equal only if their NaN is one object."""
    return math.nan if np.isnan(value) else float(value)


def _as_value(blank: ScoreData, name: str, value: Any) -> float:
    """One of the score `name`. A boolean's is a bool, unless it is a quantile between the two."""
    is_boolean = blank.score(name).dtype.kind == "b" and value in (0, 1)
    return bool(value) if is_boolean else _as_float(value)


def _diagnostics_of(rows: ScoreData) -> dict[str, dict[str, Any]]:
    diagnostics, found = ChainDiagnostics(rows), {}
    for name in rows.values:
        ranked = rows.ranked(name)
        found[name] = {"ess": diagnostics.ess(ranked)}
        if len(rows.wanted) > 1:
            found[name]["rhat"] = diagnostics.rhat(ranked)
    return found


def _places(blank: ScoreData, standing: ReferenceStanding) -> Callable[[Place], dict[str, Any]]:
    """Gives a reference's part of the row with some index."""
    values, percentiles, notes = standing.value, standing.percentile, standing.notes

    def place_at(index: Place) -> dict[str, Any]:
        if index and index[-1] >= values.shape[-1]:  # a sample has more districts
            note = NO_PERCENTILE + (standing.why_unlike or "it has no value")
            return {"value": math.nan, "percentile": math.nan, "note": note}
        return {
            "value": _as_value(blank, standing.view.name, values[index]),
            "percentile": _as_float(percentiles[index]),
            "note": str(notes[index]),
        }

    return place_at


def _without_blank(summary: ScoreSummary, columns: Sequence[str]) -> ScoreSummary:
    """Of these columns, only those stay that some row has something in."""
    for column in columns:
        if not any(row[column] for row in summary.values()):
            for row in summary.values():
                del row[column]
    return summary


def list_comparisons(analysis: Analysis, names: Sequence[str], confidence: float) -> ScoreSummary:
    """Of these scores, or with none of all."""
    if not analysis.references:
        raise OptionError(
            "There is no plan to compare.",
            remedy="Score the plans with references. Give `references=`.",
        )
    if not all(isinstance(name, str) for name in names):
        raise TypeError("Give the scores' names one by one: comparisons('gap', 'seats').")
    compared = analysis.compare(names or list(analysis.blank.values), confidence)
    blank, medians = analysis.blank, _medians(analysis, compared)
    level, summary = f"{100 * confidence:g}%", ScoreSummary()
    for name, by_reference in compared.items():
        for reference, found in by_reference.items():
            columns = {
                "below": found.below,
                "equal": found.equal,
                "above": found.above,
                "percentile": found.percentile,
                f"{level} low": found.interval[0],
                f"{level} high": found.interval[1],
                "missing": found.missing,
                "note": found.note,
            }
            for title, index in _titles(blank, name, np.shape(found.value)):
                row = {key: np.asarray(values)[index].item() for key, values in columns.items()}
                summary[f"{title}: {reference}"] = {
                    "value": _as_value(blank, name, np.asarray(found.value)[index]),
                    # The reference may have more districts than any sample.
                    "median": _as_value(blank, name, medians.get((name, index), math.nan)),
                    **{key: each if each == each else math.nan for key, each in row.items()},
                }
    return _without_blank(summary, ["missing", "note"])


def _medians(analysis: Analysis, names: Iterable[str]) -> dict[tuple[str, Place], float]:
    steps = {
        (name, place): found.quantiles([0.5])
        for name in names
        for place, found in analysis.distributions(Ranked(name)).items()
    }
    return {key: each[0] for key, each in zip(steps, analysis.run(steps.values()), strict=True)}


def describe_standing(analysis: Analysis, name: str, reference: str) -> str | None:
    """In one line; or None for a score of regions, which takes a table."""
    if name in analysis.blank.layout.regions:
        return None
    found = analysis.standings(name)[reference]
    pairs = zip(found.value.ravel().tolist(), found.percentile.ravel().tolist(), strict=True)
    text = ", ".join(
        short(_as_value(analysis.blank, name, value))
        + ("" if math.isnan(rank) else f" (percentile {short_percentile(rank)})")
        for value, rank in pairs
    )
    if found.is_by_rank:
        text = f"from the lowest district up, {text}"
    return "; ".join([text, *filter(None, np.unique(found.notes).tolist())])

"""What a picture says of where its references stand, which is what `compare` says."""

import math
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from twodelta.plots._panels import Finding
from twodelta.plots._scales import Scale
from twodelta.plots._series import DrawnEnsemble, DrawnReference
from twodelta.scores._results.comparing import ReferenceStanding
from twodelta.scores._results.summary import short_percentile


def at_or_beyond(standing: ReferenceStanding) -> NDArray[Any]:
    """The samples that equal it or lie farther from the median. NaN if it has no percentile."""
    below, equal, above, _ = standing.counts
    counts = equal + np.where(standing.percentile >= 50, above, below)
    return np.where(np.isnan(standing.percentile), np.nan, counts)


def notes_on(reference: DrawnReference, score: str) -> list[str]:
    """On its percentiles. One that holds in all its ensembles is said once."""
    notes = []
    for standing in reference.standings(score):
        each = standing.notes.ravel().tolist()
        first = next(filter(None, each), "")
        notes.append(first if len(set(each)) <= 1 else f"in part, {first}")
    if len(set(notes)) == 1:
        return list(filter(None, notes[:1]))
    by_ensemble = zip(reference.ensembles, notes, strict=True)
    return [f"in {ensemble.label}, {note}" for ensemble, note in by_ensemble if note]


def remarked(text: str, remarks: Iterable[str]) -> str:
    joined = "; ".join(dict.fromkeys(remarks))
    return f"{text} ({joined})" if joined else text


def value_and_standing(reference: DrawnReference, score: str, scale: Scale) -> str:
    """Of a plan-wide score. Each ensemble with a name has a line."""
    value = float(reference.data.score(score)[0])
    if math.isnan(value):
        return "no value"
    places = [
        (ensemble.label, _place(ensemble, standing))
        for ensemble, standing in zip(reference.ensembles, reference.standings(score), strict=True)
        if not math.isnan(standing.percentile)
    ]
    remarks = [place for label, place in places if not label] + notes_on(reference, score)
    lines = [f"in {label}, {place}" for label, place in places if label]
    return "\n".join([remarked(scale.spell(value), remarks), *lines])


def _place(ensemble: DrawnEnsemble, standing: ReferenceStanding) -> str:
    percentile = float(standing.percentile)
    side = "above" if percentile >= 50 else "below"
    count = f"{at_or_beyond(standing):,.0f} of {standing.counts[:3].sum():,} at or {side}"
    unweighted = ", unweighted" if ensemble.analysis.has_weights else ""
    return f"percentile {short_percentile(percentile)}; {count}{unweighted}"


def reference_lines(
    references: Sequence[DrawnReference], score: str, scale: Scale, draw: Callable[..., Any]
) -> list[Finding]:
    """Draws a line for each at its value of a plan-wide score."""
    findings = []
    for reference in references:
        line = draw(float(reference.data.score(score)[0]), **reference.line_style())
        text = f"{reference.label}: {value_and_standing(reference, score, scale)}"
        findings.append(Finding(line, reference.label, text))
    return findings

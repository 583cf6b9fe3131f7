"""What a table that release 1.1.0 saved or pickled needs, to mean what a new one does."""

import re
from dataclasses import replace

from twodelta._model.runs import extents_of
from twodelta._model.samples import indices
from twodelta.scores._results.data import ScoreData

_DEPEND_ON_UNITS = re.compile(r"\b(CutEdges|PopulationPolygon|OfPlans)\(")


def counted_within_runs(old: ScoreData) -> ScoreData:
    """Its samples count through each source."""
    record = old.provenance
    if not record.sources:
        return old
    starts = [
        run.start for each in record.sources for run in extents_of(each["runs"], each["samples"])
    ]
    selection = [dict(step) for step in record.selection]
    for step in selection:
        if "run" in step:
            starts = [starts[step["run"]]]
        if "samples" in step:
            step["samples"] = list(map(_spelt_from, starts, step["samples"]))
    wanted = [indices(each) - start for start, each in zip(starts, old.wanted, strict=True)]
    record = replace(record, start_of_run=starts, selection=selection)
    return replace(old, wanted=wanted, provenance=record)


def _spelt_from(start: int, stretches: str) -> str:
    return re.sub(r"\d+", lambda number: str(int(number[0]) - start), stretches)


def with_units_noted(name: str, reference: ScoreData, table: ScoreData) -> ScoreData:
    """Only the record shows that a reference had a graph of its own. Each Reference then did."""
    given = table.provenance.options.get("references", {}).get(name)
    if not str(given).startswith("Reference("):
        return reference
    unlike: dict[str, str] = {}
    for score, definition in table.provenance.scores.items():
        is_made_of_one = definition.startswith("assigned") and any(
            repr(each) in definition for each in unlike
        )
        if is_made_of_one or _DEPEND_ON_UNITS.search(definition):
            unlike[score] = "it may be on other units, and this score depends on the units"
    return replace(reference, unlike=unlike)

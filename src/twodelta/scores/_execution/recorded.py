"""The call that made a table, as far as its record tells.

The record may come from anyone. So nothing in it is run, no file that it names is opened, and
the verdict tells whatever is taken from it.
"""

import json
import os
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from pathlib import PurePath
from typing import Any

import numpy as np

from twodelta._ensemble.runs import Runs
from twodelta._io import name_of
from twodelta._matching.selection import Selection, Thinning
from twodelta.errors import FormatError, OptionError
from twodelta.scores._definitions import score_defined_by
from twodelta.scores._engine.formulas import Score
from twodelta.scores._execution.chosen import Choice
from twodelta.scores._execution.job import Scoring
from twodelta.scores._execution.stored_columns import columns_called
from twodelta.scores._regions import CoreRetention
from twodelta.scores._results.provenance import Provenance
from twodelta.scores._results.verdict import Verdict
from twodelta.scores._stored import Column

# These say how to read the very files that were scored, and nothing of a converted copy.
_OF_FILES = "format", "node_order", "key", "id_column", "district_column"
_ON_SAME_UNITS = "graph=None, shapes=None, node_order="  # in the repr of such a Reference


class RecordedCall:
    def __init__(self, name: str, verdict: Verdict) -> None:
        self._name, self._verdict, self._saved = name, verdict, verdict.saved
        self._record = verdict.saved.blank.provenance
        self._thinning = _thinning_of(self._record)
        self._starts = self._record.first_samples()
        self._references = dict(self._record.options.get("references", {}))
        self.uses_stored_weights = self._record.options.get("weights", "stored") == "stored"

    def options_for(
        self, sources: Sequence[Any], reading: Mapping[str, Any], scoring: Scoring
    ) -> tuple[list[Any], dict[str, Any], Scoring]:
        """Files with the very names that were scored are put in that order, and read as then."""
        record, by_name = self._record, {os.path.basename(name_of(each)): each for each in sources}
        names = [each["name"] for each in record.sources]
        recorded = {"unassigned": record.unassigned, "crs": record.options.get("crs")}
        if sorted(names) == sorted(by_name) and len(names) == len(sources):
            sources = [by_name[name] for name in names]
            recorded |= {name: record.options.get(name) for name in _OF_FILES}
        given = {**reading, "crs": scoring.crs}
        taken: dict[str, Any] = {
            name: value
            for name, value in recorded.items()
            if given[name] in (None, ()) and _is_plain(value)
        }
        fills = record.options.get("fill", {})
        if fill := {column: fills[column] for column in fills if column not in scoring.fill}:
            taken["fill"] = fill
        if taken:
            listed = ", ".join(f"{name}={value!r}" for name, value in taken.items())
            self._verdict.notes.append(f"Its record gave {listed}.")
        fill, crs = {**taken.pop("fill", {}), **scoring.fill}, taken.pop("crs", scoring.crs)
        return list(sources), {**reading, **taken}, replace(scoring, fill=fill, crs=crs)

    def scoring_for(self, runs: Runs, scoring: Scoring) -> Scoring:
        """With the scores that can be run, and the references that are not the sources' own."""
        flagged = scoring.references or {}
        references = dict(flagged)
        for name in self._saved.references:
            if name not in flagged and (column := self._column_for(name, runs)) is not None:
                references[name] = column
        scores = self._scores_for(runs, [*references, *runs.header.references])
        cores = [each.reference for each in scores.values() if isinstance(each, CoreRetention)]
        if unused := flagged.keys() - {*self._saved.references, *cores}:
            raise OptionError(
                f"There is no reference {min(unused)!r} to check in {self._name}, only "
                f"{list(self._saved.references)}."
            )
        is_weighted = any(each.annotations.weights is not None for each in runs.sources)
        if is_weighted and self._record.options.get("weights") == "ignored":
            self._verdict.notes.append("The table ignores the weights that the sources store.")
        return replace(scoring, scores=scores, references=references)

    def _column_for(self, name: str, runs: Runs) -> str | None:
        """That of the graph which has a reference, or None for the sources' own of that name."""
        plan, graph, verdict = self._references.get(name), runs.header.graph, self._verdict
        is_stored = name in runs.header.references
        if graph is not None and plan in graph.columns:
            verdict.notes.append(f"The reference {name!r} is the graph's column {plan!r}.")
            if is_stored and not _are_one_plan(graph.values(plan), runs.header.references[name]):
                verdict.unchecked.append(
                    f"the sources' own reference {name!r}: it is another plan than the table's"
                )
            return str(plan)
        was = "" if plan is None else f" It was given as {plan!s:.200}."
        has_own_units = str(plan).startswith("Reference(") and _ON_SAME_UNITS not in str(plan)
        if has_own_units or not is_stored:
            raise FormatError(
                f"{self._name} has the reference {name!r}, and the sources do not.{was}",
                remedy="Give it as `references=NAME=PLAN`. To check just the samples, give "
                "`no_references=True`.",
            )
        if was:
            verdict.notes.append(f"The reference {name!r} was taken from the sources.{was}")
        return None

    def _scores_for(self, runs: Runs, references: Collection[str]) -> dict[str, Score]:
        scores, unchecked = {}, self._verdict.unchecked
        for name in self._saved.blank.values:
            found = _score_on(runs, self._record.scores.get(name), references)
            if isinstance(found, Score):
                scores[name] = found
            else:
                unchecked.append(f"{self._verdict.title_of(name)}: {found}")
        if not scores:
            listed = "; ".join(unchecked)
            raise FormatError(f"No score of {self._name} can be run again: {listed:.2000}.")
        return scores

    def choice_among(self, runs: Runs, choice: Choice) -> tuple[Choice, bool]:
        """And whether the record alone says which samples have rows."""
        record, verdict, n_rows = self._record, self._verdict, self._saved.most_rows
        n_scored = sum(each["samples"] for each in record.sources)
        n_given = sum(each.n_known for each in runs.sources)
        if record.selection:
            steps = ", then ".join(json.dumps(step) for step in record.selection)
            verdict.notes.append(f"It has {n_rows:,} of {n_scored:,} samples, by {steps:.400}.")
        if n_given not in (n_scored, n_rows):
            names = ", ".join(str(each["name"]) for each in record.sources)
            raise FormatError(
                f"{self._name} has {n_rows:,} rows, from the {n_scored:,} samples of {names:.300}; "
                f"but the sources have {n_given:,}.",
                remedy="Give those runs, or just the plans of its rows.",
            )
        if n_given != n_scored:
            verdict.unchecked.append("which samples it has: the sources have no others")
            return choice, False
        starts = [run.offset + run.extent.start for run in runs.chosen().runs]
        if self._thinning is not None and starts == self._starts.tolist():
            return replace(choice, thinning=self._thinning), True
        why = "it was filtered" if self._thinning is None else "the sources have other runs"
        verdict.unchecked.append(f"which samples it has: {why}")
        places = [self._starts[rows.runs] + rows.samples for rows in self._saved.batches()]
        selection = Selection(np.concatenate([np.empty(0, np.int64), *places]))
        return replace(choice, selection=selection), False


def _thinning_of(record: Provenance) -> Thinning | None:
    """None unless that alone chose the rows."""
    first, *later = record.selection or [{}]
    if later or not first.keys() <= {"burn_in", "thin"}:
        return None
    return Thinning.of(first.get("burn_in"), first.get("thin"))


def _is_plain(value: object) -> bool:
    """An object is recorded by its type, as in <dict>."""
    return value is not None and not str(value).startswith("<")


def _are_one_plan(districts: Sequence[Any], labels: Any) -> bool:
    """But for what their districts are called."""
    texts = list(map(str, districts))
    pairs = set(zip(texts, labels.tolist(), strict=False))
    return len(pairs) == len(set(texts)) == len(set(labels.tolist()))


def _score_on(runs: Runs, definition: object, references: Collection[str]) -> Score | str:
    """Or else why it cannot be run."""
    score, graph = score_defined_by(definition), runs.header.graph
    if score is None:
        is_own = str(definition).startswith(("OfPlans(", "OfTallies(", "assigned:"))
        return "it is its author's own" if is_own else "its record does not say all that it takes"
    if isinstance(score, Column) and not columns_called(score.name, runs):
        return "the sources do not store that column"
    if not isinstance(score, CoreRetention):
        return score
    plan = str(score.reference)
    if plan in references or (graph is not None and plan in graph.columns):
        return replace(score, reference=plan)
    if PurePath(plan).stem in references:  # as -r calls a file
        return replace(score, reference=PurePath(plan).stem)
    return "its plan is neither a reference nor a column of the graph"

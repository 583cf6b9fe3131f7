"""A saved table's plans scored again, by its own record, to see whether every value agrees.

The record may come from anyone. So nothing in it is run, no file that it names is opened, and
whatever is taken from it is told.
"""

import contextlib
import json
import os
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import PurePath
from typing import Any

import numpy as np

from twodelta._ensemble.runs import Runs
from twodelta._formats.options import ReadOptions
from twodelta._io import name_of
from twodelta._io.parquet import arrow_errors_as_damage
from twodelta._matching.selection import Selection, Thinning
from twodelta.errors import FormatError
from twodelta.scores._definitions import score_defined_by
from twodelta.scores._engine.formulas import Score
from twodelta.scores._execution.chosen import Choice, ChosenSamples, runs_to_score
from twodelta.scores._execution.job import Scoring, ScoringJob, prepare
from twodelta.scores._execution.scanning import scan_of
from twodelta.scores._execution.stored_columns import columns_called
from twodelta.scores._regions import CoreRetention
from twodelta.scores._results.agreement import (
    RELATIVE_ROUNDING,
    Agreement,
    Besides,
    in_step,
)
from twodelta.scores._results.graph_marks import first_difference
from twodelta.scores._results.passes.scan import Scan
from twodelta.scores._results.provenance import Provenance
from twodelta.scores._results.table_reading import scan_of_table
from twodelta.scores._stored import Column

# These say how to read the very files that were scored, and nothing of a converted copy.
_OF_FILES = "format", "node_order", "key", "id_column", "district_column"


@dataclass
class Verdict:
    """Each list has a line for each thing."""

    n_rows: int
    references: list[str] = field(default_factory=list)  # that were compared
    agreeing: list[str] = field(default_factory=list)
    differing: list[str] = field(default_factory=list)
    unchecked: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def rescored(
    table: str,
    sources: Sequence[Any],
    scoring: Scoring,
    reading: Mapping[str, Any],
    *,
    workers: int,
    references: bool,
) -> Verdict:
    """`scoring` and `reading` have the options that the caller gives, which go before the record's.
    The sources are the runs that were scored, apart or joined, or just the table's own plans."""
    saved = scan_of_table(table)
    if not saved.blank.provenance.sources:
        raise FormatError(f"{table} has no record of how it was scored, so it cannot be checked.")
    with arrow_errors_as_damage(table, "table of scores"):
        check = _TableCheck(table, saved, with_references=references)
        sources, reading, scoring = check.as_recorded(sources, reading, scoring)
    options = replace(ReadOptions.parse(**reading), threads=workers)
    choice = Choice.parse(weights=check.weights == "stored", workers=workers)
    needs = "references", "labels", "columns"
    with runs_to_score(sources, options, choice, needs, streams=True) as (runs, _):
        check.run(runs.at_rest(), scoring, choice, options)
    return check.verdict


class _TableCheck:
    def __init__(self, name: str, saved: Scan, *, with_references: bool) -> None:
        self._name, self._record = name, saved.blank.provenance
        self._saved = saved if with_references else replace(saved, references={})
        self.weights = self._record.options.get("weights", "stored")
        self._thinning = _thinning_of(self._record)
        self._starts = self._record.first_samples()
        self.verdict = Verdict(saved.most_rows)
        if not with_references:
            self.verdict.unchecked += [f"the reference {each!r}" for each in saved.references]

    def as_recorded(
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
            k: v for k, v in recorded.items() if _is_plain(v) and given[k] in (None, ())
        }
        if fill := {
            k: v for k, v in record.options.get("fill", {}).items() if k not in scoring.fill
        }:
            taken["fill"] = fill
        if taken:
            listed = ", ".join(f"{name}={value!r}" for name, value in taken.items())
            self.verdict.notes.append(f"Its record gave {listed}.")
        fill, crs = {**taken.pop("fill", {}), **scoring.fill}, taken.pop("crs", scoring.crs)
        return list(sources), {**reading, **taken}, replace(scoring, fill=fill, crs=crs)

    def run(self, runs: Runs, scoring: Scoring, choice: Choice, reading: ReadOptions) -> None:
        given = self._references_for(runs, scoring.references or {})
        scores = self._scores_for(runs, [*given, *runs.header.references])
        scoring = replace(scoring, scores=scores, references=given)
        choice, is_whole = self._choice_among(runs, choice)
        prepared = prepare(runs.header, scoring, runs.options, runs)
        samples = self._samples(runs, choice)
        job = ScoringJob(samples, prepared, None, scoring, reading)
        again = scan_of(job)
        if self._saved.references.keys() - given.keys():
            stored = ScoringJob(samples, prepared, None, replace(scoring, references=None), reading)
            again = replace(again, references={**stored.references(), **again.references})
        if again.most_rows != self._saved.most_rows:
            self.verdict.differing.append(
                f"the rows: by its record the table should have {again.most_rows:,}"
            )
            return
        self._compare(again, is_whole=is_whole)
        if self.weights == "ignored" and any(
            s.annotations.weights is not None for s in runs.sources
        ):
            self.verdict.notes.append("The table ignores the weights that the sources store.")

    def _references_for(self, runs: Runs, given: Mapping[str, object]) -> dict[str, object]:
        """Those that are not taken from the sources' own."""
        found, graph = dict(given), runs.header.graph
        for name in self._saved.references.keys() - given.keys():
            plan = self._record.options.get("references", {}).get(name)
            if graph is not None and plan in graph.columns:
                found[name] = plan
            elif name not in runs.header.references:
                was = "" if plan is None else f" It was given as {plan!s:.200}."
                raise FormatError(
                    f"{self._name} has the reference {name!r}, and the sources do not.{was}",
                    remedy="Give it as `references=NAME=PLAN`. To check just the samples, give "
                    "`no_references=True`.",
                )
        return found

    def _scores_for(self, runs: Runs, references: Collection[str]) -> dict[str, Score]:
        scores = {}
        for name in self._saved.blank.values:
            found = _score_on(runs, self._record.scores.get(name), references)
            if isinstance(found, Score):
                scores[name] = found
            else:
                self.verdict.unchecked.append(f"{self._title(name)}: {found}")
        if not scores:
            listed = "; ".join(self.verdict.unchecked)
            raise FormatError(f"No score of {self._name} can be run again: {listed:.2000}.")
        return scores

    def _title(self, name: str | Besides) -> str:
        if isinstance(name, Besides):
            return name.value
        return f"{name} = {self._record.scores.get(name, '?')!s:.300}"

    def _choice_among(self, runs: Runs, choice: Choice) -> tuple[Choice, bool]:
        """And whether the record alone says which samples have rows."""
        record, saved, notes = self._record, self._saved, self.verdict.notes
        n_scored = sum(each["samples"] for each in record.sources)
        n_given = sum(each.n_known for each in runs.sources)
        if record.selection:
            steps = ", then ".join(json.dumps(step) for step in record.selection)
            notes.append(f"It has {saved.most_rows:,} of {n_scored:,} samples, by {steps:.400}.")
        if n_given not in (n_scored, saved.most_rows):
            names = ", ".join(str(each["name"]) for each in record.sources)
            raise FormatError(
                f"{self._name} has {saved.most_rows:,} rows, from the {n_scored:,} samples of "
                f"{names:.300}; but the sources have {n_given:,}.",
                remedy="Give those runs, or just the plans of its rows.",
            )
        starts = [run.offset + run.extent.start for run in runs.chosen().runs]
        if n_given == n_scored and self._thinning and starts == self._starts.tolist():
            return replace(choice, thinning=self._thinning), True
        if n_given != n_scored:
            self.verdict.unchecked.append("which samples it has: the sources have no others")
            return choice, False
        why = "it was filtered" if self._thinning is None else "the sources have other runs"
        self.verdict.unchecked.append(f"which samples it has: {why}")
        places = [self._starts[rows.runs] + rows.samples for rows in saved.batches()]
        selection = Selection(np.concatenate([np.empty(0, np.int64), *places]))
        return replace(choice, selection=selection), False

    def _samples(self, runs: Runs, choice: Choice) -> ChosenSamples:
        """With any districts that only the table has, since a list of seats counts those."""
        samples, layout = ChosenSamples(runs, choice), self._saved.blank.layout
        samples.survey()
        own = samples.labels()
        if own.names == layout.label_names and set(own.districts) < set(layout.districts):
            return ChosenSamples(runs, choice, layout.districts)
        return samples

    def _compare(self, again: Scan, *, is_whole: bool) -> None:
        saved, verdict = self._saved, self.verdict
        found = Agreement(saved.blank, again.blank, scales_runs=not is_whole)
        has_weights = saved.blank.weights is not None or again.blank.weights is not None
        weighs, is_in_order = has_weights and self.weights != "given", True
        with contextlib.closing(again.batches()) as batches:
            for own, theirs in in_step(saved.batches(), batches):
                found.add(own, theirs, weighs=weighs)
                if (
                    is_whole
                    and (own.runs != theirs.runs).any() | (own.samples != theirs.samples).any()
                ):
                    is_in_order = False
        if not is_in_order:
            verdict.differing.append("the rows: they are not the samples that its record says")
        of_references = {}
        for name, reference in saved.references.items():
            of_references[name] = Agreement(reference, again.references[name])
            of_references[name].add(reference.rows(), again.references[name].rows())
        verdict.references = list(of_references)
        compared: list[str | Besides] = [Besides.DISTRICTS, *again.blank.values]
        for what in compared + [Besides.WEIGHTS] * weighs:
            lines = [
                f"for the reference {name!r}, {each.first_difference[what]}"
                for name, each in of_references.items()
                if each.n_differing[what]
            ]
            if n_rows := found.n_differing[what]:
                lines.insert(0, f"in {n_rows:,} of the rows; {found.first_difference[what]}")
            verdict.differing += [f"{self._title(what)}: {line}" for line in lines]
            if not lines and what != Besides.DISTRICTS:
                verdict.agreeing.append(self._title(what))
        if has_weights and not weighs:
            verdict.unchecked.append("the weights: they were given, and not stored")
        elif weighs and not is_whole and len(saved.blank.wanted) > 1:
            verdict.unchecked.append("how much each run weighs against the others")
        if not all(each.is_exact for each in [found, *of_references.values()]):
            verdict.notes.append(f"Some floats agree only to {RELATIVE_ROUNDING} of their size.")
        if verdict.differing:
            verdict.notes += _causes(self._record, again.blank.provenance)


def _thinning_of(record: Provenance) -> Thinning | None:
    """None unless that alone chose the rows."""
    first, *later = record.selection or [{}]
    if later or not first.keys() <= {"burn_in", "thin"}:
        return None
    return Thinning.of(first.get("burn_in"), first.get("thin"))


def _is_plain(value: object) -> bool:
    """An object is recorded by its type, as in <CRS>."""
    return value is not None and not str(value).startswith("<")


def _score_on(runs: Runs, definition: object, references: Collection[str]) -> Score | str:
    """Or else why it cannot be run."""
    score, graph = score_defined_by(definition), runs.header.graph
    if score is None:
        is_own = str(definition).startswith(("OfPlans(", "OfTallies(", "assigned:"))
        return "it is its author's own" if is_own else "its record does not say all that it takes"
    if isinstance(score, Column) and not columns_called(score.name, runs):
        return "the sources do not store that column"
    if isinstance(score, CoreRetention):
        known = [*references, *(() if graph is None else graph.columns)]
        for name in str(score.reference), PurePath(str(score.reference)).stem:
            if name in known:
                return replace(score, reference=name)
        return "its plan is neither a reference nor a column of the graph"
    return score


def _causes(then: Provenance, now: Provenance) -> list[str]:
    """What may explain a difference."""
    causes = []
    if [each["checksum"] for each in then.sources] != [each["checksum"] for each in now.sources]:
        causes.append(
            "These are not the very files that were scored. Another format changes no score, but "
            "another order of the runs or other labels do."
        )
    if then.graph and (part := first_difference(then.graph, now.graph)):
        causes.append(f"The graph is not the one that was scored on: they disagree on {part}.")
    for name, definition in now.scores.items():
        if definition != then.scores[name]:
            causes.append(f"{name} is now {definition:.300}.")
    if then.version != now.version:
        causes.append(f"It was scored by twodelta {then.version}, and this is {now.version}.")
    return causes

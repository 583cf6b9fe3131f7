"""What can be said of a saved table, once its plans have been scored again."""

import contextlib
from dataclasses import dataclass, field

import numpy as np

from twodelta.scores._definitions import inputs_noted_in
from twodelta.scores._results.agreement import RELATIVE_ROUNDING, Agreement, Besides, in_step
from twodelta.scores._results.graph_marks import first_difference
from twodelta.scores._results.passes.scan import Scan
from twodelta.scores._results.provenance import Provenance


@dataclass
class Verdict:
    """Each list has a line for each thing."""

    saved: Scan
    agreeing: list[str] = field(default_factory=list)
    differing: list[str] = field(default_factory=list)
    unchecked: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def title_of(self, what: str | Besides) -> str:
        if isinstance(what, Besides):
            return what.value
        return f"{what} = {self.saved.blank.provenance.scores.get(what, '?')!s:.300}"

    def compare_with(self, again: Scan, *, is_whole: bool) -> None:
        """If it `is_whole`, its rows were chosen by the record, and not as the table's own."""
        saved, record = self.saved, self.saved.blank.provenance
        if doubt := record.doubt():
            self.notes.append(f"By its record, {doubt}.")
        if again.most_rows != saved.most_rows:
            self.differing.append(f"the rows: by its record there should be {again.most_rows:,}")
            return
        # Up to release 1.1.0, whose tables record no graph, runs' weights were not scaled.
        scales_runs = not is_whole or not record.graph
        has_weights = saved.blank.weights is not None or again.blank.weights is not None
        weighs = has_weights and record.options.get("weights") != "given"
        samples = Agreement(saved.blank, again.blank, weighs=weighs, scales_runs=scales_runs)
        found: dict[str | None, Agreement] = {None: samples}
        is_in_order = True
        with contextlib.closing(again.batches()) as batches:
            for own, theirs in in_step(saved.batches(), batches):
                samples.add(own, theirs)
                is_in_order &= np.array_equal(own[:2], theirs[:2])  # their runs and samples
        if is_whole and not is_in_order:
            self.differing.append("the rows: they are not the samples that its record says")
        for name, reference in saved.references.items():
            found[name] = Agreement(reference, again.references[name])
            found[name].add(reference.rows(), again.references[name].rows())
        self._tell(Besides.DISTRICTS, found, again.blank.provenance)
        for name in again.blank.values:
            self._tell(name, found, again.blank.provenance)
        if weighs:
            self._tell(Besides.WEIGHTS, found, again.blank.provenance)
        elif has_weights:
            self.unchecked.append("the weights: they were given, and not stored")
        if weighs and scales_runs and len(saved.blank.wanted) > 1:
            self.unchecked.append("how much each run weighs against the others")
        if not all(each.is_exact for each in found.values()):
            self.notes.append(f"Some floats agree only to {RELATIVE_ROUNDING} of their size.")
        if self.differing:
            self.notes += _causes(record, again.blank.provenance)

    def _tell(
        self, what: str | Besides, found: dict[str | None, Agreement], now: Provenance
    ) -> None:
        """`found` has the samples' under None, and each reference's under its name."""
        lines = [
            f"in {each.n_differing[what]:,} of the rows; {each.first_difference[what]}"
            if name is None
            else f"for the reference {name!r}, {each.first_difference[what]}"
            for name, each in found.items()
            if each.n_differing[what]
        ]
        title, then = self.title_of(what), self.saved.blank.provenance
        if lines and isinstance(what, str):
            inputs = inputs_noted_in(now.scores[what])
            if then.graph and inputs != inputs_noted_in(then.scores[what]):
                self.unchecked.append(f"{title}: it differs, but here it is {inputs or 'not so'}")
                return
        self.differing += [f"{title}: {line}" for line in lines]
        if not lines and what != Besides.DISTRICTS:
            self.agreeing.append(title)


def _causes(then: Provenance, now: Provenance) -> list[str]:
    """What may explain a difference."""
    causes = []
    before, after = ([str(each["checksum"]) for each in it.sources] for it in (then, now))
    if sorted(before) != sorted(after):
        causes.append(
            "These are not the very files that were scored. Another format changes no score, but "
            "another order of the runs or other labels do."
        )
    elif before != after:
        causes.append("These are the files that were scored, but in another order.")
    if then.version != now.version:
        causes.append(f"It was scored by twodelta {then.version}, and this is {now.version}.")
    if not then.graph:
        causes.append("The changelog lists the scores that have been corrected since.")
    elif part := first_difference(then.graph, now.graph):
        causes.append(f"The graph is not the one that was scored on: they disagree on {part}.")
    return causes

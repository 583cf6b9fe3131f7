"""Reference plans: where they come from, and where they stand in an ensemble."""

import os
from collections.abc import Mapping
from functools import partial

import numpy as np

from twodelta._formats.options import Reading
from twodelta._frames.labels import to_labels
from twodelta._frames.memory import Labels
from twodelta._pipeline.convert import load
from twodelta._warn import warn
from twodelta.errors import FormatError, PlanError
from twodelta.scores import _rows
from twodelta.scores._engine.attributes import Attributes
from twodelta.scores._engine.basis import Values
from twodelta.scores._execution.sources import Run


def plan_of(name: str, given: object, reading: Reading, fill: Mapping[str, object]) -> Labels:
    graph = reading.graph
    if graph and isinstance(given, str) and given in graph:
        return _from_column(name, given, Attributes(graph, fill))
    if isinstance(given, str) and graph and not os.path.exists(given):
        raise KeyError(f"The reference {given!r} is neither a file nor a column of the graph.")
    read = partial(load, given, graph=graph, unassigned=reading.unassigned, select=slice(2))
    try:
        plans = read()
    except FormatError:
        # The key is first the ensemble's, whose ids may be of another kind.
        if len(reading.key) != 1:
            raise
        plans = read(key=reading.key)
    if len(plans) != 1:
        held = "more" if len(plans) else "none"
        raise PlanError(f"The reference {name!r} must be one plan, and it holds {held}.")
    return to_labels(plans[0])


def _from_column(name: str, column: str, attributes: Attributes) -> Labels:
    """Values that are not labels are numbered in sorted order."""
    codes, values = attributes.groups(column)
    if codes.max() == len(values):
        raise PlanError(f"The reference {name!r} leaves nodes in no district. Fill with a label.")
    try:
        labels = to_labels(values)
    except PlanError:
        labels = to_labels(np.argsort(np.argsort(list(map(str, values)))))
    return labels[codes]


def compare(name: str, plan: Labels, runs: list[Run]) -> None:
    """Object if the reference is not of a kind with the runs' plans."""
    runs, n_districts = [run for run in runs if run.n_samples], len(np.unique(plan))
    if runs and len(plan) != runs[0].n_nodes:
        raise PlanError(
            f"The reference {name!r} has {len(plan):,} nodes, "
            f"but the plans have {runs[0].n_nodes:,}."
        )
    if runs and all(run.n_districts != n_districts for run in runs):
        warn(
            f"The reference {name!r} has {n_districts:,} districts and the first plan of "
            f"{runs[0].name} has {runs[0].n_districts:,}, so its percentiles may mean little."
        )


def comparable(values: Values, is_present: Values) -> Values:
    """Labels mean nothing from one plan to another, so districts are compared by rank."""
    return values if values.ndim == 1 else _rows.ranked(values, is_present)


class Standing:
    """Where one value, or one plan's ranked values, fall among the samples added so far."""

    def __init__(self, value: Values) -> None:
        self.value = value[~np.isnan(value)] if value.ndim else value
        self._halves = np.zeros(self.value.shape, np.int64)
        self._n_samples = 0

    def add(self, values: Values) -> None:
        """Samples with no value, or with another number of districts, are left out."""
        if values.ndim == 1:
            values = values[~np.isnan(values)]
        else:
            values = values[_rows.count(~np.isnan(values)) == len(self.value), : len(self.value)]
        if len(values):
            self._halves += (values < self.value).sum(axis=0) + (values <= self.value).sum(axis=0)
            self._n_samples += len(values)

    @property
    def percentile(self) -> Values:
        """The percentage of samples below, with ties counted as half."""
        n_samples = np.where(np.isnan(self.value), 0, self._n_samples)
        return _rows.ratio(np.asarray(50 * self._halves), n_samples)

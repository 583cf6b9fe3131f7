"""R's .rds and .rda: a redist_plans or a matrix with a row for each node, alone or in a list."""

import itertools
import operator
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from twodelta._formats.content import Content
from twodelta._formats.fields import Fields, refuse_data, refuse_ids
from twodelta._formats.findings import Findings
from twodelta._formats.r import r_data, r_lists
from twodelta._formats.r.r_data import Found, RValue
from twodelta._formats.r.rds_writing import START
from twodelta._frames.batches import PlanBatch
from twodelta._frames.labels import to_labels
from twodelta._frames.memory import Labels, rows_per_batch
from twodelta._graph.ids import ID_NAME, as_text
from twodelta._matching.labels import is_plain_numeral
from twodelta._matching.nodes import are_ids, rows_of_nodes
from twodelta.errors import FormatError, PlanError

_SETTINGS = "algorithm", "resampled", "ndists", "compactness", "n_eff", "version"
_OWN_COLUMNS = {"draw", "district", "chain", "total_pop"}


def recognises(content: Content) -> bool:
    return r_data.recognises(content.start(r_data.MAGIC_BYTES))


def read(content: Content, findings: Findings) -> Iterator[PlanBatch]:
    name = content.name
    objects = r_data.read_objects(content.chunks(), name)
    place = r_lists.plans_among(objects, name)
    found = place.value
    is_redist, is_ours = found.inherits("redist_plans"), content.start(len(START)) == START
    matrix = _RMatrix(found.attribute("plans") if is_redist else found, findings, is_ours)
    if is_redist:
        draws, chains = _draws_of(found, matrix.n_plans, name)
    else:
        draws, chains = [], _chains_of(found, matrix.n_plans, name)
    names = matrix.plan_names or draws or [""] * matrix.n_plans
    # A reference has no chain, and then may have any name.
    marked = {i for i, chain in enumerate(chains) if chain is None and names[i] and not is_redist}
    unmarked = (each for column, each in enumerate(names) if column not in marked)
    if of_ids := next(filter(ID_NAME.fullmatch, unmarked), None):
        raise FormatError(
            f"The column {of_ids!r} of {name} is not a plan.",
            remedy="Make it the matrix's row names.",
        )
    fields = Fields(findings, [*names, ""] if is_redist else names)
    named = {column for column, each in enumerate(names) if fields.names.is_reference(each)}
    if is_redist:
        named |= _redist_references(names, found.attribute("wgt"))
    references = sorted(named | marked)
    for column in references:
        [plan] = matrix.plans(np.array([column]))
        if column in marked:
            findings.keep_reference(names[column], plan, None)
            continue
        if not is_redist:
            refuse_data(plan.tolist(), f"The column {names[column]!r:.40} of {name}", "Remove it.")
        findings.add_reference(names[column], plan)
    samples = np.setdiff1d(np.arange(matrix.n_plans), references)
    r_lists.note_the_rest(place, matrix.n_nodes, matrix.n_plans, findings)
    if not is_redist:
        matrix.refuse_other_data(samples, place)
    if is_redist:
        findings.metadata = {"redist": found.scalars(_SETTINGS)}
        for heading in found.columns().keys() - _OWN_COLUMNS:
            findings.leave_behind(f"the table's column {heading!r:.40}")
    elif fields.names.are_all_named and len(samples):
        findings.leave_behind(f"the plans' names, such as {names[0]!r:.40}")
    columns = {"name": draws or names} | r_lists.weights_of(
        place, objects, matrix.n_plans, findings
    )
    if chains:
        columns["chain"] = chains
    if rows := samples.tolist():
        values = {key: [column[i] for i in rows] for key, column in columns.items()}
        fields.add_samples(values, len(rows))
    findings.stated_samples, findings.stated_nodes = len(samples), matrix.n_nodes
    return matrix.batches(samples)


class _RMatrix:
    """R keeps a matrix column by column, and so plan by plan. A vector is one plan."""

    def __init__(self, matrix: RValue | None, findings: Findings, is_ours: bool) -> None:
        self._name, self._labels, nodes = findings.name, findings.labels, findings.options.nodes
        if matrix is None or not matrix.is_numeric:
            raise FormatError(f"The redist_plans in {self._name} has lost its matrix of plans.")
        n_rows, self.n_plans = _shape_of(matrix, self._name)
        self._values = matrix.numbers().reshape(self.n_plans, n_rows)
        row_names, self.plan_names = _names_of(matrix, n_rows, self.n_plans)
        self._rows: Sequence[int] = range(n_rows)
        try:
            has_ids = are_ids(nodes, self._name, row_names)
        except FormatError:  # they may be ids or positions, but we only ever write ids
            if not is_ours:
                raise
            has_ids = True
        if has_ids:
            self._rows = rows_of_nodes(nodes, row_names, self._districts_of_rows(), self._labels)
            findings.ids = [row_names[row] for row in self._rows]
        self.n_nodes = len(self._rows)

    def _districts_of_rows(self) -> list[str | None]:
        """None for a row to which no plan gives one."""
        values = np.ma.getdata(self._values)  # in which an integer NA is the lowest integer
        has_district = np.zeros(values.shape[1], bool)
        with np.errstate(invalid="ignore"):  # R's NA is a NaN that signals
            for plan in values:
                has_district |= (plan >= 0) & (plan != self._labels.unassigned)
        return ["some district" if each else None for each in has_district]

    def plans(self, columns: NDArray[np.int64]) -> Labels:
        values = self._values[columns]
        if len(self._rows) < values.shape[1]:
            values = values[:, self._rows]
        if not np.ma.is_masked(values):
            try:
                plans = to_labels(np.ma.getdata(values), 2)
            except PlanError:
                pass  # the parser fills the gaps, or says what is wrong and where
            else:
                self._labels.note_numbers(plans)
                return plans
        return np.array(
            [self._parsed(column, row) for column, row in zip(columns, values, strict=True)]
        )

    def _parsed(self, column: int, values: NDArray[Any]) -> Labels:
        def where(index: int) -> str:
            return f"In {self._name}, row {self._rows[index] + 1:,} of column {column + 1:,}"

        return self._labels.labels_of(r_data.with_none_for_nan(values.tolist()), where)

    def batches(self, columns: NDArray[np.int64]) -> Iterator[PlanBatch]:
        return (PlanBatch.of(self.plans(part)) for part in self._parts(columns))

    def refuse_other_data(self, columns: NDArray[np.int64], place: Found) -> None:
        """For a matrix that redist has not marked as plans."""
        if place.holder and place.own_name not in r_lists.PLANS and len(columns):
            what = f"The first column of {place.name} in {self._name}"
            refuse_data(self._values[columns[0]].tolist(), what, "Call the list's plans 'plans'.")
        refuse_ids(
            (self._values[part] for part in self._parts(columns)),
            lambda index: f"Column {columns[index] + 1:,} of {self._name}",
            "Remove it, or make it the matrix's row names.",
        )

    def _parts(self, columns: NDArray[np.int64]) -> Iterator[NDArray[np.int64]]:
        size = rows_per_batch(self.n_nodes)
        return (columns[start : start + size] for start in range(0, len(columns), size))


def _shape_of(matrix: RValue, name: str) -> tuple[int, int]:
    dimensions = matrix.attribute("dim")
    shape = dimensions.values() if dimensions and dimensions.type == "INT" else [len(matrix)]
    if len(shape) == 1:
        shape.append(1)
    if len(shape) != 2 or None in shape or shape[0] < 1 or shape[0] * shape[1] != len(matrix):
        raise FormatError(
            f"{name} has {len(matrix):,} numbers with the dimensions {shape!r:.60}. Plans are a "
            "matrix with a row for each node."
        )
    return shape[0], shape[1]


def _names_of(matrix: RValue, n_rows: int, n_columns: int) -> tuple[list[str], list[str]]:
    """Those of the rows and of the columns; none where they are not all there."""

    def texts(names: RValue | None, length: int) -> list[str]:
        if names is None or names.type != "STR" or len(names) != length:
            return []
        return [name or "" for name in names.values()]

    both = matrix.attribute("dimnames")
    listed = [] if both is None else both.items()
    of_rows = listed[0] if listed else matrix.attribute("names")
    return texts(of_rows, n_rows), texts(listed[1] if len(listed) > 1 else None, n_columns)


def _redist_references(names: list[str], weights: RValue | None) -> set[int]:
    """Their columns. redist names only those, and gives them no weight.

    Users may name the samples too, and a year for a name is told by coming first.
    """
    given = weights.values() if weights is not None and weights.is_numeric else []
    weightless = {column for column, weight in enumerate(given) if weight == 0}
    named = {column for column, name in enumerate(names) if name}
    leading = set(itertools.takewhile((named & weightless).__contains__, itertools.count()))
    known = {names[column] for column in leading}
    possible = named & weightless if given else named
    has_blanks = len(named) < len(names)
    return leading | {
        column
        for column in possible
        if names[column] in known or (has_blanks and not is_plain_numeral(names[column]))
    }


def _draws_of(plans: RValue, n_plans: int, name: str) -> tuple[list[str], list[Any]]:
    """The name and the chain of each column of the matrix, as far as the table tells them.

    The levels of `draw` are in the matrix's order, however the table's rows were sorted.
    """
    draw, chain = map(plans.columns().get, ["draw", "chain"])
    chains = chain.values() if chain is not None and chain.is_atomic else []
    if draw is not None and draw.type in ("INT", "REAL") and len(chains) in (0, len(draw)):
        codes = np.ma.getdata(draw.numbers())
        _, first_rows = np.unique(codes, return_index=True)
        if len(first_rows) != n_plans:  # each chain may count its draws from 1
            pairs = list(zip(codes.tolist(), chains or itertools.repeat(None), strict=False))
            first_rows = np.flatnonzero(list(map(operator.ne, pairs, [None, *pairs])))
        if len(first_rows) == n_plans:
            names = draw.values()
            of_plans = [chains[row] for row in first_rows] if chains else []
            return [as_text(names[row]) for row in first_rows], of_plans
    if len(set(chains) - {None}) > 1:
        raise FormatError(
            f"The draws of {name} do not match its matrix, so its chains cannot be told apart.",
            remedy="Save the plans as redist made them, or each chain's matrix on its own.",
        )
    return [], []


def _chains_of(matrix: RValue, n_plans: int, name: str) -> list[Any]:
    """That of each column of a bare matrix, if it says."""
    chain = matrix.attribute("chain")
    if chain is None:
        return []
    if not chain.is_atomic or len(chain) != n_plans:
        raise FormatError(
            f"The attribute 'chain' of {name} does not have a value for each of its {n_plans:,} "
            "columns.",
            remedy="Give it one for each, or remove it.",
        )
    return chain.values()

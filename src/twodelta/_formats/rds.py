"""R's .rds and .rda: a redist_plans, or a plain matrix with a row for each node."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from twodelta._formats import headings
from twodelta._formats.content import Content
from twodelta._formats.ensemble import Ensemble
from twodelta._formats.options import ReadSettings
from twodelta._formats.parsed import Findings, ParsedEnsemble
from twodelta._frames.batches import PlanBatch
from twodelta._frames.labels import to_labels
from twodelta._frames.memory import Labels, rows_per_batch
from twodelta._io import r_data
from twodelta._io.r_data import RValue
from twodelta._matching.ids import texts_of
from twodelta._matching.nodes import rows_of_nodes
from twodelta._model.runs import new_run
from twodelta._model.weights import as_weights
from twodelta._warn import warn
from twodelta.errors import FormatError, PlanError

_SETTINGS = "algorithm", "resampled", "ndists", "compactness", "n_eff", "version"
_OWN_COLUMNS = {"draw", "district", "chain", "total_pop"}


def recognises(content: Content) -> bool:
    return r_data.recognises(content.start(r_data.MAGIC_BYTES))


def read(content: Content, settings: ReadSettings) -> Ensemble:
    name, findings = content.name, Findings(content.name)
    found = _plans_among(r_data.read_objects(content.chunks(), name), name)
    is_redist = found.inherits("redist_plans")
    matrix = _RMatrix(found.attribute("plans") if is_redist else found, findings, settings)
    names = matrix.plan_names
    if of_ids := headings.matching(headings.IDS, names):
        raise FormatError(
            f"The column {names[of_ids[0]]!r} of {name} is not a plan.",
            remedy="Make it the matrix's row names.",
        )
    draws = _draws_of(found, matrix.n_plans, name) if is_redist else None
    if draws is not None and not names:
        names = draws.names
    references = _references_among(names, found if is_redist else None)
    for column, reference in references.items():
        if reference in findings.references:
            raise FormatError(f"{name} has two references called {reference!r:.60}.")
        findings.references[reference] = matrix.plans(np.array([column]))[0]
    samples = np.setdiff1d(np.arange(matrix.n_plans), list(references))
    if is_redist:
        _note_redist(found, draws, samples, findings)
    elif any(names) and not references and not headings.numbered_plans(names):
        findings.leave_behind(f"the plans' names, such as {names[samples[0]]!r:.40}")
    return ParsedEnsemble(
        findings, matrix.batches(samples), n_samples=len(samples), n_nodes=matrix.n_nodes
    )


def _plans_among(objects: dict[str, RValue], name: str) -> RValue:
    candidates = [key for key, each in objects.items() if each.inherits("redist_plans")]
    numeric = [key for key, each in objects.items() if each.is_numeric]
    candidates = candidates or [key for key in numeric if objects[key].attribute("dim")]
    if not candidates and len(objects) == 1:
        candidates = numeric
    if not candidates and any(each.inherits("redist_map") for each in objects.values()):
        raise FormatError(
            f"{name} holds a map, not plans.", remedy="A graph is given with `graph=`."
        )
    return r_data.the_only(objects, candidates, name, "redist_plans or matrix of numbers")


class _RMatrix:
    """R keeps a matrix column by column, and so plan by plan. A vector is one plan."""

    def __init__(self, matrix: RValue | None, findings: Findings, settings: ReadSettings) -> None:
        self._name = findings.name
        if matrix is None or not matrix.is_numeric:
            raise FormatError(f"The redist_plans in {self._name} has lost its matrix of plans.")
        n_rows, self.n_plans = _shape_of(matrix, self._name)
        self._values = matrix.numbers().reshape(self.n_plans, n_rows)
        self._unassigned = settings.unassigned
        self._labels = findings.label_parser(settings.unassigned)
        self._row_names, self.plan_names = _names_of(matrix, n_rows, self.n_plans)
        self._rows: Sequence[int] = range(n_rows)
        if _are_ids(self._name, self._row_names, settings):
            self._rows = rows_of_nodes(
                settings.nodes, self._row_names, self._districts_of_rows(), self._labels
            )
            findings.ids = [self._row_names[row] for row in self._rows]
        self.n_nodes = len(self._rows)

    def _districts_of_rows(self) -> list[str | None]:
        """None for a row to which no plan gives one."""
        values = np.ma.getdata(self._values)  # in which an integer NA is the lowest integer
        has_district = np.zeros(values.shape[1], bool)
        with np.errstate(invalid="ignore"):  # R's NA is a NaN that signals
            for plan in values:
                has_district |= (plan >= 0) & (plan != self._unassigned)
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
        size = rows_per_batch(self.n_nodes)
        for start in range(0, len(columns), size):
            yield PlanBatch.of(self.plans(columns[start : start + size]))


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


def _are_ids(name: str, row_names: list[str], settings: ReadSettings) -> bool:
    """Row names that just count from 1 are R's own, unless the graph has those ids."""
    if row_names != [str(row + 1) for row in range(len(row_names))]:
        return True
    if not row_names or settings.graph is None:
        return False
    node_ids = texts_of(settings.graph, "id")
    if settings.key or set(node_ids) != set(row_names):
        return bool(settings.key)
    if node_ids != row_names:
        warn(
            f"The row names of {name} count from 1, and the graph's ids are the same numbers in "
            "another order. They are joined on id. If they only number the rows, save unname(x)."
        )
    return True


def _references_among(names: list[str], redist: RValue | None) -> dict[int, str]:
    """By column. redist names its references, and leaves its samples blank or numbers them."""
    numbered = set(headings.numbered_plans(names))
    named = {column: name for column, name in enumerate(names) if name and column not in numbered}
    if redist is None:
        return named if len(named) < len(names) else {}
    # One that is called 2020 looks like a sample, but it comes first and has no weight.
    weights = redist.attribute("wgt")
    if weights is not None and weights.is_numeric:
        for column, (name, weight) in enumerate(zip(names, weights.values(), strict=False)):
            if not name or weight != 0:
                break
            named[column] = name
    return dict(sorted(named.items()))


class _Draws:
    """What the table of a redist_plans says of each column of its matrix."""

    def __init__(self, draw: RValue, first_rows: NDArray[np.intp], chain: RValue | None) -> None:
        all_names = draw.values()
        self.names = [str(all_names[row]) for row in first_rows]
        self.chains: list[Any] | None = None
        if chain is not None and chain.is_atomic and len(chain) == len(draw):
            all_chains = chain.values()
            self.chains = [all_chains[row] for row in first_rows]


def _draws_of(plans: RValue, n_plans: int, name: str) -> _Draws | None:
    """The levels of `draw` are in the matrix's order, however the table's rows were sorted."""
    columns = plans.columns()
    draw = columns.get("draw")
    if draw is not None and draw.type in ("INT", "REAL"):
        codes = np.ma.getdata(draw.numbers())
        _, first_rows = np.unique(codes, return_index=True)
        if len(first_rows) != n_plans:  # each chain may count its draws from 1
            first_rows = np.flatnonzero(np.diff(codes, prepend=0))
        if len(first_rows) == n_plans:
            return _Draws(draw, first_rows, columns.get("chain"))
    if "chain" in columns:
        warn(f"The draws of {name} do not match its matrix, so its chains are read as one run.")
    return None


def _note_redist(
    plans: RValue, draws: _Draws | None, samples: NDArray[np.int64], findings: Findings
) -> None:
    findings.metadata = {"redist": plans.scalars(_SETTINGS)}
    for heading in plans.columns().keys() - _OWN_COLUMNS:
        findings.leave_behind(f"the table's column {heading!r:.40}")
    if draws is not None and draws.chains is not None:
        chains = [draws.chains[column] for column in samples]
        for start, chain in enumerate(chains):
            if start == 0 or chain != chains[start - 1]:
                findings.runs.append(new_run({"chain": chain}) | {"start": start})
    # After resampling the plans count equally, though wgt still has the weights from before.
    weights = plans.attribute("wgt")
    if (
        findings.metadata["redist"].get("resampled") is False
        and weights is not None
        and weights.is_numeric
    ):
        if len(samples) and len(weights) <= samples[-1]:
            raise FormatError(f"{findings.name} has {len(weights):,} weights, and more plans.")
        findings.weights.add_checked(as_weights(weights.numbers()[samples]))

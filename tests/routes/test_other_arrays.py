"""Tables and arrays of other libraries than NumPy and pandas."""

import numpy as np
import pytest

import twodelta
from twodelta import PlanError, scores

PLANS = [[1, 1, 2, 2], [1, 2, 2, 2], [1, 1, 1, 2]]
BACKWARDS = dict(zip("dcba", np.array(PLANS).T[::-1].tolist(), strict=True))


class OnlyAnArray:
    def __init__(self, values):
        self._values = np.array(values)

    def __array__(self, dtype=None, copy=None):
        return self._values


@pytest.fixture(params=["polars", "arrow", "batch"])
def frame_of(request):
    if request.param == "polars":
        return pytest.importorskip("polars").DataFrame
    pyarrow = pytest.importorskip("pyarrow")
    return pyarrow.table if request.param == "arrow" else pyarrow.record_batch


@pytest.fixture(params=["load", "runs", "save", "write_many", "score"])
def taken(request, tmp_path, graph_of):
    """The plans, as one route has understood them."""
    graph, path = graph_of("abcd", bit=[1, 2, 4, 8]), tmp_path / "a.bendl"

    def taken(plans):
        if request.param == "score":
            bits = twodelta.score(plans, {"bits": scores.Tally("bit")}, graph=graph)["bits"]
            return [[2 - (row[0] >> node & 1) for node in range(4)] for row in bits.tolist()]
        if request.param == "save":
            twodelta.save(path, plans, graph=graph)
        elif request.param == "write_many":
            with twodelta.open(path, "w", graph=graph) as out:
                out.write_many(plans)
        else:
            return twodelta.load(
                [plans] if request.param == "runs" else plans, graph=graph
            ).tolist()
        return twodelta.load(path).tolist()

    return taken


def test_a_table_is_joined_on_its_column_names(taken, frame_of):
    assert taken(frame_of(BACKWARDS)) == PLANS


def test_a_column_that_is_no_node_is_refused(taken, frame_of):
    with pytest.raises(PlanError, match="'draw'"):
        taken(frame_of({"draw": [1, 2, 3], **BACKWARDS}))


def test_the_names_that_polars_makes_up_are_positions(taken):
    assert taken(pytest.importorskip("polars").DataFrame(PLANS, orient="row")) == PLANS


def test_polars_structs_are_plans_by_id(taken):
    assert taken(pytest.importorskip("polars").DataFrame(BACKWARDS).to_struct()) == PLANS


def test_the_index_that_arrow_keeps_for_pandas_is_no_node(taken):
    pandas, pyarrow = pytest.importorskip("pandas"), pytest.importorskip("pyarrow")
    assert taken(pyarrow.table(pandas.DataFrame(BACKWARDS, index=[9, 4, 7]))) == PLANS


def test_the_array_protocol_is_enough(taken):
    assert taken(OnlyAnArray(PLANS)) == PLANS


def test_a_table_may_have_names_and_gaps(tmp_path, frame_of):
    frame = frame_of({"a": ["N", "S"], "b": ["S", None]})
    twodelta.save(tmp_path / "a.bendl", frame, unassigned=9)
    with twodelta.open(tmp_path / "a.bendl") as plans:
        assert (plans[:].tolist(), plans.label_names[:2]) == ([[0, 1], [1, 9]], ["N", "S"])


def test_a_column_of_polars_is_one_plan():
    polars = pytest.importorskip("polars")
    assert twodelta.load(polars.Series(PLANS[0])).tolist() == PLANS[:1]
    assert twodelta.load(polars.Series(PLANS)).tolist() == PLANS


def test_a_reader_cannot_be_viewed_without_a_copy(tmp_path):
    twodelta.save(tmp_path / "a.ben", PLANS)
    with twodelta.open(tmp_path / "a.ben") as plans:
        assert np.asarray(plans).tolist() == PLANS
        with pytest.raises(ValueError, match="copy=False"):
            plans.__array__(copy=False)

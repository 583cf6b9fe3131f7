"""A sampler's columns are int64 or float64, as their first value is, and nothing is rounded."""

import io
from decimal import Decimal
from fractions import Fraction
from pathlib import Path

import chains
import numpy as np
import pytest

import twodelta
from twodelta import PlanError, TwoDeltaWarning

PLANS = chains.chain(8, 12)
GRAPH = chains.path_graph(12)
FLOATS = [1.0, -0.0, np.nan, np.inf, -np.inf, 5e-324, 0.1, 2.0**70]
N_BEFORE = [1, 20]  # the first few values of a column take the slow way, and later ones the quick


def stored(source, **options):
    with twodelta.open(source, **options) as plans:
        return plans.columns["x"]


def assert_same(found, expected):
    expected = np.array(expected)
    assert (found.dtype, found.tobytes()) == (expected.dtype, expected.tobytes())


def written(job):
    with twodelta.open(file := io.BytesIO(), "w", container="bendl") as out:
        job(out)
    return stored(io.BytesIO(file.getvalue()))


def write_each(out, values):
    for value in values:
        out.write(PLANS[0], columns={"x": value})


def move_each(out, values):
    write_each(out, values[:1])
    for value in values[1:]:
        out.write_moves([0], [1], columns={"x": value})


def repeat(out, values):
    write_each(out, values[:1])
    out.repeat(len(values) - 1, columns={"x": values[1:]})


ROUTES = [
    write_each,
    move_each,
    repeat,
    lambda out, values: out.write_many(PLANS[: len(values)], columns={"x": values}),
    lambda out, values: out.write_many(list(PLANS[: len(values)]), columns={"x": values}),
    lambda out, values: out.write_many(iter(PLANS[: len(values)]), columns={"x": values}),
]


@pytest.mark.parametrize("route", ROUTES)
def test_the_first_value_settles_the_type(route):
    for given, expected in [
        (FLOATS, FLOATS),
        (np.array(FLOATS, ">f8"), FLOATS),
        (np.array([0.1, 3], np.float32), [13421773 / 2**27, 3.0]),
        ([0.5, 2**60, True, -3], [0.5, 2.0**60, 1.0, -3.0]),
        ([2**53 + 1, 3.0, np.True_], [2**53 + 1, 3, 1]),
        (np.array([True, False]), [1, 0]),
    ]:
        assert_same(written(lambda out, given=given: route(out, given)), expected)


@pytest.mark.parametrize("route", ROUTES)
def test_no_route_rounds(route):
    with pytest.raises(PlanError, match=r"'x' holds integers.* 0\.5 is not.*first value a float"):
        written(lambda out: route(out, [1, 2, 0.5]))
    with pytest.raises(PlanError, match="'x' has the integer 9007199254740993 among floats"):
        written(lambda out: route(out, [0.5, 2, 2**53 + 1]))


@pytest.mark.parametrize("n_before", N_BEFORE)
@pytest.mark.parametrize("first", [0, 0.0])
def test_scalars_of_any_width_are_exact(first, n_before):
    types = [*(np.dtype(code).type for code in "?bBhHiIlLqQefdg"), int, bool, float, Fraction]
    given = [each(1) for each in types] + [-(2**63), np.uint64(2**62), -(2**53)]
    expected = [first] * n_before + [1] * len(types) + [-(2**63), 2**62, -(2**53)]
    assert_same(written(lambda out: write_each(out, [first] * n_before + given)), expected)


NO_NUMBERS = [None, "1", 1j, Decimal(1), np.timedelta64(1, "ns"), np.ma.masked, Fraction(1, 3)]
TOO_LARGE = [2**63, -(2**63) - 1, np.uint64(2**64 - 1), 10**400]


@pytest.mark.parametrize("n_before", N_BEFORE)
@pytest.mark.parametrize(
    ("good", "bad"),
    [
        (7, [0.5, np.float32(0.5), np.float16(0.5), np.nan, np.inf, -np.inf, 2.0**63]),
        (0.5, [2**53 + 1, -(2**53) - 1, np.int64(2**63 - 1), np.array([2**53 + 1])]),
    ],
)
def test_a_refused_value_leaves_nothing(good, bad, n_before):
    def job(out):
        write_each(out, [good] * n_before)
        for value in [*bad, *NO_NUMBERS, *TOO_LARGE]:
            with pytest.raises(PlanError, match="column 'x'"):
                write_each(out, [value])
        write_each(out, [good])

    assert_same(written(job), [good] * (n_before + 1))


@pytest.mark.skipif(np.finfo(np.longdouble).nmant <= 52, reason="it is a float64 here")
def test_a_wider_float_is_not_rounded():
    with pytest.raises(PlanError, match=r"To round it, give its float\(\)"):
        written(lambda out: write_each(out, [np.longdouble(1) / 3]))


def test_later_writes_are_held_to_the_same_rules(tmp_path):
    with twodelta.open(tmp_path / "a.bendl", "w") as out:
        for i in range(20):
            out.write(PLANS[0], columns={"x": i, "y": 0.5}, weight=i)
        for weight in -1.0, -1, np.nan, np.inf, np.float32(-1), True, None:
            with pytest.raises(PlanError, match="weight"):
                out.write(PLANS[0], columns={"x": 0, "y": 0.5}, weight=weight)
        for columns in None, {"x": 0}, {"x": 0, "z": 0.5}, {"x": 0, "y": 0.5, "z": 0}:
            with pytest.raises(PlanError, match="same columns"):
                out.write(PLANS[0], columns=columns, weight=1.0)
        out.repeat(2, columns={"y": 3, "x": 4}, weight=np.float32(0.25))
    with twodelta.open(tmp_path / "a.bendl") as plans:
        assert_same(plans.columns["x"], [*range(20), 4, 4])
        assert_same(plans.columns["y"], [0.5] * 20 + [3, 3])
        assert_same(plans.weights, [*range(20), 0.25, 0.25])


@pytest.mark.parametrize(("refused", "accepted"), [(1, 0.5), (0.5, 1)])
def test_a_refused_plan_settles_nothing_even_if_the_file_is_closed(tmp_path, refused, accepted):
    for mode in "wa":
        with twodelta.open(tmp_path / "a.bendl", mode) as out:
            with pytest.raises(PlanError):
                out.write([-1], columns={"x": refused})
            write_each(out, [accepted] if mode == "a" else [])
    assert_same(stored(tmp_path / "a.bendl"), [accepted])


def test_long_columns_come_back_whole_after_refusals_across_pieces():
    values = np.random.default_rng(0).random(150_000)

    def job(out):
        write_each(out, values[:66_000].tolist())
        with pytest.raises(PlanError):
            out.write_many(np.full((140_000, 12), -1), columns={"x": 9.0})
        out.repeat(84_000, columns={"x": values[66_000:]})
        out.repeat(200_000, columns={"x": 0.25})

    assert_same(written(job), np.append(values, [0.25] * 200_000))


def test_data_frames_keep_their_types_and_a_gap_is_no_nan():
    pandas, arrow = pytest.importorskip("pandas"), pytest.importorskip("pyarrow")
    frame = pandas.DataFrame({"n": [1, 2], "x": [0.5, 2]}, index=[1, 0])
    assert_same(written(lambda out: out.write_many(PLANS[:2], columns=frame)), [2, 0.5])
    for values in pandas.Series([2**53 + 1, None], dtype="Int64"), arrow.array([1, None]):
        with pytest.raises(PlanError, match="column 'x'"):
            twodelta.save(io.BytesIO(), PLANS[:2], container="bendl", columns={"x": values})


@pytest.fixture(params=["bendl", "tda"])
def path(request, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    twodelta.save(path := Path(f"a.{request.param}"), PLANS, graph=GRAPH, columns={"x": FLOATS})
    return path


def test_they_are_no_saved_score(path):
    other = GRAPH | {"nodes": [node | {"pop": 0} for node in GRAPH["nodes"]]}
    twodelta.convert(path, "b.tda", graph=other, key="id", relabel="first-seen", select=[6, 2, 2])
    assert_same(stored("b.tda"), [0.1, np.nan, np.nan])
    with twodelta.open(path, "a") as out, pytest.raises(PlanError, match="have the column 'x'"):
        out.write(PLANS[0])


def test_a_resumed_and_killed_run_keeps_its_floats(path):
    killed = Path(f"killed{path.suffix}")
    with twodelta.open(path, "a") as out:
        write_each(out, [3, 0.75])
        out.flush()
        killed.write_bytes(path.read_bytes())
    with pytest.warns(TwoDeltaWarning):
        assert_same(stored(killed), [*FLOATS, 3, 0.75])
    for each in path, killed:
        with twodelta.open(each, "a") as out:
            write_each(out, [4])
        assert_same(stored(each), [*FLOATS, 3, 0.75, 4])


def test_a_join_with_integers_has_floats_or_is_refused(path):
    twodelta.save("b.bendl", PLANS[:2], graph=GRAPH, columns={"x": [7, 2**53 + 1]})
    twodelta.convert(["b.bendl", path], "c.bendl", select=slice(1))
    assert_same(stored("c.bendl"), [7.0])
    with pytest.raises(PlanError, match=r"'x' of b\.bendl has the integer 9007199254740993"):
        twodelta.convert(["b.bendl", path], "d.bendl")
    assert not Path("d.bendl").exists()

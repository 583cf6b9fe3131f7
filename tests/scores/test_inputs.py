"""Sources, options, graphs with gaps, and a user's own scores."""

import io
import subprocess
import sys

import numpy as np
import pytest
from chains import chain, encoded, write
from scoring import EVERY, assert_same_bits

import twodelta
from twodelta import FormatError, PlanError, scores
from twodelta._frames import memory

CUTS = {"cuts": scores.CutEdges()}
PLANS = chain(200)


@pytest.fixture(scope="module")
def expected(graph):
    return twodelta.score(PLANS, EVERY, graph=graph)


@pytest.mark.parametrize("name", ["a.jsonl", "a.jsonl.gz", "a.npy", "a.chain", "a.xben"])
def test_any_format_scores_as_the_array_does(graph, expected, tmp_path, name):
    twodelta.save(tmp_path / name, PLANS)
    assert_same_bits(twodelta.score(tmp_path / name, EVERY, graph=graph), expected)


def test_a_reader_a_file_object_and_a_generator(graph, expected, tmp_path):
    with twodelta.open(write(tmp_path / "a.bendl", PLANS, graph=graph)) as reader:
        assert_same_bits(twodelta.score(reader, EVERY), expected)
        twodelta.save(
            tmp_path / "a.bendl", PLANS[::-1], graph=graph, node_order="file", overwrite=True
        )
        assert_same_bits(twodelta.score(reader, EVERY), expected)
    assert_same_bits(twodelta.score(io.BytesIO(encoded(PLANS)), EVERY, graph=graph), expected)
    assert_same_bits(twodelta.score((row for row in PLANS), EVERY, graph=graph), expected)


def test_a_bundle_is_joined_on_id_to_a_graph_in_another_order(network, expected, tmp_path):
    backwards = type(network)()
    backwards.add_nodes_from(list(network.nodes(data=True))[::-1])
    backwards.add_edges_from(network.edges(data=True))
    twodelta.save(tmp_path / "a.bendl", PLANS, graph=network)
    assert_same_bits(twodelta.score(tmp_path / "a.bendl", EVERY, graph=backwards), expected)
    twodelta.save(tmp_path / "b.bendl", PLANS[:, ::-1], graph=backwards)
    runs = [tmp_path / name for name in ("a.bendl", "b.bendl", "a.bendl")]
    for run in twodelta.score(runs, EVERY).runs:
        assert_same_bits(run, expected)


@pytest.mark.parametrize(("burn_in", "thin"), [(0, 1), (7, 3), (60, 1)])
def test_runs_listed_or_joined_are_each_thinned(graph, expected, tmp_path, burn_in, thin):
    options = {"burn_in": burn_in, "thin": thin}
    runs = [write(tmp_path / "a.ben", PLANS[:50]), PLANS[:0], PLANS[50:]]
    twodelta.convert(runs, tmp_path / "joined.bendl", graph=graph, node_order="file")
    kept = [list(each[burn_in::thin]) for each in (range(50), range(0), range(50, 200))]
    rows = kept[0] + kept[2]
    listed = twodelta.score(runs, EVERY, graph=graph, node_order="file", **options)
    joined = twodelta.score(tmp_path / "joined.bendl", EVERY, **options)
    for table in listed, joined:
        assert_same_bits(table, {name: values[rows] for name, values in expected.items()})
        assert table.runs[-1]["cuts"].tolist() == expected["cuts"][kept[2]].tolist()
    assert [run.n_samples for run in listed.runs] == list(map(len, kept))
    assert listed.samples.tolist() == kept[0] + [row - 50 for row in kept[2]]
    assert joined.samples.tolist() == listed.samples.tolist()


def test_a_long_repeat_has_a_row_for_each_sample(graph, tmp_path):
    with twodelta.open(tmp_path / "a.ben", "w") as out:
        out.write(PLANS[0])
        out.repeat(70_000)
        out.write(PLANS[9])
    cuts = twodelta.score(tmp_path / "a.ben", CUTS, graph=graph)["cuts"]
    first, last = twodelta.score(PLANS[[0, 9]], CUTS, graph=graph)["cuts"]
    assert first != last
    assert cuts.tolist() == [first] * 70_001 + [last]


def test_the_labels_are_those_of_the_whole_source(graph, long_file):
    for select in None, slice(10):
        table = twodelta.score(long_file, {"vap": scores.Tally("VAP")}, graph=graph, select=select)
        assert table.districts.tolist() == [0, 1, 2, 3, 4, 5, 77]
        assert np.flatnonzero(table["vap"][:, -1]).tolist() == (
            [] if select else [9000, 9001, 9002]
        )


def test_districts_may_add_labels_but_not_drop_them(graph, long_file):
    table = twodelta.score(PLANS, {"vap": scores.Tally("VAP")}, graph=graph, districts=range(9))
    assert table["vap"].any(axis=0).tolist() == [True] * 6 + [False] * 3
    with pytest.raises(PlanError, match="has the label 77, which is not among the districts"):
        twodelta.score(long_file, CUTS, graph=graph, districts=range(6))


@pytest.mark.parametrize("workers", [1, 2])
def test_damage_anywhere_gives_no_result(graph, container, tmp_path, workers):
    options = {"level": 0} if container == "xben" else {}  # a small dictionary is quick to set up
    if container == "tda":  # with no columns, which nothing here would read
        links = [{"source": graph.ids[u], "target": graph.ids[v]} for u, v in graph.edges]
        options = {"graph": {"nodes": [{"id": id_} for id_ in graph.ids], "links": links}}
    data = write(path := tmp_path / f"a.{container}", PLANS[:30], **options).read_bytes()
    whole = twodelta.score(path, CUTS, graph=graph)["cuts"].tolist()
    n_refused = 0
    for at in range(0, len(data), 3):
        path.write_bytes(data[:at] + bytes([data[at] ^ 4]) + data[at + 1 :])
        try:
            plans = twodelta.load(path, graph=graph)
        except FormatError:
            n_refused += 1
            with pytest.raises(FormatError):
                twodelta.score(path, CUTS, graph=graph, workers=workers)
        else:
            u, v = graph.edges.T
            cuts = twodelta.score(path, CUTS, graph=graph, workers=workers)["cuts"].tolist()
            assert cuts == (plans[:, u] != plans[:, v]).sum(axis=1).tolist()
            assert container == "ben" or cuts == whole
    assert n_refused > 50


def test_a_torn_file_is_scored_only_with_recover(graph, expected, tmp_path):
    (path := tmp_path / "a.ben").write_bytes(encoded(PLANS)[:-1])
    with pytest.raises(twodelta.TruncatedError):
        twodelta.score(path, CUTS, graph=graph)
    with pytest.warns(twodelta.TwoDeltaWarning) as caught:
        cuts = twodelta.score(path, CUTS, graph=graph, recover=True)["cuts"]
    assert sum("Only those are read" in str(each.message) for each in caught) == 1
    assert len(cuts) > 190
    assert cuts.tolist() == expected["cuts"][: len(cuts)].tolist()


def test_a_run_still_being_written_is_scored_as_it_stands(graph, expected, tmp_path):
    with twodelta.open(tmp_path / "a.ben", "w") as out:
        out.write_many(PLANS)
        out.flush()
        assert_same_bits(twodelta.score(tmp_path / "a.ben", EVERY, graph=graph), expected)


def test_plans_of_other_lengths_are_named(graph, tmp_path):
    with pytest.raises(FormatError, match="has 149 nodes, but the graph has 150"):
        twodelta.score(PLANS[:, 1:], CUTS, graph=graph)
    ragged = encoded(PLANS[:2], variant="standard") + encoded([[1, 2]], variant="standard")[17:]
    (tmp_path / "a.ben").write_bytes(ragged)
    with pytest.raises(FormatError, match="has 2 nodes and the first has 150"):
        twodelta.score(tmp_path / "a.ben", CUTS, graph=graph)
    with pytest.raises(FormatError, match="has 2 nodes and the first has 150"):
        twodelta.score(tmp_path / "a.ben", {"x": scores.OfPlans(lambda plans: plans[:, 0])})
    with pytest.raises(FormatError, match="have 2 nodes, but those of the plans given have 150"):
        twodelta.score([PLANS, [[1, 2]]], {"x": scores.OfPlans(np.ravel)})


def unread():
    """Plans that fail the test if they are asked for."""
    yield pytest.fail("The work began.")


@pytest.fixture
def gappy(network):
    graph = network.copy()
    del graph.nodes["n7919"]["VAP"], graph.nodes["n0"]["boundary_perim"]
    del graph.edges["n0", "n7919"]["shared_perim"]
    graph.nodes["n0"].update(COUNTY=None, FD=float("inf"), D="1,2", POP=2**62)
    graph.nodes["n7919"]["COUNTY"] = ""
    return graph


@pytest.mark.parametrize(
    ("score", "error", "message"),
    [
        (scores.Tally("bvap"), KeyError, "no column 'bvap'. Did you mean 'BVAP'"),
        (scores.Tally("VAP"), FormatError, "1 of 150 nodes, such as node 'n7919'.*fill="),
        (scores.CutEdges(weight="len"), KeyError, "no edge column 'len'"),
        (
            scores.CutEdges(weight="shared_perim"),
            FormatError,
            "edge from node 'n0' to node 'n7919'",
        ),
        (scores.PolsbyPopper(), FormatError, "'boundary_perim' has no value for 1 of 150"),
        (scores.Splits("COUNTY"), FormatError, "2 of 150 nodes.*fill={'COUNTY': None}"),
        (scores.Tally("FD"), FormatError, "infinite at node 'n0'"),
        (scores.Seats("D", "R"), FormatError, "not all numbers.*node 'n0' has '1,2'"),
        (scores.Tally("POP"), FormatError, r"over the limit of 2\^60"),
    ],
)
def test_a_bad_column_is_named_before_the_work_starts(gappy, score, error, message):
    with pytest.raises(error, match=message):
        twodelta.score(unread(), {"x": score}, graph=gappy)


def test_fill_settles_missing_values(gappy):
    plan = [[1, 2] + [3] * 148]
    chosen = {"vap": scores.Tally("VAP"), "splits": scores.Splits("COUNTY")}
    chosen["pieces"] = scores.Pieces("COUNTY")
    found = {}
    for county in None, "elsewhere", "c0":
        table = twodelta.score(plan, chosen, graph=gappy, fill={"VAP": 2.5, "COUNTY": county})
        found[county] = table["splits"][0], table["pieces"][0]
    assert table["vap"][0, 1] == 2.5
    assert found == {None: (0, 9), "elsewhere": (1, 11), "c0": (1, 11)}


@pytest.mark.parametrize(
    ("chosen", "options", "error", "message"),
    [
        ({}, {}, TypeError, "maps names to scores"),
        ({"x": scores.CutEdges}, {}, TypeError, "is a class. Call it"),
        ({"x": len}, {}, TypeError, "Wrap a function in OfPlans"),
        (CUTS, {"workers": 0}, ValueError, "workers must be"),
        (CUTS, {"districts": 13}, ValueError, r"such as range\(1, 14\)"),
        (CUTS, {"select": "all"}, TypeError, "select must be"),
        (CUTS, {"fill": 0}, TypeError, "fill is a mapping"),
        (CUTS, {"fill": {"vap": 0}}, KeyError, "fill names 'vap'"),
        (CUTS, {"threads": 2}, TypeError, "argument 'threads'"),
    ],
)
def test_a_bad_call_is_refused_before_the_work_starts(graph, chosen, options, error, message):
    with pytest.raises(error, match=message):
        twodelta.score(unread(), chosen, **{"graph": graph} | options)


def test_a_table_that_cannot_fit_is_refused(graph, tmp_path):
    with twodelta.open(tmp_path / "a.ben", "w") as out:
        out.write(PLANS[0])
        out.repeat(10**9)
    chosen = {"never": scores.OfPlans(pytest.fail)} | EVERY
    with pytest.raises(twodelta.TooLargeError, match=r"Use scores\.summarize.*with thin="):
        twodelta.score(tmp_path / "a.ben", chosen, graph=graph, districts=range(1000))


def test_a_table_needs_room_for_a_reordered_copy_and_for_a_wide_score_of_yours(graph, monkeypatch):
    plans, options = PLANS[:10], {"graph": graph, "districts": range(100)}
    monkeypatch.setattr(memory, "fits", lambda n_bytes: n_bytes <= 10 * 100 * (8 + 1))
    one, mine = {"x": scores.Tally("POP")}, {"mine": scores.OfTallies(np.negative, "POP")}
    for chosen in one, mine:
        twodelta.score(plans, chosen, **options)
        with pytest.raises(twodelta.TooLargeError, match="These scores of 10 samples"):
            twodelta.score(plans, chosen, select=[1, 0, *range(2, 10)], **options)


def test_too_many_labels_for_the_nodes_are_refused():
    with pytest.raises(twodelta.TooLargeError, match="65,536 labels times 300,000 nodes"):
        twodelta.score([np.arange(300_000) % 65536], {"x": scores.OfPlans(np.ravel)})


def test_own_scores_get_plans_or_tallies(graph, expected):
    chosen = {
        "together": scores.OfPlans(lambda plans: plans[:, 3] == plans[:, 99]),
        "corner": scores.OfPlans(lambda plans: [int(plan[0]) for plan in plans]),
        "share": scores.OfTallies(lambda part, whole: part / np.maximum(whole, 1), "BVAP", "VAP"),
    }
    table = twodelta.score(PLANS, chosen, graph=graph)
    assert table["together"].tolist() == (PLANS[:, 3] == PLANS[:, 99]).tolist()
    assert table["corner"].tolist() == PLANS[:, 0].tolist()
    assert np.array_equal(table["share"], np.nan_to_num(expected["share"]))
    assert twodelta.score(PLANS, {"x": chosen["corner"]})["x"].tolist() == PLANS[:, 0].tolist()


@pytest.mark.parametrize(
    ("function", "error", "message"),
    [
        (lambda plans: plans.sum(), ValueError, r"'x' gave the shape \(\)"),
        (lambda plans: plans[:, 0].astype(str), TypeError, "not numbers"),
        (lambda plans: plans.fill(0), ValueError, "read-only"),
        (lambda plans: plans[:, 0] * (1 if len(plans) > 1000 else 0.5), TypeError, "one type"),
    ],
)
def test_an_own_score_that_misbehaves_is_named(long_file, function, error, message):
    with pytest.raises(error, match=message):
        twodelta.score(long_file, {"x": scores.OfPlans(function)})


def test_the_modules_load_on_first_use_and_name_a_missing_extra():
    program = """
import sys, twodelta
assert not {"twodelta.scores", "twodelta.integers"} & sys.modules.keys()
assert twodelta.score is twodelta.scores.score
assert twodelta.integers.encode and twodelta.bzip2.compress
assert not {"pandas", "matplotlib", "dask", "scipy", "pyarrow"} & sys.modules.keys()
sys.modules["matplotlib"] = None
twodelta.plots
"""
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert done.stderr.rstrip().endswith(
        "needs matplotlib. Install it with: pip install 'twodelta[plot]'"
    )


@pytest.mark.filterwarnings("error")
def test_text_labels_are_scored_without_a_warning(tmp_path):
    (tmp_path / "a.jsonl").write_text('["N","S"]\n')
    table = twodelta.score(tmp_path / "a.jsonl", {"x": scores.OfPlans(lambda plans: plans[:, 1])})
    assert table["x"].tolist() == [1]

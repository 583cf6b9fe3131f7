import itertools
import json

import chains
import networkx
import numpy as np
import pytest
import runs
from runs import by_id, chain, gerrychain, grid

import twodelta
from twodelta import FormatError
from twodelta.gerrychain import record, replay


def facts(partition):
    return by_id(partition), partition["pop"], partition["cuts"]


@pytest.fixture(scope="module", params=["ben", "xben"])
def run(request, tmp_path_factory):
    path = tmp_path_factory.mktemp("replay") / "run.bendl"
    return path, [facts(p) for p in record(chain(), path, stream=request.param)]


def test_updaters_give_what_they_gave_live(run):
    path, live = run
    assert [facts(p) for p in replay(path, updaters=runs.UPDATERS)] == live
    assert [facts(p) for p in list(replay(path, updaters=runs.UPDATERS))[::-1]] == live[::-1]
    skipping = itertools.islice(replay(path, updaters=runs.UPDATERS), 5, None, 7)
    assert [facts(p) for p in skipping] == live[5::7]


@pytest.mark.parametrize(
    "select",
    [
        slice(10, None),
        slice(None, None, 7),
        slice(-3, None, -2),
        slice(99, None),
        [9, 2, 2, 3, -1],
        [],
        range(4, 9),
        np.array([3, 4], np.uint8),
        np.arange(40) % 3 > 0,
        -1,
    ],
)
def test_a_selection_is_what_numpy_would_pick(run, select):
    path, live = run
    expected = [live[i] for i in np.atleast_1d(np.arange(40)[select])]
    assert [facts(p) for p in replay(path, updaters=runs.UPDATERS, select=select)] == expected


@pytest.mark.parametrize(
    ("select", "error"),
    [([0, 40], IndexError), ([-41], IndexError), (0.5, TypeError), ([True], IndexError)],
)
def test_a_bad_selection_is_refused_at_the_call(run, select, error):
    with pytest.raises(error, match=r"40|not 0\.5"):
        replay(run[0], select=select)


def test_partitions_are_linked_as_a_chain_links_them(run):
    before = None
    for partition in replay(run[0]):
        if before is not None and by_id(before) != by_id(partition):
            assert partition.parent is before
            assert before.parent is None
        else:
            assert before is None or partition is before
        before = partition


def test_incremental_updaters_agree_with_fresh_ones_whatever_moves(tmp_path):
    graph, kind = grid(), gerrychain.GeographicPartition
    plans = chains.chain(80, len(graph), 4)
    plans[20:25] = 0  # districts vanish, and appear again
    plans[40:50] = np.random.default_rng(0).integers(0, 4, (10, len(graph)))
    path = chains.write(tmp_path / "run.ben", plans)
    for plan, ours in zip(
        plans, replay(path, graph=graph, partition_class=kind, node_order="file"), strict=True
    ):
        fresh = kind(graph, dict(zip(graph, plan.tolist(), strict=True)))
        assert by_id(ours) == by_id(fresh)
        assert ours.assignment_vector.tolist() == plan.tolist()
        assert ours.parts == fresh.parts
        for name in "perimeter", "area", "cut_edges":
            assert ours[name] == fresh[name]


def test_a_graph_in_another_order_is_matched_to_the_bundles_by_id(run):
    path, live = run
    other = grid(seed=1)
    other.add_nodes_from(other, extra=1)
    updaters = runs.UPDATERS | {"extra": gerrychain.updaters.Tally("extra")}
    partitions = list(replay(path, graph=other, updaters=updaters))
    assert [facts(p) for p in partitions] == live
    assert sum(partitions[-1]["extra"].values()) == 64
    with pytest.raises(FormatError, match="64 of the 64 ids"):
        replay(path, graph=grid(lambda x, y: (x, y)))


def test_a_bare_stream_needs_a_graph_that_fits(tmp_path):
    path = chains.write(tmp_path / "run.ben", [[1, 2]])
    with pytest.raises(ValueError, match=r"holds no graph.*graph="):
        replay(path)
    with pytest.raises(FormatError, match="has 2 nodes, but the graph has 64"):
        next(replay(path, graph=grid()))


@pytest.mark.parametrize(
    ("names", "message"),
    [
        (["a"], "only 1 labels have names"),
        (["a", "a"], "not distinct"),
        ([[], "a"], "not distinct"),
    ],
)
def test_names_that_do_not_fit_the_labels_are_refused(tmp_path, names, message):
    path = chains.write(tmp_path / "run.bendl", [[0, 1] * 32], graph=grid())
    chains.write(path, [], "a", assets={"twodelta/label_names.json": json.dumps(names).encode()})
    with pytest.raises(FormatError, match=message):
        list(replay(path))


def test_a_real_chain_has_its_published_cut_edges(data):
    path, graph = data / "VA_congress_100k.xben", data / "VA_vtds_2465.json.xz"
    ends = replay(path, graph=twodelta.Graph.load(graph), select=[0, -1])
    assert [len(partition["cut_edges"]) for partition in ends] == [717, 520]


@pytest.mark.parametrize("joined", [None, "joined.bendl"])
def test_a_run_does_not_follow_from_the_run_before(tmp_path, joined):
    sources = [tmp_path / "a.bendl", tmp_path / "b.bendl"]
    twodelta.save(sources[0], [[0, 0, 1, 1], [0, 1, 1, 1]], graph=networkx.path_graph(4))
    twodelta.save(sources[1], [[1, 0, 0, 0], [1, 1, 0, 0]], graph=networkx.path_graph(4))
    if joined:
        twodelta.convert(sources, tmp_path / joined)
    replayed = replay(tmp_path / joined if joined else sources)
    assert [each.flips for each in replayed] == [None, {1: 1}, None, {1: 1}]


def test_a_late_fault_in_a_text_file_advises_no_option_that_replay_lacks(tmp_path):
    plans = [[0, 0, 1, 1]] * 50_000 + [[-1, 0, 1, 1]]
    lines = [json.dumps({"assignment": plan, "sample": i + 1}) for i, plan in enumerate(plans)]
    (tmp_path / "a.jsonl").write_text("\n".join(lines))
    with pytest.raises(FormatError, match="has no district") as caught:
        list(replay(tmp_path / "a.jsonl", graph=networkx.path_graph(4)))
    assert "unassigned=" not in str(caught.value)

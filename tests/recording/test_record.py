import io
import itertools
import json
import os
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

import numpy as np
import pytest
import runs
from runs import by_id, chain, gerrychain, grid, stripes

import twodelta
from twodelta import FormatError, PlanError, TwoDeltaWarning
from twodelta.gerrychain import record, replay

pytestmark = pytest.mark.filterwarnings("error::twodelta.TwoDeltaWarning", "error::ResourceWarning")


@pytest.fixture
def path(tmp_path):
    return tmp_path / "run.bendl"


def stored(path, ids=None):
    """Each sample by node id, read without `replay`."""
    with twodelta.open(path) as plans:
        ids, names = ids or plans.graph.ids, plans.label_names or range(65536)
        return [{id_: names[label] for id_, label in zip(ids, p, strict=True)} for p in plans]


@pytest.mark.parametrize("proposal", ["recom", "flip"])
@pytest.mark.parametrize(
    "id_of",
    [lambda x, y: f"0{x}{y}", lambda x, y: (x, y), lambda x, y: 8 * x + y],
    ids=["text", "tuples", "shuffled integers"],
)
def test_every_step_is_stored_under_the_original_ids(path, proposal, id_of):
    graph = grid(id_of)
    live = [by_id(p) for p in chain(stripes(graph), proposal=proposal)]
    assert 5 < sum(a == b for a, b in itertools.pairwise(live)) < 30
    assert [by_id(p) for p in record(chain(stripes(graph), proposal=proposal), path)] == live
    assert stored(path) == live
    assert twodelta.Graph.load(path).ids == tuple(graph)


def test_what_recom_leaves_on_the_edges_is_not_stored(path):
    graph = grid()
    for _, _, edge in graph.edges(data=True):
        edge.update(random_weight=0.5, length=2)
    list(record([stripes(graph)], path))
    columns = twodelta.Graph.load(path).edge_columns
    assert "length" in columns
    assert "random_weight" not in columns


def test_any_container_and_variant(tmp_path, encoding):
    path = tmp_path / f"run.{encoding['container']}"
    live = [by_id(p) for p in record(chain(steps=10), path, variant=encoding["variant"])]
    assert stored(path, list(grid())) == live
    with twodelta.open(path) as plans:
        assert plans.container == encoding["container"]
        assert plans.variant == (encoding["variant"] or "twodelta")


def test_a_file_object_takes_text_labels_too():
    file = io.BytesIO()
    live = [by_id(p) for p in record(chain(stripes(labels="abcd")), file, container="bendl")]
    assert stored(io.BytesIO(file.getvalue())) == live


def test_the_reference_reads_a_recording(path, peer):
    vectors = [p.assignment_vector.tolist() for p in record(chain(), path, columns=["cuts"])]
    theirs = peer.BendlDecoder(path)
    theirs.verify()
    assert list(theirs.read_graph()) == list(grid())
    assert list(theirs) == vectors


def test_a_bundle_has_the_columns_the_metadata_and_the_versions(path):
    list(record(chain(steps=2), path, metadata={"seed": 0}, assets={"notes": b"hello"}))
    with twodelta.open(path) as plans:
        assert dict(plans.graph.to_networkx().nodes(data=True)) == {
            id_: {k: v for k, v in data.items() if not k.startswith("__")}
            for id_, data in grid().nodes(data=True)
        }
        assert (plans.metadata, plans.assets["notes"]) == ({"seed": 0}, b"hello")
        versions = json.loads(plans.assets["twodelta/versions.json"])
    assert versions["gerrychain"] == version("gerrychain")
    assert versions["twodelta"] == twodelta.__version__


def test_shapes_are_left_out_of_the_graph_and_left_in_the_chain(path):
    shapely, graph = pytest.importorskip("shapely"), grid()
    for _, data in graph.nodes(data=True):
        data["geometry"] = shapely.Point(0, 0)
    *_, last = record(chain(stripes(graph), steps=2), path)
    assert "geometry" not in twodelta.Graph.load(path)
    assert "geometry" in last.graph.node_data(0)
    graph.graph["crs"] = "EPSG:26918"
    list(record([last], path, mode="w", graph=graph))
    assert twodelta.Graph.load(path).to_networkx().graph == {"crs": "EPSG:26918"}


def test_another_graph_is_matched_by_id(path):
    other = grid(seed=1)
    other.add_nodes_from(other, extra=7)
    live = [by_id(p) for p in record(chain(steps=5), path, graph=other)]
    assert stored(path) == live
    assert "extra" in twodelta.Graph.load(path)
    assert twodelta.Graph.load(path).ids == tuple(other)
    other.remove_node("000")
    with pytest.raises(PlanError, match="not in the graph, such as '000'"):
        record(chain(), path, graph=other)


@pytest.mark.parametrize(
    "pick",
    [
        lambda run: itertools.islice(run, 3, None, 4),
        lambda run: (p for p in run if p["cuts"] % 2),
        lambda run: list(run)[::-1],
        lambda run: [p for p in run for _ in range(2)],
        lambda run: (gerrychain.Partition(grid(), by_id(p)) for p in run),
    ],
    ids=["thinned", "filtered", "kept and reversed", "doubled", "unrelated"],
)
def test_partitions_need_not_follow_from_each_other(path, pick):
    kept = list(record(pick(chain()), path))
    assert stored(path) == [by_id(p) for p in kept] == [by_id(p) for p in pick(chain())]


def test_a_proposal_that_flips_twice_has_a_parent_that_was_never_yielded(path):
    run = chain()
    once = run.proposal_fn
    run.proposal_fn = lambda partition, *, rng: once(once(partition, rng=rng), rng=rng)
    assert [by_id(p) for p in record(run, path)] == stored(path)


def test_one_partition_changed_in_place(path):
    def swapping(partition):
        for _ in range(3):
            yield partition
            partition.assignment.update_parts({1: partition.parts[2], 2: partition.parts[1]})

    live = [by_id(p) for p in record(swapping(stripes()), path)]
    assert stored(path) == live
    assert live[0] == live[2] != live[1]


def test_a_partition_with_its_nodes_in_another_order_is_joined_on_id(tmp_path, container):
    path, run = tmp_path / f"run.{container}", [stripes(), *chain(stripes(grid(seed=1)), steps=9)]
    assert [by_id(p) for p in record(run, path)] == stored(path, list(grid()))


@pytest.mark.parametrize(
    ("districts", "labels", "names"),
    [
        (("1", "02", "10", "7"), [1, 2, 10, 7], None),
        (("D10", "D2", "D1", 5), [3, 2, 1, 0], ["5", "D1", "D2", "D10"]),
        ((1, 2, "ZZ", 4), [1, 2, 9, 4], None),
    ],
)
def test_record_and_write_agree_on_the_labels(tmp_path, districts, labels, names):
    partition, options = stripes(labels=districts), {"graph": grid(seed=1), "unassigned": 9}
    list(record([partition], tmp_path / "recorded.bendl", **options))
    with twodelta.open(tmp_path / "written.bendl", "w", **options) as out:
        out.write(partition)
    for name in "recorded.bendl", "written.bendl":
        with twodelta.open(tmp_path / name) as plans:
            assert plans[0].tolist() == [labels[x // 2] for x in plans.graph["x"]]
            assert (plans.label_names and plans.label_names[:4]) == names


def test_key_names_the_column_that_has_the_chains_ids(path):
    graph = runs.nx.convert_node_labels_to_integers(grid(seed=1), label_attribute="GEOID")
    live = [by_id(p) for p in record(chain(steps=9), path, graph=graph, key="GEOID")]
    assert stored(path, list(grid(seed=1))) == live


def test_a_node_in_two_districts_is_refused(path):
    broken = stripes()
    broken.assignment.update_parts({1: broken.parts[1] | broken.parts[2]})
    with pytest.raises(PlanError, match="each node of its graph once"):
        record([broken], path)


def by_break(run):
    for i, _ in enumerate(run()):
        if i == 4:
            break


def by_exception(run):
    def loop():
        for i, _ in enumerate(run()):
            1 / (4 - i)

    with pytest.raises(ZeroDivisionError) as caught:
        loop()
    return caught  # its traceback keeps the frames alive


def by_close(run):
    recording = run()
    list(itertools.islice(recording, 5))
    recording.close()
    assert list(recording) == []
    return recording


def by_with(run):
    with run() as recording:
        list(itertools.islice(recording, 5))
    return recording


def by_dropping(run):
    recording = run()
    list(itertools.islice(recording, 5))


@pytest.mark.parametrize("stop", [by_break, by_exception, by_close, by_with, by_dropping])
def test_stopping_early_finishes_the_file_and_frees_the_chain(path, stop):
    run = chain()
    _held = stop(lambda: record(run, path, columns="cuts"))
    assert stored(path) == [by_id(p) for p in chain(steps=5)]
    with twodelta.open(path) as plans:
        assert plans.columns["cuts"].tolist() == [p["cuts"] for p in chain(steps=5)]
    run.total_steps = 3  # refused while a chain runs


@pytest.mark.parametrize("error", [RuntimeError, KeyboardInterrupt])
def test_a_chain_that_raises_leaves_a_finished_file(path, error):
    def failing():
        yield from chain(steps=5)
        raise error

    recording = record(failing(), path)
    with pytest.raises(error):
        list(recording)
    assert len(stored(path)) == 5


def test_a_recording_that_nobody_loops_over_says_so(path):
    with pytest.warns(TwoDeltaWarning, match="Nothing was recorded"):
        record(chain(), path)


@pytest.mark.parametrize(
    "labels", [("10", "2", "01", "1A"), ("é", "Z", "At-Large", "7"), np.array(list("abcd"))]
)
@pytest.mark.parametrize("stream", ["ben", "xben"])
def test_text_labels_come_back_as_given(path, labels, stream):
    live = [by_id(p) for p in record(chain(stripes(labels=labels), steps=9), path, stream=stream)]
    assert stored(path) == [by_id(p) for p in replay(path)] == live


@pytest.mark.parametrize("labels", [(0, 5, 300, 65535), np.arange(4.0), np.arange(4, dtype="i1")])
def test_whole_numbers_stand_for_themselves(path, labels):
    live = [by_id(p) for p in record(chain(stripes(labels=labels), steps=5), path)]
    assert stored(path) == live
    with twodelta.open(path) as plans:
        assert plans.label_names is None


def test_a_new_name_can_come_at_any_step(path):
    partitions = [stripes(labels=labels) for labels in ("wxyz", "awxy", "wxyz")]
    assert [by_id(p) for p in record(partitions, path)] == stored(path)


def test_text_cannot_follow_numbers(path):
    with pytest.raises(PlanError, match=r"has label '.'; labels must be whole numbers"):
        list(record([stripes(), stripes(labels="abcd")], path))
    assert stored(path) == [by_id(stripes())]


def test_columns_come_from_updaters_and_functions(path):
    columns = {"cut edges": "cuts", "least": lambda p: min(p["pop"].values())}
    live = [(p["cuts"], min(p["pop"].values())) for p in record(chain(), path, columns=columns)]
    with twodelta.open(path) as plans:
        assert list(zip(plans.columns["cut edges"], plans.columns["least"], strict=True)) == live


def test_a_column_may_have_floats(path):
    columns = {"energy": lambda p: p["cuts"] + 0.25}
    live = [p["cuts"] + 0.25 for p in record(chain(steps=9), path, columns=columns)]
    with twodelta.open(path) as plans:
        assert plans.columns["energy"].tolist() == live


@pytest.mark.parametrize(
    ("suffix", "partitions", "options", "error", "message"),
    [
        ("ben", [stripes(labels="abcd")], {}, PlanError, r"run\.ben has no place for text.*bendl"),
        ("xben", [stripes(labels="abcd")], {}, PlanError, "no place for text"),
        ("bendl", [stripes(labels=(-1, 0, 1, 2))], {}, PlanError, "no district: it has -1"),
        ("bendl", [stripes(labels=(0.5, 0, 1, 2))], {}, PlanError, "has label 0.5;"),
        (
            "bendl",
            [stripes(labels=(None, "a", "b", "c"))],
            {},
            PlanError,
            "no district: it has None",
        ),
        ("bendl", [stripes()], {"columns": ["cut"]}, ValueError, r"'cut', but.*'cuts'"),
        ("bendl", [stripes()], {"columns": ["pop"]}, PlanError, "'pop'.*not a 64-bit integer"),
        ("ben", [stripes()], {"columns": ["cuts"]}, PlanError, "no place for columns"),
        ("ben", [stripes()], {"metadata": {}}, ValueError, "no place for metadata"),
        ("bendl", [stripes()], {"metadata": {1j}}, FormatError, "cannot be stored as JSON"),
        ("bendl", [stripes()], {"mode": "x"}, FileExistsError, "run.bendl"),
        ("bendl", [stripes()], {"mode": "r"}, ValueError, "mode must be"),
        ("bendl", [], {}, ValueError, "no partitions"),
        ("bendl", [[1, 2]], {}, TypeError, "Partitions, not list"),
    ],
)
def test_a_refusal_leaves_the_file_alone(tmp_path, suffix, partitions, options, error, message):
    path = tmp_path / f"run.{suffix}"
    path.write_bytes(b"a week's work")
    with pytest.raises(error, match=message):
        record(partitions, path, **options)
    assert path.read_bytes() == b"a week's work"


def test_a_continued_run_does_not_count_its_start_twice(path):
    options = {"mode": "a", "columns": ["cuts"]}
    live = list(record(chain(stripes(labels="dcba"), steps=10), path, **options))
    [last] = replay(path, select=[-1], updaters=runs.UPDATERS)
    live += record(chain(last, steps=11, seed=1), path, **options)
    assert len(live) == 20
    assert stored(path) == [by_id(p) for p in live]
    with twodelta.open(path) as plans:
        assert plans.columns["cuts"].tolist() == [p["cuts"] for p in live]


def test_a_torn_stream_is_continued_from_its_last_whole_plan(tmp_path):
    path = tmp_path / "run.ben"
    live = [by_id(p) for p in record(chain(), path)]
    path.write_bytes(path.read_bytes()[:-1])
    with pytest.raises(twodelta.TruncatedError):
        record(chain(), path, mode="a")
    with pytest.warns(TwoDeltaWarning):
        kept = list(replay(path, graph=grid(), updaters=runs.UPDATERS, recover=True))
    with pytest.warns(TwoDeltaWarning):
        more = list(record(chain(kept[-1], steps=4), path, mode="a", recover=True))
    assert len(more) == 3
    assert stored(path, list(grid())) == live[: len(kept)] + [by_id(p) for p in more]


@pytest.mark.parametrize("name", ["run.bendl", "run.tda"])
def test_a_chain_that_starts_elsewhere_begins_a_new_run(tmp_path, name):
    path = tmp_path / name
    live = list(record(chain(steps=10), path, metadata="seed 0"))
    with pytest.warns(TwoDeltaWarning, match="recorded with this resume"):
        live += record(chain(steps=3), path, mode="a", metadata="seed 1")
    assert stored(path) == [by_id(p) for p in live]
    with twodelta.open(path) as plans:
        starts = [(run["start"], run["metadata"]) for run in plans.runs]
    assert starts == [(0, "seed 0"), (10, "seed 1")]


def test_a_file_with_no_place_for_runs_refuses_such_a_chain(tmp_path):
    list(record(chain(steps=10), path := tmp_path / "run.ben"))
    before = path.read_bytes()
    with pytest.raises(PlanError, match=r"last plan of .*run.ben"):
        record(chain(steps=3), path, mode="a")
    assert path.read_bytes() == before


@pytest.mark.parametrize("name", ["run.bendl", "renamed"])
def test_a_run_is_continued_in_another_node_order(path, name):
    live = list(record(chain(steps=9), path))
    path = path.rename(path.with_name(name))
    last = gerrychain.Partition(grid(seed=1), by_id(live[-1]), runs.UPDATERS)
    live += record(chain(last, steps=9), path, mode="a")
    assert (len(live), stored(path)) == (17, [by_id(p) for p in live])
    assert len(twodelta.open(path).runs) == 1


KILLED = """
import os, sys, time
import runs
from twodelta.gerrychain import record

run = runs.chain(runs.stripes(labels="dcba"), steps=100, proposal="flip")
for i, _ in enumerate(record(run, sys.argv[1])):
    if i == 19:
        time.sleep(0.3)  # so that the next plan is handed to the system
    if i == 20:
        os._exit(9)
"""


def test_a_killed_run_keeps_its_names_and_goes_on_in_another_process(path):
    folders = [str(Path(runs.__file__).parent), os.environ.get("PYTHONPATH", "")]
    env = os.environ | {"PYTHONPATH": os.pathsep.join(folders)}
    assert subprocess.run([sys.executable, "-c", KILLED, path], env=env).returncode == 9
    with pytest.warns(TwoDeltaWarning, match="not finalized"):
        kept = list(replay(path, updaters=runs.UPDATERS))
    again = chain(stripes(labels="dcba"), steps=21, proposal="flip")
    assert [p["pop"] for p in kept] == [p["pop"] for p in again]
    kept += record(chain(kept[-1], steps=6, proposal="flip"), path, mode="a")
    assert stored(path) == [by_id(p) for p in kept]
    assert len(kept) == 26


def test_a_missing_gerrychain_names_the_extra():
    code = "import sys; sys.modules['gerrychain'] = None; import twodelta.gerrychain"
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert "pip install 'twodelta[gerrychain]'" in done.stderr

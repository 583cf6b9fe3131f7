"""An archive works wherever a bundle does."""

import gzip
import io
import pickle
import warnings

import networkx as nx
import numpy as np
import pytest
from archive import maps, slow_decoder
from click.testing import CliRunner

import twodelta
from twodelta import FormatError, _cli, scores
from twodelta._containers.archive.recording import ArchiveSink
from twodelta._model.assets import Asset

pytestmark = pytest.mark.filterwarnings("error::twodelta.TwoDeltaWarning")

LATTICE = maps.lattice()
PLANS = maps.plans_on(LATTICE, 40, ["two_districts", "flip", "repeat"])
WANTED = {"pop": scores.Tally("pop"), "cuts": scores.CutEdges()}


def untidy_graph():
    """With ids of several types, gaps, a loop, and edges in no order."""
    ids = ["b", 7, (1, "x"), "007", 2.5]
    nodes = [{"id": id_, "pop": i, "share": i / 3} for i, id_ in enumerate(ids)]
    nodes[1] |= {"rare": [1, {"a": None}], "share": None}
    nodes[3] |= {"pop": 2**70, "ünï/code": "é"}
    del nodes[4]["share"]
    ends = (3, 4), (2, 2), (1, 0), (0, 3), (0, 0)
    links = [{"source": ids[u], "target": ids[v], "length": 10 * u + v} for u, v in ends]
    del links[2]["length"]
    return {"graph": {"state": "Erewhon"}, "nodes": nodes, "links": links}


def described(graph):
    network = graph.to_networkx()
    edges = {frozenset([u, v]): data for u, v, data in network.edges(data=True)}
    return list(network.nodes(data=True)), edges, network.graph


def everything_in(path):
    with twodelta.open(path) as plans:
        return {
            "plans": plans[:].tolist(),
            "graph": described(plans.graph),
            "columns": {name: values.tolist() for name, values in plans.columns.items()},
            "references": {name: plan.tolist() for name, plan in plans.references.items()},
            "weights": plans.weights.tolist(),
            "others": (plans.metadata, plans.label_names, plans.unassigned, plans.runs),
            "assets": dict(plans.assets) | {"graph.json": "compared above"},
        }


def command(*words, code=0):
    result = CliRunner().invoke(_cli.twodelta, list(map(str, words)))
    assert result.exit_code == code, result.output
    return result


@pytest.fixture
def path(tmp_path):
    twodelta.save(tmp_path / "a.tda", PLANS, graph=LATTICE, metadata={"seed": 1})
    return tmp_path / "a.tda"


def test_a_bundle_comes_back_from_an_archive_with_all_that_it_held(tmp_path):
    bundle, archive, back = (tmp_path / name for name in ("a.bendl", "a.tda", "b.bendl"))
    ids = twodelta.Graph.load(untidy_graph()).ids
    options = {"metadata": {"seed": 1}, "assets": {"notes": b"x" * 5000}, "unassigned": 9}
    for districts in "NNSSS", "NSSWW":
        with twodelta.open(bundle, "a", graph=untidy_graph(), **options) as out:
            plan = dict(zip(ids, districts, strict=True))
            out.write(plan, columns={"step": len(out)}, weight=0.5 + len(out))
    twodelta.convert(bundle, bundle, references={"enacted": plan}, overwrite=True)
    twodelta.convert(bundle, archive)
    twodelta.convert(archive, back)
    expected = everything_in(bundle)
    assert len(expected["assets"]) == 9
    assert everything_in(archive) == everything_in(back) == expected


def test_a_graph_comes_back_with_its_edges_in_their_order():
    given = twodelta.Graph.load(untidy_graph())
    content = maps.archived([[1, 1, 2, 2, 2]], given)
    with twodelta.open(io.BytesIO(content)) as plans:
        graph = plans.graph
    for each in graph, pickle.loads(pickle.dumps(graph)):  # its columns outlast the file
        assert each.edges.tolist() == [[3, 4], [2, 2], [0, 1], [0, 3], [0, 0]]
        assert np.array_equal(each.edge_column("length"), [34, 22, np.nan, 3, 0], equal_nan=True)
        assert each["rare"].tolist() == [None, [1, {"a": None}], None, None, None]
        assert (each.columns, described(each)) == (given.columns, described(given))
    slow = slow_decoder.read(content)
    assert [list(edge) for edge in slow.edges] == graph.edges.tolist()
    assert slow.nodes == [data for _, data in described(given)[0]]


def test_plans_and_one_column_are_read_without_parsing_anything_else(path, monkeypatch):
    parsed, parse = [], Asset.json
    monkeypatch.setattr(Asset, "json", lambda *args: parsed.append(args[0].name) or parse(*args))
    assert np.array_equal(twodelta.load(path), PLANS)
    assert np.array_equal(twodelta.open(path)[7], PLANS[7])
    assert parsed == []
    assert twodelta.Graph.load(path)["county"][-1] == "c3"
    assert sorted(parsed) == ["columns", "edge order", "ids", "node column 1"]
    parsed.clear()
    twodelta.score(path, WANTED)
    assert "node column 0" in parsed
    assert "node column 1" not in parsed


def test_it_needs_a_graph_and_says_so(tmp_path, path):
    twodelta.save(tmp_path / "a.ben", PLANS)
    before = path.read_bytes()
    for write in (
        lambda: twodelta.open(path, "w"),
        lambda: twodelta.open(tmp_path / "b.tda", "a"),
        lambda: twodelta.save(path, PLANS, overwrite=True),
        lambda: twodelta.convert(tmp_path / "a.ben", tmp_path / "b.tda"),
    ):
        with pytest.raises(ValueError, match=r"An archive needs a graph\. Give one with graph="):
            write()
    assert (path.read_bytes(), (tmp_path / "b.tda").exists()) == (before, False)


@pytest.mark.parametrize("option", [{"variant": "standard"}, {"level": 1}, {"stream": "xben"}])
def test_options_of_a_ben_stream_are_refused(tmp_path, option):
    with pytest.raises(ValueError, match=f"An archive has no place for {min(option)}="):
        twodelta.open(tmp_path / "a.tda", "w", graph=LATTICE, **option)


def test_a_graph_that_json_cannot_hold_is_refused_before_the_file_is_touched(path):
    graph, before = nx.path_graph(2), path.read_bytes()
    graph.nodes[1]["shape"] = object()
    with pytest.raises(FormatError, match="its node column 'shape' holds a object"):
        twodelta.open(path, "w", graph=graph)
    assert path.read_bytes() == before


def test_columns_whose_names_would_become_one_are_refused():
    graph = nx.path_graph(2)
    nx.set_node_attributes(graph, {node: {2020: 1, "2020": 2, "pop": 3} for node in graph})
    with pytest.raises(FormatError, match="two node columns would be named '2020'"):
        maps.archived([[1, 2]], graph)


def test_mode_x_an_empty_archive_and_other_kinds_of_file(tmp_path, path):
    with pytest.raises(FileExistsError):
        twodelta.open(path, "x", graph=LATTICE)
    twodelta.open(empty := tmp_path / "b.tda", "x", graph=LATTICE).close()
    assert twodelta.load(empty).shape == (0, 144)
    assert (twodelta.verify(empty).n_samples, len(twodelta.open(empty).graph)) == (0, 144)
    assert np.array_equal(maps.loaded(gzip.compress(path.read_bytes())), PLANS)
    shared = io.BytesIO(b"#" * 100_000)
    shared.seek(9)
    with twodelta.open(shared, "w", container="tda", graph=LATTICE) as out:
        out.write_many(PLANS, weights=range(40))
        out.flush()
    end = shared.tell()
    assert set(shared.read()) == set(b"#")
    assert twodelta.open(io.BytesIO(shared.getvalue()[9:end])).weights.tolist() == list(range(40))


def test_reordering_and_joining(tmp_path, path):
    twodelta.convert([path, path], tmp_path / "b.tda", reorder="rcm", burn_in=5)
    back = twodelta.load(tmp_path / "b.tda", graph=LATTICE)
    assert np.array_equal(back, np.concatenate([PLANS[5:], PLANS[5:]]))
    assert [run["start"] for run in twodelta.open(tmp_path / "b.tda").runs] == [0, 35]


@pytest.mark.parametrize("way", ["alone", "workers", "dask"])
def test_scores_are_those_of_the_plans(file_of, grid, long_plans, way, request):
    path = file_of(maps.archived(long_plans, grid), "a.tda")
    options = {"workers": 3} if way == "workers" else {}
    if way == "dask":
        options["client"] = request.getfixturevalue("client_in_process")
        assert np.array_equal(scores.dask_array(path)[::997].compute(), long_plans[::997])
    table = twodelta.score(path, WANTED, thin=3, **options)
    u, v = grid.edges.T
    assert np.array_equal(table["cuts"], (long_plans[::3, u] != long_plans[::3, v]).sum(axis=1))
    assert np.array_equal(table["pop"][:, 0], (long_plans[::3] == 1) @ grid["pop"])


def test_scores_can_be_kept_as_columns(path):
    table = twodelta.score(path, WANTED)
    table.save_columns("cuts")
    assert np.array_equal(twodelta.open(path).columns["cuts"], table["cuts"])
    assert twodelta.verify(path).n_samples == 40


def test_a_gerrychain_run_is_recorded_and_replayed(tmp_path):
    gerrychain = pytest.importorskip("gerrychain")
    from twodelta.gerrychain import record, replay

    graph = gerrychain.Graph.from_networkx(maps.lattice())
    first = gerrychain.Partition(graph, dict(enumerate(PLANS[0].tolist())))
    chain = [first, first.flip({0: 5, 1: 5}), first.flip({100: 1})]
    for _ in record(chain, tmp_path / "a.tda"):
        pass
    replayed = [dict(each.assignment.mapping) for each in replay(tmp_path / "a.tda")]
    assert replayed == [dict(each.assignment.mapping) for each in chain]


def test_the_commands(tmp_path, path):
    info = command("info", path).output
    assert all(part in info for part in ("tda", "samples:   40", "graph.json, metadata.json"))
    assert f"frames:    {twodelta.verify(path).n_frames} (snapshots: 1," in info
    assert command("get", path, -1).output.strip() == str(PLANS[-1].tolist()).replace(" ", "")
    assert "checksums match" in command("verify", path).output
    for name in "b.jsonl", "b.ben", "b.xben", "b.bendl", "b.tda":
        with warnings.catch_warnings(action="ignore"):  # of what the target has no place for
            twodelta.convert(path, tmp_path / name, threads=2)
        assert np.array_equal(twodelta.load(tmp_path / name), PLANS)
    piped = command("convert", path, "-", "--to", "tda", "--threads", 2).stdout_bytes
    assert piped == path.read_bytes()


def test_assets_are_listed_added_extracted_and_removed(tmp_path, path):
    before, notes = path.read_bytes(), tmp_path / "notes.txt"
    notes.write_text("secret")
    command("bundle", "add", path, notes)
    assert command("bundle", "list", path).output.split()[2::3] == [
        *("graph.json", "metadata.json", "notes.txt")
    ]
    command("bundle", "extract", path, "notes.txt", "-o", tmp_path / "out.txt")
    assert (tmp_path / "out.txt").read_text() == "secret"
    assert np.array_equal(twodelta.load(path), PLANS)
    command("bundle", "remove", path, "notes.txt")
    assert path.read_bytes() == before


def test_the_graph_can_be_replaced_only_by_one_with_its_edges(tmp_path, path):
    graph_file = tmp_path / "graph.json"
    command("bundle", "extract", path, "graph.json", "-o", graph_file)
    text = graph_file.read_text()
    graph_file.write_text(text.replace('"pop"', '"people"'))
    command("bundle", "add", "--force", path, graph_file)
    assert twodelta.open(path).graph.columns == ("people", "county")
    before = path.read_bytes()
    graph_file.write_text(text.replace('"adjacency":[[', '"adjacency":[[{"id":77},'))
    for words, message in (
        (["add", "--force", path, graph_file], "this one's differ"),
        (["remove", path, "graph.json"], "cannot be read without its graph"),
    ):
        result = CliRunner().invoke(_cli.twodelta, ["bundle", *map(str, words)])
        assert message in str(result.exception)
    assert path.read_bytes() == before
    assert np.array_equal(twodelta.load(path), PLANS)


def test_a_large_graph_gets_short_batches_since_a_delta_may_move_all_its_nodes(
    tmp_path, monkeypatch
):
    # Every batch comes here, whether it is full or has waited for long.
    n_nodes, sizes, flush = 1 << 17, [], ArchiveSink.flush
    monkeypatch.setattr(
        ArchiveSink, "flush", lambda sink, frames: (sizes.append(len(frames)), flush(sink, frames))
    )
    graph = {"nodes": [{"id": node} for node in range(n_nodes)], "links": []}
    plan = np.zeros(n_nodes, np.uint16)
    with twodelta.open(tmp_path / "a.tda", "w", graph=graph) as out:
        for step in range(1, 2500):
            plan[:step] = 1
            out.write(plan)
    assert 0 < max(sizes) <= 1 + (1 << 27) // n_nodes
    assert twodelta.open(tmp_path / "a.tda")[:, 1999].tolist() == [0] * 1999 + [1] * 500

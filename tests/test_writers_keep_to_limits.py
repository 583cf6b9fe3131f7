"""Each row of docs/limits.md holds for writers too: what we write, we can read.

A limit that takes gigabytes to reach is lowered, in the constant that the reader has too.
"""

import contextlib
import io
import json
import os
import re
from pathlib import Path

import chains
import numpy as np
import pytest

import twodelta
from twodelta import PlanError, TwoDeltaError, integers, scores
from twodelta._containers.archive import stored_graph
from twodelta._formats import lines
from twodelta._formats.csv import matrix_csv
from twodelta._formats.r import r_data
from twodelta._model import assets, checkpoints
from twodelta._model.assets import Asset
from twodelta.scores._results import table_writing

pytestmark = pytest.mark.filterwarnings("ignore::twodelta.TwoDeltaWarning")

LIMITS = Path(__file__).resolve().parents[1] / "docs" / "limits.md"
PLANS = [[1, 1, 2, 2], [1, 2, 2, 2]]
GRAPH = chains.path_graph(4)
CUTS = {"cuts": scores.CutEdges()}

ONLY_READ = "no writer makes one"
NOT_STORED = "it is about memory or time, and not about a file"
# The rows, by how they start, that no writer can reach. The others are added by `covers`.
ACCOUNTED_FOR = {
    "Deltas in a chunk": "the writer ends a chunk after some 10,000",
    "An xz dictionary": "level 9, the highest, has 64 MiB",
    "`load`, or a slice": NOT_STORED,
    "A block": "the writer ends a block at a small part of either limit",
    "What a few bytes can expand to": "the coder cannot spend less",
    "A step's time": "the encoder and the decoder are one function",
    "The graph's edges": "the code for edges cannot spend less",
    "A gap between frcw's steps": ONLY_READ,
    "Levels of an Atlas": ONLY_READ,
    "rdatools' one object": ONLY_READ,
    "Districtr's export": ONLY_READ,
    "A `.zip`": ONLY_READ,
    "A list in Parquet": "it is the limit on the nodes of any plan",
    "References that only a name tells": "we mark a reference, in each format that keeps one",
    "A list in `--select`": NOT_STORED,
    "Plans in an `.npy` in Fortran order": ONLY_READ,
    "Labels times": NOT_STORED,
    "The sum of an integer column's": NOT_STORED,
    "Edges, for `CutEdges`": NOT_STORED,
    "A table": NOT_STORED,
    "The statistics of a table or a summary": NOT_STORED,
    "A row group of Parquet": NOT_STORED,
    "`count_distinct`": NOT_STORED,
    "`co_occurrence`": NOT_STORED,
    "A picture": "no picture is read",
    "A Parquet block": "the writer's have 128 or 256 values",
}


def covers(*rows):
    def note(test):
        ACCOUNTED_FOR.update(dict.fromkeys(rows, test.__name__))
        return test

    return note


def test_every_row_has_a_test_or_a_reason():
    text = LIMITS.read_text(encoding="utf-8").partition("## Memory")[0]
    rows = set(re.findall(r"(?m)^\| (.+?) \|", text)) - {"What"}
    starts = {row: [key for key in ACCOUNTED_FOR if row == key] for row in rows}
    for key in ACCOUNTED_FOR.keys() - rows:
        matching = [row for row in rows if row.startswith(key)]
        assert matching, f"No row starts with {key!r}."
        for row in matching:
            starts[row].append(key)
    assert [row for row in rows if not starts[row]] == []


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(params=["a.bendl", "a.tda"])
def path(request):
    return Path(request.param)


@contextlib.contextmanager
def refused(cause):
    """And no file is made or changed."""
    before = {name: Path(name).read_bytes() for name in os.listdir()}
    with pytest.raises((TwoDeltaError, ValueError), match=cause):
        yield
    assert {name: Path(name).read_bytes() for name in os.listdir()} == before


@covers("A label")
@pytest.mark.parametrize("suffix", ["ben", "jsonl", "npy", "csv", "rds"])
def test_a_label(suffix):
    with refused("65535"):
        twodelta.save(f"a.{suffix}", [[1, 65536]])


@covers("Nodes in a plan")
@pytest.mark.parametrize("suffix", ["ben", "npy"])
def test_nodes(suffix):
    with refused(r"2\^27"):
        twodelta.save(f"a.{suffix}", np.zeros((1, 2**27 + 1), np.uint16))


@covers("A frame's payload")
def test_a_frame():
    with refused(r"2\^26"):
        twodelta.save("a.xben", np.resize(np.array([0, 65535], np.uint16), 2**24 + 2))


def test_a_frame_that_a_later_step_of_moves_would_need():
    plan = np.resize(np.array([0, 65535], np.uint16), 2**24 + 2)
    plan[1] = 0  # which leaves it just 2^24 runs
    with twodelta.open("a.xben", "w", level=0) as out:
        out.write(plan)
        with pytest.raises(PlanError, match=r"2\^26"):
            out.write_many_moves([0, 1, 1], [0, 0, 7], counts=[1, 2, 3])
        assert len(out) == 1


@covers("A checkpoint's state")
def test_a_checkpoints_state(monkeypatch, path):
    monkeypatch.setattr(checkpoints, "MAX_STATE_BYTES", 1000)
    with twodelta.open(path, "w", graph=GRAPH) as out:
        out.write(PLANS[0])
        out.checkpoint("small")
        with pytest.raises(ValueError, match="256 MiB"):
            out.checkpoint("large" * 200)
    with twodelta.open(path) as plans:
        assert plans.checkpoint.state == "small"


@covers("Samples")
def test_samples():
    with twodelta.open("a.ben", "w") as out:
        out.write(PLANS[0])
        with pytest.raises(ValueError, match="Cannot repeat"):
            out.repeat(2**63 - 1)
    assert chains.read("a.ben") == PLANS[:1]


def some_assets(n):
    return {f"asset {i}": b"x" for i in range(n)}


def with_assets(path, n, **options):
    """The graph is one of the `n`."""
    return chains.write(path, PLANS, graph=GRAPH, assets=some_assets(n - 1), **options)


ONE_ASSET_MORE = {
    "assets": lambda path: twodelta.convert(path, path, overwrite=True, assets={"more": b""}),
    "history": lambda path: twodelta.convert(path, path, overwrite=True, thin=2),
    "join": lambda path: twodelta.convert([path, path], path, overwrite=True),
    "reference": lambda path: twodelta.convert(path, f"b{path}", references={"a": PLANS[0]}),
    "resume": lambda path: twodelta.open(path, "a"),
    "add": lambda path: chains.add_asset(path, Asset.of("more", b"")),
    "scores": lambda path: twodelta.score(path, CUTS).save_columns(),
}


@covers("Assets in a bundle")
@pytest.mark.parametrize("route", ONE_ASSET_MORE)
def test_a_full_file_takes_no_other_asset(path, route):
    with_assets(path, 256)
    with refused("25[56] assets"):
        ONE_ASSET_MORE[route](path)


def test_a_full_file_is_copied_and_repaired(path):
    twodelta.convert(with_assets(path, 256), path, overwrite=True)
    assert twodelta.repair(path, f"b{path}").problems == ()
    assert twodelta.verify(f"b{path}").n_samples == 2


def test_the_last_place_goes_to_the_record_of_resumes(path):
    twodelta.save(path, PLANS, graph=GRAPH, columns={f"c{i}": [1, 2] for i in range(254)})
    for _ in range(2):
        with twodelta.open(path, "a") as out:
            out.write(PLANS[0], columns={f"c{i}": 3 for i in range(254)})
    with twodelta.open(path) as plans:
        assert [event["resume"] for event in plans.runs[0]["history"]] == [2, 3]


@pytest.mark.parametrize(
    ("plan", "options"),
    [
        (PLANS[0], {"columns": {"a": 1}}),
        (PLANS[0], {"weight": 1.0}),
        (dict(enumerate("aabb")), {}),
    ],
    ids=["column", "weight", "names"],
)
def test_a_plan_that_needs_another_asset_is_refused_and_the_file_closes(path, plan, options):
    with twodelta.open(path, "w", graph=GRAPH, assets=some_assets(255)) as out:
        with pytest.raises(PlanError, match=r"25[56] assets"):
            out.write(plan, **options)
        out.write(PLANS[1])
    assert chains.read(path) == PLANS[1:]


def test_too_many_columns_are_refused_before_a_plan_is_copied(path):
    twodelta.save(path, PLANS, graph=GRAPH, columns={f"c{i}": [1, 2] for i in range(250)})
    with refused("256 assets"):
        twodelta.convert(path, target := io.BytesIO(), to=path.suffix[1:], assets=some_assets(9))
    assert target.getvalue() == b""


def test_columns_that_come_with_a_sources_last_plan(path):
    records = [{"assignment": plan, "step": 7 * i, "weight": 2} for i, plan in enumerate(PLANS)]
    Path("a.jsonl").write_text("\n".join(map(json.dumps, records)))
    with refused("256 assets"):
        twodelta.convert("a.jsonl", path, graph=GRAPH, assets=some_assets(254))


@pytest.fixture
def _one_mib(monkeypatch):
    monkeypatch.setattr(assets, "MAX_BYTES", 1 << 20)


@covers("An asset, a column")
@pytest.mark.usefixtures("_one_mib")
def test_an_asset_or_a_graph(path):
    large = "x" * (1 << 20)
    graph = GRAPH | {"graph": {"note": large}}
    for options in {"assets": {"a": large.encode() + b"x"}}, {"metadata": large}, {"graph": graph}:
        with refused("1 GiB"):
            twodelta.open(path, "w", **{"graph": GRAPH} | options)


@pytest.mark.usefixtures("_one_mib")
@pytest.mark.parametrize("kind", ["columns", "weights"])
@pytest.mark.parametrize("size", [1, 9000])
def test_values_that_outgrow_an_asset_are_refused_and_the_file_closes(path, kind, size):
    noise = np.random.default_rng(0).integers(2**62, size=200_000)

    def write(out, n):
        values = noise[len(out) : len(out) + n]
        given = {"a": values} if kind == "columns" else values.astype(float)
        out.write_many(np.ones((n, 4), np.uint16), **{kind: given})

    def write_all(out):
        while len(out) < len(noise):
            write(out, size)

    with twodelta.open(path, "w", graph=GRAPH) as out:
        write(out, 55_000)
        with pytest.raises(PlanError, match="1 GiB"):
            write_all(out)
    with refused("1 GiB"), twodelta.open(path, "a") as resumed:
        write(resumed, 9000)
    with twodelta.open(path) as plans:
        stored = plans.columns["a"] if kind == "columns" else plans.weights
        assert np.array_equal(stored, noise[: len(out)].astype(stored.dtype))


def nested(depth):
    value = 'a "[[" \\'
    for _ in range(depth):
        value = [value]
    return value


@covers("Nesting of JSON")
@pytest.mark.parametrize("depth", [201, 900, 5000])
def test_nesting(path, depth):
    with refused("nested|recursion"):
        twodelta.open(path, "w", graph=GRAPH, metadata=nested(depth))
    if depth < 1000:
        nodes = [node | {"deep": nested(depth)} for node in GRAPH["nodes"]]
        Path("graph.json").write_text(json.dumps(GRAPH | {"nodes": nodes}))
        with refused("nested"):
            twodelta.open(path, "w", graph="graph.json")


def test_nesting_at_the_limit_is_read_back_and_cannot_spoil_a_resume(path):
    metadata = nested(200)
    chains.write(path, PLANS, graph=GRAPH, metadata=metadata)
    with twodelta.open(path) as plans:
        assert plans.metadata == metadata
    with refused("nested"):  # whose record would hold it further in
        twodelta.open(path, "a")


def test_an_archive_gives_its_graph_as_json_however_deep_that_is(tmp_path):
    """Its columns lie less deep than the same values do in `graph.json`."""
    nodes = [node | {"deep": nested(198)} for node in GRAPH["nodes"]]
    chains.write(tmp_path / "a.tda", PLANS, graph=GRAPH | {"nodes": nodes})
    with twodelta.open(tmp_path / "a.tda") as plans:
        assert json.loads(plans.assets["graph.json"])["nodes"][0]["deep"] == nested(198)


def test_brackets_in_text_are_no_nesting(path):
    chains.write(path, PLANS, graph=GRAPH, metadata=["\\", '"', "[{" * 300, ""])


def boxes(size=1):
    geopandas, shapely = pytest.importorskip("geopandas"), pytest.importorskip("shapely")
    polygons = [shapely.box(i * size, 0, (i + 1) * size, size) for i in range(4)]
    return geopandas.GeoDataFrame(geometry=polygons, crs=3857)


@covers("Stored shapes")
def test_shapes(path, monkeypatch):
    shapes = boxes()
    shapes.geometry = shapes.segmentize(0.001)
    with monkeypatch.context() as patch, refused("1 GiB"):
        patch.setattr(assets, "MAX_BYTES", 200_000)  # they take 256,000 bytes, and compress well
        twodelta.save(path, PLANS, graph=GRAPH, shapes=shapes)
    monkeypatch.setattr("twodelta._shapes.files._MAX_ROWS", 3)
    with refused(r"2\^24"):
        twodelta.save(path, PLANS, graph=GRAPH, shapes=boxes())


@covers("A shape")
def test_a_coordinate(path):
    with refused(r"10\^15"):
        twodelta.save(path, PLANS, graph=GRAPH, shapes=boxes(1e15))


@covers("The graph")
@pytest.mark.parametrize("limit", ["MAX_NODES", "MAX_EDGES", "MAX_COLUMNS"])
def test_an_archives_graph(monkeypatch, limit):
    monkeypatch.setattr(stored_graph, limit, 1)
    nodes = [node | {"a": 1, "b": 2} for node in GRAPH["nodes"]]
    with refused("an archive's limits"):
        twodelta.open("a.tda", "w", graph=GRAPH | {"nodes": nodes})


@covers("A line of text")
def test_a_line(monkeypatch):
    monkeypatch.setattr(lines, "MAX_LINE_BYTES", 1000)
    twodelta.save("a.jsonl", np.ones((9, 400), int))
    with refused("64 MiB"):
        twodelta.save("b.jsonl", np.ones((9, 500), int))
    with refused("64 MiB"):
        twodelta.save("b.csv", np.ones((500, 9), int))


@covers("A cell of a CSV")
def test_a_cell(graph_of):
    ids = ["a," + "b" * 131_069, "c"]
    twodelta.save("a.csv", [1, 2], graph=graph_of(ids))
    assert twodelta.load("a.csv", graph=graph_of(ids)).tolist() == [[1, 2]]
    with refused("131,071"):
        twodelta.save("b.csv", [1, 2], graph=graph_of([ids[0] + "b", "c"]))


@covers("pcompress")
def test_pcompress():
    largest = np.arange(65534) % 256
    twodelta.save("a.chain", [largest, largest[::-1]])
    assert np.array_equal(twodelta.load("a.chain"), [largest, largest[::-1]])
    for plan in [1] * 65535, [1, 256]:
        with refused("pcompress has room"):
            twodelta.save("b.chain", plan)


@covers("Plans in a `redist` CSV")
def test_a_redist_csv(monkeypatch):
    monkeypatch.setattr(matrix_csv, "_MAX_PLANS", 3)
    with refused("has room"):
        twodelta.save("a.csv", PLANS * 2)


@covers("An R file that is read", "An `.rds` that is written")
def test_an_rds(monkeypatch):
    pytest.importorskip("rdata")
    twodelta.save(file := io.BytesIO(), PLANS, format="rds", graph=GRAPH)
    monkeypatch.setattr(r_data, "MAX_BYTES", file.tell())
    twodelta.save("a.rds", PLANS, graph=GRAPH)
    assert twodelta.load("a.rds").tolist() == PLANS
    monkeypatch.setattr(r_data, "MAX_BYTES", file.tell() - 1)
    with refused("8 GiB"):
        twodelta.save("b.rds", PLANS, graph=GRAPH)


@covers("Plans of differing length")
@pytest.mark.parametrize("target", ["a.npy", "a.csv", "a.chain", "a.rds"])
def test_differing_lengths(target):
    first, second = (chains.encoded([plan], variant="standard") for plan in ([1, 2], [1, 2, 2]))
    with refused("3 nodes"):
        twodelta.convert(io.BytesIO(first + second.removeprefix(b"STANDARD BEN FILE")), target)


@covers("A saved table")
@pytest.mark.parametrize("limit", ["MAX_RUNS", "MAX_RECORD_BYTES"])
def test_a_saved_table(monkeypatch, limit):
    pytest.importorskip("pyarrow")
    twodelta.save("a.bendl", PLANS, graph=GRAPH)
    table = twodelta.score(["a.bendl", "a.bendl"], CUTS)
    monkeypatch.setattr(table_writing, limit, 1)
    with refused("limit"):
        table.save("a.parquet")


@covers("A column", "A Parquet page")
def test_integers_that_compress_best():
    zeros = np.zeros(2**23, np.int64)
    assert np.array_equal(integers.decode(integers.encode(zeros)), zeros)
    assert np.array_equal(integers.decode_parquet(integers.encode_parquet(zeros), np.int64), zeros)

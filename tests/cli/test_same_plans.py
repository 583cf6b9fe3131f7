"""A table goes only with the plans, graph, shapes and unassigned label that it was scored on."""

import dataclasses
import io
import json
import os
import pickle
import shutil
from pathlib import Path

import numpy as np
import pytest

import twodelta
from twodelta import FormatError, scores
from twodelta._containers.bundle.layout import HEADER_BYTES, Header
from twodelta._io.location import FileVersion

pytest.importorskip("pyarrow")

ORIGINS = Path(__file__).parents[2] / "fixtures" / "v2" / "origins"
PLANS = [[1, 1, 2, 2], [1, 2, 2, 2], [1, 1, 1, 2]]
POP = {"pop": scores.Tally("pop")}
FIRST = {"first": scores.OfPlans(lambda plans: plans[:, 0])}
both_containers = pytest.mark.parametrize("name", ["run.bendl", "run.tda"])


@pytest.fixture(autouse=True)
def _in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def line(pop=(1, 10, 100, 1000)):
    nodes = [{"id": f"n{i}", "pop": each} for i, each in enumerate(pop)]
    links = [{"source": f"n{i}", "target": f"n{i + 1}"} for i in range(len(pop) - 1)]
    return {"nodes": nodes, "links": links}


def columns_of(name):
    with twodelta.open(name) as plans:
        return {key: values.tolist() for key, values in plans.columns.items()}


def twins(suffix):
    """Long files of one size, which differ in one plan in the middle."""
    plans = np.random.default_rng(0).integers(1, 5, (12_000, 40))
    options = {"graph": line(range(40))} if suffix in ("bendl", "tda") else {}
    twodelta.save(f"a.{suffix}", plans, **options)
    plans[6000] = 5 - plans[6000]
    twodelta.save(f"b.{suffix}", plans, **options)
    return f"a.{suffix}", f"b.{suffix}"


@pytest.mark.parametrize("suffix", ["ben", "xben", "bendl", "tda", "jsonl", "npy", "jsonl.gz"])
def test_a_table_refuses_a_file_that_differs_in_the_middle(run, suffix):
    first, second = twins(suffix)
    twodelta.score(first, FIRST, select=[6000]).save("t.parquet")
    refused = run("convert", second, "out.bendl", "--table", "t.parquet")
    assert (refused.status, "was scored from" in refused.err) == (1, True)
    assert not Path("out.bendl").exists()
    copy = shutil.copy(first, f"copy.{suffix}")
    assert run("convert", copy, "out.bendl", "--table", "t.parquet").status == 0
    assert np.array_equal(twodelta.load("out.bendl")[0], twodelta.load(first)[6000])


def test_each_of_many_runs_is_recorded_with_its_own_checksum(run):
    names = [f"{i}.{'ben' if i % 2 else 'jsonl'}" for i in range(20)]
    for i, name in enumerate(names):
        twodelta.save(name, [[i, 30]])
    twodelta.score(names, FIRST).save("t.parquet")
    assert run("convert", *names, "out.bendl", "--table", "t.parquet").status == 0
    for i in 16, 17:
        names[i], names[i + 2] = names[i + 2], names[i]
        assert run("convert", *names, "-", "--table", "t.parquet").status == 1
        names[i], names[i + 2] = names[i + 2], names[i]


def test_a_version_notices_a_change_in_the_middle_that_keeps_the_time():
    first, second = twins("ben")
    before, version = os.stat(first), FileVersion.of(first, first)
    assert before.st_size == os.path.getsize(second) > 1 << 17
    shutil.copyfile(second, first)
    os.utime(first, ns=(before.st_atime_ns, before.st_mtime_ns))
    with pytest.raises(FormatError, match="has changed"):
        version.open()


def test_a_table_of_plans_in_memory_selects_from_no_file(run):
    twodelta.save("run.ben", PLANS[::-1])
    twodelta.score(PLANS, FIRST).save("t.parquet")
    refused = run("convert", "run.ben", "-", "--table", "t.parquet")
    assert (refused.status, refused.out, "plans in memory" in refused.err) == (1, b"", True)


@pytest.mark.parametrize("name", ["run.bendl", "run.tda", "unchecked.bendl"])
def test_saved_columns_leave_a_file_the_same_plans(run, name):
    twodelta.save(name, PLANS, graph=line())
    if name.startswith("unchecked"):  # as another program may leave it
        data = Path(name).read_bytes()
        header = dataclasses.replace(Header.unpack(data[:HEADER_BYTES], name), checksum=None)
        Path(name).write_bytes(header.pack() + data[HEADER_BYTES:])
        assert not twodelta.verify(name).checksummed
    table = twodelta.score(name, POP | FIRST)
    table.save("t.parquet")
    table.save_columns("first")
    table.save_columns("pop")
    assert run("convert", name, "out.bendl", "--table", "t.parquet").status == 0
    assert columns_of("out.bendl")["pop[1]"] == [11, 1, 111]


@pytest.mark.parametrize("release", ["old", "new"])
@pytest.mark.parametrize("suffix", ["ben", "tda"])
def test_a_stored_table_still_selects_from_its_file(run, release, suffix):
    name, table = shutil.copy(ORIGINS / f"run.{suffix}", "."), f"{release}-{suffix}.parquet"
    if suffix == "tda":
        pickle.loads((ORIGINS / f"{release}-tda.pickle").read_bytes()).save_columns()
        assert columns_of(name)["even"] == [1, 0] * 3000
    scores.Table.load(ORIGINS / table).save("again.parquet")
    for each in ORIGINS / table, "again.parquet":
        assert run("convert", name, "out.bendl", "-f", "--table", each).status == 0
        assert twodelta.load("out.bendl").tolist() == [PLANS[0], PLANS[1], PLANS[0]]
    twodelta.convert(name, name, select=slice(None, None, -1), overwrite=True)
    assert "was scored from" in run("convert", name, "-", "--table", ORIGINS / table).err


@both_containers
@pytest.mark.parametrize(
    ("options", "cause"),
    [({"graph": line((2, 2, 2, 2))}, "another graph"), ({"unassigned": 2}, "another unassigned")],
)
def test_scores_on_anything_but_the_files_own_are_not_saved(name, options, cause):
    twodelta.save(name, PLANS, graph=line())
    before = Path(name).read_bytes()
    with pytest.raises(FormatError, match=cause):
        twodelta.score(name, POP, **options).save_columns()
    assert Path(name).read_bytes() == before


@both_containers
def test_a_graph_that_is_given_beside_a_reader_is_not_the_files_own(name):
    twodelta.save(name, PLANS, graph=line())
    with twodelta.open(name) as plans:
        assert plans.graph is not None
        twodelta.score(plans, POP).save_columns()
        twodelta.score(plans, POP).save_columns(overwrite=True)
        with pytest.raises(FormatError, match="another graph"):
            twodelta.score(plans, POP, graph=line((2, 2, 2, 2))).save_columns(overwrite=True)


@pytest.mark.parametrize(
    ("name", "stored"), [("run.bendl", None), ("run.bendl", line()), ("run.tda", line())]
)
def test_a_graph_may_be_given_if_the_file_has_the_same_or_none(run, name, stored):
    twodelta.save(name, PLANS, graph=stored)
    Path("g.json").write_text(json.dumps(line()))
    assert run("score", name, "--graph=g.json", "-s", "p=tally:pop", "--save-columns").status == 0
    assert columns_of(name) == {"p[1]": [11, 1, 111], "p[2]": [1100, 1110, 1000]}


@both_containers
def test_scores_are_not_saved_once_the_graph_has_been_replaced(name):
    twodelta.save(name, PLANS, graph=line())
    table = twodelta.score(name, POP)
    twodelta.convert(name, name, graph=line((2, 2, 2, 2)), overwrite=True)
    for each in table, pickle.loads(pickle.dumps(table)):
        with pytest.raises(FormatError, match=r"The graph of .* has changed"):
            each.save_columns()
    assert columns_of(name) == {}


@both_containers
def test_scores_of_shape_are_saved_only_if_the_shapes_are_the_files(name):
    import parcels

    small, large = (parcels.frame_of(parcels.squares(4, 1, side)) for side in (1, 2))
    graph, area = parcels.graph_of(parcels.squares(4, 1)), {"area": scores.Area()}
    twodelta.save(name, PLANS, graph=graph, shapes=small)
    with pytest.raises(FormatError, match="another set of shapes"):
        twodelta.score(name, area, shapes=large).save_columns()
    table, unmeasured = twodelta.score(name, area, shapes=small), twodelta.score(name, FIRST)
    twodelta.score(name, area).save_columns()
    table.save_columns(overwrite=True)
    assert columns_of(name)["area[1]"] == [2, 1, 3]
    twodelta.save(name, PLANS, graph=graph, shapes=large, overwrite=True)
    with pytest.raises(FormatError, match=r"shapes of .* has changed"):
        table.save_columns()
    assert unmeasured.save_columns() == ["first"]


@both_containers
def test_a_score_never_replaces_a_recorded_column(run, name):
    twodelta.save(name, PLANS, graph=line(), columns={"cuts": [7, 8, 9]})
    arguments = "score", name, "-s", "cuts=cut-edges", "--save-columns", "-f"
    refused = run(*arguments)
    assert (refused.status, columns_of(name)) == (1, {"cuts": [7, 8, 9]})
    assert run("bundle", "remove", name, refused.err.split()[-1]).status == 0
    assert (run(*arguments).status, run(*arguments).status) == (0, 0)
    assert columns_of(name) == {"cuts": [1, 1, 1]}


def test_an_unpickled_table_says_where_it_looks_for_its_file():
    os.mkdir("runs")
    twodelta.save("runs/run.bendl", PLANS, graph=line())
    table = pickle.loads(pickle.dumps(twodelta.score("runs/run.bendl", FIRST)))
    with pytest.raises(ValueError, match=r"no run\.bendl in the working folder"):
        table.save_columns()
    os.chdir("runs")
    assert table.save_columns() == ["first"]


def test_a_table_with_no_record_claims_no_weights_and_no_ranks_that_it_cannot_know():
    pandas = pytest.importorskip("pandas")
    frame = pandas.DataFrame({"sample": [0, 1], "pop[1]": [4, 9], "pop[2]": [5, 0]})
    with pytest.warns(twodelta.TwoDeltaWarning, match="no record"):
        assert list(scores.Table.load(io.BytesIO(frame.to_parquet()))) == ["pop[1]", "pop[2]"]
    with pytest.raises(FormatError, match="score or the samples' weights"):
        scores.Table.load(io.BytesIO(frame.assign(weight=[1.0, 9.0]).to_parquet()))


@pytest.mark.parametrize("name", ["run.ben", "run.jsonl", "run.bendl", "run.tda"])
def test_a_table_from_a_cluster_knows_its_file(run, client_in_process, name):
    has_graph = name.endswith(("bendl", "tda"))
    twodelta.save(name, PLANS, graph=line() if has_graph else None)
    table = twodelta.score(name, FIRST, client=client_in_process)
    table.save("t.parquet")
    assert not has_graph or table.save_columns() == ["first"]
    assert run("convert", name, "-", "--table", "t.parquet").status == 0
    twodelta.convert(name, name, select=[0, 2, 1], overwrite=True)
    assert run("convert", name, "-", "--table", "t.parquet").status == 1


def test_a_file_with_just_its_ids_takes_scores_on_a_graph():
    ids = {"nodes": [{"id": f"n{i}"} for i in (3, 2, 1, 0)], "links": []}
    twodelta.save("run.bendl", PLANS, graph=ids)
    twodelta.score("run.bendl", POP, graph=line(), key="id").save_columns()
    assert columns_of("run.bendl")["pop[1]"] == [1100, 1000, 1110]

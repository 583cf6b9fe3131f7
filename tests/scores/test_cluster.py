"""On real worker processes, over loopback."""

import os
import pickle
import time

import numpy as np
import pytest
from scoring import BY_REGION, EVERY, assert_same_bits

import twodelta
from twodelta import scores
from twodelta.scores._execution import reducing

distributed = pytest.importorskip("distributed")
SOME = {name: EVERY[name] for name in ("wild", "cuts", "splits", "polsby", "eguia", "competitive")}
SOME |= BY_REGION | {name: EVERY[name] for name in ("connected", "float_retention", "pairings")}
FEW = {name: EVERY[name] for name in ("wild", "cuts")}


@pytest.fixture(scope="module")
def client():
    cluster = distributed.LocalCluster(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
    )
    with cluster, distributed.Client(cluster, set_as_default=False) as connected:
        yield connected


@pytest.fixture(scope="module")
def files(graph, long_plans, tmp_path_factory):
    folder = tmp_path_factory.mktemp("runs")
    twodelta.save(folder / "0.bendl", long_plans, graph=graph, checkpoint_every=500)
    twodelta.save(folder / "1.xben", long_plans[:3000])
    twodelta.save(folder / "2.ben", long_plans[:0])
    twodelta.save(folder / "3.jsonl", long_plans[8990:9010])
    return sorted(folder.iterdir())


@pytest.mark.parametrize("options", [{}, {"burn_in": 11, "thin": 3}])
def test_files_of_any_format_give_the_bits_of_one_thread(client, files, options):
    table = twodelta.score(files, SOME, client=client, node_order="file", **options)
    expected = twodelta.score(files, SOME, node_order="file", **options)
    assert_same_bits(table, expected)
    assert [run.n_samples for run in table.runs] == [run.n_samples for run in expected.runs]


def test_weights_references_and_counts_are_those_of_one_thread(client, graph, long_plans, tmp_path):
    path, weights = tmp_path / "a.bendl", np.arange(2000.0)
    twodelta.save(path, long_plans[:2000], graph=graph, weights=weights, references={"old": "OLD"})
    chosen = {"kept": scores.CoreRetention("old", "VAP")}
    table = twodelta.score(path, chosen, graph=graph, thin=3, client=client)
    assert table.weights.tolist() == weights[::3].tolist()
    assert table.summary() == twodelta.score(path, chosen, thin=3).summary()
    assert scores.count_distinct(path, client=client) == scores.count_distinct(path)


def test_co_occurrence_has_the_bits_of_one_thread(client, files, graph):
    nodes, weights = graph.ids[:3], np.random.default_rng(0).random(17_020)
    expected = scores.co_occurrence(files, nodes, weights=weights, thin=2, node_order="file")
    for options in {"client": client}, {"workers": 3}:
        found = scores.co_occurrence(
            files, nodes, weights=weights, thin=2, node_order="file", **options
        )
        assert found.tobytes() == expected.tobytes()


def test_ranges_of_one_file_go_to_both_workers(client, long_file, monkeypatch, tmp_path):
    deadline = time.time() + 30

    def whose(plans):
        # Dask rightly leaves quick tasks on one worker, so these last until the other joins in.
        (tmp_path / str(os.getpid())).touch()
        while len(os.listdir(tmp_path)) < 2 and time.time() < deadline:
            time.sleep(0.01)
        return np.full(len(plans), os.getpid())

    monkeypatch.chdir(long_file.parent)  # which is not where the workers are
    pids = twodelta.score(long_file.name, {"pid": scores.OfPlans(whose)}, client=client)["pid"]
    assert set(pids) == set(client.run(os.getpid).values())


def test_the_workers_warnings_and_errors_reach_the_caller(client, graph, long_file, tmp_path):
    twodelta.save(tmp_path / "a.ben", [np.arange(150) * 7 // 5 % 9])
    with pytest.raises(twodelta.FormatError, match=r"another order.*node_order="):
        twodelta.score(tmp_path / "a.ben", SOME, graph=graph, client=client)
    (tmp_path / "torn.ben").write_bytes(long_file.read_bytes()[:-1])
    with pytest.raises(twodelta.TruncatedError, match=r"torn\.ben ends inside"):
        twodelta.score([long_file, tmp_path / "torn.ben"], SOME, graph=graph, client=client)
    with pytest.warns(twodelta.TwoDeltaWarning, match=r"torn\.ben ends inside"):
        twodelta.score(tmp_path / "torn.ben", SOME, graph=graph, client=client, recover=True)
    with pytest.raises(TypeError, match="each source must be a path"):
        twodelta.score(np.zeros((2, 150), int), SOME, graph=graph, client=client)


def test_the_lazy_array_has_the_plans(client, files, long_plans):
    lazy = scores.dask_array(files[:3], chunk_size=2_500)
    assert (lazy.shape, lazy.dtype, lazy.numblocks) == ((17_000, 150), np.uint16, (8, 1))
    expected = np.concatenate([long_plans, long_plans[:3000]])
    assert np.array_equal(lazy.compute(scheduler=client), expected)
    assert np.array_equal(lazy[9_001::999, :5].compute(), expected[9_001::999, :5])
    assert scores.dask_array(files[2]).shape == (0, 0)
    with pytest.raises(ValueError, match=r"cannot read ranges of .*3\.jsonl"):
        scores.dask_array(files, node_order="file")


def test_the_lazy_array_refuses_a_file_that_has_changed(long_plans, tmp_path):
    twodelta.save(tmp_path / "a.ben", long_plans[:50])
    lazy = scores.dask_array(tmp_path / "a.ben")
    twodelta.save(tmp_path / "a.ben", long_plans[50:150], overwrite=True)
    with pytest.raises(twodelta.FormatError, match="has changed since it was first read"):
        lazy.compute()


def statistics_of(found):
    return found.n_samples, found.summary(quantiles=[0.01, 0.6]), found.comparisons("wild", "cuts")


@pytest.mark.parametrize("n_rows", [10**9, 1700])
def test_workers_reduce_to_the_bits_of_a_table(client, files, long_plans, monkeypatch, n_rows):
    monkeypatch.setattr(reducing, "_MOST_ROWS", n_rows)
    weights = np.random.default_rng(0).random(17_020)
    options = {"references": {"map": long_plans[70]}, "weights": weights, "node_order": "file"}
    table = twodelta.score(files, FEW, **options)
    limit = np.median(table["cuts"])
    found = scores.summarize(files, FEW, where=f"cuts <= {limit}", client=client, **options)
    assert statistics_of(found) == statistics_of(table.where(table["cuts"] <= limit))


def test_only_summaries_come_back(client, tmp_path, monkeypatch):
    plans = np.random.default_rng(0).integers(0, 10, (200_000, 4))
    np.save(path := tmp_path / "a.npy", plans)
    chosen = {"x": scores.OfPlans(lambda rows: np.sin(rows @ [1, 10, 100, 1000]))}
    sizes, result = [], distributed.Future.result

    def measured(future):
        sizes.append(len(pickle.dumps(found := result(future))))
        return found

    monkeypatch.setattr(distributed.Future, "result", measured)
    summary = scores.summarize(path, chosen, client=client).summary()
    assert summary["x"]["median"] == np.median(np.sin(plans @ [1, 10, 100, 1000]))
    assert 0 < sum(sizes) < len(plans)  # an eighth of the rows' size


def test_saved_rows_and_tables_on_a_cluster_that_then_closes(client, graph, long_plans, tmp_path):
    pytest.importorskip("pyarrow")
    path, saved = tmp_path / "a.bendl", tmp_path / "a.parquet"
    stored = {"weights": np.arange(3000.0), "columns": {"heat": np.arange(3000)[::-1]}}
    options = {"graph": graph, "references": {"map": long_plans[9]}, "node_order": "file"}
    twodelta.save(path, long_plans[:3000], checkpoint_every=200, **stored, **options)
    chosen = FEW | {"heat": scores.Column("heat")}
    table = twodelta.score([path, path], chosen)
    expected = statistics_of(table.where(table["heat"] > 700))
    with distributed.Client(client.cluster, set_as_default=False) as own:
        found = scores.summarize([path, path], chosen, where="heat > 700", save=saved, client=own)
        assert statistics_of(scores.summarize(saved, client=own)) == expected
    assert statistics_of(found) == expected


@pytest.mark.parametrize("call", [twodelta.score, scores.summarize])
def test_a_worker_that_dies_midway_loses_nothing(client, files, tmp_path, call):
    client.wait_for_workers(2)
    tombstone = str(tmp_path / "tombstone")

    def fatal(plans):
        if (plans[:, 0] == 77).any() and not os.path.exists(tombstone):
            with open(tombstone, "w") as file:
                file.write(str(os.getpid()))
            os._exit(1)
        return plans[:, 0]

    chosen, before = SOME | {"fatal": scores.OfPlans(fatal)}, client.run(os.getpid).values()
    found = call(files[0], chosen, client=client)
    assert int((tmp_path / "tombstone").read_text()) in before
    expected = twodelta.score(files[0], chosen)
    if call is twodelta.score:
        assert_same_bits(found, expected)
    else:
        assert found.summary() == expected.summary()

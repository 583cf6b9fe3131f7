import json

import chains
import pytest

PLANS = [[1, 1, 2, 2], [1, 2, 2, 2], [1, 2, 2, 2], [3, 4, 5, 5]]


@pytest.mark.parametrize("container", ["ben", "xben", "bendl"])
def test_info_counts_samples_and_frames(run, tmp_path, container):
    path = chains.write(tmp_path / f"a.{container}", PLANS)
    found = json.loads(run("info", path, "--json").out)
    assert found == {
        "container": container,
        "stream": container.replace("bendl", "ben"),
        "variant": "twodelta",
        "n_samples": 4,
        "n_nodes": 4,
        "n_frames": 3,
        "n_snapshots": 2,
        "checksummed": container != "ben",
        "assets": [],
        "n_bytes": path.stat().st_size,
    }
    assert b"3 (snapshots: 2, deltas: 1)" in run("info", "-", stdin=path.read_bytes()).out


@pytest.mark.parametrize(
    ("samples", "indices"),
    [(["0"], [0]), (["-1", "1"], [3, 1]), (["::-2"], [3, 1]), (["-3:"], [1, 2, 3]), (["9:"], [])],
)
def test_get_prints_the_chosen_plans(run, container, samples, indices):
    data = chains.encoded(PLANS, container=container, **chains.needed_by(container, 4))
    done = run("get", "-", *samples, stdin=data)
    assert list(map(json.loads, done.out.splitlines())) == [PLANS[i] for i in indices]


@pytest.mark.parametrize(
    ("sample", "status", "message"), [("4", 1, "no sample 4"), ("x", 2, "'x'"), ("::0", 2, "STEP")]
)
def test_get_refuses_what_is_no_sample(run, sample, status, message):
    done = run("get", "-", sample, stdin=chains.encoded(PLANS))
    assert (done.status, done.out) == (status, b"")
    assert message in done.err


def test_verify_says_whether_a_checksum_covered_the_plans(run, tmp_path):
    paths = [chains.write(tmp_path / name, PLANS) for name in ("a.ben", "a.bendl")]
    bare, bundle = run("verify", *paths).out.splitlines()
    assert bare.endswith(b"4 samples of 4 nodes; no checksum covers the plans")
    assert bundle.endswith(b"checksums match")
    paths[1].write_bytes(chains.miscounted(paths[1].read_bytes()))
    done = run("verify", paths[1])
    assert (done.status, done.out) == (1, b"")
    assert "fails its checksum" in done.err


def test_a_torn_file_names_the_repair_that_mends_it(run, tmp_path):
    (tmp_path / "a.ben").write_bytes(chains.encoded(PLANS)[:-1])
    done = run("info", "a.ben")
    assert done.status == 1
    assert b"samples:   3" in run("info", "a.ben", "--recover").out
    remedy = done.err.rpartition(": twodelta ")[2].split()
    assert "saved 3 samples" in run(*remedy).err
    assert chains.read(tmp_path / "fixed.ben") == PLANS[:3]
    assert (run(*remedy).status, run(*remedy, "--force").status) == (1, 0)

import io
import lzma
import os
import pickle
import subprocess
import sys
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import chains
import numpy as np
import pytest
import reference

import twodelta
from twodelta import FormatError
from twodelta._containers import ben as index
from twodelta._frames import memory
from twodelta._io.compression import as_file

PLANS = chains.chain(2500)
RAGGED = [[1, 2, 3], [1, 2, 3], [4, 4], [5] * 300]


@pytest.fixture
def reader(encoding):
    container = encoding["container"]
    level = {"level": 0} if container == "xben" else {}
    data = chains.encoded(PLANS, **encoding, **level, **chains.needed_by(container))
    with twodelta.open(io.BytesIO(data)) as opened:
        yield opened


def piped(data):
    reading, writing = os.pipe()

    def send():
        with open(writing, "wb") as pipe:
            pipe.write(data)

    threading.Thread(target=send).start()
    return open(reading, "rb")


def test_a_reader_describes_its_file(reader, encoding):
    assert (len(reader), reader.n_nodes) == PLANS.shape
    assert reader.container == encoding["container"]
    assert reader.variant == (encoding["variant"] or "twodelta")
    assert (reader.metadata, reader.label_names) == (None, None)
    assert (reader.graph is None) == (reader.container != "tda")
    assert list(reader.assets) == (["graph.json"] if reader.container == "tda" else [])
    assert not reader.columns


def test_iterators_are_independent_and_give_new_arrays(reader):
    first, second = iter(reader), iter(reader)
    next(first)[:] = 99
    assert next(second).dtype == np.uint16
    assert np.array_equal(list(first), PLANS[1:])
    assert np.array_equal(list(second), PLANS[1:])


def test_batches_are_full_but_for_the_last(reader):
    batches = list(reader.batches(1024))
    assert [len(batch) for batch in batches] == [1024, 1024, 452]
    assert np.array_equal(np.concatenate(batches), PLANS)
    assert np.array_equal(np.concatenate(list(reader.batches())), PLANS)
    assert next(reader.batches(10**12)).shape == PLANS.shape
    with pytest.raises(ValueError, match="size"):
        reader.batches(0)


def test_steps_give_each_plan_once_with_what_moved(reader):
    steps = list(reader.steps())
    starts = [0, *np.flatnonzero((PLANS[1:] != PLANS[:-1]).any(axis=1)) + 1]
    assert [step.index for step in steps] == starts
    assert [step.count for step in steps] == np.diff([*starts, len(PLANS)]).tolist()
    assert steps[0].moved.tolist() == list(range(150))
    for step in steps[1:]:
        assert np.array_equal(step.plan, PLANS[step.index])
        assert np.array_equal(step.moved, np.flatnonzero(step.plan != PLANS[step.index - 1]))


def test_changing_a_steps_plan_does_not_change_the_next(reader):
    for step in reader.steps():
        assert np.array_equal(step.plan, PLANS[step.index])
        step.plan[:] = 99


def test_indexing_is_numpys(reader):
    rng = np.random.default_rng(0)
    keys = [0, 7, -1, -2500, 2499, np.int32(1200), 1201, 3, np.array(5)]
    keys += [np.s_[:], np.s_[5:9], np.s_[::100], np.s_[::-1], np.s_[-3:9:-7], np.s_[9:5]]
    keys += [np.s_[2490:9999], [9, 2, 2, -1], [], rng.integers(-2500, 2500, (3, 20)), range(3)]
    keys += [rng.random(2500) < 0.1]
    for key in keys:
        found = reader[key]
        assert (found.dtype, found.shape) == (np.uint16, PLANS[key].shape)
        assert np.array_equal(found, PLANS[key])
    assert np.array_equal(np.asarray(reader), PLANS)


def test_bad_indices_are_refused(reader):
    for key in 2500, -2501, 2**70, [0, 2500], [-2501], [0.5], [True, False]:
        with pytest.raises(IndexError):
            reader[key]
    for key in 1.0, "a", None, True:
        with pytest.raises(TypeError):
            reader[key]


def test_indexing_by_sample_and_node_is_numpys(reader):
    rng = np.random.default_rng(0)
    of_samples = [7, -1, np.s_[:], np.s_[-3:9:-70], np.s_[9:5], [9, 2, 2], [], [[3], [2400]]]
    of_nodes = [0, np.int8(-1), np.s_[:], np.s_[::-7], np.s_[4:4], [149, 0, 0], [5], [[1], [2]]]
    keys = [(samples, nodes) for samples in of_samples for nodes in of_nodes]
    keys += [(), (3,), (..., 5), (5, ...), (1, ..., 2), (None, 0, [1, 2]), ([0, 1], None, [1, 2])]
    keys += [(rng.random(2500) < 0.1, 3), (np.s_[:9], rng.random(150) < 0.5), (np.s_[:], [])]
    keys += [(rng.integers(2500, size=(3, 400)), rng.integers(150, size=400))]
    keys += [np.ix_([5, 1], [2, 3, 4]), (np.array(3), np.array(4)), (range(3), range(3))]
    for key in keys:
        try:
            expected = PLANS[key]
        except IndexError:
            with pytest.raises(IndexError, match="paired"):
                reader[key]
            continue
        found = reader[key]
        assert (type(found), found.dtype) == (type(expected), np.uint16)
        assert np.array_equal(found, expected), key


def test_bad_nodes_are_refused(reader):
    for nodes in 150, -151, 2**70, [0, 150], [0.5], [True, False], "pop", True:
        with pytest.raises(IndexError, match="150 nodes"):
            reader[:, nodes]
    for key in (0, 0, 0), (..., ..., 0), (2500, 0):
        with pytest.raises(IndexError):
            reader[key]


def test_a_mask_of_nodes_whose_index_is_not_positions_is_refused(reader):
    pandas = pytest.importorskip("pandas")
    mask = pandas.Series(np.arange(150) < 3)
    assert np.array_equal(reader[:2, mask], PLANS[:2, :3])
    with pytest.raises(IndexError, match="to_numpy"):
        reader[:2, mask[::-1]]


def test_some_nodes_of_plans_too_many_to_expand():
    with twodelta.open(file := io.BytesIO(), "w") as out:
        out.write(np.arange(1 << 20) >> 19)
        out.write_many_moves([0, 1], 1, counts=[10**6, 10**6])
    found = twodelta.open(io.BytesIO(file.getvalue()))[:, [1, 0]]  # of 4 TB
    assert found.sum(axis=0).tolist() == [10**6, 2 * 10**6]


def test_lookups_hold_when_the_index_has_to_thin_itself(monkeypatch):
    monkeypatch.setattr(index, "_MAX_MARKS", 16)
    monkeypatch.setattr(index, "_PLAN_BUDGET", 3 * (200 + 400))
    rng = np.random.default_rng(1)
    plans = rng.integers(0, 2, (12_000, 200))
    reader = twodelta.open(io.BytesIO(chains.encoded(plans, checkpoint_every=10**9)))
    for i in [*range(0, 12_000, 700), *rng.integers(0, 12_000, 100)]:
        assert np.array_equal(reader[i], plans[i])
    assert len(reader._store.stream._skim.index._marks) <= 16
    assert 0 < len(reader._store.stream._skim.index._plans) <= 3


def test_repeats_count_as_samples(tmp_path):
    with twodelta.open(tmp_path / "a.ben", "w") as out:
        out.write([1, 2])
        out.repeat(5 * 10**9)
        out.write([2, 1])
    with twodelta.open(tmp_path / "a.ben") as reader:
        assert len(reader) == 5 * 10**9 + 2
        assert reader[-2:].tolist() == [[1, 2], [2, 1]]
        assert [step.count for step in reader.steps()] == [5 * 10**9 + 1, 1]
        with pytest.raises(twodelta.TooLargeError, match="batches"):
            memory.empty_plans(len(reader), 10**6)


def test_a_file_with_no_plans(container):
    data = chains.encoded([], container=container, **chains.needed_by(container))
    n = 150 if container == "tda" else 0  # which its graph gives
    with twodelta.open(io.BytesIO(data)) as reader:
        assert (len(reader), reader.n_nodes, reader[:].shape, bool(reader)) == (0, n, (0, n), False)
        assert list(reader) == list(reader.batches()) == list(reader.steps()) == []
        with pytest.raises(IndexError):
            reader[0]


@pytest.mark.parametrize("variant", ["standard", "mkvchain"])
def test_plans_of_differing_length_iterate_and_index_but_make_no_array(variant):
    reader = twodelta.open(io.BytesIO(reference.encode(RAGGED, variant)))
    assert [plan.tolist() for plan in reader] == RAGGED == [reader[i].tolist() for i in range(4)]
    assert [step.plan.tolist() for step in reader.steps()] == RAGGED[1:]
    assert reader[:2].tolist() == RAGGED[:2]
    for ask in (lambda: reader[:], lambda: reader[[3, 0]], lambda: list(reader.batches(2))):
        with pytest.raises(FormatError, match="no 2-D array"):
            ask()


def test_a_pipe_is_read_once_and_has_no_length():
    with piped(chains.encoded(PLANS)) as pipe, twodelta.open(pipe) as reader:
        assert (reader.n_nodes, reader.variant) == (150, "twodelta")
        for ask in (len, lambda plans: plans[0]):
            with pytest.raises(TypeError, match="pipe"):
                ask(reader)
        assert np.array_equal(list(reader), PLANS)
        with pytest.raises(TypeError, match="only once"):
            list(reader)


def test_a_bundle_is_read_from_a_pipe():
    with piped(chains.encoded(PLANS, container="bendl", metadata=1)) as pipe:
        reader = twodelta.open(pipe)
        assert (reader.metadata, reader[-1].tolist()) == (1, PLANS[-1].tolist())


def test_content_and_not_suffix_tells_the_container(tmp_path):
    (tmp_path / "a.ben").write_bytes(lzma.compress(b"MKVCHAIN BEN FILE"))
    with twodelta.open(tmp_path / "a.ben") as reader:
        assert (reader.container, reader.variant) == ("xben", "mkvchain")


def test_a_reader_of_a_path_goes_to_another_process(tmp_path, container, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with twodelta.open(
        chains.write(f"a.{container}", PLANS, **chains.needed_by(container))
    ) as reader:
        sent = pickle.dumps(reader)
    code = "import pickle, sys; print(pickle.load(sys.stdin.buffer)[-1].tolist())"
    shown = subprocess.check_output([sys.executable, "-c", code], input=sent, cwd=tmp_path.parent)
    assert shown.decode().strip() == str(PLANS[-1].tolist())
    with pytest.raises(TypeError, match="path"):
        pickle.dumps(twodelta.open(io.BytesIO(chains.encoded([]))))


def test_errors_survive_pickling():
    error = pickle.loads(pickle.dumps(twodelta.TruncatedError("cut", offset=3, sample=4)))
    assert (type(error), str(error), error.offset, error.sample) == (
        twodelta.TruncatedError,
        "cut",
        3,
        4,
    )


def test_threads_share_a_reader_and_an_iterator(reader):
    shared = iter(reader)

    def work(seed):
        for i in np.random.default_rng(seed).integers(0, len(PLANS), 10):
            assert np.array_equal(reader[i], PLANS[i])
        return [bytes(plan) for plan in shared]

    with ThreadPoolExecutor(3) as pool:
        taken = [plan for part in pool.map(work, range(3)) for plan in part]
    assert Counter(taken) == Counter(map(bytes, PLANS))


def test_a_closed_reader_says_so(reader):
    reader.close()
    for ask in (list, lambda plans: plans[0]):
        with pytest.raises(ValueError, match="closed"):
            ask(reader)


def test_import_loads_nothing_heavy():
    code = "import sys, twodelta; print(*sys.modules)"
    loaded = set(subprocess.check_output([sys.executable, "-c", code], text=True).split())
    assert not loaded & {"click", "tqdm", "pandas", "matplotlib", "networkx", "dask", "scipy"}


def test_a_pipe_without_plans_can_be_verified(container):
    data = chains.encoded([], container=container, **chains.needed_by(container))
    summary = twodelta.verify(as_file([data]))
    assert (summary.n_samples, summary.n_nodes) == (0, 150 if container == "tda" else 0)


def test_progress_starts_at_the_start(tmp_path):
    with twodelta.open(path := chains.write(tmp_path / "a.ben", PLANS)) as reader:
        assert reader._store.location.furthest < path.stat().st_size // 2

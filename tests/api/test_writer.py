import array
import gc
import gzip
import io
import itertools
import os
import pickle
import subprocess
import sys
import threading
from collections import Counter
from fractions import Fraction

import chains
import numpy as np
import pytest
import reference

import twodelta
from twodelta import PlanError

PLANS = chains.chain()
FORMS = {
    "list": np.ndarray.tolist,
    "tuple": lambda plan: tuple(plan.tolist()),
    "NumPy scalars": list,
    "big-endian": lambda plan: plan.astype(">u2"),
    "big-endian int64": lambda plan: plan.astype(">i8"),
    "strided": lambda plan: np.repeat(plan, 2)[::2],
    "reversed": lambda plan: plan[::-1].astype(int)[::-1],
    "unaligned": lambda plan: np.frombuffer(b"." + plan.tobytes(), np.uint16, offset=1),
    "float16": lambda plan: plan.astype("f2"),
    "float64": lambda plan: plan.astype(">f8"),
    "floats": lambda plan: plan.astype(float).tolist(),
    "objects": lambda plan: plan.astype(object),
    "array.array": lambda plan: array.array("i", plan.tolist()),
    "nothing masked": np.ma.array,
}
BAD_PLANS = [
    ([1, 2], "2 nodes, but earlier plans have 3"),
    (np.ones(4, np.uint16), "4 nodes"),
    ([], "empty"),
    ([1, -1, 2], "Node 1 has label -1"),
    ([1, 2, 65536], "Node 2 has label 65536"),
    ([1, 2, 2**64 + 1], "Node 2 has label 18446744073709551617"),
    *[(np.array([1, -1, 2], f"i{size}"), "Node 1 has label -1") for size in (1, 2, 4, 8)],
    (np.array([1, 2**32 + 1, 2], np.uint64), "Node 1 has label 4294967297"),
    (np.array([65537, 1, 2], np.uint32), "Node 0 has label 65537"),
    ([1, 1.5, 2], "Node 1 has label 1.5"),
    ([1, Fraction(1, 2), 2], "Node 1"),
    (np.array([1, np.nan, 2]), "Node 1 has label nan"),
    (np.array([1, np.inf, 2], "f2"), "Node 1 has label inf"),
    ([1, "2", 2], "Node 1 has label '2'"),
    ([1, None, 2], "Node 1 has label None"),
    (np.array([1j, 1, 2]), "Node 0"),
    (np.array([True, False, True]), "Node 0 has label True"),
    (np.ma.array([1, 2, 2], mask=[0, 0, 1]), "Node 2"),
    ("122", "text"),
    (b"122", "text"),
    ([[1, 2, 2]], "write_many"),
    ([1, [2], 2], "flat"),
    ({0: 1, 1: 2, 2: 2}, "has ids, and the plans before it have none"),
    ({1, 2, 3}, "not set"),
    (7, "not int"),
    (None, "not NoneType"),
]


@pytest.mark.parametrize("form", FORMS)
def test_any_form_of_a_plan_gives_the_same_bytes(form):
    plans = [FORMS[form](plan) for plan in PLANS[:40]]
    assert chains.encoded(plans) == reference.encode(PLANS[:40])


@pytest.mark.parametrize(("plan", "message"), BAD_PLANS)
def test_a_bad_plan_is_refused_and_the_writer_goes_on(plan, message):
    file = io.BytesIO()
    with twodelta.open(file, "w") as out:
        out.write([1, 1, 2])
        with pytest.raises(PlanError, match=message):
            out.write(plan)
        assert len(out) == 1
        out.write([1, 2, 2])
    assert file.getvalue() == reference.encode([[1, 1, 2], [1, 2, 2]])


def test_a_bad_first_plan_does_not_set_the_length():
    with twodelta.open(io.BytesIO(), "w") as out:
        with pytest.raises(PlanError):
            out.write([1, -1])
        with pytest.raises(PlanError):
            out.write_many(np.array([[1, 2], [1, -1]]))
        assert out.n_nodes == 0
        out.write([1, 2, 3])
        assert out.n_nodes == 3


@pytest.mark.parametrize(
    "form",
    [
        lambda plans: plans,
        lambda plans: plans.astype(np.int64),
        lambda plans: plans.astype(">f4"),
        np.asfortranarray,
        lambda plans: np.repeat(plans, 2, axis=0)[::2],
        lambda plans: plans[::-1].copy()[::-1],
        np.ndarray.tolist,
        list,
        iter,
    ],
)
def test_write_many_equals_write(variant, form):
    plans, file = chains.chain(1200), io.BytesIO()
    with twodelta.open(file, "w", variant=variant) as out:
        out.write_many(form(plans))
        out.write_many([])
        out.write_many(plans[:0])
    assert file.getvalue() == chains.encoded(plans, variant=variant)


@pytest.mark.parametrize(("form", "kept"), [(np.array, 0), (np.ndarray.tolist, 0), (iter, 1999)])
def test_write_many_with_a_bad_plan(form, kept):
    plans = np.ones((2000, 150), int)
    plans[-1, 17] = -1
    with twodelta.open(io.BytesIO(), "w") as out:
        with pytest.raises(PlanError, match="17 has label -1"):
            out.write_many(form(plans))
        assert len(out) == kept


@pytest.mark.parametrize("plans", [[1, 2], np.ones(3), np.ones((1, 2, 3)), "ab", {0: [1]}, 5])
def test_write_many_needs_rows(plans):
    with twodelta.open(io.BytesIO(), "w") as out, pytest.raises(PlanError):
        out.write_many(plans)


def test_moves_and_repeats_equal_whole_plans(variant):
    file = io.BytesIO()
    with twodelta.open(file, "w", variant=variant) as out:
        out.write(PLANS[0])
        for previous, plan in itertools.pairwise(PLANS):
            moved = np.flatnonzero(previous != plan)
            out.write_moves(moved, plan[moved])
        out.repeat(3)
        out.repeat(0)
        out.write_moves([], [])
        out.write_moves(range(150), 9)
    plans = [*PLANS, *[PLANS[-1]] * 4, [9] * 150]
    assert file.getvalue() == reference.encode(plans, variant)


@pytest.mark.parametrize(
    ("nodes", "labels", "message"),
    [
        ([0, 3], [2, 2], "no node 3"),
        ([-1], [2], "no node -1"),
        (np.array([2**64 - 1], np.uint64), [2], "no node 18446744073709551615"),
        ([0, 2], [2, -4], "Node 2 has label -4"),
        ([0], [1, 2], "1 nodes but 2 labels"),
        ([0.5], [1], "integer positions"),
        ([True, False, True], [1, 1, 1], "integer positions"),
        ({0: 1}, [1], "integer positions"),
    ],
)
def test_bad_moves_change_nothing(nodes, labels, message):
    file = io.BytesIO()
    with twodelta.open(file, "w") as out:
        out.write([1, 1, 2])
        with pytest.raises(PlanError, match=message):
            out.write_moves(nodes, labels)
        out.repeat()
    assert chains.read(file.getvalue()) == [[1, 1, 2]] * 2


def test_moves_and_repeats_need_a_plan():
    with twodelta.open(io.BytesIO(), "w") as out:
        with pytest.raises(PlanError, match="no previous plan"):
            out.repeat()
        with pytest.raises(PlanError, match="no previous plan"):
            out.write_moves([0], [1])
        out.write([1])
        with pytest.raises(ValueError, match="-1 times"):
            out.repeat(-1)


def test_the_caller_may_reuse_its_array():
    buffer = np.empty(150, np.uint16)

    def reusing():
        for plan in PLANS:
            buffer[:] = plan
            yield buffer
            assert (buffer == plan).all()

    assert chains.encoded(reusing()) == reference.encode(PLANS)


def test_a_plan_too_large_for_a_frame_is_refused():
    plan = np.resize(np.array([0, 65535], np.uint16), 2**24 + 2)
    with twodelta.open(io.BytesIO(), "w", container="xben") as out:
        with pytest.raises(PlanError, match=r"2\^26"):
            out.write(plan)
        with pytest.raises(PlanError, match=r"2\^27"):
            out.write(np.zeros(2**27 + 1, np.uint16))


def test_an_error_in_the_body_leaves_a_valid_file(tmp_path, container):
    def failing():
        yield from PLANS
        raise KeyError

    with pytest.raises(KeyError):
        chains.write(
            tmp_path / f"a.{container}", failing(), **chains.needed_by(container, PLANS.shape[1])
        )
    assert chains.read(tmp_path / f"a.{container}") == PLANS.tolist()


def test_a_dropped_writer_is_finished_with_a_warning(tmp_path, container):
    out = twodelta.open(
        tmp_path / f"a.{container}", "w", **chains.needed_by(container, PLANS.shape[1])
    )
    out.write_many(PLANS)
    out.cycle = out
    del out
    with pytest.warns(ResourceWarning, match="without close"):
        gc.collect()
    assert chains.read(tmp_path / f"a.{container}") == PLANS.tolist()


def test_a_writer_left_open_at_exit_is_finished(tmp_path, container):
    path = tmp_path / f"a.{container}"
    code = f"""import sys, twodelta
w = twodelta.open(sys.argv[1], 'w', **{chains.needed_by(container, 1)})
w.write([1]); w.repeat(2)"""
    done = subprocess.run([sys.executable, "-c", code, path], capture_output=True, check=True)
    assert (chains.read(path), done.stderr) == ([[1]] * 3, b"")


def test_a_closed_writer_refuses_plans(tmp_path):
    out = twodelta.open(tmp_path / "a.ben", "w")
    out.close()
    out.close()
    with pytest.raises(ValueError, match="closed"):
        out.write([1])


def test_mode_x_spares_an_existing_file(tmp_path):
    path = chains.write(tmp_path / "a.BEN", PLANS, "x")
    with pytest.raises(FileExistsError):
        twodelta.open(path, "x")
    assert chains.read(path) == PLANS.tolist()


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("a.ben", {"variant": "three"}, "variant"),
        ("a.ben", {"checkpoint_every": 0}, "checkpoint_every"),
        ("a.ben", {"metadata": {}}, "bendl"),
        ("a.ben", {"level": 1}, "xben"),
        ("a.ben", {"colour": 1}, "colour"),
        ("a.xben", {"level": 10}, "level"),
        ("a.xben", {"threads": 0}, "threads"),
        ("a.bendl", {"stream": "zip"}, "stream"),
        ("a.bendl", {"metadata": {1, 2}}, "JSON"),
        ("a.bendl", {"assets": {str(i): b"" for i in range(257)}}, "256"),
        ("a.txt", {}, "container="),
    ],
)
def test_a_bad_option_spares_an_existing_file(tmp_path, name, options, message):
    (tmp_path / name).write_bytes(b"precious")
    with pytest.raises((ValueError, TypeError), match=message):
        twodelta.open(tmp_path / name, "w", **options)
    assert (tmp_path / name).read_bytes() == b"precious"


@pytest.mark.parametrize(("opener", "mode"), [(gzip.open, "wb"), (open, "ab")])
def test_files_that_only_seem_to_seek_get_the_same_bytes(tmp_path, opener, mode):
    with opener(tmp_path / "a", mode) as file, twodelta.open(file, "w") as out:
        for plan in PLANS:
            out.write(plan)
            out.flush()
    with opener(tmp_path / "a", "rb") as file:
        assert file.read() == reference.encode(PLANS)


def test_a_file_object_is_used_from_where_it_stands_and_left_open(container):
    file, options = (
        io.BytesIO(),
        {"container": container} | chains.needed_by(container, PLANS.shape[1]),
    )
    file.write(b"prefix")
    chains.write(file, PLANS, **options)
    assert file.getvalue() == b"prefix" + chains.encoded(PLANS, **options)
    file.seek(6)
    assert chains.read(file) == PLANS.tolist()
    assert not file.closed


def test_a_pipe_holds_back_the_open_frame():
    reading, writing = os.pipe()
    with open(reading, "rb", buffering=0) as source, open(writing, "wb") as pipe:
        with pytest.raises(ValueError, match="seek"):
            twodelta.open(pipe, "w", container="bendl")
        with twodelta.open(pipe, "w") as out:
            out.write_many([[1, 2], [2, 1], [2, 1]])
            out.flush()
            first = source.read(1000)
            out.repeat()
        assert first == reference.encode([[1, 2]])
        assert first + source.read(1000) == reference.encode([[1, 2]] + [[2, 1]] * 3)


def test_two_threads_on_one_writer_lose_nothing(tmp_path, container):
    plans, path = chains.chain(400, 3000), tmp_path / f"a.{container}"

    def work(out):
        for start in range(0, len(plans), 20):
            out.write_many(plans[start + 1 : start + 20])
            out.write(plans[start])
            out.flush()

    with twodelta.open(path, "w", **chains.needed_by(container, 3000)) as out:
        threads = [threading.Thread(target=work, args=[out]) for _ in range(3)]
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join()
    with twodelta.open(path) as found:
        assert Counter(map(bytes, found)) == Counter(list(map(bytes, plans)) * 3)


def test_a_call_from_inside_a_call_is_an_error_and_no_deadlock():
    class Sly:
        def __array__(self, dtype=None, copy=None):
            out.close()

    with twodelta.open(io.BytesIO(), "w") as out, pytest.raises(RuntimeError, match="inside"):
        out.write(Sly())


@pytest.mark.parametrize("name", ["twodelta/label_names.json", "node_permutation_map.json"])
def test_an_asset_that_readers_would_refuse_leaves_the_old_file(tmp_path, name):
    path = chains.write(tmp_path / "a.bendl", [[1, 2]])
    with pytest.raises(twodelta.FormatError, match="not valid JSON"):
        twodelta.open(path, "w", assets={name: b"[1,"})
    assert chains.read(path) == [[1, 2]]


def test_a_writer_made_directly_checks_its_mode():
    with pytest.raises(ValueError, match="mode must be"):
        twodelta.Writer(io.BytesIO(), "r")


def test_a_writer_says_why_it_cannot_be_pickled():
    with twodelta.open(io.BytesIO(), "w") as out, pytest.raises(TypeError, match="own file"):
        pickle.dumps(out)

"""What a checkpoint stores, where it may go, and what a rewind keeps and refuses."""

import io
import json
import os
import random

import chains
import numpy as np
import pytest
import reference
from click.testing import CliRunner

import twodelta
from twodelta import Checkpoint, FormatError, PlanError, TwoDeltaWarning, _cli, scores
from twodelta._containers.bundle import journal
from twodelta._io.destination import Destination
from twodelta._model.assets import Asset

pytestmark = pytest.mark.filterwarnings("ignore::twodelta.TwoDeltaWarning")

PLANS = chains.chain(40, 12, 3)
GRAPH = chains.path_graph(12)
OPTIONS = {"graph": GRAPH, "node_order": "file"}
ASSET = "twodelta/checkpoint"


@pytest.fixture(autouse=True)
def _no_waiting_for_the_disk(monkeypatch):
    monkeypatch.setattr(os, "fsync", lambda _: None)


@pytest.fixture(params=["bendl", "tda"])
def path(request, tmp_path):
    return tmp_path / f"run.{request.param}"


def add(out, stop):
    steps = np.arange(len(out), stop)
    out.write_many(PLANS[steps], columns={"step": steps}, weights=steps / 2)


def recorded(path, *, is_killed=False):
    """With checkpoints at 10 and 20 of its 30 samples."""
    with twodelta.open(path, "w", **OPTIONS) as out:
        for stop in 10, 20:
            add(out, stop)
            out.checkpoint({"at": stop})
        add(out, 30)
        out.flush()
        content = path.read_bytes()
    if is_killed:
        path.write_bytes(content)
    return path


def checkpoint_of(source, **options):
    with twodelta.open(io.BytesIO(source) if isinstance(source, bytes) else source, **options) as f:
        return f.checkpoint


def rewind(path):
    return twodelta.open(path, "a", recover=True, rewind=True, node_order="file")


def stored_and_read(path, state):
    with twodelta.open(path, "w", **OPTIONS) as out:
        out.checkpoint(state)
    return checkpoint_of(path).state


AT_20 = Checkpoint(n_samples=20, state={"at": 20})


@pytest.mark.parametrize("name", ["PCG64", "PCG64DXSM", "MT19937", "Philox", "SFC64"])
def test_a_numpy_generator_goes_on_from_its_state(tmp_path, name):
    rng, other = (np.random.Generator(getattr(np.random, name)(seed)) for seed in (1, 2))
    rng.integers(9, size=3, dtype=np.uint32)  # which leaves half a word over
    other.bit_generator.state = stored_and_read(tmp_path / "a.bendl", rng.bit_generator.state)
    assert np.array_equal(
        *(each.integers(2**32, size=999, dtype=np.uint32) for each in (rng, other))
    )


def test_pythons_generator_and_numpys_old_one_do_too(path):
    rng, old = random.Random(1), np.random.RandomState(1)
    rng.gauss()
    state = stored_and_read(path, {"python": rng.getstate(), "numpy": [old.get_state()]})
    (other := random.Random()).setstate(state["python"])
    (other_old := np.random.RandomState()).set_state(state["numpy"][0])
    assert (other.gauss(), other.random(), other_old.rand()) == (
        rng.gauss(),
        rng.random(),
        old.rand(),
    )


@pytest.mark.parametrize(
    "state", [None, 0.1, -(2**200), "a\n\u2028é", [[], ()], {"a": ({"b": (1,)},)}]
)
def test_a_state_comes_back_as_it_was(tmp_path, state):
    assert stored_and_read(tmp_path / "a.bendl", state) == state


def test_the_asset_is_the_line_in_the_specification(tmp_path):
    state = {"a": (1, 2)}
    with twodelta.open(path := tmp_path / "a.bendl", "w") as out:
        out.write([0] * 16)
        out.checkpoint(state)
        state["a"] = "changed since"
    assert json.loads(twodelta.open(path).assets[ASSET]) == {
        "n_samples": 1,
        "plan": 0x8A9136AA,  # the CRC32C of 32 zeros, from RFC 3720
        "n_names": 0,
        "tuples": [["state", "a"]],
        "state": {"a": [1, 2]},
    }


def test_a_bad_state_is_refused_and_changes_nothing(path):
    (loop := []).append(loop)
    with twodelta.open(path, "w", **OPTIONS) as out:
        add(out, 5)
        out.checkpoint("kept")
        before = path.read_bytes()
        for state in np.random.default_rng(), b"", {1}, [{1: 2}], loop:
            with pytest.raises(ValueError, match="cannot be stored as JSON"):
                out.checkpoint(state)
        assert path.read_bytes() == before
        add(out, 9)
    assert checkpoint_of(path) == Checkpoint(n_samples=5, state="kept")
    with pytest.raises(ValueError, match="closed"):
        out.checkpoint(1)


@pytest.mark.parametrize(
    ("name", "options"), [("a.ben", {}), ("a.xben", {}), ("a.bendl", {"stream": "xben"})]
)
def test_a_file_that_could_not_keep_one_refuses(tmp_path, name, options):
    refusal = pytest.raises(ValueError, match=r"cannot keep a checkpoint.*Write a \.bendl")
    with refusal:
        twodelta.open(path := tmp_path / name, "a", rewind=True, **options)
    assert not path.exists()
    with twodelta.open(path, "w", **options) as out, refusal:
        out.checkpoint(1)
    with refusal:
        twodelta.open(path, "a", rewind=True)
    assert checkpoint_of(path) is None


def test_a_file_object_needs_room_for_a_journal(path):
    options = {"container": path.suffix[1:], **OPTIONS}
    with twodelta.open(file := io.BytesIO(), "w", **options) as out:
        out.checkpoint(1)
    assert checkpoint_of(file.getvalue()).state == 1
    with twodelta.open(io.BytesIO(bytes(9999)), "w", **options) as out:  # noqa: SIM117
        with pytest.raises(ValueError, match="cannot keep a checkpoint"):
            out.checkpoint(1)


def test_rewind_is_only_for_mode_a(path):
    with pytest.raises(ValueError, match="for mode 'a'"):
        twodelta.open(path, "w", rewind=True)
    with pytest.raises(TypeError, match="no option 'rewind'"):
        twodelta.open(path, rewind=True)


def test_a_file_with_no_room_for_one_more_asset_refuses_and_can_be_closed(path):
    assets = {str(i): b"" for i in range(254)}
    with twodelta.open(path, "w", assets=assets, **OPTIONS) as out:
        out.write(PLANS[0])
        with pytest.raises(ValueError, match="at most 256 assets"):
            out.checkpoint(1)
    assert (twodelta.verify(path).n_samples, checkpoint_of(path)) == (1, None)


def test_many_checkpoints_cost_their_own_size_and_leave_only_the_last(path, monkeypatch):
    n_written, syncs, write = [], [], Destination.write

    def counting(self, pieces):
        pieces = list(pieces)
        n_written.extend(map(len, pieces))
        write(self, pieces)

    values = np.random.default_rng(0).integers(2**62, size=20_000)
    with twodelta.open(path, "w", **OPTIONS) as out:
        out.write_many(np.broadcast_to(PLANS[0], (20_000, 12)), columns={"noise": values})
        out.flush()
        monkeypatch.setattr(Destination, "write", counting)
        monkeypatch.setattr(os, "fsync", syncs.append)
        for i in range(500):
            out.repeat(columns={"noise": i})
            out.checkpoint([i, "x" * 1000])
        assert (sum(n_written) < 500 * 4000, len(syncs) < 10) == (True, True)
    assert checkpoint_of(path).state[0] == 499
    assert path.read_bytes().count(b"x" * 1000) == 1


# Other files


@pytest.mark.parametrize("is_killed", [False, True])
@pytest.mark.parametrize("copy", [twodelta.convert, twodelta.repair])
def test_a_plain_copy_and_a_repair_can_be_rewound(path, copy, is_killed):
    target = path.with_suffix(".tda" if path.suffix == ".bendl" else ".bendl")
    copy(recorded(path, is_killed=is_killed), target)
    assert twodelta.open(target).assets[ASSET].count(b"\n") == 1
    with rewind(target) as out:
        assert (len(out), checkpoint_of(target)) == (20, AT_20)
        add(out, 40)
    assert chains.read(target) == PLANS.tolist()


@pytest.mark.filterwarnings("error::twodelta.TwoDeltaWarning")
@pytest.mark.parametrize(
    "options",
    [
        {"select": slice(25)},
        {"thin": 2},
        {"relabel": "first-seen"},
        {"reorder": "id"},
        {"graph": GRAPH | {key: GRAPH[key][::-1] for key in ("nodes", "adjacency")}},
    ],
    ids=lambda options: min(options),
)
def test_a_change_to_the_plans_leaves_it_behind_without_a_word(tmp_path, options):
    twodelta.convert(recorded(tmp_path / "a.bendl"), target := tmp_path / "b.bendl", **options)
    assert ASSET not in twodelta.open(target).assets


def test_so_do_a_join_and_a_file_with_no_place_for_it(path, tmp_path):
    twodelta.convert([recorded(path), path], tmp_path / "joined.bendl")
    assert checkpoint_of(tmp_path / "joined.bendl") is None
    with pytest.warns(TwoDeltaWarning, match="Left behind") as caught:
        twodelta.convert(path, tmp_path / "a.ben", drop="weights")
    assert "checkpoint" not in str(caught[0].message).replace(str(tmp_path), "")


def test_one_that_another_program_has_copied_beside_other_plans_is_refused(path, tmp_path):
    line = twodelta.open(recorded(path)).assets[ASSET]
    with pytest.raises(ValueError, match="out of assets="):
        twodelta.open(tmp_path / "b.bendl", "w", assets={ASSET: line})
    chains.add_asset(other := chains.write(tmp_path / "b.bendl", PLANS + 1), Asset.of(ASSET, line))
    for use in checkpoint_of, rewind:
        with pytest.raises(FormatError, match=r"Sample 19 of .* is not the plan"):
            use(other)


@pytest.mark.parametrize(
    "change", [{"n_samples": -1}, {"plan": "0"}, {"tuples": [["state", 0]]}, {"tuples": [[]]}]
)
def test_a_damaged_one_is_refused(tmp_path, change):
    fields = json.loads(twodelta.open(path := recorded(tmp_path / "a.bendl")).assets[ASSET])
    chains.add_asset(path, Asset.of(ASSET, json.dumps(fields | change).encode() + b"\n"), True)
    for use in checkpoint_of, rewind, twodelta.verify:
        with pytest.raises(FormatError, match=r"checkpoint of .* is damaged.*bundle remove"):
            use(path)


def test_a_cut_file_gives_only_a_checkpoint_that_its_samples_reach(path):
    whole, found = recorded(path, is_killed=True).read_bytes(), set()
    for size in range(len(whole), len(whole) - 1500, -23):
        with twodelta.open(io.BytesIO(whole[:size]), recover=True) as plans:
            if (checkpoint := plans.checkpoint) is not None:
                assert checkpoint.state["at"] == checkpoint.n_samples <= len(plans.weights)
            found.add(checkpoint and checkpoint.n_samples)
    assert found == {20, 10, None}


def without_plans_after(path, n_samples):
    """As a power cut may leave a bundle."""
    whole = recorded(path, is_killed=True).read_bytes()
    start = whole.index(reference.encode(PLANS[:1])[:17]) + len(reference.encode(PLANS[:n_samples]))
    stop = whole.index(journal.MAGIC)
    path.write_bytes(whole[:start] + bytes(stop - start) + whole[stop:])
    return path


def test_an_earlier_checkpoint_serves_if_plans_never_reached_the_disk(tmp_path):
    path = without_plans_after(tmp_path / "a.bendl", 15)
    assert checkpoint_of(path, recover=True) == Checkpoint(n_samples=10, state={"at": 10})
    with rewind(path) as out:
        assert len(out) == 10
        add(out, 40)
    assert chains.read(path) == PLANS.tolist()


def test_a_checkpoint_whose_plans_are_lost_is_never_used(tmp_path):
    before = without_plans_after(path := tmp_path / "a.bendl", 5).read_bytes()
    twodelta.repair(path, tmp_path / "fixed.bendl")
    assert checkpoint_of(path, recover=True) is checkpoint_of(tmp_path / "fixed.bendl") is None
    with pytest.raises(ValueError, match="lost some that come before its checkpoint"):
        rewind(path)
    assert path.read_bytes() == before
    with twodelta.open(path, "a", recover=True, node_order="file") as out:
        add(out, 40)
    assert checkpoint_of(path) is None


def test_a_run_that_has_lost_its_checkpoint_does_not_start_again(path):
    whole = recorded(path).read_bytes()
    path.write_bytes(whole[: whole.index(b'{"n_samples"')])
    with pytest.raises(ValueError, match="may have lost one to damage"):
        rewind(path)


def test_info_mentions_it(path):
    shown = CliRunner().invoke(_cli.twodelta, ["info", str(recorded(path))]).output
    assert "checkpoint: after 20 samples\n" in shown


# Rewinding


def test_a_finished_file_that_never_took_checkpoints_is_not_emptied(path):
    before = chains.write(path, PLANS, **OPTIONS).read_bytes()
    with pytest.raises(ValueError, match=r"all its 40 samples would be cut.*leave out rewind="):
        rewind(path)
    assert (path.read_bytes(), list(path.parent.iterdir())) == (before, [path])


@pytest.mark.parametrize("is_killed", [False, True])
def test_a_run_that_reached_no_checkpoint_starts_again_and_is_saved_whole(path, is_killed):
    with twodelta.open(path, "a", rewind=not is_killed, metadata="kept", **OPTIONS) as out:
        add(out, 30)
        out.flush()
        content = path.read_bytes()
    if is_killed:
        path.write_bytes(content)
    assert checkpoint_of(path) is None
    with rewind(path) as out:
        assert len(out) == 0
        out.write(PLANS[7])
    with twodelta.open(path) as plans:
        assert (plans[:].tolist(), plans.metadata, len(plans.graph)) == (
            [PLANS[7].tolist()],
            "kept",
            12,
        )
        assert (plans.weights, dict(plans.columns)) == (None, {})
    assert chains.read(f"{path}.cut") == PLANS[:30].tolist()


@pytest.mark.parametrize("is_killed", [False, True])
def test_what_is_cut_is_saved_first(tmp_path, is_killed):
    path = recorded(tmp_path / "a.bendl", is_killed=is_killed)
    with pytest.warns(TwoDeltaWarning, match=r"saved in .*a\.bendl\.cut"):
        rewind(path).close()
    assert (chains.read(path), checkpoint_of(path)) == (PLANS[:20].tolist(), AT_20)
    frames, values = (tmp_path / "a.bendl.cut").read_bytes().split(journal.MAGIC)
    assert frames.endswith(reference.encode(PLANS[:30])[len(reference.encode(PLANS[:20])) :])
    assert twodelta.integers.encode(np.arange(20, 30)) in values


@pytest.mark.parametrize("is_killed", [False, True])
def test_a_refused_rewind_leaves_the_file_as_it_was(path, is_killed):
    before = recorded(path, is_killed=is_killed).read_bytes()
    with pytest.raises(PlanError), rewind(path) as out:
        out.write(PLANS[20])
    with pytest.raises(ValueError, match="JSON"), rewind(path) as out:
        out.checkpoint(object())
    assert (path.read_bytes(), list(path.parent.iterdir())) == (before, [path])


@pytest.mark.parametrize("n_samples", [1, 3, 65_535, 65_536, 70_000, 70_001])
def test_a_rewind_may_fall_inside_a_count(path, n_samples):
    rows = PLANS[[0, 20, 39]]
    with twodelta.open(path, "w", **OPTIONS) as out:
        out.write(rows[0])
        out.repeat(n_samples - 1)
        out.checkpoint(None)
        out.repeat(70_001 - n_samples)
        out.write(rows[1])
    with rewind(path) as out:
        out.repeat(2)
        out.write(rows[2])
    expected = np.repeat(rows[[0, 2]], [n_samples + 2, 1], axis=0)
    twodelta.save(unbroken := path.with_stem("unbroken"), expected, **OPTIONS)
    assert np.array_equal(twodelta.load(path), expected)
    assert twodelta.verify(path).n_frames == twodelta.verify(unbroken).n_frames


def test_a_rewound_stream_has_the_references_bytes_from_any_sample(tmp_path, variant, peer):
    plans, path = chains.chain(14, 12, 3, seed=1), tmp_path / "a.bendl"
    options = {"variant": variant, "checkpoint_every": 3}
    for n_samples in range(len(plans)):
        with twodelta.open(path, "w", **options) as out:
            out.write_many(plans[:n_samples])
            out.checkpoint(None)
            out.write_many(plans[n_samples - 1 :: -1])
        chains.write(path, plans[n_samples:], "a", rewind=True, **options)
        assert chains.stream_of(path.read_bytes()) == chains.encoded(plans, **options)
        (decoder := peer.BendlDecoder(path)).verify()
        assert list(decoder) == plans.tolist()


@pytest.mark.parametrize("unassigned", [None, 5])
def test_later_names_are_forgotten(path, unassigned):
    def plan(*names):
        return {node["id"]: names[i // 6] for i, node in enumerate(GRAPH["nodes"])}

    with twodelta.open(path, "w", unassigned=unassigned, **OPTIONS) as out:
        out.write(plan("N", "S"))
        out.checkpoint(None)
        out.write(plan("N", "lost"))
    with rewind(path) as out:
        out.write(plan("N", "E"))
    with twodelta.open(path) as plans:
        assert plans.label_names == ["N", "S", "E"] + [None] * (3 if unassigned else 0)
        assert plans[:][:, -1].tolist() == [1, 2]


def test_later_resumes_leave_the_history_and_saved_scores_are_cut(path):
    with twodelta.open(path, "w", **OPTIONS) as out:
        add(out, 5)
    for stop in 10, 20, 30:
        with twodelta.open(path, "a", node_order="file") as out:
            add(out, stop)
            if stop == 10:
                out.checkpoint(None)
    twodelta.score(path, {"cuts": scores.CutEdges()}).save_columns()
    with rewind(path) as out:
        add(out, 40)
    with twodelta.open(path) as plans:
        assert [event["resume"] for event in plans.runs[0]["history"]] == [5, 10]
        assert plans.columns["cuts"].tolist() == (np.diff(PLANS[:10]) != 0).sum(axis=1).tolist()
        assert plans.weights.tolist() == [i / 2 for i in range(40)]

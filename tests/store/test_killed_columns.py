"""Columns survive a kill with their plans, and a resume that is refused changes nothing."""

import io
import os

import chains
import numpy as np
import pytest

import twodelta
from twodelta import PlanError, TruncatedError, TwoDeltaWarning
from twodelta._containers import journaling
from twodelta._containers.bundle import journal
from twodelta._io.destination import Destination

pytestmark = pytest.mark.filterwarnings("ignore::twodelta.TwoDeltaWarning")

PLANS = chains.chain(60)


def record(out, stop, every=7):
    for i in range(len(out), stop):
        out.write(PLANS[i], columns={"step": i, "square": i * i})
        if i % every == 0:
            out.flush()
    out.flush()


def killed(path, n_samples, mode="w", **options):
    with twodelta.open(path, mode, metadata="kept", **options) as out:
        record(out, n_samples)
        content = path.read_bytes()
    path.write_bytes(content)
    return content


def n_sound_samples(source, **options):
    with twodelta.open(io.BytesIO(source) if isinstance(source, bytes) else source, **options) as f:
        n = len(f)
        assert (f.metadata, [plan.tolist() for plan in f]) == ("kept", PLANS[:n].tolist())
        if n:
            assert f.columns["step"].tolist() == list(range(n))
            assert f.columns["square"].tolist() == [i * i for i in range(n)]
    return n


def test_a_kill_after_any_write_leaves_a_run_that_goes_on(tmp_path, monkeypatch, variant):
    monkeypatch.setattr(journaling, "_LEAST_GAP_BYTES", 8)
    monkeypatch.setattr(journaling, "_SLACK_BYTES", 0)
    monkeypatch.setattr(os, "fsync", lambda _: None)
    path, moments, write = tmp_path / "a.bendl", [], Destination.write

    def write_and_look(self, pieces):
        for piece in pieces:
            write(self, [piece])
            moments.append(path.read_bytes())

    for stop in 25, 50:
        with twodelta.open(path, "a", metadata="kept", variant=variant) as out:
            monkeypatch.setattr(Destination, "write", write_and_look)
            record(out, stop)
        monkeypatch.setattr(Destination, "write", write)
    assert len({content[48:56] for content in moments}) > 5  # the journal has moved
    counts = [n_sound_samples(content) for content in moments]
    assert (counts == sorted(counts), counts[-1]) == (True, 50)
    for content, count in zip(moments, counts, strict=True):
        assert twodelta.verify(io.BytesIO(content)).n_samples == count
        twodelta.repair(io.BytesIO(content), fixed := io.BytesIO())
        assert n_sound_samples(fixed.getvalue()) == count
        path.write_bytes(content)
        with twodelta.open(path, "a") as out:
            record(out, 60)
        assert n_sound_samples(path) == 60


def test_a_repeat_that_was_not_recorded_is_not_counted(tmp_path):
    before = killed(path := tmp_path / "a.bendl", 10)
    with twodelta.open(path, "w", metadata="kept") as out:
        record(out, 10)
        out.repeat(5, columns={"step": 0, "square": 0})
        out.flush()
        content = before[:72] + path.read_bytes()[72 : len(before)]
    assert content != before
    path.write_bytes(content)
    assert n_sound_samples(path) == 10
    with twodelta.open(path, "a") as out:
        record(out, 60)
    assert n_sound_samples(path) == 60


def test_a_cut_in_the_journal_is_a_tear_and_nothing_is_destroyed(tmp_path):
    whole, path = killed(tmp_path / "a.bendl", 30), tmp_path / "a.bendl"
    first = whole.index(journal.MAGIC) + 30
    counts = [n_sound_samples(whole[:size], recover=True) for size in range(first, len(whole))]
    assert (counts == sorted(counts), counts[0], counts[-1]) == (True, 0, 29)
    path.write_bytes(whole[:-3])
    with pytest.raises(TruncatedError, match="record of its columns"):
        twodelta.open(path, "a")
    with twodelta.open(path, "a", recover=True) as out:
        record(out, 60)
    assert n_sound_samples(path) == 60
    assert (tmp_path / "a.bendl.cut").read_bytes().endswith(whole[-20:-3])


def test_repair_saves_the_plans_past_a_damaged_record(tmp_path):
    content = bytearray(killed(tmp_path / "a.bendl", 30))
    content[content.rindex(b"columns/step", 0, -300)] ^= 1
    saved = twodelta.repair(io.BytesIO(content), tmp_path / "b.bendl")
    assert "is damaged in a record" in saved.problems[0]
    assert chains.read(tmp_path / "b.bendl", recover=True) == PLANS[:30].tolist()
    steps = twodelta.open(tmp_path / "b.bendl", recover=True).columns["step"].tolist()
    assert 0 < len(steps) < 30
    assert steps == list(range(len(steps)))


def test_repair_finds_the_columns_of_a_killed_run_whose_header_is_damaged(tmp_path):
    content = bytearray(killed(tmp_path / "a.bendl", 30))
    content[48:72] = bytes(24)
    twodelta.repair(io.BytesIO(content), tmp_path / "b.bendl")
    assert n_sound_samples(tmp_path / "b.bendl") == 30


def test_what_an_xben_stream_had_put_out_keeps_its_columns():
    noise = np.random.default_rng(0).integers(0, 9, (22_000, 20), np.uint16)
    with twodelta.open(file := io.BytesIO(), "w", container="bendl", stream="xben", level=0) as out:
        out.write_many(noise, columns={"step": range(len(noise))})
        content = file.getvalue()
    with twodelta.open(io.BytesIO(content), recover=True) as reader:
        assert 0 < len(reader) < len(noise)
        assert np.array_equal(reader[:], noise[: len(reader)])
        assert reader.columns["step"].tolist() == list(range(len(reader)))


def test_no_trace_of_the_journal_is_left_and_the_reference_reads_the_bundle(tmp_path, peer):
    with twodelta.open(tmp_path / "a.bendl", "w", metadata="kept") as out:
        record(out, 60)
    columns = {"step": np.arange(60), "square": np.arange(60) ** 2}
    twodelta.save(tmp_path / "b.bendl", PLANS, metadata="kept", columns=columns)
    assert (tmp_path / "a.bendl").read_bytes() == (tmp_path / "b.bendl").read_bytes()
    for stop, mode in (20, "w"), (40, "a"):
        killed(tmp_path / "c.bendl", stop, mode)
    with twodelta.open(tmp_path / "c.bendl", "a") as out:
        record(out, 60)
    decoder = peer.BendlDecoder(tmp_path / "c.bendl")
    decoder.verify()
    assert (list(decoder), n_sound_samples(tmp_path / "c.bendl")) == (PLANS.tolist(), 60)


def test_new_label_names_do_not_part_columns_from_their_plans(tmp_path):
    graph = {"nodes": [{"id": node} for node in range(150)], "links": []}
    options = {
        "graph": graph,
        "assets": {"twodelta/label_names.json": b'["a","b","c","d","e","f"]'},
    }
    with twodelta.open(path := tmp_path / "a.bendl", "w", metadata="kept", **options) as out:
        record(out, 40)
        out.write(dict.fromkeys(range(150), "g"), columns={"step": 40, "square": 1600})
        out.flush()
        as_if_killed = path.read_bytes()
    for source in path, io.BytesIO(as_if_killed):
        with twodelta.open(source) as plans:
            assert plans.label_names == list("abcdefg")
            assert plans[:].tolist() == [*PLANS[:40].tolist(), [6] * 150]
            assert plans.columns["square"].tolist() == [i * i for i in range(41)]


def test_a_file_objects_later_bytes_are_not_used_for_a_journal():
    file = io.BytesIO(b"x" * 50_000)
    with twodelta.open(file, "w", container="bendl", metadata="kept") as out:
        record(out, 60)
    assert file.getvalue()[file.tell() :] == b"x" * (50_000 - file.tell())
    assert n_sound_samples(file.getvalue()[: file.tell()]) == 60


@pytest.mark.parametrize("state", ["finished", "killed", "torn"])
@pytest.mark.parametrize(
    ("plan", "columns"), [([1, 2], {"step": 0, "square": 0}), (PLANS[0], {"other": 0})]
)
def test_a_refused_resume_leaves_the_file_as_it_was(tmp_path, state, plan, columns):
    path = tmp_path / "a.bendl"
    content = killed(path, 20)[: -3 if state == "torn" else None]
    path.write_bytes(content)
    if state == "finished":
        twodelta.open(path, "a").close()
        content = path.read_bytes()
    options = {"recover": True, "assets": {"notes": b"new"}}
    with pytest.raises(PlanError), twodelta.open(path, "a", **options) as out:
        out.write(plan, columns=columns)
    out = twodelta.open(path, "a", **options)
    with pytest.raises(PlanError):
        out.write(plan, columns=columns)
    out.close()
    assert (path.read_bytes(), list(tmp_path.iterdir())) == (content, [path])


def test_a_refused_chain_leaves_a_killed_recording_as_it_was(tmp_path):
    gerrychain = pytest.importorskip("gerrychain")
    import networkx

    from twodelta.gerrychain import record

    def chain(*labels):
        return [gerrychain.Partition(networkx.path_graph(2), dict(enumerate(labels)))]

    with record(chain("a", "b"), path := tmp_path / "a.bendl") as live:
        next(live)
        content = path.read_bytes()
    path.write_bytes(content)
    with pytest.raises(PlanError, match="line up"):
        list(record(chain("a", "c"), path, mode="a", columns={"n": len}))
    assert path.read_bytes() == content
    with pytest.warns(TwoDeltaWarning, match="Nothing was recorded"):
        record(chain("a", "c"), path, mode="a")
    assert path.read_bytes() == content


@pytest.mark.parametrize("n_missing", [2, 5, 17, 200])
def test_plans_that_never_reached_the_disk_are_a_tear(tmp_path, n_missing):
    whole, path = killed(tmp_path / "a.bendl", 40), tmp_path / "a.bendl"
    end = len(whole[: whole.index(journal.MAGIC)].rstrip(b"\0"))
    path.write_bytes(whole[: end - n_missing] + bytes(n_missing) + whole[end:])
    with pytest.raises(TruncatedError, match="breaks off"):
        twodelta.open(path)
    n_samples = n_sound_samples(path, recover=True)
    saved = twodelta.repair(path, tmp_path / "b.bendl")
    assert 10 < n_samples < 40
    assert (n_sound_samples(tmp_path / "b.bendl"), saved.suspect) == (n_samples, False)
    with twodelta.open(path, "a", recover=True) as out:
        record(out, 60)
    assert n_sound_samples(path) == 60


@pytest.mark.parametrize("cut", [-100, 0, 20])
def test_a_run_that_has_lost_its_journal_still_has_its_plans(tmp_path, cut):
    whole = killed(tmp_path / "a.bendl", 40)
    content = whole[: whole.index(journal.MAGIC) + cut]
    assert chains.read(content, recover=True) == PLANS[:40].tolist()
    saved = twodelta.repair(io.BytesIO(content), tmp_path / "b.bendl")
    assert (saved.n_samples, saved.suspect) == (40, False)


def test_a_resume_does_not_replace_a_file_that_has_taken_its_name(tmp_path):
    killed(path := tmp_path / "a.bendl", 20)
    with twodelta.open(path, "a") as out:
        path.rename(tmp_path / "moved.bendl")
        path.write_bytes(b"another")
        record(out, 30)
    assert (path.read_bytes(), n_sound_samples(tmp_path / "moved.bendl")) == (b"another", 30)


def test_nor_does_one_that_has_to_copy_its_bundle(tmp_path, peer):
    with peer.BendlEncoder(path := tmp_path / "a.bendl").ben_stream() as stream:
        stream.write([1, 2])
    content = path.read_bytes()
    with twodelta.open(path, "a") as out:
        path.rename(tmp_path / "moved.bendl")
        path.write_bytes(b"another")
        with pytest.raises(FileNotFoundError, match="moved or replaced"):
            out.write([2, 1])
    assert (path.read_bytes(), (tmp_path / "moved.bendl").read_bytes()) == (b"another", content)

"""A sampler writes straight into an archive, is killed, and goes on."""

import io
import os
import time

import numpy as np
import pytest
from archive import maps, slow_decoder

import twodelta
from twodelta import FormatError, TwoDeltaWarning
from twodelta._containers import journaling
from twodelta._containers.archive import layout, resuming
from twodelta._io.destination import Destination

pytestmark = pytest.mark.filterwarnings("ignore::twodelta.TwoDeltaWarning")


def record(out, plans, stop, every):
    for start in range(len(out), stop, every):
        numbers = range(start, min(start + every, stop))
        out.write_many(plans[numbers], columns={"step": numbers}, weights=numbers)
        out.flush()


def n_sound_samples(source, plans):
    with twodelta.open(io.BytesIO(source) if isinstance(source, bytes) else source) as reader:
        n = len(reader)
        assert reader.metadata == "kept"
        assert np.array_equal(reader[:], plans[:n])
        if n:
            assert reader.columns["step"].tolist() == reader.weights.tolist() == list(range(n))
    return n


def bodies_in(content):
    return [(content[each.body_offset : each.end], *each[1:]) for each in maps.blocks_of(content)]


@pytest.mark.parametrize("threads", [1, 2])
def test_a_kill_after_any_write_leaves_a_run_that_goes_on(
    tmp_path, monkeypatch, grid, long_plans, threads
):
    monkeypatch.setattr(journaling, "_LEAST_GAP_BYTES", 1)
    monkeypatch.setattr(journaling, "_SLACK_BYTES", 0)
    monkeypatch.setattr(os, "fsync", lambda _: None)
    path, moments, write = tmp_path / "a.tda", [], Destination.write
    unbroken = bodies_in(maps.archived(long_plans[:5000], grid))

    def write_and_look(self, pieces):
        for piece in pieces:
            write(self, [piece])
            moments.append(path.read_bytes())

    for stop in 2200, 4500:
        with twodelta.open(path, "a", graph=grid, metadata="kept", threads=threads) as out:
            monkeypatch.setattr(Destination, "write", write_and_look)
            record(out, long_plans, stop, 1100)
        monkeypatch.setattr(Destination, "write", write)
    counts = [n_sound_samples(content, long_plans) for content in moments]
    assert (counts == sorted(counts), counts[-1]) == (True, 4500)
    for content, count in list(zip(moments, counts, strict=True))[threads::3]:
        assert twodelta.verify(io.BytesIO(content)).n_samples == count
        assert twodelta.repair(io.BytesIO(content), fixed := io.BytesIO()).missing == ()
        assert n_sound_samples(fixed.getvalue(), long_plans) == count
        path.write_bytes(content)
        with twodelta.open(path, "a") as out:
            record(out, long_plans, 5000, 5000)
        assert n_sound_samples(path, long_plans) == 5000
        assert bodies_in(path.read_bytes()) == unbroken
    assert [each.name for each in tmp_path.iterdir()] == ["a.tda"]


def test_a_flush_keeps_every_plan_repeat_and_name(tmp_path, grid):
    path, plans = tmp_path / "a.tda", maps.plans_on(maps.lattice(), 30, ["flip", "repeat"])
    with twodelta.open(path, "w", graph=grid) as out:
        for n, plan in enumerate(plans, 1):
            out.write({node: f"D{label}" for node, label in enumerate(plan)}, weight=n)
            out.flush()
            content = path.read_bytes()
            with pytest.warns(TwoDeltaWarning, match="not finalized, so the run may be incomplete"):
                reader = twodelta.open(io.BytesIO(content))
            names = np.array(reader.label_names)[reader[:]]
            assert names.tolist() == [[f"D{label}" for label in each] for each in plans[:n]]
            assert reader.weights.tolist() == list(range(1, n + 1))
            assert slow_decoder.read(content).plans() == reader[:].tolist()


def test_many_flushes_make_a_file_no_larger(tmp_path, grid, long_plans):
    for every in 1, 3000:
        with twodelta.open(tmp_path / f"{every}.tda", "w", graph=grid) as out:
            record(out, long_plans, 3000, every)
    assert (tmp_path / "1.tda").read_bytes() == (tmp_path / "3000.tda").read_bytes()


def test_a_reader_keeps_the_plans_that_were_there_when_it_opened(tmp_path, grid, long_plans):
    path, readers = tmp_path / "a.tda", {}
    for stop in 3000, 6000:
        with twodelta.open(path, "a", graph=grid) as out:
            record(out, long_plans, stop - 1000, 500)
            with pytest.warns(TwoDeltaWarning, match="still being written"):
                readers[stop - 1000] = twodelta.open(path)
            record(out, long_plans, stop, 500)
        readers[stop] = twodelta.open(path)
    for n_samples, reader in readers.items():
        assert np.array_equal(reader[:], long_plans[:n_samples])
    assert len(readers[2000].weights) == 2000
    with pytest.raises(FormatError, match="has changed since it was first read"):
        _ = readers[3000].weights


def test_a_resume_is_recorded_and_one_that_is_refused_changes_nothing(tmp_path, grid, long_plans):
    twodelta.save(path := tmp_path / "a.tda", long_plans[:10], graph=grid)
    before = path.read_bytes()
    with pytest.raises(ValueError, match="has another graph"):
        twodelta.open(path, "a", graph=maps.lattice(seed=1))
    with pytest.raises(twodelta.PlanError), twodelta.open(path, "a") as out:
        out.write([1, 2])
    assert path.read_bytes() == before
    twodelta.open(path, "a", graph=maps.lattice()).close()
    assert path.read_bytes() == before
    with twodelta.open(path, "a", references={"enacted": long_plans[3]}) as out:
        out.repeat(2)
    with twodelta.open(path) as reader:
        assert np.array_equal(reader[:], long_plans[[*range(10), 9, 9]])
        assert reader.runs[0]["history"] == [{"resume": 10, "metadata": None}]
        assert np.array_equal(reader.references["enacted"], long_plans[3])


def code_otherwise(monkeypatch):
    """A resume then finds that the file's last block is not what it would have made."""
    monkeypatch.setattr(resuming, "_body_of", lambda *_: b"?")


def test_a_rewind_into_a_block_that_another_encoder_made_codes_it_anew(tmp_path, monkeypatch, grid):
    plans = maps.plans_on(maps.lattice(), 20)
    twodelta.save(tmp_path / "unbroken.tda", plans, graph=grid)
    with twodelta.open(path := tmp_path / "a.tda", "w", graph=grid) as out:
        out.write_many(plans[:8], columns={"step": range(8)})
        out.checkpoint("kept")
        out.write_many(plans[::-1], columns={"step": range(20)})
    code_otherwise(monkeypatch)
    with twodelta.open(path, "a", rewind=True) as out:
        out.flush()
        with twodelta.open(io.BytesIO(path.read_bytes())) as as_if_killed:
            assert (len(as_if_killed), as_if_killed.checkpoint.state) == (8, "kept")
        out.write_many(plans[8:], columns={"step": range(8, 20)})
    assert bodies_in(path.read_bytes()) == bodies_in((tmp_path / "unbroken.tda").read_bytes())
    assert twodelta.open(path).columns["step"].tolist() == list(range(20))


def test_a_block_that_another_encoder_made_is_left_as_it_is(tmp_path, monkeypatch, grid):
    plans = maps.plans_on(maps.lattice(), 20)
    twodelta.save(path := tmp_path / "a.tda", plans[:10], graph=grid)
    [(body, *_)] = bodies_in(path.read_bytes())
    code_otherwise(monkeypatch)
    with twodelta.open(path, "a") as out:
        out.write_many(plans[9:])
    assert np.array_equal(twodelta.load(path), plans[[*range(10), *range(9, 20)]])
    first, second = bodies_in(path.read_bytes())
    assert (first[:3], second[1]) == ((body, 0, 11), 11)


@pytest.mark.parametrize("threads", [1, 2])
def test_a_rewind_within_a_block_or_to_its_edge_gives_the_unbroken_blocks(
    tmp_path, grid, long_plans, threads
):
    twodelta.save(unbroken := tmp_path / "unbroken.tda", long_plans, graph=grid)
    expected, path = bodies_in(unbroken.read_bytes()), tmp_path / "a.tda"
    edge = expected[1][1]
    for stop in edge - 1, edge, edge + 1, edge + 77, len(long_plans):
        with twodelta.open(path, "a", graph=grid, rewind=True, threads=threads) as out:
            out.write_many(long_plans[len(out) : stop])
            out.checkpoint(stop)
            out.write_many(long_plans[: 200 * (stop < len(long_plans))])
    assert bodies_in(path.read_bytes()) == expected
    assert np.array_equal(twodelta.load(path), long_plans)


def test_threads_do_not_put_off_the_timed_flush(tmp_path, grid, long_plans):
    """Batches that fill up quickly must not keep resetting its clock."""
    path, n_written = tmp_path / "a.tda", 0
    with twodelta.open(path, "w", graph=grid, threads=16) as out:
        for _ in range(8):
            out.write_many(long_plans[n_written : n_written + 1400])
            n_written += 1400
            time.sleep(0.1)
        assert len(twodelta.open(path)) >= n_written - 4 * 1400


def test_a_long_journal_is_put_together(tmp_path, monkeypatch, grid, long_plans):
    monkeypatch.setattr(journaling, "_SLACK_BYTES", 1000)
    with twodelta.open(path := tmp_path / "a.tda", "w", graph=grid, metadata="kept") as out:
        record(out, long_plans, 200, 1)
        content = path.read_bytes()
    assert len(layout.State.of_header(content).extra) < 5000 < len(content)
    assert n_sound_samples(content, long_plans) == 200


def test_kills_and_resumes_do_not_make_a_file_balloon(tmp_path, grid, long_plans):
    path = tmp_path / "a.tda"
    for stop in range(10, 400, 10):
        with twodelta.open(path, "a", graph=grid, metadata="kept") as out:
            record(out, long_plans, stop, 10)
            content = path.read_bytes()
        path.write_bytes(content)
    assert n_sound_samples(path, long_plans) == 390
    assert len(content) < 300_000

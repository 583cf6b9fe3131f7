import errno
import io
import os

import chains
import numpy as np
import pytest
import reference

import twodelta
from twodelta import FileInUseError, FormatError, PlanError, TruncatedError, TwoDeltaWarning
from twodelta._containers.bundle.layout import Header
from twodelta._io import locks
from twodelta._io.replace import TemporaryTarget
from twodelta._model.assets import Asset

PLANS = chains.chain(60)


@pytest.mark.parametrize("container", ["ben", "bendl"])
def test_a_run_in_many_parts_has_the_stream_of_one(tmp_path, variant, container):
    path, options = tmp_path / f"a.{container}", {"checkpoint_every": 9}
    chains.write(path, [], "a", variant=variant)
    for start in range(0, 60, 4):
        chains.write(path, PLANS[start : start + 4], "a", **options)
    in_one_go = chains.encoded(PLANS, variant=variant, container=container, **options)
    assert chains.stream_of(path.read_bytes()) == chains.stream_of(in_one_go)


def test_an_appending_writer_knows_the_plans_so_far(tmp_path):
    with twodelta.open(chains.write(tmp_path / "a.ben", [[1, 2]] * 3), "a") as out:
        assert (len(out), out.n_nodes) == (3, 2)
        with pytest.raises(PlanError, match="3 nodes"):
            out.write([1, 2, 3])
        out.repeat(65535)
        out.write_moves([0], [2])
    assert (tmp_path / "a.ben").read_bytes() == reference.encode([[1, 2]] * 65538 + [[2, 2]])


def test_a_frame_packed_wider_than_ours_is_left_as_it_is(tmp_path):
    wide = b"MKVCHAIN BEN FILE" + bytes.fromhex("08 08 00000002 0702")
    (tmp_path / "a.ben").write_bytes(wide + b"\0\1")
    assert chains.write(tmp_path / "a.ben", [[7, 7]], "a").read_bytes() == wide + b"\0\2"


def test_assets_after_the_stream_are_moved_out_of_the_way(tmp_path):
    path = chains.write(tmp_path / "a.bendl", PLANS[:30], graph=chains.path_graph())
    chains.add_asset(path, Asset.of("notes", b"late"))
    with twodelta.open(path, "a", node_order="file") as out:
        out.write_many(PLANS[30:])
        out.flush()
        with pytest.raises(FileInUseError):
            twodelta.open(path, "a")
        as_if_killed = path.read_bytes()
    assert twodelta.verify(path).n_samples == 60
    with pytest.warns(TwoDeltaWarning, match="not finalized"):
        reader = twodelta.open(io.BytesIO(as_if_killed))
    assert (reader.assets["notes"], reader[:].tolist()) == (b"late", PLANS.tolist())
    assert [each.name for each in tmp_path.iterdir()] == ["a.bendl"]


@pytest.mark.filterwarnings("ignore:.* was not finalized")
@pytest.mark.parametrize("container", ["ben", "bendl"])
def test_a_torn_file_needs_recover_which_saves_the_cut_bytes(tmp_path, container):
    path = tmp_path / f"a.{container}"
    whole = chains.encoded([[1, 2, 2], [1, 1, 2]], container=container)
    end = chains.stream_end(whole)
    for saved in f"a.{container}.cut", f"a.{container}.cut-2":
        path.write_bytes(whole[: end - 3])
        for use in (lambda: twodelta.open(path, "a"), lambda: chains.read(path)):
            with pytest.raises(TruncatedError, match=r"recover=True.*twodelta repair"):
                use()
        with pytest.warns(TwoDeltaWarning, match="ends"):
            assert chains.read(path, recover=True) == [[1, 2, 2]]
        assert path.read_bytes() == whole[: end - 3]
        with pytest.warns(TwoDeltaWarning):
            chains.write(path, [[1, 1, 2]], "a", recover=True)
        assert chains.stream_of(path.read_bytes()) == chains.stream_of(whole)
        assert (tmp_path / saved).read_bytes() == whole[end - 13 : end - 3]


@pytest.fixture
def no_room_for_a_copy(monkeypatch):
    def refuse(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(TemporaryTarget, "create", refuse)


def test_a_bundle_goes_on_in_place_with_all_that_a_resume_adds(tmp_path, no_room_for_a_copy):
    path, graph = tmp_path / "a.bendl", chains.path_graph()
    with twodelta.open(path, "w", metadata="kept") as out:
        out.write_many(PLANS[:9], columns={"step": range(9)}, weights=np.full(9, 0.5))
    chains.add_asset(path, Asset.of("late", b"1" * 5000))
    options = {"graph": graph, "node_order": "file", "references": {"e": PLANS[0]}}
    with twodelta.open(path, "a", assets={"new": b"2"}, **options) as out:
        out.write_many(PLANS[9:], columns={"step": range(9, 60)}, weights=np.full(51, 0.5))
        out.flush()
        as_if_killed = path.read_bytes()
    assert chains.stream_of(path.read_bytes()) == reference.encode(PLANS)
    with pytest.warns(TwoDeltaWarning, match="not finalized"):
        readers = twodelta.open(path), twodelta.open(io.BytesIO(as_if_killed))
    for plans in readers:
        assert np.array_equal(plans[:], PLANS)
        assert (plans.columns["step"].tolist(), set(plans.weights)) == (list(range(60)), {0.5})
        assert (plans.assets["late"], plans.assets["new"]) == (b"1" * 5000, b"2")
        assert (plans.metadata, len(plans.graph), list(plans.references)) == ("kept", 150, ["e"])
        assert plans.runs[0]["history"] == [{"resume": 9, "metadata": None}]


def test_a_new_name_in_the_middle_of_a_run_takes_no_copy(tmp_path, request):
    with twodelta.open(path := tmp_path / "a.bendl", "w") as out:
        out.write({0: "N", 1: "S"})
        request.getfixturevalue("no_room_for_a_copy")
        out.write({0: "N", 1: "E"})
        out.flush()
        with pytest.warns(TwoDeltaWarning, match="not finalized"):
            assert twodelta.open(io.BytesIO(path.read_bytes())).label_names == ["N", "S", "E"]
    assert twodelta.open(path).label_names == ["N", "S", "E"]


def test_a_reader_is_told_that_a_resume_has_moved_the_columns(tmp_path):
    twodelta.save(path := tmp_path / "a.bendl", PLANS[:9], columns={"step": range(9)})
    with twodelta.open(path) as earlier:
        with twodelta.open(path, "a") as out:
            out.write_many(PLANS[9:], columns={"step": range(9, 60)})
        assert np.array_equal(earlier[:], PLANS[:9])
        with pytest.raises(FormatError, match="has changed since it was first read"):
            earlier.columns["step"]


def test_a_cut_bundle_still_has_the_assets_in_front():
    whole = chains.encoded(PLANS, container="bendl", metadata="kept", assets={"a": b"1" * 72})
    with pytest.warns(TwoDeltaWarning):
        reader = twodelta.open(io.BytesIO(whole[: chains.stream_end(whole) - 3]), recover=True)
    assert (reader.metadata, reader.assets["a"]) == ("kept", b"1" * 72)


def test_a_file_torn_in_its_banner_starts_again(tmp_path):
    (tmp_path / "a.ben").write_bytes(b"TWODEL")
    with pytest.warns(TwoDeltaWarning):
        chains.write(tmp_path / "a.ben", PLANS, "a", recover=True)
    assert (tmp_path / "a.ben").read_bytes() == reference.encode(PLANS)


@pytest.mark.parametrize(
    ("content", "options", "error", "message"),
    [
        (chains.encoded(PLANS, container="xben"), {}, ValueError, "cannot be continued"),
        (chains.encoded(PLANS, container="bendl", stream="xben"), {}, ValueError, "continued"),
        (chains.encoded(PLANS), {"variant": "standard"}, ValueError, "twodelta variant"),
        (chains.encoded(PLANS) + b"\7", {"recover": True}, FormatError, "tag"),
        (chains.miscounted(chains.encoded(PLANS, container="bendl")), {}, FormatError, "checksum"),
        (b"some other file entirely", {"recover": True}, FormatError, "no BEN"),
        (
            chains.encoded(PLANS, container="bendl"),
            {"graph": chains.path_graph(3)},
            PlanError,
            "graph has 3",
        ),
        (
            chains.encoded([], container="bendl", graph=chains.path_graph(4)),
            {"graph": chains.path_graph(3)},
            ValueError,
            "another graph",
        ),
    ],
    ids=range(8),
)
def test_what_cannot_be_continued_is_left_alone(tmp_path, content, options, error, message):
    (tmp_path / "a.ben").write_bytes(content)
    with pytest.raises(error, match=message):
        twodelta.open(tmp_path / "a.ben", "a", **options)
    assert (tmp_path / "a.ben").read_bytes() == content


def test_appending_keeps_the_stored_metadata_and_adds_what_is_new(tmp_path):
    path = chains.write(tmp_path / "a.bendl", PLANS, metadata="first")
    with pytest.warns(TwoDeltaWarning, match="metadata.json"):
        chains.write(path, PLANS, "a", metadata="second", graph=chains.path_graph())
    with twodelta.open(path) as reader:
        assert (reader.metadata, len(reader.graph), len(reader)) == ("first", 150, 120)


@pytest.mark.parametrize("mode", ["w", "a"])
def test_a_second_writer_is_refused_before_anything_is_cut(tmp_path, container, mode):
    path = tmp_path / f"a.{container}"
    with twodelta.open(path, "w", **chains.needed_by(container, PLANS.shape[1])) as out:
        out.write_many(PLANS)
        out.flush()
        with pytest.raises(FileInUseError, match="another writer"):
            twodelta.open(path, mode, **chains.needed_by(container, PLANS.shape[1]))
    assert chains.read(path) == PLANS.tolist()


def test_a_reader_sees_a_growing_file_as_it_was_when_opened(tmp_path):
    path = tmp_path / "a.ben"
    with twodelta.open(path, "w") as out:
        out.write_many([[1, 2], [2, 1]])
        out.flush()
        early = twodelta.open(path)
        out.write_many([[2, 1], [2, 2]])
        out.flush()
        with open(path, "ab") as file:
            file.write(b"\1\0")  # a write that has half arrived
        assert chains.read(path) == [[1, 2], [2, 1], [2, 1], [2, 2]]
    assert (len(early), early[:].tolist()) == (2, [[1, 2], [2, 1]])


@pytest.mark.parametrize("container", ["ben", "bendl"])
def test_a_reader_keeps_its_plans_when_the_file_is_continued(tmp_path, container):
    path = chains.write(tmp_path / f"a.{container}", PLANS)
    with twodelta.open(path) as reader:
        chains.write(path, PLANS[::-1], "a")  # which first raises the last frame's count
        assert [plan.tolist() for plan in reader] == PLANS.tolist()


def test_plans_stored_while_waiting_for_a_new_file_are_kept(tmp_path, monkeypatch):
    def claim_after_another_job(path, flags):
        monkeypatch.undo()
        chains.write(path, [[1, 2]], "a")
        return locks.claim(path, flags)

    monkeypatch.setattr(locks, "claim", claim_after_another_job)
    assert chains.read(chains.write(tmp_path / "a.ben", [[2, 1]], "a")) == [[1, 2], [2, 1]]


def test_what_a_cut_left_of_late_assets_is_saved_too(tmp_path):
    path = chains.write(tmp_path / "a.bendl", PLANS)
    chains.add_asset(path, Asset.of("notes", b"the only copy"))
    path.write_bytes(path.read_bytes()[:-3])
    with pytest.warns(TwoDeltaWarning):
        chains.write(path, PLANS, "a", recover=True)
    assert b"the only copy" in (tmp_path / "a.bendl.cut").read_bytes()
    with pytest.warns(TwoDeltaWarning, match="lost the assets after its plans"):
        assert chains.read(path, recover=True) == PLANS.tolist() * 2


@pytest.mark.filterwarnings("error")
def test_the_same_metadata_in_another_order_is_no_cause_for_a_warning(tmp_path):
    path = chains.write(tmp_path / "a.bendl", PLANS, metadata={"seed": 1, "steps": 2})
    chains.write(path, PLANS, "a", metadata={"steps": 2, "seed": 1})
    assert twodelta.verify(path).n_samples == 120


@pytest.mark.filterwarnings("ignore:.*still being written")
def test_a_reader_may_open_a_bundle_just_as_a_writer_takes_it_up(
    tmp_path, monkeypatch, no_room_for_a_copy
):
    path, writers, unpack = chains.write(tmp_path / "a.bendl", PLANS), [], Header.unpack

    def unpack_as_a_writer_starts(data, name):
        monkeypatch.setattr(Header, "unpack", unpack)
        writers.append(twodelta.open(path, "a"))
        writers[0].write_many(PLANS[::-1])
        writers[0].flush()
        return unpack(data, name)

    monkeypatch.setattr(Header, "unpack", unpack_as_a_writer_starts)
    with twodelta.open(path) as reader, writers[0]:
        assert reader[:].tolist() == PLANS.tolist() + PLANS[::-1].tolist()


def test_a_bundle_whose_writer_is_still_at_its_assets_has_no_plans_yet(tmp_path):
    with twodelta.open(path := tmp_path / "a.bendl", "w", metadata="x" * 100):
        os.truncate(path, 100)
        with pytest.warns(TwoDeltaWarning, match="still being written"):
            assert chains.read(path) == []

"""The format's worked bytes, and each choice that the reference writer makes."""

import io
import lzma
import struct

import chains
import numpy as np
import pytest
import reference

import twodelta

BANNER = b"TWODELTA BEN FILE"


def frames(data):
    """(tag, count) for each frame."""
    ends = [(count, end) for _, count, end in reference.frames_of(data)]
    starts = [17] + [end for _, end in ends]
    return [(data[start], count) for start, (count, _) in zip(starts, ends, strict=False)]


def repeated(plan, times, **options):
    file = io.BytesIO()
    with twodelta.open(file, "w", **options) as out:
        out.write(plan)
        out.repeat(times - 1)
    return file.getvalue()


def test_delta_matches_the_bytes_in_the_specification():
    data = chains.encoded([[1, 1, 2, 2], [1, 2, 2, 2]])
    assert data.endswith(bytes.fromhex("01 0001 0002 02 00000001 70 0001"))


@pytest.mark.parametrize(
    ("variant", "frame"),
    [
        ("standard", "02 03 00000002 5D32"),
        ("mkvchain", "02 03 00000002 5D32 0001"),
        ("twodelta", "00 02 03 00000002 5D32 0001"),
    ],
)
def test_snapshot_matches_the_bytes_in_the_specification(variant, frame):
    data = chains.encoded([[1, 1, 1, 2, 2, 2, 2, 3]], variant=variant)
    assert data == reference.BANNERS[variant] + bytes.fromhex(frame)


@pytest.mark.parametrize(
    ("variant", "body"),
    [
        ("standard", "0001 0002 0002 0002 00000000" + "0001 0001 0002 0003 00000000" * 2),
        ("mkvchain", "0001 0002 0002 0002 00000000 0001 0001 0001 0002 0003 00000000 0002"),
        (
            "twodelta",
            "00 00000002 0001 0002 0002 0002 0001 02 00000001 0001 0002 0002 00000002 0001 0003",
        ),
    ],
)
def test_xben_body_is_laid_out_as_specified(variant, body):
    plans = [[1, 1, 2, 2], [1, 2, 2, 2], [1, 2, 2, 2]]
    data = chains.encoded(plans, variant=variant, container="xben")
    assert lzma.decompress(data) == reference.BANNERS[variant] + bytes.fromhex(body)
    assert data[7] == lzma.CHECK_CRC64


def test_no_plans_is_the_banner_alone(variant):
    assert chains.encoded([], variant=variant) == reference.BANNERS[variant]


def test_the_pair_starts_with_the_label_of_its_first_node_in_the_new_plan():
    data = chains.encoded([[9, 1, 1, 2], [9, 2, 1, 1]])
    assert data.endswith(bytes.fromhex("01 0002 0001 02 00000001 60 0001"))


def test_a_label_may_vanish_in_a_delta_but_returns_in_a_snapshot():
    data = chains.encoded([[1, 2, 3], [1, 1, 3], [1, 2, 3]])
    assert frames(data) == [(0, 1), (1, 1), (0, 1)]


@pytest.mark.parametrize(
    ("plan", "pair"), [([5, 5, 2, 9], (5, 2)), ([7, 7], (7, 8)), ([65535, 65535], (65535, 0))]
)
def test_a_full_count_goes_on_in_a_delta_that_changes_nothing(plan, pair):
    data = repeated(plan, 65535 + 3)
    assert frames(data) == [(0, 65535), (1, 3)]
    assert struct.unpack(">HH", data[-12:-8]) == pair
    assert len(chains.read(data)) == 65538


def test_a_full_count_repeats_the_snapshot_in_mkvchain():
    frame = reference.snapshot([1, 2])
    expected = reference.BANNERS["mkvchain"] + frame + b"\xff\xff" + frame + b"\0\1"
    assert repeated([1, 2], 65536, variant="mkvchain") == expected


@pytest.mark.parametrize(("run", "tag"), [(65535, 1), (65536, 0)])
@pytest.mark.parametrize("container", ["ben", "xben", "bendl"])
def test_a_run_too_long_for_a_delta_makes_a_snapshot(container, run, tag):
    plans = [[1] * (run - 1) + [2] * 3, [1] * run + [2] * 2]
    assert frames(chains.encoded(plans))[1] == (tag, 1)
    assert chains.encoded(plans) == reference.encode(plans)
    assert chains.read(chains.encoded(plans, container=container)) == plans


def test_a_repeat_frame_with_too_long_a_run_is_a_snapshot():
    assert frames(repeated(np.zeros(65536, int), 65536)) == [(0, 65535), (0, 1)]


def test_a_checkpoint_follows_50000_deltas_but_not_a_raised_count():
    plans = [[1, 2, 1 + i % 2] for i in range(50_001)]
    plans += [plans[-1], [2, 1, 1], [1, 2, 2]]
    data = chains.encoded(plans)
    assert frames(data)[-3:] == [(1, 2), (0, 1), (1, 1)]
    assert data == reference.encode(plans)


def test_checkpoints_can_be_closer():
    plans = chains.chain()
    assert chains.encoded(plans, checkpoint_every=7) == reference.encode(plans, checkpoint_every=7)


def test_xben_has_chunks_of_up_to_10000_deltas_and_no_checkpoints():
    plans = [[1, 2, 1 + i % 2] for i in range(60_002)]
    body = lzma.decompress(chains.encoded(plans, container="xben", level=0))
    at, sizes = 17 + 5 + 3 * 4 + 2, []
    while at < len(body):
        tag, n = struct.unpack_from(">BI", body, at)
        assert tag == 2
        at += 5 + 10 * n + 2 * sum(struct.unpack_from(f">{n}I", body, at + 5 + 6 * n))
        sizes.append(n)
    assert (max(sizes), len(sizes), sum(sizes)) == (10_000, 7, 60_001)


def test_zeros_in_the_padding_are_no_runs():
    snapshot, delta = "00 01 01 00000001 70 0001", "01 0001 0000 01 00000001 C0 0001"
    assert chains.read(BANNER + bytes.fromhex(snapshot + delta)) == [[0, 1], [1, 0]]


def test_xz_streams_of_other_shapes_are_read():
    plans = chains.chain(40)
    body = lzma.decompress(chains.encoded(plans, container="xben"))
    for data in (
        lzma.compress(body, check=lzma.CHECK_NONE),
        lzma.compress(body, check=lzma.CHECK_SHA256),
        lzma.compress(body[:9]) + bytes(8) + lzma.compress(body[9:]) + bytes(4),
    ):
        assert chains.read(data) == plans.tolist()

import io
import lzma
import struct

import chains
import numpy as np
import pytest
import reference

import twodelta
from twodelta import FormatError, TruncatedError

PLANS = [[1, 1, 2, 2, 3], [1, 2, 2, 2, 3], [1, 2, 2, 2, 3], [3, 1, 2, 4, 4], [3, 1, 4, 2, 2]]
GOOD = b"TWODELTA BEN FILE" + bytes.fromhex("00 02 02 00000001 6A 0002")  # [1, 1, 2, 2], twice
GOOD_BODY = b"TWODELTA BEN FILE" + bytes.fromhex("00 00000002 0001 0002 0002 0002 0002")


def by_oracle(data):
    plans, offset = [], 17
    try:
        for plan, count, end in reference.frames_of(data):
            plans, offset = plans + [plan] * count, end
    except (ValueError, EOFError):
        return plans, offset
    return plans, None


def flips(data):
    for bit in range(8 * len(data)):
        flipped = bytearray(data)
        flipped[bit // 8] ^= 1 << bit % 8
        yield bytes(flipped)


@pytest.mark.parametrize(
    ("frame", "problem"),
    [
        ("02", "tag"),
        ("01 0001 0002 00 00000001 70 0001", "width"),
        ("01 0001 0002 11 00000001 70 0001", "width"),
        ("00 00 02 00000001 6A 0001", "width"),
        ("00 11 02 00000001 6A 0001", "width"),
        ("01 0001 0002 02 00000001 70 0000", "count is 0"),
        ("00 02 02 00000001 6A 0000", "count is 0"),
        ("01 0001 0002 02 00000001 4C 0001", "length 0"),
        ("00 02 03 00000002 4500 0001", "length 0"),
        ("01 0001 0002 02 00000001 60 0001", "end before"),
        ("01 0001 0002 02 00000001 B0 0001", "cover more"),
        ("01 0001 0007 02 00000001 C0 0001", "cover more"),
        ("01 0001 0001 02 00000001 80 0001", "the same"),
        ("01 0001 0002 02 00000000 0001", "no runs"),
        ("01 0001 0002 03 00000001 2D 0001", "zero bits"),
        ("00 02 02 00000001 69 0001", "number of nodes"),
        ("00 01 10 04000001", r"2\^26"),
        ("00 10 10 00002004" + "0001FFFF" * 2049 + "0001", r"2\^27"),
    ],
    ids=lambda value: value[:34],
)
def test_a_bad_frame_is_refused_after_the_plans_before_it(frame, problem):
    plans, error = chains.read_until_error(GOOD + bytes.fromhex(frame))
    assert plans == [[1, 1, 2, 2]] * 2
    assert (type(error), error.offset, error.sample) == (FormatError, len(GOOD), 2)
    with pytest.raises(FormatError, match=problem):
        twodelta.verify(io.BytesIO(GOOD + bytes.fromhex(frame)))


@pytest.mark.parametrize(
    ("frame", "problem"),
    [
        ("01", "tag"),
        ("00 00000000 0001", "no runs"),
        ("00 00000001 0001 0004 0000", "count is 0"),
        ("00 00000002 0001 0004 0002 0000 0001", "length 0"),
        ("00 FFFFFFFF", r"2\^26"),
        ("02 FFFFFFFF", r"2\^23"),
        ("02 00000001 0001 0002 0001 FFFFFFFF", r"2\^26"),
        ("02 00000001 0001 0002 0000 00000001 0004", "count is 0"),
        ("02 00000001 0001 0002 0001 00000002 0000 0004", "length 0"),
        ("02 00000001 0001 0002 0001 00000001 0003", "end before"),
        ("02 00000001 0001 0002 0001 00000001 0005", "cover more"),
        ("02 00000001 0001 0002 0001 00000001", "ends inside"),
    ],
)
def test_a_bad_xben_frame_is_refused_after_the_plans_before_it(frame, problem):
    unchecked = lzma.compress(GOOD_BODY + bytes.fromhex(frame), check=lzma.CHECK_NONE)
    plans, error = chains.read_until_error(unchecked)
    assert (plans, error.sample) == ([[1, 1, 2, 2]] * 2, 2)
    with pytest.raises(FormatError, match=problem):
        raise error


@pytest.mark.parametrize(
    "data",
    [
        GOOD[:17] + bytes.fromhex("01 0001 0002 02 00000001 70 0001"),
        lzma.compress(GOOD[:17] + bytes.fromhex("02 00000001 0001 0002 0001 00000001 0004")),
    ],
    ids=["ben", "xben"],
)
def test_a_delta_needs_a_snapshot_before_it(data):
    for use in (list, len, lambda plans: plans[0]):
        with pytest.raises(FormatError, match="before any snapshot"):
            use(twodelta.open(io.BytesIO(data)))


def test_a_zero_length_under_a_label_is_no_terminator():
    body = b"STANDARD BEN FILE" + bytes.fromhex("0001 0002 0003 0000")
    assert "length 0" in str(chains.read_until_error(lzma.compress(body))[1])


def test_a_ben_cut_anywhere_gives_its_whole_frames(variant):
    data = chains.encoded(PLANS, variant=variant)
    for size in range(len(data)):
        plans, error = chains.read_until_error(data[:size])
        expected, offset = by_oracle(data[:size])
        assert plans == expected
        if offset is None:
            assert error is None
        else:
            assert isinstance(error, TruncatedError)
            assert (error.offset, error.sample) == (offset if size >= 17 else 0, len(plans))
            assert ("twodelta repair" in str(error)) == bool(plans)


def test_a_ben_with_any_bit_flipped_reads_as_the_oracle_reads_it(variant):
    for data in flips(chains.encoded(PLANS, variant=variant)):
        plans, error = chains.read_until_error(data)
        expected, offset = by_oracle(data)
        assert (plans, error is None) == (expected, offset is None)


@pytest.mark.parametrize(
    "options",
    [
        {"container": "xben"},
        {"container": "bendl", "metadata": [1]},
        {"container": "bendl", "stream": "xben"},
    ],
    ids=str,
)
def test_checksums_catch_every_cut_and_flip(options):
    data = chains.encoded(PLANS, **options)
    for size in range(len(data)):
        plans, error = chains.read_until_error(data[:size])
        assert isinstance(error, TruncatedError)
        assert plans == PLANS[: len(plans)]
    for flipped in flips(data):
        try:
            with twodelta.open(io.BytesIO(flipped)) as reader:
                found = reader[:].tolist(), list(reader.assets.values())
        except FormatError:
            continue
        # Only a directory has no checksum: a flip there may change an asset's type or flags.
        assert found == (PLANS, [b"[1]"] if "metadata" in options else [])


def test_an_xben_gives_no_plan_before_its_checksum_fails():
    data = bytearray(chains.encoded(PLANS, container="xben"))
    data[len(data) - 12 - 4 * (struct.unpack("<I", data[-8:-4])[0] + 1) - 1] ^= 1
    plans, error = chains.read_until_error(bytes(data))
    assert (plans, error.sample) == ([], 5)
    assert "checksum" in str(error)
    with pytest.raises(FormatError, match="checksum"):
        twodelta.open(io.BytesIO(data))[0]


def test_bytes_after_an_xben_are_refused():
    data = chains.encoded(PLANS, container="xben")
    for extra in b"junk", b"\0":
        assert "follow" in str(chains.read_until_error(data + extra)[1])


def test_an_iterator_keeps_raising_rather_than_end_quietly():
    plans = iter(twodelta.open(io.BytesIO(GOOD + b"\1")))
    assert [next(plans).tolist(), next(plans).tolist()] == [[1, 1, 2, 2]] * 2
    for _ in range(2):
        with pytest.raises(TruncatedError):
            next(plans)


@pytest.mark.parametrize("tail", [b"\1", bytes.fromhex("01 0001 0002 02 00000001 60 0001")])
def test_batches_steps_and_lookups_deliver_what_precedes_damage(tail):
    reader = twodelta.open(io.BytesIO(GOOD + tail))
    batches, steps = reader.batches(10), reader.steps()
    assert next(batches).tolist() == [[1, 1, 2, 2]] * 2
    assert next(steps).count == 2
    assert reader[1].tolist() == [1, 1, 2, 2]
    for rest in (batches.__next__, steps.__next__, lambda: reader[2], lambda: reader[:]):
        with pytest.raises(FormatError):
            rest()


@pytest.mark.parametrize("data", [b'{"assignment":[1,2],"sample":1}\n', lzma.compress(b"hello")])
def test_other_content_is_named_as_such(data):
    with pytest.raises(FormatError, match="no BEN stream"):
        twodelta.open(io.BytesIO(data))


def test_a_file_that_shrinks_under_a_reader_is_an_error(tmp_path):
    path = chains.write(tmp_path / "a.ben", chains.chain(3000, 600), variant="standard")
    with twodelta.open(path) as reader:
        plans = iter(reader)
        next(plans)
        path.write_bytes(b"")
        with pytest.raises(TruncatedError, match="shrunk"):
            list(plans)


@pytest.mark.parametrize("container", ["ben", "bendl"])
def test_a_file_written_anew_under_a_reader_is_an_error(tmp_path, container):
    old = np.array([[1, 2, 2], [1, 1, 2]] * 50)
    with twodelta.open(path := chains.write(tmp_path / f"a.{container}", old)) as reader:
        assert reader[0].tolist() == [1, 2, 2]
        chains.write(path, 3 - old)
        with pytest.raises(FormatError, match="written anew"):
            list(reader)

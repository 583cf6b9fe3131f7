import lzma

import numpy as np
import pytest
from chains import chain

import twodelta
from twodelta import FormatError, PlanError, TruncatedError, TwoDeltaWarning

WORKED = bytes.fromhex("0000 0001 FFFE 01 0002 0003 FFFF  FFFF  FFFE 01 0001 FFFF")
PLANS = [[0, 0, 1, 1], [0, 0, 1, 1], [0, 1, 1, 1]]


def test_the_worked_example_is_read_and_written(file_of, tmp_path):
    assert twodelta.load(file_of(WORKED, "a.CHAIN")).tolist() == PLANS
    twodelta.save(tmp_path / "b.pcompress", PLANS)
    twodelta.save(tmp_path / "b.chain", PLANS)
    assert (tmp_path / "b.pcompress").read_bytes() == WORKED
    assert lzma.decompress((tmp_path / "b.chain").read_bytes()) == WORKED


def test_only_a_chain_inside_xz_is_told_by_content(load):
    assert load(lzma.compress(WORKED)) == PLANS
    with pytest.raises(FormatError, match=r"no format that can be told.*pcompress"):
        load(WORKED)


def test_a_label_byte_of_ff_is_not_the_end_of_a_step(load):
    data = bytes.fromhex("0001 FFFE FF 0000 FFFF  FFFE FF FFFF")
    assert load(data, format="pcompress") == [[255, 0], [255, 0]]


@pytest.mark.parametrize(
    "plans", [chain(900, 2000, 256), np.arange(3 * 65534).reshape(3, -1) % 251]
)
def test_long_and_wide_chains_come_back(tmp_path, plans):
    twodelta.save(tmp_path / "a.pcompress", plans)
    assert np.array_equal(twodelta.load(tmp_path / "a.pcompress"), plans)


@pytest.mark.parametrize("size", sorted(set(range(1, len(WORKED))) - {13, 15}))
def test_bytes_after_the_last_step_are_a_tear(load, size):
    whole = (size > 13) + (size > 15)
    with pytest.raises(TruncatedError) as caught:
        load(WORKED[:size], format="pcompress")
    assert (caught.value.sample, caught.value.offset) == (whole, [0, 13, 15][whole])
    with pytest.warns(TwoDeltaWarning):
        assert load(WORKED[:size], format="pcompress", recover=True) == PLANS[:whole]


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (bytes.fromhex("FFFD FFFF"), "does not list every node"),
        (bytes.fromhex("FFFF"), "does not list every node"),
        (
            WORKED + bytes.fromhex("0004 FFFF"),
            "byte 22, after 3 whole samples, a step names a node",
        ),
        (WORKED + bytes.fromhex("FFFE FF FFFE 01"), "over 255"),
        (bytes(3 << 20), "limit of 1 MiB"),
    ],
    ids=range(5),
)
def test_damage_is_refused(load, data, message):
    with pytest.raises(FormatError, match=message):
        load(data, format="pcompress")


@pytest.mark.parametrize("n_before", range(9))
def test_an_unknown_node_is_found_wherever_it_lies_in_a_long_step(load, n_before):
    step = bytes.fromhex("0003" * n_before + "0004" + "0002" * 9 + "FFFF")
    with pytest.raises(FormatError, match="names a node") as caught:
        load(WORKED + step, format="pcompress")
    assert caught.value.offset == len(WORKED) + 2 * n_before


@pytest.mark.parametrize("plan", [[0, 256], [0] * 65535], ids=["label", "nodes"])
def test_what_does_not_fit_is_refused(tmp_path, plan):
    with pytest.raises(PlanError, match="has room for"):
        twodelta.save(tmp_path / "a.chain", plan)

import io
import os
import subprocess
import sys

import chains
import numpy as np
import pytest
import reference
from hypothesis import given
from hypothesis import strategies as st

import twodelta
from twodelta import _core

LENGTHS = sorted({1, 2} | {w + d for w in (4, 8, 16, 32, 64, 128, 192, 512) for d in (-1, 0, 1)})
LABELS = [0, 1, 2, 3, 255, 256, 32767, 32768, 65535]


@st.composite
def ensembles(draw):
    n = draw(st.sampled_from(LENGTHS))
    labels = draw(st.lists(st.sampled_from(LABELS), min_size=2, max_size=5, unique=True))
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    plans = [np.repeat(rng.choice(labels, n), draw(st.sampled_from([1, 3, 70])))[:n]]
    for kind in draw(st.lists(st.sampled_from("rddddons"), max_size=12)):
        plan, pair = plans[-1].copy(), rng.choice(labels, 2, replace=False)
        nodes = np.flatnonzero(np.isin(plan, pair))
        if kind in "dn":
            late = nodes[draw(st.integers(0, len(nodes))) :]
            plan[late] = pair[np.cumsum(rng.random(len(late)) < rng.random()) % 2]
        if kind in "on":
            plan[draw(st.sampled_from([0, n // 2, n - 1]))] = rng.choice(labels)
        plans.append(rng.choice(labels, n) if kind == "s" else plan)
    return np.array(plans, np.uint16)


@given(plans=ensembles())
def test_every_instruction_set_agrees_with_the_oracle(simd, variant, plans):
    expected = reference.encode(plans, variant)
    assert chains.encoded(plans, variant=variant) == expected
    assert chains.read(expected) == plans.tolist()


@pytest.mark.parametrize("label_bits", range(1, 17))
def test_short_runs_of_every_width_agree_with_the_oracle(simd, label_bits):
    rng = np.random.default_rng(label_bits)
    for length_bits in range(1, 11):
        lengths = rng.integers(1, min(4, 2**length_bits), 70 + length_bits)
        lengths[rng.integers(len(lengths))] = 2**length_bits - 1
        labels = rng.integers(0, 2**label_bits, len(lengths)) & ~1 | np.arange(len(lengths)) % 2
        plans = [np.repeat(labels, lengths).tolist()]
        expected = reference.encode(plans)
        assert chains.encoded(plans) == expected
        assert chains.read(expected) == plans


@pytest.mark.parametrize("longest", [65_535, 65_536, 65_537])
def test_a_long_run_among_short_ones_agrees_with_the_oracle(simd, longest):
    plans = [[0, 1] * 2000 + [2] * longest + [0, 1] * 50]
    assert chains.encoded(plans) == reference.encode(plans)


@pytest.mark.parametrize("run", range(16))
def test_an_empty_run_among_short_ones_is_refused(simd, run):
    data = bytearray(reference.encode([[8, 9] * 8 + [8] * 15]))  # a byte for each run
    data[24 + run] &= 0xF0
    assert "length 0" in str(chains.read_until_error(bytes(data))[1])


@pytest.mark.parametrize("dtype", ["i1", "u1", "i2", "i4", "u4", "i8", "u8"])
def test_every_instruction_set_narrows_integers(simd, dtype):
    plans = chains.chain(20, 131)
    assert chains.encoded(plans.astype(dtype)) == reference.encode(plans)


@pytest.mark.parametrize("label", [0, 255, 256, 257, 65535, np.uint8(9)])
def test_a_list_may_have_any_label_at_any_place(simd, label):
    plans = [[3] * 70, *([3] * at + [label] + [255] * (69 - at) for at in range(70))]
    assert chains.encoded(plans) == reference.encode(np.array(plans, np.uint16))


@pytest.mark.parametrize("label", [-1, -5, 65536, 1 << 32, 1 << 48 | 1, -(1 << 63)])
@pytest.mark.parametrize("form", [list, np.array])
def test_a_label_out_of_range_is_found_at_any_place(simd, form, label):
    with twodelta.open(io.BytesIO(), "w") as out:
        out.write([1] * 70)
        for at in range(70):
            with pytest.raises(twodelta.PlanError, match=f"Node {at} has label {label};"):
                out.write(form([1] * at + [label] + [2] * (69 - at)))


def test_the_environment_can_force_portable_c():
    code = "from twodelta import _core; print(_core.simd())"
    env = os.environ | {"TWODELTA_SIMD": "none"}
    assert subprocess.check_output([sys.executable, "-c", code], env=env).strip() == b"none"


@pytest.mark.skipif("TWODELTA_SIMD" in os.environ, reason="TWODELTA_SIMD is set")
def test_vectors_are_used_where_there_are_any():
    assert (_core.simd() == "none") == (_core.simd_choices() == ["none"])


def test_neon_agrees_with_portable_c(run_on_arm):
    assert run_on_arm("compare_scans.c") == ["none", "neon"]


@pytest.mark.parametrize("n_nodes", [4095, 4096, 4097, 8192, 8192 + 70])
def test_districts_of_many_blocks_agree_with_the_oracle(simd, n_nodes):
    plans = chains.chain(12, n_nodes, seed=n_nodes)
    plans[-1] = plans[-2]
    plans[-1, -1] = plans[-1, 0] if plans[-1, 0] != plans[-1, -1] else 9
    expected = reference.encode(plans)
    assert chains.encoded(plans) == expected
    assert chains.read(expected) == plans.tolist()


@pytest.mark.parametrize("bits", range(1, 17))
def test_deltas_of_every_width_agree_with_the_oracle(simd, bits):
    rng = np.random.default_rng(bits)
    for n_runs in 2, 8, 9, 23:
        lengths = rng.integers(1, min(4, 2**bits), n_runs)
        lengths[rng.integers(n_runs)] = 2**bits - 1
        plan = np.repeat(np.arange(n_runs) % 2, lengths)
        plans = [(1 - plan).tolist(), plan.tolist()]
        data = reference.encode(plans)
        assert chains.encoded(plans) == data
        assert chains.read(data) == plans


@pytest.mark.parametrize("run", range(10))
def test_an_empty_run_of_a_delta_is_refused(simd, run):
    plan = [0, 1] * 5 + [0] * 200  # a byte for each run
    data = bytearray(reference.encode([[1 - label for label in plan], plan]))
    data[-13 + run] = 0
    assert "length 0" in str(chains.read_until_error(bytes(data))[1])

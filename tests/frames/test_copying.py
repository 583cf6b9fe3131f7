"""Frames that are copied give the bytes of writing their plans anew, whoever wrote them."""

import io
import struct

import chains
import numpy as np
import pytest
import reference
from hypothesis import given
from hypothesis import strategies as st

import twodelta
from twodelta._frames import batches

BANNER = b"TWODELTA BEN FILE"


def delta(before, after, pair, count=1):
    """A frame of the specification that no writer need have chosen, with 16 bits to a run."""
    is_first = [label == pair[0] for old, label in zip(before, after, strict=True) if old in pair]
    first, second = pair if is_first[0] else pair[::-1]
    ends = [*np.flatnonzero(np.diff(is_first)) + 1, len(is_first)]
    runs = np.diff([0, *ends]).astype(">u2").tobytes()
    return struct.pack(">BHHBI", 1, first, second, 16, len(runs)) + runs + count.to_bytes(2, "big")


def converted(data, **options):
    twodelta.convert(io.BytesIO(data), target := io.BytesIO(), **{"to": "ben"} | options)
    return target.getvalue()


@st.composite
def odd_streams(draw):
    """Plans and their stream, with deltas that move nothing, empty a district or found one."""
    n_nodes = draw(st.sampled_from([1, 5, 64, 131]))
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    plan = rng.integers(0, 3, n_nodes)
    data, plans = reference.encode([plan.tolist()]), [plan.tolist()]
    for kind in draw(st.lists(st.sampled_from(["same", "one way", "both ways", "snapshot"]))):
        before, count = plan.copy(), int(rng.integers(1, 4))
        label = int(rng.choice(plan))
        pair = label, int(rng.choice([other for other in range(5) if other != label]))
        nodes = np.flatnonzero(np.isin(plan, pair))
        moving = nodes[rng.random(len(nodes)) < rng.choice([0.1, 0.5, 1])]
        if kind != "same":
            plan[moving] = pair[1] if kind == "one way" else rng.choice(pair, len(moving))
        if kind == "snapshot":
            data += reference.encode([plan.tolist()] * count)[len(BANNER) :]
        else:
            data += delta(before, plan, pair, count)
        plans += [plan.tolist()] * count
    return data, plans


@given(stream=odd_streams())
def test_any_sound_stream_gives_the_reference_bytes(simd, variant, stream):
    data, plans = stream
    assert chains.read(data) == plans
    assert converted(data, variant=variant) == reference.encode(plans, variant)


@pytest.mark.parametrize("before", [3, 50, None])
@pytest.mark.parametrize("after", [1, 7, None])
@pytest.mark.parametrize("container", ["ben", "xben", "bendl"])
def test_checkpoints_are_the_targets(container, before, after):
    plans = chains.chain()
    source = chains.encoded(plans, checkpoint_every=before)
    expected = chains.encoded(plans, container=container, checkpoint_every=after)
    assert converted(source, to=container, checkpoint_every=after) == expected


def test_counts_that_meet_are_added_and_split_again():
    data = reference.encode([[1, 2]]) + delta([1, 2], [1, 2], (1, 2), 65535) * 2
    assert converted(data) == reference.encode([[1, 2]] * 131_071)


@pytest.mark.parametrize("n_nodes", [3, 5])
def test_a_delta_that_does_not_fit_its_plan_is_refused_with_its_place(container, n_nodes):
    sound = reference.encode([[1, 1, 2, 2]] * 3)
    data = sound + delta([1] * n_nodes, [1] + [2] * (n_nodes - 1), (1, 2))
    for sources in io.BytesIO(data), [np.ones((9, 4), int), io.BytesIO(data)]:
        with pytest.raises(twodelta.FormatError, match="the delta's runs") as raised:
            twodelta.convert(sources, io.BytesIO(), to=container, **chains.needed_by(container, 4))
        assert (raised.value.offset, raised.value.sample) == (len(sound), 3)


@pytest.fixture
def rows_made(monkeypatch):
    """How many plans each expansion of frames made room for."""
    sizes, empty_plans = [], batches.empty_plans

    def counting(n_samples, n_nodes):
        sizes.append(n_samples)
        return empty_plans(n_samples, n_nodes)

    monkeypatch.setattr(batches, "empty_plans", counting)
    return sizes


def steady_chain(n_plans):
    """One border moves back and forth, so that every step is a delta."""
    borders = 1 + np.arange(n_plans)[:, np.newaxis] % 19
    return (np.arange(20) >= borders).astype(np.uint16)


def test_a_conversion_that_changes_no_plan_expands_none(tmp_path, container, rows_made):
    plans = steady_chain(9000)
    source = chains.write(tmp_path / "a.bendl", plans, graph=chains.path_graph(20))
    target = tmp_path / f"b.{container}"
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("warnings.warn", lambda *_, **__: None)
        twodelta.convert([source, source], target)
    assert rows_made == []
    assert chains.read(target) == plans.tolist() * 2


def test_a_selection_expands_only_the_plans_that_it_keeps(rows_made):
    plans = steady_chain(9000)
    loaded = twodelta.load(io.BytesIO(chains.encoded(plans)), select=slice(5, None, 1000))
    assert np.array_equal(loaded, plans[5::1000])
    assert sum(rows_made) == 9


def test_after_a_burn_in_frames_pass_as_they_are(rows_made):
    plans = steady_chain(20_000)
    target = converted(chains.encoded(plans), select=slice(3000, 19_000))
    assert target == chains.encoded(plans[3000:19_000])
    assert sum(rows_made) < 2048  # what was left of the batch in which it began


@pytest.mark.parametrize("select", [-1, slice(19_000, None), slice(15_000, 15_003)], ids=str)
def test_a_selection_steps_over_the_frames_before_the_nearest_snapshot(select):
    plans = steady_chain(20_000)
    early = chains.encoded(plans[:10_000], checkpoint_every=1000)
    unplayable = delta([0] * 3, [0, 1, 1], (0, 1))
    late = chains.encoded(plans[10_001:], checkpoint_every=1000)[len(BANNER) :]
    data = early + unplayable + late
    with pytest.raises(twodelta.FormatError, match="the delta's runs"):
        twodelta.load(io.BytesIO(data))
    assert np.array_equal(
        twodelta.load(io.BytesIO(data), select=select), np.atleast_2d(plans[select])
    )

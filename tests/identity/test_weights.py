"""A weight for each sample, wherever the samples go."""

import json
from pathlib import Path

import chains
import numpy as np
import pytest

import twodelta
from twodelta import FormatError, PlanError, TwoDeltaWarning, scores
from twodelta._model.assets import WEIGHTS as ASSET
from twodelta._model.assets import Asset

PLANS = chains.chain(30, 12)
WEIGHTS = np.random.default_rng(0).lognormal(0, 30, 30)
WEIGHTS[:4] = 0, 5e-324, np.finfo(float).max, 1


def weights_of(path):
    with twodelta.open(path) as plans:
        return None if plans.weights is None else plans.weights.tolist()


def jsonl(*weights):
    lines = [f'{{"assignment":[1,2],"weight":{each}}}' if each else "[1,2]" for each in weights]
    Path("a.jsonl").write_text("\n".join(lines) + "\n")
    return "a.jsonl"


@pytest.fixture
def bundle():
    twodelta.save("a.bendl", PLANS, weights=WEIGHTS)
    return "a.bendl"


@pytest.mark.parametrize("stream", ["ben", "xben"])
def test_every_call_takes_them(stream):
    with twodelta.open("a.bendl", "w", stream=stream) as out:
        out.write(PLANS[0], weight=0.25)
        out.write_moves([0], [5], weight=np.float32(2))
        out.repeat(2, weight=3)
        out.repeat(2, weight=[4, 5])
        out.write_many(PLANS, weights=WEIGHTS)
        out.write_many(list(PLANS[:2]), weights=[6, 7], columns=None)
        out.write_many(iter(PLANS), weights=WEIGHTS)
    assert weights_of("a.bendl") == [0.25, 2, 3, 3, 4, 5, *WEIGHTS, 6, 7, *WEIGHTS]
    assert twodelta.open("a.bendl").weights.dtype == np.float64
    assert (
        weights_of(chains.write("b.bendl", PLANS))
        is weights_of(chains.write("b.ben", PLANS))
        is None
    )


@pytest.mark.parametrize(
    "bad", [-1, -1e-300, np.nan, np.inf, 10**400, "1", 1j, [1, 2]], ids=lambda v: str(v)[:9]
)
def test_a_bad_one_is_refused_with_its_plan(bad):
    with twodelta.open("a.bendl", "w") as out:
        out.write(PLANS[0], weight=1)
        with pytest.raises(PlanError, match="weight"):
            out.write(PLANS[1], weight=bad)
        for plans in PLANS[:2], list(PLANS[:2]), iter(PLANS[:2]):
            with pytest.raises(PlanError, match="Sample 2 has the weight"):
                out.write_many(plans, weights=[1, bad])
        with pytest.raises(PlanError, match="nodes"):
            out.write([1], weight=7)
        out.write(PLANS[2], weight=2)
    with pytest.raises(PlanError, match="Sample 1 has the weight"):
        twodelta.save("a.bendl", PLANS[:2], weights=[1, bad], overwrite=True)
    assert (chains.read("a.bendl"), weights_of("a.bendl")) == (PLANS[[0, 2]].tolist(), [1, 2])


def test_either_every_plan_has_one_or_none_has(bundle):
    with twodelta.open(bundle, "a") as out, pytest.raises(PlanError, match="this has none"):
        out.write(PLANS[0])
    with (
        twodelta.open(chains.write("b.bendl", PLANS), "a") as out,
        pytest.raises(PlanError, match="this has one"),
    ):
        out.write(PLANS[0], weight=1)
    with pytest.raises(PlanError, match="'weights' has 29 values for 30 plans"):
        twodelta.save("c.bendl", PLANS, weights=WEIGHTS[1:])
    with twodelta.open("d.ben", "w") as out, pytest.raises(PlanError, match="no place for weights"):
        out.write(PLANS[0], weight=1)
    with pytest.raises(ValueError, match="no place for weights="):
        twodelta.save("d.npy", PLANS, weights=WEIGHTS)


@pytest.mark.filterwarnings("ignore:.*not finalized")
def test_they_survive_a_kill_at_any_flush():
    with twodelta.open("a.bendl", "w") as out:
        for index, plan in enumerate(PLANS):
            out.write(plan, weight=WEIGHTS[index], columns={"step": index})
            out.flush()
            Path(f"{index + 1}.bendl").write_bytes(Path("a.bendl").read_bytes())
    for n_written in 1, 2, 17:
        killed = f"{n_written}.bendl"
        twodelta.repair(killed, "mended.bendl", overwrite=True)
        assert weights_of(killed) == weights_of("mended.bendl") == WEIGHTS[:n_written].tolist()
        with twodelta.open(killed, "a") as out:
            rest = slice(n_written, None)
            out.write_many(PLANS[rest], weights=WEIGHTS[rest], columns={"step": range(30)[rest]})
            out.flush()
            Path("again.bendl").write_bytes(Path(killed).read_bytes())
        assert weights_of(killed) == weights_of("again.bendl") == WEIGHTS.tolist()


@pytest.mark.parametrize(
    "select",
    [slice(3, None, 4), slice(None, None, -2), 7, [9, 2, 2, -1], WEIGHTS > 1],
    ids=lambda v: str(v)[:20],
)
def test_they_follow_a_selection(bundle, select):
    twodelta.convert(bundle, "b.bendl", select=select, relabel="match")
    twodelta.save("c.bendl", PLANS, weights=WEIGHTS, select=select)
    assert weights_of("b.bendl") == weights_of("c.bendl") == np.atleast_1d(WEIGHTS[select]).tolist()


def test_they_follow_a_join_and_its_thinning(bundle):
    twodelta.save("b.jsonl", PLANS[:9], weights=WEIGHTS[:9], burn_in=1)
    twodelta.convert([bundle, "b.jsonl"], "c.bendl", burn_in=2, thin=3)
    assert weights_of("c.bendl") == [*WEIGHTS[2::3], *WEIGHTS[3:9:3]]
    twodelta.convert([chains.write("d.ben", PLANS[:2]), bundle], "e.bendl")
    assert weights_of("e.bendl") == [1, 1, *WEIGHTS]
    twodelta.convert(["d.ben", bundle], "e.jsonl")
    written = [json.loads(line)["weight"] for line in Path("e.jsonl").read_text().splitlines()]
    assert written == [1, 1, *WEIGHTS]


def test_json_lines_carry_every_bit(bundle, peer):
    twodelta.convert(bundle, "a.jsonl")
    assert [
        json.loads(line)["weight"] for line in Path("a.jsonl").read_text().splitlines()
    ] == WEIGHTS.tolist()
    twodelta.convert("a.jsonl", "b.bendl")
    assert weights_of("b.bendl") == WEIGHTS.tolist()
    assert list(peer.BendlDecoder("b.bendl")) == PLANS.tolist()


def test_json_lines_may_spell_them_in_any_way():
    twodelta.convert(
        jsonl("2", "0.5", "1E2", "1e-400", "2.5e+300", '"0.25"', "-0.0", " 7 "), "a.bendl"
    )
    assert weights_of("a.bendl") == [2, 0.5, 100, 0, 2.5e300, 0.25, 0, 7]


@pytest.mark.parametrize("given", [["2", "", "", "3", "null"], ["", "", "", "3", ""]])
def test_a_run_has_one_for_every_line_or_for_none(given):
    with pytest.raises(FormatError, match=r"Sample \d of a\.jsonl has .*no weight"):
        twodelta.convert(jsonl(*given), "a.bendl")


@pytest.mark.parametrize("bad", ["-1", "NaN", "1e999", '"heavy"', "true", "[1]"])
def test_a_bad_one_in_a_file_is_named_by_its_sample(bad):
    with pytest.raises(FormatError, match=r"Sample 2 of a\.jsonl has the weight"):
        twodelta.convert(jsonl("1", "2", bad), "a.bendl")
    assert not Path("a.bendl").exists()


def test_whatever_drops_them_says_so(bundle):
    for call in (
        lambda: twodelta.load(bundle),
        lambda: twodelta.load([PLANS, bundle]),
        lambda: scores.count_moves(bundle),
    ):
        with pytest.warns(TwoDeltaWarning, match="the samples' weights"):
            call()


@pytest.mark.filterwarnings("error")
def test_weights_of_one_are_no_loss():
    assert len(twodelta.load(jsonl("1", "1.0"))) == 2


def test_they_are_an_ordinary_asset_to_other_readers(bundle, peer):
    assert ASSET in peer.BendlDecoder(bundle).asset_names()
    assert twodelta.open(bundle).columns.keys() == set()


@pytest.mark.parametrize("n_samples", [29, 31])
def test_weights_that_were_copied_beside_other_plans_are_refused(bundle, n_samples):
    asset = Asset.of(ASSET, twodelta.open(bundle).assets[ASSET])
    chains.add_asset(chains.write("b.bendl", chains.chain(n_samples, 12)), asset)
    for call in weights_of, twodelta.verify, lambda path: twodelta.convert(path, "c.bendl"):
        with pytest.raises(FormatError, match=f"30 weights for {n_samples} samples"):
            call("b.bendl")
    assert twodelta.repair("b.bendl", "d.bendl").n_samples == n_samples
    with pytest.raises(FormatError, match=f"lost the asset {ASSET!r}"):
        weights_of("d.bendl")


@pytest.mark.filterwarnings("error::DeprecationWarning")
def test_checking_them_uses_nothing_that_numpy_has_deprecated(tmp_path):
    with twodelta.open(tmp_path / "a.bendl", "w") as out:
        out.write_many([[1, 2], [2, 1]], weights=[0.5, 2.0])
    with twodelta.open(tmp_path / "a.bendl") as stored:
        assert stored.weights.tolist() == [0.5, 2.0]

import math

import networkx as nx
import numpy as np
import pytest
from chains import chain
from hypothesis import given
from hypothesis import strategies as st
from scoring import EVERY, assert_matches_oracle, assert_same_bits, scattered, state

import twodelta
from twodelta import scores

pytestmark = scattered


def line(**columns):
    graph = nx.path_graph(len(next(iter(columns.values()))))
    for name, values in columns.items():
        nx.set_node_attributes(graph, dict(enumerate(values)), name)
    return graph


def one_per_district(score, **columns):
    graph = line(**columns)
    return twodelta.score([range(len(graph))], {"x": score}, graph=graph)["x"][0]


def test_every_score_of_a_chain_matches_the_oracle(network):
    plans = chain(120)
    assert_matches_oracle(twodelta.score(plans, EVERY, graph=network), network, plans)


def test_every_instruction_set_variant_and_container_agree(
    graph, simd, variant, container, tmp_path
):
    plans = chain(200, seed=1)
    twodelta.save(path := tmp_path / f"run.{container}", plans, variant=variant)
    # A plan by itself is measured from nothing.
    alone = [twodelta.score(plan, EVERY, graph=graph, districts=range(6)) for plan in plans[-3:]]
    table = twodelta.score(path, EVERY, graph=graph, select=slice(-3, None))
    assert_same_bits(table, {name: np.concatenate([t[name] for t in alone]) for name in EVERY})


@st.composite
def ensembles(draw):
    """Steps of every kind: repeats, flips, swaps, merges, three-way moves and fresh plans."""
    n_nodes = draw(st.sampled_from([4, 9, 63, 64, 65, 70]))
    labels = draw(st.lists(st.sampled_from([0, 1, 2, 3, 255, 256, 65534, 65535]), min_size=1))
    rng = np.random.default_rng(draw(st.integers(0, 99)))
    plans = [rng.choice(labels[:2], n_nodes)]
    for n_moves in draw(st.lists(st.sampled_from([0, 1, 3, 10, 200]), max_size=5)):
        plan, some = plans[-1].copy(), rng.choice(labels, rng.integers(1, 4))
        nodes = np.flatnonzero(np.isin(plan, some) | (rng.random() < 0.4))
        if len(nodes):
            plan[rng.choice(nodes, n_moves)] = rng.choice(some, n_moves)
        plans.append(plan)
    return np.array(plans)


@given(ensembles())
def test_any_labels_and_steps_match_the_oracle(plans):
    network = state(plans.shape[1])
    table = twodelta.score(plans, EVERY, graph=network)
    assert table.districts.tolist() == sorted(set(plans.flat))
    assert_matches_oracle(table, network, plans)


def test_more_nodes_than_one_word_of_summary_covers(simd):
    network, plans = state(4200), chain(4, 4200, seed=3)
    chosen = {name: EVERY[name] for name in ("wild", "cuts", "pieces", "perimeter", "components")}
    assert_matches_oracle(twodelta.score(plans, chosen, graph=network), network, plans)


@given(st.lists(st.floats(-1e300, 1e300), min_size=2, max_size=12), st.integers(0, 4095))
def test_a_float_tally_is_the_nearest_double_to_the_exact_sum(values, bits):
    plan = [bits >> i & 1 for i in range(len(values))]
    table = twodelta.score([plan], {"x": scores.Tally("x")}, graph=line(x=values), districts=[0, 1])
    sums = [
        math.fsum(v for v, label in zip(values, plan, strict=True) if label == d) for d in (0, 1)
    ]
    assert table["x"][0].tolist() == sums


@pytest.mark.parametrize("last", [0.0, 5e-324, -5e-324])
@pytest.mark.parametrize("sign", [1, -1])
def test_the_least_bit_settles_a_sum_halfway_between_doubles(sign, last):
    values = [sign * 1.0, sign * 2.0**-53, last]
    table = twodelta.score([[0, 0, 0]], {"x": scores.Tally("x")}, graph=line(x=values))
    assert table["x"][0, 0] == math.fsum(values)


def test_renaming_districts_changes_no_bit_of_a_plan_wide_score(graph):
    plans = chain(50, n_districts=20)
    names = np.random.default_rng(0).permutation(40)
    table = twodelta.score(plans, EVERY, graph=graph)
    renamed = twodelta.score(names[plans], EVERY, graph=graph, districts=range(40))
    for name in EVERY:
        if table[name].ndim == 1:
            assert table[name].tobytes() == renamed[name].tobytes(), name


def test_ties_go_to_nobody():
    votes = {"D": [5, 8, 1], "R": [5, 2, 9]}
    assert one_per_district(scores.Seats("D", "R"), **votes) == 1
    assert one_per_district(scores.SwingDistricts([("D", "R")]), **votes) == 1
    # The party wastes 5 + 3 + 1, and the opponent 5 + 2 + 4.
    assert one_per_district(scores.EfficiencyGap("D", "R"), **votes) == 2 / 30
    assert one_per_district(scores.PartisanBias("D", "R"), D=[1] * 7, R=[9] * 7) == 0
    assert one_per_district(scores.DistrictsAbove("D", "T"), D=[5, 6], T=[10, 10]) == 1
    close = scores.CompetitiveDistricts([("D", "R")], margin=0.07)
    assert one_per_district(close, D=[43, 44, 56, 57], R=[57, 56, 44, 43]) == 2


def test_signed_scores_are_positive_when_the_opponent_is_packed():
    votes = {"D": [55, 55, 55, 35], "R": [45, 45, 45, 65], "P": [1] * 4, "C": list("abbb")}
    for kind in scores.EfficiencyGap, scores.MeanMedian, scores.PartisanBias:
        assert one_per_district(kind("D", "R"), **votes) > 0
        assert one_per_district(kind("R", "D"), **votes) < 0
    assert one_per_district(scores.Eguia("D", "R", "C", "P"), **votes) == 0.75 - 0.25


def test_a_district_without_votes_has_no_share():
    votes = {"D": [0, 6, 7, 1], "R": [0, 4, 3, 9]}
    assert math.isnan(one_per_district(scores.VoteShare("D", "R"), **votes)[0])
    assert math.isnan(one_per_district(scores.MeanMedian("D", "R"), **votes))
    assert math.isnan(one_per_district(scores.PartisanGini("D", "R"), **votes))
    assert one_per_district(scores.PartisanBias("D", "R"), **votes) == 1 / 6


@pytest.mark.parametrize("districts", [None, [1, 2]])
def test_no_plans_give_no_rows(graph, districts):
    mine = {"mine": scores.OfTallies(lambda people: people.max(axis=1), "POP")}
    table = twodelta.score(np.empty((0, 150), int), EVERY | mine, graph=graph, districts=districts)
    assert table["pop"].shape == (0, len(districts or ()))
    assert {len(values) for values in table.values()} == {0}
    assert table.summary()["cuts"]["samples"] == 0
    pytest.importorskip("pandas")
    assert len(table.to_pandas()) == 0


def test_one_node_and_no_edges():
    chosen = {"cuts": scores.CutEdges(), "whole": scores.Contiguous(), "x": scores.Tally("x")}
    table = twodelta.score([[4], [9]], chosen, graph=line(x=[True]))
    assert {name: values.tolist() for name, values in table.items()} == {
        "cuts": [0, 0],
        "whole": [True, True],
        "x": [[1, 0], [0, 1]],
    }


@pytest.mark.parametrize(
    "make",
    [
        lambda: scores.DistrictsAbove("a", "b", threshold=50),
        lambda: scores.CompetitiveDistricts([("D", "R")], margin=3),
        lambda: scores.SwingDistricts(("D", "R")),
        lambda: scores.PartyDistricts([]),
    ],
)
def test_a_parameter_out_of_range_is_refused(make):
    with pytest.raises(ValueError, match=r"is a share from|is a list of"):
        make()

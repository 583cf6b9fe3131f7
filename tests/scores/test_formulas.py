import math

import numpy as np
import pytest
from chains import chain
from hypothesis import given
from hypothesis import strategies as st
from scoring import EVERY, assert_matches_oracle, assert_same_bits, line, state

import twodelta
from twodelta import scores


def one_per_district(score, **columns):
    graph = line(**columns)
    return twodelta.score([range(len(graph))], {"x": score}, graph=graph)["x"][0]


def test_every_score_of_a_chain_matches_the_oracle(network):
    plans = chain(120)
    assert_matches_oracle(twodelta.score(plans, EVERY, graph=network), network, plans)


def test_every_instruction_set_variant_and_container_agree(graph, simd, encoding, tmp_path):
    plans = chain(200, seed=1)
    stored = {"graph": graph, "node_order": "file"} if encoding["container"] == "tda" else {}
    twodelta.save(path := tmp_path / f"run.{encoding['container']}", plans, **stored, **encoding)
    # A plan by itself is measured from nothing.
    alone = [
        twodelta.score(plan, EVERY, graph=graph, districts=range(6), node_order="file")
        for plan in plans[-3:]
    ]
    table = twodelta.score(path, EVERY, graph=graph, select=slice(-3, None), node_order="file")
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
    table = twodelta.score(plans, EVERY, graph=network, node_order="file")
    assert table.districts.tolist() == sorted(set(plans.flat))
    assert_matches_oracle(table, network, plans)


def test_more_nodes_than_one_word_of_summary_covers(simd):
    network, plans = state(4200), chain(4, 4200, seed=3)
    chosen = {name: EVERY[name] for name in ("wild", "cuts", "pieces", "perimeter", "components")}
    chosen |= {name: EVERY[name] for name in ("connected", "retention")}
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
    for kind in (
        scores.EfficiencyGap,
        scores.MeanMedian,
        scores.PartisanBias,
        scores.Declination,
        scores.LopsidedWins,
        scores.Disproportionality,
    ):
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
        lambda: scores.Responsiveness("D", "R", bandwidth=0),
    ],
)
def test_a_parameter_out_of_range_is_refused(make):
    with pytest.raises(ValueError, match=r"is a share from|is a list of"):
        make()


def test_warringtons_declination_is_the_angle_in_his_drawing():
    # The losses' centre is at (1/8, 0.35), the boundary at (1/4, 0.5), the wins' at (5/8, 0.55).
    votes = {"D": [55, 55, 55, 35], "R": [45, 45, 45, 65]}
    angle = math.atan2(0.15, 1 / 8) - math.atan2(0.05, 3 / 8)
    found = one_per_district(scores.Declination("D", "R", warrington=True), **votes)
    assert found == pytest.approx(angle * 2 / math.pi)


@pytest.mark.parametrize("kind", [scores.Declination, scores.LopsidedWins])
def test_a_sweep_has_no_value_and_a_district_without_votes_no_part(kind):
    assert math.isnan(one_per_district(kind("D", "R"), D=[6, 7, 5], R=[4, 3, 5]))
    expected = one_per_district(kind("D", "R"), D=[6, 7, 1], R=[4, 3, 9])
    assert one_per_district(kind("D", "R"), D=[6, 7, 1, 0], R=[4, 3, 9, 0]) == expected


def test_a_list_of_columns_is_their_sum_wherever_a_number_is_named(network):
    network = network.copy()
    for node in network.nodes.values():
        node.update(A=node["D"] + node["R"], B=node["VAP"] + node["BVAP"])
    for edge in network.edges.values():
        edge.update(more=3, all=edge["lanes"] + 3)

    def chosen(a, b, edge):
        return {
            "share": scores.Share(a, b),
            "deviation": scores.MaxDeviation(b),
            "eguia": scores.Eguia(a, "R", "COUNTY", b),
            "seats": scores.TotalSeats([(a, "R"), ("VAP", b)]),
            "cuts": scores.CutEdges(weight=edge),
            "polsby": scores.PolsbyPopper(area=b, boundary=a, shared="lanes"),
            "perimeter": scores.Perimeter(boundary="D", shared=edge),
            "own": scores.OfTallies(np.subtract, a, b),
            "parts": scores.TallyByRegion("COUNTY", a),
        }

    expected = twodelta.score(chain(30), chosen("A", "B", "all"), graph=network)
    for lists in (
        (["D", "R"], ("VAP", "BVAP"), ["lanes", "more"]),
        ("D+R", "VAP + BVAP", "lanes+more"),
    ):
        assert_same_bits(twodelta.score(chain(30), chosen(*lists), graph=network), expected)


def test_a_column_with_a_plus_in_its_name_is_that_column():
    columns = {"a": [1], "b": [2], "a+b": [7], "18+": [10]}
    assert one_per_district(scores.Tally("a+b"), **columns) == [7]
    assert one_per_district(scores.Tally("18++a"), **columns) == [11]
    with pytest.raises(KeyError, match="no column 'c'"):
        one_per_district(scores.Tally(["a", "c"]), **columns)
    with pytest.raises(ValueError, match="is empty"):
        one_per_district(scores.Tally([]), **columns)
    with pytest.raises(twodelta.FormatError, match="over the limit"):
        one_per_district(scores.Tally(["a", "b"]), a=[2**59], b=[2**59])


@pytest.mark.parametrize("seats", [[3, 1, 2], {2: 2, 0: 3, 1: 1.0}, {"0": 3, "1": 1, "02": 2}])
def test_a_district_with_more_seats_has_a_larger_ideal(seats):
    people = {"P": [330, 90, 180]}  # 100 for each seat
    found = one_per_district(scores.PopulationDeviation("P", seats=seats), **people)
    assert found == pytest.approx([0.1, -0.1, -0.1])
    assert one_per_district(scores.MaxDeviation("P", seats=seats), **people) == pytest.approx(0.1)
    assert one_per_district(scores.DeviationRange("P", seats=seats), **people) == pytest.approx(0.2)


def test_seats_go_by_name_and_an_absent_district_has_none():
    plans = [{0: "2", 1: "1A", 2: "1B"}, {0: "2", 1: "1A", 2: "1A"}]
    chosen = {"x": scores.PopulationDeviation("P", seats={"1A": 1, "1B": 1, 2: 2})}
    table = twodelta.score(plans, chosen, graph=line(P=[6, 3, 3]))
    np.testing.assert_array_equal(table["x"], [[0, 0, 0], [0.5, np.nan, -0.25]])


@pytest.mark.parametrize(
    ("seats", "message"),
    [
        ([1, 1], "lists 2 districts, and the plans have 3"),
        ({0: 1, 1: 1}, "no count for the district '2'"),
        ({"North": 1}, "no count for the district '0'"),
        ([1, 0, 1], "whole number from 1, not 0"),
        ([1, 10**400, 1], "whole number from 1, not 1000"),
        ([1, 1.5, 1], "whole number from 1, not 1.5"),
        (3, "gives each district's seats"),
    ],
)
def test_seats_that_do_not_fit_are_refused(seats, message):
    with pytest.raises(ValueError, match=message):
        one_per_district(scores.MaxDeviation("P", seats=seats), P=[1, 2, 3])


@pytest.mark.parametrize("value", [-1, 0.5])
def test_incumbents_are_counted_in_whole_numbers(value):
    with pytest.raises(twodelta.FormatError, match=f"should be a count, but node 1 has {value}"):
        one_per_district(scores.Pairings("x"), x=[1, value])


@given(st.lists(st.floats(-1e300, 1e300), min_size=2, max_size=8), st.floats(-1e-9, 1e-9))
def test_a_close_seat_goes_by_the_rounded_tallies(ours, nudge):
    theirs = [*ours[:0:-1], ours[0] * (1 + nudge)]
    table = twodelta.score(
        [[0] * len(ours)], {"x": scores.Seats("D", "R")}, graph=line(D=ours, R=theirs)
    )
    assert table["x"][0] == (math.fsum(ours) > math.fsum(theirs))


def test_one_vote_in_more_than_a_double_holds_wins_a_seat():
    assert one_per_district(scores.Seats("D", "R"), D=[2**58 + 1, 5], R=[2**58, 5]) == 1


def test_a_reference_has_the_seats_of_its_own_districts_names():
    graph = line(P=[10, 10, 10, 10, 20], CD=list("BBBCD"))
    plans, seats = [dict(enumerate("ABBBC"))], {"A": 1, "B": 3, "C": 1}
    options = {"graph": graph, "references": {"map": "CD"}}
    with pytest.raises(ValueError, match="no count for the district 'D'"):
        twodelta.score(plans, {"x": scores.MaxDeviation("P", seats=seats)}, **options)
    chosen = {"x": scores.PopulationDeviation("P", seats=seats | {"D": 2})}
    assert twodelta.score(plans, chosen, **options).references["map"]["x"].tolist() == [[0, 0, 0]]


def test_any_two_districts_have_a_gini_of_just_0(graph):
    plans = chain(100, n_districts=2)
    assert not twodelta.score(plans, {"x": EVERY["gini"]}, graph=graph, node_order="file")[
        "x"
    ].any()

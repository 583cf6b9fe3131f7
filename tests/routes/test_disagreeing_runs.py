"""Runs are refused for what they disagree on only if it is used or kept, and until it is chosen."""

import numpy as np
import pytest
from routes.board import (
    EDGES,
    POP,
    SCORES,
    N,
    bands,
    by_id,
    cuts,
    graph,
    pops,
    saved,
    scored_pops,
    shapes,
)

import twodelta
from twodelta import scores

PLANS = bands(3)
CUTS = {"cuts": scores.CutEdges()}


@pytest.fixture(params=[1, 17], ids=["open", "closed"])
def runs(request):
    """Gives runs of which the last has other options. Past 16, their files are closed."""

    def runs(first, last):
        paths = [saved("a.bendl", PLANS, **{"graph": graph()} | first)] * request.param
        return [*paths, saved("b.tda", PLANS, **{"graph": graph()} | last)]

    return runs


def joined(sources, **options):
    twodelta.convert(sources, "all.bendl", **options)
    return "all.bendl"


def refused(what, option):
    return pytest.raises(twodelta.FormatError, match=rf"b\.tda disagree on {what}.* {option}=")


def test_edges(runs):
    sources = runs({}, {"graph": graph(edges=EDGES[1:])})
    for route in scored_pops, twodelta.load, joined:
        with refused("the edges", "graph"):
            route(sources)
    for chosen in sources, joined(sources, graph=graph()):
        assert twodelta.score(chosen, CUTS, graph=graph())["cuts"][-3:].tolist() == cuts(PLANS)


def test_a_column_that_is_used_or_kept(runs):
    sources = runs({}, {"graph": graph(pop=(POP + 1).tolist())})
    for route in scored_pops, joined:
        with refused("their graph's column 'pop'", "graph"):
            route(sources)
    assert scored_pops(sources, graph="a.bendl")[-3:] == pops(PLANS)
    assert scored_pops(joined(sources, graph="a.bendl"))[-3:] == pops(PLANS)


def test_a_column_that_is_not_used_does_no_harm(runs):
    sources = runs({}, {"graph": graph(pop=(POP + 1).tolist())})
    by_geoid = by_id(PLANS[0], [f"g{i}" for i in range(N)])  # so the columns are searched for ids
    table = twodelta.score(sources, CUTS, references={"old": by_geoid})
    assert table["cuts"][-3:].tolist() == cuts(PLANS)
    assert table.references["old"]["cuts"].tolist() == cuts(PLANS[0])
    assert twodelta.load(sources)[-3:].tolist() == PLANS.tolist()


def test_a_column_that_only_a_later_run_has_is_kept(runs):
    sources = runs({}, {"graph": graph(votes=POP.tolist()), "reorder": "rcm"})
    for each in sources, joined(sources):
        assert twodelta.score(each, {"v": scores.Tally("votes")})["v"][:3].tolist() == pops(PLANS)


def test_shapes(runs):
    pytest.importorskip("geopandas")
    sources, area = (
        runs({"shapes": shapes()}, {"shapes": shapes(2000)}),
        {"area": scores.Area(from_shapes=True)},
    )
    assert scored_pops(sources)[-3:] == pops(PLANS)
    with refused("their shapes", "shapes"):
        twodelta.score(sources, area)
    with refused("their shapes", "shapes"):
        joined(sources)
    expected = np.array([np.bincount(plan)[1:] for plan in PLANS]) * 500**2
    assert twodelta.score(sources, area, shapes=shapes(500))["area"][-3:] == pytest.approx(expected)
    table = twodelta.score(joined(sources, shapes=shapes(500)), area)
    assert table["area"][-3:] == pytest.approx(expected)


def test_a_reference(runs):
    first, other, chosen = (bands(1, seed)[0] for seed in range(3))
    sources = runs({"references": {"old": first}}, {"references": {"old": other, "new": first}})
    for route in scored_pops, joined:
        with refused("the reference 'old'", "references"):
            route(sources)
    assert twodelta.load(sources)[-3:].tolist() == PLANS.tolist()
    assert not twodelta.score(sources, SCORES, references={}).references
    found = twodelta.score(joined(sources, references={"old": chosen}), SCORES).references
    assert found["old"]["pop"].tolist() == pops(chosen)
    assert found["new"]["pop"].tolist() == pops(first)


def test_the_command_names_the_flag_that_chooses(command, runs):
    given = " ".join(runs({}, {"graph": graph(pop=(POP + 1).tolist())}))
    assert (
        "Choose what to use for both, with --graph." in command(f"score {given} -s tally:pop").err
    )
    assert command(f"score {given} -s tally:pop --graph a.bendl").status == 0


def splits(*spellings):
    """Of a county that is the board's left edge, with each spelling for a part of it."""
    counties = ["Rest" if i % 8 else spellings[i * len(spellings) // N] for i in range(N)]
    wanted = {"pieces": scores.Pieces("county"), "splits": scores.Splits("county")}
    halves = np.repeat([1, 2], N // 2)
    return twodelta.score(halves, wanted, graph=graph(county=counties))["splits"].tolist()


@pytest.mark.parametrize(
    "spellings", [("Kent", " Kent "), ("Do\u00f1a Ana", "Don\u0303a Ana"), ("7", "007"), (7, "07")]
)
def test_a_region_that_is_spelt_in_two_ways_is_one(spellings):
    assert splits(*spellings) == [2]
    assert splits("Kent", "Ash") == [1]


@pytest.mark.parametrize("other", ["KENT", "Kent."])
def test_regions_that_may_be_one_or_two_are_refused_by_both_names(other):
    with pytest.raises(ValueError, match=f"(?=.*'Kent')(?=.*'{other}')"):
        splits("Kent", other)

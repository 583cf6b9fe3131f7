"""A reference keeps its value, but has no percentile among samples that it is unlike."""

import csv
import io
import math
import pickle
from pathlib import Path

import numpy as np
import pytest
from scoring import line, series

import twodelta
from twodelta import scores

pytestmark = pytest.mark.filterwarnings("error")
FIXTURES = Path(__file__).parents[2] / "fixtures" / "v2" / "tables"
GRAPH = line(BPOP=[0, 1, 0, 0, 0], TOTPOP=[1, 10, 100, 1000, 0])
PLANS = np.array([[1, 1, 2, 2, 2], [1, 2, 2, 2, 2], [1, 1, 1, 2, 2]])
CHOSEN = {"cuts": scores.CutEdges(), "pop": scores.Tally("TOTPOP")}
IN_BLOCKS = [1, 1, 1, 2, 2, 2]
OTHER_UNITS = "no percentile: it is on other units, and this score depends on the units"


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def beside(reference, plans=PLANS, chosen=CHOSEN, graph=GRAPH, **options):
    return twodelta.score(plans, chosen, graph=graph, references={"map": reference}, **options)


def notes_of(table):
    """By score. There is a percentile just where the note does not say otherwise."""
    notes = {}
    for name in table:
        found = table.compare(name)["map"]
        [notes[name]] = set(np.ravel(found.note).tolist())
        numbers = [found.percentile, *found.interval, found.ess, table.percentiles(name)["map"]]
        assert (np.isnan(numbers) == notes[name].startswith("no percentile")).all()
    return notes


def note_of(table):
    [note] = set(notes_of(table).values())
    return note.removeprefix("no percentile: ")


def on_blocks(people=(1, 4, 6, 100, 1000, 0), plan=IN_BLOCKS, column="TOTPOP"):
    return scores.Reference(plan, graph=line(**{column: people}))


def test_another_number_of_districts():
    table = beside([1, 2, 3, 3, 3])
    assert note_of(table) == "it has 3 districts, and the samples have 2"
    found = table.compare("cuts")["map"]
    assert (found.value, found.below, found.equal, found.above) == (2, 0, 0, 0)
    assert table.compare("pop")["map"].value.tolist() == [1, 10, 1100]
    assert note_of(beside([7] * 5)) == "it has 1 district, and the samples have 2"


def test_it_is_most_of_the_tables_samples_that_count_and_not_the_first():
    table = beside([1, 2, 3, 3, 3], [[1, 2, 2, 3, 3], *PLANS, [1] * 5])
    assert note_of(table) == "it has 3 districts, and most samples have 1 to 2"
    assert note_of(table.where(table.samples == 0)) == ""
    assert notes_of(table.where(table.samples < 2)) == {
        "cuts": "",
        "pop": "1 of 2 samples have another number of districts, or one with no value",
    }


@pytest.mark.parametrize("options", [{}, {"workers": 2}, {"burn_in": 1}])
@pytest.mark.parametrize(
    ("reference", "gaps", "note"),
    [
        ([1, 0, 2, 2, 2], [], "it leaves out 10 people whom the samples have"),
        ([0, 1, 2, 2, 2], [], "it leaves out 1 person whom the samples have"),
        ([1, 1, 2, 2, 0], [], ""),
        ([1, 1, 2, 2, 2], [4], ""),
        ([1, 1, 0, 2, 2], [2], ""),
        ([1, 0, 2, 2, 2], [2], "it leaves out 10 people whom the samples have"),
        ([1, 1, 2, 2, 2], [2], "it has 100 people whom the samples leave out"),
    ],
)
def test_other_people(reference, gaps, note, options):
    plans = PLANS.copy()
    plans[:, gaps] = 0
    found = note_of(beside(reference, plans, unassigned=0, **options))
    assert found == (note and f"{note}, by the column 'TOTPOP'")


def test_it_is_the_people_of_most_chosen_samples_that_count():
    plans = [[1, 0, 2, 2, 2], *PLANS]
    assert "10 people" in note_of(beside(plans[0], plans, unassigned=0))
    assert note_of(beside(plans[0], plans, unassigned=0, select=[0, 2])) == ""
    assert note_of(beside(plans[1], plans, unassigned=0)) == ""


@pytest.mark.parametrize(
    ("columns", "fill", "note"),
    [
        ({"pop_density": [5000, 1, 1, 7, 1], "POP20": [1, 1, 1, 9, 1]}, {}, "9 people"),
        ({"POP10": [1, 1, 1, 1, 1], "POP20": [2, 2, 2, 0, 2]}, {}, "1 of the nodes"),
        ({"pop": ["1", "1", "1", "9", "1"]}, {}, "9 people"),
        ({"pop": [1, 1, 1, None, 1]}, {}, "1 of the nodes"),
        ({"pop": [1, 1, 1, None, 1]}, {"pop": 9}, "9 people"),
        ({"pop": [1, 1, 1, None, 1]}, {"pop": 0}, ""),
    ],
)
def test_a_node_is_empty_only_if_every_column_says_so(columns, fill, note):
    chosen, graph = {"cuts": CHOSEN["cuts"]}, line(**columns)
    found = note_of(beside([1, 1, 2, 0, 2], PLANS, chosen, graph, unassigned=0, fill=fill))
    assert found.startswith(f"it leaves out {note}") if note else not found


@pytest.mark.parametrize("graph", [None, line(D=range(5))])
def test_with_no_column_of_population_any_node_may_have_people(graph):
    chosen = {"x": scores.OfPlans(lambda plans: plans[:, 1])}
    table = beside([1, 1, 2, 2, 0], PLANS, chosen, graph, unassigned=0)
    assert note_of(table) == "it leaves out 1 of the nodes, where the samples may have people"


def test_a_stored_reference_that_lacks_rows():
    Path("map.csv").write_text("id,district\n0,1\n1,1\n2,2\n4,2\n")
    twodelta.save("a.bendl", PLANS, graph=GRAPH, unassigned=0, references={"map": "map.csv"})
    assert "leaves out 1,000 people" in note_of(twodelta.score("a.bendl", CHOSEN))


@pytest.mark.parametrize(
    ("reference", "note"),
    [
        (on_blocks(), ""),
        (on_blocks([1, 4, 6, 99.5, 1000, 0]), ""),
        (on_blocks(plan=[1, 1, 1, 2, 2, 0]), ""),
        (on_blocks(plan=[1, 0, 1, 2, 2, 2]), "it leaves out 4 people"),
        (on_blocks([1, 4, 6, 1000], [1, 1, 1, 2]), "it leaves out 100 people"),
        (on_blocks([1, 4, 6, 100, 1000, 5000], [1, 1, 1, 2, 2, 0]), ""),
        (on_blocks([1, 4, 6, 100, 1000, 5000], [1, 1, 1, 0, 2, 0]), "it leaves out 100 people"),
        (on_blocks([1, 4, 6, 1000], [1, 1, 1, 2], "POP10"), ""),
        (on_blocks([1, 4, 6, 1000], [1, 1, 0, 2], "POP10"), "it leaves out 6 people"),
    ],
)
def test_people_on_other_units(reference, note):
    table = beside(reference, chosen={"parts": scores.Components()}, unassigned=0)
    assert note_of(table).partition(" whom")[0] == note


def test_other_units_count_only_for_the_scores_that_depend_on_them():
    chosen = CHOSEN | {"own": scores.OfPlans(lambda plans: plans[:, 0])}
    assert notes_of(beside(on_blocks(), chosen=chosen)) == {
        "cuts": OTHER_UNITS,
        "pop": "",
        "own": OTHER_UNITS,
    }
    assert note_of(beside(scores.Reference(PLANS[0], graph=GRAPH), chosen=chosen)) == ""
    nodes = [{"id": id_, **GRAPH.nodes[id_]} for id_ in range(4, -1, -1)]
    links = [{"source": u, "target": v} for u, v in GRAPH.edges]
    for edges, expected in (links, ""), (links[1:], OTHER_UNITS):
        reference = scores.Reference(PLANS[0][::-1], graph={"nodes": nodes, "links": edges})
        notes = notes_of(beside(reference, chosen=chosen))
        assert (notes["cuts"], notes["own"]) == (expected, OTHER_UNITS)


def test_weighted_cut_edges_depend_on_the_units_too():
    graph, blocks = line(pop=[1] * 5), line(pop=[1] * 6)
    for each in graph, blocks:
        each.add_edges_from(each.edges, lanes=2)
    chosen = {"x": scores.CutEdges(weight="lanes")}
    table = beside(scores.Reference(IN_BLOCKS, graph=blocks), PLANS, chosen, graph)
    assert notes_of(table) == {"x": OTHER_UNITS}


@pytest.mark.parametrize(("block", "is_alike"), [(2, True), (2.01, True), (21.5, False)])
def test_areas_have_to_be_in_one_unit(block, is_alike):
    reference = scores.Reference(IN_BLOCKS, graph=line(area=[block] * 6))
    table = beside(reference, PLANS[:, :4], {"area": scores.Area()}, line(area=[3] * 4))
    expected = "it is on other units, where the whole map has 129 and not 12"
    assert note_of(table) == ("" if is_alike else expected)


def test_the_reason_goes_with_the_table_and_into_scores_made_of_that_one():
    pytest.importorskip("pyarrow")
    table = beside(on_blocks()).assign(
        twice=lambda t: 2 * t["cuts"],
        most=lambda t: t["pop"].max(axis=1),
        cuts=lambda t: t["most"],
    )
    table.save("t.parquet")
    copies = scores.Table.load("t.parquet"), pickle.loads(pickle.dumps(table))
    for each in table, table.runs[0], table.where(table.samples > 0), *copies:
        assert notes_of(each) == {"cuts": "", "pop": "", "twice": OTHER_UNITS, "most": ""}


def test_a_table_of_the_last_release_has_no_percentile_on_other_units():
    pytest.importorskip("pyarrow")
    saved = scores.Table.load(FIXTURES / "good-other-units.parquet")
    for table in saved, pickle.loads((FIXTURES / "good-other-units.pickle").read_bytes()):
        note = OTHER_UNITS.replace("it is", "it may be")
        assert notes_of(table) == {"cuts": note, "pop": "", "twice": note}
        assert table.percentiles("cuts")["alike"] == 50


def with_gaps(values, **options):
    """Each 0 has no value."""
    table = series(values, references={"map": [500]}, **options)
    return table.assign(x=lambda t: np.where(t["x"] > 0, t["x"], np.nan))


def test_over_half_of_the_samples_with_no_value():
    assert note_of(with_gaps([0] * 51 + [1] * 49)) == "51 of 100 samples have no value"
    assert math.isnan(with_gaps([0] * 51 + [1] * 49).percentiles("x")["map"])
    assert with_gaps([0] * 50 + [1] * 50).percentiles("x")["map"] == 100
    assert with_gaps([0, 0, 1], weights=[1, 1, 3]).percentiles("x")["map"] == 100
    heavy = with_gaps([0, 1, 1], weights=[3, 1, 1])
    assert note_of(heavy) == "1 of 3 samples, with most of the weight, have no value"
    assert note_of(with_gaps([1]).assign(x=[1.0])) == "it has no value"


def test_fewer_with_no_value_are_counted_and_may_lie_on_either_side():
    values = np.random.default_rng(0).permutation([0] * 2000 + [1] * 2000 + [999] * 6000)
    found = with_gaps(values).compare("x")["map"]
    assert (found.percentile, found.missing) == (25, 2000)
    assert found.note == "2,000 of 10,000 samples have no value"
    # All of them above gives 20%, and all below 40%. Each has its own standard error.
    assert found.interval == pytest.approx((20 - 1.96 * 0.4, 40 + 1.96 * 0.49), abs=0.15)


def test_a_district_with_no_value_takes_its_sample_out_of_every_rank():
    graph, chosen = line(D=[0, 1, 1, 3], R=[0, 3, 1, 1]), {"x": scores.VoteShare("D", "R")}
    usual, empty = [1, 1, 2, 2], [1, 2, 2, 2]
    found = beside(usual, [usual, usual, empty], chosen, graph).compare("x")["map"]
    assert (found.percentile.tolist(), found.missing.tolist()) == ([50, 50], [1, 1])
    table = beside(usual, [usual, empty, empty], chosen, graph)
    assert note_of(table) == "2 of 3 samples have no value in some district"
    assert note_of(beside(empty, [usual], chosen, graph)).startswith("it has no value in some")


def test_summaries_and_their_exports_give_the_reason():
    references = {"map": [1, 0, 2, 2, 2], "like": PLANS[0]}
    graph = line(**{"pop_<b>": [1, 10, 100, 1000, 0]})
    table = twodelta.score(
        PLANS, {"cuts": CHOSEN["cuts"]}, graph=graph, references=references, unassigned=0
    )
    reason = "o percentile: it leaves out 10 people whom the samples have, by the column 'pop"
    assert "like note" not in table.summary()["cuts"]
    assert "note" not in beside(PLANS[0]).comparisons()["cuts: map"]
    for summary, column in (table.summary(), "map note"), (table.comparisons(), "note"):
        assert str(summary).count("(1)") == 2
        assert str(summary).endswith(f"\n(1) N{reason}_<b>'.")
        assert summary.to_markdown().endswith(f"|\n\n(1) N{reason}\\_&lt;b&gt;'.\n")
        assert f"{{tabular}}\n\\par\\noindent (1) N{reason}\\_\\textless" in summary.to_latex()
        assert next(csv.DictReader(io.StringIO(summary.to_csv())))[column] == f"n{reason}_<b>'"


def test_a_rank_that_the_reference_lacks_has_the_reason_too():
    row = beside([1] * 5).summary()["pop, rank 2"]
    assert row["map note"] == "no percentile: it has 1 district, and the samples have 2"

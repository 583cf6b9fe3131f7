"""Counters, second columns of ids and numbers of members, beside the districts."""

import pytest

import twodelta
from twodelta import FormatError

pytestmark = pytest.mark.filterwarnings("ignore:Left behind")

N = 60
IDS = [f"4800{i:07}" for i in range(N)]
FIRST, SECOND = [1 + i // 30 for i in range(N)], [1 + i // 20 for i in range(N)]
SHUFFLED = [7 * i % N for i in range(N)]


def table(header, *columns):
    rows = [",".join(map(str, row)) for row in zip(*columns, strict=True)]
    return "\n".join([header, *rows] if header else rows)


@pytest.mark.parametrize(
    ("heading", "values"), [("Index", SHUFFLED), ("id", SHUFFLED), ("FID", range(1, N + 1))]
)
@pytest.mark.parametrize("plans", ["Seed1,Seed2", "enacted,proposed", "V1,V2"])
def test_a_counter_beside_the_ids_is_left_out(bundled, graph_of, heading, values, plans):
    text = table(f",{heading},GEOID,{plans}", range(N), values, IDS, FIRST, SECOND)
    found = bundled(text, format="redist", graph=graph_of(IDS))
    assert (found[:].tolist(), found.references) == ([FIRST, SECOND], {})


def test_a_counter_is_no_rival_to_the_districts(load):
    assert load(table("Index,GEOID,CD", SHUFFLED, IDS, FIRST)) == [FIRST]


def test_a_table_with_no_districts_does_not_give_its_counties(load):
    with pytest.raises(FormatError, match="could be in any of the columns"):
        load(table("GEOID20,OBJECTID,COUNTYFP", IDS, range(N), FIRST))


def test_a_counter_is_no_plan_even_if_it_is_named_as_one(load):
    text = table("GEOID,rank,CD", IDS, SHUFFLED, FIRST)
    with pytest.raises(FormatError, match=r"'rank' .* 60 different values"):
        load(text, district_column="rank")


@pytest.mark.parametrize("place", [0, 1, 2])
def test_a_numbered_column_with_no_value_twice_is_refused(load, place):
    columns = [FIRST, SECOND]
    columns.insert(place, SHUFFLED)
    with pytest.raises(FormatError, match=f"'V{place + 1}' .* has no value twice"):
        load(table("V1,V2,V3", *columns), format="redist")


def test_plans_that_all_give_each_node_a_district_of_its_own_are_read(load):
    assert load(table("V1,V2", SHUFFLED, range(N)), format="redist") == [SHUFFLED, list(range(N))]


@pytest.mark.parametrize("ids", [IDS, [f"9{i:03}" for i in range(N)], [f"p{i}" for i in range(N)]])
def test_districtbuilders_export_is_read(load, graph_of, ids):
    text = table(None, ids[::-1], SECOND[::-1], [1] * N)
    assert load(text, graph=graph_of(ids)) == [SECOND]


def test_a_third_column_that_varies_needs_the_format(load):
    counties, districts = [1 + i // 10 for i in range(N)], [1 + i // 50 for i in range(N)]
    text = table(None, IDS, counties, districts)
    for options in {}, {"format": "assignment"}:
        with pytest.raises(FormatError, match=r"Line 51 .*format='districtbuilder'"):
            load(text, **options)
    assert load(text, format="districtbuilder") == [counties]
    with pytest.raises(FormatError, match=r"Line 21 .* another number of members"):
        load(table(None, IDS, FIRST, SECOND), format="districtbuilder")


def test_districtrs_node_in_two_parts_is_no_third_district(load):
    with pytest.raises(FormatError, match=r"Line 3 .* parts 0_1 at once"):
        load('"id-iowa-counties-2-Communities",assignment\na,0\nb,0_1\nc,1\n')


@pytest.mark.parametrize("format", [None, "redist"])
@pytest.mark.parametrize("has_graph", [False, True])
def test_a_matrix_with_only_a_header_is_refused_as_such(load, graph_of, format, has_graph):
    with pytest.raises(FormatError, match="has a header and no rows"):
        load('"","V1","V2"\n', format=format, graph=graph_of("abc") if has_graph else None)


def test_the_seed_plans_of_texas_are_three(data):
    plans = twodelta.load(data / "TX_seed_plans.csv", format="redist")
    assert [len(set(plan)) for plan in plans.tolist()] == [36] * 3


def test_the_export_from_pennsylvania_is_one_plan(data):
    plans = twodelta.load(data / "PA_districtbuilder_3_columns.csv")
    assert plans.tolist() == [[1, 1, 1, 2, 2, 2, 3, 3, 3]]

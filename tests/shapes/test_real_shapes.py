"""Against published values, Shapely and gerrytools, on real maps."""

import json
import math

import numpy as np
import parcels
import pytest
from parcels import SCORES, geopandas, shapely

import twodelta
from twodelta import TwoDeltaWarning, scores

CHAINS = {
    "VA": ("VA_congress_100k.xben", "VA_vtds_2465.json.xz", "TOTPOP20"),
    "MI": ("MI_house_100k.xben", "MI_vtds_4765.json.xz", "TOTPOP"),
}


@pytest.mark.parametrize("is_given_shapes", [True, False])
def test_new_hampshire(data, is_given_shapes):
    published = json.loads((data / "NH_congress.scores.json").read_text())["by_district"]
    names = {
        "reock": "comp_reock",
        "hull": "comp_ch",
        "box": "comp_bbox_reock",
        "sides": "comp_lw",
        "polsby": "comp_polsby",
    }
    shapes = parcels.shuffled(geopandas.read_parquet(data / "NH_vtds_326.parquet"))
    table = twodelta.score(
        data / "NH_congress_52.jsonl",
        {name: SCORES[name] for name in names},
        graph=data / "NH_redist_map.rds",
        shapes=shapes if is_given_shapes else None,
        select=slice(2),
    )
    for name, theirs in names.items():
        # Their circle is a polygon of 32 sides.
        scale = math.pi / (16 * math.sin(math.pi / 16)) if name == "reock" else 1
        np.testing.assert_allclose(table[name] * scale, published[theirs], rtol=1e-12, err_msg=name)


def test_the_graph_of_iowa_is_gerrychains(data):
    gerrychain = pytest.importorskip("gerrychain")
    frame = geopandas.read_parquet(data / "IA_counties_99.parquet")
    theirs = gerrychain.Graph.from_geodataframe(frame).get_nx_graph()
    ours = twodelta.Graph.load(data / "IA_counties_99.parquet").to_networkx()
    assert len(ours.edges) == len(theirs.edges) == 222
    for *ends, length in theirs.edges(data="shared_perim"):
        assert ours.edges[ends]["shared_perim"] == pytest.approx(length, rel=1e-12)
    for node, columns in theirs.nodes(data=True):
        del columns["geometry"]
        assert ours.nodes[node] == columns | {
            key: pytest.approx(columns.get(key, 0), rel=1e-9) for key in ("area", "boundary_perim")
        }


def pairs_of_ids(graph, ids=None):
    return set(map(frozenset, np.array(ids or graph["GEOID20"])[graph.edges].tolist()))


def test_the_borders_of_new_hampshire_are_its_neighbours(data):
    frame = geopandas.read_parquet(data / "NH_vtds_326.parquet")
    expected = pairs_of_ids(twodelta.Graph.load(data / "NH_redist_map.rds"))
    assert len(expected) == 879
    for source in frame, frame.drop(columns="adj"):
        assert pairs_of_ids(twodelta.Graph.load(source)) == expected
    with pytest.raises(twodelta.FormatError, match="as when rows were sorted"):
        twodelta.Graph.load(parcels.shuffled(frame))


@pytest.mark.usefixtures("untidy_is_no_news")
def test_the_graph_of_virginia_is_the_one_that_was_sampled_on(data):
    expected = pairs_of_ids(twodelta.Graph.load(data / "VA_vtds_2465_sampled_on.json.xz"))
    assert len(expected) == 6888
    graph = twodelta.Graph.load(data / "VA_vtds_shapes.parquet")
    assert pairs_of_ids(graph, graph.ids) == expected


@pytest.fixture(scope="module", params=CHAINS)
def state(request, data):
    plans, graph_file, people = CHAINS[request.param]
    graph, shapes = twodelta.Graph.load(data / graph_file), f"{request.param}_vtds_shapes.parquet"
    frame = geopandas.read_parquet(data / shapes).set_index("id").loc[list(graph.ids)]
    frame = frame.set_geometry(frame.make_valid()).to_crs(5070).reset_index()
    frame["pop"] = graph[people]
    chosen = SCORES | {"people": scores.PopulationPolygon(people)}
    chosen = {name: chosen[name] for name in list(chosen)[:6]}
    chosen["polsby"] = scores.PolsbyPopper(from_shapes=True)
    samples = twodelta.load(data / plans, select=slice(0, 3000, 100))
    with pytest.warns(TwoDeltaWarning, match="mended") as heard:
        table = twodelta.score(samples, chosen, graph=graph, shapes=data / shapes, crs=5070)
    assert len(heard) == 1
    return graph, frame, samples, table


def test_shapely_agrees(state):
    _, frame, samples, table = state
    for column in range(0, len(table.districts), len(table.districts) // 4):
        expected = parcels.by_shapely(frame.geometry.array, samples[-1], table.districts[column])
        for name in table.keys() - {"people"}:
            assert table[name][-1, column] == pytest.approx(expected[name], rel=1e-10)


def test_gerrytools_agrees(state):
    peer = pytest.importorskip("gerrytools.scoring")
    graph, frame, samples, table = state
    metrics = {
        "reock": peer.Reock(),
        "hull": peer.ConvexHullRatio(),
        "clipped": peer.StateClippedConvexHullRatio(shapely.union_all(frame.geometry.array)),
        "people": peer.PopulationPolygon("pop"),
    }
    twodelta.save("some.ben", samples)
    evaluator = peer.PlanEvaluator(graph.to_networkx(), geometry=frame, node_id_column="id")
    result = evaluator.add_metrics(*metrics.values()).evaluate_stream("some.ben", "scores")
    for ours, theirs in zip(metrics, result.metrics, strict=True):
        expected = result.read(theirs, expand_repetitions=True).sort_index(axis=1)
        np.testing.assert_allclose(table[ours], expected, rtol=1e-6, err_msg=ours)


def test_denvers_blocks_go_to_precincts_and_back(data):
    blocks = twodelta.Graph.load(data / "Denver_blocks_10149.json.xz")
    names, units = np.unique(blocks["PRECID"], return_inverse=True)
    precincts = {"nodes": [{"id": name} for name in names.tolist()], "links": []}
    source, people = data / "Denver_blocks_council_10k_generated.xben", blocks["TOTPOP20"]
    options = {"graph": blocks, "onto": precincts, "by": "PRECID", "select": 9999}
    [plan] = twodelta.load(source, select=9999)
    by_district = np.zeros((len(names), 11))
    np.add.at(by_district, (units, plan), people)
    n_split = sum(len(set(plan[units == unit])) > 1 for unit in range(len(names)))
    with pytest.raises(twodelta.PlanError, match=f"splits {n_split} of the 356 units"):
        twodelta.load(source, **options)
    n_moved = people.sum() - by_district.max(axis=1).sum()
    with pytest.warns(TwoDeltaWarning, match=f"moved {n_moved:,.0f} people"):
        twodelta.convert(source, "precincts.bendl", majority="TOTPOP20", **options)
    [back] = twodelta.load("precincts.bendl", onto=blocks, by="PRECID")
    assert people[back != plan].sum() == n_moved

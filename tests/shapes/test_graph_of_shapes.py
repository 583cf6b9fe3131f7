"""A graph that is made from shapes, and carries them."""

import datetime
import decimal
import gzip
import io
import json
import pickle
import subprocess
import sys
import zipfile
from pathlib import Path

import networkx as nx
import numpy as np
import parcels
import pytest

import twodelta
from twodelta import FormatError, Graph, TwoDeltaWarning, scores

SQUARES = parcels.squares(3, 2)
IDS = tuple(parcels.ids_for(SQUARES))
EDGES = [[0, 1], [0, 3], [1, 2], [1, 4], [2, 5], [3, 4], [4, 5]]
NEIGHBOURS = [[1, 3], [0, 2, 4], [1, 5], [0, 4], [1, 3, 5], [2, 4]]
PLAN = [1, 1, 2, 1, 2, 2]
REOCK = {"reock": scores.Reock()}
OF_AN_L = [[3 / (2 * np.pi)] * 2]


def town(**columns):
    return parcels.frame_of(SQUARES, **columns)


def reock(source=PLAN, **options):
    return twodelta.score(source, REOCK, **options)["reock"]


def stored_shapes(path):
    with twodelta.open(path) as plans:
        return plans.shapes


def test_a_shared_border_is_an_edge_and_a_corner_is_none():
    graph = Graph.load(parcels.frame_of(parcels.squares(3, 3)))
    grid = nx.convert_node_labels_to_integers(nx.grid_2d_graph(3, 3))
    assert graph.edges.tolist() == sorted(map(list, grid.edges))
    assert graph.edge_column("shared_perim").tolist() == [1000] * 12
    assert graph["area"].tolist() == [1e6] * 9
    assert (graph["boundary_perim"] / 1000).tolist() == [2, 1, 2, 1, 0, 1, 2, 1, 2]
    assert graph["boundary_node"].tolist() == [True] * 4 + [False] + [True] * 4


def test_every_kind_of_file_gives_the_same_graph():
    frame = town()
    Path("folder").mkdir()
    for name in "folder/a.shp", "a.gpkg", "a.json":
        frame.to_file(name)
    frame.to_parquet("a.parquet")
    frame.to_feather("a.feather")
    Path("a.geojson.gz").write_bytes(gzip.compress(Path("a.json").read_bytes()))
    for name, members in ("shp.zip", Path("folder").iterdir()), ("one.zip", ["a.parquet"]):
        with zipfile.ZipFile(name, "w") as archive:
            for member in members:
                archive.write(member)
    for source in *Path().iterdir(), "folder/a.shp", io.BytesIO(Path("a.json").read_bytes()):
        graph = Graph.load(source)
        assert (graph.ids, graph.edges.tolist()) == (IDS, EDGES), source


def test_json_of_a_graph_is_never_taken_for_shapes_nor_imports_them():
    outline = {"type": "Feature", "geometry": None}
    Path("a.json").write_text(json.dumps({"nodes": [{"id": 1, "outline": outline}], "links": []}))
    code = "import sys, twodelta; print(twodelta.Graph.load('a.json').ids, 'pandas' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "(1,) False\n"


def test_parsed_geojson_and_a_parquet_without_shapes_are_refused():
    with pytest.raises(FormatError, match="GeoJSON has to be a file"):
        Graph.load(town().__geo_interface__)
    town().drop(columns="geometry").to_parquet("a.parquet")
    with pytest.raises(FormatError, match=r"Shapes cannot be read from a\.parquet"):
        Graph.load("a.parquet")


def test_the_ids_are_a_named_index_or_a_geoid_or_the_index():
    frame = town(NAME=list("abcdef"), id=[6, 5, 4, 3, 2, 1])
    graph = Graph.load(frame)
    assert (graph.ids, graph["id_"].tolist()) == (IDS, [6, 5, 4, 3, 2, 1])
    graph = Graph.load(frame.set_index("NAME"))
    assert graph.ids == tuple(graph["NAME"]) == tuple("abcdef")
    assert Graph.load(frame.drop(columns="GEOID20")).ids == (6, 5, 4, 3, 2, 1)
    assert Graph.load(frame.geometry).ids == tuple(range(6))
    assert Graph.load(frame[["NAME", "geometry"]][1:]).ids == (1, 2, 3, 4, 5)
    assert repr(Graph.load(frame.assign(GEOID20=np.arange(6) + 1e14)).ids[0]) == str(10**14)


def test_repeated_ids_are_not_used():
    with pytest.warns(TwoDeltaWarning, match="'GEOID20' has gaps or repeats"):
        assert Graph.load(town(ids=list("aabcde"))).ids == tuple(range(6))
    with pytest.raises(FormatError, match=r"index of the GeoDataFrame .* reset_index"):
        Graph.load(town(NAME=list("aabcde")).set_index("NAME"))


def test_plans_are_joined_on_the_ids_or_on_any_other_column():
    graph = Graph.load(town(NAME=list("abcdef")))
    for keys, key in (IDS, None), (IDS, "GEOID20"), ("abcdef", None), ("abcdef", "NAME"):
        plan = dict(zip(keys[::-1], PLAN[::-1], strict=True))
        assert twodelta.load(plan, graph=graph, key=key).tolist() == [PLAN]


@pytest.mark.parametrize("name", ["a.bendl", "a.tda"])
def test_columns_of_every_type_can_be_stored(name):
    given = {
        "day": [datetime.date(2020, 11, 3), None],
        "time": np.array(["2020-11-03T07:30", "NaT"], "datetime64[s]"),
        "text": ["007", None],
        "votes": [1.5, np.nan],
        "count": [3, None],
        "exact": [decimal.Decimal(3), decimal.Decimal("0.5")],
        "blob": [b"\1", None],
        "list": [np.array([1, 2]), np.array([3])],
    }
    frame = parcels.frame_of(SQUARES[:2], **given).astype({"count": "Int64", "text": "category"})
    frame["middle"] = frame.centroid
    graph = Graph.load(frame)
    frame.loc[0, "votes"] = 9
    twodelta.save(name, [[1, 2]], graph=graph)
    nodes = Graph.load(name).to_networkx().nodes
    assert {key: [nodes[id_][key] for id_ in IDS[:2]] for key in given} == {
        "day": ["2020-11-03", None],
        "time": ["2020-11-03T07:30:00", None],
        "text": ["007", None],
        "votes": [1.5, None],
        "count": [3, None],
        "exact": [3, 0.5],
        "blob": ["01", None],
        "list": [[1, 2], [3]],
    }
    assert "middle" not in graph


def test_a_column_called_area_makes_way():
    with pytest.warns(TwoDeltaWarning, match="'area' was renamed 'area_'"):
        graph = Graph.load(town(area=[7] * 6))
    assert (graph["area"][0], graph["area_"][0]) == (1e6, 7)


def test_degrees_are_measured_as_scores_measure_them():
    frame = town().to_crs(4269)
    with pytest.warns(TwoDeltaWarning, match="equal-area"):
        graph = Graph.load(frame)
    table = twodelta.score(PLAN, {"length": scores.Perimeter()}, graph=graph)
    assert "+proj=laea" in table.provenance["scores"]["length"]
    with pytest.warns(TwoDeltaWarning, match="equal-area"):
        expected = twodelta.score(PLAN, {"length": scores.Perimeter()}, shapes=frame)
    np.testing.assert_allclose(table["length"], expected["length"], rtol=1e-12)
    projected = Graph.load(frame, crs=parcels.CRS)
    np.testing.assert_allclose(projected["area"], 1e6)
    np.testing.assert_allclose(reock(graph=projected), OF_AN_L)


def test_crs_is_needed_where_shapes_name_none_and_refused_for_a_graph():
    frame = parcels.frame_of(SQUARES, crs=None)
    with pytest.raises(FormatError, match=r"no known projection.* with crs="):
        reock(graph=frame)
    graph = Graph.load(frame, crs=parcels.CRS)
    np.testing.assert_allclose(reock(graph=graph), OF_AN_L)
    with pytest.raises(ValueError, match="crs is for a graph that is made from shapes"):
        Graph.load(graph, crs=parcels.CRS)


def test_islands_are_reported_by_id():
    row = parcels.squares(8, 1)
    frame = parcels.frame_of([row[i] for i in (0, 7, 3, 2, 6, 4)], ids=list("abcdef"))
    with pytest.warns(TwoDeltaWarning, match="islands .* 3 of the 6 nodes: 'a', 'b', 'e'.$"):
        assert Graph.load(frame).edges.tolist() == [[1, 4], [2, 3], [2, 5]]


# A column of neighbours


@pytest.mark.parametrize(
    "spell",
    [
        list,
        lambda rows: np.add(rows, 1.0),
        lambda rows: [IDS[row] for row in rows],
        lambda rows: ",".join(IDS[row] for row in rows),
        lambda rows: "; ".join(f"Ward {'abcdef'[row]}" for row in rows),
        lambda rows: str([IDS[row] for row in rows]),
        lambda rows: str(np.array(rows)),
        lambda rows: f"c{tuple(rows)}",
        lambda rows: f"({len(rows)}:{','.join(map(str, rows))})",
    ],
)
def test_neighbours_give_the_edges_however_they_are_spelt(spell):
    with_bridge = [[1, 3, 5], *NEIGHBOURS[1:5], [0, 2, 4]]
    names = [f"Ward {each}" for each in "abcdef"]
    graph = Graph.load(town(NAME=names, NEIGHBORS=list(map(spell, with_bridge))))
    assert graph.edges.tolist() == sorted([*EDGES, [0, 5]])
    assert graph.edge_column("shared_perim").tolist() == [1000, 1000, 0] + [1000] * 5
    assert "NEIGHBORS" not in graph


def test_a_border_may_be_listed_from_one_end_and_a_node_may_list_itself():
    later = [[row, *(each for each in rows if each > row)] for row, rows in enumerate(NEIGHBOURS)]
    assert Graph.load(town(adj=later)).edges.tolist() == EDGES


def test_a_count_of_neighbours_is_an_ordinary_column():
    graph = Graph.load(town(neighbors=[2, 3, 2, 2, 3, 2]))
    assert (graph.edges.tolist(), graph["neighbors"][1]) == (EDGES, 3)


def test_perimeters_count_a_border_that_the_neighbours_leave_out():
    lists = [[1, 3], [0, 4], [5], *NEIGHBOURS[3:]]
    with pytest.warns(TwoDeltaWarning, match="leave out 1 of the shared borders"):
        graph = Graph.load(town(adj=lists))
    assert (len(graph.edges), graph.edge_columns) == (6, ())
    assert twodelta.score(PLAN, {"p": scores.Perimeter()}, graph=graph)["p"].tolist() == [
        [8000] * 2
    ]


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"adj": [[1, 3, 9], *NEIGHBOURS[1:]]}, "include '9' for node '0900'"),
        ({"adj": [[1, 3, 5], *NEIGHBOURS[1:]]}, "'0900' and '0905', .* from one end only"),
        ({"adj": [[2, 4], [3, 5], [0, 4], [1, 5], [0, 2], [1, 3]]}, "miss most of the shared"),
        ({"adj": NEIGHBOURS, "ids": [0, 1, 2, 3, 5, 4]}, "may be rows from 0 or ids"),
        ({"adj": NEIGHBOURS, "neighbours": NEIGHBOURS}, "both 'adj' and 'neighbours'"),
    ],
)
def test_doubtful_neighbours_are_refused(columns, message):
    with pytest.raises(FormatError, match=message):
        Graph.load(town(**columns))


# The shapes that it carries


def test_it_is_scored_by_its_shapes_after_pickling_and_as_a_reference():
    graph = pickle.loads(pickle.dumps(Graph.load(town())))
    halves = scores.Reference([1, 1, 2, 2], graph=parcels.frame_of(parcels.squares(2, 2)))
    table = twodelta.score(iter([PLAN]), REOCK, graph=graph, references={"halves": halves})
    np.testing.assert_allclose(table["reock"], OF_AN_L)
    np.testing.assert_allclose(table.references["halves"]["reock"], [[8 / (5 * np.pi)] * 2])


def test_a_cluster_scores_by_its_shapes(client_in_process):
    twodelta.save("a.ben", [PLAN])
    np.testing.assert_allclose(reock("a.ben", graph=town(), client=client_in_process), OF_AN_L)


@pytest.mark.parametrize("name", ["a.bendl", "a.tda"])
def test_a_new_file_stores_its_shapes(name):
    graph = Graph.load(town())
    with twodelta.open(name, "w", graph=graph) as out:
        out.write(PLAN)
    with twodelta.open(name, "a", graph=graph) as out:
        out.write(PLAN)
    assert parcels.same_shapes(stored_shapes(name), SQUARES)
    twodelta.save(name, [PLAN], graph=graph, reorder="rcm", overwrite=True)
    moved = stored_shapes(name)
    assert tuple(moved["id"]) != IDS
    assert parcels.same_shapes(moved.sort_values("id"), SQUARES)


def test_a_file_with_no_place_for_them_loses_nothing():
    twodelta.save("a.csv", [PLAN], graph=town())
    twodelta.convert("a.csv", "a.ben", graph=town())
    assert twodelta.load("a.ben").tolist() == [PLAN]


def test_given_or_stored_shapes_come_before_those_of_the_graph():
    larger = parcels.squares(3, 2, side=2000)
    twodelta.save("a.bendl", [PLAN], graph=town(), shapes=parcels.frame_of(larger))
    twodelta.convert("a.bendl", "b.bendl", graph=town())
    assert parcels.same_shapes(stored_shapes("b.bendl"), larger)
    area = {"area": scores.Area(from_shapes=True)}
    assert twodelta.score("a.bendl", area, graph=town())["area"].tolist() == [[12e6] * 2]


def test_it_is_drawn_and_dissolved():
    plots = pytest.importorskip("twodelta.plots", exc_type=ImportError)
    graph = Graph.load(town())
    axes = plots.plan_map(PLAN, graph=graph, labels=True)
    assert [text.get_text() for text in axes.texts] == ["1", "2"]
    assert scores.dissolve(PLAN, graph=graph).area.tolist() == [3e6] * 2


def test_a_recorded_chain_has_its_shapes_and_lengths():
    gerrychain = pytest.importorskip("gerrychain")
    from twodelta.gerrychain import record

    cells = parcels.cells(30, seed=1)
    start = np.argsort(np.argsort([each.centroid.x for each in cells])) // 15
    network = Graph.load(parcels.frame_of(cells, pop=[1] * 30, start=start)).to_networkx()
    first = gerrychain.GeographicPartition(
        gerrychain.Graph.from_networkx(network),
        "start",
        {"population": gerrychain.updaters.Tally("pop", alias="population")},
    )
    proposal = gerrychain.proposals.ReCom.district_pairs_mst("pop", pop_target=15, epsilon=0.2)
    chain = gerrychain.MarkovChain(proposal, initial_partition=first, total_steps=4, rng=0)
    *_, last = record(chain, "a.bendl")
    expected = parcels.by_shapely(cells, twodelta.load("a.bendl")[-1], 0)
    found = last["area"][0], last["perimeter"][0], reock("a.bendl")[-1, 0]
    assert found == pytest.approx([expected[key] for key in ("area", "perimeter", "reock")])


def test_a_networkx_graph_whose_nodes_have_changed_has_no_shapes():
    network = Graph.load(town()).to_networkx()
    np.testing.assert_allclose(reock(graph=network), OF_AN_L)
    nx.contracted_nodes(network, IDS[4], IDS[5], copy=False)
    with pytest.raises(ValueError, match="These scores need shapes"):
        reock(PLAN[:5], graph=network)


# R's maps

IN_R = """
ring <- function(x, y) cbind(c(x, x + 1, x + 1, x, x) + 500, c(y, y, y + 1, y + 1, y) + 4000) * 1000
sfg <- function(x, kind) structure(x, class = c("XY", kind, "sfg"))
cells <- lapply(0:5, function(i) sfg(list(ring(i %% 3, i %/% 3)), "POLYGON"))
cells[[2]] <- sfg(list(list(cbind(ring(1, 0), 7))), "MULTIPOLYGON")
cells[[3]] <- sfg(list(cells[[3]], sfg(c(1, 2), "POINT")), "GEOMETRYCOLLECTION")
crs <- list(epsg = 26917L, proj4string = NA_character_)
as_map <- function(cells, crs) {
  map <- data.frame(pop = 1:6)
  map$adj <- list(c(1, 3), c(0, 2, 4), c(1, 5), c(0, 4), c(1, 3, 5), c(2, 4))
  map$geom <- structure(cells, class = c("sfc_GEOMETRY", "sfc"), crs = crs)
  structure(map, sf_column = "geom")
}
saveRDS(as_map(cells, crs), "map.rds")
saveRDS(as_map(cells, list(wkt = NA_character_)), "no_crs.rds")
plans <- matrix(c(1, 1, 2, 1, 2, 2))
saveRDS(list(plans = plans, map = as_map(cells, crs)), "run.rds")
saveRDS(list(plans = plans, map = as_map(rev(cells), crs)), "other_run.rds")
dim(cells[[1]][[1]]) <- NULL
saveRDS(as_map(cells, crs), "damaged.rds")
"""


def test_the_geometry_of_an_r_map_is_its_shapes(run_r):
    run_r(IN_R)
    twodelta.save("a.bendl", [PLAN], graph=pickle.loads(pickle.dumps(Graph.load("map.rds"))))
    assert parcels.same_shapes(stored_shapes("a.bendl"), SQUARES)
    np.testing.assert_allclose(reock(["run.rds", "run.rds"]), OF_AN_L * 2)
    with pytest.raises(FormatError, match="disagree on their shapes"):
        reock(["run.rds", "other_run.rds"])


@pytest.mark.parametrize(
    ("name", "message"), [("no_crs.rds", "no known projection"), ("damaged.rds", "is missing")]
)
def test_unfit_geometry_stops_only_what_needs_it(run_r, name, message):
    run_r(IN_R)
    graph = pickle.loads(pickle.dumps(Graph.load(name)))
    assert len(graph.to_networkx().edges) == 7
    with pytest.warns(TwoDeltaWarning, match=f"stored without its shapes.*{message}"):
        twodelta.save("a.bendl", [PLAN], graph=graph)
    assert stored_shapes("a.bendl") is None
    with pytest.raises(FormatError, match=message):
        reock(graph=graph)


def test_an_r_map_needs_no_extra_for_shapes(run_r):
    run_r(IN_R)
    code = f"""
import pickle, sys, twodelta
sys.modules["shapely"] = sys.modules["geopandas"] = None
graph = pickle.loads(pickle.dumps(twodelta.Graph.load("map.rds")))
twodelta.save("a.bendl", [{PLAN}], graph=graph)
print(len(graph.to_networkx()))
"""
    done = subprocess.run([sys.executable, "-c", code], text=True, capture_output=True, check=True)
    assert (done.stdout, Graph.load("a.bendl").edges.tolist()) == ("6\n", EDGES)
    assert "twodelta[shapes]" in done.stderr


def test_its_own_columns_are_mapped_with_no_other_shapes():
    plots = pytest.importorskip("twodelta.plots", exc_type=ImportError)
    graph = Graph.load(town(CD=PLAN, people=[5, 4, 3, 2, 1, 0]))
    assert len(plots.plan_map("CD", graph=graph, save="plan.svg").collections[0].get_paths()) == 2
    shaded = plots.node_map("people", graph=graph, save="people.svg").collections[0]
    assert shaded.get_array().tolist() == [5, 4, 3, 2, 1, 0]


def test_gerrychain_and_we_both_draw_a_partition_whose_ids_are_no_positions():
    gerrychain, plots = (
        pytest.importorskip("gerrychain"),
        pytest.importorskip("twodelta.plots", exc_type=ImportError),
    )
    frame = town(CD=PLAN).assign(id=[5, 3, 4, 0, 2, 1])[["id", "CD", "geometry"]]
    partition = gerrychain.Partition(Graph.load(frame).to_networkx(), "CD")
    theirs = partition.plot(ax=plots.plan_map(partition, save="ours.svg")).collections[-1]
    corners = [path.vertices.min(axis=0).tolist() for path in theirs.get_paths()]
    districts = dict(zip(map(tuple, corners), theirs.get_array(), strict=True))
    assert [districts[each.bounds[:2]] for each in SQUARES] == PLAN


def test_the_crs_of_a_call_serves_shapes_that_name_none():
    town().to_file("bare.shp")
    Path("bare.prj").unlink()
    assert np.allclose(reock(graph="bare.shp", crs=parcels.CRS), OF_AN_L)
    given = {"graph": "bare.shp", "shapes": "bare.shp", "crs": parcels.CRS}
    twodelta.save("saved.bendl", PLAN, **given)
    with twodelta.open("written.bendl", "w", **given) as out:
        out.write(PLAN)
    assert np.allclose(reock(["saved.bendl", "written.bendl"]), OF_AN_L)


@pytest.mark.parametrize("kind", [float, np.int64, np.float64])
def test_neighbours_may_be_as_python_prints_them(kind):
    frame = town(adj=[str(list(map(kind, each))) for each in NEIGHBOURS])
    assert Graph.load(frame).edges.tolist() == EDGES


def test_an_r_map_as_shapes_is_sent_to_graph():
    Path("map.rds").write_bytes(b"X")
    with pytest.raises(FormatError, match="brings its shapes as graph="):
        reock(shapes="map.rds")


def test_a_file_with_no_layer_is_refused():
    with pytest.raises(FormatError, match="Shapes cannot be read"):
        Graph.load(io.BytesIO(b"fgb\3\0\2\0\3\5\0\0\2" + bytes(200)))


def test_a_pickle_names_no_folder():
    Path("private").mkdir()
    town().to_file("private/a.shp")
    assert b"private" not in pickle.dumps(Graph.load("private/a.shp"))

"""The scores of shape, against Shapely and against shapes whose scores are known."""

import math
import pickle

import numpy as np
import parcels
import pytest
from parcels import CORNER, SCORES, by_shapely, frame_of, graph_of, shapely, shuffled, squares

import twodelta
from twodelta import FormatError, scores


def table_of(polygons, plans, chosen=SCORES, **options):
    shapes = shuffled(frame_of(polygons))
    return twodelta.score(
        plans, chosen, graph=graph_of(polygons), shapes=shapes, node_order="file", **options
    )


def check(polygons, plans, names=tuple(SCORES), **options):
    table = table_of(polygons, plans, {name: SCORES[name] for name in names}, **options)
    for row, plan in enumerate(plans):
        for column, label in enumerate(table.districts):
            if label in plan:
                expected = by_shapely(polygons, plan, label)
                found = {name: table[name][row, column] for name in names}
                assert found == pytest.approx({name: expected[name] for name in names}, rel=1e-9)
    return table


def walk(polygons, n_plans, seed, n_districts=4):
    """Each step cuts two districts anew, by a straight line or at random."""
    rng = np.random.default_rng(seed)
    centres = shapely.get_coordinates(shapely.centroid(polygons))
    plans = [rng.permutation(len(polygons)) % n_districts]
    while len(plans) < n_plans:
        plan, pair = plans[-1].copy(), rng.choice(n_districts, 2, replace=False)
        nodes = np.flatnonzero(np.isin(plan, pair))
        along = centres[nodes] @ rng.normal(size=2) + rng.normal(size=len(nodes)) * 300
        plan[nodes] = pair[(along > np.median(along)).astype(int)] if len(nodes) else 0
        plans.append(plan)
    return np.array(plans)


def test_a_square_an_oblong_and_an_ell_have_their_known_scores():
    table = table_of(squares(3, 2), [[0, 0, 1, 0, 2, 1]])
    assert table["reock"][0] == pytest.approx(np.array([3 / 2, 2 / 1.25, 2]) / math.pi, rel=1e-15)
    assert table["hull"].tolist() == table["clipped"].tolist() == [[3 / 3.5, 1, 1]]
    assert table["box"].tolist() == [[0.75, 1, 1]]
    assert table["sides"].tolist() == [[1, 0.5, 1]]
    assert table["perimeter"].tolist() == [[8000, 6000, 4000]]


def test_the_circle_is_no_polygon():
    angles = np.linspace(0, 2 * np.pi, 4000, endpoint=False)
    disc = shapely.Polygon(np.column_stack([np.cos(angles), np.sin(angles)]) * 5e4 + CORNER)
    expected = 4000 * math.sin(2 * math.pi / 4000) / (2 * math.pi)
    assert table_of([disc], [[0]])["reock"][0, 0] == pytest.approx(expected, rel=1e-12)


@pytest.mark.parametrize("seed", range(6))
def test_ragged_cells_score_as_shapely_says(seed):
    polygons = parcels.cells(40, seed)
    check(polygons, walk(polygons, 12, seed))


def test_small_cells_are_not_culled_on_a_map_far_larger_than_they_are(simd):
    cells = parcels.cells(70, seed=1)
    specks = shapely.transform(cells, lambda points: (points - CORNER) / 1e4)
    polygons = [*specks, shapely.box(9e5, 9e6, 1e6, 9.1e6)]
    plans = np.pad(walk(cells, 6, seed=1), [(0, 0), (0, 1)], constant_values=9)
    check(polygons, plans, ("reock", "hull", "box"))


@pytest.mark.parametrize("seed", range(3))
def test_a_grid_whose_corners_are_collinear_and_on_one_circle(seed):
    check(squares(9, 8), walk(squares(9, 8), 20, seed))


@pytest.mark.parametrize("degrees", [1e-9, 17, 45, 90, 135])
def test_vertices_that_differ_only_by_rounding_do_not_fold_the_hull(degrees):
    rng = np.random.default_rng(0)

    def nudged(points):
        return points + np.spacing(points) * rng.integers(-2, 3, points.shape)

    turned = [shapely.affinity.rotate(each, degrees, CORNER) for each in squares(8, 8)]
    plans = walk(turned, 40, 1)
    untidy = [shapely.Polygon(nudged(shapely.get_coordinates(each)[:-1])) for each in turned]
    chosen = {name: SCORES[name] for name in ("reock", "hull", "clipped", "box")}
    found, expected = table_of(untidy, plans, chosen), table_of(turned, plans, chosen)
    for name in chosen:
        np.testing.assert_allclose(found[name], expected[name], rtol=1e-9)
    check(turned, plans[:8], ["reock", "hull", "box"])


def test_holes_islands_repeated_points_and_districts_of_one_node():
    def box(*bounds):
        return shapely.box(*(np.array(bounds) * 100 + CORNER * 2))

    enclave = box(4, 4, 6, 6)
    ring = box(0, 0, 10, 10) - enclave - box(1, 1, 2, 2)  # and a lake
    stuttering = shapely.Polygon(
        np.repeat(shapely.get_coordinates(box(10, 0, 20, 10).segmentize(100)), 2, axis=0)
    )
    islands = shapely.MultiPolygon([box(30, 30, 31, 32), box(-9, 3, -8, 4)])
    polygons = [ring, enclave, stuttering, islands, box(0, 10, 10, 10.001).reverse()]
    plans = [[0, 1, 2, 3, 4], [0, 0, 1, 1, 2], [0, 1, 1, 0, 1], [0, 1, 0, 1, 0], [0, 0, 0, 0, 0]]
    check(polygons, plans)


def test_an_enclave_that_has_heights():
    big, small = squares(1, 1, 9000)[0], squares(3, 3)[4]
    table = check([big - small, shapely.force_3d(small, 7)], [[0, 1], [0, 0]])
    assert table["people"][0, 1] == 8 / 9  # the big one touches the hull of the small one


def test_absent_districts_and_unassigned_nodes():
    table = check(squares(3, 1), [[1, 9, 2], [1, 9, 1], [9, 9, 2]], unassigned=9)
    assert table.districts.tolist() == [1, 2]
    for name in SCORES.keys() - {"area", "perimeter"}:
        assert np.isnan(table[name]).tolist() == [[0, 0], [0, 1], [1, 0]]
    assert table["clipped"][1, 0] == 2 / 3  # land in no district is still in the state


def test_no_bit_depends_on_the_path_or_on_the_workers(client_in_process):
    polygons = parcels.cells(90, 7)
    plans = walk(polygons, 400, 7)
    table = table_of(polygons, plans)
    twodelta.save(
        "run.bendl", plans, graph=graph_of(polygons), shapes=frame_of(polygons), node_order="file"
    )
    backwards, alone = table_of(polygons, plans[::-1]), table_of(polygons, plans[-1:])
    others = [
        table_of(polygons, plans, workers=3),
        twodelta.score("run.bendl", SCORES, client=client_in_process),
    ]
    for name in SCORES:
        assert table[name].tobytes() == backwards[name][::-1].tobytes()
        assert table[name][-1:].tobytes() == alone[name].tobytes()
        assert [each[name].tobytes() for each in others] == [table[name].tobytes()] * 2


def test_the_graphs_columns_come_first_and_are_never_mixed_with_shapes():
    polygons = squares(2, 1)
    graph, shapes = graph_of(polygons, area=[3, 4]), frame_of(polygons)
    chosen = {
        "own": scores.Area(),
        "asked": scores.Area(from_shapes=True),
        "polsby": scores.PolsbyPopper(),
    }
    table = twodelta.score([[0, 1]], chosen, graph=graph, shapes=shapes)
    assert [table[name][0, 0] for name in chosen] == pytest.approx([3, 1e6, math.pi / 4])
    assert table.provenance["scores"]["own"] == "Area(area='area')"
    assert table.provenance["scores"]["asked"].endswith("on shapes in EPSG:26917")
    with pytest.raises(KeyError, match="boundary_perim"):
        twodelta.score([[0, 1]], {"p": scores.PolsbyPopper(area="pop")}, graph=graph, shapes=shapes)
    with pytest.raises(ValueError, match="takes no columns"):
        twodelta.score([[0, 1]], {"a": scores.Area(area="pop", from_shapes=True)}, graph=graph)


def test_without_a_graph_the_rows_are_the_nodes():
    shapes = frame_of(squares(3, 1))
    table = twodelta.score([[0, 0, 1]], {"s": scores.LengthWidth()}, shapes=shapes)
    assert table["s"].tolist() == [[0.5, 1]]
    for plan in [0, 1], [0, 1, 1, 1]:
        with pytest.raises(FormatError, match=f"3 shapes for {len(plan)} nodes"):
            twodelta.score([plan], {"r": scores.Reock()}, shapes=shapes)


def test_what_a_score_of_shape_cannot_do_without():
    polygons = squares(2, 1)
    with pytest.raises(ValueError, match="shapes="):
        twodelta.score([[0, 1]], {"r": scores.Reock()}, graph=graph_of(polygons))
    graph, chosen = graph_of(polygons, debt=[1, -1]), {"p": scores.PopulationPolygon("debt")}
    with pytest.raises(FormatError, match="negative at node '0901'"):
        twodelta.score([[0, 1]], chosen, graph=graph, shapes=frame_of(polygons))


def test_no_samples_and_a_pickled_score():
    chosen = pickle.loads(pickle.dumps(SCORES))
    assert table_of(squares(2, 1), np.empty((0, 2), int), chosen)["reock"].shape == (0, 0)

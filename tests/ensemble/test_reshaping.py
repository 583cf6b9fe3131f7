import json

import numpy as np
import pytest
from chains import chain, path_graph, write

import twodelta

pytestmark = pytest.mark.filterwarnings("error")

STEADY = np.repeat([np.arange(150) // 25], 200, axis=0)
SHUFFLED = np.array([np.random.default_rng(i).permutation(6)[p] for i, p in enumerate(STEADY)])


def test_first_seen_numbers_from_one_and_leaves_the_callers_array():
    plans = np.array([[7, 7, 3], [0, 5, 0]], np.uint16)
    assert twodelta.load(plans, relabel="first-seen").tolist() == [[1, 1, 2], [1, 2, 1]]
    assert plans.tolist() == [[7, 7, 3], [0, 5, 0]]


def test_match_undoes_renaming_across_runs():
    matched = twodelta.load([SHUFFLED[:90], SHUFFLED[90:]], relabel="match")
    assert (matched == SHUFFLED[0]).all()


def test_matching_is_suggested_only_where_it_would_help(tmp_path):
    source = write(tmp_path / "a.ben", np.tile(SHUFFLED, (3, 1)))
    with pytest.warns(twodelta.TwoDeltaWarning, match="relabel='match'"):
        twodelta.convert(source, tmp_path / "b.xben")
    assert np.array_equal(twodelta.load(tmp_path / "b.xben")[:200], SHUFFLED)
    twodelta.convert(source, tmp_path / "c.ben", relabel="match")
    twodelta.convert(source, tmp_path / "d.ben", variant="standard")
    twodelta.convert(write(tmp_path / "e.ben", chain()), tmp_path / "f.ben")


@pytest.mark.parametrize("how", ["cluster", "rcm", "id"])
def test_reordering_twice_keeps_ids_with_their_labels_and_composes_the_maps(tmp_path, how):
    plans, graph = chain(), twodelta.Graph.load(path_graph())
    twodelta.save(path := tmp_path / "a.bendl", plans, graph=graph, reorder="id")
    twodelta.convert(path, path, overwrite=True, reorder=how)
    with twodelta.open(path) as new:
        positions = [new.graph.ids.index(id_) for id_ in graph.ids]
        record = json.loads(new.assets["node_permutation_map.json"])
        assert np.array_equal(new[:][:, positions], plans)
    assert list(record["node_permutation_old_to_new"].values()) == positions
    twodelta.convert(path, path, overwrite=True, graph=graph)
    with twodelta.open(path) as back:
        assert np.array_equal(back, plans)
        assert positions == list(range(150)) or "node_permutation_map.json" not in back.assets


def test_reordering_needs_a_graph_and_a_place_for_it(tmp_path):
    with pytest.raises(ValueError, match="needs a graph"):
        twodelta.save(tmp_path / "a.bendl", STEADY, reorder="rcm")
    with pytest.raises(ValueError, match="no place for a new node order"):
        twodelta.convert(STEADY, tmp_path / "a.ben", graph=path_graph(), reorder="rcm")

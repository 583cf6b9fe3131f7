"""Whether some nodes share a district."""

import networkx as nx
import numpy as np
import pytest

import twodelta
from twodelta import scores
from twodelta._cli.score_syntax import parse_score
from twodelta.errors import FormatError, OptionError

PLANS = np.random.default_rng(0).integers(0, 3, (300, 70))


def together(nodes, plans=PLANS, **options):
    return twodelta.score(plans, {"x": scores.Together(nodes)}, **options)


@pytest.mark.parametrize("nodes", [[5], [69, 0], np.array([3, 64, 3, 9])])
@pytest.mark.parametrize("unassigned", [None, 1])
@pytest.mark.parametrize("workers", [1, 2])
def test_positions_share_a_district_unless_unassigned(nodes, unassigned, workers):
    expected = [len(set(plan[nodes])) == 1 and plan[nodes[0]] != unassigned for plan in PLANS]
    found = together(nodes, unassigned=unassigned, workers=workers)["x"]
    assert (found.dtype, found.tolist()) == (bool, expected)


def test_nodes_are_ids_in_a_graph_and_in_that_of_a_reference():
    graph, reversed_graph = nx.path_graph([2, 0, 1]), nx.path_graph([1, 0, 2])
    references = {"same": [1, 1, 2], "own": scores.Reference([1, 1, 2], graph=reversed_graph)}
    table = together([0, 1], [[1, 1, 2], [1, 2, 2]], graph=graph, references=references)
    assert table["x"].tolist() == [False, True]
    assert [table.references[name]["x"].item() for name in references] == [False, True]


def test_reference_whose_units_lack_a_node_is_refused():
    references = {"own": scores.Reference([1, 2], graph=nx.path_graph("ab"))}
    with pytest.raises(FormatError, match=r"own units.*'c'"):
        together(["a", "c"], [[1, 1, 2]], graph=nx.path_graph("abc"), references=references)


def test_bad_nodes_are_refused():
    with pytest.raises(TypeError, match=r"a list, such as \['ab'\]"):
        scores.Together("ab")
    with pytest.raises(OptionError, match="empty"):
        scores.Together([])
    with pytest.raises(OptionError, match="positions below 70, not 70"):
        together([0, 70])
    with pytest.raises(FormatError, match="not in the graph, such as 'z'"):
        together(["a", "z"], [[1, 2]], graph=nx.path_graph("ab"))


def test_command_takes_any_number_of_nodes():
    assert parse_score('x=together:7,007,"a,b"') == ("x", scores.Together([7, "007", "a,b"]))

"""rustrecom numbers the nodes anew as it sorts them, and says so only in the metadata."""

import pytest

import twodelta
from twodelta import FormatError, PlanError, TwoDeltaError, scores

ORDER = [2, 0, 3, 1]  # the first id of each node of the bundle
PLAN = [1, 1, 2, 2]  # by first id
BY_NAME = dict(zip("abcd", PLAN, strict=True))
POP = {"pop": scores.Tally("pop")}


def path_graph(order):
    nodes = [{"id": new, "name": "abcd"[old], "pop": 10**old} for new, old in enumerate(order)]
    links = [{"source": order.index(i), "target": order.index(i + 1)} for i in range(3)]
    return {"nodes": nodes, "links": links}


def saved(path, order, how):
    plans = [[PLAN[old] for old in order]]
    twodelta.save(path, plans, graph=path_graph(order), metadata={"bendl_graph_order": how})
    return path


@pytest.fixture(
    params=[None, {}, {"to": "tda"}, {"metadata": {"by": "me"}}, {"reorder": "pop", "metadata": 1}],
    ids=str,
)
def bundle(request, tmp_path):
    """As rustrecom left it, or after a conversion."""
    path = saved(tmp_path / "run.bendl", ORDER, "rcm")
    if request.param is not None:
        twodelta.convert(path, path, overwrite=True, **request.param)
    return path


def test_old_ids_and_bare_positions_are_refused(bundle):
    for plan, message in (dict(enumerate(PLAN)), "numbered anew"), (PLAN, "reordered"):
        with pytest.raises((FormatError, PlanError), match=message):
            twodelta.score(bundle, POP, references={"same": plan})
        with pytest.raises((FormatError, PlanError), match=message):
            twodelta.load([bundle, [plan]])
        with pytest.raises(TwoDeltaError, match=message), twodelta.open(bundle, "a") as out:
            out.write(plan)


def test_a_column_settles_them(bundle):
    table = twodelta.score(bundle, POP, references={"same": BY_NAME})
    assert table.references["same"]["pop"].tolist() == table["pop"].tolist() == [[11, 1100]]
    first = path_graph([0, 1, 2, 3])
    with pytest.raises(FormatError, match=r"numbered anew.*key="):
        twodelta.load(bundle, graph=first)
    assert twodelta.load(bundle, graph=first, key="name").tolist() == [PLAN]


def test_the_first_graph_is_told_by_its_data_where_the_edges_are_the_same(tmp_path):
    path = saved(tmp_path / "run.bendl", [3, 2, 1, 0], "key:name")
    with pytest.raises(FormatError, match="may be the first numbers"):
        twodelta.load(path, graph=path_graph([0, 1, 2, 3]))
    assert twodelta.load(path, graph=path_graph([3, 2, 1, 0])).tolist() == [PLAN[::-1]]


def test_a_bundle_that_was_not_sorted_takes_ids_and_positions(tmp_path):
    path = saved(tmp_path / "run.bendl", [0, 1, 2, 3], "none")
    assert twodelta.load([path, [PLAN], [dict(enumerate(PLAN))]]).tolist() == [PLAN] * 3

import gzip
import json
import math

import pytest

from twodelta import FormatError, TruncatedError, TwoDeltaWarning

pytestmark = pytest.mark.filterwarnings("error")

LEVELS = {"levels in graph": ["county", "pct"]}
SPLIT_ELM = [(["Elm", "02"], 2), (["Ash"], 1), (["Elm", "01"], 1)]
SPLIT_ASH = [(["Elm"], 2), (["Ash", "01"], 1), (["Ash", "02"], 2)]


def atlas(*maps, settings=LEVELS, header=(), weight=1):
    lines = ["Atlas", {"description": "", **dict(header)}, settings]
    for i, plan in enumerate(maps):
        entries = {"assignment": plan}
        if isinstance(plan, list):
            entries = {"districting": [{json.dumps(key): label} for key, label in plan]}
        lines.append({"name": f"step{100 * i}", "weight": weight, "data": {}, **entries})
    return "\n".join(map(json.dumps, lines))


@pytest.fixture
def graph(graph_of):
    return graph_of([7, 5, 6, 4], county=["Elm", "Elm", "Ash", "Ash"], pct=["02", "01", "02", "01"])


def test_a_short_key_labels_every_node_beneath_it(load, graph):
    assert load(atlas(SPLIT_ELM, SPLIT_ASH), graph=graph) == [[2, 1, 1, 1], [2, 2, 2, 1]]


def test_version_2_is_a_tree(load, graph):
    text = atlas({"Ash": 1, "Elm": {"01": 1, "02": 2}}, header={"formatVersion": "2"})
    assert load(text, graph=graph) == [[2, 1, 1, 1]]


def test_with_no_graph_the_nodes_are_the_finest_keys_in_order(load):
    with pytest.warns(TwoDeltaWarning, match="keys in sorted order"):
        assert load(atlas(SPLIT_ELM, SPLIT_ASH)) == [[1, 1, 1, 2], [1, 2, 2, 2]]


def test_levels_that_the_file_does_not_state_must_be_named(load, graph):
    text = atlas(SPLIT_ELM, settings={})
    with pytest.raises(FormatError, match="coarsest first, with key="):
        load(text, graph=graph)
    assert load(text, graph=graph, key=["county", "pct"]) == [[2, 1, 1, 1]]


def test_a_key_column_is_taken_only_if_no_other_fits(load, graph_of):
    text = atlas([(["2"], 1), (["1"], 5)], settings={})
    assert load(text, graph=graph_of("ab", pct=[1, 2], pop=[1, 3])) == [[5, 1]]
    with pytest.raises(FormatError, match=r"several fit: \['pct', 'pop'\]"):
        load(text, graph=graph_of("ab", pct=[1, 2], pop=[2, 1]))


@pytest.mark.filterwarnings("error")
def test_a_bundle_keeps_steps_settings_and_weights(bundled, graph):
    plans = bundled(atlas(SPLIT_ELM, SPLIT_ASH, weight=3), graph=graph)
    assert plans.weights.tolist() == [3, 3]
    assert plans.columns["step"].tolist() == [0, 100]
    assert plans.metadata["settings"] == LEVELS


def test_load_speaks_of_weights_that_matter(load, graph):
    with pytest.warns(TwoDeltaWarning, match="weights"):
        load(atlas(SPLIT_ELM, weight=0.5), graph=graph)


@pytest.mark.parametrize(
    ("plan", "message"),
    [
        (SPLIT_ELM[:2], r"no key for the node \['Elm', '01'\]"),
        ([*SPLIT_ELM, (["Oak"], 1)], r"key \['Oak'\], which matches no node"),
        ([*SPLIT_ELM, (["Elm"], 1)], "keys at two levels"),
        ([*SPLIT_ELM, (["Ash"], 1)], r"\['Ash'\] twice"),
        ([(["Ash"], 1), (["Elm"], 70000)], r"node \['Elm', '02'\], has label 70000"),
        ([("Ash", 1)], "not a JSON list"),
        ([], "empty plan"),
        ({"Ash": 1, "Elm": 2}, "no 'districting'"),
    ],
)
def test_errors_give_the_line(load, graph, plan, message):
    with pytest.raises(FormatError, match=f"Line 5 of .*{message}"):
        load(atlas(SPLIT_ELM, plan), graph=graph)


@pytest.mark.parametrize(
    ("tree", "version", "message"),
    [
        ('{"Ash":1,"Elm":{}}', "2", "nothing below it"),
        ('{"Ash":1,"Elm":2,"Ash":2}', "2", "twice"),
        ('{"Ash":1,"Elm":2}', "3", "version 3"),
    ],
)
def test_a_bad_tree_is_refused(load, graph, tree, version, message):
    text = atlas(header={"formatVersion": version}) + f'\n{{"assignment":{tree}}}'
    with pytest.raises(FormatError, match=message):
        load(text, graph=graph)


def test_every_gzip_member_is_read_up_to_a_cut(load, graph):
    lines = atlas(SPLIT_ELM, SPLIT_ASH, SPLIT_ELM).encode().splitlines(keepends=True)
    members = b"".join(map(gzip.compress, lines))
    assert len(load(members, graph=graph)) == 3
    with pytest.raises(TruncatedError):
        load(members[:-30], graph=graph)
    with pytest.warns(TwoDeltaWarning, match="2 whole samples"):
        assert load(members[:-30], graph=graph, recover=True) == [[2, 1, 1, 1], [2, 2, 2, 1]]


def annealed(weights, function=None, stem="sample"):
    settings = LEVELS | ({"chain.parameters": {"function": function}} if function else {})
    entries = [{json.dumps(key): label} for key, label in SPLIT_ELM]
    maps = [
        {"name": f"{stem}{i}", "weight": weight, "districting": entries}
        for i, weight in enumerate(weights, 1)
    ]
    return "\n".join(map(json.dumps, ["Atlas", {"weightType": "Float64"}, settings, *maps]))


@pytest.mark.parametrize("function", ["run_annealed_importance_sampling!", "run_annealed_smc!"])
@pytest.mark.parametrize("logs", [[-3.0, 0.0, 2.5], [0.0, 0.0, 0.0], [1.0, 2.0, 3.0]])
def test_an_annealed_samplers_weights_are_logarithms(bundled, graph, function, logs):
    found = bundled(annealed(logs, function), graph=graph).weights
    assert found.tolist() == pytest.approx(list(map(math.exp, logs)))


@pytest.mark.parametrize("stem", ["sample", "particle"])
def test_weights_that_may_be_logarithms_wait_for_the_format(bundled, graph, stem):
    text = annealed([0.0, 2.0], stem=stem)
    with pytest.raises(FormatError, match=r"Sample 0 .*'atlas-log-weights'.*format='atlas'"):
        bundled(text, graph=graph)
    assert len(bundled(text, graph=graph, drop="weights")) == 2
    assert bundled(text, graph=graph, format="atlas").weights.tolist() == [0, 2]
    as_logs = bundled(text, graph=graph, format="atlas-log-weights").weights
    assert as_logs.tolist() == pytest.approx([1, math.exp(2)])


def test_another_samplers_weights_are_as_they_stand(bundled, graph):
    text = annealed([0.5, 2.0], "run_metropolis_hastings!")
    assert bundled(text, graph=graph).weights.tolist() == [0.5, 2]

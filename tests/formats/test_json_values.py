import json

import pytest

from twodelta import FormatError, TruncatedError, TwoDeltaWarning

pytestmark = pytest.mark.filterwarnings("error")

BY_ID = [{"07": 1, "03": 2, "11": 1}, {"03": 2, "11": 2, "07": 1}]
LAYOUTS = {
    "lines": lambda plans: "\n".join(map(json.dumps, plans)),
    "array": json.dumps,
    "indented array": lambda plans: json.dumps(plans, indent=2),
    "indented values": lambda plans: "".join(json.dumps(plan, indent=1) for plan in plans),
    "wrapped": lambda plans: json.dumps([{"assignment": plan} for plan in plans]),
}
each_layout = pytest.mark.parametrize("layout", LAYOUTS.values(), ids=LAYOUTS)


@each_layout
def test_ids_follow_the_first_plan_or_else_the_graph(load, graph_of, layout):
    assert load(layout(BY_ID)) == [[1, 2, 1], [1, 2, 2]]
    assert load(layout(BY_ID), graph=graph_of(["03", "11", "07"])) == [[2, 1, 1], [2, 2, 1]]


@each_layout
def test_lists_longer_than_a_chunk_are_read(load, layout):
    plans = [[i] * 70_000 for i in (100, 200, 300)]
    assert load(layout(plans)) == plans


def test_integer_ids_match_their_text(load, graph_of):
    assert load('{"2":5,"10":6,"1":7}', graph=graph_of([1, 2, 10])) == [[7, 5, 6]]


@each_layout
@pytest.mark.parametrize(
    ("second", "message"),
    [
        ({"07": 1, "03": 2}, "lacks the first plan's id '11'"),
        (BY_ID[0] | {"12": 1}, "id '12', which the first plan lacks"),
        (BY_ID[0] | {"03": [1]}, "node '03', has a list"),
        ([1, 2, 1], "list of labels"),
    ],
)
def test_other_ids_are_refused(load, layout, second, message):
    with pytest.raises(FormatError, match=message):
        load(layout([BY_ID[0], second]))


@pytest.mark.parametrize("text", ['{"a":1,"b":2,"a":2}', '[{"a":1,"b":2},{"a":1,"b":1,"a":2}]'])
def test_a_repeated_id_is_refused(load, text):
    with pytest.raises(FormatError, match="id 'a' twice"):
        load(text)


def test_text_labels_keep_their_names_in_a_bundle(bundled, load, graph_of):
    text = '{"a":"D10","b":"D9"}\n{"a":"East","b":"D10"}'
    plans = bundled(text, graph=graph_of(["a", "b"]))
    assert (plans.label_names, plans[:].tolist()) == (["D9", "D10", "East"], [[1, 0], [2, 1]])
    with pytest.warns(TwoDeltaWarning, match="0 is 'D9', 1 is 'D10'"):
        load(text)


def test_errors_give_the_line(load):
    text = json.dumps(BY_ID, indent=1).replace('"11": 2', '"11" 2')
    with pytest.raises(FormatError, match=r"Line 9 of .* not valid JSON"):
        load(text)


def test_an_array_cut_anywhere_is_torn(load):
    text = json.dumps(BY_ID, indent=1)
    for size in range(1, len(text)):
        with pytest.raises(TruncatedError):
            load(text[:size], format="json")
    with pytest.warns(TwoDeltaWarning, match="1 whole"):
        assert load(text[:-9], recover=True) == [[1, 2, 1]]


def test_an_empty_array_has_no_plans(load):
    with pytest.warns(TwoDeltaWarning, match="holds no plans"):
        assert load(" [ ] ") == []

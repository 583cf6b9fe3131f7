"""After a file's first plan, plans keyed by id go through a compiled reader, which must agree."""

import json

import numpy as np
import pytest

from twodelta import FormatError
from twodelta._formats.json.keyed_text import KeyedReader

pytestmark = pytest.mark.filterwarnings("error")

IDS = ["a", "ab", "é"]
FIRST = '{"a":1,"ab":1,"é":2}'


def as_lines(plans):
    return "".join(f"{plan}\n" for plan in plans)


def as_records(plans):
    return as_lines(f'{{"assignment":{plan},"step":{i}}}' for i, plan in enumerate(plans))


def as_one_list(plans):
    return "[\n" + ",\n".join(plans).replace("é", "\\u00e9").replace(":", ":\n") + "]"


def as_rdapy(plans):
    records = [f'{{"_tag_":"plan","plan":{plan}}}' for plan in plans]
    return as_lines(['{"_tag_":"metadata","properties":{}}', *records])


def as_atlas(plans):
    maps = [f'{{"name":"step{i}","assignment":{plan}}}' for i, plan in enumerate(plans)]
    return as_lines(['"Atlas"', '{"formatVersion":"2"}', '{"levels in graph":["id"]}', *maps])


@pytest.fixture(params=[as_lines, as_records, as_one_list, as_rdapy, as_atlas])
def with_third(request, load, graph_of):
    """The third plan of a file in which the others are usual."""

    def with_third(third):
        plans = load(request.param([FIRST, FIRST, third, FIRST]), graph=graph_of(IDS))
        assert plans[:2] + plans[3:] == [[1, 1, 2]] * 3
        return plans[2]

    return with_third


@pytest.mark.parametrize(
    "third",
    [
        '{"a":0,"ab":65535,"é":7}',
        '{"é":7,"ab":65535,"a":0}',
        ' { "ab" : 65535 ,\t"\\u0061":0, "\\u00e9":7 } ',
        '{"a":0.0,"ab":"65535","é":7e0}',
    ],
    ids=range(4),
)
def test_keys_may_come_in_any_order_and_spelling(with_third, third):
    assert with_third(third) == [0, 65535, 7]


@pytest.mark.parametrize(
    "third",
    [
        '{"a":1,"ab":1}',
        '{"a":1,"ab":1,"é":2,"z":2}',
        '{"a":1,"ab":1,"a":2}',
        '{"a":1,"ab":1,"é":2,"\\u0061":2}',
        '{"a":1,"ab":65536,"é":2}',
        '{"a":1,"ab":4294967297,"é":2}',
        '{"a":1,"ab":1.5,"é":2}',
        '{"a":1,"ab":01,"é":2}',
        '{"a":1,"ab":1,"é":2,}',
        '{"a":1,"ab":1,"é":2}}',
    ],
    ids=range(10),
)
def test_a_later_plan_that_is_wrong_is_refused_with_its_line(with_third, third):
    with pytest.raises(FormatError, match=r"Line \d"):
        with_third(third)


def test_the_compiled_reader_takes_no_changed_line_that_json_reads_otherwise():
    line = '{"x":[1.5,{"a":3}],"plan":{"a":10, "ab":0,"é":203},"y":"\\n"}'.encode()
    nodes = {(id_,): [node] for node, id_ in enumerate(IDS)}
    reader, n_taken = KeyedReader("plan", 3, nodes.get), 0
    for at in range(len(line)):
        for new in [b"", *(bytes([byte]) for byte in range(256))]:
            for changed in line[:at] + new + line[at + 1 :], line[:at] + new + line[at:]:
                if found := reader.read(changed):
                    plan, fields, end = found
                    expected = json.loads(changed[:end].decode())
                    assert dict(zip(IDS, plan.tolist(), strict=True)) == expected["plan"]
                    assert fields == expected | {"plan": 0}
                    n_taken += 1
    assert n_taken > 1000


@pytest.mark.parametrize("version", ["1", "2"])
def test_an_atlas_may_split_other_regions_in_each_map(load, graph_of, version):
    rng = np.random.default_rng(0)
    places = [(county, pct) for county in "ABCD" for pct in "123"]
    plans = rng.integers(1, 4, (40, 4, 3))
    is_whole = rng.random((40, 4)) < 0.5
    plans[is_whole] = plans[is_whole][:, :1]
    lines = ["Atlas", {"formatVersion": version}, {"levels in graph": ["county", "pct"]}]
    for plan, whole in zip(plans.tolist(), is_whole, strict=True):
        tree, entries = {}, []
        for i in rng.permutation(4):
            county, pcts = "ABCD"[i], dict(zip("123", plan[i], strict=True))
            tree[county] = plan[i][0] if whole[i] else pcts
            parts = {(county,): plan[i][0]} if whole[i] else {(county, p): pcts[p] for p in pcts}
            entries += [{json.dumps(key): label} for key, label in parts.items()]
        lines.append({"assignment": tree} if version == "2" else {"districting": entries})
    counties, pcts = zip(*places, strict=True)
    graph = graph_of(range(12), county=counties, pct=pcts)
    assert load(as_lines(map(json.dumps, lines)), graph=graph) == plans.reshape(40, 12).tolist()


def test_an_atlas_map_may_not_label_a_region_and_a_part_of_it(load, graph_of):
    usual = {"districting": [{'["A"]': 1}, {'["B"]': 2}]}
    twice = {"districting": [{'["A"]': 1}, {'["A","1"]': 2}]}  # as many labels as there are nodes
    lines = ["Atlas", {}, {"levels in graph": ["county", "pct"]}, usual, usual, twice, usual]
    graph = graph_of(range(3), county="AAB", pct="121")
    with pytest.raises(FormatError, match="Line 6"):
        load(as_lines(map(json.dumps, lines)), graph=graph)


def test_an_atlas_key_that_is_nested_too_deeply_is_refused(load, graph_of):
    maps = [{"districting": [{key: 1}]} for key in ['["a"]', "[" * 100_000]]
    lines = ["Atlas", {}, {"levels in graph": ["id"]}, *maps]
    with pytest.raises(FormatError, match="Line 5"):
        load(as_lines(map(json.dumps, lines)), graph=graph_of("a"))

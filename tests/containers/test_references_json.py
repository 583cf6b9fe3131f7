"""The asset of references, beside what `json` makes of it."""

import json
import lzma
import random
import tracemalloc

import networkx as nx
import numpy as np
import pytest
from chains import add_asset

import twodelta
from twodelta import scores
from twodelta._containers.plan_text import leading_plans
from twodelta._containers.references_json import ReferencesText
from twodelta._model import assets
from twodelta._model.assets import REFERENCES, Asset

EVERY_WIDTH = [0, 9, 10, 99, 100, 999, 1000, 9999, 10000, 65535]


def references_in(tmp_path, text):
    twodelta.save(path := tmp_path / "run.bendl", [[0, 0, 1]], overwrite=True)
    add_asset(path, Asset.of(REFERENCES, text))
    with twodelta.open(path) as plans:
        return {name: plan.tolist() for name, plan in plans.references.items()}


@pytest.mark.parametrize("times", [1, 500])
def test_the_asset_is_compact_json(tmp_path, times):
    given = {'a "]é': EVERY_WIDTH * times, "b": EVERY_WIDTH[::-1] * times}
    twodelta.save(tmp_path / "run.bendl", [[0] * 10 * times], references=given)
    expected = json.dumps({"plans": given, "ids": None, "permutation": None}, separators=",:")
    with twodelta.open(tmp_path / "run.bendl") as plans:
        assert plans.assets[REFERENCES] == expected.encode()
        assert {name: plan.tolist() for name, plan in plans.references.items()} == given


def test_the_limit_is_met_to_the_byte_before_any_label_is_spelt(monkeypatch):
    plans = {"a": np.array(EVERY_WIDTH * 99, np.uint16), "b": np.array([7], np.uint16)}
    size = len(lzma.decompress(ReferencesText(plans, {"ids": 1}).asset().stored))
    monkeypatch.setattr(assets, "MAX_BYTES", size)
    ReferencesText(plans, {"ids": 1})
    with pytest.raises(ValueError, match="over the limit"):
        ReferencesText(plans, {"ids": 10})


@pytest.mark.parametrize(
    "text",
    [
        b' {\n "plans" : {\n  "a" : [ 1 ,\n 2,\t3 ] } }\n',
        b'{"ids":null,"plans":{"a":[1,2,3]}}',
        b'{"plans":{"\\u0061":[1.0,2e0,3]}}',
        b'{"plans":{"a":[9,9,9],"a":[1,2,3]}}',
        b'{"plans":{"b":[9,9,9]},"plans":{"a":[1,2,3]}}',
        '{"plans":{"a":[1,2,3]}}'.encode("utf-16"),
    ],
)
def test_any_spelling_of_the_json_is_read(tmp_path, text):
    assert references_in(tmp_path, text) == {"a": [1, 2, 3]}


@pytest.mark.parametrize(
    ("rest", "problem"),
    [
        (b"[1,2,65536]}}", "damaged at 'a'. Node 2 has label 65536"),
        (b"[1,2,4294967297]}}", "damaged at 'a'. Node 2 has label 4294967297"),
        (b"[1,2,-1]}}", "damaged at 'a'. Node 2 has label -1"),
        (b"[1,2,[3]]}}", "damaged at 'a'"),
        (b"[1,2,03]}}", "not valid JSON"),
        (b"[1,2,3,]}}", "not valid JSON"),
        (b"[1,2,3],}}", "not valid JSON"),
        (b"[1,2,3]}.5}", "not valid JSON"),
        (b"[1,2,3", "not valid JSON"),
        (b"[1,2,3]}}x", r"not valid JSON.*\(char 23\)"),
        (b'[1,2,3]},"names":{"a":1}}', "do not have lists"),
        (b"[1,2]}}", "has 2 nodes"),
    ],
)
def test_a_damaged_asset_is_refused(tmp_path, rest, problem):
    with pytest.raises(twodelta.FormatError, match=problem):
        references_in(tmp_path, b'{"plans":{"a":' + rest)


def test_whatever_the_compiled_reader_takes_json_reads_alike():
    rng, n_taken = random.Random(0), 0
    for _ in range(20_000):
        text = bytearray(b'{"plans":{"a":[1,20,65535],"b\\n":[0, 300]}}')
        for _ in range(rng.randint(1, 3)):
            at = rng.randrange(len(text))
            text[at : at + rng.randint(0, 2)] = rng.choices(b'019,[]{}" :.-e\\\0\xff\n', k=1)
        text = bytes(text[: rng.choice([99, rng.randrange(44)])])
        if (found := leading_plans(text)) is not None:
            plans, end = found
            expected = json.loads(text[:end] + b"}")["plans"]
            assert {json.loads(name): plan.tolist() for name, plan in plans} == expected
            n_taken += 1
    assert n_taken > 200


def test_readers_of_one_asset_do_not_share_what_they_give(tmp_path):
    twodelta.save(path := tmp_path / "run.bendl", [[0, 0, 1]], references={"a": [1, 2, 3]})
    with twodelta.open(path) as one, twodelta.open(path) as other:
        one.references["a"][0] = 9
        assert other.references["a"].tolist() == [1, 2, 3]


@pytest.mark.parametrize("suffix", ["bendl", "tda"])
def test_memory_is_a_few_times_that_of_the_plans(tmp_path, suffix):
    n_nodes, path, cuts = 20_000, tmp_path / f"run.{suffix}", {"cuts": scores.CutEdges()}
    graph = twodelta.Graph.load(nx.path_graph(n_nodes))
    given = {str(k): (np.arange(n_nodes) * k // n_nodes).astype(np.uint16) for k in range(300, 400)}
    twodelta.save(tmp_path / f"none.{suffix}", given["300"], graph=graph)
    tracemalloc.start()
    try:
        twodelta.save(path, given["300"], graph=graph, references=given)
        table = twodelta.score([path] * 5, cuts, graph=graph)
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert [each["cuts"][0] for each in table.references.values()] == list(range(299, 399))
    compressor_bytes = 20e6
    assert peak < compressor_bytes + 4 * sum(plan.nbytes for plan in given.values())


def test_a_column_counts_values_by_their_spelling():
    network = nx.path_graph(4)
    nx.set_node_attributes(network, dict(enumerate([1, True, " 1", 1.0])), "old")
    table = twodelta.score(
        [0, 0, 1, 1], {"x": scores.CutEdges()}, graph=network, references={"old": "old"}
    )
    assert table.references["old"].district_names == ["1", "True"]
    assert table.references["old"]["x"].tolist() == [2]

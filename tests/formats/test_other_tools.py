"""The JSON of rdapy, Districtr and frcw's short bursts, and a .zip around any file."""

import csv
import gzip
import hashlib
import io
import json
import zipfile

import chains
import numpy as np
import pytest
import towns
from towns import NAMES, NUMBERS, OTHER, PLAN, by_id

import twodelta
from twodelta import FormatError, TruncatedError, TwoDeltaWarning, scores
from twodelta._formats import content
from twodelta._formats.json.records import DECODER

TAGGED = [
    {"_tag_": "metadata", "properties": {"ndistricts": 3}},
    {"_tag_": "plan", "name": "000", "plan": by_id()},
    {"name": "001", "plan": dict(zip(NAMES, OTHER, strict=True)), "_tag_": "plan"},
]
LEGACY = {
    "ndistricts": 3,
    "plans": [{"name": each["name"], "plan": each["plan"]} for each in TAGGED[1:]],
}


def lines(records):
    return "".join(json.dumps(record) + "\n" for record in records)


def digest(plans):
    return hashlib.sha256(np.ascontiguousarray(plans, "<u2").tobytes()).hexdigest()[:16]


@pytest.mark.parametrize("chunk_bytes", [1, 7, 1 << 19])
@pytest.mark.parametrize(
    "text",
    [lines(TAGGED), json.dumps(LEGACY, indent=2), json.dumps(LEGACY), json.dumps(TAGGED, indent=1)],
    ids=["tagged", "indented", "flat", "array"],
)
def test_rdapys_plans_and_metadata_are_read(bundled, monkeypatch, text, chunk_bytes):
    monkeypatch.setattr(content, "_CHUNK_BYTES", chunk_bytes)
    with pytest.warns(TwoDeltaWarning, match="the key 'name'"):
        plans = bundled(text.replace(": 3", ": 3.0e0", 1), graph=towns.graph())
    assert (plans[:].tolist(), plans.metadata) == ([PLAN, OTHER], {"ndistricts": 3})


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (lines([TAGGED[0], {"_tag_": "precinct"}]), "Line 2 .* the tag 'precinct'"),
        (lines([TAGGED[1], {"_tag_": "plan", "plan": [1]}]), 'Line 2 .* under the key "plan"'),
        (json.dumps({"packed": True} | LEGACY), "packed"),
        (json.dumps(LEGACY) + "\n{}", "Line 2 .* follows the end"),
    ],
    ids=["data", "list", "packed", "more"],
)
def test_what_is_not_an_ensemble_of_rdapy_is_refused(load, text, message):
    with pytest.raises(FormatError, match=message):
        load(text)


@pytest.mark.parametrize(
    "text", [lines(TAGGED), json.dumps(LEGACY, indent=2)], ids=["tagged", "legacy"]
)
def test_a_torn_ensemble_of_rdapy_gives_its_whole_plans(load, text):
    with pytest.raises(TruncatedError, match="1 whole samples"):
        load(text[:-30])
    with pytest.warns(TwoDeltaWarning, match="Only those"):
        assert load(text[:-30], graph=towns.graph(), recover=True) == [PLAN]


@pytest.mark.parametrize(
    ("name", "table", "expected"),
    [
        ("tagged_11.jsonl.xz", "tagged_11", "96ba3caa911bc54b"),
        ("legacy_10.json.xz", "legacy_10", "4648e8a406efc71d"),
    ],
)
def test_north_carolina_has_its_published_cut_edges(data, tmp_path, name, table, expected):
    graph = twodelta.Graph.load(data / "NC_dra_graph.json.xz")
    assert (len(graph), len(graph.edges), graph["boundary_node"].sum()) == (2666, 7529, 185)
    twodelta.convert(data / f"NC_dra_{name}", tmp_path / "a.bendl", graph=graph)
    with twodelta.open(tmp_path / "a.bendl") as stored:
        assert list(stored.references) == (["official-proxy"] if "tagged" in name else [])
        plans = np.array([*stored.references.values(), *stored[:]])
    assert digest(plans[:, np.argsort(graph.ids)]) == expected
    with (data / f"NC_dra_{table}.scores.csv").open() as file:
        published = [int(row["cut_score"]) for row in csv.DictReader(file)]
    assert twodelta.score(plans, {"c": scores.CutEdges()}, graph=graph)["c"].tolist() == published


def test_lists_of_neighbours_are_a_graph(file_of):
    graph = twodelta.Graph.load(file_of('{"2": [0], "0": [2, 1, "OUT_OF_STATE"], "1": []}'))
    assert (graph.ids, graph.edges.tolist()) == (("2", "0", "1"), [[0, 1], [1, 2]])
    assert graph["boundary_node"].tolist() == [False, True, False]
    with pytest.raises(FormatError, match="an edge ends at 'c'"):
        twodelta.Graph.load({"a": ["b"], "b": ["c"]})


@pytest.mark.parametrize("indent", [None, 2])
def test_districtr_may_put_a_district_in_a_list(bundled, load, indent):
    def export(**changes):
        assignment = {id_: [district] for id_, district in by_id().items()} | {"box": 3} | changes
        return json.dumps({"assignment": assignment, "id": "ec0a"}, indent=indent)

    plans = bundled(export(sea=[None]), graph=towns.graph())
    assert (plans[:].tolist(), plans.metadata) == ([PLAN], {"id": "ec0a"})
    assert load(export(bay=[]), graph=towns.graph(), unassigned=9) == [[*PLAN[:6], 9]]
    with pytest.raises(FormatError, match="node 'oak', is in 2 parts"):
        load(export(oak=[1, 2]))


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("Lowell_districtr.json", "510280da3c6fa88f"),
        ("Lowell_districtr.csv", "510280da3c6fa88f"),
        ("IA_districtr.json", "904bd530e2dc8b4b"),
    ],
)
def test_districtrs_own_exports_are_read(data, name, expected):
    assert digest(twodelta.load(data / name)) == expected


def bursts(plans, seed=0):
    rng = np.random.default_rng(seed)
    records = []
    for step, plan in enumerate(plans):
        assignment = {str(node): int(plan[node]) for node in rng.permutation(len(plan))}
        fields = [("assignment", assignment), ("score", 0.5), ("step", 10 * step)]
        records.append(dict(fields[:: -1 if seed else 1]))
    return lines(records)


@pytest.mark.filterwarnings("ignore:Left behind")
@pytest.mark.parametrize("n_nodes", [12, 40_000])
@pytest.mark.parametrize("seed", [0, 1])
@pytest.mark.parametrize("opening", ["", '{"meta": {"rng_seed": 4}}\n'])
def test_short_bursts_are_keyed_by_position_in_any_order(bundled, n_nodes, seed, opening):
    expected = chains.chain(3, n_nodes)
    plans = bundled(opening + bursts(expected, seed))
    assert (plans[:].tolist(), plans.columns["step"].tolist()) == (expected.tolist(), [0, 10, 20])
    assert plans.metadata == ({"rng_seed": 4} if opening else None)


def test_long_plans_by_counting_ids_are_read_by_id_and_only_the_first_by_json(load, monkeypatch):
    """Only a score, which would lie past the head, tells them from short bursts."""
    expected, order = chains.chain(4, 40_000), np.random.default_rng(0).permutation(40_000)
    plans = [{str(node): int(plan[node]) for node in order} for plan in expected]
    parsed, decode = [], DECODER.raw_decode

    def noting(text, start):
        parsed.append(found := decode(text, start))
        return found

    monkeypatch.setattr(DECODER, "raw_decode", noting)
    assert load(lines({"assignment": plan} for plan in plans)) == expected[:, order].tolist()
    assert len(parsed) == 1


def test_short_bursts_may_have_been_saved_as_one_array(load):
    records = list(map(json.loads, bursts([PLAN, OTHER]).splitlines()))
    assert load(json.dumps(records, indent=2)) == [PLAN, OTHER]


def test_short_bursts_are_not_joined_on_ids_that_look_like_positions(load):
    assert load(bursts([PLAN]), graph=towns.graph()) == [PLAN]
    assert load(bursts([PLAN]), graph=towns.graph(NUMBERS)) == [PLAN]
    assert load(bursts([PLAN]), graph=towns.graph(NUMBERS), key="id") == [
        [PLAN[id_] for id_ in NUMBERS]
    ]


CSV = "GEOID,CD\n" + "".join(f"{id_},{district}\n" for id_, district in by_id().items())


def zipped(files, method=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(file := io.BytesIO(), "w", method) as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return file.getvalue()


@pytest.mark.parametrize(
    "files",
    [
        {"map.txt": CSV},
        {
            "a/": "",
            "a/map.csv": CSV,
            "README.txt": "x",
            "a/map.pdf": "x",
            "__MACOSX/a/._map.csv": "x",
        },
        {"map.csv.gz": gzip.compress(CSV.encode())},
        {"a.xben": chains.encoded([PLAN], container="xben")},
        {"a.bendl": chains.encoded([PLAN], container="bendl")},
    ],
    ids=lambda files: next(iter(files)),
)
def test_a_zip_is_read_as_its_one_file_of_plans(load, files):
    assert load(zipped(files), graph=towns.graph()) == [PLAN]


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"a.csv": CSV, "b.csv": CSV}, r"2 files.*'a.csv', 'b.csv'.*Unzip"),
        ({"readme.txt": "x"}, "0 files"),
        ({}, "0 files"),
        ({"[Content_Types].xml": "", "xl/a.bin": ""}, "workbook.*CSV"),
        ({"a.zip": zipped({"a.csv": CSV})}, r"plans/a\.zip is in no format"),
    ],
    ids=["two", "none", "empty", "workbook", "nested"],
)
def test_any_other_zip_is_refused(load, files, message):
    with pytest.raises(FormatError, match=message):
        load(zipped(files))


def test_damage_to_a_zip_never_gives_another_plan(load):
    whole = zipped({"a.csv": CSV}, zipfile.ZIP_STORED)
    cuts = [whole[:size] for size in range(4, len(whole))]
    flips = [
        whole[:at] + bytes([whole[at] ^ bit]) + whole[at + 1 :]
        for at in range(4, len(whole))
        for bit in (1, 128)
    ]
    n_refused = 0
    for damaged in cuts + flips:
        try:
            assert load(damaged, graph=towns.graph()) == [PLAN]
        except FormatError:
            n_refused += 1
    assert n_refused > len(cuts) + 2 * len(CSV)


def test_the_checksum_of_a_zip_is_reached_even_for_the_first_plan(load):
    whole = zipped({"a.jsonl": "[1,2]\n" * 500_000}, zipfile.ZIP_STORED)
    with pytest.raises(FormatError, match="CRC"):
        load(whole.replace(b"[1,2]", b"[2,2]", 1), select=0)


def test_rdapys_plans_may_be_bare_after_its_metadata(bundled):
    bare = [each["plan"] for each in TAGGED[1:]] * 2
    plans = bundled(lines([TAGGED[0], *bare]), graph=towns.graph())
    assert (plans[:].tolist(), plans.metadata) == ([PLAN, OTHER] * 2, {"ndistricts": 3})

"""Published files, against digests that other decoders gave."""

import hashlib

import numpy as np
import pytest

import twodelta
from twodelta._ensemble.door import open_runs
from twodelta._formats.graphs import load_graph
from twodelta._formats.options import ReadOptions

DIGESTS = {
    "MI_congress_100.chain": "21cbcdcc7f1f1ebdcb5da02f822f5a96",
    "MI_congress_10k_sorted_ids.chain": "542e696fda07997292c3a78e35653edb",
    "MI_house_100k.chain": "82ac07c654bc34b2e3984501acd07a7c",
    "VA_congress_100k.chain": "627d8f1c2bf2b8b98eb022e359e39c0a",
    "MO_senate_1000_one_based.chain": "efd2b0b2fbea889f7706508f80ae4eb2",
    "CT_congress_41.atlas.jsonl.gz": "8b49845fe7d22b6063215345a1445868",
    "NC_multiscale_100.atlas.jsonl.gz": "707cdc214836c1fa7322ca7f405d3f4c",
    "grid7x7_100.atlas.jsonl": "b00d8d2c0b91c2107060924b7b6005fb",
    "grid7x7_100.expected.jsonl": "b00d8d2c0b91c2107060924b7b6005fb",
    "grid4x4_smc_1000.csv": "b5486cff78b716314f10ddba1960f41e",
    "grid8x8_100_misspelt_key.jsonl": "81b601a1ab0a6fb52b2d9fe2fc3f911f",
    "VA_senate_districtr.csv": "25ca7fbd42e162536ed4a5669b6210d2",
    "AL_house_padded_ids.csv": "875325381421274fed7e9b60318d44e7",
    "UT_congress_blocks.csv": "6fdb58416100e94af16c598ad957b4a5",
    "MD_congress_no_header.csv": "8cd038b642b33fe0777509bfeee8494c",
    "VA_congress_100k.xben": "fdc36b15d1de8b4dd5aeed6262f65fb4",
    "MI_house_100k.xben": "98e34bc80930bc7706e24d034841bc7f",
}
GRAPHS = {
    "CT_congress_41.atlas.jsonl.gz": "CT_pct20.json",
    "grid7x7_100.atlas.jsonl": "grid7x7.json",
    "grid8x8_100_misspelt_key.jsonl": "grid8x8.json",
    "MI_congress_100.chain": "MI_vtds_4765.json.xz",
    "VA_senate_districtr.csv": "VA_vtds_2465.json.xz",
}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", DIGESTS)
def test_file_has_its_digest(data, name):
    graph = data / GRAPHS[name] if name in GRAPHS else None
    digest = hashlib.sha256()
    format, graph = "smc" if "smc" in name else None, graph and load_graph(graph)
    with open_runs([data / name], ReadOptions(format=format, graph=graph)) as runs:
        for rows in runs.ensemble().rows():
            digest.update(rows)
    assert digest.hexdigest().startswith(DIGESTS[name])


def test_the_summary_of_an_smc_run_is_refused(data):
    with pytest.raises(twodelta.FormatError, match="holds no plans"):
        twodelta.load(data / "grid4x4_smc_1000.summary.csv")


@pytest.mark.parametrize("name", ["CT_pct20.json", "grid7x7.json", "VA_vtds_2465.json.xz"])
def test_a_graph_is_not_taken_for_plans(data, name):
    with pytest.raises(twodelta.FormatError, match="holds a graph"):
        twodelta.load(data / name)


def test_an_atlas_converts_to_the_bytes_that_its_authors_published(data, tmp_path):
    with pytest.warns(twodelta.TwoDeltaWarning, match="the metadata") as said:
        twodelta.convert(
            data / "grid7x7_100.atlas.jsonl", tmp_path / "a.jsonl", graph=data / "grid7x7.json"
        )
    assert len(said) == 1
    assert (tmp_path / "a.jsonl").read_bytes() == (data / "grid7x7_100.expected.jsonl").read_bytes()


def test_a_chain_in_sorted_order_is_noticed_and_put_right(data):
    chain = data / "MI_congress_10k_sorted_ids.chain"
    graph = twodelta.Graph.load(data / "MI_vtds_4765.json.xz")
    with pytest.raises(twodelta.FormatError, match=r"8,351 cut edges.*875 with node_order='sorted"):
        twodelta.load(chain, graph=graph, select=0)
    [plan] = twodelta.load(chain, graph=graph, select=0, node_order="sorted")
    assert np.count_nonzero(np.diff(plan[graph.edges])) == 875


def test_matching_is_suggested_for_a_chain_whose_labels_move(data, tmp_path):
    with pytest.warns(twodelta.TwoDeltaWarning, match="relabel='match'"):
        twodelta.convert(data / "MO_senate_1000_one_based.chain", tmp_path / "a.ben")

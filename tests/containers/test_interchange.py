"""Both directions against binary-ensemble, and the real chains."""

import hashlib
import lzma
import sys

import chains
import numpy as np
import pytest

import twodelta
from twodelta._containers.sinks import XbenSink
from twodelta._io import xz
from twodelta._model.assets import Asset

REAL = {
    "VA_congress_100k": (
        "fdc36b15d1de8b4dd5aeed6262f65fb4d10d2f4a0134e5df823eaba502e0169b",
        3002160,
    ),
    "MI_house_100k": ("98e34bc80930bc7706e24d034841bc7f638026e79d28c4a1aca1457707e8c9d7", 2605170),
}
ENSEMBLES = {
    "chain": lambda: chains.chain(1500).tolist(),
    "none": list,
    "repeats": lambda: [[4, 4]] * 140_000 + [[4, 1]] * 66_000,
    "checkpoints": lambda: [[1, 2, 1 + i % 2] for i in range(50_001)] + [[1, 2, 1]] * 66_000,
    "long runs": lambda: [[0] * n + [65535] * (140_000 - n) for n in (70_000, 65_535, 5, 131_070)],
}


def written_by_peer(peer, path, plans, variant):
    with peer.BenEncoder(path, variant=variant.replace("mkvchain", "mkv_chain")) as out:
        for plan in plans:
            out.write(plan)
    return path


@pytest.mark.parametrize("name", ENSEMBLES)
def test_ben_is_the_reference_byte_for_byte(peer, tmp_path, variant, name):
    plans = ENSEMBLES[name]()
    theirs = written_by_peer(peer, tmp_path / "a.ben", plans, variant)
    assert chains.encoded(plans, variant=variant) == theirs.read_bytes()
    assert chains.read(theirs) == plans


@pytest.mark.parametrize("name", ["chain", "none", "long runs"])
def test_each_reads_the_others_xben(peer, tmp_path, variant, name):
    plans = ENSEMBLES[name]()
    ours = chains.write(tmp_path / "ours.xben", plans, variant=variant)
    assert list(peer.BenDecoder(ours, mode="xben")) == plans
    theirs = tmp_path / "theirs.xben"
    peer.encode_ben_to_xben(written_by_peer(peer, tmp_path / "a.ben", plans, variant), theirs)
    assert chains.read(theirs) == plans


@pytest.mark.parametrize("n_plans", [0, 3000])
def test_the_reference_reads_blocks_compressed_side_by_side(peer, tmp_path, monkeypatch, n_plans):
    monkeypatch.setattr(xz, "BLOCK_BYTES", 8192)
    plans = chains.chain(n_plans).tolist()
    path = chains.write(tmp_path / "a.xben", plans, threads=2)
    assert list(peer.BenDecoder(path, mode="xben")) == plans == chains.read(path)
    single = chains.encoded(plans, container="xben")
    assert lzma.decompress(path.read_bytes()) == lzma.decompress(single)
    assert path.read_bytes() == chains.encoded(plans, container="xben", threads=3)


def our_bundle(path, plans, stream):
    options = {"graph": chains.path_graph(), "metadata": {"seed": 7}, "assets": {"a.txt": b"hi"}}
    with twodelta.open(path, "w", stream=stream, **options) as out:
        out.write_many(plans, columns={"step": np.arange(300)})
    chains.add_asset(path, Asset.of("b.txt", b"b" * 5000))
    return path


@pytest.mark.parametrize("stream", ["ben", "xben"])
def test_the_reference_verifies_and_changes_our_bundles(peer, tmp_path, stream):
    plans = chains.chain()
    path = our_bundle(tmp_path / "a.bendl", plans, stream)
    theirs = peer.BendlDecoder(path)
    theirs.verify()
    assert list(theirs) == plans.tolist()
    assert theirs.read_metadata() == {"seed": 7}
    assert theirs.read_asset_bytes("b.txt") == b"b" * 5000
    assert list(theirs.read_graph()) == [node["id"] for node in chains.path_graph()["nodes"]]
    del theirs
    with peer.BendlEncoder.append(path) as editor:
        editor.add_asset("c.txt", "see", "text")
    assert twodelta.verify(path).n_samples == 300
    with twodelta.open(path) as ours:
        assert (ours.assets["c.txt"], ours.assets["a.txt"]) == (b"see", b"hi")
        assert ours.columns["step"].tolist() == list(range(300))


@pytest.mark.skipif(sys.platform == "win32", reason="binary-ensemble fails at this under Wine")
@pytest.mark.parametrize("stream", ["ben", "xben"])
def test_we_read_our_bundles_once_the_reference_has_rewritten_them(peer, tmp_path, stream):
    plans = chains.chain()
    path = our_bundle(tmp_path / "a.bendl", plans, stream)
    with peer.BendlEncoder.append(path) as editor:
        editor.add_asset("c.txt", "see", "text")
        editor.remove_asset("a.txt")
    if stream == "ben":
        peer.compress_stream(path)
    assert twodelta.verify(path).n_samples == 300
    with twodelta.open(path) as ours:
        assert (ours.assets["c.txt"], "a.txt" in ours.assets) == (b"see", False)
        assert ours.metadata == {"seed": 7}
        assert ours.columns["step"].tolist() == list(range(300))
        assert ours[:].tolist() == plans.tolist()


def test_the_reference_adds_to_a_bundle_whose_directory_is_in_front(peer, tmp_path):
    path = chains.write(tmp_path / "a.bendl", chains.chain(), metadata=[1])
    with peer.BendlEncoder.append(path) as editor:
        editor.add_asset("c.txt", "see", "text")
    assert chains.read(path) == chains.chain().tolist()


def test_we_read_and_continue_the_references_bundles(peer, tmp_path):
    networkx = pytest.importorskip("networkx")
    plans, path = chains.chain().tolist(), tmp_path / "a.bendl"
    with peer.BendlEncoder(path) as out:
        out.add_graph(networkx.path_graph(150), sort=None)
        with out.ben_stream() as stream:
            for plan in plans[:100]:
                stream.write(plan)
        out.add_metadata({"after": "the stream"})
    chains.write(path, plans[100:], "a")
    peer.BendlDecoder(path).verify()
    assert list(peer.BendlDecoder(path)) == plans
    peer.compress_stream(path, smaller := tmp_path / "b.bendl")
    with twodelta.open(smaller) as ours:
        assert (ours.metadata, ours.graph.ids) == ({"after": "the stream"}, tuple(range(150)))
        assert ours[:].tolist() == plans


@pytest.mark.parametrize("name", REAL)
def test_real_chains_decode_to_their_digests_and_encode_as_the_reference(
    peer, data, tmp_path, name
):
    digest, source = hashlib.sha256(), data / f"{name}.xben"
    with twodelta.open(source) as plans, twodelta.open(tmp_path / "ours.ben", "w") as out:
        for block in plans.batches():
            digest.update(block)
            out.write_many(block)
    assert (digest.hexdigest(), (tmp_path / "ours.ben").stat().st_size) == REAL[name]
    peer.decode_xben_to_ben(source, tmp_path / "theirs.ben")
    assert (tmp_path / "ours.ben").read_bytes() == (tmp_path / "theirs.ben").read_bytes()


def test_a_real_xben_is_at_most_half_a_percent_larger(data, tmp_path):
    source = data / "VA_congress_100k.xben"
    with twodelta.open(source) as plans:
        ours = chains.write(tmp_path / "a.xben", plans)
    assert ours.stat().st_size <= 1.005 * source.stat().st_size


def test_megabytes_of_deltas_stay_in_one_chunk_as_the_reference_keeps_them(peer, tmp_path):
    plans = np.random.default_rng(0).integers(2, size=(100, 20_000), dtype=np.uint16)
    ours, theirs = chains.write(tmp_path / "a.xben", plans, level=0), tmp_path / "b.xben"
    peer.encode_ben_to_xben(chains.write(tmp_path / "a.ben", plans), theirs, compression_level=0)
    assert lzma.decompress(ours.read_bytes()) == lzma.decompress(theirs.read_bytes())


def test_the_reference_reads_chunks_that_were_cut_for_their_size(peer, tmp_path):
    plans = np.random.default_rng(0).integers(2, size=(450, 20_000), dtype=np.uint16)
    assert np.count_nonzero(np.diff(plans)) > XbenSink.max_words + plans.shape[1] * 2
    path = chains.write(tmp_path / "a.xben", plans, level=0)
    assert np.array_equal(list(peer.BenDecoder(path, mode="xben")), plans)
    assert np.array_equal(twodelta.load(path), plans)

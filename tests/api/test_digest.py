"""verify's SHA-256 of the plans, and verify of other formats than ours."""

import hashlib
import struct
import zipfile

import pytest

import twodelta

PLANS = [[1, 1, 2, 300], [1, 1, 2, 300], [1, 2, 2, 300], [3, 2, 1, 1]]
SHA256 = hashlib.sha256(b"".join(struct.pack("<4H", *plan) for plan in PLANS)).hexdigest()
NEEDS = {"rds": "rdata", "parquet": "pyarrow"}


@pytest.mark.filterwarnings("ignore:Left behind", "ignore:redist expects")
@pytest.mark.parametrize(
    ("suffix", "container", "has_checksum"),
    [
        ("ben", "ben", False),
        ("xben", "xben", True),
        ("bendl", "bendl", True),
        ("tda", "tda", True),
        ("jsonl", "jsonl", False),
        ("jsonl.xz", "jsonl", True),
        ("npy", "npy", False),
        ("rds", "rds", True),
        ("parquet", "parquet", True),
        ("csv", "csv", False),
    ],
)
def test_the_digest_is_the_same_in_every_format(
    tmp_path, graph_of, suffix, container, has_checksum
):
    pytest.importorskip(NEEDS.get(suffix, "numpy"))
    twodelta.save(tmp_path / "first.bendl", PLANS, graph=graph_of("abcd"))
    twodelta.convert(tmp_path / "first.bendl", path := tmp_path / f"a.{suffix}")
    found = twodelta.verify(path, digest=True)
    assert (found.sha256, found.n_samples, found.n_nodes) == (SHA256, 4, 4)
    assert (found.container, found.checksummed) == (container, has_checksum)
    assert twodelta.verify(path).sha256 is None


def test_a_zipped_bundle_has_it_too(tmp_path):
    twodelta.save(tmp_path / "a.bendl", PLANS)
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.write(tmp_path / "a.bendl", "a.bendl")
    assert twodelta.verify(tmp_path / "a.zip", digest=True).sha256 == SHA256


def test_a_graph_gives_a_reordered_file_its_first_digest(tmp_path, graph_of):
    graph = graph_of("abcd", rank=[3, 1, 2, 0])
    twodelta.save(path := tmp_path / "a.bendl", PLANS, graph=graph, reorder="rank")
    assert twodelta.verify(path, digest=True).sha256 != SHA256
    assert twodelta.verify(path, digest=True, graph=graph).sha256 == SHA256


def test_a_damaged_file_gets_no_digest(tmp_path):
    twodelta.save(path := tmp_path / "a.jsonl", PLANS)
    path.write_bytes(path.read_bytes()[:-9])
    with pytest.raises(twodelta.FormatError, match="3 whole samples") as refused:
        twodelta.verify(path, digest=True)
    assert "recover" not in str(refused.value)


@pytest.mark.parametrize(
    ("name", "published"),
    [
        ("NH_redist_plans.rds", "09e5a39851200f8ef32e4f2f5aa92073ab2514b084429cc682ed70d5c1775178"),
        ("IA_districtr.json", "904bd530e2dc8b4b97c7f267dd5f0f6cd4adae44836464298f7b5389465a84bf"),
    ],
)
def test_real_files_have_the_digests_that_other_programs_find(data, name, published):
    pytest.importorskip("rdata")
    assert twodelta.verify(data / name, digest=True).sha256 == published

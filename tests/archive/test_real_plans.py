"""Real chains and SMC plans come back exactly, at a fraction of their size as .xben."""

import hashlib

import pytest

import twodelta

pytestmark = pytest.mark.filterwarnings("ignore::twodelta.TwoDeltaWarning")

VIRGINIA, MICHIGAN = "VA_vtds_2465.json.xz", "MI_vtds_4765.json.xz"


def digest_of(source, **options):
    digest = hashlib.sha256()
    with twodelta.open(source, **options) as plans:
        for rows in plans.batches():
            digest.update(rows)
    return digest.hexdigest()


def size_of_steps(path):
    twodelta.convert(path, first := path.with_name("first.tda"), select=0)
    return path.stat().st_size - first.stat().st_size


@pytest.mark.parametrize(
    ("name", "graph", "digest", "factor"),
    [
        ("VA_congress_100k", VIRGINIA, "fdc36b15d1de8b4d", 4),
        ("MI_house_100k", MICHIGAN, "98e34bc80930bc77", 4),
        ("RI_blocks_senate_3k_generated", "RI_blocks_25181.json.xz", "f0a73aba79e3ce4d", 3),
        ("Denver_blocks_council_10k_generated", "Denver_blocks_10149.json.xz", "1cb47f86ca18", 18),
        ("VA_congress_flip_50k_generated", VIRGINIA, "f5d0b7b282537704", 6),
    ],
)
def test_a_chain(data, tmp_path, name, graph, digest, factor):
    source, path = data / f"{name}.xben", tmp_path / "a.tda"
    twodelta.convert(source, path, graph=data / graph, threads=2)
    assert digest_of(path, threads=2).startswith(digest)
    assert size_of_steps(path) * factor <= source.stat().st_size


def test_a_chain_whose_labels_move(data, tmp_path):
    source, path = data / "VA_congress_100k.chain", tmp_path / "a.tda"
    twodelta.convert(source, path, graph=data / VIRGINIA, threads=2)
    assert digest_of(path).startswith("627d8f1c2bf2b8b9")
    assert size_of_steps(path) * 9 < 3_757_744  # as .xben


def test_independent_plans(data, tmp_path):
    pytest.importorskip("rdata")
    path, xben = tmp_path / "a.tda", tmp_path / "a.xben"
    twodelta.convert(data / "WI_redist_plans.rds", path, graph=data / "WI_sf_7059.rds")
    twodelta.convert(data / "WI_redist_plans.rds", xben)
    assert digest_of(path) == digest_of(xben)
    twodelta.save(bare := tmp_path / "b.tda", twodelta.load(path), graph=path)
    assert size_of_steps(bare) * 2.5 <= xben.stat().st_size

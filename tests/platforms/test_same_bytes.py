"""Files have the same bytes on every platform, but for what xz makes of them."""

import itertools
import lzma
from pathlib import Path

import numpy as np
import pytest
from platforms import lattice
from platforms.digests import Digests

import twodelta
from twodelta import bzip2, integers
from twodelta._io.location import Location
from twodelta._model import assets
from twodelta._store.store import Store

DIGESTS = Digests("same_bytes.json")


@pytest.fixture
def saved(tmp_path, monkeypatch):
    """The bytes of a file whose assets are left plain, since xz's bytes vary with its version."""
    monkeypatch.setattr(assets, "_WORTH_COMPRESSING_BYTES", assets.MAX_BYTES)
    monkeypatch.chdir(tmp_path)
    lattice.graph.cache_clear()  # a graph keeps the form in which it was stored

    def saved(name, plans, **options):
        twodelta.save(name, plans, **options)
        return Path(name).read_bytes()

    return saved


@pytest.mark.parametrize("step", lattice.STEPS)
def test_an_archive_of_one_kind_of_step(saved, step, simd):
    content = saved("a.tda", lattice.plans(80, (step,)), graph=lattice.graph())
    DIGESTS.check(f"archive, {step.__name__}", content)


@pytest.mark.parametrize("threads", [1, 2])
def test_an_archive_of_several_blocks(saved, threads):
    content = saved("a.tda", lattice.long_chain(20_000), graph=lattice.graph(), threads=threads)
    with Store(Location("a.tda")) as store:
        assert len(store.contents.blocks) > 1
    DIGESTS.check("archive, several blocks", content)


@pytest.mark.parametrize("suffix", ["tda", "bendl"])
def test_annotations(saved, suffix):
    content = saved(
        f"a.{suffix}",
        lattice.plans(200),
        graph=lattice.graph(),
        weights=lattice.weights(200),
        columns={"step": np.arange(200) * 3},
        references={"enacted": lattice.plans(200)[7]},
        metadata={"tolerance": 0.01, "place": "Doña Ana"},
        assets={"notes": b"one\ntwo\r\n"},
        **({"stream": "ben"} if suffix == "bendl" else {}),
    )
    DIGESTS.check(f"annotations, {suffix}", content)


def test_a_stream(saved, variant, simd):
    DIGESTS.check(f"ben, {variant}", saved("a.ben", lattice.plans(200), variant=variant))


def test_what_an_xben_compresses(saved, variant):
    content = saved("a.xben", lattice.plans(200), variant=variant)
    DIGESTS.check(f"xben, {variant}", lzma.decompress(content))


@pytest.mark.parametrize("order", ["cluster", "rcm"])
def test_plans_that_are_reordered_and_relabelled(saved, order):
    options = {"graph": lattice.graph(), "reorder": order, "relabel": "match"}
    DIGESTS.check(f"reordered, {order}", saved("a.tda", lattice.plans(200), **options))


@pytest.mark.parametrize("suffix", ["jsonl", "csv", "chain", "jsonl.bz2"])
def test_other_formats(saved, suffix):
    DIGESTS.check(suffix, saved(f"a.{suffix}", lattice.plans(200)))


@pytest.mark.parametrize("threads", [1, 2])
def test_bzip2(threads):
    DIGESTS.check("bzip2", bzip2.compress(lattice.plans(200).tobytes(), 1, threads=threads))


def rising_numbers(dtype):
    """With small gaps and large, so that blocks differ in width."""
    dice = lattice.Dice(5)
    gaps = [1 + dice.below(1 << (i // 1000)) for i in range(18_000)]
    return np.array(list(itertools.accumulate(gaps)), dtype)


@pytest.mark.parametrize("method", integers.METHODS)
@pytest.mark.parametrize("dtype", ["int32", "uint64"])
def test_an_integer_column(dtype, method, simd):
    content = integers.encode(rising_numbers(dtype), method=method)
    DIGESTS.check(f"integers, {dtype}, {method}", content)


@pytest.mark.parametrize("dtype", ["int32", "int64"])
def test_a_parquet_page(dtype, simd):
    DIGESTS.check(f"parquet, {dtype}", integers.encode_parquet(rising_numbers(dtype)))

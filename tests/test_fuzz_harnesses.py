import importlib
from pathlib import Path

import pytest

FOLDER = Path(__file__).parents[1] / "fuzz"
HARNESSES = sorted({path.stem for path in FOLDER.glob("[!_]*.py")} - {"run"})
EXTRAS = {
    "geoparquet": "geopandas",
    "imports": "rdata",
    "parquet_plans": "pyarrow",
    "r_files": "rdata",
    "score_tables": "pyarrow",
    "shape_scores": "geopandas",
}


@pytest.mark.parametrize("name", HARNESSES)
def test_a_harness_passes_its_seeds_whole_and_cut(monkeypatch, name):
    if name in EXTRAS:
        pytest.importorskip(EXTRAS[name])
    monkeypatch.syspath_prepend(FOLDER)
    harness = importlib.import_module(name)
    seeds = harness.seeds()
    assert seeds
    for seed in seeds:
        harness.check(seed)
        harness.check(seed[: len(seed) * 2 // 3])

"""How a saved table's columns are laid out in Parquet."""

import numpy as np
import pytest

import twodelta
from twodelta import scores
from twodelta.scores._results import table_writing

parquet = pytest.importorskip("pyarrow.parquet")
PLANS = np.random.default_rng(0).integers(0, 2, (20_000, 6))
SHARE = scores.OfPlans(lambda plans: plans.mean(axis=1))


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    path = tmp_path_factory.mktemp("tables") / "t.parquet"
    twodelta.score([PLANS, PLANS], {"share": SHARE}, burn_in=5, thin=2).save(path)
    return path


def test_runs_and_samples_take_under_a_bit_a_row(path):
    group = parquet.read_metadata(path).row_group(0)
    assert all(8 * group.column(i).total_compressed_size < group.num_rows for i in (0, 1))


@pytest.mark.parametrize("library", ["pandas", "polars"])
def test_others_read_it(path, library):
    frame = pytest.importorskip(library).read_parquet(path)
    samples = list(range(5, len(PLANS), 2))
    assert frame["run"].to_list() == [0] * len(samples) + [1] * len(samples)
    assert frame["sample"].to_list() == samples * 2
    assert frame["share"].to_list() == PLANS[samples].mean(axis=1).tolist() * 2


def test_a_score_of_floats_may_be_called_run(tmp_path):
    twodelta.score(PLANS[:9], {"run": SHARE}).save(tmp_path / "t.parquet")
    found = parquet.read_table(tmp_path / "t.parquet")["run"]
    assert found.to_pylist() == PLANS[:9].mean(axis=1).tolist()


def test_row_groups_grow_so_that_the_footer_stays_small(tmp_path, monkeypatch):
    for name in "_CHUNK_VALUES", "_ROW_GROUP_VALUES", "_ROW_GROUP_ROWS":
        monkeypatch.setattr(table_writing, name, 30)
    twodelta.score(PLANS, {"share": SHARE}).save(tmp_path / "t.parquet")
    assert 10 < parquet.read_metadata(tmp_path / "t.parquet").num_row_groups < 50

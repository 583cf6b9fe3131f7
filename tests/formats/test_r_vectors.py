"""Vectors that R stores without their values, or with nothing after them."""

import pytest

import twodelta
from twodelta import FormatError

pytest.importorskip("rdata")


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_a_sequence_is_whole_whichever_way_it_runs(run_r):
    run_r("""
    saveRDS(2:5, "up"); saveRDS(4:1, "down"); saveRDS(as.numeric(4:1), "reals")
    map <- data.frame(rank = 4:1); map$adj <- list(3:1, 0L, 0L, 0L); saveRDS(map, "map")
    """)
    assert twodelta.load("up").tolist() == [[2, 3, 4, 5]]
    assert twodelta.load("down").tolist() == twodelta.load("reals").tolist() == [[4, 3, 2, 1]]
    graph = twodelta.Graph.load("map")
    assert graph["rank"].tolist() == [4, 3, 2, 1]
    assert sorted(graph.edges.tolist()) == [[0, 1], [0, 2], [0, 3]]


def test_a_sequence_past_the_limit_is_refused(run_r):
    run_r('saveRDS(1:(2^24 + 1), "long")')
    with pytest.raises(FormatError, match=r"2\^24"):
        twodelta.load("long")


@pytest.mark.parametrize("version", [2, 3])
def test_a_plan_that_is_cut_short_is_not_read_as_a_shorter_one(run_r, tmp_path, version):
    run_r(f"""
    saveRDS(c(1L, 1L, 2L), "integers", compress = FALSE, version = {version})
    saveRDS(c(1, 1, 2), "reals", compress = FALSE, version = {version})
    """)
    for name in "integers", "reals":
        assert twodelta.load(name).tolist() == [[1, 1, 2]]
        (tmp_path / name).write_bytes((tmp_path / name).read_bytes()[:-8])
        with pytest.raises(FormatError, match="cut short"):
            twodelta.load(name)


@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_a_missing_real_is_a_gap_and_no_cause_for_a_warning(run_r):
    run_r('saveRDS(c(a = 1, b = NA, c = 2), "gap")')
    assert twodelta.load("gap", unassigned=0).tolist() == [[1, 0, 2]]

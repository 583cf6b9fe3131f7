"""Vectors that R stores without their values, or with nothing after them."""

from pathlib import Path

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


PATH = "map$adj <- list(1L, c(0L, 2L), c(1L, 3L), 2L)\n"


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("scipen", [0, 100])
@pytest.mark.parametrize(
    "numbers", ["c(100000L, NA, -7L, 2000000L)", "c(1e5, NA, 0.1 + 0.2, 33001000100)", "1e-4 / 1:4"]
)
def test_numbers_made_text_are_spelt_as_r_spells_them(run_r, numbers, scipen):
    printed = run_r(f"""
    options(scipen = {scipen}); map <- data.frame(row = 1:4); {PATH}
    map$town <- as.character({numbers}); saveRDS(map, "map", compress = FALSE)
    cat(map$town)
    """)
    assert b"deferred_string" in Path("map").read_bytes()
    spelt = [None if each == "NA" else each for each in printed.split()]
    assert twodelta.Graph.load("map")["town"].tolist() == spelt


def saved_with_unmarked_text(run_r, version):
    """Its towns are in Windows's encoding."""
    run_r(f"""
    map <- data.frame(pop = 1:4); {PATH}
    map$town <- sapply(c(0xf1, 0xf1, 0xe9, 0x9a), function(x) rawToChar(as.raw(c(0x50, x))))
    saveRDS(map, "map", compress = FALSE, version = {version})
    """)
    return Path("map").read_bytes()


def test_text_is_in_the_encoding_that_the_file_names(run_r):
    saved = saved_with_unmarked_text(run_r, 3)
    rest = saved[18 + int.from_bytes(saved[14:18]) :]
    Path("map").write_bytes(saved[:14] + (6).to_bytes(4) + b"CP1252" + rest)
    towns = ["P\u00f1", "P\u00f1", "P\u00e9", "P\u0161"]
    assert twodelta.Graph.load("map")["town"].tolist() == towns


def test_text_in_an_encoding_that_is_not_named_is_refused_when_it_is_used(run_r):
    saved_with_unmarked_text(run_r, 2)
    graph = twodelta.Graph.load("map")
    assert graph["pop"].tolist() == [1, 2, 3, 4]
    with pytest.raises(FormatError, match=r"b'P\\xf1' in map is not in utf-8.*iconv"):
        graph["town"]

"""R's files, against R itself and against files that redist wrote."""

import gzip
import hashlib
import struct
import sys
from pathlib import Path

import numpy as np
import pytest
from conversions import converted

import twodelta
from twodelta import FormatError, PlanError, TwoDeltaWarning, scores

pytest.importorskip("rdata")

# What redist makes, in base R: two references, then five samples in two chains.
REDIST = """
m <- matrix(c(1,1,2,2, 2,1,1,1, 1,2,2,2, 1,1,1,2, 2,2,1,1, 2,1,1,2, 1,2,1,2), 4)
colnames(m) <- c("enacted", "2020", rep("", 5))
draws <- c("enacted", "2020", 1, 2, 3, 501, 502)
table <- data.frame(
  draw = factor(rep(draws, each = 2), draws), district = 1:2,
  chain = rep(c(NA, NA, 1L, 1L, 1L, 2L, 2L), each = 2)
)
plans <- structure(
  table[14:1, ], plans = m, wgt = c(0, 0, 0.5, 1, 2, 3, 4), resampled = FALSE, algorithm = "smc",
  class = c("redist_plans", "data.frame")
)
map <- data.frame(
  GEOID20 = c("01", "02", "03", "04"), county = factor(c("Do\\u00f1a Ana", "Lea", "Lea", NA)),
  pop = c(1, 10, 100, 1000), votes = c(5L, NA, 7L, 8L)
)
map$adj <- list(1L, c(0, 2), 1L, integer(0))
"""
REFERENCES = {"enacted": [1, 1, 2, 2], "2020": [2, 1, 1, 1]}
SAMPLES = [[1, 2, 2, 2], [1, 1, 1, 2], [2, 2, 1, 1], [2, 1, 1, 2], [1, 2, 1, 2]]


@pytest.fixture
def r_start():
    return REDIST


def references_of(plans):
    return {name: plan.tolist() for name, plan in plans.references.items()}


def test_redist_plans_come_with_references_chains_and_weights_however_they_were_saved(r):
    r("""
    saveRDS(plans, "gzip"); saveRDS(plans, "plain", compress = FALSE)
    saveRDS(plans, "old", version = 2, compress = "xz"); saveRDS(plans, "ascii", ascii = TRUE)
    save(map, plans, m, draws, file = "workspace", compress = "bzip2")
    attr(plans, "resampled") <- TRUE; saveRDS(plans, "resampled")
    attr(plans, "resampled") <- NULL; saveRDS(plans, "unsure")
    attr(plans, "wgt") <- NULL; saveRDS(plans, "chain")
    """)
    for name in "gzip", "plain", "old", "ascii", "workspace":
        with converted(name, graph="workspace") as plans:
            assert (plans[:].tolist(), references_of(plans)) == (SAMPLES, REFERENCES)
            assert plans.weights.tolist() == [0.5, 1, 2, 3, 4]
            chains = [(run["start"], run["source"], run["metadata"]) for run in plans.runs]
            assert chains == [(0, name, {"chain": 1}), (3, name, {"chain": 2})]
    for name in "resampled", "chain":
        with converted(name) as plans:
            assert plans.weights is None
    with pytest.raises(FormatError, match="does not say whether its plans were resampled"):
        converted("unsure")
    with converted("gzip", burn_in=1) as plans:
        assert plans.weights.tolist() == [1, 2, 4]
    table = twodelta.score("chain", {"pop": scores.Tally("pop")}, graph="workspace")
    assert (table.n_samples, table.references["enacted"]["pop"].tolist()) == (5, [[11, 1100]])


def test_a_map_is_a_graph(r):
    r('saveRDS(map, "a.rds"); map$GEOID20 <- NULL; saveRDS(map, "b.rds")')
    graph = twodelta.Graph.load("a.rds")
    assert (graph.ids, graph.edges.tolist()) == (("01", "02", "03", "04"), [[0, 1], [1, 2]])
    assert graph["county"].tolist() == ["Do\u00f1a Ana", "Lea", "Lea", None]
    np.testing.assert_array_equal(graph["votes"], [5, np.nan, 7, 8])
    assert twodelta.Graph.load("b.rds").ids == (0, 1, 2, 3)


def test_a_plain_matrix_is_joined_on_its_row_names(r):
    r("""
    saveRDS(map, "map.rds"); saveRDS(m, "named.rds")
    x <- unname(m[, 3:7]); saveRDS(x, "bare.rds")
    rownames(x) <- 1:4; colnames(x) <- paste0("V", 1:5); saveRDS(x, "counted.rds")
    rownames(x) <- map$GEOID20; saveRDS(rbind(x[4:1, ], sea = NA), "ids.rds")
    saveRDS(c("04" = 2L, "03" = NA, "02" = 1L, "01" = 1L), "vector.rds")
    """)
    for name in "named", "bare", "counted", "ids":
        assert twodelta.load(f"{name}.rds", graph="map.rds").tolist() == SAMPLES
    assert references_of(converted("named.rds")) == REFERENCES
    assert twodelta.load("vector.rds", graph="map.rds", unassigned=0).tolist() == [[1, 1, 0, 2]]


def test_references_are_told_from_samples_however_those_are_named(r):
    r("""
    x <- m; colnames(x) <- c("V1", "V2", rep("", 5)); saveRDS(x, "none")
    colnames(x) <- c("enacted", "drawn", paste0("plan", 1:5)); saveRDS(x, "two")
    colnames(attr(plans, "plans")) <- c("enacted", "2020", 1:5); saveRDS(plans, "numbered")
    again <- table; again$draw <- factor(rep(c("enacted", "2020", 1, 2, 3, 1, 2), each = 2))
    saveRDS(structure(again, plans = m, class = class(plans)), "counted twice")
    saveRDS(tapply(c(2, 1, 1), c("c", "a", "b"), max), "array")
    """)
    assert (len(converted("none")), references_of(converted("none"))) == (7, {})
    assert (len(converted("two")), list(references_of(converted("two")))) == (
        5,
        ["enacted", "drawn"],
    )
    for name in "numbered", "counted twice":
        with converted(name) as plans:
            assert (plans[:].tolist(), references_of(plans)) == (SAMPLES, REFERENCES)
            assert [run["start"] for run in plans.runs] == [0, 3]
    assert twodelta.load("array", graph={"c": ["b"], "b": ["a"], "a": []}).tolist() == [[2, 1, 1]]


def test_what_holds_no_sound_plans_or_map_is_refused_with_its_cause(r):
    r("""
    saveRDS(map, "table"); saveRDS(letters, "text"); saveRDS(m + 0.5, "fraction")
    saveRDS(array(1, c(2, 2, 2)), "cube"); saveRDS(1:2e9, "endless")
    other <- plans; save(plans, other, file = "two")
    m[2, 4] <- NA; saveRDS(m, "gap")
    attr(plans, "wgt")[4] <- -1; saveRDS(plans, "negative")
    saveRDS(cbind(GEOID = 1:4, V1 = 1), "ids"); saveRDS(map[c(2, 3, 1, 4), ], "sorted")
    map$adj <- list(2, c(1, 3), c(2, 4), 3); saveRDS(map, "from one")
    """)
    for name, message in {
        "table": "holds a map, not plans",
        "text": "but only: character",
        "fraction": "row 1 of column 1 has label 1.5",
        "cube": r"dimensions \[2, 2, 2\]",
        "endless": r"over 2\^24 numbers",
        "two": r"more than one.*'plans', 'other'",
        "gap": "row 2 of column 4 has no district.*unassigned=",
        "ids": "'GEOID' of ids is not a plan",
        "negative": "Sample 1 of negative has the weight -1",
    }.items():
        with pytest.raises((FormatError, PlanError), match=message):
            twodelta.convert(name, "out.bendl")
    assert not Path("out.bendl").exists()
    with pytest.raises(FormatError, match=r"row 3 include 4.*count from 1"):
        twodelta.Graph.load("from one")
    with pytest.raises(FormatError, match="not mutual"):
        twodelta.Graph.load("sorted")
    with pytest.raises(FormatError, match="holds no redist_map"):
        twodelta.Graph.load("gap")


def test_r_reads_what_we_write(r, graph_of):
    ids = ["007", "Do\u00f1a Ana", 'a "b", c', "NA"]
    twodelta.save("a.rds", SAMPLES, graph=graph_of(ids))
    twodelta.save("b.rds", SAMPLES)
    twodelta.save("a.csv", SAMPLES, graph=graph_of([*ids[:3], "x"]))
    assert (
        r("""
    x <- unname(m[, 3:7]); storage.mode(x) <- "integer"
    cat(identical(readRDS("b.rds"), x), "")
    rownames(x) <- c("007", "Do\\u00f1a Ana", 'a "b", c', "NA")
    cat(identical(readRDS("a.rds"), x), "")
    y <- as.matrix(read.csv("a.csv", row.names = 1, encoding = "UTF-8"))
    cat(all(y == x), identical(rownames(y)[1:3], rownames(x)[1:3]))
    """).split()
        == ["TRUE"] * 4
    )


@pytest.mark.parametrize("ids", ["abcd", [1, 2, 3, 4], [3, 1, 0, 2]], ids=str)
def test_our_own_file_reads_back_on_a_graph_in_any_order(tmp_path, graph_of, ids):
    twodelta.save(tmp_path / "a.rds", SAMPLES, graph=graph_of(ids))
    key = "id" if ids == [1, 2, 3, 4] else None
    backwards = twodelta.load(tmp_path / "a.rds", graph=graph_of(ids[::-1]), key=key)
    assert backwards[:, ::-1].tolist() == SAMPLES


def test_row_names_that_may_be_ids_or_positions_are_refused(r, graph_of):
    r("saveRDS(matrix(c(1L, 2L, 2L, 2L), dimnames = list(1:4, NULL)), 'a.rds', version = 2)")
    with pytest.raises(FormatError, match=r"ids or positions.*key='id'.*node_order='file'"):
        twodelta.load("a.rds", graph=graph_of([2, 1, 3, 4]))


@pytest.mark.parametrize("ids", [[0, 1, 2], [1, 2, 3]], ids=str)
def test_the_row_names_that_we_wrote_are_ids(tmp_path, graph_of, ids):
    twodelta.save(tmp_path / "a.rds", [[1, 2, 2]], graph=graph_of(ids))
    assert twodelta.load(tmp_path / "a.rds", graph=graph_of(ids[::-1])).tolist() == [[2, 2, 1]]


def test_a_plain_matrix_may_have_runs_and_weights(r):
    r("""
    x <- m[, 3:7]; colnames(x) <- paste0("V", c(1:3, 1:2)); saveRDS(x, "bound")
    saveRDS(structure(x, log_wgt = log(1:5)), "logs")
    weights <- 1:5; save(x, weights, file = "beside")
    saveRDS(cbind(people = 101:110, V1 = 1:2), "people")
    """)
    assert [run["start"] for run in converted("bound").runs] == [0, 3]
    assert converted("logs").weights.tolist() == pytest.approx([1, 2, 3, 4, 5])
    with pytest.raises(FormatError, match="may be weighted by 'weights'"):
        converted("beside")
    with pytest.raises(FormatError, match=r"'people' .* 10 different values"):
        converted("people")


@pytest.mark.parametrize("plan", [[0, 1, 1], [1, 3, 3]])
def test_labels_that_redist_would_not_take_warn(tmp_path, plan):
    with pytest.warns(TwoDeltaWarning, match="1 to k.*first-seen"):
        twodelta.save(tmp_path / "a.rds", plan)


def test_a_cut_or_a_false_length_is_a_format_error(tmp_path, load, graph_of):
    twodelta.save(tmp_path / "a.rds", SAMPLES, graph=graph_of("abcd"))
    whole = gzip.decompress((tmp_path / "a.rds").read_bytes())
    for size in range(6, len(whole)):
        with pytest.raises(FormatError):
            load(whole[:size])
    for length in 2**31 - 1, -1, 19:
        with pytest.raises(FormatError):
            load(whole[:18] + struct.pack(">i", length) + whole[22:])


def test_the_extra_is_named_if_it_is_missing(tmp_path, monkeypatch):
    twodelta.save(tmp_path / "a.rds", SAMPLES)
    monkeypatch.setitem(sys.modules, "rdata", None)
    with pytest.raises(ImportError, match=r"twodelta\[r\]"):
        twodelta.load(tmp_path / "a.rds")


@pytest.mark.filterwarnings("ignore:Left behind")
@pytest.mark.parametrize(
    ("name", "graph", "digest", "starts", "cuts"),
    [
        ("NH_redist_plans.rda", "NH_redist_map.rds", "09e5a39851200f8e", [0], [75, 73, 49, 32]),
        ("WI_redist_plans.rds", "WI_sf_7059.rds", "31763440cdf0a702", [0], [604, 602]),
        (
            "IL_redist_plans.rds",
            "IL_redist_map.rds",
            "063ff63678656e57",
            [0, 2500],
            [2796, 1546, 1511],
        ),
    ],
    ids=["NH", "WI", "IL"],
)
def test_published_ensembles_have_the_plans_that_r_sees(
    data, tmp_path, name, graph, digest, starts, cuts
):
    twodelta.convert(data / name, tmp_path / "a.bendl", graph=data / graph)
    with twodelta.open(tmp_path / "a.bendl") as plans:
        assert hashlib.sha256(plans[:].astype("<u2").tobytes()).hexdigest().startswith(digest)
        assert ([run["start"] for run in plans.runs], plans.weights) == (starts, None)
    table = twodelta.score(tmp_path / "a.bendl", {"cuts": scores.CutEdges()})
    assert [
        *(each["cuts"][0] for each in table.references.values()),
        *table["cuts"][[0, -1]],
    ] == cuts


def test_references_and_chains_go_back_to_r_as_redist_has_them(r):
    r('saveRDS(plans, "plans.rds")')
    with pytest.warns(TwoDeltaWarning, match="Left behind") as warned:
        twodelta.convert("plans.rds", "back.rds", drop="weights")
    assert "reference" not in str(warned[0].message)
    r("""
    back <- readRDS("back.rds")
    stopifnot(back == m, identical(dimnames(back), dimnames(m)), is.integer(back))
    stopifnot(identical(attr(back, "chain"), c(NA, NA, 1L, 1L, 1L, 2L, 2L)))
    saveRDS(back, "again.rds")
    """)
    for path in "back.rds", "again.rds":
        with converted(path) as plans:
            assert plans[:].tolist() == SAMPLES
            assert {name: plan.tolist() for name, plan in plans.references.items()} == REFERENCES
            assert [run["start"] for run in plans.runs] == [0, 3]


def test_a_reference_of_any_name_stays_one_when_r_saves_it_again(r, tmp_path):
    references = dict.fromkeys(["id", "V1", "7", "Doña"], SAMPLES[0])
    twodelta.save(tmp_path / "a.rds", SAMPLES, references=references)
    r('saveRDS(readRDS("a.rds"), "again.rds")')
    with converted("again.rds") as plans:
        assert (len(plans), list(plans.references)) == (5, list(references))


@pytest.mark.parametrize(("given", "first"), [([5, 0, 0, 5], "5"), (list("baab"), "b")])
def test_a_reference_with_other_labels_takes_those_of_the_samples(tmp_path, graph_of, given, first):
    references = {"old": dict(zip("wxyz", given, strict=True))}
    with pytest.warns(TwoDeltaWarning, match=f"'old' is numbered anew: .* {first} is now 2"):
        twodelta.save(tmp_path / "a.rds", SAMPLES, graph=graph_of("wxyz"), references=references)
    with converted(tmp_path / "a.rds", tmp_path / "a.bendl") as plans:
        assert plans.references["old"].tolist() == [2, 1, 1, 2]


def test_chains_that_do_not_fit_a_matrix_are_refused(r):
    r('saveRDS(structure(m, chain = 1:3), "m.rds")')
    with pytest.raises(FormatError, match=r"'chain' of m.rds .* its 7 columns"):
        twodelta.load("m.rds")


def test_a_reference_with_more_labels_keeps_them(tmp_path):
    twodelta.save(tmp_path / "a.rds", SAMPLES, references={"old": [0, 1, 2, 2]})
    with converted(tmp_path / "a.rds", tmp_path / "a.bendl", unassigned=0) as plans:
        assert plans.references["old"].tolist() == [0, 1, 2, 2]

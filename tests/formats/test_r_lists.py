"""What R's users keep in lists, runs that they bound together, and the map that plans are of."""

import numpy as np
import pytest
from conversions import converted

import twodelta
from twodelta import FormatError, scores

pytestmark = pytest.mark.filterwarnings("ignore:Left behind")

START = """
m <- matrix(c(1,1,2,2, 1,2,2,2, 1,1,1,2), 4)
adj <- list(1L, c(0L, 2L), c(1L, 3L), 2L)
map <- data.frame(GEOID = c("a", "b", "c", "d"), pop = c(1, 10, 100, 1000)); map$adj <- adj
as_plans <- function(m, draws, ...) structure(
  data.frame(draw = factor(draws, unique(draws)), district = 1L), plans = m, ...,
  class = c("redist_plans", "data.frame")
)
plans <- as_plans(m, 1:3, prec_pop = map$pop)
"""
PLANS = [[1, 1, 2, 2], [1, 2, 2, 2], [1, 1, 1, 2]]
EDGES = [[0, 1], [1, 2], [2, 3]]


@pytest.fixture
def r_start():
    return START


def test_a_list_with_one_set_of_plans_is_read(r):
    r("""
    saveRDS(list(partitions = m, energy = m * 0.5), "named"); saveRDS(list(m, "a note"), "unnamed")
    saveRDS(list(first = list(runs = plans), seed = 7), "nested")
    out <- structure(list(plans = m), class = "redist"); other <- diag(2)
    save(out, other, file = "workspace")
    settings <- list(plan = m[, 1], cov = diag(2), weights = 1:3); save(m, settings, file = "own")
    saveRDS(list(plan = m[, 1], sims = m), "start")
    saveRDS(list(a = m, b = m), "two"); saveRDS(list(m[, 1], m[, 2]), "vectors")
    """)
    for name in "named", "unnamed", "nested", "workspace", "own", "start":
        with converted(name) as plans:
            assert (plans[:].tolist(), plans.weights) == (PLANS, None)
    with pytest.raises(FormatError, match=r"more than one.*'\$a', '\$b'"):
        twodelta.load("two")
    with pytest.raises(FormatError, match=r"do.call\(cbind"):
        twodelta.load("vectors")


def test_a_list_brings_its_weights_and_its_neighbours(r, graph_of):
    r("""
    old <- list(aList = adj, cdvec = m, wgt = c(1, 2, 5), orig_wgt = 3:1, popvec = map$pop)
    saveRDS(structure(old, class = "redist"), "old"); saveRDS(list(map, plans), "both")
    old$wgt <- 1:2; saveRDS(old, "short")
    saveRDS(list(plans = m, beta_sequence = c(1, 0.5, 1)), "tempered")
    """)
    with converted("old") as plans:
        assert (plans[:].tolist(), plans.weights.tolist()) == (PLANS, [1, 2, 5])
        assert (plans.graph.edges.tolist(), plans.graph.columns) == (EDGES, ("popvec",))
    assert twodelta.Graph.load("old").edges.tolist() == EDGES
    assert twodelta.load("old", graph=graph_of("dcba")).tolist() == PLANS
    assert twodelta.load("both", graph=graph_of("dcba")).tolist() == np.fliplr(PLANS).tolist()
    for name, message in ("short", "2 weights for 3 plans"), ("tempered", "redist.ipw"):
        with pytest.raises(FormatError, match=message):
            converted(name)


def test_what_lies_beside_the_plans_is_used_or_refused(r, graph_of):
    r("""
    saveRDS(list(plans = m, GEOID = c("d", "c", "b", "a")), "ids")
    saveRDS(list(plans = m, info = data.frame(wgt = 1:3)), "table")
    saveRDS(list(plans = t(m), adj = adj), "turned")
    saveRDS(list(plans = list(m[, 1], m[, 2]), seats = diag(2)), "vectors")
    saveRDS(list(people = matrix(601:612, 6)), "people")
    """)
    assert twodelta.load("ids", graph=graph_of("abcd")).tolist() == np.fliplr(PLANS).tolist()
    for name, message in {
        "table": "may be weighted by 'wgt'",
        "turned": "3 rows, but it has the neighbours of 4",
        "vectors": "a list of vectors",
        "people": "6 different values for 6 nodes",
    }.items():
        with pytest.raises(FormatError, match=message):
            converted(name)


def test_named_samples_with_weights_are_no_references(r):
    r("""
    colnames(m) <- c("sim1", "sim2", "")
    saveRDS(as_plans(m, 1:3, wgt = c(1, 1, 1), resampled = TRUE), "some")
    colnames(m)[3] <- "sim3"; saveRDS(as_plans(m, 1:3, wgt = c(1, 0, 1), resampled = FALSE), "all")
    """)
    assert twodelta.load("some").tolist() == converted("all")[:].tolist() == PLANS


def test_a_bare_list_of_neighbours_is_a_graph(r):
    r("""
    saveRDS(adj, "bare"); saveRDS(setNames(adj, map$GEOID), "named")
    from_one <- c(lapply(adj, function(x) x + 1L), list(0L))
    saveRDS(structure(from_one, class = "nb"), "nb"); saveRDS(from_one[1:4], "unmarked")
    """)
    for name, ids in ("bare", range(4)), ("named", "abcd"), ("nb", range(5)):
        graph = twodelta.Graph.load(name)
        assert (graph.ids, graph.edges.tolist()) == (tuple(ids), EDGES)
    with pytest.raises(FormatError, match="If they count from 1"):
        twodelta.Graph.load("unmarked")


@pytest.mark.parametrize("names", [("cd", "cd"), ("2020", "2020"), ("plan1", "plan2")])
def test_runs_that_were_bound_together_keep_their_references(r, names):
    first, second = names
    r(f"""
    both <- m[, c(1, 2, 3, 1, 3, 2)]; colnames(both) <- c("{first}", "", "", "{second}", "", "")
    draws <- c("{first}", 1, 2, "{second}", 1, 2)
    bound <- as_plans(both, draws, wgt = c(0, 1, 2, 0, 3, 4), resampled = FALSE)
    bound$chain <- rep(1:2, each = 3); saveRDS(bound, "bound")
    """)
    with converted("bound") as plans:
        assert plans[:].tolist() == [PLANS[i] for i in (1, 2, 2, 1)]
        assert {name: plan.tolist() for name, plan in plans.references.items()} == dict.fromkeys(
            names, PLANS[0]
        )
        assert ([run["start"] for run in plans.runs], list(plans.weights)) == ([0, 2], [1, 2, 3, 4])


def test_a_map_must_have_the_people_that_the_plans_were_drawn_for(r, graph_of):
    r('saveRDS(plans, "plans"); map$pop <- rev(map$pop); saveRDS(map, "reversed")')
    twodelta.save("run.bendl", PLANS, graph="reversed")
    for work in (
        lambda: twodelta.score("plans", {"pop": scores.Tally("pop")}, graph="reversed"),
        lambda: twodelta.load(["plans", "run.bendl"]),
        lambda: twodelta.load(["run.bendl", "plans"]),
    ):
        with pytest.raises(FormatError, match=r"other people.* 4 of its 4 nodes: 1 and not 1,000"):
            work()
    assert twodelta.load("plans", graph="reversed", node_order="file").tolist() == PLANS
    adjusted = graph_of("abcd", TOTPOP=[2, 9, 100, 1000], adjusted=[1, 10, 100, 1000])
    for graph in adjusted, graph_of("abcd", BPOP=[1, 2, 3, 4]):
        assert twodelta.load("plans", graph=graph).tolist() == PLANS


def test_a_column_of_ids_in_a_matrix_is_no_plan(r):
    r('saveRDS(cbind(rep(1:2, 6), 101:112), "ids")')
    with pytest.raises(FormatError, match="Column 2 of ids has no value twice"):
        twodelta.load("ids")


def test_floridas_enumeration_has_only_contiguous_plans(data):
    pytest.importorskip("rdata")
    wanted = {"whole": scores.Contiguous()}
    table = twodelta.score(data / "FL25_enumeration.rda", wanted, graph=data / "FL25_adj.rda")
    assert (table.n_samples, table["whole"].all()) == (117_688, True)


def test_the_older_redists_plans_are_within_its_bound_on_its_own_graph(data):
    pytest.importorskip("rdata")
    wanted = {"whole": scores.Contiguous(), "off": scores.MaxDeviation("popvec")}
    table = twodelta.score(data / "VA_redist2_smc.RData", wanted)
    assert (table.n_samples, table["whole"].all(), table["off"].max() < 0.01) == (100, True, True)

"""twodelta verify TABLE --against SOURCES."""

import dataclasses
import json
import re
from pathlib import Path

import numpy as np
import parcels
import pytest
from chains import chain
from scoring import BY_REGION, EVERY, state

import twodelta
from twodelta import scores
from twodelta._io.parquet import with_checksum
from twodelta.scores._definitions import BUILT_IN, score_defined_by
from twodelta.scores._results.table import data_of, references_of

pq = pytest.importorskip("pyarrow.parquet")
pytestmark = pytest.mark.filterwarnings("ignore:Left behind")

FIRST = [[1, 1, 2, 2], [1, 2, 2, 2], [1, 1, 1, 2], [1, 2, 2, 3]]
SECOND = [[2, 2, 1, 1], [2, 1, 1, 1], [2, 2, 2, 1]]
RUNS = ["a.bendl", "b.bendl"]
WANTED = {"cuts": scores.CutEdges(), "pop": scores.Tally("pop"), "share": scores.Share("d", "pop")}


@pytest.fixture
def path(graph_of):
    return graph_of("abcd", pop=[1, 10, 100, 1000], d=[1, 3, 70, 200], old=[1, 2, 2, 1])


@pytest.fixture(autouse=True)
def runs(run, path):
    given = {"graph": path, "references": {"enacted": [1, 2, 1, 2]}}
    twodelta.save("a.bendl", FIRST, weights=[1, 2, 3, 4], columns={"e": [5, 6, 7, 8]}, **given)
    twodelta.save("b.bendl", SECOND, weights=[10, 10, 40], columns={"e": [1, 2, 3]}, **given)


@pytest.fixture
def verdict(run):
    """The exit status and the lines, for a table that is saved first."""

    def verdict(table, *arguments, **options):
        table.save("t.parquet", **options)
        done = run("verify", "t.parquet", "--against", *(arguments or RUNS))
        return done.status, [" ".join(line.split()) for line in done.out.decode().splitlines()]

    return verdict


def test_it_names_what_agrees(verdict):
    assert verdict(twodelta.score(RUNS, WANTED | {"e": scores.Column("e")})) == (
        0,
        [
            "t.parquet: OK, every value agrees, for 7 samples and 1 reference",
            "agrees: cuts = CutEdges(weight=None)",
            "agrees: pop = Tally(column='pop')",
            "agrees: share = Share(part='d', whole='pop')",
            "agrees: e = Column(name='e')",
            "agrees: the weights",
        ],
    )


@pytest.mark.parametrize("long", [False, True])
@pytest.mark.parametrize("target", ["all.tda", "all.parquet"])
def test_the_runs_may_be_joined_in_another_format(verdict, long, target):
    twodelta.convert(RUNS, target)
    table = twodelta.score(RUNS, WANTED, burn_in=1, thin=2)
    status, lines = verdict(table, target, "--graph", "a.bendl", long=long)
    assert (status, lines[0]) == (
        0,
        "t.parquet: OK, every value agrees, for 3 samples and 1 reference",
    )
    assert lines[-1] == 'note: It has 3 of 7 samples, by {"burn_in": 1, "thin": 2}.'


def test_the_very_files_may_come_in_any_order(verdict):
    assert verdict(twodelta.score(RUNS, WANTED), *RUNS[::-1], "--workers", 2)[0] == 0


@pytest.mark.parametrize(
    "chosen",
    [
        lambda table: table.where(table["pop"][:, 0] > 1),
        lambda table: table.runs[1],
        lambda _: twodelta.score(RUNS, WANTED, select=[2, 0, 0, 6]),
        lambda table: table.where(np.zeros(7, bool)),
    ],
)
def test_the_rows_of_a_filtered_table_are_checked_but_not_their_choice(verdict, chosen):
    status, lines = verdict(chosen(twodelta.score(RUNS, WANTED)))
    assert (status, lines[0].split(",")[0]) == (0, "t.parquet: OK in part")
    assert "not checked: which samples it has: it was filtered" in lines


def test_the_sources_may_have_just_the_plans_of_its_rows(verdict):
    twodelta.convert(RUNS, "kept.tda", burn_in=2)
    status, lines = verdict(twodelta.score(RUNS, WANTED, burn_in=2), "kept.tda")
    assert status == 0
    assert "agrees: the weights" in lines


def test_a_join_of_saved_tables_agrees_with_all_their_plans(verdict):
    for name in RUNS:
        twodelta.score(name, WANTED, burn_in=1).save(f"{name}.parquet")
    status, lines = verdict(scores.Table.load([f"{name}.parquet" for name in RUNS]))
    assert (status, lines[0].split(",")[0]) == (0, "t.parquet: OK")


def test_a_changed_value_is_found_and_placed(verdict):
    table = twodelta.score(RUNS, WANTED)
    table["pop"][5, 1] += 1
    table["pop"][6, 0] += 1
    table.references["enacted"]["share"][0, 0] += 1e-6
    table.weights[0] *= 2
    status, lines = verdict(table)
    assert status == 1
    assert lines[:5] == [
        "t.parquet: FAILED, some values differ, among 7 samples and 1 reference",
        "DIFFERS: pop = Tally(column='pop'): in 2 of the rows; at sample 1 of run 1, pop[2] is 2 "
        "in the table and 1 by the plans",
        "DIFFERS: share = Share(part='d', whole='pop'): for the reference 'enacted', share[1] is "
        f"{71 / 101 + 1e-6} in the table and {71 / 101} by the plans",
        "DIFFERS: the weights: in 1 of the rows; at sample 0 of run 0, the weight is 0.8 in the "
        "table and 0.4 by the plans",
        "agrees: cuts = CutEdges(weight=None)",
    ]


def test_a_last_digit_is_told_and_is_no_fault(verdict):
    table = twodelta.score(RUNS, WANTED)
    table["share"][0, 0] = np.nextafter(table["share"][0, 0], 1)
    status, lines = verdict(table)
    assert (status, lines[-1]) == (0, "note: Some floats agree only to 1e-09 of their size.")


def forged(table, **changes):
    data = data_of(table)
    record = dataclasses.replace(data.provenance, **changes)
    return scores.Table(dataclasses.replace(data, provenance=record), references_of(table))


def test_rows_that_were_left_out_in_secret_are_found(verdict):
    table = twodelta.score(RUNS, WANTED, weights=False)
    status, lines = verdict(forged(table.where(table["cuts"] < 2), selection=[]))
    assert (status, lines[1]) == (1, "DIFFERS: the rows: by its record there should be 7")
    picked = twodelta.score(RUNS, {"n": scores.Components()}, select=[0, 0, 1, 2, 4, 5, 6])
    assert "not the samples that its record says" in verdict(forged(picked, selection=[]))[1][1]


def test_other_plans_and_another_graph_are_named_as_causes(verdict, graph_of):
    table = twodelta.score("a.bendl", WANTED, references={}, weights=False)
    other = graph_of("abcd", pop=[2, 10, 100, 1000], d=[1, 3, 70, 200])
    twodelta.save("other.bendl", [*FIRST[:3], [1, 2, 2, 4]], graph=other)
    status, lines = verdict(table, "other.bendl")
    assert status == 1
    assert "at sample 3, the presence of district 3 is True in the table" in lines[1]
    assert "not the very files" in lines[-2]
    assert lines[-1].endswith("they disagree on the column 'pop' of the nodes.")


def test_an_earlier_release_is_named_once_as_a_cause(run, graph_of):
    table = Path(__file__).parents[2] / "fixtures" / "v2" / "tables" / "good-format-1.parquet"
    twodelta.save("run.bendl", FIRST, graph=graph_of("dcba", pop=[10, 20, 30, 40]))
    twodelta.convert(["run.bendl"] * 2, "joined.bendl")
    done = run("verify", table, "--against", "run.bendl", "joined.bendl")
    said = done.out.decode()
    assert (done.status, said.count("1.1.0")) == (1, 1)
    assert f"scored by twodelta 1.1.0, and this is {twodelta.__version__}." in said
    assert "corrected since" in said


def test_what_cannot_be_run_is_named(verdict):
    own = {"own": scores.OfPlans(np.vectorize(np.sum, signature="(n)->()"))}
    own["core"] = scores.CoreRetention(np.array([1, 1, 2, 2]), "pop")
    table = twodelta.score(RUNS, WANTED | own, weights=np.arange(7)).assign(
        more=lambda t: t["cuts"]
    )
    status, lines = verdict(table)
    assert (status, lines[0].split(",")[0]) == (0, "t.parquet: OK in part")
    unchecked = [line.split()[2:4] for line in lines if line.startswith("not checked")]
    assert unchecked == [["own", "="], ["core", "="], ["more", "="], ["the", "weights:"]]
    assert verdict(twodelta.score(RUNS, own))[0] == 1


@pytest.mark.parametrize(
    "definition",
    [
        "open('ran', 'w')",
        "Tally(column=open('ran', 'w').name)",
        "Tally(column=np.save('ran', 1))",
        "Tally(**{'column': __import__('os').mkdir('ran')})",
        "OfPlans(function=lambda: open('ran', 'w'))",
        "CoreRetention(reference='secret.csv', population='pop')",
        "(" * 10000,
        "7",
    ],
)
def test_nothing_in_the_record_is_run_or_opened(verdict, definition):
    Path("secret.csv").write_text("id,district\na,1\nb,1\nc,2\nd,2\n")
    table = twodelta.score(RUNS, WANTED)
    table = forged(table, scores=table.provenance["scores"] | {"pop": definition})
    status, lines = verdict(table)
    assert status == 0
    assert [line.split()[2] for line in lines if line.startswith("not checked")] == ["pop"]
    assert not list(Path().glob("ran*"))


def test_what_the_sources_lack_is_given_by_flags(run, verdict, path):
    twodelta.save("bare.ben", FIRST)
    Path("new.csv").write_text("id,district\nd,1\nc,1\nb,1\na,2\n")
    references = {"old": "old", "new": "new.csv"}
    wanted = WANTED | {"core": scores.CoreRetention("new.csv", "pop")}
    table = twodelta.score("bare.ben", wanted, graph=path, references=references)
    table.save("t.parquet")
    done = run("verify", "t.parquet", "--against=bare.ben", "--graph", "a.bendl")
    assert done.status == 1
    assert "It was given as new.csv. Give it as --reference NAME=PLAN." in done.err
    assert "--graph" in run("verify", "t.parquet", "--against", "bare.ben", "--no-references").err
    status, lines = verdict(table, "bare.ben", "--graph", "a.bendl", "-r", "new.csv")
    assert (status, lines[0]) == (
        0,
        "t.parquet: OK, every value agrees, for 4 samples and 2 references",
    )
    status, lines = verdict(table, "bare.ben", "--graph", "a.bendl", "--no-references")
    assert (status, lines[4]) == (0, "not checked: the reference 'old'")


def test_stored_references_and_given_ones_are_checked_together(verdict):
    references = {"enacted": [1, 2, 1, 2], "old": "old"}
    status, lines = verdict(twodelta.score(RUNS, WANTED, references=references))
    assert (status, lines[0][-12:]) == (0, "2 references")


def test_a_reference_cannot_borrow_the_name_of_a_stored_one(run, verdict):
    status, lines = verdict(twodelta.score(RUNS, WANTED, references={"enacted": "old"}))
    assert (status, lines[0].split(",")[0]) == (0, "t.parquet: OK in part")
    assert lines[-2:] == [
        "not checked: the sources' own reference 'enacted': it is another plan than the table's",
        "note: The reference 'enacted' is the graph's column 'old'.",
    ]
    done = run("verify", "t.parquet", "--against", *RUNS, "-r", "Enacted=old")
    assert (done.status, "no reference 'Enacted' to check" in done.err) == (2, True)


def test_a_reference_on_its_own_units_is_asked_for(run, verdict, graph_of):
    blocks = graph_of("uvwxyz", pop=[1, 10, 50, 50, 500, 500], d=[1] * 6, cd=[1, 2, 1, 2, 1, 2])
    twodelta.save("blocks.bendl", [[1] * 6], graph=blocks)
    references = {"enacted": scores.Reference("cd", graph="blocks.bendl")}
    table = twodelta.score(RUNS, WANTED, references=references)
    assert verdict(table, *RUNS, "-r", "enacted=cd", "--reference-graph", "blocks.bendl")[0] == 0
    assert "It was given as Reference('cd'" in run("verify", "t.parquet", "--against", *RUNS).err


def test_shapes_are_measured_as_they_were(verdict):
    pyproj = pytest.importorskip("pyproj")
    town = parcels.frame_of(parcels.squares(2, 2))
    twodelta.save("town.bendl", FIRST, graph=town)
    wanted = {"area": scores.Area(from_shapes=True), "reock": scores.Reock()}
    table = twodelta.score("town.bendl", wanted, crs=pyproj.CRS("ESRI:102004"))
    assert verdict(table, "town.bendl")[1][0].startswith("t.parquet: OK, every")
    status, lines = verdict(table, "town.bendl", "--crs", "EPSG:5070")
    assert (status, lines[0].split(",")[0]) == (0, "t.parquet: OK in part")
    assert lines[1].endswith("it differs, but here it is on shapes in EPSG:5070")


def test_a_column_that_was_added_later_is_named(run):
    twodelta.score(RUNS, WANTED).save("t.parquet")
    pq.write_table(pq.read_table("t.parquet").append_column("seats", [[9] * 7]), "t.parquet")
    said = run("verify", "t.parquet", "--against", *RUNS).out.decode()
    assert "OK in part" in said
    assert "the column 'seats': it was added later" in said


def test_the_unscaled_weights_of_an_older_table_are_no_fault(verdict):
    table = twodelta.score(RUNS, WANTED)
    table.weights[:] = [1, 2, 3, 4, 10, 10, 40]
    assert verdict(table)[0] == 1
    status, lines = verdict(forged(table, graph={}))
    assert (status, lines[-1]) == (0, "not checked: how much each run weighs against the others")


def test_the_options_of_the_record_are_used_and_told(verdict, graph_of):
    graph = graph_of("dcba", pop=[1, None, 100, 1000])
    twodelta.save("map.bendl", FIRST, graph=graph)
    twodelta.save("sorted.ben", FIRST)
    options = {"fill": {"pop": 7}, "node_order": "sorted", "unassigned": 3, "districts": [1, 2, 9]}
    wanted = {"off": scores.PopulationDeviation("pop", seats=[1, 2, 1])}
    table = twodelta.score("sorted.ben", wanted, graph=graph, **options)
    status, lines = verdict(table, "sorted.ben", "--graph", "map.bendl")
    told = "note: Its record gave unassigned=3, node_order='sorted', fill={'pop': 7}."
    assert (status, lines[-1]) == (0, told)


def test_tiny_weights_are_compared_too(verdict, path):
    twodelta.save("tiny.bendl", SECOND, graph=path, weights=[1e-200, 2e-200, 3e-200])
    table = twodelta.score("tiny.bendl", WANTED)
    table.weights[1] *= 5
    assert verdict(table, "tiny.bendl")[0] == 1


def test_weights_that_were_ignored_are_told(verdict):
    lines = verdict(twodelta.score(RUNS, WANTED, weights=False))[1]
    assert lines[-1] == "note: The table ignores the weights that the sources store."


def test_every_built_in_score_is_run_again(verdict):
    twodelta.save(
        "all.bendl", chain(30), graph=state(), node_order="file", references={"one": chain(2)[1]}
    )
    wanted = {k: v for k, v in (EVERY | BY_REGION).items() if type(v).__name__ in BUILT_IN}
    status, lines = verdict(twodelta.score("all.bendl", wanted), "all.bendl")
    assert status == 0
    assert [line.split()[0] for line in lines[1:]] == ["agrees:"] * len(wanted)


def test_a_definition_gives_its_score_back():
    score = scores.DistrictsAbove(["a", np.str_("b")], "c), on shapes", threshold=np.float64(0.4))
    assert score_defined_by(repr(score)) == score
    measured = score_defined_by(f"{scores.Area()!r}, on shapes in NAD83 / Iowa (ftUS)")
    assert measured == scores.Area(from_shapes=True)


def test_a_record_may_not_swap_two_columns(run):
    twodelta.score(RUNS, WANTED).save("t.parquet")
    record = json.loads(pq.read_metadata("t.parquet").metadata[b"twodelta"])
    record["scores"]["pop"]["columns"].reverse()
    marks = with_checksum("twodelta", json.dumps(record).encode())
    pq.write_table(pq.read_table("t.parquet").replace_schema_metadata(marks), "t.parquet")
    assert "not in the columns of their names" in run("verify", "t.parquet").err


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        (["t.parquet"], 0, "OK, scores of 7 samples; checksums match"),
        (["t.parquet", "--against", "a.bendl"], 1, "7 samples of a.bendl, b.bendl; but .* have 4"),
        (["a.bendl", "--against", "b.bendl"], 2, "follows one saved .parquet table"),
        (["missing.parquet", "--against", "b.bendl"], 1, "missing.parquet: .*[Ff]ile"),
        (["t.parquet", "--digest"], 2, "--digest does not apply to a table"),
        (["a.bendl", "-r", "old"], 2, "--reference does not apply to verify without --against"),
        (["a.bendl", "--digest"], 0, "checksums match; SHA-256 [0-9a-f]{64}"),
    ],
)
def test_other_ways_to_ask(run, arguments, status, message):
    twodelta.score(RUNS, WANTED).save("t.parquet")
    done = run("verify", *arguments)
    assert done.status == status
    assert re.search(message, done.out.decode() + done.err)

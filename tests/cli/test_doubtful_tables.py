"""A doubt about plans stays with them, and with whatever is made of their scores."""

from pathlib import Path

import chains
import pytest

import twodelta
from twodelta import scores

pytest.importorskip("pyarrow")
pytestmark = pytest.mark.filterwarnings("ignore::twodelta.TwoDeltaWarning")
CUTS = {"cuts": scores.CutEdges(), "n": scores.OfPlans(lambda plans: plans[:, :2] * 0.0)}
DOUBT = "plans are in doubt, since a file was damaged. Some of its plans may be wrong"


@pytest.fixture(autouse=True)
def _files(run):
    options = {"graph": chains.path_graph(4), "references": {"map": [0, 0, 1, 1]}}
    twodelta.save("sound.bendl", [[0, 1, 1, 1], [0, 1, 0, 1]], **options)
    twodelta.convert("sound.bendl", "doubt.bendl", select=[1, 1, 0])
    runs = '[{"start": 0, "history": [{"doubt": "Some of its plans may be wrong."}]}]'
    Path("runs.json").write_text(runs)
    words = "add", "doubt.bendl", "runs.json", "--name", "twodelta/runs.json", "-f"
    assert run("bundle", *words).status == 0
    for name in "sound", "doubt":
        twodelta.score(f"{name}.bendl", CUTS, recover=True).save(f"{name}.parquet")


def test_every_summary_and_comparison_has_a_note():
    with pytest.warns(twodelta.TwoDeltaWarning, match=r"In doubt\.parquet, the plans are in doubt"):
        joined = scores.Table.load(["sound.parquet", "doubt.parquet"])
    bare = scores.summarize("doubt.parquet", references={})
    for found in joined, joined.runs[1], scores.summarize("doubt.bendl", CUTS, recover=True):
        assert DOUBT in found.compare("cuts")["map"].note
        assert all(DOUBT in note for note in found.compare("n")["map"].note)
        for summary in found.summary(), found.comparisons(), bare.summary():
            assert all(DOUBT in text for text in (summary.to_csv(), summary.to_latex()))
    assert "doubt" not in joined.runs[0].summary().to_csv() + joined.runs[0].comparisons().to_csv()


def test_the_commands_tell_of_it(run):
    for words in (
        "score doubt.parquet --summary",
        "score doubt.parquet --compare",
        "verify doubt.parquet",
        "verify doubt.parquet --against doubt.bendl --recover",
    ):
        assert DOUBT in run(*words.split()).out.decode(), words
    assert b"in doubt" not in run("verify", "sound.parquet", "--against", "sound.bendl").out


def test_plans_that_a_cut_has_lost_are_noted_too():
    twodelta.save("long.bendl", [[0, 1, 1, 1], [0, 1, 0, 1]] * 500, graph=chains.path_graph(4))
    Path("cut.bendl").write_bytes(Path("long.bendl").read_bytes()[:4000])
    table = twodelta.score("cut.bendl", CUTS, recover=True)
    assert "It lost" in table.summary()["cuts"]["note"]


def test_removing_the_history_does_not_clear_it(run):
    done = run("bundle", "remove", "doubt.bendl", "twodelta/runs.json")
    assert (done.status, "--drop doubts" in done.err) == (2, True)
    assert run("verify", "doubt.bendl").status == 1

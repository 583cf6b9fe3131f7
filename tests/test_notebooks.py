"""What a notebook shows of our objects."""

import pickle
from xml.etree import ElementTree

import numpy as np
import pytest
from scoring import line, series

import twodelta
from twodelta import scores
from twodelta._io.location import Location

PLANS = [[0, 1, 1], [0, 0, 1], [0, 0, 1]]
MARKED = "<b>$1 & $2</b>"


def shown(thing):
    """The text of each row's cells, and of each paragraph."""
    root = ElementTree.fromstring(thing._repr_html_())
    rows = [["".join(cell.itertext()) for cell in row] for row in root.iter("tr")]
    return rows, ["".join(each.itertext()) for each in root.iter("p")]


def test_comparisons_show_what_they_print_with_the_notes_below():
    options = {"graph": line(P=[1, 2, 4]), "references": {"map": [0, 1, 2]}}
    found = twodelta.score(PLANS, {"whole": scores.Contiguous()}, **options).comparisons()
    (header, row), notes = shown(found)
    assert (header[:3], header[-1]) == (["", "value", "median"], "note")
    assert (row[:3], row[-1]) == (["whole: map", "yes", "yes"], "(1)")
    assert notes == ["(1) No percentile: it has 3 districts, and the samples have 2."]


def test_names_stay_text_and_make_no_formula():
    table = series([1, 2], references={MARKED: [2]}).assign(**{MARKED: lambda t: t["x"]})
    for thing in table, table.summary(), table.comparisons():
        root = ElementTree.fromstring(thing._repr_html_())
        assert MARKED in shown(thing)[0][-1][0]
        assert "mathjax_ignore" in root.get("class").split()
        assert {text for text in root.itertext() if "$" in text} == {"$"}


def test_a_long_table_is_cut_short_and_says_so():
    summary = scores.ScoreSummary(
        {f"{i:0300}": dict.fromkeys(map(str, range(40)), 1.0) for i in range(1000)}
    )
    rows, notes = shown(summary)
    assert (len(rows), len(rows[1]), len(rows[1][0])) == (61, 30, 203)
    assert notes == [
        "These are the first 60 of 1,000 rows.",
        "These are the first 30 of 41 columns.",
    ]
    assert shown(scores.ScoreSummary()) == ([[""]], [])


@pytest.mark.parametrize("function", [twodelta.score, scores.summarize])
def test_a_table_lists_its_scores_and_makes_no_pass(function, monkeypatch):
    chosen = {"p": scores.Tally("P"), "cuts": scores.CutEdges()}
    options = {"graph": line(P=[1, 2, 4]), "references": {"map": PLANS[0]}}
    found = function(PLANS, chosen, weights=[1, 2, 3], **options)
    monkeypatch.delattr("twodelta.scores._results.passes.scan.Scan.reduce")
    rows, (title, _) = shown(found)
    assert title.endswith(" of 3 weighted samples, 2 districts")
    assert rows == [
        ["Score", "Definition", "For each", "map"],
        ["p", repr(chosen["p"]), "district", ""],
        ["cuts", repr(chosen["cuts"]), "plan", "1"],
    ]


def test_a_reader_reads_nothing_to_be_shown_and_may_be_closed(tmp_path, container, monkeypatch):
    path, expected = tmp_path / f"a.{container}", {"Container": container, "Samples": "not stated"}
    options = {}
    if container in ("bendl", "tda"):
        options = {"graph": line(P=[1, 2, 4]), "columns": {MARKED: [1, 2, 3]}}
        expected |= {"Samples": "3", "Stores": "graph", "Columns": MARKED}
    twodelta.save(path, PLANS, **options)
    expected["Bytes"] = f"{path.stat().st_size:,}"
    with twodelta.open(path) as reader, twodelta.open(path) as unseen:
        monkeypatch.delattr(Location, "read")
        rows, [title] = shown(reader)
        assert (dict(rows), title) == (expected, f"Reader of {path}")
    rows, [title] = shown(unseen)
    assert (dict(rows), title) == (expected, f"Closed reader of {path}")


def test_a_reader_whose_file_has_changed_leaves_it_to_its_repr(tmp_path):
    twodelta.save(path := tmp_path / "a.ben", PLANS)
    with twodelta.open(path) as reader:
        pickled = pickle.dumps(reader)
    twodelta.save(path, np.add(PLANS, 1), overwrite=True)
    assert pickle.loads(pickled)._repr_html_() is None


def test_what_verify_found(tmp_path):
    twodelta.save(path := tmp_path / "a.ben", PLANS)
    facts = dict(shown(twodelta.verify(path))[0])
    assert [facts[name] for name in ("Samples", "Frames", "Checksummed")] == ["3", "2", "no"]

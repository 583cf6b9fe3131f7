"""progress=True."""

import threading

import numpy as np
import pytest

import twodelta
from twodelta import scores
from twodelta.scores._results.passes import keeping

PLANS = np.tile([[0, 0, 1], [0, 1, 1]], (20, 1))
SIZE = {"size": scores.OfPlans(lambda plans: (plans == 0).sum(axis=1))}
CALLS = {
    "convert": lambda **given: twodelta.convert("a.bendl", "b.jsonl", overwrite=True, **given),
    "score": lambda **given: twodelta.score("a.bendl", SIZE, **given),
    "summarize": lambda **given: scores.summarize("a.bendl", SIZE, **given),
    "verify": lambda **given: twodelta.verify("a.bendl", **given),
    "repair": lambda **given: twodelta.repair("a.bendl", "b.bendl", overwrite=True, **given),
}


@pytest.fixture(autouse=True)
def bundle(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    twodelta.save("a.bendl", PLANS)


@pytest.mark.parametrize("name", CALLS)
def test_a_bar_is_shown_on_request_and_with_no_terminal(capsys, name):
    CALLS[name]()
    assert capsys.readouterr() == ("", "")
    CALLS[name](progress=True)
    out, err = capsys.readouterr()
    assert out == ""
    assert ("40.0/40.0" if name in ("score", "summarize") else "%|") in err


def test_a_summary_shows_it_again_when_it_scores_again(capsys, monkeypatch):
    monkeypatch.setattr(keeping, "MOST_SPOOLED_BYTES", 0)
    roots = {"root": scores.OfPlans(lambda plans: np.sqrt((plans == 0).sum(axis=1)))}
    found = scores.summarize("a.bendl", roots, references={"one": [0, 0, 1]}, progress=True)
    capsys.readouterr()
    found.compare("root")
    assert "40.0/40.0" in capsys.readouterr().err


def test_a_call_that_fails_takes_its_bar_away():
    with pytest.raises(twodelta.FormatError):
        twodelta.convert("a.bendl", "b.ben", format="npy", progress=True)
    assert not [each for each in threading.enumerate() if "_draw" in each.name]

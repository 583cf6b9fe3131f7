"""What is typed after -s, --where and --fill: any text works, or gets a message and no traceback.

The first byte picks the option.
"""

import contextlib
import warnings

import click

import twodelta
from twodelta import scores
from twodelta._cli.arguments import parse_fill
from twodelta._cli.score_syntax import _KINDS, _spell, parse_score
from twodelta._ensemble.door import open_runs
from twodelta._formats.options import ReadOptions
from twodelta.errors import OptionError
from twodelta.scores._execution.naming import scores_meant
from twodelta.scores._results.conditions import Conditions
from twodelta.scores._results.passes.scan import Scan
from twodelta.scores._results.table import data_of

# Those that the command reports as the user's mistake.
REFUSALS = click.UsageError, twodelta.TwoDeltaError, OptionError, KeyError
PLANS = [[1, 1, 2], [1, 2, 2], [2, 1, 3]]
GRAPH = twodelta.Graph.load(
    {
        "nodes": [{"id": i, "D": i, "R": 1.5, "C": i // 2, "G": i or None} for i in range(3)],
        "links": [{"source": 0, "target": 1, "D": 2}],
    }
)


def check_score(text: str) -> None:
    name, score = parse_score(text)
    assert len(twodelta.score(PLANS, {name: score}, graph=GRAPH)[name]) == len(PLANS)


def check_where(text: str) -> None:
    conditions = Conditions([text], _spell)
    known = {"pop": scores.Tally("D")}
    with open_runs([PLANS], ReadOptions()) as runs:
        wanted = scores_meant(known, conditions, runs)
    table = twodelta.score(PLANS, wanted, graph=GRAPH)
    assert conditions.applied_to(Scan.of(data_of(table), {}), ["pop"]).reduce([]) <= len(PLANS)


def check_fill(text: str) -> None:
    wanted = {"sum": scores.Tally("G"), "splits": scores.Splits("G")}
    fill = dict([parse_fill(text)])
    assert twodelta.score(PLANS, wanted, graph=GRAPH, fill=fill).n_samples == 3


CHECKS = check_score, check_where, check_fill


def check(data: bytes) -> None:
    text = data[1:].replace(b"\0", b"").decode(errors="surrogateescape")  # as an argument comes
    with warnings.catch_warnings(action="ignore"), contextlib.suppress(*REFUSALS):
        CHECKS[sum(data[:1]) % len(CHECKS)](text)


def seeds() -> list[bytes]:
    wanted = [f"{kind}:{columns}" for kind in _KINDS for columns in ("C", "D,R")]
    wanted += [
        'a b=tally:"D+R"',
        "cut-edges:weight=D",
        "eguia:D,R,C,D",
        "max-deviation:D,seats=2/1/1",
        "population-deviation:D,seats=1:2/2:1/3:1",
        "tally-by-region:C,D,regions=0/1",
        "efficiency-gap:D,R,whole-votes=yes",
        "responsiveness:D,R,bandwidth=0.1",
        "districts-above:D,R,threshold=0.5",
    ]
    conditions = ["cut-edges <= 600", "pop[2]≥1e3", 'pop["1"]!=0', "sample>1", "contiguous=true"]
    conditions.append("tally-by-region:C,D(1)[2]==2")
    lists = wanted, conditions, ["G=0", "G=-1.5", "G=007", "G="]
    return [bytes([i]) + text.encode() for i, texts in enumerate(lists) for text in texts]

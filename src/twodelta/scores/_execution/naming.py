"""What a name on the command line means: a score that it spells out, or a stored column.

A sampler's column and a score may be spelt alike, and then the name is refused. A score that is
spelt out is computed though the sources have saved it, since the call may give another graph.
"""

from collections.abc import Collection, Mapping

from twodelta._ensemble.runs import Runs
from twodelta.errors import OptionError
from twodelta.scores._engine.formulas import Score
from twodelta.scores._execution.stored_columns import columns_called, listing_of
from twodelta.scores._results.conditions import NUMBERINGS, Conditions, Spelling
from twodelta.scores._stored import Column


def scores_meant(
    shown: Mapping[str, Score | Spelling], conditions: Conditions, runs: Runs
) -> dict[str, Score]:
    """Those shown, and then any others that the conditions need."""
    scores = {}
    for name, each in shown.items():
        if isinstance(each, Score):
            scores[name] = each
        elif _is_column(each.text, each.score is not None, runs):
            scores[name] = Column(each.text)
        else:
            scores[name] = _score_of(each, runs)
    return scores | _for_conditions(conditions, shown, runs)


def _for_conditions(conditions: Conditions, known: Collection[str], runs: Runs) -> dict[str, Score]:
    scores: dict[str, Score] = {}
    for column, spelling in conditions.beyond(known).items():
        is_numbering = column in NUMBERINGS
        if _is_column(column, is_numbering or spelling.score is not None, runs):
            scores[column] = Column(column)
        elif not is_numbering:
            scores[spelling.text] = _score_of(spelling, runs)
    return scores


def _is_column(text: str, has_other_meaning: bool, runs: Runs) -> bool:
    columns = columns_called(text, runs).values()
    if not columns or not has_other_meaning:
        return bool(columns)
    # Up to release 1.1.0 a saved score was not marked, but no sampler names a column with a colon.
    if ":" in text or all(column.is_score for column in columns):
        return False
    word, bracket, district = text.partition("[")
    raise OptionError(
        f"{text!r} could be the stored column of that name, or what twodelta works out.",
        remedy=f"Write column:{text} for the first, or {word}:{bracket}{district} for the second.",
    )


def _score_of(spelling: Spelling, runs: Runs) -> Score:
    if spelling.score is None:
        raise OptionError(f"{spelling.problem} {listing_of(runs)}")
    return spelling.score

"""Conditions on a sample's scores, written as in "cuts < 600", and the rows that meet them."""

import contextlib
import math
import operator
import re
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from twodelta._matching.labels import names_as_text
from twodelta._model.columns import district_column
from twodelta.errors import OptionError
from twodelta.scores._custom import name_of_function
from twodelta.scores._engine.formulas import Score, Values
from twodelta.scores._results.data import ScoreData, ScoreRows
from twodelta.scores._results.layout import RUN, SAMPLE, WEIGHT, ScoreLayout
from twodelta.scores._results.passes.scan import Scan
from twodelta.scores._results.table import Table
from twodelta.scores._stored import Column

_COMPARISONS: dict[str, Any] = {
    "<=": operator.le,
    ">=": operator.ge,
    "==": operator.eq,
    "!=": operator.ne,
    "≤": operator.le,
    "≥": operator.ge,
    "<": operator.lt,
    ">": operator.gt,
    "=": operator.eq,
}
_CONDITION = re.compile(rf"(.+?)({'|'.join(_COMPARISONS)})([^<>=≤≥]+)")
_PART_OF_SCORE = re.compile(r"(\(.*\))?(\[[^\[]*\])?$")  # its region and its district
NUMBERINGS = SAMPLE, RUN, WEIGHT


class Spelling(NamedTuple):
    """A text that may also be the name of a stored column, which only the sources can tell."""

    text: str
    score: Score | None  # that it spells out
    problem: str = ""  # why it spells none


class Condition(NamedTuple):
    text: str
    column: str  # as a file of the scores would call it
    comparison: str
    number: float

    def holds_for(self, values: Values) -> Values:
        """Never for NaN."""
        return np.asarray(_COMPARISONS[self.comparison](values, self.number) & ~np.isnan(values))


def _parse(text: str) -> Condition:
    match = _CONDITION.fullmatch(text.strip())
    if not match:
        raise OptionError(
            f"Write the condition {text!r} as a score, a comparison and a number, all in quotes: "
            "'cut-edges < 600'."
        )
    # A score's own name may have such a sign, as in "Share > half", but not beside a number.
    if re.search(r"[<>=≤≥]\s*$|^[-+\d.]+\s*[<>]|[<>=]\s*[-+\d.]+\s*(and|or|&|\|)", match[1]):
        raise OptionError(
            f"{text!r} is not one comparison by <, <=, ==, !=, >= or >.",
            remedy="For two, give `where=` twice.",
        )
    return Condition(text.strip(), match[1].strip(), match[2], _parse_number(match[3].strip()))


def _parse_number(text: str) -> float:
    if text.lower() in ("true", "false"):
        return text.lower() == "true"
    with contextlib.suppress(ValueError):
        if abs(int(text)) < 2**63:  # a float would round a large one
            return int(text)
    with contextlib.suppress(ValueError):
        if not math.isnan(float(text)):
            return float(text)
    raise OptionError(
        f"A condition compares with {text!r}, not a plain number such as 1500 or 0.05."
    )


def _as_no_score(text: str) -> Spelling:
    return Spelling(text, None, f"A condition names {text!r}, which is none of the scores.")


class Conditions:
    """A sample has to meet them all. `spell` reads a text as a score.

    Each is text, or a function of a table as for `Table.where`.
    """

    def __init__(
        self, given: Iterable[Any], spell: Callable[[str], Spelling] = _as_no_score
    ) -> None:
        self.each: list[Condition] = []
        self._functions: list[Callable[[Table], Any]] = []
        self._spell = spell
        for each in given:
            if isinstance(each, str):
                self.each.append(_parse(each))
            elif callable(each):
                self._functions.append(each)
            else:
                raise OptionError(
                    "where is a condition such as 'cuts < 600', a function of a table, or a list "
                    f"of those, and not {each!r:.60}.",
                    remedy="Give a mask as `select=`.",
                )

    @property
    def has_functions(self) -> bool:
        return bool(self._functions)

    def may_need(self, score: str) -> bool:
        return self.has_functions or any(_is_column_of(each.column, score) for each in self.each)

    def beyond(self, known: Collection[str]) -> dict[str, Spelling]:
        """The conditions' columns that are of none of these scores, each with its score."""
        found = {}
        for column in (condition.column for condition in self.each):
            is_known = any(_is_column_of(column, score) for score in known)
            if is_known or column in (f"{name}:" for name in NUMBERINGS):
                continue
            found[column] = self._spell(column)
            if not isinstance(found[column].score, Column):  # whose name has all its parts
                found[column] = self._spell(_PART_OF_SCORE.sub("", column, count=1))
        return found

    def mask_of(self, rows: ScoreRows, layout: ScoreLayout) -> Values:
        mask = np.ones(len(rows.samples), bool)
        for condition in self.each:
            mask &= condition.holds_for(_column(condition.column, rows, layout))
        return mask

    def applied_to(self, scan: Scan, shown: Sequence[str]) -> Scan:
        """With the rows that meet them, and just these scores."""
        blank, texts = scan.blank.only(shown), [condition.text for condition in self.each]
        if texts := texts + list(map(name_of_function, self._functions)):
            record = blank.provenance.with_selection({"where": " and ".join(texts)})
            blank = replace(blank, provenance=record)
        self.mask_of(scan.blank.rows(), scan.blank.layout)  # which refuses an unknown column now
        keep = partial(self._kept, scan.blank, scan.references, shown)
        references = {name: each.only(shown) for name, each in scan.references.items()}
        return scan.changed(keep, blank=blank, references=references)

    def _kept(
        self,
        blank: ScoreData,
        references: Mapping[str, ScoreData],
        shown: Sequence[str],
        rows: ScoreRows,
    ) -> ScoreRows:
        if self.each:
            rows = rows.take(self.mask_of(rows, blank.layout))
        for function in self._functions:
            if len(rows.samples):
                rows = rows.take(_mask_by(function, rows, blank, references))
        return rows._replace(values={name: rows.values[name] for name in shown})


def _mask_by(
    function: Callable[[Table], Any],
    rows: ScoreRows,
    blank: ScoreData,
    references: Mapping[str, ScoreData],
) -> Values:
    def mask_of(part: slice) -> Values:
        data = blank.with_rows(rows.take(part))
        return data.as_mask(function(Table(data, references)))

    # No batch is the whole table, so a function that looks at other rows would go wrong unseen.
    mask, n_rows = mask_of(slice(None)), len(rows.samples)
    for part in slice(1), slice(n_rows // 2, None), slice(n_rows - 1, None):
        if not np.array_equal(mask_of(part), mask[part]):
            raise OptionError(
                f"The condition {name_of_function(function)} gives a row another answer beside "
                "other rows, and it gets only a batch at a time.",
                remedy="Work out any mean or quantile beforehand, and compare with that number.",
            )
    return mask


def _is_column_of(column: str, score: str) -> bool:
    return column == score or column.startswith((f"{score}[", f"{score}("))


def by_label(column: str, label_names: list[Any] | None) -> str:
    """pop[North], or pop["North"], as the column of that district's label."""
    match = re.fullmatch(r'(.+)\[("?)([^\[]*?)\2\]', column)
    labels = {name: label for label, name in names_as_text(label_names).items()}
    if not match or match[3] not in labels:
        return column
    score, quote, name = match.groups()
    if not quote and name.isdecimal() and int(name) in set(labels.values()) - {labels[name]}:
        raise OptionError(
            f"In a condition, {column} could mean the district called {name} or the label {name}, "
            f'which is another. Put a name in double quotes: {score}["{name}"].'
        )
    return district_column(score, labels[name])


def _column(name: str, rows: ScoreRows, layout: ScoreLayout) -> Values:
    scores = {key: values for key, values in rows.values.items() if _is_column_of(name, key)}
    columns = layout.columns(scores)
    if name not in rows.values:
        name = by_label(name, layout.label_names)
    if name in columns:
        return columns[name]
    if columns:
        raise OptionError(
            f"A condition needs one value for each sample, and {name!r} is none. Name a district "
            f"or a region that there is, as in {next(iter(columns))!r}."
        )
    weights = np.ones(len(rows.samples)) if rows.weights is None else rows.weights
    numberings = dict(zip(NUMBERINGS, [rows.samples, rows.runs, weights], strict=True))
    if name.removesuffix(":") not in numberings:
        raise KeyError(f"There is no score {name!r} among {list(rows.values)}.")
    return numberings[name.removesuffix(":")]

"""Districts as files spell them, turned into labels."""

import re
import unicodedata
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from twodelta._formats.parsed import Findings
from twodelta._frames.memory import Labels
from twodelta._warn import warn
from twodelta.errors import FormatError

_GAP = re.compile(r"|z+|#?n/?a|nan|null|none|unassigned|-1(\.0*)?", re.IGNORECASE)
_NUMERAL = re.compile(r"[-+]?(\d+[.,]?\d*|\.\d+)(e[-+]?\d+)?", re.IGNORECASE | re.ASCII)
_BESIDE_NUMBERS = re.compile(r"[0-9]+[-. ]?[a-z]{1,2}|[a-z]{1,2}[- ]?[0-9]*", re.IGNORECASE)  # 1A
_SCALARS = {int, float, str, type(None)}


def is_gap(text: str) -> bool:
    """Whether it says that a node has no district."""
    return bool(_GAP.fullmatch(text))


def is_numeral(text: str) -> bool:
    return len(text) < 400 and bool(_NUMERAL.fullmatch(text))


def _text(value: object) -> str:
    return str(value).strip()


def _natural_order(value: object) -> list[Any]:
    """So that 2A comes before 10A."""
    parts = re.split(r"([0-9]+)", _text(value))  # every other one is digits
    return [part.zfill(20) if i % 2 else part for i, part in enumerate(parts)]


class LabelParser:
    """Numbers stay as they are, however written. If the first plan has names, every district
    counts as one, and is numbered from 0 in `findings.label_names`.
    """

    def __init__(self, findings: Findings, unassigned: int | None) -> None:
        self._findings, self._unassigned = findings, unassigned
        self._labels: dict[Any, int] = {}  # by spelling
        self._named: dict[str, int] = {}  # by name
        self._by_letters: dict[str, str] = {}  # names, to notice those that look alike
        self._is_first = True

    def __call__(self, values: Sequence[Any], where: Callable[[int], str]) -> Labels:
        """`where(i)` is what to call value i at the start of a message."""
        if not set(map(type, values)) <= _SCALARS:
            i = next(i for i, value in enumerate(values) if type(value) not in _SCALARS)
            raise FormatError(f"{where(i)} has {_brief(values[i])} in place of a label.")
        new = [value for value in dict.fromkeys(values) if value not in self._labels]
        if self._is_first and _are_names(new):
            # The list reaches the label for unassigned nodes, which stays without a name.
            n_places = 0 if self._unassigned is None else self._unassigned + 1
            self._findings.label_names = [None] * n_places
        self._is_first = False
        if self._findings.label_names is not None:
            new.sort(key=_natural_order)
        for value in new:
            try:
                self._labels[value] = self._label_of(value)
            except FormatError as error:
                problem = f"{where(values.index(value))} {error.problem}"
                raise FormatError(problem, remedy=error.remedy) from None
        return np.fromiter(map(self._labels.__getitem__, values), np.uint16, len(values))

    def _label_of(self, value: object) -> int:
        """An error's problem is a sentence without its subject."""
        text, names = _text(value), self._findings.label_names
        if is_gap(text):
            if self._unassigned is None:
                raise FormatError(
                    f"has no district: it has {value!r}.",
                    remedy="To give such nodes a label, use unassigned= or --unassigned.",
                )
            return self._unassigned
        if names is not None:
            return self._named[text] if text in self._named else self._name(text, names)
        number = float(text) if is_numeral(text) and "," not in text else -1.0
        if not (0 <= number <= 65535 and number.is_integer()):
            raise FormatError(
                f"has label {value!r:.60}; labels must be whole numbers from 0 to 65535, or be "
                "text throughout."
            )
        if number == self._unassigned:
            warn(
                f"{self._findings.name} has a district {int(number)}, which unassigned nodes join."
            )
        return int(number)

    def _name(self, text: str, names: list[Any]) -> int:
        label = len(self._named)
        if self._unassigned is not None and label >= self._unassigned:
            label += 1
        if label > 65535:
            raise FormatError("has one more than the 65,536 districts that labels can tell apart.")
        letters = unicodedata.normalize("NFKC", text).casefold().rstrip(".")
        alike = self._by_letters.setdefault(letters, text)
        if alike != text:
            warn(
                f"In {self._findings.name}, {alike!r:.40} and {text!r:.40} count as two districts."
            )
        if label < len(names):
            names[label] = text
        else:
            names.append(text)
        self._named[text] = label
        return label


def _are_names(values: list[object]) -> bool:
    """A stray word among numbers is a mistake, and must not turn them all into names."""
    given = [text for text in map(_text, values) if not is_gap(text)]
    words = [text for text in given if not is_numeral(text)]
    if not words or not any(isinstance(value, str) for value in values):
        return False
    return len(words) == len(given) or all(map(_BESIDE_NUMBERS.fullmatch, words))


def _brief(value: object) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    return "a list" if isinstance(value, list) else "an object"

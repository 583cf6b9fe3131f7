"""Districts as files, graphs and callers spell them, turned into labels."""

import numbers
import re
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

from twodelta._frames.memory import Labels
from twodelta._warn import warn
from twodelta.errors import FormatError, OptionError

_GAP = re.compile(r"|z+|#?n/?a|nan|null|none|unassigned|-1(\.0*)?", re.IGNORECASE)
_NUMERAL = re.compile(r"[-+]?(\d+[.,]?\d*|\.\d+)(e[-+]?\d+)?", re.IGNORECASE | re.ASCII)
_BESIDE_NUMBERS = re.compile(r"[0-9]+[-. ]?[a-z]{1,2}|[a-z]{1,2}[- ]?[0-9]*", re.IGNORECASE)  # 1A
_SCALARS = {int, float, str, type(None)}


def as_unassigned(label: object) -> int | None:
    """The option of that name, checked."""
    if label is None:
        return None
    if not isinstance(label, numbers.Integral) or not 0 <= int(label) <= 65535:
        raise OptionError(f"unassigned must be a label from 0 to 65535, not {label!r}.")
    return int(label)


def is_gap(text: str) -> bool:
    """Whether it says that a node has no district."""
    return bool(_GAP.fullmatch(text))


def has_no_district(value: object, unassigned: int | None) -> bool:
    text = _text(value)
    return is_gap(text) or _number_in(text) == unassigned


def _number_in(text: str) -> float:
    """-1 unless it spells a number."""
    return float(text) if is_plain_numeral(text) else -1.0


def warn_of_joined_district(source: str, unassigned: int | None) -> None:
    """Plans that have both gaps and that number probably mean a district by the number."""
    warn(
        f"{source} has a district {unassigned}, which unassigned nodes join, and which no score "
        "will count. Choose a label that no district has."
    )


def is_numeral(text: str) -> bool:
    return len(text) < 400 and bool(_NUMERAL.fullmatch(text))


def is_plain_numeral(text: str) -> bool:
    """One with no comma, which may mark thousands or a fraction."""
    return is_numeral(text) and "," not in text


def _text(value: object) -> str:
    is_whole = isinstance(value, float) and value.is_integer()  # pandas makes floats around a gap
    return str(value).strip().removesuffix(".0" if is_whole else "")


def _natural_order(value: object) -> list[Any]:
    """So that 2A comes before 10A."""
    parts = re.split(r"([0-9]+)", _text(value))  # every other one is digits
    return [part.zfill(20) if i % 2 else part for i, part in enumerate(parts)]


def no_names_yet(unassigned: int | None) -> list[Any]:
    """The list reaches the label for unassigned nodes, which stays without a name."""
    return [] if unassigned is None else [None] * (unassigned + 1)


def names_to_add_to(names: Sequence[Any], unassigned: int | None) -> list[Any]:
    """A copy that is as long as `add_name` needs."""
    return [*names, *no_names_yet(unassigned)[len(names) :]]


def add_name(names: list[Any], n_named: int, name: object, unassigned: int | None) -> int:
    """Give it the next label, passing over the one for unassigned nodes. Returns that label."""
    label = n_named + 1 if unassigned is not None and n_named >= unassigned else n_named
    if label < len(names):
        names[label] = name
    else:
        names.append(name)
    return label


class LabelParser:
    """Numbers stay as they are, however written. If the first plan has names, every district
    counts as one, and is numbered from 0 in `names`.

    `source` is what to call the plans in a warning.
    """

    def __init__(self, source: str, unassigned: int | None) -> None:
        self._source, self.unassigned = source, unassigned
        self.names: list[Any] | None = None
        self._labels: dict[Any, int] = {}  # by spelling
        self._named: dict[str, int] = {}  # by name
        self._by_letters: dict[str, str] = {}  # names, to notice those that look alike
        self._is_first, self._is_literal = True, False
        self._has_gap = self._has_numbered_unassigned = False

    def go_on_from(self, names: list[Any] | None) -> None:
        """Plans have come before, with these names, or else with numbers."""
        self._is_first = False
        if names is not None and names is not self.names:
            self.names = names_to_add_to(names, self.unassigned)
            labels = [label for label in range(len(names)) if label != self.unassigned]
            self._named = {_text(names[at]): at for at in labels if names[at] is not None}

    def take_all_as_names(self) -> None:
        """Even a number, or a word such as NA. Only None and a blank are then no district."""
        self._is_first, self._is_literal = False, True
        self.names = no_names_yet(self.unassigned)

    @property
    def n_named(self) -> int:
        return len(self._named)

    def has_names(self, texts: Iterable[str]) -> bool:
        return all(text in self._named for text in texts)

    def __call__(self, values: Sequence[Any], where: Callable[[int], str]) -> Labels:
        """`where(i)` is what to call value i at the start of a message."""
        if not set(map(type, values)) <= _SCALARS:
            i = next(i for i, value in enumerate(values) if type(value) not in _SCALARS)
            raise FormatError(f"{where(i)} has {_brief(values[i])} in place of a label.")
        new = [value for value in dict.fromkeys(values) if value not in self._labels]
        if self._is_first:
            districts = [value for value in new if not has_no_district(value, self.unassigned)]
            if are_names(districts):
                self.names = no_names_yet(self.unassigned)
        self._is_first = False
        if self.names is not None:
            new.sort(key=_natural_order)
        for value in new:
            try:
                self._labels[value] = self._label_of(value)
            except FormatError as error:
                problem = f"{where(values.index(value))} {error.problem}"
                raise FormatError(problem, remedy=error.advice) from None
        return np.fromiter(map(self._labels.__getitem__, values), np.uint16, len(values))

    def _label_of(self, value: object) -> int:
        """An error's problem is a sentence without its subject."""
        text, names = _text(value), self.names
        says_none = (value is None or not text) if self._is_literal else is_gap(text)
        if says_none and text not in self._named:
            if self.unassigned is None:
                raise FormatError(
                    f"has no district: it has {value!r}.",
                    remedy="To give such nodes a label, use `unassigned=`.",
                )
            self._note_unassigned(is_gap=True)
            return self.unassigned
        if text in self._named:
            return self._named[text]
        number = _number_in(text)
        if number == self.unassigned and not self._is_literal:
            self._note_unassigned(is_gap=False)
            return int(number)
        if names is not None:
            return self._name(text, names)
        if not (0 <= number <= 65535 and number.is_integer()):
            raise FormatError(
                f"has label {value!r:.60}; labels must be whole numbers from 0 to 65535, or be "
                "text throughout."
            )
        return int(number)

    def note_numbers(self, labels: Labels) -> None:
        """For plain numbers that a quicker reader has taken without this parser."""
        if self.unassigned is None or self._has_numbered_unassigned:
            return
        if (labels == self.unassigned).any():
            self._note_unassigned(is_gap=False)

    def _note_unassigned(self, *, is_gap: bool) -> None:
        had_both = self._has_gap and self._has_numbered_unassigned
        self._has_gap |= is_gap
        self._has_numbered_unassigned |= not is_gap
        if self._has_gap and self._has_numbered_unassigned and not had_both:
            warn_of_joined_district(self._source, self.unassigned)

    def _name(self, text: str, names: list[Any]) -> int:
        if len(self._named) + int(self.unassigned is not None) > 65535:
            raise FormatError("has one more than the 65,536 districts that labels can tell apart.")
        letters = unicodedata.normalize("NFKC", text).casefold().rstrip(".")
        alike = self._by_letters.setdefault(letters, text)
        if alike != text:
            warn(f"In {self._source}, {alike!r:.40} and {text!r:.40} count as two districts.")
        self._named[text] = add_name(names, len(self._named), text, self.unassigned)
        return self._named[text]


def are_names(values: list[object]) -> bool:
    """A stray word among numbers is a mistake, and must not turn them all into names."""
    given = [text for text in map(_text, values) if not is_gap(text)]
    words = [text for text in given if not is_numeral(text)]
    if not words or not any(isinstance(value, str) for value in values):
        return False
    return len(words) == len(given) or all(map(_BESIDE_NUMBERS.fullmatch, words))


def _brief(value: object) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    return "a list" if isinstance(value, list | tuple) else "an object"

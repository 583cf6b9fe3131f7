"""Which plans are numbered, as samples are, and which have a name, as a reference has."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import Any

from twodelta._matching.labels import is_gap, is_plain_numeral

# A stem and a number. More numbers may follow, as when R has made V1.1 of a second V1.
_NUMBERED = re.compile(r"([^0-9]*+)([0-9]{1,18})(?:[_.:-][0-9]+)*")
_ENDS_IN_NUMBER = re.compile(r"(.*[^0-9])([0-9]{1,18})")
_ALIKE_BUT_FOR_NUMBERS = re.compile(r"((?:[A-Za-z][A-Za-z_. -]*)?)[0-9]{1,18}(?:,\1[0-9]{1,18})*+")
# The last is what pandas makes of a blank heading.
_USUAL_STEMS = {
    "",
    "v",
    "x",
    "plan",
    "draw",
    "sample",
    "step",
    "map",
    "sim",
    "particle",
    "unnamed:",
}
_YEARS = range(1900, 2100)
_MOST_YEARS = 4


class PlanNames:
    """Is made from the names of all the plans, or of the first ones."""

    def __init__(self, names: Sequence[str]) -> None:
        numbered = [found for found in map(_stem_and_number, names) if found is not None]
        self._years = _years_among(numbered)
        stems = Counter(stem for stem, number in numbered if (stem, number) not in self._years)
        self._stems = _USUAL_STEMS
        self.has_usual_numbers = not _USUAL_STEMS.isdisjoint(stems)
        self.are_all_named = not self.has_usual_numbers and not any(map(is_gap, names))
        if self.are_all_named and stems:
            [(stem, count)] = stems.most_common(1)
            if count > 1 and 2 * count > len(names):  # as in enacted, seed1, seed2
                self._stems, self.are_all_named = _USUAL_STEMS | {stem}, False

    def number_in(self, name: str) -> int | None:
        found = _stem_and_number(name)
        if found is None or found[0] not in self._stems or found in self._years:
            return None
        return found[1]

    def joined_numbers(self, names: Sequence[Any]) -> str | None:
        """All at once and between commas, if each is the same stem and a number, as is usual."""
        if self._years or set(map(type, names)) != {str} or self.number_in(names[0]) is None:
            return None
        found = _ALIKE_BUT_FOR_NUMBERS.fullmatch(",".join(names))
        if found is None or found[0].count(",") >= len(names):
            return None
        return found[0].replace(found[1], "")

    def is_named(self, name: str) -> bool:
        if name.isdecimal() and len(name) < 19 and not self._years:
            return False
        return bool(name) and self.number_in(name) is None and not is_gap(name)

    def is_reference(self, name: str) -> bool:
        return not self.are_all_named and self.is_named(name)


def _stem_and_number(name: str) -> tuple[str, int] | None:
    if name.isdecimal() and len(name) < 19:  # as most are
        return "", int(name)
    if not name[:1].isalpha() and is_plain_numeral(name) and abs(float(name)) < 1e18:
        return "", int(float(name))  # R writes 100000 as 1e+05
    found = _NUMBERED.fullmatch(name) or _ENDS_IN_NUMBER.fullmatch(name)
    return None if found is None else (found[1].lower().rstrip("_. -"), int(found[2]))


def _years_among(numbered: list[tuple[str, int]]) -> set[tuple[str, int]]:
    """2020 is a name in 2020, 1, 2, and a number in 1000, 2020 or in 2020, 3030."""
    at = [i for i, (_, number) in enumerate(numbered) if number in _YEARS]
    if len({numbered[i] for i in at}) > _MOST_YEARS:
        return set()
    firsts: dict[str, tuple[int, int]] = {}  # of each stem's other numbers, and where it is
    for i, (stem, number) in enumerate(numbered if at else ()):
        if number not in _YEARS:
            firsts.setdefault(stem, (i, number))
    years = set()
    for i in at:
        stem, year = numbered[i]
        place, number = firsts.get(stem, (len(numbered), 0))
        if i < place and number < year:
            years.add((stem, year))
    return years

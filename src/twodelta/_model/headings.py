"""Which keys and headings say something of a plan: its weight, its step, its name or its run."""

import functools
import re
from collections.abc import Iterable

from twodelta.errors import PlanError

_LIKE_WEIGHTS = re.compile(r"weight(?!ed)|wgt|(\b|_|log)wts?(\b|_)|^log[_.]?w$", re.IGNORECASE)
_WORD = r"(log|ln|importance|sampl(e|ing)|smc|plan|(un)?normali[sz]ed)"
_WEIGHTS = re.compile(rf"({_WORD}[_. -]?)*((weight|wgt|wt)s?|w)([_. -]?{_WORD})*", re.IGNORECASE)
_COUNTER = re.compile(r"(step|sample):?", re.IGNORECASE)  # some programs misspell it so
_OF_NAMES = "name", "draw"  # redist's draws are numbers, or a reference's name
_OF_RUNS = "run", "chain"


@functools.lru_cache(1024)
def looks_like_weights(key: str) -> bool:
    return bool(_LIKE_WEIGHTS.search(key))


def is_of_weights(key: str) -> bool:
    """Surely the samples', unlike county_weight."""
    return looks_like_weights(key) and bool(_WEIGHTS.fullmatch(key))


@functools.lru_cache(1024)
def is_counter(key: str) -> bool:
    return bool(_COUNTER.fullmatch(key))


def is_of_runs(key: str) -> bool:
    return key.lower() in _OF_RUNS


def naming_keys(keys: Iterable[str]) -> list[str]:
    """Those under which a plan's name may stand, the likeliest first."""
    found = (key for key in keys if key.lower() in _OF_NAMES or is_counter(key))
    return sorted(found, key=lambda key: (key.lower() != "name", key.lower()))


@functools.lru_cache(1024)
def is_telling(key: str) -> bool:
    return bool(naming_keys([key])) or is_of_runs(key) or looks_like_weights(key)


def stray_among(ids: Iterable[object]) -> str | None:
    """The first that surely says something of the plan, and would pass for a node's id."""
    words = (each for each in ids if isinstance(each, str) and each[-1:].isalpha())
    for word in filter(is_telling, words):
        if is_of_weights(word) or not looks_like_weights(word):
            return word
    return None


def refuse_weights_as_column(names: Iterable[object], option: str) -> None:
    """For the new columns of plans that have no weights. `option` is what would give those."""
    for name in names:
        if isinstance(name, str) and is_of_weights(name):
            raise PlanError(
                f"The column {name!r:.40} is named as weights are, but a column weighs nothing.",
                remedy=f"Give the weights, and not their logarithms, as {option}. Or rename it.",
            )

"""How many members each district elects."""

import numbers
from collections.abc import Collection, Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np

from twodelta._graph.ids import as_text
from twodelta._matching.labels import names_as_text
from twodelta.errors import OptionError
from twodelta.scores._engine.formulas import Values
from twodelta.scores._engine.labels import ScoredLabels

GivenSeats: TypeAlias = Mapping[Any, int] | Sequence[int]

_MAX_SEATS = 1 << 20


def checked_seats(given: Any) -> GivenSeats | None:
    """A dict or a tuple. A pandas Series goes by its index."""
    if given is None:
        return None
    if hasattr(given, "items"):
        return {district: _checked_count(count) for district, count in given.items()}
    if isinstance(given, str | set | frozenset) or not isinstance(given, Collection):
        raise OptionError(
            f"seats gives each district's seats, as in {{1: 3, 2: 1}} or [3, 1], not {given!r:.60}."
        )
    return tuple(map(_checked_count, given))


def _checked_count(count: Any) -> int:
    is_number = isinstance(count, numbers.Real)
    if not is_number or not 1 <= count <= _MAX_SEATS or count % 1:
        raise OptionError(f"A district's seats are a whole number from 1, not {count!r:.60}.")
    return int(count)


def seats_of(given: GivenSeats, labels: ScoredLabels, is_present: Values) -> Values:
    """By sample and district, with 0 for the absent."""
    if not len(is_present):
        return np.zeros(is_present.shape, np.int64)
    if not isinstance(given, Mapping):
        if len(given) != len(labels.districts):
            raise OptionError(
                f"seats lists {len(given):,} districts, and the plans have "
                f"{len(labels.districts):,}. If labels come and go, give a dict by label."
            )
        return np.asarray(np.array(given, np.int64) * is_present)
    counts = {as_text(district): count for district, count in given.items()}
    keys = _keys_of(labels, counts)
    seats = np.array([counts.get(key, 0) for key in keys], np.int64)
    is_lacking = (seats == 0) & is_present.any(axis=0)
    if is_lacking.any():
        raise OptionError(
            f"seats has no count for the district {keys[is_lacking.argmax()]!r:.60}. It needs one "
            "for each district of the ensemble and of every reference."
        )
    return np.asarray(seats * is_present)


def _keys_of(labels: ScoredLabels, counts: Collection[str]) -> list[str]:
    """Names come before labels, since a district called "1" may have the label 0."""
    named = names_as_text(labels.names)
    districts = labels.districts.tolist()
    names = [named.get(label, "") for label in districts]
    has_every_name = all(name in counts for name in names if name)
    if any(names) and (has_every_name or not all(key.isdecimal() for key in counts)):
        return names
    return list(map(str, districts))

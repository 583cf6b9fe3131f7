"""How many members each district elects."""

import numbers
from collections.abc import Collection, Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np

from twodelta._frames.memory import N_LABELS
from twodelta._model.ids import as_text
from twodelta._options import OptionError
from twodelta.scores._engine.formulas import Values

GivenSeats: TypeAlias = Mapping[Any, int] | Sequence[int]

_MAX_SEATS = 1 << 20


def checked_seats(given: Any) -> GivenSeats | None:
    """A dict or a tuple. A pandas Series goes by its index."""
    if given is None:
        return None
    if hasattr(given, "items"):
        return {district: _checked_count(count) for district, count in given.items()}
    if isinstance(given, str) or not isinstance(given, Collection):
        raise OptionError(
            f"seats gives each district's seats, as in {{1: 3, 2: 1}} or [3, 1], not {given!r:.60}."
        )
    return tuple(map(_checked_count, given))


def _checked_count(count: Any) -> int:
    if not isinstance(count, numbers.Real) or not 1 <= float(count) <= _MAX_SEATS or count % 1:
        raise OptionError(f"A district's seats are a whole number from 1, not {count!r:.60}.")
    return int(float(count))


class SeatCounts:
    def __init__(self, given: GivenSeats, label_names: list[Any] | None) -> None:
        self._in_order = None if isinstance(given, Mapping) else np.array(given, np.int64)
        self._by_label = np.zeros(N_LABELS, np.int32)
        self._names = {
            label: as_text(name) for label, name in enumerate(label_names or ()) if name is not None
        }
        if isinstance(given, Mapping):
            self._by_label[self._labels_of(list(map(as_text, given)))] = list(given.values())

    def _labels_of(self, districts: list[str]) -> list[int]:
        """Names come first, since a district called "1" may have the label 0."""
        by_name = {name: label for label, name in self._names.items()}
        if all(district in by_name for district in districts):
            return [by_name[district] for district in districts]
        for district in districts:
            if not district.isdecimal() or int(district) >= N_LABELS:
                unknown = next(each for each in districts if each not in by_name)
                raise OptionError(
                    f"seats names {unknown if by_name else district!r:.60}, which is no district."
                )
        return list(map(int, districts))

    def of(self, labels: Values, is_present: Values) -> Values:
        """By sample and district, with 0 for the absent."""
        if not len(labels):
            return np.zeros(is_present.shape, np.int64)
        if self._in_order is not None:
            if len(self._in_order) != labels.shape[1]:
                raise OptionError(
                    f"seats lists {len(self._in_order):,} districts, and the plans have "
                    f"{labels.shape[1]:,}. If labels come and go, give a dict by label."
                )
            return np.asarray(self._in_order * is_present)
        seats = self._by_label[labels[0]].astype(np.int64)
        is_lacking = (seats == 0) & is_present.any(axis=0)
        if is_lacking.any():
            label = int(labels[0, is_lacking.argmax()])
            raise OptionError(
                f"seats has no count for the district {self._names.get(label, label)!r:.60}. If a "
                "reference has other labels than the ensemble, give a list in the labels' order."
            )
        return np.asarray(seats * is_present)

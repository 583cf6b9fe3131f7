"""Which label a district has, however it is spelt.

If all the first plan's districts are whole numbers, those are the labels. Otherwise all are names,
and are numbered from 0 in sorted order.
"""

import numbers
import re
import unicodedata
from collections.abc import Callable, Container, Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from twodelta._frames.memory import N_LABELS, Labels
from twodelta._graph.ids import as_text
from twodelta._matching.counting import sizes_of_labels
from twodelta._model.annotations import Annotations
from twodelta.errors import FormatError, OptionError

_GAP = re.compile(r"|zz+|#?n/?a|<na>|nan|null|none|unassigned|-1(\.0*)?", re.IGNORECASE)
_NUMERAL = re.compile(r"[-+]?(\d+[.,]?\d*|\.\d+)(e[-+]?\d+)?", re.IGNORECASE | re.ASCII)
_IDLE_ZEROS = re.compile(r"^0+(?=[0-9])")
_WHOLE_WITH_POINT = re.compile(r"([0-9]+)\.0*")
_SCALARS = {int, float, str, type(None)}


def parse_unassigned(label: object) -> int | None:
    if label is None:
        return None
    if not isinstance(label, numbers.Integral) or not 0 <= int(label) < N_LABELS:
        raise OptionError(f"unassigned must be a label from 0 to 65535, not {label!r}.")
    return int(label)


def is_numeral(text: str) -> bool:
    return len(text) < 400 and bool(_NUMERAL.fullmatch(text))


def is_plain_numeral(text: str) -> bool:
    """One with no comma, which may mark thousands or a fraction."""
    return is_numeral(text) and "," not in text


def is_gap(value: object) -> bool:
    """Whether it says that a node has no district."""
    return bool(_GAP.fullmatch(plain_name(value)))


def plain_name(value: object) -> str:
    """What every spelling of a district or a region comes to."""
    text = unicodedata.normalize("NFKC", as_text(value)).strip()
    whole = _WHOLE_WITH_POINT.fullmatch(text)
    return _IDLE_ZEROS.sub("", whole[1] if whole else text)


def refuse_lookalikes(names: Iterable[str], known: dict[str, str], where: str) -> None:
    """Of plain names that differ only in case or a final period. `known` gathers those seen."""
    for name in names:
        other = known.setdefault(name.casefold().removesuffix("."), name)
        if other != name:
            raise FormatError(
                f"There are both {other!r:.40} and {name!r:.40} in {where}: one, or two?",
                remedy="Spell them alike, or further apart.",
            )


def names_as_text(names: Sequence[object] | None) -> dict[int, str]:
    """By label, for those that have a name."""
    return {label: as_text(name) for label, name in enumerate(names or ()) if name is not None}


def unnamed_label_error(label: int) -> FormatError:
    return FormatError(
        f"The districts have names, and the label {label} has none.",
        remedy="Give a plan with a new district as a dict, by name.",
    )


class LabelNames:
    """Turns the districts of one source's plans into labels. `source` is its name in messages.

    `names[i]` is what label i stands for, or None. That list is replaced and never changed, and
    only by a call that succeeds. To go on from earlier plans give `has_plans`, any `names`, and as
    `taken` the labels that they use without a name. A shallow copy learns apart from its original.
    """

    def __init__(
        self,
        source: str,
        unassigned: int | None,
        names: Sequence[Any] | None = None,
        *,
        has_plans: bool = False,
        taken: Container[int] = (),
    ) -> None:
        self._source, self.unassigned, self._taken = source, unassigned, taken
        self.names = None if names is None else list(names)
        self.has_plans = has_plans or names is not None
        self._name_of: Callable[[object], str] = plain_name
        self._labels: dict[Any, int] = {}  # by the very value that was given
        texts = {k: v for k, v in names_as_text(names).items() if k != unassigned}
        # A stored name keeps its label even if it is now another spelling of an earlier one.
        self._named = {plain_name(text): label for label, text in reversed(texts.items())}
        self._named |= {text: label for label, text in texts.items()}
        self._lookalikes = {
            name.casefold().removesuffix("."): name for name in map(plain_name, texts.values())
        }
        self._next_label = max(texts, default=-1) + 1
        self._has_gaps = self._numbers_unassigned = False

    def take_all_as_names(self, *, literally: bool = False) -> None:
        """Even numbers. `literally` also keeps 01 apart from 1, and makes a name of NA."""
        self.has_plans, self.names = True, self.names or []
        if literally:
            self._name_of = as_text

    def has_no_district(self, value: object) -> bool:
        if self._name_of is as_text:
            return value is None or not as_text(value)
        if as_text(value) in self._named:
            return False
        return is_gap(value) or _number_in(plain_name(value)) == self.unassigned

    def could_be_label(self, value: object) -> bool:
        return self.has_no_district(value) or _is_label(_number_in(plain_name(value)))

    def note_numbers(self, labels: Labels) -> None:
        """For plans of plain numbers, which a quicker reader has taken as they are."""
        self.has_plans = True
        if self.unassigned is None or self._numbers_unassigned:
            return
        if (labels == self.unassigned).any():
            self._note_unassigned(as_gap=False)

    def note_labels(self, plans: Labels) -> None:
        """For arrays, which hold labels and not districts. Among names, each must have one."""
        self.has_plans = True
        if self.names is None:
            return
        unnamed = set(np.unique(plans).tolist()) - {*self._named.values(), self.unassigned}
        if unnamed:
            raise unnamed_label_error(min(unnamed))

    def note_gap(self) -> None:
        """For a plan that leaves a node out."""
        self._note_unassigned(as_gap=True)

    def _note_unassigned(self, *, as_gap: bool) -> None:
        if self._numbers_unassigned if as_gap else self._has_gaps:
            raise FormatError(
                f"There are nodes with no district in {self._source}, and they would join its "
                f"district {self.unassigned}.",
                remedy="Give a label that no district has as `unassigned=`. If "
                f"{self.unassigned} means no district there too, use just that or just gaps.",
            )
        self._has_gaps, self._numbers_unassigned = as_gap, not as_gap

    def labels_of(self, values: Sequence[Any], where: Callable[[int], str]) -> Labels:
        """`where(i)` is what to call value i at the start of a message."""
        if not set(map(type, values)) <= _SCALARS:
            i = next(i for i, value in enumerate(values) if type(value) not in _SCALARS)
            raise FormatError(f"{where(i)} has {_brief(values[i])} in place of a label.")
        new = [value for value in dict.fromkeys(values) if value not in self._labels]
        if new and self.names:
            self._refuse_only_numbers(values)
        if new:
            self._learn(new, lambda value: f"{where(values.index(value))} has")
        return np.fromiter(map(self._labels.__getitem__, values), np.uint16, len(values))

    def _refuse_only_numbers(self, values: Sequence[Any]) -> None:
        """As a join does. They are likely to be labels, and would each become a new district."""
        districts = [value for value in dict.fromkeys(values) if not self.has_no_district(value)]
        are_numbers = districts and all(plain_name(value).isdigit() for value in districts)
        if are_numbers and not _has_numbers(self.names):
            raise FormatError(
                f"The districts of {self._source} are all numbers, such as {districts[0]!r:.40}, "
                "and those of earlier plans are names.",
                remedy="Give districts by name. Labels are given as a list or an array.",
            )

    def _learn(self, values: list[Any], has: Callable[[Any], str]) -> None:
        labels, districts = {}, []
        for value in values:
            if not self.has_no_district(value):
                districts.append(value)
            elif self.unassigned is None:
                raise FormatError(
                    f"{has(value)} no district: it has {value!r}.",
                    remedy="To give such nodes a label, use `unassigned=`.",
                )
            else:
                self._note_unassigned(as_gap=is_gap(value))
                labels[value] = self.unassigned
        has_words = any(isinstance(v, str) and not is_numeral(plain_name(v)) for v in districts)
        if self.names is not None or (has_words and not self.has_plans):
            labels |= self._labels_of_names(sorted(districts, key=_natural_order))
        else:
            labels |= {value: _as_label(value, has) for value in districts}
        self._labels = self._labels | labels
        self.has_plans = True

    def _labels_of_names(self, districts: Sequence[Any]) -> dict[Any, int]:
        """New ones get the next free labels, in this order."""
        spellings: dict[str, str] = {}
        for value in districts:
            if as_text(value) not in self._named and self._name_of(value) not in self._named:
                spellings.setdefault(self._name_of(value), as_text(value))
        if spellings:
            self._add_names(spellings)
        named = self._named
        return {
            v: named[as_text(v) if as_text(v) in named else self._name_of(v)] for v in districts
        }

    def _add_names(self, spellings: dict[str, str]) -> None:
        lookalikes = dict(self._lookalikes)
        if self._name_of is plain_name:
            refuse_lookalikes(spellings, lookalikes, self._source)
        later = range(self._next_label, N_LABELS)
        free = (label for label in later if label != self.unassigned and label not in self._taken)
        added = dict(zip(spellings, free, strict=False))
        if len(added) < len(spellings):
            raise FormatError(f"There are over 65,536 districts in {self._source}.")
        self._next_label = max(added.values()) + 1
        # The list reaches the label of unassigned nodes, which stays without a name.
        names = list(self.names or ())
        names += [None] * (max(self._next_label, (self.unassigned or 0) + 1) - len(names))
        for name, label in added.items():
            names[label] = spellings[name]
        self.names, self._lookalikes = names, lookalikes
        self._named = self._named | added

    def adopt(self, districts: dict[int, str], whose: str) -> Labels:
        """The label here of each label there, given what those stand for. New names are added."""
        labels = self._labels_of_names(list(districts.values()))
        if len(set(labels.values())) < len(districts):
            raise FormatError(f"Two labels of {whose} stand for one district.")
        table = np.arange(N_LABELS, dtype=np.uint16)
        table[list(districts)] = [labels[name] for name in districts.values()]
        return table


def labels_in(plan: Labels) -> Labels:
    """As `np.unique` gives them, which is far slower."""
    return sizes_of_labels(plan)[0]


def without_district(plan: Labels, unassigned: int | None) -> NDArray[np.bool_]:
    """For each node. NumPy would compare with None one object at a time."""
    return np.zeros(len(plan), bool) if unassigned is None else plan == unassigned


def numbers_as_names(plan: Labels, unassigned: int | None) -> list[Any]:
    """For districts that are numbers. They are the "1" and "2" of plans that also have a "1A"."""
    used = set(labels_in(plan).tolist()) - {unassigned}
    return [label if label in used else None for label in range(max(used, default=-1) + 1)]


def refuse_numbers_among_names(runs: Sequence[tuple[str, Sequence[Any] | None]]) -> None:
    """Given what each run is called, and any names of its districts. They mix only if some of the
    names are numbers."""
    if any(_has_numbers(names) for _, names in runs):
        return
    for run, names in runs:
        if names is None:
            raise FormatError(
                f"Of the runs, only some have text labels: {run} has numbers.",
                remedy="First copy the others without their names, with convert's option drop.",
            )


def _has_numbers(names: Sequence[Any] | None) -> bool:
    return any(plain_name(name).isdigit() for name in names or ())


class NamedPlan(NamedTuple):
    plan: Labels
    names: list[Any] | None


def references_in(holder: Annotations, plans: Annotations | None = None) -> dict[str, NamedPlan]:
    """Labelled like the plans, which by default are the holder's own.

    A writer stores them before any plan has brought a name, so this is done whenever they are read.
    """
    plans, own_names = plans or holder, holder.reference_names
    return {
        key: labelled_like(plan, own_names.get(key), plans.label_names, plans.unassigned)
        for key, plan in holder.references.items()
    }


def labelled_like(
    plan: Labels, own_names: list[Any] | None, names: list[Any] | None, unassigned: int | None
) -> NamedPlan:
    """A reference and its names, beside plans that have `names`.

    It gets their labels if they have each of its districts, and otherwise keeps its own.
    """
    if own_names is None:
        return NamedPlan(plan, None)
    if names is None and all(name in (None, label) for label, name in enumerate(own_names)):
        return NamedPlan(plan, None)  # just numbers, as theirs are
    districts = names_as_text(own_names)
    if names is not None and set(labels_in(plan).tolist()) <= {*districts, unassigned}:
        theirs = LabelNames("the plans", unassigned, names)
        before = theirs.names
        try:
            table = theirs.adopt(districts, "the reference")
        except FormatError:  # so its districts are not theirs
            return NamedPlan(plan, own_names)
        if theirs.names is before:
            return NamedPlan(table[plan], names)
    return NamedPlan(plan, own_names)


def _number_in(text: str) -> float:
    """-1 unless it spells a number."""
    return float(text) if is_plain_numeral(text) else -1.0


def _is_label(number: float) -> bool:
    return 0 <= number < N_LABELS and number.is_integer()


def _as_label(value: object, has: Callable[[Any], str]) -> int:
    number = _number_in(plain_name(value))
    if not _is_label(number):
        raise FormatError(
            f"{has(value)} label {value!r:.60}; labels must be whole numbers from 0 to 65535, or "
            "be text from the first plan on, with a letter in some."
        )
    return int(number)


def _natural_order(value: object) -> list[str]:
    """So that 2A comes before 10A."""
    parts = re.split(r"([0-9]+)", plain_name(value))  # every other one is digits
    return [part.zfill(20) if i % 2 else part for i, part in enumerate(parts)]


def _brief(value: object) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    return "a list" if isinstance(value, list | tuple) else "an object"

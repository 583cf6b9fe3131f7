"""Ids as files spell them and head them."""

import re
from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import Any

# What the Census, the states and the drawing tools call a column of ids.
ID_NAME = re.compile(
    r"(geo[_ ]?(id|code)|block[_ ]?(id|key)|vtd[_ ]?(id|key)|node[_ ]?id|sctbkey)_?\d{0,4}|id",
    re.IGNORECASE,
)


def as_text(value: object) -> str:
    """A column of whole numbers with a gap in it holds floats."""
    if type(value) is str:  # as most are
        return value.strip()
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return str(value).strip()


def as_texts(values: Sequence[Any]) -> list[str]:
    """`as_text` of each."""
    types = set(map(type, values))
    if types == {str}:
        return list(map(str.strip, values))
    return list(map(str if types == {int} else as_text, values))


def ids_among(columns: Mapping[str, Callable[[], list[Any]]]) -> list[Hashable] | None:
    """The first column headed as ids are that tells the rows apart; a GEOID before others."""
    headed = sorted(filter(ID_NAME.fullmatch, columns), key=lambda name: "geo" not in name.lower())
    for heading in headed:
        values = columns[heading]()
        if tell_rows_apart(values):
            return [
                int(each) if isinstance(each, float) and each.is_integer() else each
                for each in values
            ]
    return None


def tell_rows_apart(values: list[Any]) -> bool:
    texts = {as_text(each) for each in values if isinstance(each, str | int | float)}
    return len(texts) == len(values)

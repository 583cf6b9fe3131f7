"""Ids as files spell them and head them."""

import re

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

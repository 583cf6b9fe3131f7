"""A cell of a CSV that we write, which a spreadsheet must not run and we must read back."""

import re

from twodelta._graph.ids import ID_NAME, as_text
from twodelta._matching.labels import is_numeral
from twodelta.errors import FormatError

# We write it above names of districts that would pass for numbers or for gaps.
LITERAL_NAMES = "label_name"
DISTRICT = re.compile(f"district|assignment|{LITERAL_NAMES}", re.IGNORECASE)
R_NAME = re.compile(r"V[0-9]{1,10}", re.IGNORECASE)  # of a column that had none
TOTAL = re.compile(r"(grand )?totals?:?|sum", re.IGNORECASE)
SPREADSHEET_ERROR = re.compile(r"#[A-Z/0]+[!?]")  # as #REF! is

_FORMULA = re.compile(r"[-=+@]")  # a spreadsheet would run it, unless an apostrophe came first
_IN_FORMULA = re.compile(r'="(.*)"')
_NEEDS_QUOTES = re.compile(r'[,"\t|;]')


def _could_be_misread(text: str) -> bool:
    """As a formula, a row of totals or a second header, were it not for its apostrophes."""
    bare = text.lstrip("'")
    return bool(_FORMULA.match(bare) or TOTAL.fullmatch(bare) or ID_NAME.fullmatch(bare))


def _is_protected(cell: str) -> bool:
    return cell.startswith("'") and (cell.lstrip("'").isdigit() or _could_be_misread(cell))


def unprotected(cell: str) -> str:
    """As it was before someone kept a spreadsheet from changing it: '007 or ="007"."""
    if not cell.startswith(("'", "=")):
        return cell
    if _is_protected(cell):
        return cell[1:]
    found = _IN_FORMULA.fullmatch(cell)
    return found[1] if found else cell


def cell_for(value: object) -> str:
    text = as_text(value)
    if "\n" in text or "\r" in text:
        raise FormatError(f"{text!r:.60} has a line break, which a CSV of plans cannot hold.")
    if _is_protected(text) or (_could_be_misread(text) and not is_numeral(text)):
        text = "'" + text
    if _NEEDS_QUOTES.search(text):
        return '"' + text.replace('"', '""') + '"'
    return text

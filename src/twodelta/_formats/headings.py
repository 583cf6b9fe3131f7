"""What the Census, the states and the drawing tools call the columns of a table of plans."""

import re

from twodelta._model.ids import ID_NAME


def _pattern(text: str) -> re.Pattern[str]:
    return re.compile(text, re.IGNORECASE)


_YEAR = r"[_ ]?\d{0,4}"

IDS = ID_NAME
# Of ids only in a table that has no better heading for them.
UNITS = _pattern(
    rf"(census[_ ]?)?(block|vtd|precinct|unit|node|fips|geography)([_ ]?(id|code|name))?{_YEAR}"
)
DISTRICT = _pattern(r"(district|assignment|label)s?([_ ]?(id|name|number))?")
# Such as CDFP, CD118, SLDUST, DIST_NO, CONG_DIST and State House.
KIND_OF_DISTRICT = _pattern(
    r"((new|enacted|proposed|state|us)[_ ]?)?"
    r"(cd|sd|hd|ad|sld[ul]?|cong(ress(ional)?)?|senate|house|assembly|council|[hsc]?dist(rict)?)"
    rf"{_YEAR}([_ ]?(dist(rict)?|fp|st|id|no|num|number))?{_YEAR}"
)
# Those that describe a node, and so are never a plan.
OTHER_DATA = _pattern(
    r".*(pop|vap|county|tract|block|area|aland|awater|name|fips|vote).*"
    rf"|(state|vtd|place|cousub)(fp|ce|st)?{_YEAR}|total|persons|lat|lon"
)
R_NAME = _pattern(r"V[0-9]{1,10}")
NUMBERED_PLAN = _pattern(r"((v|x|plan|draw|sample|step|map|sim)[_. -]?)?[0-9]{1,10}")

# We write it above names of districts that would pass for numbers or for gaps.
LITERAL_NAMES = "label_name"


def matching(pattern: re.Pattern[str], header: list[str]) -> list[int]:
    return [index for index, heading in enumerate(header) if pattern.fullmatch(heading)]


def is_of_districts(heading: str) -> bool:
    return bool(DISTRICT.fullmatch(heading) or KIND_OF_DISTRICT.fullmatch(heading))


def listed(header: list[str]) -> str:
    """For a message."""
    shown = [f"{heading!r:.40}" for heading in header[:12]]
    return ", ".join(shown) + (", ..." if len(header) > len(shown) else "")

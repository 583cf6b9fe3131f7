"""What the Census, the states and the drawing tools call the columns of a table of plans."""

import re

from twodelta._matching.ids import ID_NAME


def _pattern(text: str) -> re.Pattern[str]:
    return re.compile(text, re.IGNORECASE | re.DOTALL)


_YEAR = r"[_ ]?\d{0,4}"

IDS = ID_NAME
# Of ids only in a table that has no better heading for them.
UNITS = _pattern(
    rf"(census[_ ]?)?(block|vtd|precinct|unit|node|fips|geography)([_ ]?(id|code|name))?{_YEAR}"
)
DISTRICT = _pattern(r"(district|assignment|label)s?([_ ]?(id|name|number))?")
# Such as CDFP, CD118, SLDUST, District No., CONG_DIST and State House.
KIND_OF_DISTRICT = _pattern(
    r"((new|enacted|proposed|state|us)[_ ]?)?"
    r"(cd|sd|hd|ad|sld[ul]?|cong(ress(ional)?)?|senate|house|assembly|council|ward"
    r"|[hsc]?dist(rict)?)"
    rf"{_YEAR}([_ ]?(dist(rict)?|fp|st|id|n|no\.?|num|number|#))?{_YEAR}|plan"
)
# Those that count or place a node, and so are never a plan unless the caller says so.
CENSUS_DATA = _pattern(
    rf".*(pop|vap|county|tract|aland|awater).*|state(fp)?{_YEAR}|total|persons|votes"
)
# Those too that are no plan beside another column that could be.
OTHER_DATA = _pattern(
    rf"{CENSUS_DATA.pattern}|.*(block|area|name|fips|vote).*"
    rf"|(vtd|place|cousub)(fp|ce|st)?{_YEAR}|lat|lon"
)
R_NAME = _pattern(r"V[0-9]{1,10}")
_NUMBERED_PLAN = _pattern(r"((v|x|plan|draw|sample|step|map|sim)[_. -]?)?[0-9]{1,10}")

# We write it above names of districts that would pass for numbers or for gaps.
LITERAL_NAMES = "label_name"


def matching(pattern: re.Pattern[str], header: list[str]) -> list[int]:
    return [index for index, heading in enumerate(header) if pattern.fullmatch(heading)]


def numbered_plans(header: list[str]) -> list[int]:
    """Headings such as 2010 and 2020 are years, unless other numbers stand beside them."""
    found = matching(_NUMBERED_PLAN, header)
    are_years = all(re.fullmatch(r"(19|20)\d\d", header[index]) for index in found)
    return [] if are_years else found


def is_of_districts(heading: str) -> bool:
    return bool(DISTRICT.fullmatch(heading) or KIND_OF_DISTRICT.fullmatch(heading))


def listed(header: list[str]) -> str:
    """For a message."""
    shown = [f"{heading!r:.40}" for heading in header[:12]]
    return ", ".join(shown) + (", ..." if len(header) > len(shown) else "")

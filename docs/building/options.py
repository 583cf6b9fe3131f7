"""Writes docs/options.md from the signatures: python docs/building/options.py

The page is kept in the repository, so that it can be read without building the site.
"""

import inspect
from collections import defaultdict
from pathlib import Path

import twodelta
from twodelta import gerrychain, plots, scores

PAGE = Path(__file__).parents[1] / "options.md"

# A family's name stands for its calls in a row that has them all.
FAMILIES = {
    "counts": ["co_occurrence", "count_distinct", "count_moves"],
    "charts": ["boxes", "histogram", "scatter", "seats_votes", "trace", "violins"],
    "maps": ["node_map", "plan_map"],
}

TEXT = """\
# Which call takes which option

<!-- Do not edit. Made by: python docs/building/options.py -->

Each row has options and all the functions that take them, from `twodelta` and its modules
`gerrychain`, `scores` and `plots`. The [Python API](api.md) says what each option does, and
has those of methods. Three words stand for several functions each:

{families}

| Options | Taken by |
|---|---|
{rows}
"""


def page() -> str:
    families = [f"- *{name}*: {as_code(calls)}" for name, calls in FAMILIES.items()]
    rows = [f"| {as_code(options)} | {as_cell(calls)} |" for calls, options in groups()]
    return TEXT.format(families="\n".join(families), rows="\n".join(rows))


def groups() -> list[tuple[tuple[str, ...], list[str]]]:
    """Each set of calls, with the options that just those take. The most widely taken are first."""
    parameters = {
        name: inspect.signature(call).parameters
        for module in (twodelta, gerrychain, scores, plots)
        for name in module.__all__
        if inspect.isfunction(call := getattr(module, name))
    }
    options = dict.fromkeys(
        option
        for of_call in parameters.values()
        for option, parameter in of_call.items()
        if parameter.kind is parameter.KEYWORD_ONLY
    )
    grouped = defaultdict(list)
    for option in options:
        grouped[tuple(name for name in parameters if option in parameters[name])].append(option)
    return sorted(grouped.items(), key=lambda group: -len(group[0]))


def as_cell(calls: tuple[str, ...]) -> str:
    whole = [name for name, members in FAMILIES.items() if set(members) <= set(calls)]
    others = [call for call in calls if not any(call in FAMILIES[name] for name in whole)]
    return ", ".join([*others, *(f"*{name}*" for name in whole)])


def as_code(names: list[str]) -> str:
    return ", ".join(f"`{name}`" for name in names)


if __name__ == "__main__":
    PAGE.write_text(page(), "utf-8", newline="\n")

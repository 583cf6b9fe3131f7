"""Write the tables of the README and of docs/performance.md from benchmarks/results.json.

`run.py --publish` does so after it has measured. Each table lies between the lines
`<!-- figures: NAME -->` and `<!-- end -->` of its page.
"""

import json
import re
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).parents[1]
RESULTS = ROOT / "benchmarks" / "results.json"
PAGES = ROOT / "README.md", ROOT / "docs" / "performance.md"

# The stems of the files that the published run is given.
CHAINS = {
    "Virginia": "VA_congress_100k",
    "Michigan": "MI_house_100k",
    "North Carolina": "NC_congress_100k",
}
TUNED = {name: CHAINS[name] for name in ("Virginia", "Michigan")}
NOT_TUNED = {
    "North Carolina": CHAINS["North Carolina"],
    "Michigan, Congress": "MI_congress_10k",
    "Connecticut": "CT_congress_41",
}


@dataclass(frozen=True)
class Row:
    title: str
    suite: str
    measure: str  # a pattern
    peer: str = ".*"


BEN, GERRYTOOLS = "`binary-ensemble`", "`gerrytools`"
WRITE_LIST = Row("Record plans given as lists", "codec", "twodelta: write list")
WRITE_ARRAY = Row("Record our uint16 arrays, against its lists", "codec", "twodelta: write uint16")
FLIPS = Row("Record flips to a bundle, in batches", "flips", r"a flip to a \.bendl")
ITERATE = Row("Read every plan: our arrays, against its lists", "codec", "twodelta: iterate")
RECORD = Row("Record a ReCom step, less the sampler's time", "recording", "recording a ReCom step")
REPORT = Row("Score a whole report", "scoring", r"a report of \d+ scores")
PLANS_SIZE = Row("The plans, against an `.xben`", "archive", "size")
FILE_SIZE = Row("With the graph in both files", "archive", "size with the graph")

SPEEDS = {
    f"Times as fast as {BEN}": [
        WRITE_LIST,
        WRITE_ARRAY,
        FLIPS,
        ITERATE,
        Row("Open a file and look up one plan", "lookup", "first lookup"),
        Row("Import JSON Lines", "jsonl", "JSON Lines in"),
        Row("Read our archive, against its `.xben`", "archive", "iterate", "binary-ensemble"),
    ],
    f"Times as fast as {GERRYTOOLS}": [RECORD, REPORT],
    "Times as fast as libbz2": [Row("Compress JSON Lines", "bzip2", "bzip2, one thread")],
    "Times as long as plain NumPy, which checks nothing": [
        Row("Score one plan: a tally, cut edges and splits", "one_plan", "an array")
    ],
}
HEADLINES = {
    f"Times as fast as {BEN}": [WRITE_LIST, WRITE_ARRAY, FLIPS, ITERATE],
    f"Times as fast as {GERRYTOOLS}": [RECORD, REPORT],
}
FLIPS_SIZE = Row("A million flips, against our bundle", "flips", r"size of a flip in a \.tda")


def number(value: float) -> str:
    """Two digits, or all those before the point: runs differ by more than that."""
    return f"{value:,.0f}" if value >= 9.95 else f"{value:#.2g}"


def line(*cells: str) -> str:
    return f"| {' | '.join(cells)} |"


class Figures:
    def __init__(self, text: str) -> None:
        found = json.loads(text)
        self._machine, self._results = found["machine"], found["results"]

    def _find(self, row: Row, workload: str, field: str = "ratio") -> float:
        [found] = [
            each[field]
            for each in self._results
            if (each["suite"], each["workload"]) == (row.suite, workload)
            and re.fullmatch(row.measure, each["measure"])
            and re.fullmatch(row.peer, each["peer_name"])
        ]
        return found

    def _cells(self, row: Row, chains: dict[str, str]) -> list[str]:
        return [number(self._find(row, workload)) for workload in chains.values()]

    def _table(self, groups: dict[str, list[Row]], chains: dict[str, str]) -> list[str]:
        lines = [line("", *chains), "|---|" + "--:|" * len(chains)]
        for title, rows in groups.items():
            lines.append(line(f"**{title}**", *[""] * len(chains)))
            lines += [line(row.title, *self._cells(row, chains)) for row in rows]
        return lines

    def _range(self, row: Row, chains: dict[str, str]) -> str:
        ratios = [self._find(row, workload) for workload in chains.values()]
        return f"{number(min(ratios))} to {number(max(ratios))}"

    def machine(self) -> list[str]:
        about = dict(self._machine)
        cores, processor, simd = (about.pop(key) for key in ("cores", "processor", "simd"))
        software = [about.pop("system"), *(f"{name} {value}" for name, value in about.items())]
        return [f"The run had {cores} cores ({processor}, {simd}), with {', '.join(software)}."]

    def speeds(self) -> list[str]:
        return self._table(SPEEDS, CHAINS)

    def sizes(self) -> list[str]:
        chains = TUNED | NOT_TUNED
        blanks = [""] * (len(chains) - len(CHAINS))
        return [
            *self._table({"Times smaller as an archive": [PLANS_SIZE, FILE_SIZE]}, chains),
            line(FLIPS_SIZE.title, *self._cells(FLIPS_SIZE, CHAINS), *blanks),
        ]

    def headlines(self) -> list[str]:
        return [
            *self._table(HEADLINES, CHAINS),
            "",
            line("Times smaller as our archive", "Chains it was not tuned on", "The two it was"),
            "|---|--:|--:|",
            *(
                line(row.title, self._range(row, NOT_TUNED), self._range(row, TUNED))
                for row in (PLANS_SIZE, FILE_SIZE)
            ),
        ]

    def filled(self, page: str) -> str:
        """The page, with each of its tables as the method of that name gives it."""

        def table(found: re.Match[str]) -> str:
            return "\n".join([found[1], "", *getattr(self, found[2])(), "", "<!-- end -->"])

        return re.sub(r"(<!-- figures: (\w+) -->).*?<!-- end -->", table, page, flags=re.DOTALL)


def publish() -> None:
    figures = Figures(RESULTS.read_text("utf-8"))
    for page in PAGES:
        page.write_text(figures.filled(page.read_text("utf-8")), "utf-8")


if __name__ == "__main__":
    publish()

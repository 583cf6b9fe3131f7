"""Run the benchmark here and in another checkout, turn about, and compare twodelta's own figures.

The other checkout needs its environment first: `make .venv/with-benchmark` there. Any further
arguments go to run.py in both.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

HERE = Path(__file__).resolve().parents[1]
ROW = "{:<24} {:<46} {:>12} {:>12} {:<6} {:>6}"


def suites_of(checkout: Path) -> set[str]:
    return {path.stem for path in (checkout / "benchmarks" / "suites").glob("*.py")}


def figures(python: str, checkout: Path, suite: str, arguments: list[str]) -> dict[tuple, float]:
    """By workload, measure, peer and unit. Every one is a time or a size, so less is better."""
    with tempfile.TemporaryDirectory() as folder:
        results = Path(folder, "results.json")
        command = [python, checkout / "benchmarks" / "run.py", *arguments]
        command += ["--only", suite, "--json", results]
        # Or both might import the same twodelta.
        env = os.environ if checkout == HERE else os.environ | {"PYTHONPATH": ""}
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL, env=env)
        rows = json.loads(results.read_text())["results"]
    return {(r["workload"], r["measure"], r["peer_name"], r["unit"]): r["ours"] for r in rows}


def keep_best(best: dict[tuple, float], new: dict[tuple, float]) -> None:
    for key, value in new.items():
        best[key] = min(value, best.get(key, value))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("other", type=Path, help="a checkout of a release")
    parser.add_argument("--only", nargs="+", metavar="SUITE", help="default: all that both have")
    parser.add_argument("--rounds", type=int, default=2, help="each side counts its best")
    options, arguments = parser.parse_known_args()
    other_python = str(options.other / ".venv" / "bin" / "python")
    for suite in options.only or sorted(suites_of(HERE) & suites_of(options.other)):
        here, there = {}, {}
        for _ in range(options.rounds):
            keep_best(there, figures(other_python, options.other, suite, arguments))
            keep_best(here, figures(sys.executable, HERE, suite, arguments))
        print("\n" + ROW.format(suite.upper(), "", "here", "there", "", "ratio"))
        for key in [key for key in here if key in there]:
            workload, measure, _, unit = key
            cells = f"{here[key]:.4g}", f"{there[key]:.4g}", unit, f"{here[key] / there[key]:.2f}"
            print(ROW.format(workload, measure, *cells), flush=True)


if __name__ == "__main__":
    main()

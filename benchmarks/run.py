"""Measure twodelta beside its peers. Prints a table, and can write the same as JSON."""

import argparse
import dataclasses
import importlib
import importlib.metadata
import json
import os
import platform
import re
import tempfile
from pathlib import Path

import figures
import workloads
from measure import Result

from twodelta import __version__, _core

SUITES = sorted(path.stem for path in (Path(__file__).parent / "suites").glob("*.py"))
PACKAGES = ["numpy", "binary-ensemble", "gerrytools", "pyarrow"]
ROW = "{:<24} {:<38} {:>18} {:>18}  {:<22} {:>7} {:>8} {}"


def arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--ensemble",
        nargs="+",
        action="append",
        default=[],
        type=Path,
        metavar=("FILE", "GRAPH [SHAPES]"),
        help="also measure on this ensemble, with its graph and shapes if they follow; repeatable",
    )
    parser.add_argument(
        "--archive",
        nargs=2,
        action="append",
        default=[],
        type=Path,
        metavar=("FILE", "GRAPH"),
        help="also measure on this ensemble, in the archive suite alone; repeatable",
    )
    parser.add_argument("--only", nargs="+", choices=SUITES, default=SUITES, help="these suites")
    parser.add_argument("--no-generated", action="store_true", help="skip the generated chains")
    parser.add_argument("--quick", action="store_true", help="a tenth of the work; rough figures")
    parser.add_argument("--json", type=Path, metavar="FILE", help="write the results here too")
    parser.add_argument(
        "--publish",
        action="store_true",
        help="replace benchmarks/results.json, and the tables of the README and the manual",
    )
    found = parser.parse_args()
    if any(len(each) > 3 for each in found.ensemble):
        parser.error("--ensemble takes one file, and at most its graph and its shapes")
    if found.publish and found.quick:
        parser.error("--quick is too rough for --publish")
    return found


def machine() -> dict[str, object]:
    cpus = Path("/proc/cpuinfo")
    model = re.search(r"model name\s*: (.*)", cpus.read_text()) if cpus.exists() else None
    installed = {each.name.replace("_", "-"): each for each in importlib.metadata.distributions()}
    return {
        "processor": model[1] if model else platform.processor(),
        "cores": os.cpu_count(),
        "simd": _core.simd(),
        "system": f"{platform.system()} {platform.machine()}",
        "python": platform.python_version(),
        "twodelta": __version__,
    } | {name: installed[name].version for name in PACKAGES if name in installed}


def number(value: float) -> str:
    return f"{value:,.0f}" if value >= 1000 else f"{value:.4g}"


def row(result: Result) -> str:
    ours, peer = (
        "" if value is None else f"{number(value)} {result.unit}"
        for value in (result.ours, result.peer)
    )
    ratio = "" if result.ratio is None else number(result.ratio)
    target = "" if result.target is None else f"{'<=' if result.at_most else '>='}{result.target:g}"
    verdict = {None: "", True: "met", False: "MISSED"}[result.met]
    cells = result.workload, result.measure, ours, peer, result.peer_name, ratio, target, verdict
    return ROW.format(*cells).rstrip()


def save(path: Path, about: dict[str, object], records: list[dict[str, object]]) -> None:
    """As JSON with a line for each result, to five digits."""
    rounded = json.loads(json.dumps(records), parse_float=lambda text: float(f"{float(text):.5g}"))
    lines = ",\n".join(map(json.dumps, rounded))
    path.write_text(f'{{"machine": {json.dumps(about)}, "results": [\n{lines}\n]}}\n')


def main() -> None:
    options, about, records = arguments(), machine(), []
    print(", ".join(f"{name} {value}" for name, value in about.items()))
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        chosen = [
            workloads.given(folder, *files, quick=options.quick) for files in options.ensemble
        ]
        if not options.no_generated:
            chosen += workloads.generated(folder, options.quick)
        archived = [workloads.given(folder, *each, quick=options.quick) for each in options.archive]
        for suite in options.only:
            print(
                "\n" + ROW.format(suite.upper(), "", "twodelta", "peer", "", "ratio", "target", "")
            )
            own = chosen + archived if suite == "archive" else chosen
            for result in importlib.import_module(f"suites.{suite}").run(own, options.quick):
                print(row(result), flush=True)
                derived = {"suite": suite, "ratio": result.ratio, "met": result.met}
                records.append(dataclasses.asdict(result) | derived)
    if options.json:
        save(options.json, about, records)
    if options.publish:
        save(figures.RESULTS, about, records)
        figures.publish()


if __name__ == "__main__":
    main()

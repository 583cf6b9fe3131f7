"""Time twodelta beside another build of it, such as the last release, in one run.

The two take turns on each job of own_jobs.py, so that the machine's slow spells fall on both, and
each counts its best time. A result that differs between them is pointed out.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import workloads

JOBS = Path(__file__).with_name("own_jobs.py")
ROW = "{:<20} {:<36} {:>10} {:>10} {:>6}  {}"


def start(python: str, env: dict[str, str], paths: list[Path]) -> subprocess.Popen:
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    return subprocess.Popen([python, JOBS, *paths], env=env, text=True, **pipes)


def run_job(build: subprocess.Popen, number: int) -> tuple[float, str]:
    print(number, file=build.stdin, flush=True)
    seconds, digest = json.loads(build.stdout.readline())
    return seconds, digest


def compare(title: str, paths: list[Path], options: argparse.Namespace) -> None:
    other_env = os.environ | {"PYTHONPATH": ""}  # or both might import the same twodelta
    with (
        start(sys.executable, dict(os.environ), paths) as this,
        start(options.python, other_env, paths) as other,
    ):
        names = json.loads(this.stdout.readline())
        other.stdout.readline()
        for number, name in enumerate(names):
            if options.only and name not in options.only:
                continue
            turns = [(run_job(this, number), run_job(other, number)) for _ in range(options.rounds)]
            ours, our_digest = min(first for first, _ in turns)
            theirs, their_digest = min(second for _, second in turns)
            cells = f"{1e3 * ours:.1f}", f"{1e3 * theirs:.1f}", f"{ours / theirs:.2f}"
            remark = "" if our_digest == their_digest else "the results differ"
            print(ROW.format(title, name, *cells, remark).rstrip(), flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("python", help="of an environment with the other build and GerryChain")
    parser.add_argument(
        "--ensemble",
        nargs=2,
        action="append",
        default=[],
        type=Path,
        metavar=("FILE", "GRAPH"),
        help="also measure on this ensemble; may be repeated",
    )
    parser.add_argument("--only", nargs="+", metavar="JOB", help="these jobs, by their rows' names")
    parser.add_argument("--no-generated", action="store_true", help="skip the generated chains")
    parser.add_argument("--rounds", type=int, default=9)
    options = parser.parse_args()
    print(ROW.format("", "", "this, ms", "other, ms", "ratio", ""))
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        chosen = [workloads.given(folder, *given, quick=False) for given in options.ensemble]
        if not options.no_generated:
            chosen += workloads.generated(folder, quick=False)
        for workload in chosen:
            compare(workload.name, [workload.path, workload.graph], options)
    compare("", [], options)


if __name__ == "__main__":
    main()

"""Memory and time at the usual size and at ten times that. Needs Linux's /proc.

Each job runs in a process of its own. Its memory is the peak resident size less that of an
interpreter that has imported nothing, so NumPy counts as ours. A chain is a short generated one
played forwards and backwards, which keeps every step a delta.
"""

import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from measure import Result
from workloads import State, write_chain

REPORT = "print(open('/proc/self/status').read().split('VmHWM:')[1].split()[0], seconds)"
PRELUDE = """
import itertools, random, sys, time, twodelta
twodelta.open, twodelta.convert  # so that importing them is not timed
short, path, n = sys.argv[1], sys.argv[2], int(sys.argv[3])
start = time.perf_counter()
"""
JOBS = {
    "write": """
plans = twodelta.load(short)
with twodelta.open(path, "w") as out:
    for plan in itertools.islice(itertools.cycle([*plans, *plans[-2:0:-1]]), n):
        out.write(plan)
""",
    "iterate": "for plan in twodelta.open(path): pass",
    "convert": "twodelta.convert(path, path + '.bendl', overwrite=True)",
}
LOOKUPS = """
plans = twodelta.open(path)
for i in random.Random(0).sample(range(n), 2000):
    plans[i]
"""


def in_process(code: str, *arguments: object) -> tuple[float, float]:
    """Peak megabytes and seconds."""
    command = [sys.executable, "-c", f"{code}\n{REPORT}", *map(str, arguments)]
    kilobytes, seconds = subprocess.check_output(command).split()
    return int(kilobytes) * 1024 / 1e6, float(seconds)


class Lab:
    def __init__(self, folder: Path) -> None:
        self.short, self.path = folder / "short.ben", folder / "long.ben"
        self.interpreter, _ = in_process("seconds = 0")

    def use(self, n_nodes: int, n_districts: int) -> None:
        write_chain(self.short, State(n_nodes), n_districts, min(200, max(3, 10**6 // n_nodes)))

    def measure(self, job: str, n_plans: int) -> tuple[float, float]:
        code = f"{PRELUDE}{job}\nseconds = time.perf_counter() - start"
        megabytes, seconds = in_process(code, self.short, self.path, n_plans)
        return megabytes - self.interpreter, seconds

    def growth(self, name: str, sizes: list[tuple[int, int]], most=None) -> Iterator[Result]:
        times = {job: [] for job in JOBS}
        for n_nodes, n_plans in sizes:
            self.use(n_nodes, 11)
            for job, code in JOBS.items():
                megabytes, seconds = self.measure(code, n_plans)
                times[job].append(seconds)
                where = f"{n_plans:,} x {n_nodes:,}"
                yield Result(where, f"memory to {job}", "MB", megabytes, target=most, at_most=True)
        for job, (usual, larger) in times.items():
            yield Result(name, f"time to {job}", "s", larger, usual, "the usual size", at_most=True)

    def index(self, n_nodes: int, n_districts: int, n_plans: int) -> Result:
        self.use(n_nodes, n_districts)
        self.measure(JOBS["write"], n_plans)
        megabytes, _ = self.measure(LOOKUPS, n_plans)
        where = f"{n_plans:,} x {n_nodes:,}"
        return Result(where, "memory for 2,000 lookups", "MB", megabytes, target=100, at_most=True)


def run(workloads, quick: bool) -> Iterator[Result]:
    if sys.platform != "linux":
        print("Memory is measured only on Linux; skipping it.", file=sys.stderr)
        return
    n = 10**4 if quick else 10**5
    with tempfile.TemporaryDirectory() as name:
        lab = Lab(Path(name))
        yield from lab.growth("10 times the plans", [(2_500, n), (2_500, 10 * n)], most=50)
        yield from lab.growth("10 times the nodes", [(10**5, n // 10), (10**6, n // 10)])
        yield lab.index(2_500, 11, 100 * n)
        yield lab.index(140_000, 8, n)

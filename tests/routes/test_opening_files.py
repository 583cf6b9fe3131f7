"""Each opening is slow on a cluster's file system, so scoring opens a file at most twice."""

import os
import shutil
import sys
from collections import Counter
from pathlib import Path

import pytest
from routes.board import bands, graph, pops, saved, scored_pops

PLANS = bands(6)


@pytest.fixture(scope="module")
def most_openings():
    """Calls a function, and gives its result and the most times that it opened one of the paths."""
    counters = []  # an audit hook cannot be removed, so it idles while this is empty

    def count(event, arguments):
        if counters and event == "open" and isinstance(arguments[0], str | os.PathLike):
            counters[0][Path(arguments[0]).name] += 1

    def most_openings(paths, function):
        counters.append(opened := Counter())
        try:
            result = function()
        finally:
            counters.clear()
        assert all(opened[path] for path in paths)  # or else some way to open is not counted
        return result, max(opened[path] for path in paths)

    sys.addaudithook(count)
    return most_openings


def runs(n_files, container):
    options = {"graph": graph()} if container in ("bendl", "tda") else {}
    if container == "xben":
        options["level"] = 0
    first = saved(f"0.{container}", PLANS, **options)
    return [first, *(shutil.copy(first, f"{i}.{container}") for i in range(1, n_files))]


@pytest.mark.parametrize(("n_files", "burn_in"), [(1, 0), (1, 2), (40, 2)])
def test_score(most_openings, container, n_files, burn_in):
    paths = runs(n_files, container)
    found, most = most_openings(paths, lambda: scored_pops(paths, graph=graph(), burn_in=burn_in))
    assert found == pops(PLANS[burn_in:]) * n_files
    assert most <= 2


@pytest.mark.parametrize("n_files", [1, 40])
def test_the_command(most_openings, command, container, n_files):
    paths = runs(n_files, container)
    arguments = f"score {' '.join(paths)} -s cut-edges --burn-in 1"
    arguments += " --graph graph.json" if container in ("ben", "xben") else ""
    done, most = most_openings(paths, lambda: command(arguments))
    assert len(done.out.splitlines()) == 1 + 5 * n_files
    assert most <= 2

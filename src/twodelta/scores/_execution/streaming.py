"""A job's rows passed on a block at a time, so that memory stays flat."""

import contextlib
from itertools import chain

import numpy as np

from twodelta.scores._execution.job import Job, Report
from twodelta.scores._execution.references import Standing, comparable
from twodelta.scores._results import flat as _flat
from twodelta.scores._results.export import Write
from twodelta.scores._results.saving import Saver
from twodelta.scores._results.table import indices


def stream(
    job: Job, write: Write | None, saver: Saver | None, report: Report
) -> dict[tuple[str, str], Standing]:
    """Returns where each (reference, score) stands. The job's scores are the built-in ones."""
    job.survey()  # the columns cannot change once a row is out
    districts, parts = job.districts(), job.parts()
    first_rows = np.array([part.row for part in parts])
    n_rows = sum(len(part.wanted) for part in parts)
    standings = {
        (reference, name): Standing(comparable(values, block.is_present)[0, ...])
        for reference, (_, block) in job.references().items()
        for name, values in block.values.items()
    }
    with contextlib.closing(job.results(lambda row, block: (row, block))) as results:
        for row, block in chain(results, [] if n_rows else [(0, job.empty_block())]):
            rows = np.arange(row, row + len(block.samples))
            if saver:
                saver.add(block.values, districts)
            if write:
                runs = {"run": first_rows.searchsorted(rows, "right") - 1}
                leading = (runs if len(parts) > 1 else {}) | {"sample": indices(block.samples)}
                write(_flat.flatten(block.values, districts, leading))
            for (_, name), standing in standings.items():
                standing.add(comparable(block.values[name], block.is_present))
            report(row + len(rows), n_rows)
    return standings

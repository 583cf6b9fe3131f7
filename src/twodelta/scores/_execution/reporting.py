"""All that the score command makes of a scan: rows or a summary, and columns in the source."""

import contextlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import IO, NamedTuple

from twodelta.scores._execution.summarizing import OpenScan, summary_of
from twodelta.scores._results import replacing, table_writing
from twodelta.scores._results.analysis import Analysis
from twodelta.scores._results.ensemble_summary import EnsembleSummary, require_room_for_diagnostics
from twodelta.scores._results.forms import form_of
from twodelta.scores._results.listing import describe_standing
from twodelta.scores._results.passes.scan import Scan, Tap
from twodelta.scores._results.saving import ColumnSaver
from twodelta.scores._results.summary import ScoreSummary


@dataclass(frozen=True, kw_only=True)
class Request:
    """With no `summarise`, it is for rows, which `format`, `long` and `by_name` set out."""

    summarise: Callable[[EnsembleSummary], ScoreSummary] | None
    holds_all_rows: bool  # to summarise them
    target: str | None  # the path that the result will have, if it is not printed
    format: str
    long: bool
    by_name: bool
    saves_columns: bool
    overwrite: bool


class Report(NamedTuple):
    """`standings` come with rows that were scored. They go by reference and score, and are None for
    a score of regions."""

    summary: ScoreSummary | None
    standings: dict[tuple[str, str], str | None]
    saved_columns: list[str]


def report_on(
    opening: contextlib.AbstractContextManager[OpenScan], request: Request, file: IO[bytes] | None
) -> Report:
    """Any rows go to the file. They and the saved columns share the first pass."""
    summary, standings, saver = None, {}, None
    with contextlib.ExitStack() as files:
        opened = files.enter_context(opening)
        scan, job = opened.scan, opened.job
        if job is None and request.target is not None:
            # It may be among the table's inputs, which are no longer known.
            replacing.require_table(request.target, scan.blank.values)
        if job is not None and request.saves_columns:
            definitions = scan.blank.provenance.scores
            saver = ColumnSaver(job.origin, definitions, overwrite=request.overwrite)
        taps = [] if saver is None else [saver.tap_for(scan.blank)]
        if request.holds_all_rows:
            require_room_for_diagnostics(scan.blank, scan.most_rows)
        if request.summarise is not None:
            summary = request.summarise(summary_of(opened, files, taps))
        else:
            if job is None and request.target is None:
                scan.reduce([])  # what is printed cannot be taken back if a checksum fails
            if file is not None:
                long, by_name = request.long, request.by_name
                form = form_of(scan.blank, scan.references, long=long, by_name=by_name)
                taps.append(files.enter_context(table_writing.writing(file, request.format, form)))
            standings = _standings(scan, [] if job is None else list(scan.blank.values), taps)
    return Report(summary, standings, [] if saver is None else saver.finish())


def _standings(
    scan: Scan, names: list[str], taps: Sequence[Tap]
) -> dict[tuple[str, str], str | None]:
    analysis = Analysis(scan)
    analysis.survey(compared=names, taps=taps)
    return {
        (key, name): describe_standing(analysis, name, key)
        for key in scan.references
        for name in names
    }

"""scores.summarize, and the steps of it that the command takes too."""

import contextlib
import io
import weakref
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import IO, Any, NamedTuple

from numpy.typing import ArrayLike

from twodelta._ensemble.door import sources_in
from twodelta._formats.options import ReadOptions
from twodelta._io import PathOrFile
from twodelta._io.progress import progress_bar
from twodelta._io.replace import write_whole
from twodelta._matching.selection import Select
from twodelta._runtime.options import advising_own_options
from twodelta.errors import OptionError
from twodelta.scores._custom import OfPlans, OfTallies
from twodelta.scores._engine.formulas import Score
from twodelta.scores._engine.scorer import check_scores
from twodelta.scores._execution.chosen import Choice
from twodelta.scores._execution.cluster import Cluster
from twodelta.scores._execution.job import Scoring, ScoringJob, scoring_job
from twodelta.scores._execution.naming import scores_meant
from twodelta.scores._execution.reducing import ClusterPasses
from twodelta.scores._execution.scanning import scan_of
from twodelta.scores._results import replacing, reports, table_writing
from twodelta.scores._results.analysis import Analysis
from twodelta.scores._results.conditions import Conditions, Spelling
from twodelta.scores._results.ensemble_summary import EnsembleSummary
from twodelta.scores._results.forms import WideForm
from twodelta.scores._results.joining import scan_of_tables
from twodelta.scores._results.passes.columns import Ranked
from twodelta.scores._results.passes.keeping import SpooledRows
from twodelta.scores._results.passes.scan import Batches, Scan, Tap
from twodelta.scores._results.provenance import score_without_folders
from twodelta.scores._results.table import Table

Where = str | Callable[[Table], ArrayLike]


@advising_own_options
def summarize(
    source: object,
    scores: Mapping[str, Score] | Sequence[str] | None = None,
    *,
    where: Where | Sequence[Where] | None = None,
    save: PathOrFile | None = None,
    workers: int = 1,
    districts: Iterable[int] | None = None,
    references: Mapping[str, object] | None = None,
    fill: Mapping[str, object] | None = None,
    select: Select = None,
    client: object = None,
    burn_in: int | None = None,
    thin: int | None = None,
    weights: bool | ArrayLike | None = True,
    shapes: object = None,
    crs: object = None,
    format: str | None = None,
    graph: object = None,
    node_order: str | None = None,
    key: str | Sequence[str] | None = None,
    id_column: str | None = None,
    district_column: str | None = None,
    unassigned: int | None = None,
    recover: bool = False,
    progress: bool = False,
) -> EnsembleSummary:
    """Return the statistics that `twodelta.score` and its table would give, and hold no rows.

    `source` is as for `score`, or else one or more saved .parquet tables. Those need no `scores`,
    but a list of names picks among theirs. They take `burn_in`, `thin`, `client`, `weights=False`
    and `references={}`, and none of the options for reading plans.

    Options:
        where: conditions that a sample has to meet. Each is text such as "cuts < 600", or a
            function as for `Table.where`, which gets a batch of the rows at a time.
        save: a .parquet or .csv to write the rows to meanwhile, as `Table.save` would.
        client: a Dask client. Its workers send back sums and counts, and rows only for `save`.
        progress: True for a bar, now and whenever the summary has to read the sources again.
        The others: as for `twodelta.score`.
    """
    conditions = Conditions(
        where if isinstance(where, list | tuple) else [where] * (where is not None)
    )
    choice = Choice.parse(burn_in, thin, select, weights, workers, client)
    sources = sources_in(source)
    if reports.are_saved_tables(sources):
        of_plans = {
            "districts": districts,
            "references": references or None,
            "fill": fill,
            "select": select,
            "weights": None if isinstance(choice.weights, bool) else weights,
            "shapes": shapes,
            "crs": crs,
            "format": format,
            "graph": graph,
            "node_order": node_order,
            "key": key,
            "id_column": id_column,
            "district_column": district_column,
            "unassigned": unassigned,
            "recover": recover or None,
        }
        for name, value in of_plans.items():
            if value is not None:
                raise OptionError(
                    f"{name} does not apply to saved tables.",
                    remedy="Score the plans again, or choose rows with `where=`.",
                )
        opening = tables_to_scan(sources, scores, conditions, choice, references=references is None)
    elif not isinstance(scores, Mapping):
        raise TypeError(
            "scores maps names to scores, such as {'cuts': scores.CutEdges()}. Only saved tables, "
            "given as a path or a list of paths, need none."
        )
    else:
        check_scores(scores)
        scoring = Scoring.parse(scores, districts, references, fill, shapes, crs)
        reading = ReadOptions.parse(
            format, graph, node_order, key, id_column, district_column, unassigned, recover, crs=crs
        )
        opening = plans_to_scan(source, scores, conditions, scoring, choice, reading)
    with progress_bar(progress), contextlib.ExitStack() as files:
        opened = files.enter_context(opening)
        opened = opened._replace(scan=replace(opened.scan, shows_progress=progress))
        if save is None:
            return summary_of(opened, files)
        inputs = [*sources, graph, shapes, *(references or {}).values()]
        format = replacing.format_of_table(save, inputs, opened.scan.blank.values)

        def write(file: IO[bytes]) -> EnsembleSummary:
            form = WideForm(opened.scan.blank, opened.scan.references)
            with table_writing.writing(file, format, form) as tap:
                return summary_of(opened, files, [tap])

        return write_whole(save, write, overwrite=True)


class OpenScan(NamedTuple):
    """Saved tables have no `job`."""

    scan: Scan
    cluster: Cluster | None
    job: ScoringJob | None
    has_functions: bool  # of the user's, as scores or conditions


@contextlib.contextmanager
def plans_to_scan(
    source: object,
    shown: Mapping[str, Score | Spelling],
    conditions: Conditions,
    scoring: Scoring,
    choice: Choice,
    reading: ReadOptions,
) -> Iterator[OpenScan]:
    """The scores, and any more that the conditions need, get the options of `scoring`."""
    scores_for = None
    if conditions.beyond(shown) or not scoring.scores:
        scores_for = partial(scores_meant, shown, conditions)
    with scoring_job(source, scoring, choice, reading, surveys=True, scores_for=scores_for) as job:
        scan = conditions.applied_to(scan_of(job), list(shown))
        has_own = any(isinstance(each, OfPlans | OfTallies) for each in shown.values())
        scan = replace(scan, batches=partial(_while_open, sources_in(source), scan.batches))
        yield OpenScan(scan, job.cluster, job, has_own or conditions.has_functions)


def _while_open(sources: Sequence[Any], read: Callable[[], Batches]) -> Batches:
    if any(isinstance(each, io.IOBase) and each.closed for each in sources):
        raise OptionError(
            "A file object that was summarised has been closed, and its plans are needed again.",
            remedy="Give its path, or ask for the statistics while it is open.",
        )
    return read()


@contextlib.contextmanager
def tables_to_scan(
    paths: Sequence[Any],
    scores: Mapping[str, Score] | Sequence[str] | None,
    conditions: Conditions,
    choice: Choice,
    *,
    references: bool,
) -> Iterator[OpenScan]:
    """With no `scores`, all that they have."""
    names = [scores] if isinstance(scores, str) else list(scores or ())
    scan = scan_of_tables(
        paths,
        lambda name: not names or name in names or conditions.may_need(name),
        choice.thinning,
        weights=choice.weights is True,
        references=references,
    )
    recorded = scan.blank.provenance.scores
    for name in names:
        if name not in scan.blank.values:
            known = list(scan_of_tables(paths[:1]).blank.values)
            raise KeyError(f"There is no score {name!r} among {known}.")
        wanted = score_without_folders(repr(scores[name])) if isinstance(scores, Mapping) else ""
        if not recorded.get(name, "").startswith(wanted):
            raise OptionError(
                f"The saved score {name!r} is {recorded.get(name, 'not on record')}, not {wanted}.",
                remedy="Score the plans again, or leave out the scores to use those saved.",
            )
    cluster = None if choice.client is None else Cluster(choice.client)
    scan = conditions.applied_to(scan, names or list(scan.blank.values))
    yield OpenScan(scan, cluster, None, conditions.has_functions)


def summary_of(
    opened: OpenScan, files: contextlib.ExitStack, taps: Sequence[Tap] = ()
) -> EnsembleSummary:
    """Makes the first pass, which the taps see. It takes over the files that it still needs."""
    scan, cluster, job, may_change = opened
    spool = SpooledRows(scan)
    if cluster is not None and scan.split is not None:
        scan = replace(scan, elsewhere=ClusterPasses(scan, cluster))
    else:
        scan = replace(scan, batches=spool.batches, split=None)
    analysis, names = Analysis(scan, may_change=may_change), list(scan.blank.values)
    analysis.survey(map(Ranked, names), names, taps)
    if job is not None and not spool.is_whole:
        for source in job.samples.sources:
            source.let_go(())  # Windows could not delete or replace a file that is open
        weakref.finalize(analysis, files.pop_all().close)
    return EnsembleSummary(analysis)

"""One call's sources, scores and workers, all checked before any sample is scored."""

import contextlib
from collections.abc import Callable, Collection, Generator, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, NamedTuple, Self, TypeVar

from twodelta._ensemble.given_shapes import given_shapes, measurable
from twodelta._ensemble.references import (
    Reference,
    is_on_own_units,
    on_other_units_error,
    reference_plans,
)
from twodelta._ensemble.runs import Runs
from twodelta._ensemble.saved_scores import is_own_graph
from twodelta._formats.opening import is_file
from twodelta._formats.options import ReadOptions
from twodelta._frames.memory import Labels
from twodelta._graph.dual import DualGraph
from twodelta._io.location import FileVersion
from twodelta._matching.shape_order import refuse_scattered_on
from twodelta._model.annotations import Annotations
from twodelta._model.shapes import NodeShapes
from twodelta._runtime.options import as_mapping
from twodelta._version import __version__
from twodelta.scores._custom import OfPlans
from twodelta.scores._engine.formulas import MeasureList, Score
from twodelta.scores._engine.scorer import (
    NO_ROOM,
    Room,
    ScoreBatch,
    ScoredLabels,
    Scorer,
    check_size,
)
from twodelta.scores._execution import threads
from twodelta.scores._execution.chosen import (
    Choice,
    ChosenSamples,
    parse_districts,
    runs_to_score,
)
from twodelta.scores._execution.cluster import Cluster
from twodelta.scores._execution.likeness import OnUnits, PeopleOfSamples
from twodelta.scores._execution.references import (
    OwnUnits,
    ReferencePlan,
    check_reference,
    plan_to_compare_with,
    to_score,
)
from twodelta.scores._execution.reusing import BoundScores, Reuse
from twodelta.scores._execution.stored_columns import ChosenColumns, computed_among
from twodelta.scores._execution.tracking import Portion, score_portions
from twodelta.scores._population import refuse_unused_seats
from twodelta.scores._results.data import ScoreData
from twodelta.scores._results.graph_marks import marks_of
from twodelta.scores._results.layout import ScoreLayout
from twodelta.scores._results.origin import Origin
from twodelta.scores._results.provenance import Provenance, options_for_the_record
from twodelta.scores._results.same_plans import record_of

T = TypeVar("T")


@dataclass(frozen=True, kw_only=True)
class Scoring:
    """The scores, and what they are given beside the plans."""

    scores: Mapping[str, Score]
    districts: Labels | None = None
    references: Mapping[str, object] | None = None  # None for those that the sources store
    fill: Mapping[str, object] = field(default_factory=dict)
    shapes: object = None
    crs: object = None

    @classmethod
    def parse(
        cls,
        scores: Mapping[str, Score],
        districts: Iterable[int] | None,
        references: Mapping[str, object] | None,
        fill: Mapping[str, object] | None,
        shapes: object,
        crs: object,
    ) -> Self:
        return cls(
            scores=scores,
            districts=None if districts is None else parse_districts(districts),
            references=None if references is None else as_mapping("references", references),
            fill=as_mapping("fill", fill),
            shapes=shapes,
            crs=crs,
        )


@contextlib.contextmanager
def scoring_job(
    source: object,
    scoring: Scoring,
    choice: Choice,
    reading: ReadOptions,
    *,
    surveys: bool,
    scores_for: Callable[[Runs], Mapping[str, Score]] | None = None,
) -> Iterator["ScoringJob"]:
    """A job that `surveys` knows all its labels before it scores a sample, and so can stream.

    `scores_for` gives the scores, where those depend on what the sources store.
    """
    needs = ["references"] * (scoring.references is None) + ["labels"] * surveys
    if scores_for or computed_among(scoring.scores).keys() != scoring.scores.keys():
        needs.append("columns")
    if reading.threads != choice.workers:
        reading = replace(reading, threads=choice.workers)
    prepared = None
    if isinstance(source, Iterator) and not is_file(source) and reading.graph is not None:
        # A sampler is not started until the scores are known to be sound.
        header = Annotations(graph=reading.graph, unassigned=reading.unassigned)
        prepared = prepare(header, scoring, reading)
    with runs_to_score(source, reading, choice, needs, streams=surveys) as (runs, cluster):
        if scores_for:
            scoring = replace(scoring, scores=scores_for(runs))
        # Nor is a long text file read to its end.
        prepared = prepared or prepare(runs.header, scoring, runs.options, runs)
        origin = _origin_of(runs, prepared, reading) if choice.keeps_all else None
        samples = ChosenSamples(runs, choice, scoring.districts)
        job = ScoringJob(samples, prepared, cluster, scoring, reading, origin)
        if surveys:
            job.samples.survey()
        yield job


class _Prepared(NamedTuple):
    """`references` gives the caller's, labelled once the plans' names are all known. `shapes` are
    those that a score measures, before any projection."""

    scorer: Scorer
    references: Callable[[Annotations], dict[str, ReferencePlan]]
    shapes: NodeShapes | None
    graph_marks: dict[str, Any]
    names_plans: bool


def _origin_of(runs: Runs, prepared: _Prepared, reading: ReadOptions) -> Origin | None:
    """Before a source that has to be mapped gives way to its copy."""
    source, *others = runs.sources
    if others or source.file.path is None or "columns" not in source.file.holds:
        return None
    source.put_aside()
    if isinstance(source.plans, FileVersion):  # on a cluster, of one that is being written
        return None
    graph, shapes, foreign = runs.header.graph, prepared.shapes, None
    with source.store() as store:
        own = store.annotations
        if graph is not None and not is_own_graph(graph, store, is_given=reading.graph is not None):
            foreign = "graph"
        elif reading.key not in ((), ("id",)) and source.order is not None and own.graph:
            foreign = "graph"  # its own, but joined to itself on another column
        elif runs.header.unassigned != own.unassigned:
            foreign = "unassigned"
        elif shapes is not None and own.shapes is not None and shapes is not runs.header.shapes:
            foreign = None if shapes.are_same_as(own.shapes) else "shapes"
        return Origin.of(store, foreign, uses_shapes=shapes is not None)


class ScoringJob:
    """`origin` is the file that its scores could be saved in."""

    def __init__(
        self,
        samples: ChosenSamples,
        prepared: _Prepared,
        cluster: Cluster | None,
        scoring: Scoring,
        reading: ReadOptions,
        origin: Origin | None = None,
    ) -> None:
        self.samples, self.scorer, self.origin = samples, prepared.scorer, origin
        self.cluster, self._scoring, self._reading = cluster, scoring, reading
        self._graph_marks = prepared.graph_marks
        self.samples.within_runs()  # which refuses rows that make no table
        self.columns = ChosenColumns(scoring.scores, samples)
        header, is_stored = self.samples.header, scoring.references is None
        self._references = to_score(header, header) if is_stored else prepared.references(header)
        for name, reference in self._references.items():
            check_reference(name, reference, samples.sources)
        others = self._references or prepared.names_plans or prepared.shapes is not None
        self.reads_only_plans = not others  # and the graph's columns, which never change
        refuse_unused_seats(scoring.scores, self._labels_of_all_plans)

    def _labels_of_all_plans(self) -> Iterator[ScoredLabels]:
        """First those that need no survey."""
        labels = self.labels()
        yield labels
        yield from (each.labels_beside(labels) for each in self._references.values())
        if self.samples.survey():
            yield self.labels()

    def labels(self) -> ScoredLabels:
        labels = self.samples.labels()
        check_size(self.samples.n_nodes, len(labels.districts), self.scorer.most_regions)
        return labels

    def layout(self) -> ScoreLayout:
        labels = self.labels()
        return ScoreLayout(labels.districts, labels.names, self.scorer.regions())

    def provenance(self) -> Provenance:
        samples, scoring, reading = self.samples, self._scoring, self._reading
        place_of = {source: index for index, source in enumerate(samples.sources)}
        options = {
            "format": reading.format,
            "graph": reading.graph_name,
            "node_order": reading.node_order,
            "key": reading.key[0] if len(reading.key) == 1 else reading.key,
            "id_column": reading.id_column,
            "district_column": reading.district_column,
            "unassigned": reading.unassigned,
            "recover": reading.recover,
            "fill": scoring.fill,
            "references": scoring.references,
            "shapes": scoring.shapes,
            "crs": scoring.crs.to_string() if hasattr(scoring.crs, "to_string") else scoring.crs,
        }
        return Provenance(
            version=__version__,
            sources=list(map(record_of, samples.sources)),
            source_of_run=[place_of[run.source] for run in samples.chosen.runs],
            start_of_run=[run.extent.start for run in samples.chosen.runs],
            options=options_for_the_record(options) | samples.weights_for_the_record(),
            selection=samples.choice.for_the_record(),
            scores={
                name: self.scorer.definitions.get(name, repr(score))
                for name, score in scoring.scores.items()
            },
            graph={"nodes": samples.n_nodes} | self._graph_marks,
            unassigned=samples.header.unassigned,
            pooling=samples.pooling()._asdict(),
        ).without_folders()

    def empty_batch(self) -> ScoreBatch:
        engine = self.scorer.engine(self.samples.n_nodes, self.labels())
        batch = self.scorer.batch(engine, range(0))
        self.scorer.keep(engine)
        return self._with_columns(0, batch)

    def first_batch(self) -> ScoreBatch:
        """Of the first sample alone. It takes one to learn what a user's function gives."""
        source, parts = self.samples.portions()[0]
        portions = [Portion(source, [parts[0][:1]])]
        [batch] = self._results(self.scorer, self._with_columns, portions=portions)
        return batch

    def _with_columns(self, first_row: int, batch: ScoreBatch) -> ScoreBatch:
        values = self.columns.beside(batch.values, first_row, len(batch.samples))
        return batch._replace(values=values)

    def references(self) -> dict[str, ScoreData]:
        header, shape = self.samples.header, (self.samples.n_rows, self.samples.n_nodes)
        batches = partial(self._results, deliver=lambda _, batch: batch)
        with_gaps = None if header.unassigned is None else batches
        people = PeopleOfSamples(header.graph, self._scoring.fill, shape, with_gaps)
        return {
            name: self.columns.beside_reference(each.scored(self.scorer, self.labels(), people))
            for name, each in self._references.items()
        }

    def results(
        self, deliver: Callable[[int, ScoreBatch], T], room: Room = NO_ROOM
    ) -> Generator[T, None, None]:
        """What `deliver(first row, batch)` returns, for the samples once each and as they are
        stored. Workers may call it out of order."""
        return self._results(
            self.scorer, lambda row, batch: deliver(row, self._with_columns(row, batch)), room
        )

    def _results(
        self,
        scorer: Scorer,
        deliver: Callable[[int, ScoreBatch], T],
        room: Room = NO_ROOM,
        portions: list[Portion] | None = None,
    ) -> Generator[T, None, None]:
        labels, samples = self.labels(), self.samples
        n_nodes, workers = samples.n_nodes, samples.choice.workers
        portions = portions or samples.portions()
        if workers > 1:
            yield from threads.spread(scorer, n_nodes, labels, portions, deliver, workers, room)
        elif self.cluster:
            yield from threads.delivered(self.cluster.batches(scorer, portions, labels), deliver)
        else:
            batches = score_portions(scorer, n_nodes, portions, labels, room)
            yield from threads.delivered(batches, deliver)


def prepare(
    header: Annotations, scoring: Scoring, reading: ReadOptions, runs: Runs | None = None
) -> _Prepared:
    given, crs = scoring.references or {}, scoring.crs
    apart = {
        name: OwnUnits(name, each, reading, crs)
        for name, each in given.items()
        if isinstance(each, Reference) and is_on_own_units(each)
    }
    fill = _fill_for(header.graph, scoring.fill, apart.values())
    alike = {name: each for name, each in given.items() if name not in apart}
    found = reference_plans(alike, reading, header, fill) if alike else Annotations()

    def find_reference(plan: object) -> tuple[Labels, int | None]:
        if isinstance(plan, str) and plan in apart:
            raise on_other_units_error(plan)
        if isinstance(plan, str) and plan in alike:
            return found.references[plan], header.unassigned
        return plan_to_compare_with(plan, reading, header, fill)

    shapes: NodeShapes | None = None

    def check_order_on(shapes: NodeShapes) -> None:
        if runs is not None:
            runs.check_order_on(shapes)
        for name, plan in found.references.items():
            own = alike[name]
            order = own.node_order if isinstance(own, Reference) else reading.node_order
            what = f"the reference {name!r}"
            refuse_scattered_on(shapes, what, plan, header.unassigned, header.graph, order)

    def find_shapes() -> NodeShapes | None:
        nonlocal shapes
        shapes = header.shapes
        if scoring.shapes is not None:
            shapes = given_shapes(scoring.shapes, reading.beside(header), crs)
        if shapes is None:
            return None
        check_order_on(shapes)
        return measurable(shapes, crs)

    graph, scores = header.graph, computed_among(scoring.scores)
    has_other_shapes = scoring.shapes is not None or (graph and header.shapes is not graph.shapes)
    recent = None if graph is None or apart or has_other_shapes else graph.bound_scores
    reuse: Reuse[BoundScores] = Reuse(recent, scores, (fill, crs, reading.key), find_reference)
    on_own_units: dict[str, ReferencePlan] = {}
    if (bound := reuse.find()) is None:
        measures = MeasureList(
            graph, fill, reuse.find_reference, find_shapes, crs, ids=header.ids, key=reading.key
        )
        theirs = OnUnits(graph, measures, Scorer(scores, measures))
        for name, units in apart.items():
            on_own_units[name] = units.plan(scores, scoring.fill, header, theirs)
        marks = marks_of(
            None if graph is None else measures.columns,
            shapes,
            goes_by_order=any(isinstance(each, OfPlans) for each in scores.values()),
        )
        bound = BoundScores(
            theirs.scorer, marks, shapes, measures.shapes_in_use(), reuse.names_plans
        )
        reuse.keep(bound)
    elif bound.shapes is not None and bound.flat_shapes is not None:
        check_order_on(bound.shapes)
        bound.flat_shapes.warn_of_notes()

    def references(plans: Annotations) -> dict[str, ReferencePlan]:
        both = to_score(found, plans) | on_own_units
        return {name: both[name] for name in given}

    return _Prepared(bound.scorer, references, bound.shapes, bound.graph_marks, bound.names_plans)


def _fill_for(
    graph: DualGraph | None, fill: Mapping[str, object], apart: Collection[OwnUnits]
) -> dict[str, object]:
    """Without what is meant only for the graph of a reference."""
    known = () if graph is None or not fill else graph.columns + graph.edge_columns
    return {
        name: value
        for name, value in fill.items()
        if name in known or not any(units.has_column(name) for units in apart)
    }

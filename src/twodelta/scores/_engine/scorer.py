"""Named scores bound to a graph, which turn changes into batches of results."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import chain
from types import MappingProxyType
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from twodelta._frames.memory import Labels
from twodelta._graph.recent import Recent
from twodelta._model.samples import Numbers
from twodelta._model.shapes import require_one_each
from twodelta.errors import OptionError, TooLargeError
from twodelta.scores._engine.changes import ChangeTracker
from twodelta.scores._engine.engine import Engine
from twodelta.scores._engine.formulas import LABELS, UPDATES, MeasureList, Score, Values, formula_of

_BATCH_ROWS = 1 << 12
_ROWS_WORTH_A_BATCH = 64  # its first plan updates every district
_BYTES_PER_FUNCTION = 1 << 19  # of measures, if all were written out for every sample
_MOST_BYTES = 1 << 24
_MAX_DISTRICTS_BY_NODES = 1 << 33
_MAX_DISTRICTS_BY_REGIONS = 1 << 28
_MOST_DISTRICTS_KEPT = 1 << 10  # an engine has a bit for each of them and each node
_TYPES = {"b": np.bool_, "i": np.int64, "u": np.int64, "f": np.float64}


@dataclass(frozen=True)
class ScoredLabels:
    """Those of the districts, which get a column each, and the one that means no district."""

    districts: Labels
    unassigned: int | None
    names: list[Any] | None = None  # what label i stands for

    def tracked(self) -> Labels:
        """Unassigned nodes are followed as one more district, which is shown nowhere."""
        if self.unassigned is None:
            return self.districts
        return np.append(self.districts, np.uint16(self.unassigned))


class Segment(NamedTuple):
    """Changes that can be scored apart from any others, and the samples to score among them.

    The first piece sets up the whole plan before `sample`.
    """

    pieces: Iterable[bytes]
    sample: int
    wanted: Numbers

    @staticmethod
    def of(tracker: ChangeTracker, wanted: Numbers) -> "Segment":
        def later_pieces() -> Iterator[bytes]:
            while piece := tracker.piece(int(wanted[-1]) + 1):
                yield piece

        return Segment(chain([tracker.restart()], later_pieces()), tracker.sample, wanted)


class ScoreBatch(NamedTuple):
    """The scores of some samples of one source."""

    samples: Numbers
    values: dict[str, Values]
    is_present: Values  # by sample and district


# By name, arrays with a row for each sample, in which the scores of districts are written in place.
Room: TypeAlias = Mapping[str, Values]
NO_ROOM: Room = MappingProxyType({})


def from_row(room: Room, start: int, stop: int | None = None) -> Room:
    return {name: rows[start:stop] for name, rows in room.items()}


class Scorer:
    """Holds arrays and no graph, so that it is cheap to send to another process."""

    def __init__(self, scores: Mapping[str, Score], measures: MeasureList) -> None:
        self._formulas = {name: formula_of(score, measures) for name, score in scores.items()}
        self.definitions = {
            name: repr(score) + self._formulas[name].note for name, score in scores.items()
        }
        self.depend_on_units = [
            name for name, formula in self._formulas.items() if formula.depends_on_units
        ]
        shapes = measures.shapes_in_use()
        self._n_shapes = None if shapes is None else len(shapes)
        self._makers, self._derived = dict(measures.makers), dict(measures.derived)
        self._of_districts, self.most_regions = set(measures.of_districts), measures.most_regions
        self._regions = {
            name: [
                each if isinstance(each, str | int | float) else str(each)
                for each in formula.regions
            ]
            for name, formula in self._formulas.items()
            if formula.regions is not None
        }
        self._spare: Recent[Engine] = Recent(2)  # a reference may have labels of its own

    def regions(self) -> dict[str, list[Any]]:
        """Those of each score that has a value for each, as JSON can hold them."""
        return {name: list(regions) for name, regions in self._regions.items()}

    def most_values(self, n_districts: int) -> int:
        """That a sample's results can have."""
        n_by_region = sum(map(len, self._regions.values()))
        return (1 + len(self._formulas) + n_by_region) * max(1, n_districts)

    def engine(self, n_nodes: int, labels: ScoredLabels) -> Engine:
        check_size(n_nodes, len(labels.districts), self.most_regions)
        if self._n_shapes is not None:
            require_one_each(self._n_shapes, n_nodes)
        if (spare := self._spare.take(_purpose(n_nodes, labels))) is not None:
            spare.labels = labels  # whose names may differ
            return spare
        tracked = labels.tracked()
        measures = [make(n_nodes, len(tracked)) for make in self._makers.values()]
        places = [place for place, index in enumerate(self._makers) if index in self._of_districts]
        return Engine(n_nodes, labels, measures, places)

    def keep(self, engine: Engine) -> None:
        """One that has done its work, for `engine` to give again. Making it outweighs a plan."""
        if len(engine.labels.districts) <= _MOST_DISTRICTS_KEPT:
            engine.stop()
            self._spare.put(_purpose(engine.n_nodes, engine.labels), engine)

    def batches(
        self, engine: Engine, segment: Segment, room: Room = NO_ROOM
    ) -> Iterator[ScoreBatch]:
        engine.start(segment.pieces, segment.sample)
        size = self._rows_in_a_batch(engine)
        for start in range(0, len(segment.wanted), size):
            yield self.batch(
                engine, segment.wanted[start : start + size], from_row(room, start, start + size)
            )

    def _rows_in_a_batch(self, engine: Engine) -> int:
        """Enough to outweigh the calls to NumPy, and no more, so as to stay in the cache."""
        n_functions = 1 + len(self._formulas) + len(self._derived)
        row_bytes = 1 + len(engine.labels.districts) + engine.row_bytes
        n_rows = max(_ROWS_WORTH_A_BATCH, _BYTES_PER_FUNCTION * n_functions // row_bytes)
        return max(1, min(n_rows, _BATCH_ROWS, _MOST_BYTES // row_bytes))

    def batch(self, engine: Engine, samples: Numbers, room: Room = NO_ROOM) -> ScoreBatch:
        updates, measured = engine.take(samples, len(samples))
        known: dict[int, Any] = dict(zip(self._makers, measured, strict=True))
        known |= {UPDATES: updates, LABELS: engine.labels}
        for index, formula in self._derived.items():
            known[index] = formula.of(known)
        values = {}
        for name, formula in self._formulas.items():
            result = formula.of(known)
            if self._of_districts.issuperset(formula.indices):
                out = room[name][: len(samples)] if name in room else None
                values[name] = updates.by_sample(as_score_values(name, result), out)
                continue
            if formula.regions is None:
                _check_shape(name, result, (len(updates.counts), updates.n_districts))
            values[name] = as_score_values(name, updates.for_each_sample(result))
        return ScoreBatch(samples, values, updates.by_sample(updates.is_present))


def _purpose(n_nodes: int, labels: ScoredLabels) -> tuple[int, bytes, int | None]:
    return n_nodes, labels.districts.tobytes(), labels.unassigned


def check_size(n_nodes: int, n_districts: int, n_regions: int = 0) -> None:
    for n, what, limit in (
        (n_nodes, "nodes", _MAX_DISTRICTS_BY_NODES),
        (n_regions, "regions", _MAX_DISTRICTS_BY_REGIONS),
    ):
        if n * n_districts > limit:
            raise TooLargeError(
                f"{n_districts:,} labels times {n:,} {what} is over the limit of "
                f"2^{limit.bit_length() - 1}.",
                remedy="If the labels drift, first match them: twodelta convert --relabel match",
            )


def _check_shape(name: str, result: Values, shape: tuple[int, ...]) -> None:
    if result.shape not in (shape, shape[:1]):
        raise OptionError(
            f"The score {name!r} gave the shape {result.shape} for a batch of {shape[0]:,} "
            f"samples. It must give {shape[:1]}, or {shape} with a value for each district."
        )


def as_score_values(name: str, result: Values) -> Values:
    """Booleans, int64 or float64."""
    if result.dtype.kind not in _TYPES:
        raise TypeError(f"The score {name!r} gave values of type {result.dtype}, not numbers.")
    if result.dtype == np.uint64 and (result >> 63).any():
        raise OptionError(f"The score {name!r} gave an integer that does not fit in int64.")
    return result.astype(_TYPES[result.dtype.kind], copy=False)


def check_scores(scores: object) -> None:
    if not isinstance(scores, Mapping) or not scores:
        raise TypeError("scores maps names to scores, such as {'cuts': scores.CutEdges()}.")
    for name, score in scores.items():
        if not isinstance(name, str) or not name:
            raise TypeError(f"A score's name is text, not {name!r:.60}.")
        if isinstance(score, type):
            raise TypeError(f"The score {name!r} is a class. Call it: {score.__name__}(...).")
        if not isinstance(score, Score):
            raise TypeError(
                f"The score {name!r} is {score!r:.60}, not one of twodelta.scores. "
                "Wrap a function in OfPlans or OfTallies."
            )

"""The samples that a call works on: their sources and runs, their weights and their labels."""

from collections.abc import Callable, Iterable
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from twodelta._frames.labels import to_labels
from twodelta._frames.memory import Labels
from twodelta._model.samples import Numbers, indices, places_of
from twodelta._model.selection import Thinning
from twodelta._model.weights import Weights, as_weights
from twodelta._warn import warn
from twodelta.errors import OptionError, PlanError
from twodelta.scores._engine.labels import ScoredLabels
from twodelta.scores._execution.runs import forward_selection, runs_of
from twodelta.scores._execution.sources import ScoredSource, common_length, districts_among

OnProgress: TypeAlias = Callable[[int, int | None], None]  # work done, and in all


class Choice:
    """A caller's options, checked before any file is opened."""

    def __init__(
        self,
        burn_in: int | None,
        thin: int | None,
        select: object,
        weights: bool | ArrayLike | None,
        districts: Iterable[int] | None = None,
    ) -> None:
        self.thinning = Thinning.of({"burn_in": burn_in, "thin": thin})
        self.selection = forward_selection(select)
        self.keeps_all = self.selection is None and self.thinning.keeps_all
        self.districts = None if districts is None else _as_districts(districts)
        self.uses_stored_weights, self.weights = False, None
        if weights is None or isinstance(weights, bool | np.bool_):
            self.uses_stored_weights = weights is None or bool(weights)
        elif np.ndim(weights) == 0:
            raise OptionError(
                f"weights is True, False, or a number for each sample, not {weights!r:.60}."
            )
        else:
            self.weights = as_weights(weights)

    def for_the_record(self) -> list[dict[str, Any]]:
        steps: list[dict[str, Any]] = []
        if not self.thinning.keeps_all:
            steps.append(self.thinning.as_given())
        if self.selection is not None:
            steps.append({"select": self.selection.describe()})
        return steps


class ChosenSamples:
    """Until `survey`, the labels are taken to be those of each source's first plan."""

    def __init__(self, sources: list[ScoredSource], choice: Choice) -> None:
        self.sources, self.choice = sources, choice
        self.n_nodes = common_length(sources)
        first = next((each for each in sources if each.n_samples), sources[0])
        self._unassigned, self._label_names = first.unassigned, first.label_names
        self.runs = runs_of(sources, choice.thinning, choice.selection)
        self.n_rows = sum(len(run.wanted) for run in self.runs)
        self.weights = (
            self._stored_weights()
            if choice.weights is None
            else self._given_weights(choice.weights)
        )

    def _stored_weights(self) -> Weights | None:
        if all(source.weights is None for source in self.sources):
            return None
        unweighted = [each for each in self.sources if each.weights is None and each.n_samples]
        if unweighted:
            warn(
                f"{unweighted[0].name} has no weights other than 1, and other runs do. "
                "Each of its samples gets the weight 1."
            )
        return np.concatenate(
            [
                np.ones(len(wanted)) if source.weights is None else source.weights[indices(wanted)]
                for source, wanted, _ in self.runs
            ]
        )

    def places(self) -> NDArray[np.int64]:
        """Of the rows, among all the samples of one source after another."""
        sizes = [source.n_samples for source in self.sources]
        return places_of(sizes, self.source_of_run(), [run.wanted for run in self.runs])

    def source_of_run(self) -> list[int]:
        return [index for index, source in enumerate(self.sources) for _ in source.runs]

    def start_of_run(self) -> list[int]:
        return [run.start for source in self.sources for run in source.runs]

    def within_runs(self) -> list[Numbers]:
        """Each run's samples, counted from its own start."""
        return [
            range(each.start - start, each.stop - start, each.step)
            if isinstance(each, range)
            else each - start
            for start, (_, each, _) in zip(self.start_of_run(), self.runs, strict=True)
        ]

    def _given_weights(self, weights: Weights) -> Weights:
        n_samples = sum(source.n_samples for source in self.sources)
        if len(weights) == n_samples:
            return weights[self.places()]
        if len(weights) == self.n_rows:
            return weights
        selected = "" if self.n_rows == n_samples else f", of which {self.n_rows:,} are selected"
        raise PlanError(f"There are {len(weights):,} weights for {n_samples:,} samples{selected}.")

    def weights_for_the_record(self) -> dict[str, str]:
        if self.choice.weights is not None:
            return {"weights": "given"}
        if not self.choice.uses_stored_weights:
            return {"weights": "ignored"}
        return {} if self.weights is None else {"weights": "stored"}

    def survey(self, on_progress: OnProgress | None = None) -> bool:
        """Make the first pass. Returns whether it had still to be made."""
        sources = [source for source in self.sources if not source.is_surveyed]
        n_done, total = 0, sum(source.n_samples for source in sources)

        def report(n_samples: int) -> None:
            nonlocal n_done
            n_done += n_samples
            if on_progress:
                on_progress(n_done, total)

        for source in sources:
            source.survey(report)
        return bool(sources)

    def labels(self) -> ScoredLabels:
        if not self.choice.keeps_all:
            self.survey()  # scoring would not come upon the labels that the selection leaves out
        districts = self.choice.districts
        if districts is None:
            districts = np.unique(np.concatenate([source.labels for source in self.sources]))
        districts = districts_among(districts, self._unassigned)
        if not len(districts) and any(source.n_samples for source in self.sources):
            if self.survey():
                return self.labels()
            if self._unassigned is not None:
                raise PlanError("The plans have no district: all their nodes are unassigned.")
        for source in self.sources:
            others = np.setdiff1d(districts_among(source.labels, self._unassigned), districts)
            if len(others):
                raise PlanError(
                    f"{source.name} has the label {others[0]}, which is not among the districts "
                    "given.",
                    remedy="Add it, or leave out `districts=`.",
                )
        return ScoredLabels(districts, self._unassigned, self._label_names)


def _as_districts(districts: Iterable[int]) -> Labels:
    try:
        return np.unique(to_labels(list(districts)))
    except (PlanError, TypeError):
        raise OptionError(
            f"districts lists labels from 0 to 65535, such as range(1, 14), not {districts!r:.60}."
        ) from None

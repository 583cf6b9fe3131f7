"""The weights of a file that is being written. Either every sample has one, or none has."""

from numpy.typing import ArrayLike

from twodelta._codecs.container import Container
from twodelta._model.columns import Column, ColumnBuilder
from twodelta._model.weights import put_weights
from twodelta._store import containers
from twodelta.errors import PlanError


class WriterWeights:
    """`stored` are those of a resumed file."""

    def __init__(self, file_name: str, container: Container, stored: ColumnBuilder | None) -> None:
        self._file_name, self._container, self._builder = file_name, container, stored

    @property
    def are_kept(self) -> bool:
        return self._builder is not None

    def stage(self, start: int, given: ArrayLike | None, n_samples: int) -> None:
        """Take those of the samples that are about to be written from `start` on."""
        if given is not None and "weights" not in self._container.holds:
            raise PlanError(
                f"{self._file_name} has no place for weights.",
                remedy=containers.advice_for("weights"),
            )
        if start == 0:
            self._builder = None if given is None else ColumnBuilder(is_float=True)
        if (given is None) != (self._builder is None) and n_samples:
            earlier, this = ("have", "has none") if given is None else ("have no", "has one")
            raise PlanError(
                f"The earlier plans of {self._file_name} {earlier} weights, and this {this}.",
                remedy="Give a weight with every plan, or with none.",
            )
        if given is not None and self._builder is not None:
            put_weights(self._builder, start, given, n_samples)

    def between(self, start: int, stop: int) -> Column | None:
        return None if self._builder is None else self._builder.between(start, stop)

"""The labels of a file that is being written: what they stand for, and which node has which."""

from collections.abc import Callable
from typing import Any

from twodelta._codecs.container import Container
from twodelta._model.annotations import Annotations
from twodelta._model.foreign_plans import is_frame, may_name_nodes
from twodelta._model.labels import LabelParser
from twodelta._model.named_plans import PlanJoiner
from twodelta._store import containers
from twodelta.errors import PlanError


class WriterLabels:
    """`known` is what the file holds as its writer begins."""

    def __init__(self, file_name: str, container: Container, known: Annotations) -> None:
        self._file_name, self._container = file_name, container
        self.names, self.unassigned = known.label_names, known.unassigned
        self._joiner = PlanJoiner(known.graph)
        self._staged: list[Any] | None = None
        self._unchanged_parser: LabelParser | None = None
        self.unstored: list[Any] | None = None  # the names, while the file has older ones

    def rename(self, names: list[Any]) -> None:
        """They are stored before any plan that uses a new one."""
        self._require_place(names)
        self.names = self.unstored = list(names)
        self._unchanged_parser = None

    def _require_place(self, names: list[Any]) -> None:
        if "label_names" not in self._container.holds:
            name = next(name for name in reversed(names) if name is not None)
            raise PlanError(
                f"{self._file_name} has no place for text labels such as {name!r}.",
                remedy=f"{containers.advice_for('label_names')} Or give integer labels.",
            )

    def in_node_order(self, plan: object, n_before: int) -> object:
        if not may_name_nodes(plan):
            return plan
        return self._joined(self._joiner.labels_of, plan, n_before)

    def rows_in_node_order(self, rows: object, n_before: int) -> object:
        if not is_frame(rows):
            return rows
        return self._joined(self._joiner.rows_of, rows, n_before)

    def _joined(
        self, join: Callable[[Any, LabelParser], object], given: object, n_before: int
    ) -> object:
        names = self._staged or self.names
        # A parser learns from each plan, so it is dropped once it meets a new name or an error.
        parser, self._unchanged_parser = self._unchanged_parser, None
        if parser is None:
            parser = LabelParser("The plan", self.unassigned)
            if n_before or names is not None:
                parser.go_on_from(names)
        n_named = parser.n_named
        labels = join(given, parser)
        if parser.names and parser.n_named > n_named:
            self._require_place(parser.names)
            self._staged = parser.names
        elif n_before and self._staged is None:
            self._unchanged_parser = parser
        return labels

    def settle(self, is_accepted: bool) -> None:
        """A plan that is refused after all must leave no names behind."""
        if is_accepted and self._staged is not None:
            self.rename(self._staged)
        self._staged = None

"""Which node has which label in a file that is being written, as `_matching` settles it."""

import copy
from collections.abc import Callable
from typing import Any, NoReturn, Self

import numpy as np
from numpy.typing import NDArray

from twodelta._containers.container import Container
from twodelta._frames.memory import N_LABELS, Labels
from twodelta._graph.dual import inverse_of
from twodelta._matching.labels import LabelNames, names_as_text, unnamed_label_error
from twodelta._matching.nodes import Order, match_nodes
from twodelta._matching.plans import PlanMatcher
from twodelta._model.annotations import Annotations
from twodelta._store import containers
from twodelta.errors import PlanError


class WriterLabels:
    """What the plans so far have settled. It never changes: each `after_` call gives a new one, so
    a plan that is refused leaves no name behind.

    The matcher has the graph that the caller gave. `to_stored` is where in that each of the file's
    nodes is, if a resumed file has them in another order.

    Only a bare plan that comes first needs matching. For later ones, the writer reads:

    - `order`: where in a bare plan each of the file's nodes is, unless in its own place.
    - `positions`: the inverse, for moves.
    - `named`: if the file has names, a byte for each label that says whether it may be used.
    """

    n_assets = 0  # that the file has before its first plan; columns leave a place for the names

    def __init__(
        self,
        file_name: str,
        container: Container,
        matcher: PlanMatcher,
        names: LabelNames,
        to_stored: Order | None = None,
    ) -> None:
        self._file_name, self._container, self._to_stored = file_name, container, to_stored
        self.matcher, self.label_names = matcher, names
        self.knows_order = self.knows_positions = False
        self.order: Order | None = None
        self.positions: Order | None = None
        self.names, self.named = names.names, _named_labels(names)
        self.learnt: Annotations | None = None  # the ids and unassigned label that a plan brought

    def after_plan(self, plan: object) -> tuple[Labels, Self]:
        """Its labels in the file's order, and what is settled if it is accepted."""
        return self._after(PlanMatcher.labels_of, plan)

    def after_frame(self, frame: object) -> tuple[Labels, Self]:
        return self._after(PlanMatcher.rows_of, frame)

    def _after(
        self, match: Callable[[PlanMatcher, Any, LabelNames], Labels], given: object
    ) -> tuple[Labels, Self]:
        new = copy.copy(self)
        new.matcher = matcher = copy.copy(self.matcher)
        new.label_names = names = copy.copy(self.label_names)
        plans = match(matcher, given, names)
        if names.names is not self.names:
            self._require_place_for(names.names or [])
            new.names, new.named = names.names, _named_labels(names)
        is_new = names.unassigned != self.label_names.unassigned
        if is_new or matcher.first_ids is not self.matcher.first_ids:
            learnt = Annotations(
                ids=matcher.first_ids, unassigned=names.unassigned if is_new else None
            )
            new.learnt = learnt.only(self._container.holds)
            new.n_assets += len(new.learnt.kinds())
            self._container.check_room_for_columns(new.n_assets)
        is_known = matcher.takes_bare_plans_as_they_are or matcher.order_of_bare_plans is not None
        if is_known and not self.knows_order:
            new.order = self._in_stored_order(matcher.order_of_bare_plans)
            new.positions = None if new.order is None else inverse_of(new.order)
            new.knows_order = new.knows_positions = True
        if self._to_stored is not None and plans.shape[-1] == len(self._to_stored):
            plans = plans.take(self._to_stored, axis=-1)
        return plans, new

    def after_moves(self, latest: Labels, nodes: NDArray[np.int64], labels: Labels) -> Self:
        """For moves that come before any bare plan. So few nodes cannot vouch for a later one."""
        plan = latest if self._to_stored is None else latest[inverse_of(self._to_stored)]
        plan[nodes] = labels
        matcher, new = copy.copy(self.matcher), copy.copy(self)
        matcher.in_graph_order(plan, self.label_names.unassigned)
        order = self._in_stored_order(matcher.order_of_bare_plans)
        new.positions, new.knows_positions = None if order is None else inverse_of(order), True
        return new

    def as_bare(self, stored: Labels) -> Labels:
        """A plan of the file, in the order in which the caller gives bare plans."""
        plan = stored.copy() if self._to_stored is None else stored[inverse_of(self._to_stored)]
        nodes = self.matcher.nodes
        if nodes is None or nodes.node_order != "sorted":
            return plan
        return plan[inverse_of(match_nodes(nodes, self._file_name, None, plan))]

    def order_of(self, partition: object, plan: Labels) -> Order:
        """Where each of the file's nodes is in the Partition that has just given this plan."""
        order = self.matcher.order_of_partition(partition, plan, self.label_names.unassigned)
        return order if self._to_stored is None else order[self._to_stored]

    def refuse_unnamed(self, labels: Labels) -> NoReturn:
        is_named = np.frombuffer(self.named or b"", bool)
        error = unnamed_label_error(int(labels[~is_named[labels]].min()))
        raise PlanError(error.problem, remedy=error.advice)

    def _in_stored_order(self, order: Order | None) -> Order | None:
        if order is None or self._to_stored is None:
            return self._to_stored if order is None else order
        return order[self._to_stored]

    def _require_place_for(self, names: list[Any]) -> None:
        if "label_names" not in self._container.holds:
            name = next(name for name in reversed(names) if name is not None)
            raise PlanError(
                f"{self._file_name} has no place for text labels such as {name!r}.",
                remedy=f"{containers.advice_for('label_names')} Or give integer labels.",
            )
        if self.names is None and self.n_assets == self._container.max_assets:
            raise PlanError(
                f"{self._file_name} has the limit of {self.n_assets} assets, and text labels need "
                "one more.",
                remedy="Give fewer assets, or integer labels.",
            )


def _named_labels(names: LabelNames) -> bytes | None:
    if names.names is None:
        return None
    is_named = np.zeros(N_LABELS, bool)
    is_named[[label for label in names_as_text(names.names) if label < N_LABELS]] = True
    if names.unassigned is not None:
        is_named[names.unassigned] = True
    return is_named.tobytes()


def expected_length(known: Annotations) -> tuple[int, str]:
    """That of a file's plans, or 0 if nothing says; and what has that length, for an error."""
    if known.graph is None:
        if known.shapes is not None:
            return len(known.shapes), "the shapes have"
        if known.references:
            name, plan = next(iter(known.references.items()))
            return len(plan), f"the reference {name!r} has"
    return len(known.ids or ()), "the graph has"

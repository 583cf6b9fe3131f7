"""What a caller asks of a writer."""

from collections.abc import Set
from dataclasses import dataclass, field

from twodelta._containers.container import Container
from twodelta._containers.encoding import EncodingOptions
from twodelta._graph.dual import DualGraph
from twodelta._matching.nodes import Nodes
from twodelta._matching.plans import PlanMatcher
from twodelta._model.annotations import Annotations
from twodelta._store import containers
from twodelta.errors import OptionError


@dataclass(frozen=True)
class WriterSettings:
    container: str | None = None  # by default the suffix decides, or a resumed file's content
    encoding: EncodingOptions = field(default_factory=EncodingOptions)
    annotations: Annotations = field(default_factory=Annotations)  # known before the first plan
    key: tuple[str, ...] = ()
    node_order: str | None = None

    def matcher(
        self, graph: DualGraph | None, reordered_in: str | None = None, *, has_plans: bool = False
    ) -> PlanMatcher:
        """For a caller's plans, whose positions go by this graph."""
        if graph is not None:
            return PlanMatcher(Nodes(graph, self.key, self.node_order, reordered_in))
        if self.key or self.node_order == "sorted":
            name = "key" if self.key else "node_order"
            raise OptionError(f"{name} refers to a graph.", remedy="Give one with `graph=`.")
        if reordered_in is not None and self.node_order is None:
            raise OptionError(
                f"The nodes of {reordered_in} were reordered, and it has no graph.",
                remedy="If yours are in the new order, give `node_order='file'`.",
            )
        return PlanMatcher(None, follows_bare_plans=has_plans, node_order=self.node_order)

    def check_suits(self, container: Container, more_kinds: Set[str] = frozenset()) -> None:
        """Refuse the options and annotations that the container has no place for."""
        kinds = self.annotations.kinds() | more_kinds
        unwanted = (self.encoding.given().keys() - container.options) | (kinds - container.holds)
        if unwanted:
            name = min(unwanted)
            raise OptionError(
                f"{container.title.capitalize()} has no place for {name}=. "
                f"{containers.advice_for(name)}"
            )

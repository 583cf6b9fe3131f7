"""reorder=, which sorts the nodes so that runs are longer, and records where each one went."""

from twodelta._formats.ensemble import Ensemble, Stage
from twodelta._model.annotations import Annotations
from twodelta._model.assets import PERMUTATION
from twodelta._pipeline.alignment import in_order
from twodelta._pipeline.reshape.reorder import order_of, permutation_asset
from twodelta.errors import OptionError


class Reordered(Stage):
    def __init__(self, source: Ensemble, how: str) -> None:
        annotations = source.annotations()
        graph, earlier = annotations.graph, annotations.assets.get(PERMUTATION)
        if graph is None:
            raise OptionError(f"reorder needs a graph, and {source.name} has none. Give one.")
        order = order_of(graph, how)
        earlier_content = None if earlier is None else earlier.content(source.name)
        self._permutation = permutation_asset(order, how, earlier_content)
        permuted = in_order(source, order, graph=graph.reordered(order))
        super().__init__(permuted, permuted.batches())

    def annotations(self) -> Annotations:
        return self.source.annotations().with_assets({PERMUTATION: self._permutation})

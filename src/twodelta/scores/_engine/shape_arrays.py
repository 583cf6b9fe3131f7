"""The nodes' shapes as measures need them. Each array is made when first asked for."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from twodelta._model.shapes import NodeShapes
from twodelta._runtime.forks import cached_property
from twodelta._shapes import outlines
from twodelta._shapes.borders import Borders
from twodelta._shapes.projection import name_of_crs
from twodelta._shapes.tiling import borders_of
from twodelta.scores._engine.shape_measures import hull_arrays


class ShapeArrays:
    """Of shapes that tile, on a plane."""

    def __init__(self, shapes: NodeShapes) -> None:
        self.shapes, self._polygons = shapes, shapes.polygons
        self.system = name_of_crs(shapes.frame.crs)

    @cached_property
    def areas(self) -> NDArray[np.float64]:
        return outlines.areas_of(self._polygons)

    @cached_property
    def hulls(self) -> tuple[NDArray[Any], ...]:
        return hull_arrays(*outlines.hull_points(self._polygons))

    @cached_property
    def rings(self) -> tuple[NDArray[Any], ...]:
        return outlines.ring_points(self._polygons)

    @cached_property
    def borders(self) -> Borders:
        return borders_of(self.shapes)

"""The nodes' outlines. This needs no extra until they are looked at."""

from collections.abc import Callable, Hashable, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from twodelta._graph.ids import as_text
from twodelta._model.assets import Asset
from twodelta._runtime.forks import cached_property
from twodelta._runtime.warn import warn
from twodelta.errors import FormatError

GeoDataFrame: TypeAlias = Any


class PlainShapes(NamedTuple):
    """As they can be kept and pickled without the extra. Nothing has been checked."""

    wkb: list[bytes | None]
    crs: str | None

    @classmethod
    def of(cls, geometry: Any) -> "PlainShapes":
        """From a GeoSeries."""
        return cls(geometry.to_wkb().tolist(), None if geometry.crs is None else geometry.crs.srs)


class NodeShapes:
    """A valid polygon or multipolygon for each node, in node order, in a known coordinate system.

    `name` is the file's, for messages. `notes` say what was done to them that their user has yet to
    hear. `read_stored` gives the asset that they lie in, if any, and the marks of its file's order.
    """

    def __init__(
        self,
        name: str,
        load: Callable[[], GeoDataFrame],
        notes: Sequence[str] = (),
        read_stored: Callable[[], tuple[Asset, object] | None] | None = None,
    ) -> None:
        self.name, self._load, self.notes, self._read_stored = name, load, tuple(notes), read_stored

    @cached_property
    def frame(self) -> GeoDataFrame:
        """It has a row for each node, and perhaps columns that are not stored. Its index has the
        nodes' ids if it is named "node", and otherwise the numbers of the rows as given."""
        return self._load()

    @cached_property
    def stored(self) -> tuple[Asset, object] | None:
        """A codec sets this too, so as not to encode them twice."""
        return None if self._read_stored is None else self._read_stored()

    @property
    def polygons(self) -> NDArray[Any]:
        return np.asarray(self.frame.geometry)

    @cached_property
    def near_pairs(self) -> NDArray[np.int64]:
        """As a graph's edges: the nodes whose bounding boxes meet, which is quick to find."""
        pairs = self.frame.sindex.query(self.polygons).T
        return np.asarray(pairs[pairs[:, 0] < pairs[:, 1]], np.int64)

    def __len__(self) -> int:
        return len(self.frame)

    def describe(self, position: int) -> str:
        return describe_row(self.frame, position)

    def changed(self, frame: GeoDataFrame, *notes: str) -> "NodeShapes":
        """`notes` say what was done to make `frame` of these."""
        return NodeShapes(self.name, lambda: frame, [*self.notes, *notes])

    def reordered(self, order: NDArray[np.int64]) -> "NodeShapes":
        """Position i has the shape that was at `order[i]`."""

        def load() -> GeoDataFrame:
            self.require_length(len(order))
            return self.frame.iloc[order]

        return NodeShapes(self.name, load)

    def require_length(self, n_nodes: int) -> None:
        require_one_each(len(self), n_nodes)

    def are_same_as(self, other: "NodeShapes") -> bool:
        if other is self or (self.stored is not None and self.stored == other.stored):
            return True
        if len(self) != len(other) or self.frame.crs != other.frame.crs:
            return False
        # Formats differ in which way rings turn, and in whether one part is a multipolygon.
        pairs = zip(self.polygons, other.polygons, strict=True)
        return all(ours == theirs or ours.equals(theirs) for ours, theirs in pairs)

    def with_ids(self, ids: Sequence[Hashable] | None) -> GeoDataFrame:
        """A new frame of the columns "id", if the nodes have ids, and "geometry"."""
        frame = self.frame.geometry.reset_index(drop=True).to_frame("geometry")
        if ids is not None:
            are_integers = all(type(each) is int and abs(each) < 2**63 for each in ids)
            frame.insert(0, "id", list(ids if are_integers else map(as_text, ids)))
        return frame

    def warn_of_notes(self) -> None:
        if self.notes:
            warn(f"In {self.name}, {'; '.join(self.notes)}.")


def describe_row(frame: GeoDataFrame, position: int) -> str:
    """For a frame that is indexed as that of NodeShapes is."""
    [label] = frame.index[position : position + 1].tolist()
    return f"node {label!r:.60}" if frame.index.name == "node" else f"row {label:,}"


def require_one_each(n_shapes: int, n_nodes: int) -> None:
    """0 nodes stand for no plans."""
    if n_nodes not in (0, n_shapes):
        raise FormatError(
            f"There are {n_shapes:,} shapes for {n_nodes:,} nodes.",
            remedy="To join them on id, give `graph=`.",
        )

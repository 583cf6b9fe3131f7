"""Making shapes tile: no two overlap, and neighbours have the very same points along a border.

This is done in their own coordinates. A projection bends a straight side, and so would part it from
a neighbour's corner that lay on it.
"""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import shapely
from numpy.typing import NDArray

from twodelta._model.shapes import NodeShapes
from twodelta._shapes import antimeridian
from twodelta._shapes.borders import Borders, Sides, borders, sides_of
from twodelta._shapes.mending import Polygons, with_polygons
from twodelta.errors import FormatError

_EARTH_RADIUS = 6_371_000
_MOST_OVERLAP = 0.01  # of the smaller shape's area
_MOST_CRACKS = 0.05  # of the outline of the map
_ROUNDING = 1e-9  # of a shape's area
_PAIRS_AT_ONCE = 1000
_N_STEPS = 1000  # the places on the outline where cracks are looked for
_REMEDY = "Mend the file, as with maup.smart_repair."


@dataclass(frozen=True)
class _Widths:
    """In the shapes' own unit. A degree counts as one of latitude."""

    metre: float
    hairline: float  # outlines that are closer are one line
    sliver: float  # a gap or an overlap that comes of drawing neighbours each by itself

    @classmethod
    def of(cls, shapes: NodeShapes) -> Self:
        crs = shapes.frame.crs
        unit = crs.axis_info[0].unit_conversion_factor * (_EARTH_RADIUS if crs.is_geographic else 1)
        metre, side = 1 / unit, float(np.sqrt(np.median(shapely.area(shapes.polygons))))
        return cls(metre, min(metre, side / 100), min(50 * metre, side / 20))


class _WithSides(NodeShapes):
    """Shapes whose sides were matched on the way. Any change to them leaves those behind."""

    def __init__(self, shapes: NodeShapes, sides: Sides) -> None:
        frame = shapes.frame
        super().__init__(shapes.name, lambda: frame, shapes.notes)
        self.sides = sides


def borders_of(tiles: NodeShapes) -> Borders:
    sides = tiles.sides if isinstance(tiles, _WithSides) else sides_of(tiles.polygons)
    _refuse_cracks(tiles, sides)
    return borders(sides, len(tiles))


def tiled(shapes: NodeShapes) -> NodeShapes:
    """Shapes that tile already are not changed. Those that really overlap are refused."""
    try:
        return _tiled(shapes)
    except shapely.errors.GEOSException as error:
        problem = f"The gaps and overlaps in {shapes.name} cannot be closed: {error}"
        raise FormatError(problem, remedy=_REMEDY) from None


def _tiled(shapes: NodeShapes) -> NodeShapes:
    if shapes.frame.crs.is_geographic and antimeridian.is_split(shapes.polygons):
        shapes = _with(shapes, antimeridian.joined(shapes.polygons))
    widths, sides = _Widths.of(shapes), sides_of(shapes.polygons)
    stretches = _unshared_stretches(sides)
    untidy = _untidy(shapes, stretches, widths.hairline)
    if not len(untidy) and not _encloses_sliver(shapes, stretches, widths.sliver):
        return _WithSides(shapes, sides)
    is_rough = _check_overlaps(shapes, untidy, widths)
    polygons = _cleaned(shapes, widths.hairline, widths.sliver)
    tiles = _with(shapes, polygons)
    if is_rough:
        _refuse_cracks(tiles, sides_of(polygons), is_rough=True)
    before, after = shapely.area(shapes.polygons), shapely.area(polygons)
    n_changed = np.count_nonzero(abs(after - before) > _ROUNDING * before)
    note = (
        f"gaps and overlaps under {widths.sliver / widths.metre:.2g} m wide were closed, "
        f"which changed {n_changed:,} of the {len(shapes):,} shapes"
    )
    return tiles.changed(tiles.frame, note) if n_changed else tiles


def _with(shapes: NodeShapes, polygons: Polygons) -> NodeShapes:
    return shapes.changed(with_polygons(shapes.frame, polygons, shapes.frame.crs))


def _unshared_stretches(sides: Sides) -> NDArray[Any]:
    """As lines, the sides that no other shape has. In a tidy map they are its shores and edge."""
    own = np.sort(sides.own)
    ends = own[np.diff(own, append=-1) != 1] + 1
    points = np.sort(np.concatenate([own, ends]))
    return np.asarray(shapely.linestrings(sides.points[points], indices=ends.searchsorted(points)))


def _encloses_sliver(shapes: NodeShapes, stretches: NDArray[Any], width: float) -> bool:
    """Of shapes that are otherwise tidy."""
    faces = shapely.get_parts(
        shapely.polygonize([shapely.node(shapely.multilinestrings(stretches))])
    )
    faces = faces[shapely.area(faces) < shapely.length(faces) * width / 2]
    islands, _ = shapes.frame.sindex.query(shapely.point_on_surface(faces), "intersects")
    return not _are_wider(np.delete(faces, islands), width).all()


def _untidy(shapes: NodeShapes, stretches: NDArray[Any], gap: float) -> NDArray[np.intp]:
    """Those with a side that is near or in another shape, and is not one of its sides."""
    # Sides that match cannot be at fault. That leaves GEOS the shapes with a stretch of other
    # sides, and any that could hold such a stretch whole: in a tidy map, only those at its edge.
    polygons, tree = shapes.polygons, shapes.frame.sindex
    ends = [shapely.get_coordinates(shapely.get_point(stretches, index)) for index in (0, 1)]
    suspects = np.unique(tree.query(shapely.points((ends[0] + ends[1]) / 2))[1])
    suspects = suspects[_stray_lengths(polygons[suspects], gap) > 0]
    # What looked like a gap may be a thin shape that was left out.
    around = np.unique(tree.query(polygons[suspects])[1])
    return np.intersect1d(suspects, around[_stray_lengths(polygons[around], gap) > 0])


def _stray_lengths(polygons: Polygons, gap: float) -> NDArray[Any]:
    """How much of each one's outline is in another shape, or within `gap` of one and not on it."""
    parts, owners = shapely.get_parts(polygons, return_index=True)  # a seam may lie within one
    strays = shapely.coverage_invalid_edges(parts, gap_width=gap)
    return np.bincount(owners, shapely.length(strays), minlength=len(polygons))


def _check_overlaps(shapes: NodeShapes, untidy: NDArray[np.intp], widths: _Widths) -> bool:
    """Refuse one that is no sliver, and say whether any is more than a hairline."""
    polygons, areas = shapes.polygons, shapely.area(shapes.polygons)
    ones, others = shapes.frame.sindex.query(polygons[untidy])
    pairs = np.unique(np.sort(np.column_stack([untidy[ones], others])), axis=0)
    pairs = pairs[pairs[:, 0] != pairs[:, 1]]
    has_slivers = False
    for start in range(0, len(pairs), _PAIRS_AT_ONCE):
        batch = pairs[start : start + _PAIRS_AT_ONCE]
        overlaps = shapely.intersection(*polygons[batch.T])
        is_wide = _are_wider(overlaps, widths.hairline)
        shares = shapely.area(overlaps) / areas[batch].min(axis=1)
        is_real = is_wide & ((shares > _MOST_OVERLAP) | _are_wider(overlaps, widths.sliver))
        if is_real.any():
            worst = int(np.where(is_real, shares, 0).argmax())
            one, other = map(shapes.describe, batch[worst].tolist())
            raise FormatError(
                f"In {shapes.name}, the shapes of {one} and {other} overlap by more than a sliver: "
                f"{100 * shares[worst]:.3g}% of the smaller one would count twice.",
                remedy=_REMEDY,
            )
        has_slivers |= bool(is_wide.any())
    return has_slivers


def _are_wider(pieces: Polygons, width: float) -> NDArray[np.bool_]:
    """Whether a circle of that diameter fits in each."""
    is_wider: NDArray[np.bool_] = shapely.area(pieces) > np.pi / 4 * width**2
    is_wider[is_wider] = ~shapely.is_empty(shapely.buffer(pieces[is_wider], -width / 2))
    return is_wider


def _cleaned(shapes: NodeShapes, snap: float, gap: float) -> Polygons:
    # The smaller shape keeps an overlap, and nothing depends on the order of the rows.
    given, areas = shapes.polygons, shapely.area(shapes.polygons)
    keys = shapely.to_wkb(given), areas
    cleaned = _cleaned_in_order(given, np.lexsort(keys), snap, gap)
    is_kept = shapely.area(cleaned) > areas / 2
    if not is_kept.all():  # snapping flattens a shape that is itself a hairline, so it is put back
        restored = np.where(is_kept, cleaned, given)
        cleaned = _cleaned_in_order(restored, np.lexsort((*keys, is_kept)), snap / 1e4, gap)
    lost = np.flatnonzero(shapely.area(cleaned) <= areas / 2)
    if len(lost):
        raise FormatError(
            f"In {shapes.name}, the shape of {shapes.describe(int(lost[0]))} is so thin that it "
            "would vanish as gaps and overlaps are closed.",
            remedy=_REMEDY,
        )
    return cleaned


def _cleaned_in_order(
    polygons: Polygons, order: NDArray[np.intp], snap: float, gap: float
) -> Polygons:
    """Of two that overlap, the one that comes first in `order` keeps its area."""
    cleaned = shapely.coverage_clean(
        polygons[order], gap_width=gap, snapping_distance=snap, merge_strategy="min_index"
    )
    return np.asarray(cleaned[np.argsort(order)])


def _refuse_cracks(tiles: NodeShapes, sides: Sides, *, is_rough: bool = False) -> None:
    """GEOS closes only a gap that shapes enclose, and none that runs out to a lake or the edge.

    Unless neighbours overlapped by slivers, only the thinnest gaps cannot be rivers.
    """
    width = _Widths.of(tiles).sliver / (1 if is_rough else 10)
    steps, owners = _steps_off_the_outline(sides, width)
    reached, taken = shapely.STRtree(steps).query(tiles.polygons, "intersects")
    walls = owners[np.unique(taken[reached != owners[taken]])]
    share = len(walls) / len(steps)
    if share > _MOST_CRACKS:
        beside = tiles.describe(int(np.bincount(walls).argmax()))
        raise FormatError(
            f"In {tiles.name}, thin gaps that run out to a lake or to the edge of the map would be "
            f"{share:.0%} of its outline, such as one beside {beside}.",
            remedy=_REMEDY,
        )


def _steps_off_the_outline(sides: Sides, length: float) -> tuple[NDArray[Any], NDArray[np.int64]]:
    """Lines that lead straight out from evenly spaced places, and the shape that each leaves."""
    own = sides.own[np.lexsort(sides.points[sides.own].T)]  # in hashed order they would bunch
    lengths = sides.lengths(own)
    ends = lengths.cumsum()
    along = (np.arange(_N_STEPS) + 0.5) * ends[-1] / _N_STEPS
    found = ends.searchsorted(along)
    chosen = own[found]
    heads = sides.points[chosen + 1]
    ahead = (heads - sides.points[chosen]) / lengths[found, None]
    places = heads - ahead * (ends[found] - along)[:, None]
    outward = ahead[:, ::-1] * [length, -length]  # a shape lies to the left of its sides
    steps = shapely.linestrings(np.stack([places + outward / 1000, places + outward], axis=1))
    return np.asarray(steps), sides.owners[chosen]

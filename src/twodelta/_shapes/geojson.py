"""What is wrong with GeoJSON. GDAL, which reads it, seldom says."""

from typing import Any

import shapely

from twodelta._io.json_text import dump_json, not_utf8, parse_json
from twodelta.errors import FormatError

SUFFIXES = ".geojson", ".json"

_RINGS = "Coordinates are pairs of numbers, in rings that end where they start."


def require_sound(content: bytes, name: str) -> None:
    """For a file that GDAL has failed on."""
    _require_sound_features(_features_in(content, name), name)


def require_all_read(content: bytes, n_shapes: int, name: str) -> None:
    """GDAL passes over a feature or a geometry that it cannot make out."""
    if content.count(b'"geometry"') > n_shapes:
        try:
            features = _features_in(content, name)
        except FormatError:  # GDAL also takes a feature a line, and a stray comma
            return
        _require_sound_features(features, name)


def _features_in(content: bytes, name: str) -> list[Any]:
    try:
        start = content.decode("utf-8-sig").lstrip()[:20]
    except UnicodeError:
        raise not_utf8(name) from None
    if not start.startswith(("{", "[")):
        cause = f"is not GeoJSON: it starts with {start!r}" if start else "is empty"
        raise FormatError(f"{name} {cause}.")
    found = parse_json(content, name)
    features = found.get("features") if isinstance(found, dict) else None
    if not isinstance(features, list):
        has = f"the keys {list(found)[:8]!r:.200}" if isinstance(found, dict) else "a bare list"
        raise FormatError(f'{name} is JSON, but has {has} and no list of "features".')
    if found.get("type") != "FeatureCollection":
        raise FormatError(
            f"{name} has the type {found.get('type')!r:.40}, not 'FeatureCollection'."
        )
    return features


def _require_sound_features(features: list[Any], name: str) -> None:
    for row, feature in enumerate(features):
        if problem := _problem_of(feature):
            raise FormatError(f"In {name}, feature {row:,} {problem}")


def _problem_of(feature: Any) -> str | None:
    if not isinstance(feature, dict):
        return f"is {feature!r:.40}, and no object."
    if feature.get("type") != "Feature":
        return f"has the type {feature.get('type')!r:.40}, not 'Feature'."
    geometry: Any = feature.get("geometry")
    try:
        if geometry is not None:
            shapely.from_geojson(dump_json(geometry))
    except shapely.errors.ShapelyError:
        kind = geometry.get("type") if isinstance(geometry, dict) else None
        if kind in ("Polygon", "MultiPolygon"):
            return f"has a malformed {kind}: {geometry.get('coordinates')!r:.60}. {_RINGS}"
        return f"has a geometry of the type {kind!r:.40}, not 'Polygon' or 'MultiPolygon'."
    return None

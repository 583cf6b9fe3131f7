"""The coordinate system that a graph says its areas and lengths were measured in."""

import contextlib
import json
import re
from dataclasses import dataclass
from typing import Any

import numpy as np

from twodelta._graph.dual import DualGraph
from twodelta._runtime.extras import needing

MAY_BE_DEGREES = "may_be_in_degrees"  # an attribute, for a graph whose crs was lost

_GLOBE, _ANY_STATE = 360 * 180, 500  # square degrees
# A graph has no coordinates to measure distortion at, so its kind of projection has to tell. These
# kinds are fitted to a region. The others, such as Mercator's, are made for the whole world.
_REGIONAL = re.compile(
    "Transverse|Oblique|Conic|Albers|Azimuthal|Stereographic|Cassini|Krovak|New Zealand", re.I
)


@dataclass(frozen=True)
class GraphSystem:
    """`fault` says why lengths in it are not those on the ground, if they are not."""

    name: str = ""
    fault: str | None = None


def system_of(graph: DualGraph) -> GraphSystem | None:
    """None if it does not say."""
    stated = graph.attributes.get("crs")
    if not stated:
        fault = "may be in degrees: its areas are that small, and GerryChain had dropped its crs"
        return GraphSystem(fault=fault) if graph.attributes.get(MAY_BE_DEGREES) else None
    try:
        return _described(_as_projjson(stated), graph)
    except (ValueError, LookupError, TypeError):
        return GraphSystem(fault=f"has a crs that cannot be read, {stated!r:.60}")


def could_be_degrees(graph: DualGraph) -> bool:
    """Going by its areas alone. Those of a grid are whole numbers."""
    areas = _areas(graph)
    return bool(areas.sum() < _ANY_STATE and (areas % 1).any())


def _areas(graph: DualGraph) -> Any:
    areas = graph.column("area") if "area" in graph.columns else np.empty(0)
    return areas[np.isfinite(areas)] if areas.dtype.kind in "if" else np.empty(0)


def _as_projjson(stated: Any) -> Any:
    """GerryChain writes it so, and then pyproj is not needed."""
    with contextlib.suppress(ValueError):
        parsed = json.loads(stated) if isinstance(stated, str) else stated
        if isinstance(parsed, dict) and "$schema" in parsed:
            return parsed
    with needing("shapes", "Reading a graph's crs"):
        import pyproj

    try:
        return pyproj.CRS.from_user_input(stated).to_json_dict()
    except pyproj.exceptions.CRSError as error:
        raise ValueError(error) from None


def _described(crs: Any, graph: DualGraph) -> GraphSystem | None:
    if crs["type"] == "BoundCRS":
        return _described(crs["source_crs"], graph)
    if crs["type"] == "CompoundCRS":  # with heights
        return _described({"type": "ProjectedCRS"} | crs["components"][0], graph)
    name = str(crs["name"])
    if name.startswith("Undefined "):  # as a GeoPackage has it
        return None
    if crs["type"].endswith("GeographicCRS"):
        # With reproject=True, GerryChain measures in UTM but states the system of the file.
        is_stale = _areas(graph).sum() > _GLOBE
        return None if is_stale else GraphSystem(fault=f"is in degrees ({name})")
    if crs["type"] != "ProjectedCRS":
        return GraphSystem(fault=f"is in {name}, which is no projection")
    method = crs["conversion"]["method"]["name"]
    if not _REGIONAL.search(method):
        return GraphSystem(fault=f"is in a projection that distorts areas or lengths ({method})")
    return GraphSystem(method if name == "unknown" else name)

"""Stored shapes: any GeoParquet is refused, or gives a valid polygon for each node.

The first byte picks what the rest is: the file, its "geo" record, or one node's WKB. GDAL's formats
are left out, since their parsers are not ours and some of them name other files to open.
"""

import io
import json
import warnings

import pyarrow
import pyarrow.parquet
import shapely

import twodelta
import twodelta._shapes.files
import twodelta._shapes.joining
from twodelta._containers.stored_annotations import annotations_in, shapes_in
from twodelta._formats.graphs import load_graph
from twodelta._model.assets import SHAPES, Asset

READS_JSON = True
NODES = {"nodes": [{"id": "a"}, {"id": "b"}], "links": []}
OTHERS = annotations_in({}, "a.bendl").replace(graph=load_graph(NODES))
SQUARE = shapely.box(0, 0, 1, 1).wkb
COLUMN = {"encoding": "WKB", "geometry_types": [], "crs": "EPSG:5070"}
GEO = json.dumps(
    {"version": "1.0.0", "primary_column": "geometry", "columns": {"geometry": COLUMN}}
)


def file_of(geo: bytes = GEO.encode(), wkb: bytes = SQUARE, **metadata: str) -> bytes:
    table = pyarrow.table({"id": ["b", "a"], "geometry": [wkb, SQUARE]})
    table = table.replace_schema_metadata({"geo": geo, **metadata})
    pyarrow.parquet.write_table(table, file := io.BytesIO(), compression=None)
    return file.getvalue()


def check(data: bytes) -> None:
    choice, rest = sum(data[:1]) % 3, data[1:]
    if choice == 0:
        content = b"PAR1" + rest[4:]
    else:
        content = file_of(geo=rest) if choice == 1 else file_of(wkb=rest)
    stored = {SHAPES: Asset.of(SHAPES, content, compress=False)}
    with warnings.catch_warnings(action="ignore"):
        try:
            shapes = shapes_in(stored, OTHERS, "a.bendl")
            shapes.require_length(2)
        except twodelta.FormatError:
            return
    assert shapely.is_valid(shapes.polygons).all()
    assert {shape.geom_type for shape in shapes.polygons} <= {"Polygon", "MultiPolygon"}


def seeds() -> list[bytes]:
    texts = [
        "POLYGON ((0 0, 4 0, 4 4, 0 4, 0 0), (1 1, 1 2, 2 2, 1 1))",
        "POLYGON Z ((0 0 1, 2 2 1, 2 0 1, 0 2 1, 0 0 1))",
        "MULTIPOLYGON (EMPTY, ((0 0, 1 0, 1 1, 0 0)))",
        "GEOMETRYCOLLECTION (POINT (1 1), MULTIPOLYGON (((0 0, 1 0, 1 1, 0 0))))",
    ]
    return [
        b"\0" + file_of(),
        b"\0" + file_of(twodelta='{"ids":null,"permutation":null}'),
        b"\1" + GEO.encode(),
        *(b"\2" + shapely.from_wkt(text).wkb for text in texts),
    ]

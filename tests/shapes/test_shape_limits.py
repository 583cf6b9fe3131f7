"""Shapes that are too large or too small to measure, or too large to hold, are refused at once."""

import io

import pytest
from parcels import frame_of, graph_of, shapely, squares

import twodelta
from twodelta import FormatError, scores
from twodelta._model.assets import SHAPES, Asset
from twodelta._store.editing import editing

GRAPH = graph_of(squares(2, 1))


def reock_beside(shape):
    shapes = frame_of([shapely.box(0, 0, 1, 1), shape])
    return twodelta.score([[1, 2]], {"r": scores.Reock()}, graph=GRAPH, shapes=shapes)["r"]


@pytest.mark.parametrize("far", [1.1e15, 1e160, -1.7976931348623157e308])
def test_a_coordinate_far_off_the_earth_is_refused(far):
    with pytest.raises(FormatError, match=r"limit of 10\^15.*'0901'"):
        reock_beside(shapely.box(2, 2, far, far))
    hole = shapely.box(5, 5, far, far).exterior
    with pytest.raises(FormatError, match=r"limit of 10\^15.*'0901'"):
        reock_beside(shapely.Polygon(shapely.box(2, 2, 3, 3).exterior, [hole]))


@pytest.mark.parametrize(
    "part",
    ["MULTISURFACE (((2 2, 3 2, 3 3, 2 2)))", "CURVEPOLYGON (CIRCULARSTRING (2 2, 4 2, 2 2))"],
)
def test_a_curve_inside_a_collection_is_refused(part):
    try:
        shape = shapely.from_wkt(f"GEOMETRYCOLLECTION (POINT (1 1), {part})")
    except shapely.errors.GEOSException:
        pytest.skip("GEOS has curves only from 3.13 on")
    with pytest.raises(FormatError, match=r"curved part.*'0901'"):
        reock_beside(shape)


def test_coordinates_at_the_limit_are_measured():
    assert reock_beside(shapely.box(2, 2, 1e15, 1e15))[0] == pytest.approx([0.6366198] * 2)


@pytest.mark.parametrize("side", [0.9e-15, 1e-160, 5e-324])
def test_a_shape_whose_area_could_underflow_is_refused(side):
    with pytest.raises(FormatError, match=r"limit of 10\^-15.*'0901'"):
        reock_beside(shapely.box(-side, -side, 0, 0))


def test_a_failure_of_geos_among_overlaps_is_a_refusal(monkeypatch):
    def intersection(*_):
        raise shapely.errors.GEOSException("found non-noded intersection")

    monkeypatch.setattr(shapely, "intersection", intersection)
    with pytest.raises(FormatError, match="cannot be closed: found non-noded"):
        reock_beside(shapely.box(0.999, 0, 2, 1))


def stored_shapes(content):
    twodelta.save("run.bendl", [[1, 2]], graph=GRAPH, overwrite=True)
    with editing("run.bendl") as editor:
        editor.add([Asset.of(SHAPES, content)], overwrite=True)
    with twodelta.open("run.bendl") as plans:
        return plans.shapes


def test_a_shape_that_a_dictionary_repeats_counts_each_time(monkeypatch):
    frame = frame_of([shapely.Point(0, 0).buffer(1, quad_segs=100)] * 1000)
    frame.to_parquet(file := io.BytesIO())
    assert file.tell() < 100_000
    monkeypatch.setattr("twodelta._model.assets.MAX_BYTES", 1_000_000)
    with pytest.raises(FormatError, match="expand past the limit"):
        stored_shapes(file.getvalue())


def claiming_rows(in_file, in_group):
    """GeoParquet of 77 shapes. Thrift writes that count as an i64 field's 0x16 and a varint."""

    def field(count):
        bits = [2 * count >> shift & 127 for shift in range(0, (2 * count).bit_length(), 7)]
        return bytes([0x16, *(each | 128 for each in bits[:-1]), bits[-1]])

    frame_of(squares(77, 1)).to_parquet(file := io.BytesIO())
    content = file.getvalue()
    start = len(content) - 8 - int.from_bytes(content[-8:-4], "little")
    before, _, rest = content[start:-8].partition(field(77))
    columns, _, after = rest.rpartition(field(77))
    footer = before + field(in_file) + columns + field(in_group) + after
    return content[:start] + footer + len(footer).to_bytes(4, "little") + b"PAR1"


def test_a_false_count_of_rows_is_refused_before_it_is_used(tmp_path):
    def graph_from(content):
        (path := tmp_path / "shapes.parquet").write_bytes(content)
        return twodelta.Graph.load(path)

    assert len(graph_from(claiming_rows(77, 77))) == 77
    for read in graph_from, stored_shapes:
        with pytest.raises(FormatError, match="disagrees with itself on the number of rows"):
            read(claiming_rows(77, 10**9))
        with pytest.raises(FormatError, match=r"2\^27 rows|2\^24 nodes"):
            read(claiming_rows(10**9, 10**9))


def test_stored_shapes_are_never_read_as_another_format():
    frame_of(squares(2, 1)).to_parquet(file := io.BytesIO())
    assert len(stored_shapes(file.getvalue())) == 2
    with pytest.raises(FormatError, match="are not GeoParquet"):
        stored_shapes(b"{}  " + file.getvalue()[4:])

"""Reading a file of shapes, and writing one: a user's, or the asset of a container."""

import errno
import io
import itertools
import os
import tempfile
import zipfile
from pathlib import Path, PurePath, PurePosixPath
from typing import IO, Any

import geopandas
import numpy as np
import pyarrow
import pyarrow.parquet
import pyogrio
import shapely

from twodelta._core import MAX_NODES
from twodelta._io import PathLike, binary, compression, name_of
from twodelta._io.json_text import dump_json, parse_json
from twodelta._model import assets
from twodelta._model.shapes import GeoDataFrame, PlainShapes
from twodelta._runtime.options import one_of
from twodelta._shapes import antimeridian, geojson
from twodelta._shapes.mending import with_polygons
from twodelta._shapes.projection import parse_crs, projected
from twodelta.errors import FormatError, OptionError

FEATURE_IDS = "the features' ids"  # the name of an index that a file has given

_ZIPPED_SUFFIXES = ".shp", ".gpkg", ".geojson", ".json"
_FORMS = {".geojson": "GeoJSON", ".json": "GeoJSON", ".gpkg": "GPKG", ".parquet": "Parquet"}
_FAILURES = (
    pyogrio.errors.DataSourceError,
    pyogrio.errors.DataLayerError,
    pyarrow.ArrowException,
    shapely.errors.ShapelyError,
    zipfile.BadZipFile,
    RuntimeError,  # pyproj's, for a coordinate system that it cannot parse
    ValueError,
    IndexError,  # pyogrio's, for a file with no layer
    KeyError,
    TypeError,
    AttributeError,  # these three from GeoParquet's metadata, which GeoPandas trusts
    OSError,
)
_KEY = b"twodelta"
_PARQUET, _FEATHER, _ZIP = b"PAR1", b"ARRO", b"PK\3\4"
_MAX_ROWS = 1 << 24
_ROWS_AT_ONCE = 1024


def read_shapes(source: Any, *, unnamed: str = "shapes=") -> tuple[GeoDataFrame, str]:
    """From a GeoDataFrame, a GeoSeries, a path or a binary file. Also what to call it."""
    if isinstance(source, geopandas.GeoSeries):
        return source.to_frame("geometry"), unnamed
    if isinstance(source, geopandas.GeoDataFrame):
        frame, name = source, unnamed
    elif isinstance(source, str | os.PathLike):
        name = os.fspath(source)
        if not os.path.exists(name):  # GeoPandas would take it for a URL, or for GeoJSON itself
            raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), name)
        if name.lower().endswith((".rds", ".rda", ".rdata")):
            raise FormatError(f"{name} is R's.", remedy="A map brings its shapes as `graph=`.")
        frame = _read_path(name)
    elif hasattr(source, "read"):
        name = name_of(source)
        frame = _read_content(binary(source, "read").read(), name)
    else:
        raise TypeError(f"shapes is a GeoDataFrame or a file, not {type(source).__name__}.")
    if not isinstance(frame, geopandas.GeoDataFrame) or frame.active_geometry_name not in frame:
        raise FormatError(f"There is no column of geometry in {name}.")
    return frame, name


def frame_from(plain: PlainShapes, name: str) -> GeoDataFrame:
    """A shape that cannot be made out is missing."""
    try:
        crs = parse_crs(plain.crs)
    except OptionError:
        crs = None
    if crs is None:
        raise FormatError(
            f"There is no known projection (CRS) for {name}.",
            remedy="Set it, as with st_crs in R. Or give `shapes=`.",
        )
    with np.errstate(invalid="ignore"):  # R's NA is a NaN that signals
        polygons = shapely.from_wkb(np.array(plain.wkb, object), on_invalid="ignore")
    return geopandas.GeoDataFrame(geometry=polygons, crs=crs)


def _read_path(path: str) -> GeoDataFrame:
    if os.path.isdir(path):
        return _read(os.path.abspath(path), b"", path)
    if not os.path.isfile(path):  # a pipe, which can be read only once
        return _read_content(Path(path).read_bytes(), path)
    with open(path, "rb") as file:
        head = file.read(compression.MAGIC_BYTES)
    if compression.by_content(head):
        return _read_content(Path(path).read_bytes(), path)
    return _read(os.path.abspath(path), head[:4], path)


def _read_content(content: bytes, name: str) -> GeoDataFrame:
    if compression.by_content(content):
        too_large = FormatError(f"{name} expands past the limit of 1 GiB.", remedy="Unpack it.")
        pieces = compression.expand([content], name)
        content = compression.gathered(pieces, assets.MAX_BYTES, too_large)
    return _read(io.BytesIO(content), content[:4], name)


def _read(source: str | io.BytesIO, head: bytes, name: str) -> GeoDataFrame:
    suffix = PurePath(compression.split_suffix(name)[0]).suffix.lower()
    is_binary = head in (_PARQUET, _FEATHER, _ZIP) or os.path.isdir(name)
    is_json = head.startswith(b"{") or (suffix in geojson.SUFFIXES and not is_binary)

    def content() -> bytes:
        return Path(source).read_bytes() if isinstance(source, str) else source.getvalue()

    try:
        frame = _parsed(source, head, name)
    except (FormatError, TimeoutError):  # an alarm's is no sign of damage
        raise
    except _FAILURES as error:
        if is_json:
            geojson.require_sound(content(), name)
        reason = " ".join(str(error).partition("; It might help")[0].split()).rstrip(".")
        remedy = None
        if name.lower().endswith((".shp", ".zip")):
            remedy = "A shapefile needs its .shp, .shx, .dbf and .prj together."
        problem = f"Shapes cannot be read from {name}: {reason:.300}."
        raise FormatError(problem, remedy=remedy) from None
    if is_json and isinstance(frame, geopandas.GeoDataFrame):
        geojson.require_all_read(content(), int(frame.geometry.notna().sum()), name)
    return frame


def _parsed(source: str | IO[bytes], head: bytes, name: str) -> GeoDataFrame:
    if head == _PARQUET:
        _require_possible_rows(pyarrow.parquet.read_metadata(source))
        return geopandas.read_parquet(source)
    if head == _FEATHER:
        return geopandas.read_feather(source)
    if head == _ZIP and isinstance(source, str):
        source = _inside_zip(source)
    layer = _layer_of_polygons(source, name)
    return _with_any_numbers(geopandas.read_file(source, layer=layer, fid_as_index=True))


def _require_possible_rows(footer: Any) -> None:
    """Arrow takes memory for the rows that each group claims, before it reads any."""
    counts = [footer.row_group(i).num_rows for i in range(footer.num_row_groups)]
    if min(counts, default=0) < 0 or sum(counts) != footer.num_rows:
        raise ValueError("its footer disagrees with itself on the number of rows")
    if footer.num_rows > MAX_NODES:
        raise ValueError("it has more than 2^27 rows")


def _with_any_numbers(frame: GeoDataFrame) -> GeoDataFrame:
    """GDAL takes the ids of GeoJSON's features for its own, if they are integers."""
    n_rows = len(frame)
    are_gdals = frame.index.tolist() in (list(range(n_rows)), list(range(1, n_rows + 1)))
    if not are_gdals:
        return frame.rename_axis(FEATURE_IDS)
    return frame.reset_index(drop=True)


def _inside_zip(path: str) -> str:
    """GDAL's name for the one file of shapes in it, which GDAL would not look for in a folder."""
    with zipfile.ZipFile(path) as archive:
        compression.require_one_zip(archive, path)
        members = [PurePosixPath(name) for name in archive.namelist()]
    members = [each for each in members if not each.name.startswith(".")]  # as macOS adds
    for suffix in _ZIPPED_SUFFIXES:
        found = [each for each in members if each.suffix.lower() == suffix]
        if len(found) > 1:
            raise FormatError(
                f"{path} holds {len(found):,} files of shapes: {found[0]}, {found[1]}"
                + (" and more." if len(found) > 2 else "."),
                remedy="Unzip it, and give one.",
            )
        if found:
            return f"/vsizip/{{{path}}}/{found[0]}"
    return path


def _layer_of_polygons(source: str | IO[bytes], name: str) -> str | None:
    if PurePath(name).suffix.lower() in geojson.SUFFIXES:
        return None  # it has just one, and would be parsed an extra time
    layers = pyogrio.list_layers(source).tolist()
    found = [layer for layer, kind in layers if "Polygon" in str(kind) or kind == "Unknown"]
    if len(found) > 1:
        raise FormatError(
            f"{name} has several layers of shapes: {found[:10]}.",
            remedy="Save one as a file of its own, or give geopandas.read_file(path, layer=...).",
        )
    # GDAL names the only layer of a file in memory anew each time.
    return found[0] if found and len(layers) > 1 else None


def form_of(path: PathLike) -> str:
    form = _FORMS.get(PurePath(path).suffix.lower())
    if form is None:
        raise OptionError(f"{os.fspath(path)} does not end in {one_of(_FORMS)}.")
    return form


def write_shapes(frame: GeoDataFrame, file: IO[bytes], form: str, layer: str) -> None:
    if form == "Parquet":
        frame.to_parquet(file)
        return
    options = {}
    if form == "GeoJSON":  # which RFC 7946 has in degrees, and cut at the 180th meridian
        frame = projected(frame, parse_crs("OGC:CRS84"), layer)
        polygons = antimeridian.cut(np.asarray(frame.geometry))
        frame = with_polygons(frame, shapely.orient_polygons(polygons), frame.crs)
    else:
        _require_distinct_in_any_case(frame)
        options = {"FID": _unused("fid", frame), "GEOMETRY_NAME": _unused("geom", frame)}
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, f"{layer}.{form.lower()}")
        frame.to_file(path, driver=form, layer=layer, layer_options=options)
        file.write(path.read_bytes())


def _unused(name: str, frame: GeoDataFrame) -> str:
    while name in frame.columns.str.lower():
        name += "_"
    return name


def _require_distinct_in_any_case(frame: GeoDataFrame) -> None:
    repeated = frame.columns[frame.columns.str.lower().duplicated()]
    if len(repeated):
        raise OptionError(
            f"A GeoPackage ignores letter case, so two columns would be {repeated[0]!r}. "
            "Give that score another name."
        )


def encode(frame: GeoDataFrame, record: object) -> bytes:
    """The GeoParquet that a bundle or an archive holds, with a record of our own in it."""
    plain, out = io.BytesIO(), io.BytesIO()
    frame.to_parquet(plain, index=False, compression=None)  # which adds no record
    table = pyarrow.parquet.ParquetFile(plain).read()
    table = table.replace_schema_metadata(
        {b"geo": table.schema.metadata[b"geo"], _KEY: dump_json(record)}
    )
    pyarrow.parquet.write_table(
        table, out, compression="zstd", use_dictionary=False, write_statistics=False
    )
    if _is_too_large(pyarrow.parquet.ParquetFile(out)):
        raise OptionError("The shapes are over the limit of 1 GiB or 2^24 nodes. Simplify them.")
    return out.getvalue()


def decode(content: bytes, name: str) -> tuple[GeoDataFrame, Any]:
    """The frame, and the record or None."""
    if not content.startswith(_PARQUET):  # GDAL would get it, and open whatever it names
        raise FormatError(f"The shapes of {name} are not GeoParquet.")
    try:
        file = pyarrow.parquet.ParquetFile(io.BytesIO(content))
        is_too_large = _is_too_large(file)
    except TimeoutError:
        raise
    except (pyarrow.ArrowException, OSError, UnicodeError):
        raise FormatError(f"The shapes of {name} are not GeoParquet.") from None
    if is_too_large:
        raise FormatError(f"The shapes of {name} expand past the limit of 1 GiB or 2^24 nodes.")
    text = (file.metadata.metadata or {}).get(_KEY)
    record = None if text is None else parse_json(text, f"The record in the shapes of {name}")
    return _read_content(content, name), record


def _is_too_large(file: Any) -> bool:
    footer = file.metadata
    claimed = sum(footer.row_group(i).total_byte_size for i in range(footer.num_row_groups))
    if claimed > assets.MAX_BYTES or footer.num_rows > _MAX_ROWS:
        return True
    # The footer counts a value of a dictionary once, however many rows have it.
    sizes = (batch.nbytes for batch in file.iter_batches(_ROWS_AT_ONCE, use_threads=False))
    return any(size > assets.MAX_BYTES for size in itertools.accumulate(sizes))

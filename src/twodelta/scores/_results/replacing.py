"""What a table, a figure or a file of districts may replace: its own kind, and never an input.

A table that was loaded or unpickled does not know its inputs, so a kind is told by its content.
"""

import contextlib
import csv
import os
import re
from collections.abc import Callable, Collection, Iterable, Sequence
from pathlib import Path
from typing import Any

from twodelta._io import suppressing_failures
from twodelta._io.inputs import refuse_inputs
from twodelta._io.parquet import MAGIC, SCORES_KEY
from twodelta._model.headings import looks_like_weights
from twodelta._runtime.extras import needing
from twodelta.errors import ExistsError, FormatError, OptionError
from twodelta.scores._results.layout import DISTRICT, REFERENCE, RUN, SAMPLE

_FORMS = {".parquet": "parquet", ".csv": "csv"}
_HEAD_BYTES = 1 << 20
_FIGURE = re.compile(rb"\x89PNG\r\n|%PDF-|(<\?xml[^>]*>\s*)?<(!DOCTYPE )?svg\b")
# With no rows, a summary has no statistics either.
_SUMMARY = re.compile(
    rb"score(\n|,samples,mean,|,value,(median|below),)|\| Score +\||\\begin\{tabular\}\{lr*\}\n"
)
_LONG_FORM = re.compile(f"{REFERENCE},({RUN},)?{SAMPLE},{DISTRICT},")
_NUMBER = re.compile(r"True|False|nan|-?inf|[-+.\de]+")
_LABEL = re.compile(r"\d+(\.0)?")
_OF_A_SCORE = re.compile(r".*\S\[.+\]|[A-Z]\w+\(.*\)")  # a district's column, or a default name
_FEWEST_NODES = 3
_REMEDY = "Choose another name, or delete that file first."


def _require(target: object, kind: str, is_own: Callable[[Path, bytes], object]) -> None:
    """An empty file holds nothing, and a pipe or a device is not replaced."""
    if not isinstance(target, str | os.PathLike) or not os.path.isfile(target):
        return
    with open(target, "rb") as file:
        head = file.read(_HEAD_BYTES)
    if head and not is_own(Path(target), head):
        raise ExistsError(
            f"{os.fspath(target)} exists, and is not plainly {kind}, so it is not replaced.",
            remedy=_REMEDY,
        )


def require_figure(target: object) -> None:
    _require(target, "a figure", lambda _, head: _FIGURE.match(head))


def require_summary(target: object) -> None:
    _require(target, "a summary of scores", lambda _, head: _SUMMARY.match(head))


def format_of_table(target: object, inputs: Iterable[Any], scores: Collection[str]) -> str:
    """Whether "parquet" or "csv" is meant, once it is known that the target may be written."""
    form: str | None = "parquet"
    if isinstance(target, str | os.PathLike):
        form = _FORMS.get(os.path.splitext(target)[1].lower())
    if form is None:
        raise OptionError(f"{target} does not end in .parquet or .csv.")
    refuse_inputs(target, inputs)
    require_table(target, scores)
    return form


def require_table(target: object, scores: Collection[str]) -> None:
    """`scores` are the names of those that are to be written."""

    def is_table(path: Path, head: bytes) -> bool:
        if not head.startswith(MAGIC):
            lines = csv.reader(head.decode(errors="replace").splitlines()[:2])
            with contextlib.suppress(csv.Error):
                return bool(_SUMMARY.match(head)) or _are_scores(
                    next(lines), next(lines, []), scores
                )
            return False
        with needing("tables", "Parquet"):
            from pyarrow import parquet

        with suppressing_failures(ValueError), parquet.ParquetFile(path) as file:
            headings = file.schema_arrow.names
            if SCORES_KEY.encode() in (file.metadata.metadata or {}) and SAMPLE in headings:
                return True
            if _SUMMARY.match(",".join(headings).encode() + b"\n"):
                return True
            batch = next(file.iter_batches(1), None)
            first = [] if batch is None else [str(column[0].as_py()) for column in batch.columns]
            return _are_scores(headings, first, scores)
        return False

    _require(target, "a table of scores", is_table)


def _are_scores(headings: Sequence[str], first_row: Sequence[str], scores: Collection[str]) -> bool:
    """Others' plans and weights may be numbered by "sample" too. Those have none of our scores."""
    if _LONG_FORM.match(",".join(headings)):
        return True
    start = 2 if headings[:1] == [RUN] else 1
    if headings[start - 1 : start] != [SAMPLE] or not all(map(_NUMBER.fullmatch, first_row)):
        return False
    names = headings[start:]
    if any(name in scores or _OF_A_SCORE.fullmatch(name) for name in names):
        return True
    cells = [
        cell for name, cell in zip(names, first_row[start:], strict=False) if "weight" not in name
    ]
    may_be_plans = len(cells) >= _FEWEST_NODES and all(map(_LABEL.fullmatch, cells))
    may_be_weights = all(name.lower() == "w" or looks_like_weights(name) for name in names)
    return not (may_be_plans or may_be_weights or "district" in map(str.lower, names))


def require_districts(target: object) -> None:
    """Ours begin with the column "district", which has another label in each row."""

    def are_districts(path: Path, head: bytes) -> bool:
        from twodelta._shapes.files import read_shapes

        if head.lstrip().startswith(b"{") and not re.search(rb'"name": *"districts"', head[:200]):
            return False  # ours name their layer so
        with contextlib.suppress(FormatError):
            frame = read_shapes(path)[0]
            first = frame.iloc[:, 0]
            return bool(first.name == "district" and first.dtype.kind == "i" and first.is_unique)
        return False

    refuse_other_layers(target)
    _require(target, "a file of dissolved districts", are_districts)


def refuse_other_layers(target: Any) -> None:
    """Nothing that a call can say of a file's districts is said of the rest of a GeoPackage."""
    if not os.path.isfile(target):
        return
    with open(target, "rb") as file:
        if file.read(15) != b"SQLite format 3":
            return
    import sqlite3

    path = Path(target).resolve()
    if any(os.path.exists(f"{path}-{log}") for log in ("wal", "journal")):
        raise ExistsError(
            f"{os.fspath(target)} has changes in a side file, as when another program has it open.",
            remedy="Close it there, or choose another name.",
        )
    uri = f"{path.as_uri()}?immutable=1"
    with (
        contextlib.suppress(sqlite3.Error),
        contextlib.closing(sqlite3.connect(uri, uri=True)) as db,
    ):
        layers = [name for (name,) in db.execute("SELECT table_name FROM gpkg_contents")]
        if others := [name for name in layers if name != "districts"]:
            raise ExistsError(
                f"{os.fspath(target)} exists, and replacing it would lose its layer {others[0]!r}.",
                remedy="Choose another name. To add a layer, give the result of scores.dissolve to "
                "GeoDataFrame.to_file.",
            )

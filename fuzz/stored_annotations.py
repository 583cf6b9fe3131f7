"""Any bytes as one of a bundle's own assets are refused, or stay readable through a conversion.

The first byte picks the asset. For a column, it also says whether the rest is values to encode.
"""

import contextlib
import functools
import io
import json
import tempfile
import warnings
from pathlib import Path

import numpy as np

import twodelta
from twodelta import integers, scores
from twodelta._model import assets
from twodelta._model.checkpoints import Checkpoints
from twodelta._store.editing import editing

READS_JSON = True
COLUMNS = [assets.WEIGHTS, "twodelta/columns/step", "twodelta/float_columns/gap"]
RECORDS = {
    assets.REFERENCES: {"plans": {"e": [0, 1, 1]}, "names": {"e": ["N", "S"]}, "permutation": None},
    assets.LABEL_NAMES: [None, "North", 7],
    assets.UNASSIGNED: 0,
    assets.RUNS: [
        {"start": 0, "source": "a.ben", "metadata": None, "history": [{"select": "0:4:2"}]},
        {"start": 2, "source": None, "metadata": {"chain": 2}},
    ],
    assets.CHECKPOINT: json.loads(
        Checkpoints.of((3, (1, 2), {"a": None}), 2, np.array([1, 2, 2], np.uint16), None).content
    ),
    assets.PERMUTATION: {"key": None, "node_permutation_old_to_new": {"0": 2, "1": 0, "2": 1}},
}
NAMES = [*COLUMNS, *COLUMNS, *RECORDS]
PLANS = [[1, 1, 2], [1, 2, 2], [0, 2, 1], [2, 2, 1]]


@functools.cache
def sound_bundle() -> bytes:
    graph = {"nodes": [{"id": i, "pop": 3 - i} for i in range(3)], "links": []}
    options = {"graph": graph, "references": {"e": PLANS[0]}, "container": "bendl"}
    twodelta.save(file := io.BytesIO(), PLANS, **options)
    return file.getvalue()


def bundle_with(name: str, content: bytes) -> bytes:
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "a.bendl")).write_bytes(sound_bundle())
        with editing(path) as editor:
            editor.add([assets.Asset.of(name, content, compress=False)], overwrite=True)
        return path.read_bytes()


def as_column(values: bytes) -> bytes:
    piece = integers.encode(np.frombuffer(values, np.int64, len(values) // 8))
    return len(piece).to_bytes(4, "little") + piece


def read_all(bundle: bytes) -> None:
    with twodelta.open(io.BytesIO(bundle)) as reader:
        _ = reader.label_names, reader.unassigned, reader.runs
        assert all(len(column) <= len(reader) for column in reader.columns.values())
        assert all(len(plan) == 3 for plan in reader.references.values())
        with contextlib.suppress(twodelta.FormatError):  # it may be of other plans
            assert reader.checkpoint is None or 0 <= reader.checkpoint.n_samples <= len(reader)
        weights = reader.weights
        assert weights is None or (len(weights) == len(reader) and (weights >= 0).all())


def check_bundle(bundle: bytes) -> None:
    with contextlib.suppress(twodelta.FormatError):
        read_all(bundle)
    try:
        twodelta.verify(io.BytesIO(bundle))
    except twodelta.FormatError:
        return
    read_all(bundle)
    with contextlib.suppress(twodelta.TwoDeltaError):
        twodelta.score(io.BytesIO(bundle), {"pop": scores.Tally("pop")}, thin=2)
    options = {"select": [0, 2, 3], "relabel": "first-seen", "reorder": "pop"}
    try:
        twodelta.convert(io.BytesIO(bundle), target := io.BytesIO(), to="bendl", **options)
    except twodelta.TwoDeltaError:
        return
    read_all(target.getvalue())


def check(data: bytes) -> None:
    choice, content = sum(data[:1]) % len(NAMES), data[1:]
    if choice < len(COLUMNS):
        content = as_column(content)
    with warnings.catch_warnings(action="ignore"):
        check_bundle(bundle_with(NAMES[choice], content))


def seeds() -> list[bytes]:
    values = np.array([0.5, 1, 0, 2]).tobytes()
    contents = [values] * len(COLUMNS) + [as_column(values[:16]) * 2] * len(COLUMNS)
    contents += [json.dumps(record).encode() + b"\n" for record in RECORDS.values()]
    return [bytes([choice]) + content for choice, content in enumerate(contents)]

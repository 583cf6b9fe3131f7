"""Plans in Parquet: any file, record or table gives plans that can be stored, or is refused.

An input that starts as Parquet does is the file. Any other is JSON with "columns" and a "record".
"""

import contextlib
import io
import json
import warnings

import pyarrow.parquet

import twodelta
from twodelta._io.parquet import PLANS_KEY, with_checksum

READS_JSON = True


def file_of(columns: dict, record: object) -> bytes:
    metadata = None if record is None else with_checksum(PLANS_KEY, json.dumps(record).encode())
    pyarrow.parquet.write_table(pyarrow.table(columns, metadata=metadata), file := io.BytesIO())
    return file.getvalue()


def check(data: bytes) -> None:
    with contextlib.suppress(ValueError, TypeError, OverflowError, RecursionError, RuntimeError):
        data = file_of(**json.loads(data))
    with warnings.catch_warnings(action="ignore"):
        try:
            twodelta.convert(io.BytesIO(data), file := io.BytesIO(), format="parquet", to="bendl")
        except (twodelta.FormatError, twodelta.PlanError, twodelta.TooLargeError):
            return
        twodelta.load(io.BytesIO(file.getvalue()), recover=True)


def seeds() -> list[bytes]:
    found = []
    for districts in [1, 2, None], ["N", "S", None]:
        plans = [dict(zip("abc", each, strict=True)) for each in (districts, districts[::-1])]
        given = {"weights": [1, 0.5], "columns": {"step": [3, 4]}, "references": {"e": plans[0]}}
        twodelta.save(file := io.BytesIO(), plans, format="parquet", unassigned=0, **given)
        ours = pyarrow.parquet.ParquetFile(io.BytesIO(file.getvalue()))
        record = json.loads(ours.metadata.metadata[PLANS_KEY.encode()])
        parts = {"columns": ours.read(use_threads=False).to_pydict(), "record": record}
        found += [file.getvalue(), json.dumps(parts).encode()]
    return [*found, json.dumps({"columns": {"plan": [[1, 2]], "w": [1]}, "record": None}).encode()]

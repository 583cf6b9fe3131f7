"""A saved table: any file, or any record with a good checksum, is refused, or can be used and
checked against its plans.

An input that starts as Parquet does is the file; any other is its record.
"""

import contextlib
import functools
import io
import os
import tempfile
import warnings
from pathlib import Path

import pyarrow.parquet

import twodelta
from twodelta import scores
from twodelta._cli.arguments import READING
from twodelta._io.parquet import SCORES_KEY, with_checksum
from twodelta.errors import OptionError
from twodelta.scores._execution.job import Scoring
from twodelta.scores._execution.rescoring import rescored

READS_JSON = True
GRAPH = {"nodes": [{"id": i, "pop": i, "county": i // 2} for i in range(3)], "links": []}
PLANS = [[1, 1, 2], [1, 1, 1], [2, 1, 2]]


def saved(table: scores.Table, *, long: bool = False) -> bytes:
    with tempfile.TemporaryDirectory() as folder:
        table.save(path := Path(folder, "a.parquet"), long=long)
        return path.read_bytes()


@functools.cache
def sound_file(*, long: bool = False) -> bytes:
    wanted = {"pop": scores.Tally("pop"), "by": scores.TallyByRegion("county", "pop")}
    wanted["most"] = scores.MaxDeviation("pop")
    options = {"graph": GRAPH, "references": {"e": [1, 2, 2]}, "weights": [1, 0.5, 2]}
    return saved(twodelta.score(PLANS, wanted, **options), long=long)


def with_record(record: bytes | None) -> bytes:
    sound = sound_file(long=b'"long":true' in (record or b""))
    table = pyarrow.parquet.ParquetFile(io.BytesIO(sound)).read(use_threads=False)
    metadata = record and with_checksum(SCORES_KEY, record)
    table = table.replace_schema_metadata(metadata or None)
    pyarrow.parquet.write_table(table, file := io.BytesIO(), write_statistics=False)
    return file.getvalue()


def check_against_plans(content: bytes) -> None:
    with tempfile.TemporaryDirectory() as folder:
        Path(table := os.path.join(folder, "a.parquet")).write_bytes(content)
        given = {"graph": GRAPH, "references": {"e": [1, 2, 2]}}
        twodelta.save(plans := os.path.join(folder, "a.bendl"), PLANS, **given)
        # A KeyError is for a column that the graph lacks, and an IndexError for a sample.
        with contextlib.suppress(twodelta.TwoDeltaError, OptionError, LookupError):
            reading = dict.fromkeys(READING)
            rescored(table, [plans], Scoring(scores={}), reading, workers=1, references=True)


def check(data: bytes) -> None:
    content = data if data[:4] == b"PAR1" else with_record(data)
    with warnings.catch_warnings(action="ignore"):
        try:
            table = scores.Table.load(io.BytesIO(content))
        except (twodelta.FormatError, twodelta.TooLargeError):
            return
        check_against_plans(content)
        assert all(len(table[name]) == table.n_samples for name in table)
        _ = repr(table), table.provenance, table.district_names, table.regions
        # Two columns may have come to have one name, or a name half of a surrogate pair.
        with contextlib.suppress(OptionError, UnicodeError):
            chosen = table.where(table.samples > 0)
            again = scores.Table.load(io.BytesIO(saved(chosen)))
            assert again.samples.tolist() == chosen.samples.tolist()


def seeds() -> list[bytes]:
    files = [sound_file(), sound_file(long=True)]
    marks = (pyarrow.parquet.read_metadata(io.BytesIO(each)).metadata for each in files)
    return [*(each[SCORES_KEY.encode()] for each in marks), *files, with_record(None)]

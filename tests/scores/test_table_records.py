"""A saved table whose record has a good checksum and the wrong types, or that has no record."""

import json

import pytest

import twodelta
from twodelta import FormatError, scores
from twodelta._kernels.crc32c import crc32c

parquet = pytest.importorskip("pyarrow.parquet")

GRAPH = {"nodes": [{"id": i, "pop": 1, "county": i} for i in range(2)], "links": []}
CHANGES = {
    "names": lambda record: record.update(label_names=True),
    "regions": lambda record: record["scores"]["pop"].update(regions="ab"),
    "selection": lambda record: record["provenance"].update(selection=None),
    "options": lambda record: record["provenance"].update(options=[]),
    "source": lambda record: record["provenance"].update(sources=[3]),
    "samples": lambda record: record["provenance"]["sources"][0].update(samples="1"),
}


@pytest.mark.parametrize("change", CHANGES)
def test_a_value_of_the_wrong_type_is_refused_on_loading(tmp_path, change):
    path, wanted = tmp_path / "a.parquet", {"pop": scores.TallyByRegion("county", "pop")}
    twodelta.score([[1, 2]], wanted, graph=GRAPH).save(path)
    record = json.loads(parquet.read_metadata(path).metadata[b"twodelta"])
    CHANGES[change](record)
    text = json.dumps(record).encode()
    metadata = {"twodelta": text, "twodelta.crc32c": str(crc32c(text))}
    parquet.write_table(parquet.read_table(path).replace_schema_metadata(metadata), path)
    with pytest.raises(FormatError, match="is out of place in its"):
        scores.Table.load(path)


def test_loading_a_csv_says_what_to_save_instead(tmp_path):
    twodelta.score([[1, 2]], {"pop": scores.Tally("pop")}, graph=GRAPH).save(tmp_path / "a.csv")
    with pytest.raises(FormatError, match=r"Save the scores as \.parquet"):
        scores.Table.load(tmp_path / "a.csv")

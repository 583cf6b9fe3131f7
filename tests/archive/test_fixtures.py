"""The golden archives, which every later release has to read as this one does."""

import hashlib
import shutil
from pathlib import Path

import numpy as np
import pytest
from archive import maps, slow_decoder

import twodelta
from twodelta import FormatError, TruncatedError

pytestmark = pytest.mark.filterwarnings("ignore:.*not finalized")

FOLDER = Path(__file__).parents[2] / "fixtures" / "v1" / "archive"
# Of the plans that they were made from, as uint16.
DIGESTS = {
    "good-steps": "16d0525780d49dfe2d70d4544e7e878ee53d44a7c6da7c3eef56a52a232af749",
    "good-blocks": "8a5921edc85f28f6b33baab954cbf0857d5be11892e0cfdfda862c8e2b5a7a77",
}
REFUSALS = {
    "bad-block": (FormatError, "fails its checksum"),
    "bad-steps": (FormatError, "cannot be decoded"),
    "bad-edges": (FormatError, "'edges' of .* fails its checksum"),
    "bad-header": (FormatError, "The header of .* is damaged"),
    "bad-directory": (FormatError, "The directory of .* is damaged"),
    "bad-cut": (TruncatedError, "ends at byte"),
    "unsupported-version": (FormatError, "of version 2"),
}
FULL = [[1, 1, 2, 0], [1, 2, 2, 0], [1, 2, 2, 0], [2, 2, 1, 0]]


def test_every_file_is_tested():
    tested = {*DIGESTS, *REFUSALS, "good-full", "good-killed", "good-empty"}
    assert {path.stem for path in FOLDER.glob("*.tda")} == tested


@pytest.mark.parametrize("name", DIGESTS)
def test_the_plans_are_those_that_were_stored(name, simd):
    assert hashlib.sha256(twodelta.load(FOLDER / f"{name}.tda")).hexdigest() == DIGESTS[name]


@pytest.mark.parametrize("name", DIGESTS)
def test_the_specification_gives_the_same_plans(name):
    archive = slow_decoder.read((FOLDER / f"{name}.tda").read_bytes())
    assert hashlib.sha256(np.array(archive.plans(), np.uint16)).hexdigest() == DIGESTS[name]
    assert name != "good-steps" or {step.kind for step in archive.steps} == set(range(5))


@pytest.mark.parametrize("name", DIGESTS)
def test_the_same_plans_give_the_same_blocks_on_this_platform(name):
    """A release may change the encoder's choices, and then drops this for files of its own."""
    content = (path := FOLDER / f"{name}.tda").read_bytes()
    again = maps.archived(twodelta.load(path), twodelta.Graph.load(path))
    assert [each[1:] for each in maps.blocks_of(again)] == [
        each[1:] for each in maps.blocks_of(content)
    ]


@pytest.mark.parametrize("name", ["good-full", "good-killed"])
def test_annotations_are_read_and_a_run_goes_on(tmp_path, name):
    path = shutil.copy(FOLDER / f"{name}.tda", tmp_path)
    assert twodelta.verify(path).n_samples == 4
    assert slow_decoder.read(Path(path).read_bytes()).plans() == FULL
    with twodelta.open(path, "a") as out:
        out.write([1, 1, 1, 0], weight=2, columns={"step": 10})
    with twodelta.open(path) as plans:
        assert plans[:].tolist() == [*FULL, [1, 1, 1, 0]]
        assert plans.weights.tolist() == [0.25, 0, 1e-300, 3, 2]
        assert plans.columns["step"].tolist() == [0, 5, 7, 9, 10]
        assert plans.references["enacted"].tolist() == [2, 1, 1, 0]
        assert (plans.metadata, plans.unassigned) == ({"seed": 1}, 0)
        assert [event["resume"] for event in plans.runs[0]["history"]] == [2, 4]
        assert plans.assets["notes"] == b"x" * 2000
        assert plans.graph.ids == tuple("dcba")
        assert plans.graph.edges.tolist() == [[2, 3], [1, 1], [0, 1], [1, 2]]
        assert np.array_equal(plans.graph["pop"], [1, np.nan, 2.5, np.nan], equal_nan=True)


def test_an_archive_without_plans_has_its_graph():
    assert twodelta.load(FOLDER / "good-empty.tda").shape == (0, 4)


@pytest.mark.parametrize("name", REFUSALS)
def test_a_bad_file_is_refused_by_both_decoders(name):
    error, message = REFUSALS[name]
    with pytest.raises(error, match=message):
        twodelta.verify(FOLDER / f"{name}.tda")
    with pytest.raises(slow_decoder.Refused):
        slow_decoder.read((FOLDER / f"{name}.tda").read_bytes())

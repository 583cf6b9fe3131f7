"""Annotations follow their plans. A new part has to be given a value here, and then must too."""

import chains
import numpy as np
import parcels
import pytest

from twodelta import FormatError
from twodelta._containers.stored_annotations import annotations_in, assets_of
from twodelta._ensemble.dropping import at_stake
from twodelta._formats.graphs import load_graph
from twodelta._model.annotations import KINDS, AnnotationParts, Annotations
from twodelta._model.assets import METADATA, PERMUTATION, Asset
from twodelta._model.checkpoints import Checkpoints
from twodelta._model.columns import columns_from
from twodelta._model.lazy import Lazy
from twodelta._model.samples import Samples
from twodelta._model.shapes import NodeShapes
from twodelta._model.weights import weights_from

N_SAMPLES = 10
ORDER = np.array([2, 0, 1])
PARTS = {
    "graph": load_graph(chains.path_graph(3)),
    "ids": None,
    "shapes": NodeShapes("a.shp", lambda: parcels.frame_of(parcels.squares(3, 1))),
    "label_names": ["N", "S"],
    "unassigned": 0,
    "references": {"enacted": np.array([1, 0, 1], np.uint16)},
    "reference_names": {"enacted": [None, "1A"]},
    "weights": weights_from(np.arange(N_SAMPLES) / 4, N_SAMPLES),
    "checkpoints": Checkpoints.of({"seed": 1}, 4, np.array([1, 0, 1], np.uint16), ["N", "S"]),
    "runs": [{"start": 0, "source": "a"}, {"start": 4, "source": "b"}],
    "columns": columns_from({"cuts": np.arange(N_SAMPLES) ** 2}, N_SAMPLES),
    "assets": {
        METADATA: Asset.of_json(METADATA, {"seed": 1}),
        PERMUTATION: Asset.of_json(PERMUTATION, {}),
        "notes": Asset.of("notes", b"kept"),
    },
    "losses": {},
}
FULL = Annotations("full", **PARTS)


def cuts(annotations):
    return annotations.columns["cuts"].values(1000).tolist()


def starts(annotations):
    return [(run["source"], run["start"]) for run in annotations.runs]


def test_every_part_is_tried_here():
    assert PARTS.keys() == AnnotationParts.__annotations__.keys()
    assert FULL.kinds() == KINDS - {"ids"}


def test_every_kind_comes_back_from_its_assets():
    stored = assets_of(FULL)
    again = annotations_in(stored, "again")
    assert again.kinds() == FULL.kinds()
    assert assets_of(again.replace(graph=load_graph(chains.path_graph(3)))) == stored
    assert (again.ids, again.label_names, again.metadata) == (FULL.ids, ["N", "S"], {"seed": 1})
    assert (cuts(again), starts(again)) == (cuts(FULL), starts(FULL))
    assert again.reference_names == FULL.reference_names


def test_every_kind_is_stored_either_before_the_plans_or_after_them():
    first, last = FULL.known_at_first().kinds(), FULL.known_at_last(N_SAMPLES).kinds()
    assert (first | last, first & last) == (FULL.kinds(), set())


def test_every_kind_but_a_checkpoint_outlasts_each_change_to_the_plans():
    run = FULL, N_SAMPLES
    for changed in (
        FULL.take(Samples.of(range(1, 9, 2))),
        FULL.permute(ORDER, FULL.graph.reordered(ORDER), None),
        FULL.relabel(["S", "N"]),
        FULL.join([run, run]),
    ):
        assert changed.kinds() == FULL.kinds() - {"checkpoints"}
        assert changed.known_at_first().reference_names == FULL.reference_names
    updated = Annotations().updated(FULL)
    assert (updated.kinds(), updated.reference_names) == (FULL.kinds(), FULL.reference_names)


@pytest.mark.parametrize("kind", sorted(KINDS - {"ids", "checkpoints"}))
def test_every_kind_is_reported_where_it_has_no_place(kind):
    assert FULL.lost_in(KINDS, N_SAMPLES) == {}
    assert FULL.lost_in(KINDS - {kind}, N_SAMPLES) or at_stake(FULL, KINDS - {kind})
    assert FULL.only(KINDS - {kind}).kinds() == FULL.kinds() - {kind}


@pytest.mark.parametrize(
    ("samples", "expected"),
    [
        (range(1, 10, 3), [("a", 0), ("b", 1)]),
        (range(4, 10), [("b", 0)]),
        (range(9, -1, -2), [("b", 0), ("a", 3)]),
        (range(0), []),
        (np.array([7, 5, 5, 0]), [("b", 0), ("a", 3)]),
        (np.array([0, 7, 1]), [(None, 0)]),
    ],
    ids=str,
)
def test_columns_and_runs_follow_a_selection(samples, expected):
    taken = FULL.take(Samples.of(samples))
    assert (cuts(taken), starts(taken)) == ([i**2 for i in samples], expected)


def test_a_join_shifts_runs_and_ends_a_column_at_the_first_sample_without_it():
    bare = Annotations("folder/bare", assets={"other": Asset.of("other", b"")})
    joined = FULL.join([(FULL, 6), (bare, 2), (FULL, 10)])
    assert starts(joined) == [("a", 0), ("b", 4), ("bare", 6), ("a", 8), ("b", 12)]
    assert cuts(joined) == [0, 1, 4, 9, 16, 25]
    assert joined.lost_in(KINDS, 18).keys() == {
        "the asset 'other' of folder/bare",
        "the column 'cuts' past sample 6, which not every sample has",
    }


def test_a_new_node_order_drops_the_record_of_the_old_one():
    assert list(FULL.permute(ORDER, None, ["c", "a", "b"]).assets) == [METADATA, "notes"]


def test_nothing_is_read_until_it_is_asked_for():
    unread = Lazy(lambda: pytest.fail("It was read."))
    lazy = Annotations(graph=unread, label_names=unread, runs=unread, assets={"notes": unread})
    changed = lazy.take(Samples.of(range(3))).relabel(None).known_at_first()
    assert (changed.kinds(), list(changed.assets)) == ({"graph", "assets"}, ["notes"])


@pytest.mark.parametrize("name", [name for name in assets_of(FULL) if name != "notes"])
def test_a_damaged_part_fails_the_check_and_is_all_that_salvage_leaves_out(name):
    damaged = annotations_in(assets_of(FULL) | {name: Asset.of(name, b"\1\0\0\0{")}, "a.bendl")
    with pytest.raises(FormatError, match=r"a\.bendl"):
        damaged.check(N_SAMPLES, {3})
    problems = []
    sound = damaged.salvage(N_SAMPLES, {3}, problems.append)
    assert (assets_of(sound).keys(), len(problems)) == (assets_of(FULL).keys() - {name}, 1)

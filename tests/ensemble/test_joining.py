import numpy as np
import pytest
from chains import chain, path_graph, read

import twodelta
from twodelta import FormatError, TwoDeltaWarning

pytestmark = pytest.mark.filterwarnings("error")

A, B = chain(30), chain(20, seed=1)


@pytest.fixture
def saved(tmp_path):
    def saved(name, plans, **options):
        twodelta.save(tmp_path / name, plans, overwrite=True, **options)
        return tmp_path / name

    return saved


def test_runs_in_any_formats_are_joined_in_order(saved):
    runs = [saved("a.xben", A), saved("b.jsonl.gz", B), saved("c.npy", A), saved("d.chain", B), A]
    assert np.array_equal(twodelta.load(runs), np.concatenate([A, B, A, B, A]))


def test_a_bundle_remembers_its_runs_even_when_joined_again(saved, tmp_path):
    a, b = saved("a.bendl", A, metadata={"seed": 1}), saved("b.ben", B)
    twodelta.convert([a, b], tmp_path / "ab.bendl")
    twodelta.convert([b, tmp_path / "ab.bendl"], tmp_path / "bab.bendl")
    with twodelta.open(tmp_path / "bab.bendl") as plans:
        assert plans.runs == [
            {"start": 0, "source": "b.ben", "metadata": None},
            {"start": 20, "source": "a.bendl", "metadata": {"seed": 1}},
            {"start": 50, "source": "b.ben", "metadata": None},
        ]
    with pytest.warns(TwoDeltaWarning, match="where each run starts"):
        twodelta.convert([b, b], tmp_path / "bb.ben")


def test_a_column_that_a_run_lacks_is_never_shifted(saved, tmp_path):
    a = saved("a.bendl", A, columns={"both": np.arange(30), "outer": 1})
    b = saved("b.bendl", B, columns={"both": np.arange(20), "inner": 2})
    with pytest.warns(TwoDeltaWarning, match="'inner', which.*'outer' past sample 30"):
        twodelta.convert([a, b, a], tmp_path / "c.bendl")
    with twodelta.open(tmp_path / "c.bendl") as plans:
        assert sorted(plans.columns) == ["both", "outer"]
        assert plans.columns["both"].tolist() == [*range(30), *range(20), *range(30)]
        with pytest.warns(TwoDeltaWarning, match="first 30"):
            assert plans.columns["outer"].tolist() == [1] * 30


@pytest.mark.parametrize(
    ("select", "expected"),
    [(slice(35, None, 5), [5, 10, 15]), (slice(None, 46, -1), [19, 18, 17]), (slice(30), None)],
    ids=str,
)
def test_a_selection_of_samples_that_all_have_a_column_keeps_it(saved, tmp_path, select, expected):
    runs = [saved("a.ben", A), saved("b.bendl", B, columns={"late": np.arange(20)})]
    twodelta.convert(runs, tmp_path / "c.bendl", select=select)
    with twodelta.open(tmp_path / "c.bendl") as plans:
        assert (plans.columns["late"].tolist() if plans.columns else None) == expected


def test_differing_node_counts_and_graphs_are_refused(saved, tmp_path):
    with pytest.raises(FormatError, match=r"b\.ben have 149 nodes, but those of .*a\.ben have 150"):
        twodelta.convert([saved("a.ben", A), saved("b.ben", B[:, 1:])], tmp_path / "c.ben")
    graph, other = path_graph(2), path_graph(2) | {"adjacency": [[], []]}
    runs = [saved("a.bendl", [1, 2], graph=graph), saved("b.bendl", [1, 2], graph=other)]
    with pytest.raises(FormatError, match="edges of their graph"):
        twodelta.convert([saved("a.ben", [1, 2]), *runs], tmp_path / "c.bendl")
    assert not list(tmp_path.glob("*c.*"))


def test_a_run_of_the_wrong_length_for_the_first_graph_is_refused(saved, tmp_path):
    runs = [saved("a.bendl", [], graph=path_graph(2)), saved("b.ben", [1, 2, 3])]
    with pytest.raises(FormatError, match="3 nodes, but the graph has 2"):
        twodelta.load(runs)


def test_files_with_ids_are_put_in_the_order_of_the_first(tmp_path):
    (tmp_path / "a.csv").write_text("x1,1\nx2,2\nx3,3\n")
    (tmp_path / "b.csv").write_text("x3,4\nx1,5\nx2,6\n")
    assert twodelta.load(sorted(tmp_path.iterdir())).tolist() == [[1, 2, 3], [5, 6, 4]]
    with pytest.raises(FormatError, match="does not name its nodes"):
        twodelta.load([tmp_path / "a.csv", np.array([[1, 2, 3]])])


def test_text_labels_are_joined_by_name(saved, tmp_path):
    for name, names in ("a.bendl", ["N", "S"]), ("b.bendl", ["E", "N"]):
        with twodelta.open(tmp_path / name, "w") as out:
            out.write(dict(zip("xy", names, strict=True)))
    twodelta.convert([tmp_path / "a.bendl", tmp_path / "b.bendl"], tmp_path / "c.bendl")
    assert read(tmp_path / "c.bendl") == [[0, 1], [2, 0]]
    assert twodelta.open(tmp_path / "c.bendl").label_names == ["N", "S", "E"]
    with pytest.raises(FormatError, match="only some have text labels"):
        twodelta.load([tmp_path / "a.bendl", saved("d.bendl", {"x": 0, "y": 1})])


def test_columns_are_not_gathered_for_a_target_without_them(saved, tmp_path, monkeypatch):
    run = saved("a.bendl", A, columns={"cuts": np.arange(30) ** 2})
    monkeypatch.setattr("twodelta._model.columns.StoredColumn.pieces", None)
    monkeypatch.setattr("twodelta._model.columns.StoredColumn.in_memory", None)
    assert len(twodelta.load([run, run])) == 60
    with pytest.warns(TwoDeltaWarning, match="the column 'cuts'"):
        twodelta.convert([run, run], tmp_path / "b.ben")

"""The flags that say which samples a shaded map counts, and what its colour bar is called."""

import pytest
from parcels import frame_of, graph_of, squares

import twodelta

PLOT = "plot", "map", "run.bendl", "-o", "map.png"


@pytest.fixture(autouse=True)
def drawn(run, monkeypatch):
    """The values and the options that the map is drawn with."""
    pytest.importorskip("matplotlib")
    polygons, plans = squares(2, 1), [[1, 1], [1, 1], [1, 2], [1, 1]]
    shapes, graph = frame_of(polygons), graph_of(polygons)
    twodelta.save("run.bendl", plans, graph=graph, shapes=shapes, weights=[1, 1, 5, 1])
    calls, node_map = [], twodelta.plots.node_map

    def watched(values, shapes, **options):
        calls.append((values, options))
        return node_map(values, shapes, **options)

    monkeypatch.setattr(twodelta.plots, "node_map", watched)
    return calls


@pytest.mark.parametrize(
    ("flags", "share"),
    [
        ("", 3 / 8),
        ("--no-weights --workers 2", 3 / 4),
        ("--burn-in 2", 1 / 6),
        ("--thin 3", 1),
        ("--select 0,1,2", 2 / 7),
    ],
)
def test_the_samples_that_count_can_be_chosen(run, drawn, flags, share):
    assert run(*PLOT, "--shade", "with:0900", *flags.split()).status == 0
    [(values, _)] = drawn
    assert values[0].tolist() == pytest.approx([1, share])


def test_a_column_has_no_samples_to_choose(run):
    done = run(*PLOT, "--shade", "pop", "--burn-in", 1)
    assert done.status == 2
    assert "--burn-in does not apply" in done.err


def test_the_colour_bar_can_be_named(run, drawn):
    assert run(*PLOT, "--shade", "pop", "--label", "pop=People").status == 0
    [(_, options)] = drawn
    assert options["label"] == "People"
    assert "'pop=TEXT'" in run(*PLOT, "-f", "--shade", "pop", "--label", "other=People").err

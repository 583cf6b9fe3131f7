"""Maps that zoom, their labels, and districts that are shaded by a score."""

from itertools import combinations

import numpy as np
import pytest
from parcels import CORNER, frame_of, graph_of, shapely, squares

from twodelta import scores

pytest.importorskip("matplotlib")
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.offsetbox import AnchoredText
from matplotlib.transforms import Bbox

from twodelta import plots

pytestmark = pytest.mark.filterwarnings("error::twodelta.TwoDeltaWarning")

# Each row of six squares is a district, and each two columns are a county.
POLYGONS, PLAN = squares(6, 4), np.arange(24) // 6 + 1
VOTES = {"D": np.repeat([30, 55, 60, 0], 6).tolist(), "R": np.repeat([70, 45, 40, 0], 6).tolist()}
GRAPH = graph_of(POLYGONS, county=["01", "01", "02", "02", "03", "03"] * 4, **VOTES)
FRAME = frame_of(POLYGONS)
SHARE = scores.VoteShare("D", "R")


def drawn(function=plots.plan_map, first=PLAN, shapes=FRAME, graph=GRAPH, **options):
    ax = Figure(figsize=(5, 4), dpi=72, layout="constrained").add_subplot()
    function(first, shapes, graph=graph, ax=ax, **options)
    FigureCanvasAgg(ax.figure).draw()
    return ax


def in_metres(*kilometres):
    return np.multiply(kilometres, 1000) + CORNER * 2


def window_of(ax):
    """In kilometres from the corner of the state."""
    box = ax.collections[0].get_clip_box().transformed(ax.transData.inverted())
    return (box.extents - CORNER * 2) / 1000


def labels_of(ax):
    return {text.get_text(): text for text in ax.texts if text.get_visible()}


def note_of(ax):
    [note] = ax.findobj(AnchoredText)
    return note.txt.get_text().strip()


def legend_of(ax):
    return [text.get_text() for text in ax.get_legend().get_texts()] if ax.get_legend() else []


@pytest.mark.parametrize(
    ("zoom", "window", "legend"),
    [
        ({"county": 3}, [3.4, -0.2, 6.6, 4.2], ["county 03"]),
        ({"county": ["01", "02"]}, [-0.2, -0.2, 4.2, 4.2], ["county 01, 02"]),
        ("2", [-0.3, -0.9, 6.3, 3.9], ["District 2"]),
        (in_metres(1, 1, 3, 3), [0.9, 0.9, 3.1, 3.1], []),
        (in_metres(4, 2, 900, 900), [3.9, 1.9, 6.1, 4.1], []),
    ],
)
def test_a_zoom_shows_its_part_beside_an_inset_of_the_whole(zoom, window, legend):
    for ax in drawn(zoom=zoom), drawn(plots.node_map, "pop", plan=PLAN, zoom=zoom):
        assert (window_of(ax), legend_of(ax)) == (pytest.approx(window), legend)
        [inset] = ax.child_axes
        assert not inset.bbox.overlaps(ax.collections[0].get_clip_box())
        assert ax.bbox.containsx(inset.bbox.x0)
        whole, *_, marked = (each.get_paths()[0].get_extents() for each in inset.collections)
        assert whole.extents == pytest.approx(in_metres(0, 0, 6, 4), abs=1)
        assert marked.extents == pytest.approx(in_metres(*window), abs=1)


def test_a_box_is_in_the_shapes_own_coordinates_whatever_they_are_drawn_in():
    degrees = FRAME.to_crs(4269)
    ax = drawn(shapes=degrees, crs=FRAME.crs, zoom=degrees.geometry[8].bounds)
    assert window_of(ax) == pytest.approx([1.95, 0.95, 3.05, 2.05], abs=0.01)


def test_labels_lie_in_what_shows_of_their_districts():
    # The margin shows a sliver of districts 1 and 4, and the box has one of district 3.
    ax = drawn(zoom=in_metres(4.9, 1, 5.9, 2.001), labels=True)
    window, labels = Bbox.from_extents(in_metres(*window_of(ax))), labels_of(ax)
    assert ({"2", "3"} <= labels.keys() <= {"1", "2", "3"}, note_of(ax)) == (True, "")
    for name, text in labels.items():
        assert window.contains(*text.get_position())
        assert (text.get_position()[1] - CORNER[1]) // 1000 + 1 == int(name)


def test_a_long_label_in_the_margin_is_left_out_and_one_in_the_box_is_not():
    labels = dict.fromkeys([1, 2, 3], "A district\nwith a long name")
    ax = drawn(zoom=in_metres(4.9, 1, 5.9, 2.001), labels=labels)
    assert ([text.get_visible() for text in ax.texts], note_of(ax)) == ([False, True, True], "")


def test_crowded_labels_stay_legible_and_apart_and_those_left_out_are_counted():
    city = squares(7, 7, side=100)
    country = shapely.box(*in_metres(-7, -7, 8, 8)) - shapely.union_all(city)
    options = {"node_order": "file", "labels": True, "save": "map.pdf", "dpi": 200}
    ax = drawn(first=np.arange(50), shapes=frame_of([*city, country]), graph=None, **options)
    labels = labels_of(ax)
    assert 5 < len(labels) < 50
    assert note_of(ax).startswith(f"{50 - len(labels)} districts have no room for a label")
    assert min(text.get_size() for text in labels.values()) >= 6.5
    boxes = [text.get_window_extent(ax.figure.canvas.get_renderer()) for text in labels.values()]
    assert not any(one.overlaps(other) for one, other in combinations(boxes, 2))
    lines = [line.get_xydata() for line in ax.lines if line.get_visible()]
    starts = {tuple(end): start for start, end in lines}
    del labels["49"]
    for name, text in labels.items():
        assert city[int(name)].contains(shapely.Point(starts[text.get_position()]))


def test_labels_are_arranged_anew_when_the_figure_grows():
    ax = drawn(first=np.arange(24) + 1000, node_order="file", labels=True, size=(1, 1))
    assert len(labels_of(ax)) < 24
    ax.figure.set_size_inches(5, 4)
    ax.figure.canvas.draw()
    assert (len(labels_of(ax)), note_of(ax)) == (24, "")


def bar_of(ax):
    bar = ax.figure.axes[1]
    low, high = bar.get_ylim()
    ticks = zip(bar.get_yticks(), bar.get_yticklabels(), strict=True)
    return bar, [text.get_text() for tick, text in ticks if low <= tick <= high]


def test_a_vote_share_has_a_scale_about_a_half_that_says_whose_each_side_is():
    ax = drawn(score=SHARE)
    blank, shaded, dotted, _ = ax.collections
    assert shaded.get_array().tolist() == [0.3, 0.55, 0.6]
    assert shaded.norm([0.3, 0.5, 0.6]).tolist() == pytest.approx([0, 0.5, 0.75])
    bar, ticks = bar_of(ax)
    assert (bar.get_ylabel(), "50%" in ticks) == ("D two-party share", True)
    sides = sorted(bar.texts, key=lambda text: text.get_window_extent().y0)
    assert [text.get_text() for text in sides] == ["← R leads", "D leads →"]
    for collection, row in (dotted, 0), (blank, 3):
        [path] = collection.get_paths()
        assert path.get_extents().extents.tolist() == in_metres(0, row, 6, row + 1).tolist()
    assert legend_of(ax) == ["No value"]


def test_the_parties_may_be_called_otherwise():
    bar, _ = bar_of(drawn(score=SHARE, label={"D": "Democrats"}))
    assert bar.get_ylabel() == "Democrats two-party share"
    assert [text.get_text() for text in bar.texts] == ["← R leads", "Democrats leads →"]


@pytest.mark.parametrize(
    ("ends", "expected"), [({"vmax": 0.9}, (0.1, 0.9)), ({"vmin": 0.4, "vmax": 0.9}, (0.4, 0.9))]
)
def test_a_half_stays_in_the_middle_whatever_the_ends(ends, expected):
    norm = drawn(score=SHARE, **ends).collections[1].norm
    assert ((norm.vmin, norm.vmax), norm(0.5)) == (pytest.approx(expected), 0.5)


@pytest.mark.parametrize(
    ("score", "values", "label", "is_percent"),
    [
        (scores.Tally(["D", "R"]), [600, 600, 600, 0], "D+R", False),
        (scores.Share("D", ["D", "R"]), [0.3, 0.55, 0.6], "D / D+R", True),
        (scores.Share("D", "R"), [3 / 7, 11 / 9, 1.5], "D / R", False),
        (scores.LengthWidth(), [1 / 6] * 4, "LengthWidth", False),
        (scores.PopulationDeviation("D"), np.array([-5, 15, 19, -29]) / 29, "Deviation", True),
    ],
)
def test_other_scores_of_districts(score, values, label, is_percent):
    ax = drawn(score=score)
    [shaded] = [each for each in ax.collections if each.colorbar]
    bar, ticks = bar_of(ax)
    assert shaded.get_array().tolist() == pytest.approx(values)
    assert bar.get_ylabel().startswith(label)
    assert {text.endswith("%") for text in ticks} == {is_percent}


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"zoom": 9}, ValueError, r"no district 9 .* zoom=\{'COUNTY': 59\}"),
        ({"zoom": {"county": 9}}, KeyError, "no region '9'"),
        ({"zoom": {"county": []}}, ValueError, "names no region"),
        ({"zoom": {"county": 1, "pop": 1}}, ValueError, "of one column"),
        ({"zoom": [1, 2]}, TypeError, "zoom is a district"),
        ({"zoom": True}, TypeError, "zoom is a district"),
        ({"zoom": (3, 1, 2, 4)}, ValueError, "west < east"),
        ({"zoom": (-81, 36, -80, 37)}, ValueError, r"span \(500000, 4000000, 506000, 4004000\)"),
        ({"score": scores.CutEdges()}, ValueError, "a score of the whole plan"),
        ({"score": scores.TallyByRegion("county", "D")}, ValueError, "a score of each region"),
        ({"score": "D"}, TypeError, "score"),
        ({"score": SHARE, "colors": ["red"]}, ValueError, "not both"),
        ({"score": SHARE, "vmax": 0.4}, ValueError, "centred on 0.5"),
        ({"cmap": "Reds"}, ValueError, "for a map that has a score"),
    ],
)
def test_what_cannot_be_shown_is_refused_before_anything_is_drawn(options, error, message):
    ax = Figure().add_subplot()
    with pytest.raises(error, match=message):
        plots.plan_map(PLAN, FRAME, graph=GRAPH, ax=ax, **options)
    assert not ax.collections

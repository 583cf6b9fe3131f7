"""Boxes and violins, which show the spread of each rank, district or region side by side."""

import math
import numbers
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple, TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray

from twodelta._graph.ids import as_text
from twodelta._io import PathLike
from twodelta._runtime.extras import needing
from twodelta.errors import OptionError
from twodelta.plots._figures import FigureOptions, Legend, inches_across, whole_ticks
from twodelta.plots._series import (
    DrawnEnsemble,
    DrawnReference,
    Tables,
    is_whole,
    reference_lines,
    series_of,
)
from twodelta.scores._results.data import ScoreData
from twodelta.scores._results.passes.columns import ByLabel, Moments, Ranked
from twodelta.scores._results.passes.distribution import Distribution
from twodelta.scores._results.passes.pictures import Histogram
from twodelta.scores._results.passes.scan import RowBatch
from twodelta.scores._results.passes.steps import Steps, reduced, together

with needing("plot", "twodelta.plots"):
    from matplotlib.artist import Artist
    from matplotlib.axes import Axes

T = TypeVar("T")

Ranks: TypeAlias = tuple[int, int] | range | slice

_CROWDED_INCHES = 0.15  # for each box
_VIOLIN_BINS = 200
_MOST_STEPS = 30  # a violin of whole numbers within this range has a step for each


class _Spread(NamedTuple):
    """One ensemble's values at one place along the axis."""

    position: float
    is_whole: bool
    found: Distribution


_Draw: TypeAlias = Callable[[Axes, DrawnEnsemble, list[_Spread], float, float], Artist]


def boxes(
    table: Tables,
    name: str,
    *,
    ranks: Ranks | None = None,
    by_rank: bool | None = None,
    names: bool = False,
    ax: Axes | None = None,
    save: PathLike | None = None,
    title: str | None = None,
    xlabel: str | None = None,
    ylabel: str | None = None,
    labels: Mapping[str, str] | None = None,
    colors: Any = None,
    size: tuple[float, float] | None = None,
    dpi: float | None = None,
) -> Axes:
    """Draw a box for each sample's lowest district, one for its next, and so on.

    `name` is a score of districts or of regions. Boxes span the quartiles, and whiskers the 1st to
    99th percentiles. References are points. Returns the Axes.

    - `ranks`: the first and the last to show, counted from 1; or a range of them, or a slice.
    - `by_rank`: False for a box for each label instead.
    - `names`: call each rank by the first reference's district there; or with `by_rank=False`, each
      box by its district's name.

    See `twodelta.plots` for `table` and the other options.
    """
    figure = FigureOptions(ax, save, title, size, dpi, xlabel, ylabel, labels, colors)
    ensembles, references = series_of(table, [name], figure)
    if any(each.analysis.blank.score(name).ndim == 1 for each in ensembles):
        raise OptionError(f"{name!r} has one value per plan, not per district. Draw a histogram.")
    places = _Places(ensembles, references, name, by_rank, names)
    return _side_by_side(places, ranks, _draw_boxes, "whiskers 1% to 99%", figure)


def violins(
    table: Tables,
    name: str,
    *,
    ranks: Ranks | None = None,
    by_rank: bool | None = None,
    names: bool = False,
    ax: Axes | None = None,
    save: PathLike | None = None,
    title: str | None = None,
    xlabel: str | None = None,
    ylabel: str | None = None,
    labels: Mapping[str, str] | None = None,
    colors: Any = None,
    size: tuple[float, float] | None = None,
    dpi: float | None = None,
) -> Axes:
    """Draw as `boxes` does, but with each whole distribution and a line at its median.

    It takes the same arguments, and returns the Axes. `name` may also be a plan-wide score, which
    gets one violin for each ensemble.
    """
    figure = FigureOptions(ax, save, title, size, dpi, xlabel, ylabel, labels, colors)
    ensembles, references = series_of(table, [name], figure)
    places = _Places(ensembles, references, name, by_rank, names)
    return _side_by_side(places, ranks, _draw_violins, "lines at the medians", figure)


class _Places:
    """What lies along the axis, at 1, 2 and so on, and any table's values there."""

    def __init__(
        self,
        ensembles: list[DrawnEnsemble],
        references: list[DrawnReference],
        name: str,
        by_rank: bool | None,
        names: bool,
    ) -> None:
        self.ensembles, self.references, self.name = ensembles, references, name
        self._names = names
        first, *_ = blanks = [each.analysis.blank for each in ensembles]
        kinds = {(each.score(name).ndim, name in each.layout.regions) for each in blanks}
        if len(kinds) > 1:
            raise OptionError(f"{name!r} is another kind of score in each of these tables.")
        if first.score(name).ndim == 3:
            raise OptionError(
                f"{name!r} has a value for each region and district. Draw one region's, as from "
                f"table.assign(part=lambda t: t[{name!r}][:, 0])."
            )
        self.is_ranked = (by_rank is None or by_rank) and first.has_districts(name)
        self.is_plan_wide = first.score(name).ndim == 1
        self.view = (
            ByLabel(name) if first.has_districts(name) and not self.is_ranked else Ranked(name)
        )
        self.title = ""
        self.ticks: list[str] | None = None  # without them, the places are numbered
        if self.is_ranked:
            self._name_ranks()
        elif self.is_plan_wide:
            self.ticks = []
        else:
            self.title = "Region" if name in first.layout.regions else "District"
            keys = (key for each in blanks for key in self._keys(each))
            self.ticks = list(dict.fromkeys(keys))

    def _name_ranks(self) -> None:
        self.title = "Districts, from lowest to highest"
        if not self._names:
            return
        if not self.references:
            raise OptionError(
                "Only a reference can give ranks names, and there is none. A name need not mean "
                "the same district from one sample to the next.",
                remedy="If it does here, give `by_rank=False` for a box for each.",
            )
        reference = self.references[0]
        values = reference.data.by_label(self.name)[0]
        names = reference.data.layout.district_names()
        self.ticks = [
            names[i] for i in np.argsort(values, kind="stable") if not np.isnan(values[i])
        ]
        self.title = f"Districts of {reference.label}, from lowest to highest"

    def _keys(self, data: ScoreData) -> list[str]:
        layout = data.layout
        if self.name in layout.regions:
            return list(map(as_text, layout.regions[self.name]))
        return layout.district_names() if self._names else list(map(str, layout.districts.tolist()))

    def _by_place(self, data: ScoreData, columns: Mapping[tuple[int, ...], T]) -> dict[int, T]:
        if self.is_plan_wide or self.is_ranked:
            return {1 + sum(index): each for index, each in columns.items()}
        keys, places = self._keys(data), {key: at for at, key in enumerate(self.ticks or (), 1)}
        return {places[keys[i]]: each for (i,), each in columns.items() if keys[i] in places}

    def spreads_of(self, ensemble: DrawnEnsemble) -> dict[int, Distribution]:
        return self._by_place(ensemble.analysis.blank, ensemble.drawable(self.view))

    def points_of(self, reference: DrawnReference) -> dict[int, float]:
        values = self.view(RowBatch.of(reference.data))[..., 0]
        return self._by_place(reference.data, dict(np.ndenumerate(values)))


def _side_by_side(
    places: _Places, ranks: Ranks | None, draw: _Draw, remark: str, figure: FigureOptions
) -> Axes:
    ensembles = places.ensembles
    columns = list(map(places.spreads_of, ensembles))
    points = list(map(places.points_of, places.references))
    with_values = [place for each in columns for place in each]
    with_values += [at for each in points for at, value in each.items() if math.isfinite(value)]
    shown = _shown(ranks, max(with_values))
    ax = figure.axes()
    inches = inches_across(ax) / (shown[-1] - shown[0] + 1)
    is_crowded = inches / len(ensembles) < _CROWDED_INCHES
    step = (0.6 if len(ensembles) == 1 else 0.8) / len(ensembles)

    has_integers = is_whole(ensembles, places.name)
    legend: Legend = []
    for index, (ensemble, own) in enumerate(zip(ensembles, columns, strict=True)):
        shift = step * (index - (len(ensembles) - 1) / 2)
        if spreads := [_Spread(at + shift, has_integers, own[at]) for at in shown if at in own]:
            width = step if len(ensembles) == 1 else 0.85 * step
            handle = draw(ax, ensemble, spreads, width, 0.5 if is_crowded else 1)
            legend.append((handle, ensemble.describe() + ("" if legend else f" ({remark})")))
    if places.is_plan_wide:
        legend += reference_lines(places.references, places.name, ax.axhline)
    else:
        for reference, values in zip(places.references, points, strict=True):
            at = [place for place in shown if place in values]
            style = reference.point_style(2.5 if inches < _CROWDED_INCHES else 5.5)
            [marks] = ax.plot(at, [values[place] for place in at], **style)
            legend.append((marks, reference.describe(places.name)))
    _set_ticks(ax, places.ticks, shown)
    if has_integers:
        ax.yaxis.set_major_locator(whole_ticks(9))
    return figure.finish(ax, places.title, places.name, legend)


def _shown(ranks: Any, n_places: int) -> range:
    every = range(1, n_places + 1)
    if ranks is None:
        return every
    shown = every[ranks] if isinstance(ranks, slice) else ranks
    is_pair = isinstance(ranks, tuple | list) and len(ranks) == 2
    if is_pair and all(isinstance(each, numbers.Integral) for each in ranks):
        shown = range(ranks[0], ranks[1] + 1)
    if not isinstance(shown, range) or not shown or not 1 <= shown[0] <= shown[-1] <= n_places:
        raise OptionError(
            f"ranks is the first and the last to show, within (1, {n_places}), not {ranks!r:.60}."
        )
    return shown


def _set_ticks(ax: Axes, names: list[str] | None, shown: range) -> None:
    ax.set_xlim(shown[0] - 0.6, shown[-1] + 0.6)
    if names is None:
        ax.xaxis.set_major_locator(whole_ticks(20))
        return
    named = [place for place in shown if place <= len(names)]
    points = 60 * inches_across(ax) / len(shown)  # for each name
    longest = max((len(names[place - 1]) for place in named), default=0)
    is_upright = 6.5 * longest > points
    size = min(10, max(5, points)) if is_upright else 10
    named = named[:: math.ceil(size / points)] if is_upright else named  # or they would overlap
    texts = [names[place - 1] for place in named]
    ax.set_xticks(named, texts, rotation=90 if is_upright else 0, size=size, parse_math=False)


def _draw_boxes(
    ax: Axes, ensemble: DrawnEnsemble, spreads: list[_Spread], width: float, line_width: float
) -> Artist:
    shares = {"whislo": 0.01, "q1": 0.25, "med": 0.5, "q3": 0.75, "whishi": 0.99}
    found = ensemble.analysis.run(each.found.quantiles(list(shares.values())) for each in spreads)
    figures = [dict(zip(shares, each, strict=True)) for each in found]
    line = {"color": ensemble.color, "linewidth": line_width}
    drawn = ax.bxp(
        figures,
        [each.position for each in spreads],
        widths=width,
        patch_artist=True,
        showfliers=False,
        manage_ticks=False,
        boxprops=_fill(ensemble, line_width),
        whiskerprops=line,
        capprops=line,
        medianprops=line | {"linewidth": 1.5 * line_width, "solid_capstyle": "butt"},
    )
    first: Artist = drawn["boxes"][0]
    return first


def _fill(ensemble: DrawnEnsemble, line_width: float) -> dict[str, Any]:
    return {
        "facecolor": "white" if ensemble.hatch else ensemble.tint,
        "edgecolor": ensemble.color,
        "hatch": ensemble.hatch,
        "linewidth": line_width,
    }


def _draw_violins(
    ax: Axes, ensemble: DrawnEnsemble, spreads: list[_Spread], width: float, line_width: float
) -> Artist:
    analysis = ensemble.analysis
    both: list[Steps[Any]] = [
        together(_density(each, has_weights=analysis.has_weights) for each in spreads),
        together(each.found.quantiles([0.5]) for each in spreads),
    ]
    for (position, *_), (levels, density), [median] in zip(
        spreads, *analysis.run(both), strict=True
    ):
        half = 0.54 * width * density / density.max()
        body = ax.fill_betweenx(
            levels, position - half, position + half, **_fill(ensemble, line_width)
        )
        reach = np.interp(median, levels, half)
        ax.hlines(median, position - reach, position + reach, ensemble.color, lw=1.5 * line_width)
    return body


def _density(spread: _Spread, *, has_weights: bool) -> Steps[tuple[NDArray[Any], NDArray[Any]]]:
    """Levels from the least value to the greatest, and the density at each, to any scale."""
    _, has_integers, found = spread
    low, high = found.low, found.high
    if has_integers and high - low < _MOST_STEPS:
        edges = low - 0.5 + np.arange(high - low + 2)
        bars = yield from reduced(Histogram(found.series, edges, has_weights=has_weights))
        return edges.repeat(2)[1:-1], bars.shares().repeat(2)
    if math.isclose(low, high):
        return np.array([low, high]), np.ones(2)
    bars = Histogram(
        found.series, np.linspace(low, high, _VIOLIN_BINS + 1), has_weights=has_weights
    )
    moments = Moments(found.series, found.guess)
    yield [bars, moments]
    # A Gaussian kernel, of the width that Scott's rule gives.
    levels = np.linspace(low, high, _VIOLIN_BINS)
    by_scott = moments.sd * moments.kish_size**-0.2
    bandwidth = max(by_scott, levels[1] - levels[0], 0.6 if has_integers else 0)
    kernel = np.exp(-0.5 * np.square((levels[:, np.newaxis] - levels) / bandwidth))
    return levels, kernel @ bars.shares()

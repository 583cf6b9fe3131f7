"""Shading a plan's districts by a score of each."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from twodelta._ensemble.given_shapes import measurable
from twodelta._ensemble.on_map import MappedPlan
from twodelta._matching.graph_columns import Numeric
from twodelta._model.shapes import NodeShapes
from twodelta._runtime.extras import needing
from twodelta.errors import OptionError
from twodelta.plots import _canvas
from twodelta.plots._figures import whole_ticks
from twodelta.plots._panels import Legend
from twodelta.plots._scales import as_percent, spelt_columns
from twodelta.scores import PopulationDeviation, Score, Share, Tally, VoteShare
from twodelta.scores._engine.scorer import check_scores
from twodelta.scores._execution.mapped import measures_of, scores_of

with needing("plot", "twodelta.plots"):
    from matplotlib import colormaps
    from matplotlib.axes import Axes
    from matplotlib.colorbar import Colorbar
    from matplotlib.colors import ListedColormap, Normalize, TwoSlopeNorm
    from matplotlib.ticker import MaxNLocator

# In grey the two sides of a diverging scale look alike, so the lower one is dotted.
_DOTS: dict[str, Any] = {"facecolor": "none", "edgecolor": "#444444", "hatch": "..."}
# Both stop short of their darkest, which would hide lines and dots. The sides have no party's
# colours, since either party may come first.
_RISING = ListedColormap(colormaps["YlGnBu"](np.linspace(0.03, 0.7, 256)))
_DIVERGING = ListedColormap(colormaps["PuOr"](np.linspace(0.14, 0.86, 255)))
_LEAST_REACH = 1e-6  # of a diverging scale, whose values may all be at its centre


class _Meaning(NamedTuple):
    label: str
    is_share: bool = False
    centre: float | None = None
    below: str = ""
    above: str = ""


def _meaning_of(score: Score, values: NDArray[Any], names: Mapping[str, str]) -> _Meaning:
    def called(columns: Numeric) -> str:
        return str(names.get(spelt_columns(columns), spelt_columns(columns)))

    if isinstance(score, VoteShare):
        ours, theirs = called(score.party), called(score.opponent)
        return _Meaning(f"{ours} two-party share", True, 0.5, f"{theirs} leads", f"{ours} leads")
    if isinstance(score, PopulationDeviation):
        return _Meaning("Deviation from the ideal population", True, 0, "Under", "Over")
    if isinstance(score, Share):
        is_share = not ((values < 0) | (values > 1)).any()  # and not people to the acre
        return _Meaning(f"{called(score.part)} / {called(score.whole)}", is_share)
    if isinstance(score, Tally):
        return _Meaning(called(score.column))
    return _Meaning(type(score).__name__)


@dataclass(frozen=True)
class DistrictShading:
    values: NDArray[Any]
    meaning: _Meaning
    norm: Normalize

    @classmethod
    def of(
        cls,
        plan: MappedPlan,
        score: Score,
        fill: Mapping[str, object],
        crs: object,
        label: str | Mapping[str, str] | None,
        ends: tuple[float | None, float | None],
    ) -> Self:
        values = _values_of(plan, score, fill, crs)
        meaning = _meaning_of(score, values, label if isinstance(label, Mapping) else {})
        if not isinstance(label, Mapping | None):
            meaning = meaning._replace(label=label)
        if meaning.centre is None:
            return cls(values, meaning, Normalize(*ends))
        return cls(values, meaning, _centred(meaning.centre, values, *ends))

    def draw(self, ax: Axes, districts: NDArray[Any], cmap: Any) -> Legend:
        meaning, is_known = self.meaning, np.isfinite(self.values)
        legend = _canvas.add_blanks(ax, districts[~is_known], "No value")
        if not is_known.any():
            return legend
        if cmap is None:
            cmap = _RISING if meaning.centre is None else _DIVERGING
        _canvas.shade(
            ax, districts[is_known], self.values[is_known], meaning.label, cmap, self.norm
        )
        bar = ax.collections[-1].colorbar
        assert bar is not None
        if meaning.is_share:
            bar.ax.yaxis.set_major_formatter(as_percent)
        elif self.values.dtype.kind == "i":
            bar.set_ticks(whole_ticks(8))
            bar.ax.yaxis.set_major_formatter("{x:,.0f}")
        if meaning.centre is not None:
            _canvas.add_polygons(ax, districts[self.values < meaning.centre], linewidth=0, **_DOTS)
            self._name_sides(bar, meaning.centre)
        return legend

    def _name_sides(self, bar: Colorbar, centre: float) -> None:
        style: dict[str, Any] = {"size": "small", "rotation": 90, "ha": "right"}
        style |= {"xycoords": "axes fraction", "textcoords": "offset points", "parse_math": False}
        bar.ax.annotate(f"← {self.meaning.below}", (0, 0.5), (-2, -6), va="top", **style)
        bar.ax.annotate(f"{self.meaning.above} →", (0, 0.5), (-2, 6), va="bottom", **style)
        bar.set_ticks(MaxNLocator(10, steps=[1, 2.5, 5, 10]))  # which all divide a half
        bar.ax.axhspan(bar.ax.get_ylim()[0], centre, linewidth=0, zorder=2, **_DOTS)
        bar.ax.axhline(centre, color="black", linewidth=0.8)


def _values_of(
    plan: MappedPlan, score: Score, fill: Mapping[str, object], crs: object
) -> NDArray[Any]:
    name, own = "score", plan.map.shapes
    check_scores({name: score})
    heard = NodeShapes(own.name, lambda: own.frame)  # the map has warned of their notes
    measures = measures_of(plan, fill, crs, lambda: measurable(heard, crs))
    data = scores_of(plan, {name: score}, measures)
    if name in data.layout.regions or not data.has_districts(name):
        whose = "each region" if name in data.layout.regions else "the whole plan"
        raise OptionError(
            f"{score!r} is a score of {whose}, so it cannot shade districts.",
            remedy="Choose one with a value for each district, such as a vote share or Reock.",
        )
    values = data.score(name)[0]
    return np.asarray(values, np.float64 if values.dtype.kind == "f" else np.int64)


def _centred(
    centre: float, values: NDArray[Any], low: float | None, high: float | None
) -> TwoSlopeNorm:
    """It reaches as far to each side, unless both ends are given."""
    if (low is not None and low >= centre) or (high is not None and high <= centre):
        raise OptionError(
            f"This score's scale is centred on {centre}, so vmin must be below that and vmax above."
        )
    given = [abs(end - centre) for end in (low, high) if end is not None]
    reach = given[0] if given else np.nanmax(np.abs(values - centre), initial=_LEAST_REACH)
    return TwoSlopeNorm(
        centre, centre - reach if low is None else low, centre + reach if high is None else high
    )

"""Boxes and violins, which show the spread of each rank, district or region side by side."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, TypeAlias

from twodelta._io import PathLike
from twodelta._runtime.extras import needing
from twodelta.errors import OptionError
from twodelta.plots._figures import FigureOptions, PanelAxes, share_axis
from twodelta.plots._panels import Finding, Panel
from twodelta.plots._places import Places, places_shown
from twodelta.plots._scales import on_one_axis
from twodelta.plots._series import (
    Drawn,
    DrawnEnsemble,
    DrawnReference,
    Tables,
    names_of_panels,
    series_of,
)
from twodelta.plots._spreads import Boxes, Pen, Spread, Violins
from twodelta.plots._standings import notes_on, reference_lines, remarked
from twodelta.plots._text import TINY, points_across, width_of, write
from twodelta.scores._results.passes.steps import together

with needing("plot", "twodelta.plots"):
    from matplotlib.axes import Axes
    from matplotlib.lines import Line2D
    from matplotlib.transforms import offset_copy

Ranks: TypeAlias = tuple[int, int] | range | slice

_CROWDED = 8.5  # points for each box
_MOST_COUNTED = 6  # references, each with a row of counts


def boxes(
    table: Tables,
    name: str | Sequence[str],
    *,
    ranks: Ranks | None = None,
    by_rank: bool | None = None,
    names: bool = False,
    ax: PanelAxes | None = None,
    save: PathLike | None = None,
    title: str | None = None,
    xlabel: str | None = None,
    ylabel: str | None = None,
    labels: Mapping[str, str] | None = None,
    colors: Any = None,
    size: tuple[float, float] | None = None,
    dpi: float | None = None,
) -> Any:
    """Draw a box for each sample's lowest district, one for its next, and so on.

    `name` is a score of districts or of regions. Boxes span the quartiles, and whiskers the 1st to
    99th percentiles, with dots at the extremes. References are points, and above each box is the
    number of samples at or beyond them. Returns the Axes.

    - `ranks`: the first and the last to show, counted from 1; or a range of them, or a slice.
    - `by_rank`: False for a box for each label instead.
    - `names`: call each rank by the first reference's district there; or with `by_rank=False`, each
      box by its district's name.

    See `twodelta.plots` for `table`, a list of names, and the other options.
    """
    figure = FigureOptions(ax, save, title, size, dpi, xlabel, ylabel, labels, colors)
    scores = names_of_panels(name)
    drawn = series_of(table, scores, figure)
    for score in scores:
        if any(each.analysis.blank.score(score).ndim == 1 for each in drawn.ensembles):
            raise OptionError(
                f"{score!r} has one value per plan, not per district. Draw a histogram."
            )
    places = [Places(drawn.ensembles, drawn.references, each, by_rank, names) for each in scores]
    axes = _side_by_side(drawn, places, ranks, Boxes(), figure)
    return axes[0] if isinstance(name, str) else axes


def violins(
    table: Tables,
    name: str | Sequence[str],
    *,
    ranks: Ranks | None = None,
    by_rank: bool | None = None,
    names: bool = False,
    ax: PanelAxes | None = None,
    save: PathLike | None = None,
    title: str | None = None,
    xlabel: str | None = None,
    ylabel: str | None = None,
    labels: Mapping[str, str] | None = None,
    colors: Any = None,
    size: tuple[float, float] | None = None,
    dpi: float | None = None,
) -> Any:
    """Draw as `boxes` does, but with each whole distribution and a line at its median.

    It takes the same arguments, and returns the Axes. `name` may also be a plan-wide score, which
    gets one violin for each ensemble. A violin runs from the least value to the greatest, and is
    smoothed by a Gaussian kernel of Scott's width. Integers within a range of 30 have a step each.
    """
    figure = FigureOptions(ax, save, title, size, dpi, xlabel, ylabel, labels, colors)
    scores = names_of_panels(name)
    drawn = series_of(table, scores, figure)
    places = [Places(drawn.ensembles, drawn.references, each, by_rank, names) for each in scores]
    axes = _side_by_side(drawn, places, ranks, Violins(), figure)
    return axes[0] if isinstance(name, str) else axes


class _Slots(NamedTuple):
    """Each place that is shown has a slot for each ensemble."""

    shown: range
    ensembles: list[DrawnEnsemble]
    points: float  # from one place to the next

    @property
    def step(self) -> float:
        return (0.6 if len(self.ensembles) == 1 else 0.8) / len(self.ensembles)

    @property
    def room(self) -> float:
        """The points from one slot to the next."""
        return self.points * (1 if len(self.ensembles) == 1 else self.step)

    def position(self, place: int, ensemble: DrawnEnsemble) -> float:
        return place + self.step * (self.ensembles.index(ensemble) - (len(self.ensembles) - 1) / 2)

    def pen(self, ensemble: DrawnEnsemble) -> Pen:
        width = self.step if len(self.ensembles) == 1 else 0.85 * self.step
        return Pen(ensemble, width, 0.5 if self.points / len(self.ensembles) < _CROWDED else 1)


def _side_by_side(
    drawn: Drawn,
    all_places: list[Places],
    ranks: Ranks | None,
    spread: Spread[Any],
    figure: FigureOptions,
) -> list[Axes]:
    first, scales = all_places[0], on_one_axis(drawn.scales)
    for places in all_places:
        if places.kind != first.kind:
            raise OptionError(
                f"{first.name!r} and {places.name!r} are not both scores of plans, of districts "
                "or of regions, so they cannot share their axes.",
                remedy="Draw them one at a time.",
            )
    for ensemble in drawn.ensembles:
        ensemble.analysis.survey(each.view for each in all_places)
    shown = places_shown(ranks, max(each.last() for each in all_places))
    by_ensemble = [
        _find(spread, ensemble, all_places, shown, scales[0].is_whole)
        for ensemble in drawn.ensembles
    ]
    axes = _shared_axes(all_places, figure)
    panels = []
    for ax, places, scale, *found in zip(axes, all_places, scales, *by_ensemble, strict=True):
        panel = Panel(ax, places.name, places.title, places.name if len(axes) == 1 else "")
        slots = _Slots(shown, drawn.ensembles, points_across(ax) / (shown[-1] - shown[0] + 1))
        _draw_ensembles(panel, slots, spread, found)
        scale.mark(panel, "y")
        if places.is_plan_wide:
            panel.findings = reference_lines(drawn.references, places.name, scale, ax.axhline)
        else:
            _draw_references(panel, slots, places)
        places.set_ticks(ax, shown)
        panels.append(panel)
    return figure.finish_panels(panels)


def _find(
    spread: Spread[Any],
    ensemble: DrawnEnsemble,
    all_places: list[Places],
    shown: range,
    has_integers: bool,
) -> list[dict[int, Any]]:
    """What to draw at each place of each panel. They all share the passes."""
    kind = {"has_integers": has_integers, "has_weights": ensemble.analysis.has_weights}
    columns = [
        {at: found for at, found in places.spreads_of(ensemble).items() if at in shown}
        for places in all_places
    ]
    results = ensemble.analysis.run(
        together(spread.find(found, **kind) for found in each.values()) for each in columns
    )
    return [dict(zip(*each, strict=True)) for each in zip(columns, results, strict=True)]


def _shared_axes(all_places: list[Places], figure: FigureOptions) -> list[Axes]:
    first, n_panels = all_places[0], len(all_places)
    axes = figure.axes_of_panels(n_panels, min(n_panels, 3) if first.is_plan_wide else None)
    share_axis(axes, "y")
    if all(each.ticks == first.ticks for each in all_places):
        share_axis(axes, "x")
    elif any(len(ax.get_shared_x_axes().get_siblings(ax)) > 1 for ax in axes):
        raise OptionError(
            "These panels have other names along the bottom, so they cannot share that axis.",
            remedy="Make the Axes without sharex.",
        )
    return axes


def _draw_ensembles(
    panel: Panel, slots: _Slots, spread: Spread[Any], found: list[dict[int, Any]]
) -> None:
    for ensemble, by_place in zip(slots.ensembles, found, strict=True):
        if by_place:
            by_position = {slots.position(at, ensemble): by_place[at] for at in sorted(by_place)}
            handle = spread.draw(panel.ax, slots.pen(ensemble), by_position)
            remarks = [] if panel.legend else [spread.remark]
            panel.legend.append((handle, remarked(ensemble.describe(), remarks)))


def _draw_references(panel: Panel, slots: _Slots, places: Places) -> None:
    """Each has a row of counts above the Axes, or if they would not fit, its least in words."""
    has_room = slots.room >= TINY and len(places.references) <= _MOST_COUNTED
    for reference in reversed(places.references):  # so that the rows are in the legend's order
        counts = {
            slots.position(at, ensemble): count
            for ensemble, own in zip(reference.ensembles, places.counts_of(reference), strict=True)
            for at, count in own.items()
            if at in slots.shown
        }
        remarks = notes_on(reference, places.name)
        if counts and has_room:
            _write_counts(panel, reference, counts, slots.room)
        elif counts:
            least = min(counts.values())
            where = f"{list(counts.values()).count(least):,} of {len(counts):,} places"
            remarks.append(f"fewest samples at or beyond it: {least:,}, in {where}")
        points = {at: each for at, each in places.points_of(reference).items() if at in slots.shown}
        style = reference.point_style(2.5 if slots.points < _CROWDED else 5.5)
        [marks] = panel.ax.plot(list(points), list(points.values()), **style)
        panel.findings.insert(
            0, Finding(marks, reference.label, remarked(reference.label, remarks))
        )
    if panel.taken:
        panel.key = "Along the top: the number of samples at or beyond the reference"
        if any(each.analysis.has_weights for each in slots.ensembles):
            panel.key += ", unweighted"


def _write_counts(
    panel: Panel, reference: DrawnReference, counts: dict[float, int], room: float
) -> None:
    ax, longest = panel.ax, width_of(f"{max(counts.values()):,}", TINY)
    is_upright = longest + 1 > room
    height = (longest if is_upright else TINY) + 3
    middle = panel.taken + height / 2 + 1
    style: dict[str, Any] = {"ha": "center", "va": "center", "rotation": 90 * is_upright}
    for position, count in counts.items():
        at, along = (position, 1), ax.get_xaxis_transform()
        write(ax, f"{count:,}", at, along, (0, middle), size=TINY, in_layout=False, **style)
    beside = offset_copy(ax.transAxes, ax.figure.figure, -6, middle, units="points")
    ax.add_artist(Line2D([0], [1], transform=beside, clip_on=False, **reference.point_style(4.5)))
    panel.taken += height

"""What a score's numbers mean, and how an axis shows that.

A saved table has only the record of each definition, so that is what is read.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

from twodelta._matching.graph_columns import Numeric, names_in
from twodelta._runtime.extras import needing
from twodelta.plots._figures import whole_ticks
from twodelta.plots._panels import Panel
from twodelta.scores._definitions import score_defined_by
from twodelta.scores._results.analysis import Analysis
from twodelta.scores._results.passes.columns import Ranked
from twodelta.scores._results.summary import short

with needing("plot", "twodelta.plots"):
    from matplotlib.lines import Line2D
    from matplotlib.ticker import MaxNLocator

LEVEL_STYLE: dict[str, Any] = {"color": "0.4", "linewidth": 0.7, "zorder": 1.9}


@dataclass(frozen=True)
class Scale:
    is_percent: bool = False
    level: float | None = None  # which gets a line
    is_partisan: bool = False  # positive favours the parties, and negative the opponents
    parties: tuple[str, ...] = ()
    opponents: tuple[str, ...] = ()
    is_whole: bool = False
    is_boolean: bool = False

    def spell(self, value: float) -> str:
        if self.is_boolean:
            return _yes_or_no(value)
        return f"{short(100 * value)}%" if self.is_percent else short(value)

    def mark(self, panel: Panel, axis_name: Literal["x", "y"]) -> None:
        """Set the ticks, the line and the sides of an axis that has its samples."""
        axis = panel.ax.xaxis if axis_name == "x" else panel.ax.yaxis
        if self.is_whole:
            axis.set_major_locator(whole_ticks())
        if self.is_boolean:
            axis.set_major_formatter(_yes_or_no)
        if self.is_percent:
            axis.set_major_locator(MaxNLocator("auto", steps=[1, 2, 5, 10]))
            axis.set_major_formatter(as_percent)
        if self.level is not None:
            _draw_level(panel, axis_name, self.level)
        if self.parties:
            # One sentence, since a side's name at each end would pass for the meaning of that half.
            parties, opponents = " or ".join(self.parties), " or ".join(self.opponents)
            panel.sides[axis_name] = f"Positive favours {parties}; negative favours {opponents}"


_SHARE = Scale(is_percent=True, level=0.5)
_PARTISAN = Scale(is_percent=True, level=0, is_partisan=True)
_SCALES = {
    "VoteShare": _SHARE,
    "Share": _SHARE,
    "CoreRetention": Scale(is_percent=True),
    "PopulationDeviation": Scale(is_percent=True, level=0),
    "MaxDeviation": Scale(is_percent=True),
    "DeviationRange": Scale(is_percent=True),
    "EfficiencyGap": _PARTISAN,
    "MeanMedian": _PARTISAN,
    "PartisanBias": _PARTISAN,
    "Disproportionality": _PARTISAN,
    "LopsidedWins": _PARTISAN,
    "Eguia": _PARTISAN,
    "Declination": replace(_PARTISAN, is_percent=False),
}


def as_percent(share: float, _place: object = None) -> str:
    return f"{round(100 * share, 10) + 0:.10g}%".replace("-", "\N{MINUS SIGN}")


def _yes_or_no(value: float, _place: object = None) -> str:
    return {0.0: "no", 1.0: "yes"}.get(value, "")


def _draw_level(panel: Panel, axis_name: Literal["x", "y"], level: float) -> None:
    """The axis stretches to it only if that leaves the samples half of the room."""
    ax, is_x = panel.ax, axis_name == "x"
    along, across = [level, level], [0, 1]
    line = Line2D(*((along, across) if is_x else (across, along)), **LEVEL_STYLE)
    line.set_transform(ax.get_xaxis_transform() if is_x else ax.get_yaxis_transform())
    ax.add_artist(line)
    low, high = ax.dataLim.intervalx if is_x else ax.dataLim.intervaly
    if max(low - level, level - high) <= high - low:
        ax.update_datalim([(level, level)], updatex=is_x, updatey=not is_x)
        ax.autoscale_view()


def party_names(analyses: Iterable[Analysis], names: Sequence[str]) -> set[str]:
    scales = [_recorded(analysis, name) for analysis in analyses for name in names]
    return {side for each in scales for side in each.parties + each.opponents}


def scale_of(analyses: Sequence[Analysis], name: str, labels: Mapping[str, object]) -> Scale:
    """Only what holds in every table. `labels` may rename the parties."""
    scales = [_recorded(each, name) for each in analyses]
    types = {each.blank.score(name).dtype.kind for each in analyses}
    is_whole, is_boolean = "f" not in types, types == {"b"}
    kinds = {replace(each, parties=(), opponents=()) for each in scales}
    kind = kinds.pop()
    # A Share may be any ratio, such as people to the acre.
    if kinds or (kind == _SHARE and not all(has_shares(each, name) for each in analyses)):
        return Scale(is_whole=is_whole, is_boolean=is_boolean)
    kind = replace(kind, is_whole=is_whole, is_boolean=is_boolean)
    if not all(each.parties for each in scales):
        return kind
    sides = zip(*(each.parties + each.opponents for each in scales), strict=True)
    parties, opponents = (
        tuple(dict.fromkeys(str(labels.get(column, column)) for column in side)) for side in sides
    )
    if set(parties) & set(opponents):  # so the sign means one thing here and another there
        return kind
    return replace(kind, parties=parties, opponents=opponents)


def on_one_axis(scales: Sequence[Scale]) -> list[Scale]:
    """Panels share their ticks."""
    ticks: dict[str, Any] = {
        name: all(getattr(each, name) for each in scales)
        for name in ("is_percent", "is_whole", "is_boolean")
    }
    return [replace(each, **ticks) for each in scales]


def _recorded(analysis: Analysis, name: str) -> Scale:
    definition = analysis.blank.provenance.scores.get(name, "")
    scale = _SCALES.get(definition.partition("(")[0], Scale())
    if not scale.is_partisan or (score := score_defined_by(definition)) is None:
        return scale
    party, opponent = (spelt_columns(vars(score)[side]) for side in ("party", "opponent"))
    return replace(scale, parties=(party,), opponents=(opponent,))


def spelt_columns(columns: Numeric) -> str:
    return "+".join(map(str, names_in(columns)))


def has_shares(analysis: Analysis, name: str) -> bool:
    found = analysis.distributions(Ranked(name)).values()
    return all(each.low >= 0 and each.high <= 1 for each in found)

"""The ensembles and reference plans of one picture, and how each looks, in print too."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple, TypeAlias, TypeVar

import numpy as np

from twodelta._runtime.extras import needing
from twodelta._runtime.options import as_mapping
from twodelta.errors import OptionError
from twodelta.plots._figures import FigureOptions, checked_colours
from twodelta.plots._scales import Scale, party_names, scale_of
from twodelta.scores import EnsembleSummary, Table
from twodelta.scores._results.analysed import Analysed, analysis_of
from twodelta.scores._results.analysis import Analysis, Place
from twodelta.scores._results.comparing import ReferenceStanding
from twodelta.scores._results.data import ScoreData
from twodelta.scores._results.passes.columns import Ranked
from twodelta.scores._results.passes.distribution import Distribution
from twodelta.scores._results.passes.pictures import Finite
from twodelta.scores._results.passes.scan import Reduction, View
from twodelta.scores._results.passes.steps import reduced

with needing("plot", "twodelta.plots"):
    from matplotlib.colors import is_color_like, to_rgb
    from matplotlib.patheffects import withStroke

R = TypeVar("R", bound=Reduction)

Scored: TypeAlias = Table | EnsembleSummary
Tables: TypeAlias = Scored | Mapping[str, Scored] | Sequence[Scored]

RARE = 0.03  # of the tallest bar or the widest part. Anything less is hard to see in print.

# A colour, a line, a marker and a hatch. Those of the references are Okabe and Ito's colours.
_ENSEMBLE_STYLES: tuple[tuple[Any, ...], ...] = (
    ("#4a5a6a", "-", "o", ""),
    ("#b8860b", "--", "x", "////"),
    ("#7b52ab", ":", "+", "...."),
    ("#3a8f8f", "-.", "1", "\\\\\\\\"),
    ("#a0522d", (0, (5, 1)), "2", "xxxx"),
)
_REFERENCE_STYLES: tuple[tuple[Any, ...], ...] = (
    ("#d55e00", "-", "o"),
    ("#0072b2", "--", "D"),
    ("#009e73", "-.", "s"),
    ("#cc79a7", ":", "^"),
    ("#e69f00", (0, (6, 1.5)), "v"),
    ("#000000", (0, (3, 1, 1, 1, 1, 1)), "P"),
)


class DrawnEnsemble(NamedTuple):
    label: str  # empty for a table that was given alone
    analysis: Analysis
    color: Any
    dashes: Any
    marker: str
    hatch: str

    @property
    def tint(self) -> tuple[float, ...]:
        """A pale colour, to fill with."""
        return tuple(0.62 + 0.38 * part for part in to_rgb(self.color))

    def fill_style(self, line_width: float) -> dict[str, Any]:
        return {
            "facecolor": "white" if self.hatch else self.tint,
            "edgecolor": self.color,
            "hatch": self.hatch,
            "linewidth": line_width,
        }

    def describe(self) -> str:
        kind = "weighted samples" if self.analysis.has_weights else "samples"
        size = f"{self.analysis.n_samples:,} {kind}"
        return f"{self.label}: {size}" if self.label else size

    def drawable(self, view: View) -> dict[Place, Distribution]:
        """Those of the view's finite values, at each place that has some with weight."""
        found = self.analysis.distributions(view)
        if not all(each.is_finite for each in found.values()):
            found = self.analysis.distributions(Finite(view))
        return {place: each for place, each in found.items() if each.n_counted}

    def plan_wide(self, name: str) -> Distribution:
        blank = self.analysis.blank
        if blank.score(name).ndim != 1:
            each = "region" if name in blank.layout.regions else "district"
            raise OptionError(f"{name!r} has a value for each {each}. Draw it as boxes.")
        return self.drawable(Ranked(name))[()]

    def reduce(self, reduction: R) -> R:
        [done] = self.analysis.run([reduced(reduction)])
        return done


class DrawnReference(NamedTuple):
    name: str
    label: str
    data: ScoreData
    ensembles: list[DrawnEnsemble]  # those that have it
    color: Any
    dashes: Any
    marker: str

    def standings(self, score: str) -> list[ReferenceStanding]:
        """In each of its ensembles."""
        return [each.analysis.standings(score)[self.name] for each in self.ensembles]

    # In grey, only their edges set these apart from an ensemble.

    def line_style(self) -> dict[str, Any]:
        edge = withStroke(linewidth=3.4, foreground="white")
        return {
            "color": self.color,
            "ls": self.dashes,
            "lw": 2,
            "path_effects": [edge],
            "zorder": 4,
        }

    def point_style(self, size: float) -> dict[str, Any]:
        edge = {"markeredgecolor": "black", "markeredgewidth": 0.4 + size / 15}
        return {
            "color": self.color,
            "ls": "",
            "marker": self.marker,
            "ms": size,
            "zorder": 5,
            **edge,
        }


class Drawn(NamedTuple):
    ensembles: list[DrawnEnsemble]
    references: list[DrawnReference]
    scales: list[Scale]  # of each score


def series_of(given: Tables, scores: Sequence[str], figure: FigureOptions) -> Drawn:
    """Also checks that there is something to draw."""
    tables = {name: analysis_of(each) for name, each in _by_name(given).items()}
    analyses = list(tables.values())
    known = [*tables, *(name for table in analyses for name in table.references)]
    labels = as_mapping("labels", figure.labels)
    colors = _colors_by_name(figure.colors, list(tables))
    for option, mapping, others in (
        ("labels", labels, party_names(analyses, scores)),
        ("colors", colors, set()),
    ):
        for name in mapping:
            if name not in known and name not in others:
                parties = f", nor one of the parties {sorted(others)}" if others else ""
                raise OptionError(
                    f"{option} names {name!r:.60}, which is no ensemble or reference{parties}."
                )
    label_of = {name: str(labels.get(name, name)) for name in known}
    ensembles = []
    for index, (name, table) in enumerate(tables.items()):
        color, *style = _style(_ENSEMBLE_STYLES, index)
        ensembles.append(DrawnEnsemble(label_of[name], table, colors.get(name, color), *style))
    for ensemble in ensembles:
        ensemble.analysis.survey(map(Ranked, scores), scores)
        for score in scores:
            _require_values(ensemble, score)
    references = _references(ensembles, scores, label_of, colors)
    return Drawn(ensembles, references, [scale_of(analyses, name, labels) for name in scores])


def names_of_panels(given: str | Iterable[str]) -> list[str]:
    names = list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]
    if not names or not all(isinstance(each, str) for each in names):
        raise OptionError(f"name is a score's name, or a list of them, not {given!r:.60}.")
    return names


def _style(styles: Sequence[tuple[Any, ...]], index: int) -> tuple[Any, ...]:
    """Once the colours come round again, they go with other patterns."""
    n_rounds, place = divmod(index, len(styles))
    return styles[place][0], *styles[(place + n_rounds) % len(styles)][1:]


def _by_name(given: object) -> Mapping[str, Analysed]:
    if isinstance(given, Analysed):
        return {"": given}
    if isinstance(given, list | tuple):
        given = {f"Ensemble {number}": table for number, table in enumerate(given, 1)}
    if (
        not isinstance(given, Mapping)
        or not given
        or not all(isinstance(x, Analysed) for x in given.values())
    ):
        raise TypeError(
            "A plot takes a scores.Table or what scores.summarize gives, or a dict of them by name."
        )
    return dict(given)


def _colors_by_name(given: Any, ensembles: list[str]) -> Mapping[str, Any]:
    if given is None:
        return {}
    if not isinstance(given, Mapping):
        listed = [given] if isinstance(given, str) or is_color_like(given) else list(given)
        if len(listed) != len(ensembles):
            raise OptionError(
                f"There are {len(listed):,} colors for {len(ensembles):,} ensembles. To colour "
                "references too, give a dict by name."
            )
        given = dict(zip(ensembles, listed, strict=True))
    checked_colours(given.values())
    return dict(given)


def _require_values(ensemble: DrawnEnsemble, score: str) -> None:
    if not ensemble.drawable(Ranked(score)):
        where = f" of {ensemble.label}" if ensemble.label else ""
        weighed = " and a weight over 0" if ensemble.analysis.has_weights else ""
        raise OptionError(
            f"No sample{where} has a value of {score!r}{weighed}, so there is nothing to draw."
        )


def _references(
    ensembles: list[DrawnEnsemble],
    scores: Sequence[str],
    label_of: Mapping[str, str],
    colors: Mapping[str, Any],
) -> list[DrawnReference]:
    """One that several tables have is drawn once, unless they score it differently."""
    found: list[DrawnReference] = []
    for ensemble in ensembles:
        for name, own in ensemble.analysis.references.items():
            namesakes = [each for each in found if each.name == name]
            same = [each for each in namesakes if _are_alike(each.data, own, scores)]
            if same:
                same[0].ensembles.append(ensemble)
                continue
            label = f"{label_of[name]} ({ensemble.label})" if namesakes else label_of[name]
            color, dashes, marker = _style(_REFERENCE_STYLES, len(found))
            found.append(
                DrawnReference(
                    name, label, own, [ensemble], colors.get(name, color), dashes, marker
                )
            )
    return found


def _are_alike(one: ScoreData, other: ScoreData, scores: Sequence[str]) -> bool:
    return all(
        np.array_equal(one.ranked(score), other.ranked(score), equal_nan=True) for score in scores
    )

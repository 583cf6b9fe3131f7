"""What lies along the axis of boxes or violins: ranks, districts or regions."""

import math
import numbers
from collections.abc import Mapping
from typing import Any, TypeVar

import numpy as np

from twodelta._graph.ids import as_texts
from twodelta._runtime.extras import needing
from twodelta.errors import OptionError
from twodelta.plots._figures import whole_ticks
from twodelta.plots._series import DrawnEnsemble, DrawnReference
from twodelta.plots._standings import at_or_beyond
from twodelta.plots._text import points_across
from twodelta.scores._results.data import ScoreData
from twodelta.scores._results.passes.columns import ByLabel, Ranked
from twodelta.scores._results.passes.distribution import Distribution
from twodelta.scores._results.passes.scan import RowBatch

with needing("plot", "twodelta.plots"):
    from matplotlib.axes import Axes

T = TypeVar("T")


class Places:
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
        [self.kind] = kinds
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
            return as_texts(layout.regions[self.name])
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

    def counts_of(self, reference: DrawnReference) -> list[dict[int, int]]:
        """In each of its ensembles, the samples at or beyond it. Labels are never compared."""
        if isinstance(self.view, ByLabel):
            return [{} for _ in reference.ensembles]
        return [
            self._by_place(
                reference.data,
                {at: int(n) for at, n in np.ndenumerate(at_or_beyond(each)) if not math.isnan(n)},
            )
            for each in reference.standings(self.name)
        ]

    def last(self) -> int:
        """Of those that have a value."""
        places = [at for each in self.ensembles for at in self.spreads_of(each)]
        for points in map(self.points_of, self.references):
            places += [at for at, value in points.items() if math.isfinite(value)]
        return max(places)

    def set_ticks(self, ax: Axes, shown: range) -> None:
        ax.set_xlim(shown[0] - 0.6, shown[-1] + 0.6)
        names = self.ticks
        if names is None:
            ax.xaxis.set_major_locator(whole_ticks(min(20, 1 + int(points_across(ax) / 18))))
            return
        named = [place for place in shown if place <= len(names)]
        points = points_across(ax) / len(shown)  # for each name
        longest = max((len(names[place - 1]) for place in named), default=0)
        is_upright = 6.5 * longest > points
        size = min(10, max(5, points)) if is_upright else 10
        named = named[:: math.ceil(size / points)] if is_upright else named  # or they would overlap
        texts = [names[place - 1] for place in named]
        ax.set_xticks(named, texts, rotation=90 if is_upright else 0, size=size, parse_math=False)


def places_shown(ranks: Any, n_places: int) -> range:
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

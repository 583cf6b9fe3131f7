"""How the nodes of a fine graph, such as blocks, make up the units of a coarse one."""

from collections import Counter

import numpy as np
from numpy.typing import NDArray

from twodelta._graph.dual import DualGraph
from twodelta._matching.graph_columns import populations
from twodelta._matching.ids import are_alike, columns_of_ids, texts_of, why_not_among
from twodelta._matching.labels import is_gap
from twodelta.errors import FormatError


def people_in(graph: DualGraph, nodes: NDArray[np.int64]) -> str | None:
    """A sentence on those who live at these nodes, if a column of population has any."""
    for name, people in populations(graph, {}).items():
        if total := np.nansum(people[nodes]):
            return f"They have {total:,.0f} people, by the column {name!r:.40}."
    return None


class Nesting:
    """The fine graph's column `by` names each node's unit."""

    def __init__(self, fine: DualGraph, coarse: DualGraph, by: str) -> None:
        self.fine, self.coarse, self._by = fine, coarse, by
        if by != "id" and by not in fine.columns and by in coarse.columns:
            raise KeyError(
                f"by names a column of the finer graph, which has {len(fine):,} nodes, and "
                f"{by!r} is only in the coarser one."
            )
        self._texts = texts_of(fine, by)
        self._names = self._names_of_units()
        position_of = {name: at for at, name in enumerate(self._names) if not is_gap(name)}
        # The position of each node's unit, or -1 for a stray, which is in none.
        self.units = np.array([position_of.get(text, -1) for text in self._texts], np.int64)
        self.strays = np.flatnonzero(self.units < 0)
        self.empty_units = np.delete(np.arange(len(coarse)), self.units[self.units >= 0])

    def _names_of_units(self) -> list[str]:
        """The coarse graph's column of that name; or else its ids, or the one column that fits."""
        by, coarse = self._by, self.coarse
        named = {text for text in set(self._texts) if not is_gap(text)}
        if not named:
            raise FormatError(f"The finer graph's column {by!r} has no values.")
        candidates = dict(columns_of_ids(coarse, [by] if by in coarse.columns else []))
        if coarse.renumbering is not None:  # its ids may be the old numbers or the new
            candidates.pop("id", None)
        fits = {key: texts for key, texts in candidates.items() if are_alike(named, set(texts))}
        if not fits:
            where = "not in the coarser graph's column of that name"
            if by not in coarse.columns:
                where = "neither the coarser graph's ids nor one of its columns"
            known = [text for texts in candidates.values() for text in texts] or [
                str(coarse.ids[0])
            ]
            raise FormatError(
                f"The values of the finer graph's column {by!r}, such as {min(named)!r:.60}, are "
                f"{where}. {why_not_among(min(named), known)}"
            )
        most = max(len(named.intersection(texts)) for texts in fits.values())
        best = [key for key, texts in fits.items() if len(named.intersection(texts)) == most]
        names = fits[best[0]]
        if "id" not in best and any(fits[key] != names for key in best):
            raise FormatError(
                f"The column {by!r} fits the coarser graph's columns {best}, in different ways.",
                remedy="Give the right one the same name in both graphs.",
            )
        [(commonest, n)] = Counter(name for name in names if not is_gap(name)).most_common(1)
        if n > 1:
            raise FormatError(
                f"{n:,} units of the coarser graph have {commonest!r:.60} for {by!r}."
            )
        return names

    def name_of(self, unit: int) -> str:
        return self._names[unit]

    def describe_strays(self) -> str:
        first = self.strays[0]
        return (
            f"By the column {self._by!r}, {len(self.strays):,} of the finer graph's "
            f"{len(self.fine):,} nodes are in no unit of the coarser one, such as node "
            f"{self.fine.ids[first]!r:.60}, which has {self._texts[first]!r:.60}."
        )

    def describe_empty_units(self) -> str:
        return (
            f"By the column {self._by!r}, {len(self.empty_units):,} of the coarser graph's "
            f"{len(self.coarse):,} units have no node of the finer one, such as "
            f"{self.name_of(self.empty_units[0])!r:.60}."
        )

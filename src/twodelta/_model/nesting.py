"""How the nodes of a fine graph, such as blocks, make up the units of a coarse one."""

import numpy as np

from twodelta._model import ids
from twodelta._model.graph import DualGraph
from twodelta._model.labels import is_gap
from twodelta.errors import FormatError


class Nesting:
    """The fine graph's column `by` names each node's unit."""

    def __init__(self, fine: DualGraph, coarse: DualGraph, by: str) -> None:
        self.fine, self.coarse, self._by = fine, coarse, by
        if by != "id" and by not in fine.columns and by in coarse.columns:
            raise KeyError(
                f"by names a column of the finer graph, which has {len(fine):,} nodes, and "
                f"{by!r} is only in the coarser one."
            )
        self._texts = ids.texts_of(fine, by)
        self._names = self._names_of_units()
        position_of = {name: position for position, name in enumerate(self._names)}
        # The position of each node's unit, or -1 for a stray, which is in none.
        self.units = np.array([position_of.get(text, -1) for text in self._texts], np.int64)
        self.strays = np.flatnonzero(self.units < 0)
        found, first = np.unique(self.units, return_index=True)
        self.first_nodes = np.zeros(len(coarse), np.int64)  # of each unit
        self.first_nodes[found[found >= 0]] = first[found >= 0]
        self.empty_units = np.setdiff1d(np.arange(len(coarse)), found)

    def _names_of_units(self) -> list[str]:
        """The coarse graph's column of that name, its ids, or the one other column that fits."""
        named = {text for text in set(self._texts) if not is_gap(text)}
        candidates = dict(ids.columns_of_ids(self.coarse, ()))
        if self.coarse.renumbering is not None:  # its ids may be the old numbers or the new
            del candidates["id"]
        n_found = {
            column: len(named.intersection(texts))
            for column, texts in candidates.items()
            if ids.are_mostly_among(named, set(texts)) or ids.are_mostly_among(set(texts), named)
        }
        if not n_found:
            raise self._no_units_error(named, candidates)
        best = [column for column, n in n_found.items() if n == max(n_found.values())]
        for preferred in self._by, "id":
            if preferred in best:
                return candidates[preferred]
        if any(candidates[column] != candidates[best[0]] for column in best):
            raise FormatError(
                f"The column {self._by!r} fits the coarser graph's columns {best}, in different "
                "ways.",
                remedy="Give the right one the same name in both graphs.",
            )
        return candidates[best[0]]

    def _no_units_error(self, named: set[str], candidates: dict[str, list[str]]) -> FormatError:
        if not named:
            return FormatError(f"The finer graph's column {self._by!r} has no values.")
        example = min(named)
        unpadded = {text.lstrip("0"): text for texts in candidates.values() for text in texts}
        near = unpadded.get(example.lstrip("0"), example)
        cause = f"It has {near!r}: leading zeros differ."
        if near == example:
            cause = f"It has ids such as {self.coarse.ids[0]!r:.60}."
        return FormatError(
            f"The values of the finer graph's column {self._by!r}, such as {example!r:.60}, are "
            f"neither the coarser graph's ids nor one of its columns. {cause}"
        )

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

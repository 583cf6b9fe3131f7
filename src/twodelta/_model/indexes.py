"""Whether a pandas index, or a dict's keys, name nodes or only count them."""

from collections.abc import Hashable, Sequence
from typing import Any

from twodelta._model import ids
from twodelta._model.graph import DualGraph

POSITIONS_ADVICE = (
    "GerryChain keys an assignment by position, not by id: if this was made from one, give the "
    "Partition itself."
)


def counts_from_zero(index: Any) -> bool:
    """As the default one does, also after a round trip through a CSV has made text of it."""
    if index.name is not None:
        return False
    if type(index).__name__ == "RangeIndex":
        return bool(index.start == 0 and index.step == 1)
    return all(str(each) == str(position) for position, each in enumerate(index))


def are_positions(found: Sequence[Hashable]) -> bool:
    """Whether they are the integers from 0, in any order."""
    return set(map(str, found)) == set(map(str, range(len(found))))


def are_shuffled_positions(found: Sequence[Hashable]) -> bool:
    are_in_order = all(str(each) == str(position) for position, each in enumerate(found))
    return not are_in_order and are_positions(found)


def names_nodes(found: list[Hashable], graph: DualGraph) -> bool:
    """Whether it shares an id with the graph, or is one of its columns, such as a GEOID."""
    texts, known = set(map(ids.as_text, found)), ids.sets_of_ids(graph, ())
    if not texts.isdisjoint(next(known)):
        return True
    return not are_positions(found) and any(ids.are_mostly_among(texts, each) for each in known)


def doubt_of_foreign_index(index: Any, graph: DualGraph) -> str | None:
    """A warning, if one that names no node looks as if it was meant to."""
    reason = _reason_for_doubt(index, graph)
    if reason is None:
        return None
    return (
        f"The plan's index has none of the graph's ids, so it is read by position, but {reason} "
        "If its order is the graph's, give to_numpy()."
    )


def _reason_for_doubt(index: Any, graph: DualGraph) -> str | None:
    found = index.tolist()
    if are_shuffled_positions(found):
        return f"its rows are out of order. {POSITIONS_ADVICE}"
    if are_positions(found):
        return None
    unpadded = {ids.as_text(each).lstrip("0") for each in found}
    for known in ids.sets_of_ids(graph, ()):
        if ids.are_mostly_among(unpadded, {text.lstrip("0") for text in known}):
            return "they differ only in leading zeros. Read the ids as text, with dtype=str."
    levels = [index.get_level_values(level).tolist() for level in range(index.nlevels)]
    if len(levels) > 1 and any(names_nodes(level, graph) for level in levels):
        return "one of its levels has them. Drop the others, with droplevel."
    if ids.ID_NAME.fullmatch(str(index.name)):
        return f"it is called {index.name!r}. Check that it is of this graph."
    return None

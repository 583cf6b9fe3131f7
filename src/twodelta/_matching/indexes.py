"""pandas's index: 0, 1, 2, ... in order is positions, and any other is ids."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from twodelta._graph.ids import as_text
from twodelta._matching.foreign import is_of_pandas
from twodelta._matching.ids import are_positions, texts_of
from twodelta._matching.nodes import Nodes
from twodelta._matching.plan_names import PlanNames
from twodelta._model.samples import Numbers, indices
from twodelta.errors import OptionError, PlanError

BY_POSITION = "If it is right by position, give its .to_numpy()."


def counts_from_zero(index: Any) -> bool:
    """Also after a round trip through a CSV has made text of it."""
    if type(index).__name__ == "RangeIndex" and len(index) > 1:
        return bool(index.start == 0 and index.step == 1)
    return all(str(each) == str(position) for position, each in enumerate(index))


def holds_ids(index: Any, nodes: Nodes | None) -> bool:
    """Whether an index of nodes does, and not positions."""
    if not counts_from_zero(index):
        return True
    if nodes is None or not (getattr(index, "name", None) or nodes.key):
        return False
    # Whoever names it, beside a graph with those very ids, means the ids.
    return are_positions(texts_of(nodes.graph, nodes.key[0] if nodes.key else "id"))


def by_sample(given: Any, what: str, *numberings: Sequence[Numbers]) -> Any:
    """A Series or a data frame with its rows in the order of the samples; anything else as it is.

    Its index has to hold the samples of one of the `numberings`, each of which lists them run by
    run. Those of several runs are pairs of run and sample. By default the samples count from 0.
    `what` is what to call it in an error.
    """
    if not is_of_pandas(given) or counts_from_zero(given.index):
        return given
    for runs in numberings or [[range(len(given))]]:
        if sum(map(len, runs)) != len(given) or not given.index.is_unique:
            continue
        both = _runs_and_samples(runs)
        wanted = type(given.index).from_arrays(both) if given.index.nlevels == 2 else both[1]
        rows = given.index.get_indexer(wanted)
        if np.array_equal(np.sort(rows), np.arange(len(given))):
            return given.iloc[rows]
    raise PlanError(
        f"The index of {what}, which starts {given.index[:3].tolist()!r:.60}, is neither 0, 1, 2, "
        "... in order nor the numbers of the samples.",
        remedy=BY_POSITION,
    )


def require_same_samples(given: Any, runs: Sequence[Numbers]) -> None:
    """For a table with these samples of each run. It may have one twice, so nothing is moved."""
    if not is_of_pandas(given):
        return
    index = given.index
    # One that to_pandas made holds sample numbers, even if they count from 0.
    if index.name != "sample" and counts_from_zero(index):
        return
    own = _runs_and_samples(runs)[0 if len(runs) > 1 or index.nlevels > 1 else 1 :]
    levels = [index.get_level_values(level) for level in range(index.nlevels)]
    if len(levels) != len(own) or not all(map(np.array_equal, levels, own)):
        raise OptionError(
            "That pandas object's index is not the table's rows in their order.",
            remedy="Use .reindex(table.to_pandas().index) if it holds sample numbers, or "
            ".to_numpy() if the values are right by position.",
        )


def _runs_and_samples(runs: Sequence[Numbers]) -> list[Any]:
    of_run = np.repeat(np.arange(len(runs)), list(map(len, runs)))
    return [of_run, np.concatenate([np.empty(0, np.int64), *map(indices, runs)])]


def index_of_rows(plans: object) -> Any:
    """That of a data frame or a Series of plans, if it says more than their positions."""
    rows: Any = plans
    has_rows = is_of_pandas(rows) and (rows.ndim == 2 or (len(rows) and np.ndim(rows.iloc[0])))
    return rows.index if has_rows and not counts_from_zero(rows.index) else None


def refuse_named_rows(plans: object) -> None:
    """In a file such a row would be a reference. Here weights and masks go by all the rows."""
    index = index_of_rows(plans)
    if index is None or index.nlevels > 1 or index.dtype.kind != "O":
        return
    names = list(map(as_text, index))
    for name in filter(PlanNames(names).is_reference, names):
        raise PlanError(
            f"The plan {name!r:.60} has a name among numbered ones, so it may be a reference.",
            remedy="If it is, take it out. Then give it in `references=`. If it is a sample, give "
            ".reset_index(drop=True).",
        )


def beside_rows(given: Any, what: str, index: Any) -> Any:
    """Plans are taken in the order of their rows, so what goes with them must have their index."""
    if index is None or not is_of_pandas(given):
        return given
    if not given.index.equals(index):
        raise PlanError(f"The index of {what} is not that of the plans.", remedy=BY_POSITION)
    return given.reset_index(drop=True)

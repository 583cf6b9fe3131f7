"""Saying, once, what a conversion leaves behind."""

from collections.abc import Iterator

import numpy as np

from twodelta._formats.ensemble import STEP, Block, Ensemble
from twodelta._model import assets
from twodelta._warn import warn

_MOST_LISTED = 12


def note_columns(plans: Ensemble) -> None:
    """For a target without columns. Steps that only count the samples are no loss."""

    def noting(blocks: Iterator[Block]) -> Iterator[Block]:
        last = None
        for block in blocks:
            for name, values in block.columns.items():
                if name == STEP and len(values):
                    starts_well = values[0] in (0, 1) or (
                        last is not None and values[0] == last + 1
                    )
                    last = int(values[-1])
                    if starts_well and (np.diff(values) == 1).all():
                        continue
                plans.left_behind[f"the column {name!r}"] = False
            yield block

    plans.blocks = noting(plans.blocks)


def note_fields(plans: Ensemble, holds: frozenset[str], *, has_own_graph: bool) -> None:
    """Note what the target has no place for. A graph that was given is not the source's."""
    lost = {
        "graph": ["the graph"] * (has_own_graph and plans.graph is not None),
        "ids": ["the nodes' ids"] * (plans.graph is None and plans.ids is not None),
        "metadata": ["the metadata"] * (plans.metadata is not None),
        "assets": [f"the asset {name!r}" for name in plans.assets],
        "runs": ["where each run starts"] * (len(plans.runs) > 1),
    }
    for field in lost.keys() - holds:
        plans.left_behind |= dict.fromkeys(lost[field], False)
    if assets.PERMUTATION in plans.assets and "ids" not in holds and has_own_graph:
        what = "the nodes' first order (to restore it, give the first graph as graph= or --graph)"
        plans.left_behind[what] = False
    if plans.label_names and "label_names" not in holds:
        pairs = [f"{i} is {name!r:.30}" for i, name in enumerate(plans.label_names[:4])]
        more = ", ..." * (len(plans.label_names) > 4)
        plans.left_behind[f"the labels' names ({', '.join(pairs)}{more})"] = True


def say(plans: Ensemble, where: str, *, only_grave: bool = False) -> None:
    lost = sorted(
        what for what, is_grave in plans.left_behind.items() if is_grave or not only_grave
    )
    if len(lost) > _MOST_LISTED:
        lost.sort(key=lambda what: not plans.left_behind[what])
        lost[_MOST_LISTED:] = [f"{len(lost) - _MOST_LISTED:,} more"]
    if lost:
        warn(f"Left behind on the way to {where}: {'; '.join(lost)}.")

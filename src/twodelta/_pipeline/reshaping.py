"""relabel= and reorder=, which change how plans are written and not which they are."""

import io
from collections.abc import Iterator
from functools import partial

from twodelta._api.writer import Writer
from twodelta._formats import alignment
from twodelta._formats.ensemble import Block, Ensemble
from twodelta._frames.memory import Labels
from twodelta._model import assets
from twodelta._options import OptionError
from twodelta._pipeline.reshape import reorder as orders
from twodelta._pipeline.reshape.relabel import FirstSeen, MatchLabels
from twodelta._warn import warn

RELABELLERS = {"match": MatchLabels, "first-seen": FirstSeen}

_TRIAL_PLANS = 1000
_TRIAL_LABELS = 1 << 22


def relabel(plans: Ensemble, how: str) -> None:
    relabeller = RELABELLERS[how]()

    def relabelled(block: Block) -> Block:
        relabeller(rows := block.rows.copy())
        return block._replace(rows=rows)

    def renaming(blocks: Iterator[Block]) -> Iterator[Block]:
        yield from map(relabelled, blocks)
        if how == "first-seen":
            plans.label_names = None  # they belonged to the old numbers

    plans.pass_through(renaming)


def reorder(plans: Ensemble, how: str) -> None:
    if (graph := plans.graph) is None:
        raise OptionError(f"reorder needs a graph, and {plans.name} has none. Give one.")
    order = orders.order_of(graph, how)
    earlier = plans.assets.get(assets.PERMUTATION)
    record = orders.permutation_asset(order, how, earlier.content(plans.name) if earlier else None)
    alignment.permute(plans, order)
    plans.graph = orders.reordered(graph, order)
    plans.ids, plans.assets[assets.PERMUTATION] = plans.graph.ids, record


def suggest_matching(plans: Ensemble) -> None:
    """Try relabel="match" on the first plans as they pass, and say so if it halves their size."""
    plans.pass_through(partial(_trying, plans.name))


def _trying(name: str, blocks: Iterator[Block]) -> Iterator[Block]:
    trial: list[Labels] = []
    wanted = _TRIAL_PLANS
    for block in blocks:
        if wanted > 0:
            wanted = min(wanted, max(12, _TRIAL_LABELS // block.rows.shape[1]))
            trial.append(block.rows[:wanted].copy())
            wanted -= len(trial[-1])
        yield block
    if trial:
        as_given = _size_of(trial)
        matcher = MatchLabels()
        for rows in trial:
            matcher(rows)
        if as_given > max(4096, 2 * (matched := _size_of(trial))):
            warn(
                f"Districts change labels from plan to plan in {name}, which forces snapshots. "
                f"With relabel='match' (--relabel match) the partitions stay the same, and the "
                f"first plans take {as_given / matched:.1f} times less room."
            )


def _size_of(trial: list[Labels]) -> int:
    with Writer(file := io.BytesIO()) as writer:
        for rows in trial:
            writer._write_rows(rows)
    return file.tell()

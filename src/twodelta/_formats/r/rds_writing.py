"""Plans as an .rds of the matrix that redist keeps them in: integers, with a row for each node.

References are its first columns, and only they have names. With those or several runs, its
attribute "chain" numbers each column's run from 1, and is NA for a reference. It is streamed, where
rdata would hold it whole.
"""

import struct
from collections.abc import Collection
from typing import IO

import numpy as np

from twodelta._formats.ensemble import Ensemble
from twodelta._formats.r import r_data
from twodelta._formats.spool import complete
from twodelta._frames.batches import first_plan_of
from twodelta._frames.memory import N_LABELS, Labels
from twodelta._graph.ids import as_texts
from twodelta._matching.labels import names_as_text, references_in
from twodelta._model.annotations import Annotations
from twodelta._model.runs import extents_of
from twodelta._runtime.warn import warn
from twodelta.errors import FormatError

# Version 2 of R's serialization. Ours are told by it, since only R 3.5.0 itself starts a file so.
START = b"X\n" + struct.pack(">3i", 2, 0x030500, 0x020300)
# Its types, and the flags that go with them.
_SYMBOL, _PAIR, _STRING, _INTEGERS, _STRINGS, _LIST, _NULL = 1, 2, 9, 13, 16, 19, 254
_HAS_ATTRIBUTES, _HAS_TAG, _IS_UTF8, _IS_ASCII = 1 << 9, 1 << 10, 8 << 12, 64 << 12
_NA = -(2**31)


def write(file: IO[bytes], plans: Ensemble) -> None:
    plans, n_samples = complete(plans)
    own, n_nodes = plans.header, plans.n_nodes
    n_plans = len(own.references_for([n_nodes])) + n_samples
    _require_room(plans.name, n_plans * n_nodes, 0)  # before the attributes take any memory
    attributes = _attributes(own, n_nodes, n_samples)
    _require_room(plans.name, n_plans * n_nodes, len(START) + 8 + len(attributes))
    first, plans = plans.look_ahead(1)
    references = _references(own, first_plan_of(first[0]) if first else None)
    file.write(START + _integers(_INTEGERS | _HAS_ATTRIBUTES, n_plans * n_nodes))
    for plan in references:
        file.write(plan.astype(">i4").tobytes())
    is_used = np.zeros(N_LABELS, bool)
    for rows in plans.rows():
        is_used[rows] = True
        file.write(rows.astype(">i4").tobytes())
    file.write(attributes)
    labels = np.flatnonzero(is_used)
    labels = labels[labels != own.unassigned]
    if not np.array_equal(labels, np.arange(1, len(labels) + 1)):
        warn(
            f"redist expects the labels 1 to k, but {plans.name} has {len(labels):,} from "
            f"{labels[0]} to {labels[-1]}.",
            remedy="To number them so, give `relabel='first-seen'`.",
        )


def _require_room(name: str, n_labels: int, n_other_bytes: int) -> None:
    room = (r_data.MAX_BYTES - n_other_bytes) // 4
    if n_labels > room:
        raise FormatError(
            f"The limit of 8 GiB for an R file leaves room for {room:,} labels, and {name} has "
            f"{n_labels:,}.",
            remedy="Keep fewer plans with `thin=`.",
        )


def _references(own: Annotations, first_plan: Labels | None) -> list[Labels]:
    """One with as many districts as the first sample takes its labels, as redist requires."""
    plans, theirs = [], () if first_plan is None else np.unique(first_plan)
    for name, (plan, names) in references_in(own).items():
        labels, ranks = np.unique(plan, return_inverse=True)
        numbered = np.take(theirs, ranks) if len(labels) == len(theirs) else plan
        if Annotations(label_names=names).describe_names() or (numbered != plan).any():
            node = int((numbered != plan).argmax())
            old = names_as_text(names).get(plan[node], plan[node])
            warn(f"The reference {name!r} is numbered anew: its {old} is now {numbered[node]}.")
        plans.append(numbered)
    return plans


def _attributes(own: Annotations, n_nodes: int, n_samples: int) -> bytes:
    names, ids, extents = list(own.references), own.meaningful_ids, extents_of(own.runs, n_samples)
    parts = [_attribute("dim"), _integers(_INTEGERS, 2, n_nodes, len(names) + n_samples)]
    if ids is not None or names:
        parts += [_attribute("dimnames"), _integers(_LIST, 2)]
        parts.append(_integers(_NULL) if ids is None else _strings(as_texts(ids)))
        parts.append(_strings(names, n_samples) if names else _integers(_NULL))
    if names or len(extents) > 1:
        parts += [_attribute("chain"), _integers(_INTEGERS, len(names) + n_samples)]
        parts.append(_integers(_NA) * len(names))
        parts += [_integers(chain) * len(run) for chain, run in enumerate(extents, 1)]
    return b"".join([*parts, _integers(_NULL)])


def _integers(*values: int) -> bytes:
    return struct.pack(f">{len(values)}i", *values)


def _string(text: str) -> bytes:
    encoded = text.encode()
    return _integers(_STRING | (_IS_ASCII if text.isascii() else _IS_UTF8), len(encoded)) + encoded


def _strings(texts: Collection[str], n_blank: int = 0) -> bytes:
    start = _integers(_STRINGS, len(texts) + n_blank)
    return b"".join([start, *map(_string, texts), _string("") * n_blank])


def _attribute(name: str) -> bytes:
    return _integers(_PAIR | _HAS_TAG, _SYMBOL) + _string(name)

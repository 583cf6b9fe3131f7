"""An .rds of an integer matrix, nodes by plans. It is streamed, where rdata would hold it whole."""

import struct
from typing import IO

import numpy as np
from numpy.typing import NDArray

from twodelta._formats.ensemble import Ensemble
from twodelta._formats.spool import complete
from twodelta._frames.memory import N_LABELS
from twodelta._graph.ids import as_text
from twodelta._runtime.warn import warn
from twodelta._store.settings import WriterSettings
from twodelta.errors import FormatError

# R's serialization, version 2: types, and the flags that go with them.
_START = b"X\n" + struct.pack(">3i", 2, 0x030500, 0x020300)
_SYMBOL, _PAIR, _STRING, _INTEGERS, _STRINGS, _LIST, _NULL = 1, 2, 9, 13, 16, 19, 254
_HAS_ATTRIBUTES, _HAS_TAG, _IS_UTF8, _IS_ASCII = 1 << 9, 1 << 10, 8 << 12, 64 << 12
_MAX_VALUES = 2**31 - 1


def write(file: IO[bytes], plans: Ensemble, settings: WriterSettings) -> None:
    plans, n_samples = complete(plans)
    n_nodes = plans.n_nodes
    if n_samples * n_nodes > _MAX_VALUES:
        raise FormatError(
            f"An .rds has room for 2^31 labels, and {plans.name} has {n_samples * n_nodes:,}.",
            remedy="Keep fewer plans with `thin=`.",
        )
    file.write(_START + _integers(_INTEGERS | _HAS_ATTRIBUTES, n_samples * n_nodes))
    is_used = np.zeros(N_LABELS, bool)
    for rows in plans.rows():
        is_used[rows] = True
        file.write(rows.astype(">i4").tobytes())
    file.write(_attribute("dim") + _integers(_INTEGERS, 2, n_nodes, n_samples))
    node_ids = plans.header.meaningful_ids
    if node_ids is not None:
        file.write(_attribute("dimnames") + _integers(_LIST, 2, _STRINGS, n_nodes))
        file.write(b"".join(_string(as_text(id_)) for id_ in node_ids) + _integers(_NULL))
    file.write(_integers(_NULL))
    labels = np.flatnonzero(is_used)
    _warn_unless_from_one(labels[labels != plans.header.unassigned], plans.name)


def _integers(*values: int) -> bytes:
    return struct.pack(f">{len(values)}i", *values)


def _string(text: str) -> bytes:
    encoded = text.encode()
    return _integers(_STRING | (_IS_ASCII if text.isascii() else _IS_UTF8), len(encoded)) + encoded


def _attribute(name: str) -> bytes:
    return _integers(_PAIR | _HAS_TAG, _SYMBOL) + _string(name)


def _warn_unless_from_one(labels: NDArray[np.intp], name: str) -> None:
    if not np.array_equal(labels, np.arange(1, len(labels) + 1)):
        warn(
            f"redist expects the labels 1 to k, but {name} has {len(labels):,} from {labels[0]} to "
            f"{labels[-1]}.",
            remedy="To number them so, give `relabel='first-seen'`.",
        )

"""Arrays of plans, refused beforehand if they cannot fit."""

import contextlib
import os
import sys
from pathlib import Path
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from twodelta._runtime.interrupts import is_failure
from twodelta.errors import TooLargeError

Labels: TypeAlias = NDArray[np.uint16]

N_LABELS = 1 << 16

_BATCH_LABELS = 1 << 19
_ALWAYS_FITS_BYTES = 1 << 28


def rows_per_batch(n_nodes: int) -> int:
    """How many plans to stream at a time: about a megabyte, which stays in the cache."""
    return max(1, _BATCH_LABELS // max(1, n_nodes))


def fits(n_bytes: int) -> bool:
    """Linux grants more than it has and kills the process later, so MemoryError is not enough."""
    return n_bytes < _ALWAYS_FITS_BYTES or n_bytes < _limit()


def empty_plans(n_samples: int, n_nodes: int) -> Labels:
    size = 2 * n_samples * n_nodes
    if fits(size):
        with contextlib.suppress(MemoryError):
            return np.empty((n_samples, n_nodes), np.uint16)
    raise TooLargeError(
        f"{n_samples:,} plans of {n_nodes:,} nodes take {size / 1e9:,.1f} GB, more than fits in "
        "memory.",
        remedy="Stream them with twodelta.open(path).batches(), or select fewer.",
    )


def _limit() -> int:
    """The machine's memory, or less where a container or a cluster job is given less."""
    if sys.platform == "win32":
        return sys.maxsize
    limits = [os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")]
    for line in _text_of(Path("/proc/self/cgroup")).splitlines():
        _, controllers, group = line.split(":", 2)
        if not controllers:  # cgroup v2
            limits += _group_limits("/sys/fs/cgroup", group, "memory.max")
        elif "memory" in controllers.split(","):
            limits += _group_limits("/sys/fs/cgroup/memory", group, "memory.limit_in_bytes")
    return min(limits)


def _group_limits(root: str, group: str, file_name: str) -> list[int]:
    """Of a control group and those above it. A container sees its own group as the root."""
    own = Path(group.lstrip("/"))
    texts = [_text_of(Path(root, folder, file_name)).strip() for folder in (own, *own.parents)]
    return [int(text) for text in texts if text.isdecimal()]


def _text_of(path: Path) -> str:
    try:
        return path.read_text()
    except OSError as error:
        if not is_failure(error):
            raise
        return ""

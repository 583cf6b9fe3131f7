"""Passes over a scan on a cluster, where each worker reduces its share of the rows."""

import contextlib
import math
import pickle
from collections.abc import Callable, Iterator, Sequence
from itertools import accumulate
from typing import Any

from twodelta._io import progress
from twodelta.scores._execution.cluster import Cluster
from twodelta.scores._results.data import ScoreData
from twodelta.scores._results.passes.scan import Batches, Reduction, Scan, reduce_batches

_MOST_ROWS = 1 << 22  # of a share, which is what the death of a worker may cost


def _reduce_share(
    share: Any, start: int, read: Callable[[Any], Batches], blank: ScoreData, pickled: bytes
) -> tuple[int, list[Reduction]]:
    reductions = pickle.loads(pickled)
    return reduce_batches(read(share), blank, reductions, start), reductions


class ClusterPasses:
    """Once its client has closed, the shares are reduced here."""

    def __init__(self, scan: Scan, cluster: Cluster) -> None:
        assert scan.split is not None
        self._scan, self._split, self._cluster = scan, scan.split, cluster
        n_rounds = math.ceil(scan.most_rows / (cluster.n_tasks * _MOST_ROWS)) or 1
        self._share_rows = math.ceil(scan.most_rows / (cluster.n_tasks * n_rounds)) or 1
        self._sizes: list[int] | None = None  # of the shares, which conditions leave unknown

    def __call__(self, reductions: Sequence[Reduction]) -> int:
        if self._sizes is None and any(each.rows is not None for each in reductions):
            self([])
        read, shares = self._split(self._share_rows)
        starts = list(accumulate(self._sizes or (), initial=0))
        sizes: list[int] = []
        most_rows: list[int] = []

        def calls() -> Iterator[tuple[Any, int]]:
            for index, (share, n_rows) in enumerate(shares):
                most_rows.append(n_rows)
                yield share, starts[index] if self._sizes else 0

        shared = read, self._scan.blank, pickle.dumps(list(reductions))
        if self._cluster.is_running:
            results = self._cluster.map(_reduce_share, calls(), *shared)
        else:
            results = (_reduce_share(share, start, *shared) for share, start in calls())
        progress.follow(" samples", lambda: (sum(most_rows[: len(sizes)]), self._scan.most_rows))
        with contextlib.closing(results):
            for n_rows, found in results:
                for own, theirs in zip(reductions, found, strict=True):
                    own.merge(theirs)
                sizes.append(n_rows)
        self._sizes = sizes
        return sum(sizes)

"""A count over all the samples, shared out among threads or a cluster."""

import threading
from collections.abc import Callable, Generator, Iterable, Iterator
from functools import partial
from typing import Any, TypeVar

from twodelta.scores._engine.scorer import ScoredLabels, check_size
from twodelta.scores._execution import threads
from twodelta.scores._execution.chosen import ChosenSamples
from twodelta.scores._execution.cluster import Cluster
from twodelta.scores._execution.tracking import Portion, cut_up

T = TypeVar("T")


def surveyed_labels(samples: ChosenSamples) -> ScoredLabels:
    samples.survey()
    labels = samples.labels()
    check_size(samples.n_nodes, len(labels.districts))
    return labels


def shared_out(samples: ChosenSamples, cluster: Cluster | None) -> Iterator[Portion]:
    n_portions = samples.choice.workers if cluster is None else cluster.n_tasks
    return cut_up(samples.portions(), samples.n_rows // n_portions + 1)


def results_of(
    function: Callable[..., T],
    calls: Iterable[tuple[Any, ...]],
    workers: int,
    cluster: Cluster | None,
) -> Generator[T, None, None]:
    """In a thread, the function also gets the event `is_over`, which tells it to give up."""
    if cluster is not None:
        return cluster.results_of(function, calls)
    if workers > 1:
        is_over = threading.Event()
        work = partial(function, is_over=is_over)
        return threads.results_of(work, calls, workers, workers, is_over.set)
    return (function(*arguments) for arguments in calls)

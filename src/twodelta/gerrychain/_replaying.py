"""Getting a stored run's Partitions back."""

import contextlib
from collections.abc import Generator, Iterable, Iterator, Mapping

from numpy.typing import ArrayLike

from twodelta._api.graph import load_graph
from twodelta._frames.memory import Labels
from twodelta._io import PathOrFile
from twodelta._model import ids
from twodelta._model.graph import DualGraph
from twodelta._model.selection import Selection
from twodelta._store.lookup import Lookup
from twodelta._store.store import Store
from twodelta._warn import warn
from twodelta.errors import FormatError, OptionError
from twodelta.gerrychain._graphs import in_order_of
from twodelta.gerrychain._partitions import Partition, PartitionBuilder, Updater


def replay(
    path: PathOrFile,
    *,
    updaters: Mapping[str, Updater] | None = None,
    select: slice | ArrayLike | None = None,
    graph: object = None,
    partition_class: type[Partition] = Partition,
    recover: bool = False,
) -> Generator[Partition, None, None]:
    """Yield a GerryChain Partition for each sample of a file.

    - `path`: a .bendl or .tda; or a .ben or .xben, which needs `graph`.
    - `updaters`: those that each Partition gets, by name.
    - `select`: a slice, a list of samples in any order, or a mask; by default all.
    - `graph`: in place of the file's own, whose nodes it is matched to by id.
    - `partition_class`: a subclass such as GeographicPartition.
    - `recover`: read the whole plans of a torn file, with a warning.
    """
    with contextlib.ExitStack() as on_error:
        store = on_error.enter_context(Store.open(path, recover=recover))
        names, unassigned = store.annotations.label_names, store.annotations.unassigned
        if unassigned is not None:
            warn(
                f"In {store.name} the label {unassigned} means no district. A Partition has a part "
                "for those nodes all the same, and its updaters count that."
            )
        builder = PartitionBuilder(
            store.name, _graph_for(store, graph), names, unassigned, partition_class, updaters
        )
        samples = _numbered_plans(store, select)
        on_error.pop_all()
    return _then_close(builder.partitions(samples), store)


def _graph_for(store: Store, given: object) -> DualGraph:
    own = store.annotations.graph
    if given is not None:
        graph = load_graph(given)
        if own is None:
            return graph
        in_order = in_order_of(graph, own, f"the graph in {store.name}")
        by_id = ids.match(store.name, own.ids, graph.ids, "the graph", allow_gaps=False)
        try:
            ids.require_same_numbering(store.name, own, graph, by_id)
        except FormatError as error:
            raise FormatError(
                error.problem, remedy="Leave out graph=, to use the file's."
            ) from None
        return in_order
    if own is None:
        raise OptionError(
            f"{store.name} holds no graph, which a Partition needs. Give it as graph=."
        )
    return own


def _numbered_plans(store: Store, select: object) -> Iterable[tuple[int, Labels]]:
    if select is None:
        return enumerate(store.cursor())
    lookup = Lookup(store)
    samples = lookup.samples(Selection.parse(select))
    return ((sample, lookup.plan(sample)) for sample in samples)


def _then_close(partitions: Iterator[Partition], store: Store) -> Generator[Partition, None, None]:
    with store:
        yield from partitions

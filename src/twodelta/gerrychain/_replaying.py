"""Getting a stored run's Partitions back."""

import contextlib
import dataclasses
import itertools
from collections.abc import Generator, Iterable, Iterator, Mapping, Sequence

from twodelta._ensemble import dropping
from twodelta._ensemble.door import open_runs, sources_in
from twodelta._formats.options import ReadOptions
from twodelta._io import PathOrFile
from twodelta._matching.selection import Select, Selection, Thinning
from twodelta._runtime.options import advising_own_options
from twodelta.errors import OptionError
from twodelta.gerrychain._partitions import Partition, PartitionBuilder, Updater

_IN_A_PARTITION = frozenset({"graph", "ids", "label_names", "runs"})


@advising_own_options
def replay(
    path: PathOrFile,
    *,
    updaters: Mapping[str, Updater] | None = None,
    burn_in: int | None = None,
    thin: int | None = None,
    select: Select = None,
    graph: object = None,
    node_order: str | None = None,
    key: str | None = None,
    partition_class: type[Partition] = Partition,
    recover: bool = False,
    drop: str | Sequence[str] | None = None,
) -> Generator[Partition, None, None]:
    """Yield a GerryChain Partition for each sample of a file, or of a list of runs.

    As in a chain, a step's `parent` is the sample before, and a repeat is the same object again.
    `flips` has only the nodes that moved. There is no parent at the start of a run, after a gap in
    the selection, or where a district appears or vanishes.

    - `path`: a .bendl or .tda; or a file without a graph, which needs `graph`.
    - `updaters`: those that each Partition gets, by name. A Tally's `alias` must be its name.
    - `burn_in`, `thin`, `select`: which samples, as for `twodelta.load`; by default all.
    - `graph`: in place of the file's own, whose nodes it is joined to on id.
    - `node_order`, `key`, `recover`: as for `twodelta.load`.
    - `partition_class`: a subclass such as GeographicPartition.
    - `drop`: as for `twodelta.convert`. A Partition has no place for "weights" or the "unassigned"
      label, so a file that has them is otherwise refused.
    """
    thinning, selection = Thinning.of(burn_in, thin), Selection.of_option(select)
    dropped = dropping.parse_drop(drop)
    reading = ReadOptions.parse(None, graph, node_order, key, None, None, None, recover)
    with contextlib.ExitStack() as files:
        runs = files.enter_context(open_runs(sources_in(path), reading)).select(thinning, selection)
        graph = runs.header.graph
        if graph is None:
            problem = f"{runs.name} holds no graph, which a Partition needs."
            raise OptionError(problem, remedy="Give it as `graph=`.")
        for source in runs.sources:
            if not source.file.is_bare_pipe:
                source.put_aside()  # which reaches any checksum at its end, as gzip's is
        numbers: Iterable[int] = itertools.count()
        run_starts: set[int] = set()
        if not runs.keeps_all or len(runs.sources) > 1 or len(runs.sources[0].extents()) > 1:
            runs.count_samples()
            chosen = runs.chosen()
            numbers = map(int, chosen.samples.numbers())
            run_starts = {run.offset + run.extent.start for run in chosen.runs}
        runs = dataclasses.replace(runs, header=runs.latest_header())
        chosen_plans = runs.ensemble(keeps_weights="weights" not in dropped)
        chosen_plans = dropping.with_weights_known(chosen_plans, is_selection=selection is not None)
        header = dropping.without(chosen_plans.header, dropped)
        dropping.require_place(header, _IN_A_PARTITION, "A Partition", is_file=False)
        builder = PartitionBuilder(runs.name, graph, header.label_names, partition_class, updaters)
        plans = itertools.chain.from_iterable(chosen_plans.rows())
        # The plans lead, so that they are read to their end, where a pipe may be torn.
        samples = ((number, plan) for plan, number in zip(plans, numbers, strict=False))
        return _then_close(builder.partitions(samples, run_starts), files.pop_all())


def _then_close(
    partitions: Iterator[Partition], files: contextlib.ExitStack
) -> Generator[Partition, None, None]:
    with files:
        yield from partitions

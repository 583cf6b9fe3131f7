"""Getting a stored run's Partitions back."""

import contextlib
import itertools
from collections.abc import Generator, Iterable, Iterator, Mapping

from twodelta._ensemble.door import open_runs, sources_in
from twodelta._ensemble.runs import Runs
from twodelta._formats.ensemble import Ensemble
from twodelta._formats.options import ReadOptions
from twodelta._io import PathOrFile
from twodelta._matching.selection import Select, Selection, Thinning
from twodelta._runtime.options import advising_own_options
from twodelta._runtime.warn import warn
from twodelta.errors import OptionError
from twodelta.gerrychain._partitions import Partition, PartitionBuilder, Updater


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
) -> Generator[Partition, None, None]:
    """Yield a GerryChain Partition for each sample of a file, or of a list of runs.

    - `path`: a .bendl or .tda; or a file without a graph, which needs `graph`.
    - `updaters`: those that each Partition gets, by name.
    - `burn_in`, `thin`, `select`: which samples, as for `twodelta.load`; by default all.
    - `graph`: in place of the file's own, whose nodes it is joined to on id.
    - `node_order`, `key`, `recover`: as for `twodelta.load`.
    - `partition_class`: a subclass such as GeographicPartition.
    """
    thinning, selection = Thinning.of(burn_in, thin), Selection.of_option(select)
    reading = ReadOptions.parse(None, graph, node_order, key, None, None, None, recover)
    with contextlib.ExitStack() as files:
        runs = files.enter_context(open_runs(sources_in(path), reading)).select(thinning, selection)
        if runs.header.graph is None:
            problem = f"{runs.name} holds no graph, which a Partition needs."
            raise OptionError(problem, remedy="Give it as `graph=`.")
        numbers: Iterable[int] = itertools.count()
        run_starts: set[int] = set()
        if not runs.keeps_all or not _is_one_stored_run(runs):
            runs.count_samples()  # and a text file's names and runs are then all known
            chosen = runs.chosen()
            numbers = map(int, chosen.samples.numbers())
            run_starts = {run.offset + run.extent.start for run in chosen.runs}
        header = runs.latest_header()
        if header.unassigned is not None:
            warn(
                f"In {runs.name} the label {header.unassigned} means no district. A Partition has "
                "a part for those nodes all the same, and its updaters count that."
            )
        builder = PartitionBuilder(
            runs.name,
            runs.header.graph,
            header.label_names,
            header.unassigned,
            partition_class,
            updaters,
        )
        plans = itertools.chain.from_iterable(runs.ensemble().rows())
        # The plans lead, so that they are read to their end, where a checksum may be.
        samples = ((number, plan) for plan, number in zip(plans, numbers, strict=False))
        return _then_close(builder.partitions(samples, run_starts), files.pop_all())


def _is_one_stored_run(runs: Runs) -> bool:
    first, *others = runs.sources
    is_parsed = isinstance(first.plans, Ensemble) and first.plans.store is None
    return not others and not is_parsed and len(first.extents()) == 1


def _then_close(
    partitions: Iterator[Partition], files: contextlib.ExitStack
) -> Generator[Partition, None, None]:
    with files:
        yield from partitions

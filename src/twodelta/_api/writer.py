"""The public Writer."""

import itertools
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NoReturn

import numpy as np
from numpy.typing import ArrayLike, NDArray

from twodelta._containers.encoding import EncodingOptions
from twodelta._ensemble.writing import WriterOptions, additions
from twodelta._io import PathOrFile
from twodelta._matching.foreign import as_rows, is_array, is_frame, is_series
from twodelta._matching.indexes import beside_rows, by_sample, index_of_rows
from twodelta._matching.stored_plans import StoredPlans
from twodelta._model.annotations import Annotations
from twodelta._model.checkpoints import Checkpoint
from twodelta._model.column_values import as_dict, as_numbers, one_for_each
from twodelta._model.weights import as_weights
from twodelta._runtime.options import advising_own_options
from twodelta._store.opening import Opening
from twodelta._store.store import HasStore, Store, store_of
from twodelta._store.writer import WriterCalls
from twodelta.errors import PlanError


class Writer(WriterCalls):
    """Takes plans for one file, as `twodelta.open` gives it. Threads may share a writer.

    It can go on after an interrupt, and a signal's handler may flush or close it. One that is
    dropped finishes its file, with a ResourceWarning. In a forked child it counts as closed.

    A graph of over 256 KiB is compressed on another thread, so that the run can start. The file is
    then copied once, and `close` waits for that.
    """

    @advising_own_options
    def __init__(
        self,
        file: PathOrFile,
        mode: str = "x",
        *,
        container: str | None = None,
        recover: bool = False,
        rewind: bool = False,
        variant: str | None = None,
        checkpoint_every: int | None = None,
        level: int | None = None,
        threads: int | None = None,
        stream: str | None = None,
        graph: object = None,
        node_order: str | None = None,
        key: str | Sequence[str] | None = None,
        metadata: object = None,
        assets: Mapping[str, bytes] | None = None,
        references: Mapping[str, object] | None = None,
        shapes: object = None,
        crs: object = None,
        unassigned: int | None = None,
    ) -> None:
        options = WriterOptions(
            container=container,
            encoding=EncodingOptions(
                variant=variant,
                checkpoint_every=checkpoint_every,
                level=level,
                threads=threads,
                stream=stream,
            ),
            graph=graph,
            node_order=node_order,
            key=key,
            metadata=metadata,
            assets=assets,
            references=references,
            shapes=shapes,
            crs=crs,
            unassigned=unassigned,
        )
        try:
            with Opening(file, mode, container, recover=recover, rewind=rewind) as opening:
                known = opening.look(options.settings, options.added_kinds)
                self._container, self._has_graph = opening.container, known.graph is not None
                # References, which a resumed file may have too, could use an unassigned label.
                self._may_have_references = bool(references) or mode == "a"
                self._store = opening.start(additions(options, known))
            self._n_assets, self._rewound_to = opening.labels.n_assets, opening.rewound_to
            super().__init__(self._store)
            self._store.closes_if_dropped = True
        except BaseException as error:
            if hasattr(self, "_store"):  # an interrupt must not leave the file locked
                self._store.close_after(type(error))
            raise

    def __bool__(self) -> bool:
        return True

    def __repr__(self) -> str:
        return f"<twodelta.Writer of {self._store.name!r}: {len(self):,} samples>"

    def __reduce__(self) -> NoReturn:
        raise TypeError("A writer cannot be pickled or copied; give each process its own file.")

    @property
    def variant(self) -> str:
        """How plans are encoded: "twodelta", "mkvchain" or "standard"."""
        return self._store.variant.name

    @property
    def n_nodes(self) -> int:
        """The length that plans must have; 0 until a graph or a plan has set it."""
        return self._store.n_nodes

    @property
    def closed(self) -> bool:
        """Whether the file is finished, so that no plan can be added."""
        return self._store.closed

    @property
    def rewound_to(self) -> Checkpoint | None:
        """The `Checkpoint` that `rewind=True` has gone back to, with its plan; or None."""
        return self._rewound_to

    def write_many(
        self,
        plans: ArrayLike | Iterable[object],
        *,
        columns: Mapping[str, ArrayLike] | None = None,
        weights: ArrayLike | None = None,
    ) -> None:
        """Add the rows of a 2-D array or a data frame, or the plans of any iterable.

        If a plan is bad, nothing of an array, list or tuple is written; of another iterable, the
        plans before it are. `columns` maps names to one number per plan, and `weights` has one
        too.

        A `Reader` is joined on its ids, and brings its weights, its districts' names and its
        unassigned label. If this file cannot take those, it is refused. So are weights after other
        plans, since each run's have a scale of their own, unless `weights` takes their place.
        """
        if (index := index_of_rows(plans)) is not None:
            weights = beside_rows(weights, "weights=", index)
            named = as_dict(columns).items()
            columns = {name: beside_rows(each, "columns=", index) for name, each in named} or None
        if isinstance(plans, HasStore):
            self._copy(store_of(plans), columns, weights)
        elif is_array(plans):
            rows: Any = plans if is_frame(plans) else as_rows(plans)
            if isinstance(rows, np.ndarray) and _holds_plans_or_nothing(rows):
                self._store.write_sequence(list(rows), columns, weights)
            else:
                self._store.write_rows(rows, columns, weights)
        elif isinstance(plans, list | tuple):
            self._store.write_sequence(plans, columns, weights)
        elif isinstance(plans, Iterable) and not isinstance(plans, str | bytes | Mapping):
            self._write_as_they_come(plans, columns, weights)
        else:
            raise PlanError(f"Expected rows of plans, not {type(plans).__name__}.")

    def write_many_moves(
        self,
        nodes: ArrayLike,
        labels: ArrayLike,
        ends: ArrayLike | None = None,
        counts: ArrayLike | None = None,
        columns: Mapping[str, ArrayLike] | None = None,
        weights: ArrayLike | None = None,
    ) -> None:
        """Add a stretch of a chain, as what moves. If a step is bad, nothing is written.

        Step i gives `labels[ends[i - 1]:ends[i]]` to the positions `nodes[ends[i - 1]:ends[i]]` of
        the plan before, and lasts `counts[i]` samples. Without `ends` each step moves one node, and
        without `counts` it lasts one sample. A step that changes nothing is a repeat. In a file
        with no plan yet, the first step has to list every node. `labels` may be one label for all,
        and if a step names a node twice, the last counts.

        `columns` and `weights` have a number for each step, or one for each sample.
        """
        self._store.write_steps(nodes, labels, ends, counts, columns, weights)

    def _copy(
        self, source: Store, columns: Mapping[str, ArrayLike] | None, weights: ArrayLike | None
    ) -> None:
        from twodelta._ensemble import copying  # which would slow the start of every sampler

        own, name, is_first = source.annotations_to_copy(), self._store.name, not len(self)
        holds = self._container.holds
        copying.require_place(own, holds | ({"ids"} if self._has_graph else set()), name)
        if weights is None:
            weights = copying.weights_to_copy(source, name, len(self))
        cursor = source.cursor()
        first = next(cursor, None)
        if first is None:
            self._write_as_they_come((), columns, weights)
            return
        is_blank = is_first and not self._may_have_references
        stored = StoredPlans(own, first, may_add_unassigned=is_blank)
        ids = None if self._has_graph else own.meaningful_ids
        taken = Annotations(ids=ids, unassigned=own.unassigned).only(holds if is_first else ())
        if taken.kinds():
            n_new = len(taken.kinds()) + len(as_dict(columns)) + int(weights is not None)
            self._container.check_room_for_columns(self._n_assets + n_new)
        plans = itertools.chain([stored], map(stored.as_bare, cursor))
        self._write_as_they_come(plans, columns, weights)
        has_ids = self._has_graph or (ids is not None and "ids" in holds)
        copying.warn_of_the_rest(own, name, has_columns=columns is not None, has_ids=has_ids)

    def _write_as_they_come(
        self,
        plans: Iterable[object],
        columns: Mapping[str, ArrayLike] | None,
        weights: ArrayLike | None,
    ) -> None:
        start = len(self)
        values = {
            name: as_numbers(name, _from_sample(start, given, "columns=")).copy()
            for name, given in as_dict(columns).items()
        }
        checked = None
        if weights is not None:
            checked = as_weights(_from_sample(start, weights, "weights="), start)
        n_plans = 0
        for plan in plans:
            own = {
                name: _value_at(f"The column {name!r}", column, n_plans)
                for name, column in values.items()
            }
            weight = None if checked is None else _value_at("weights=", checked, n_plans)
            self._store.write(plan, own or None, weight)
            n_plans += 1
        for name, column in values.items():
            one_for_each(name, column, n_plans)  # which refuses values that are left over
        if checked is not None:
            one_for_each("weights", checked, n_plans)

    def checkpoint(self, state: object) -> None:
        """Flush the plans so far and store `state` with them, in place of any earlier checkpoint.

        `state` is any JSON value, such as `rng.bit_generator.state` or `random.getstate()`. After a
        kill, `rewind=True` resumes the file from there, and `rewound_to` gives the state back.
        Keys must be text. Tuples come back as tuples, and NumPy's arrays as lists.

        It needs an archive, or a bundle with a BEN stream. If damage has taken the latest
        checkpoint or what came before it, a rewind goes to an earlier one or is refused.
        """
        self._store.checkpoint(state)

    def flush(self) -> None:
        """Hand the plans so far to the operating system, as far as the container allows."""
        self._store.flush()


def _holds_plans_or_nothing(rows: NDArray[Any]) -> bool:
    return rows.ndim == 1 and (rows.dtype == object or not len(rows))


def _from_sample(start: int, given: Any, what: str) -> Any:
    return by_sample(given, what, [range(start, start + len(given))]) if is_series(given) else given


def _value_at(what: str, values: NDArray[Any], index: int) -> Any:
    if values.ndim == 0:
        return values.item()
    if index >= len(values):
        raise PlanError(f"{what} has {len(values):,} values, and the plans go on.")
    return values[index].item()

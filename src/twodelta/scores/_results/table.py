"""The result of scoring."""

import copy
import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import IO, TYPE_CHECKING, Any, Self, cast

import numpy as np
from numpy.typing import ArrayLike, NDArray

from twodelta._formats.opening import is_file
from twodelta._io import PathOrFile, name_of
from twodelta._io.replace import write_whole
from twodelta._migrations import require_known_version
from twodelta._runtime.extras import needing
from twodelta._runtime.options import advising_own_options
from twodelta.errors import OptionError
from twodelta.scores._custom import name_of_function
from twodelta.scores._results import comparing, deriving, forms, replacing, table_writing
from twodelta.scores._results.analysed import Analysed
from twodelta.scores._results.analysis import Analysis
from twodelta.scores._results.data import ScoreData
from twodelta.scores._results.diagnostics import ChainDiagnostics
from twodelta.scores._results.joining import scan_of_tables
from twodelta.scores._results.layout import ScoreLayout
from twodelta.scores._results.migrating import counted_within_runs, with_units_noted
from twodelta.scores._results.origin import Origin
from twodelta.scores._results.overview import describe_size, overview_of
from twodelta.scores._results.passes.keeping import gathered, require_room
from twodelta.scores._results.passes.scan import Scan, rows_per_batch
from twodelta.scores._results.saving import ColumnSaver

if TYPE_CHECKING:
    import pandas


class Table(Analysed, Mapping[str, NDArray[Any]]):
    """A mapping from names to scores, as `score` gives it. Each is an array with a row per sample.

    A score of plans has the shape (samples,), one of districts (samples, districts), and one of
    regions (samples, regions) or (samples, regions, districts). `len(table)` counts the scores, and
    `n_samples` the rows.
    """

    references: dict[str, "Table"]
    """For each reference plan, by name, a table of one row."""

    def __init__(
        self,
        _data: ScoreData,
        _references: Mapping[str, ScoreData] | None = None,
        _origin: Origin | None = None,
        _inputs: Sequence[str] = (),
    ) -> None:
        self._data, self._origin, self._inputs = _data, _origin, _inputs
        self.references = {
            name: Table(each, _inputs=_inputs) for name, each in (_references or {}).items()
        }

    def __copy__(self) -> Self:
        """Unlike a pickle, a copy knows where its file is."""
        new = object.__new__(type(self))
        vars(new).update(vars(self))
        return new

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        new = object.__new__(type(self))
        new.__setstate__(copy.deepcopy(self.__getstate__(), memo))
        new._origin, new._inputs = self._origin, self._inputs
        return new

    def __getstate__(self) -> dict[str, Any]:
        attributes = dict(vars(self))
        data, origin = attributes.pop("_data"), attributes.pop("_origin")
        del attributes["_inputs"]  # a pickle names no folder
        return {
            "version": 2,
            "data": data.as_plain(),
            "origin": None if origin is None else tuple(origin.without_folders()),
            "attributes": attributes,  # the references, and any that a program has set
        }

    def __setstate__(self, state: dict[str, Any]) -> None:
        if "_origin" in state:
            state = _from_unversioned(state)
        require_known_version("Table", state["version"], 2)
        self._data, self._inputs = ScoreData.from_plain(state["data"]), ()
        self._origin = None if state["origin"] is None else Origin(*state["origin"])
        vars(self).update(state["attributes"])

    def __getitem__(self, name: str) -> NDArray[Any]:
        return self._data.score(name)

    def __iter__(self) -> Iterator[str]:
        return iter(self._data.values)

    def __len__(self) -> int:
        return len(self._data.values)

    __eq__ = object.__eq__  # Mapping's cannot compare arrays

    def __repr__(self) -> str:
        size = describe_size(self._data, self.n_samples)
        return f"<twodelta.scores.Table of {list(self)}: {size}>"

    def _repr_html_(self) -> str:
        return overview_of("Table", self._data, self.n_samples, references_of(self))

    # What the rows and columns are

    @property
    def n_samples(self) -> int:
        """The number of rows."""
        return self._data.n_samples

    @property
    def samples(self) -> NDArray[np.int64]:
        """Each row's index in its own run."""
        return self._data.samples()

    @property
    def mask(self) -> NDArray[np.bool_]:
        """For each sample of the sources, whether it has a row.

        Give it as `select` to `load` or `convert`, with the same sources, to get those plans.
        """
        return self._data.mask()

    @property
    def weights(self) -> NDArray[np.float64] | None:
        """How much each row counts, as float64; or None if all count alike."""
        return self._data.weights

    @property
    def runs(self) -> list["Table"]:
        """A table for each source, or for each of the runs that were joined in one."""
        return [Table(run, references_of(self), None, self._inputs) for run in self._data.runs()]

    def ranked(self, name: str) -> NDArray[Any]:
        """Return the score `name` with each sample's districts in rising order.

        The absent ones come last, as NaN. A score that is not of districts comes back as it is.
        """
        return self._data.ranked(name)

    # New tables

    def assign(self, /, **scores: Callable[["Table"], ArrayLike] | ArrayLike) -> "Table":
        """Return a new table with more scores, or with these in place of some.

        Each keyword names a score, as in `assign(lead=lambda t: t["d"] - t["r"])`. A function is
        given the table, and then each reference, and so should treat each row alone: if it does
        not, the references get NaN, with a warning. An array has a row for each sample, and leaves
        the references with NaN. One number stands for every row and reference.

        A row is one value, one for each district, or shaped as a score of regions is. Districts
        stay in the order of their labels, so do not assign sorted ones. A pandas index must be the
        table's own, or else 0, 1, 2, ... under another name than "sample".
        """
        table = self
        for name, given in scores.items():
            data, references = deriving.with_score(
                data_of(table), references_of(table), name, given, Table
            )
            table = Table(data, references, self._origin, self._inputs)
        return table

    def where(self, condition: Callable[["Table"], ArrayLike] | ArrayLike) -> "Table":
        """Return a new table of the rows for which `condition` is true.

        That is a mask, such as `table["cuts"] < 600`, or a function that makes one of this table.
        The rows keep their `samples`, runs and weights, and the references stay.
        """
        mask = self._data.as_mask(condition(self) if callable(condition) else condition)
        how = name_of_function(condition) if callable(condition) else "a mask"
        data = self._data.where(mask, {"where": how})
        return Table(data, references_of(self), None, self._inputs)

    # Statistics

    def _analysis(self) -> Analysis:
        """A new one each time, since a program may change the arrays."""
        return Analysis(Scan.of(self._data, references_of(self)))

    def _all_rows(self) -> ScoreData:
        return self._data

    def ess(self, name: str) -> Any:
        """The bulk effective sample size of the score `name`, in all runs together.

        A score of districts gives an array, by rank. One that never changes, has a NaN, or has
        under 4 samples in a run gives NaN. It warns if a selection has left gaps in a run.
        """
        return comparing.plain(ChainDiagnostics(self._data).ess(self.ranked(name)))

    def rhat(self, name: str) -> Any:
        """The rank-normalised split R-hat of the score `name`, across two or more runs.

        It gives arrays, NaN and warnings where `ess` does.
        """
        if len(self._data.wanted) < 2:
            raise OptionError("R-hat compares runs: score a list of two or more.")
        return comparing.plain(ChainDiagnostics(self._data).rhat(self.ranked(name)))

    # Files and data frames

    def to_pandas(self, *, names: bool = False, long: bool = False) -> "pandas.DataFrame":
        """Return a data frame with a column for each score, and then any "weight".

        A score of districts has a column for each, as in `pop[3]`; with `names`, that is
        `pop[North]`. A region's is `n(Kent)`, and a piece's `pop(Kent)[3]`. The weights are called
        "sample_weight" if a score has their name. The index is the sample or, with several runs,
        the run and the sample.

        With `long`, there is a row for each plan and district instead. The references come first,
        and are named in the column "reference", which is null for samples. A plan with no district
        has one row, whose "district" is null.
        """
        with needing("tables", "to_pandas"):
            import pandas

        form = forms.form_of(self._data.blank(), references_of(self), long=long, by_name=names)
        return form.data_frame_of(self._data.rows(), pandas)

    @advising_own_options
    def save(
        self, path: PathOrFile, *, names: bool = False, long: bool = False, overwrite: bool = True
    ) -> None:
        """Write a .parquet, which `Table.load` reads back whole; or a .csv of only the rows.

        The columns, `names` and `long` are as for `to_pandas`. A file object gets Parquet. Only
        another table of scores is replaced, whole or not at all, and never the one that this was
        loaded from. With `overwrite=False` nothing is.

        A CSV's floats read back exactly, and its booleans are 1 and 0. The long form has no place
        for your own function's value in an absent district, which loads as NaN or 0.
        """
        format = replacing.format_of_table(path, self._inputs, self)
        form = forms.form_of(self._data.blank(), references_of(self), long=long, by_name=names)

        def write(file: IO[bytes]) -> None:
            with table_writing.writing(file, format, form) as take:
                for rows in self._data.batches(rows_per_batch(self._data)):
                    take(rows)

        write_whole(path, write, overwrite=overwrite)

    @classmethod
    @advising_own_options
    def load(cls, path: PathOrFile | Iterable[PathOrFile]) -> "Table":
        """Return the table in a .parquet that `save` or `twodelta score -o` wrote.

        A list of them is joined, as if their plans had been scored in one call. They must have the
        same scores, on the same graph. Stretches of one file's run become that run again, and may
        not overlap. A reference that only some have is kept, but gets no percentile if the others
        have an unassigned label.

        A file whose columns have changed is refused. A wide one with no record, as twodelta 1.0.0
        or pandas wrote it, loads with a warning, and has no references or weights.
        """
        paths = cast(list[PathOrFile], [path] if is_file(path) else list(cast(Any, path)))
        scan, names = scan_of_tables(paths), list(map(name_of, paths))
        what = names[0] if len(names) == 1 else "these tables"
        require_room(scan.blank, scan.most_rows, what, "Use scores.summarize, which holds no rows.")
        data = gathered(scan, scan.most_rows)
        return cls(data, scan.references, None, list(map(os.path.realpath, names)))

    @advising_own_options
    def save_columns(self, *names: str, overwrite: bool = False) -> list[str]:
        """Keep these scores, or all, as columns of the bundle or archive that was scored.

        The table must have every sample of that one file, scored on the file's own graph, shapes
        and unassigned label. `overwrite` replaces saved scores of the same names, and never another
        column. Returns the columns' names, which are those of `to_pandas`.
        """
        chosen = {name: self[name] for name in names or self}
        saver = ColumnSaver(self._origin, self._data.provenance.scores, overwrite=overwrite)
        saver.add(self._data.layout.columns(chosen))
        return saver.finish()


def _from_unversioned(state: dict[str, Any]) -> dict[str, Any]:
    """Releases 1.0.0 and 1.1.0 pickled a table's attributes as they were."""
    if "_data" in state:
        old = vars(state.pop("_data"))
        plain = old | {"layout": vars(old["layout"]), "provenance": vars(old["provenance"])}
        data = counted_within_runs(ScoreData.from_plain(plain))
        state["references"] = {
            name: Table(with_units_noted(name, data_of(each), data))
            for name, each in state["references"].items()
        }
    else:
        values, is_present, wanted = map(state.pop, ["_values", "_is_present", "_wanted"])
        data = ScoreData(values, is_present, ScoreLayout(state.pop("districts")), wanted)
    origin = state.pop("_origin")
    return {"version": 1, "data": data.as_plain(), "origin": origin, "attributes": state}


def data_of(table: Table) -> ScoreData:
    return table._data  # noqa: SLF001  (Table can have no public method for it)


def references_of(table: Table) -> dict[str, ScoreData]:
    return {name: data_of(reference) for name, reference in table.references.items()}

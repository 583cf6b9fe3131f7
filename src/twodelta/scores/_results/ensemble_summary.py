"""The result of summarising."""

from typing import NoReturn

from twodelta.scores._results.analysed import Analysed
from twodelta.scores._results.analysis import Analysis
from twodelta.scores._results.data import ScoreData
from twodelta.scores._results.overview import describe_size, overview_of
from twodelta.scores._results.passes.keeping import gathered, require_room
from twodelta.scores._results.table import Table


class EnsembleSummary(Analysed):
    """The statistics of a `Table`, without its rows, as `summarize` gives them.

    It goes through the scores again for what it does not know yet, so leave large sources, and
    any variable that your own function uses, as they are for as long as you use it. A pass that
    finds other rows is refused. The plots take it as they take a table.

    A summary takes two passes or seldom three, and intervals up to four more. Rows of up to 256 MiB
    wait in TMPDIR between passes, and any more are scored again.
    """

    references: dict[str, Table]
    """For each reference plan, by name, a table of one row."""

    def __init__(self, _analysis: Analysis) -> None:
        self._found, self._data = _analysis, _analysis.blank
        self.references = {name: Table(each) for name, each in _analysis.references.items()}

    def __repr__(self) -> str:
        size = describe_size(self._data, self.n_samples)
        return f"<twodelta.scores.EnsembleSummary of {list(self._data.values)}: {size}>"

    def _repr_html_(self) -> str:
        return overview_of("Summary", self._data, self.n_samples, self._found.references)

    def __reduce__(self) -> NoReturn:
        raise TypeError(
            "An EnsembleSummary depends on its sources, and cannot be pickled or copied. Keep its "
            "summary() or comparisons(), or the rows with summarize(..., save=)."
        )

    @property
    def n_samples(self) -> int:
        """The number of rows that the table would have."""
        return self._found.n_samples

    def _analysis(self) -> Analysis:
        return self._found

    def _all_rows(self) -> ScoreData:
        require_room_for_diagnostics(self._data, self.n_samples)
        return gathered(self._found.scan, self.n_samples)


def require_room_for_diagnostics(blank: ScoreData, n_rows: int) -> None:
    remedy = "Diagnostics need them all. Thin the runs, or take fewer scores at a time."
    require_room(blank, n_rows, "these scores", remedy)

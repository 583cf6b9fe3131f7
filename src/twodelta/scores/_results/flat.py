"""Scores as named columns of one value per sample, for data frames, files and bundles."""

from collections import Counter
from collections.abc import Mapping

from twodelta._frames.memory import Labels
from twodelta._model.columns import district_column
from twodelta._options import OptionError
from twodelta.scores._engine.formulas import Values


def flatten(
    values: Mapping[str, Values], districts: Labels, leading: Mapping[str, Values] | None = None
) -> dict[str, Values]:
    """The score "pop" of district 3 becomes the column "pop[3]"."""
    columns = list((leading or {}).items())
    for name, array in values.items():
        if array.ndim == 1:
            columns.append((name, array))
        else:
            for label, column in zip(districts.tolist(), array.T, strict=True):
                columns.append((district_column(name, label), column))
    flat = dict(columns)
    if len(flat) < len(columns):
        [(name, _)] = Counter(name for name, _ in columns).most_common(1)
        raise OptionError(f"Two columns would be called {name!r}. Give that score another name.")
    return flat

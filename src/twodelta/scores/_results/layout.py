"""What the axes of a score's array stand for, and its columns in a data frame or a file."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from twodelta._frames.memory import Labels
from twodelta._graph.ids import as_text
from twodelta._matching.labels import names_as_text
from twodelta._model.columns import district_column
from twodelta.errors import OptionError
from twodelta.scores._engine.formulas import Values

# The headings that a table has beside its scores. The last two are only in the long form.
RUN, SAMPLE, WEIGHT, REFERENCE, DISTRICT = "run", "sample", "weight", "reference", "district"


@dataclass(frozen=True, eq=False)
class ScoreLayout:
    """After its samples, a score has an axis of regions, or one of districts, both, or neither."""

    districts: Labels
    label_names: list[Any] | None = None
    regions: Mapping[str, list[Any]] = field(default_factory=dict)  # by score

    def has_districts(self, name: str, values: Values) -> bool:
        return values.ndim == (3 if name in self.regions else 2)

    def district_names(self) -> list[str]:
        """A district without a name is called by its label."""
        names = names_as_text(self.label_names)
        return [names.get(label, str(label)) for label in self.districts.tolist()]

    def by_region(self, name: str, values: Values) -> list[tuple[str, Values]]:
        """A heading and the values for each region of a score, or else for all of it."""
        if name not in self.regions:
            return [(name, values)]
        regions = enumerate(self.regions[name])
        return [(f"{name}({as_text(region)})", values[:, i]) for i, region in regions]

    def columns_of(
        self, name: str, values: Values, *, by_name: bool = False
    ) -> Iterator[tuple[str, Values]]:
        """The score "pop" of district 3 is the column "pop[3]", and within a region "pop(Kent)[3]".

        Regions have other brackets so that a relabelling never takes one for a district.
        """
        parts = self.by_region(name, values)
        if not self.has_districts(name, values):
            yield from parts
            return
        districts = self.district_names() if by_name else self.districts.tolist()
        for part_name, part in parts:
            for district, column in zip(districts, part.T, strict=True):
                yield district_column(part_name, district), column

    def columns(self, scores: Mapping[str, Values], *, by_name: bool = False) -> dict[str, Values]:
        return distinct_columns(
            column
            for name, values in scores.items()
            for column in self.columns_of(name, values, by_name=by_name)
        )


def distinct_columns(columns: Iterable[tuple[str, Values]]) -> dict[str, Values]:
    listed = list(columns)
    by_name = dict(listed)
    if len(by_name) < len(listed):
        [(name, _)] = Counter(name for name, _ in listed).most_common(1)
        raise OptionError(f"Two columns would be called {name!r}. Give that score another name.")
    return by_name


def counter_columns(n_runs: int) -> list[str]:
    """The headings of those that number the rows."""
    return [RUN, SAMPLE] if n_runs > 1 else [SAMPLE]


def weight_column(score_columns: Iterable[str]) -> str:
    """What the weights are called beside these columns. A score may have taken the usual name."""
    taken, name = set(score_columns), WEIGHT
    while name in taken:
        name = f"sample_{name}"
    return name

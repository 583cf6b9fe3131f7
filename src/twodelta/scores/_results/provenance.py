"""The record of how a table was made."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from twodelta._ensemble.references import Reference
from twodelta.errors import OptionError


@dataclass(frozen=True)
class Provenance:
    """All of it is JSON. A table that the first release made has only the defaults."""

    version: str | None = None
    # Each has its "name", its number of "samples", its "checksum", its record of "runs", and the
    # "ends" of its file.
    sources: list[dict[str, Any]] = field(default_factory=list)
    source_of_run: list[int] = field(default_factory=list)
    start_of_run: list[int] = field(default_factory=list)  # among the samples of its source
    options: dict[str, Any] = field(default_factory=dict)  # those given that bear on the values
    selection: list[dict[str, Any]] = field(default_factory=list)  # from the earliest step on
    scores: dict[str, str] = field(default_factory=dict)

    def with_selection(self, step: dict[str, Any]) -> "Provenance":
        return replace(self, selection=[*self.selection, step])

    def with_options(self, options: Mapping[str, Any]) -> "Provenance":
        return replace(self, options={**self.options, **options})

    def of_run(self, index: int) -> "Provenance":
        one = slice(index, index + 1)
        own = replace(
            self, source_of_run=self.source_of_run[one], start_of_run=self.start_of_run[one]
        )
        return own.with_selection({"run": index})

    def require_sources(self) -> list[dict[str, Any]]:
        if not self.sources:
            raise OptionError("This table has no record of the plans that it was scored from.")
        return self.sources


def options_for_the_record(options: Mapping[str, object]) -> dict[str, Any]:
    """Those that were given, as JSON. An object, such as a graph, is noted by its type."""
    record: dict[str, Any] = {}
    for name, value in options.items():
        if name in ("fill", "references") and isinstance(value, Mapping):
            if value:
                record[name] = {str(key): _as_json(each) for key, each in value.items()}
        elif name == "key" and isinstance(value, list | tuple):
            if value:
                record[name] = list(value)
        elif value is not None and value is not False:
            record[name] = _as_json(value)
    return record


def _as_json(value: object) -> object:
    if isinstance(value, os.PathLike):
        return os.fsdecode(value)
    if isinstance(value, Reference):
        return repr(value)
    if isinstance(value, np.generic):
        value = value.item()
    return value if isinstance(value, str | int | float | None) else f"<{type(value).__name__}>"

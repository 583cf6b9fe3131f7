"""The record of how a table was made."""

import json
import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from twodelta._ensemble.references import Reference
from twodelta._model.runs import are_runs, doubts_in
from twodelta.errors import OptionError

# The folders of a path, wherever the record can have one. They end in either system's slash.
_OF_PATH = re.compile(r"^.*[/\\](?=.)", re.DOTALL)
_IN_REPR = re.compile(r"""((?:Reference\(|graph=|shapes=|reference=)(['"]))(?:(?!\2[,)]).)*[/\\]""")
_IN_COMMAND = re.compile(
    r"""(core[-_\s]*retention\s*:\s*(")?)(?(2)[^"]*|[^,]*)[/\\]""", re.IGNORECASE
)
_RANGE_OR_COMPARISON = re.compile(r"[-:0-9]+|.*[<>=] *[-+]?[.]?[0-9].*")
_LEFT_OUT = "<left out>"
_MOST_DOUBTS = 3


@dataclass(frozen=True)
class Provenance:
    """All of it is JSON. A table that the first release made has only the defaults."""

    version: str | None = None
    # Each has its "name", its number of "samples", its "checksum" and its record of "runs". In
    # release 1.1.0 it had the "ends" of its file too; see `same_plans`.
    sources: list[dict[str, Any]] = field(default_factory=list)
    source_of_run: list[int] = field(default_factory=list)
    start_of_run: list[int] = field(default_factory=list)  # among the samples of its source
    options: dict[str, Any] = field(default_factory=dict)  # those given that bear on the values
    selection: list[dict[str, Any]] = field(default_factory=list)  # from the earliest step on
    scores: dict[str, str] = field(default_factory=dict)
    graph: dict[str, Any] = field(default_factory=dict)  # see `graph_marks`
    unassigned: int | None = None
    pooling: dict[str, list[Any]] = field(default_factory=dict)  # see `Pooling`

    def without_folders(self) -> "Provenance":
        """A table is handed on, so every record goes through this, whether new or loaded."""
        sources = [
            each | {"name": _file_name(each["name"]), "runs": _without_slashes(each["runs"])}
            for each in self.sources
        ]
        options = dict(self.options)
        for name in options.keys() & {"graph", "shapes"}:
            options[name] = _file_name(options[name])
        if "references" in options:
            options["references"] = {
                name: _file_name(each) for name, each in options["references"].items()
            }
        scores = {
            score_without_folders(name): score_without_folders(definition)
            for name, definition in self.scores.items()
        }
        selection = list(map(_step_without_folders, self.selection))
        return replace(self, sources=sources, options=options, selection=selection, scores=scores)

    def with_selection(self, step: dict[str, Any]) -> "Provenance":
        return replace(self, selection=[*self.selection, _step_without_folders(step)])

    def with_options(self, options: Mapping[str, Any]) -> "Provenance":
        return replace(self, options={**self.options, **options})

    def has_condition(self) -> bool:
        steps = json.dumps(self.selection)  # those of joined tables lie deeper
        return '"where":' in steps

    def doubt(self) -> str:
        """A note for whatever is made of plans that were read only by recover=; or else ""."""
        found = (self.sources[index]["runs"] for index in dict.fromkeys(self.source_of_run))
        doubts = dict.fromkeys(each for runs in found if are_runs(runs) for each in doubts_in(runs))
        if not doubts:
            return ""
        told = [f"{each:.200}" for each in doubts if each != _LEFT_OUT][:_MOST_DOUBTS]
        return " ".join(["the plans are in doubt, since a file was damaged.", *told]).rstrip(".")

    def selects(self) -> tuple[str, ...]:
        """What any `select=` or condition was."""
        steps = self.selection
        return tuple(str(step[key]) for step in steps for key in ("select", "where") if key in step)

    def spells_out_selects(self) -> bool:
        """A mask, a list of samples or a function is only named."""
        return all(map(_RANGE_OR_COMPARISON.fullmatch, self.selects()))

    @staticmethod
    def joined(parts: Sequence["Provenance"]) -> "Provenance":
        """Of tables with the same scores and graph. It has the options that all of them share, and
        does not yet say what their runs are."""
        first, *others = parts
        if not others:
            return first
        options = {
            name: value
            for name, value in first.options.items()
            if all(each.options.get(name) == value for each in others)
        }
        if any(each.options.get("weights") == "stored" for each in parts):
            options["weights"] = "stored"
        selection = [{"of_each_table": [each.selection for each in parts]}]
        if all(each.selection == first.selection for each in others) and all(
            step.keys() <= {"burn_in", "thin", "where"} for step in first.selection
        ):
            selection = first.selection
        return Provenance(
            version=", ".join(dict.fromkeys(str(each.version) for each in parts)),
            options=options,
            selection=selection,
            scores=first.scores,
            unassigned=first.unassigned,
            graph={name: mark for each in parts for name, mark in each.graph.items()},
        )

    def of_run(self, index: int) -> "Provenance":
        one = slice(index, index + 1)
        own = replace(
            self,
            source_of_run=self.source_of_run[one],
            start_of_run=self.start_of_run[one],
            pooling={key: each[one] for key, each in self.pooling.items()},
        )
        return own.with_selection({"run": index})

    def first_samples(self) -> NDArray[np.int64]:
        """Of each run, among all the samples of one source after another."""
        sizes = [source["samples"] for source in self.require_sources()]
        starts = np.cumsum([0, *sizes])[self.source_of_run]
        return np.asarray(starts + self.start_of_run)

    def require_sources(self) -> list[dict[str, Any]]:
        if not self.sources:
            raise OptionError("This table has no record of the plans that it was scored from.")
        return self.sources


def score_without_folders(text: str) -> str:
    """Of a score or a Reference, as its repr or the command spells it."""
    if not _has_slash(text):
        return text
    return _IN_COMMAND.sub(r"\1", _IN_REPR.sub(r"\1", text))


def _file_name(given: object) -> object:
    if not isinstance(given, str) or not _has_slash(given):
        return given
    if given.startswith("Reference("):
        return score_without_folders(given)
    return _OF_PATH.sub("", given)


def _step_without_folders(step: dict[str, Any]) -> dict[str, Any]:
    return step | {"where": score_without_folders(step["where"])} if "where" in step else step


def _without_slashes(value: Any) -> Any:
    """A sampler's metadata may have a path anywhere, and nothing tells it from other text."""
    if isinstance(value, dict):
        return {_without_slashes(key): _without_slashes(each) for key, each in value.items()}
    if isinstance(value, list):
        return list(map(_without_slashes, value))
    return _LEFT_OUT if isinstance(value, str) and _has_slash(value) else value


def _has_slash(text: str) -> bool:
    return "/" in text or "\\" in text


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

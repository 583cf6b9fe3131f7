"""The private names in the pickles of releases 1.0.0 and 1.1.0, and what each stands for now.

Later pickles name only public classes. The `__setstate__` of each converts its own old state.
"""

import importlib
import sys
from collections.abc import Iterator, Sequence
from functools import partial
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any, Self

from twodelta.errors import FormatError

_PACKAGE = "twodelta."

# Both names are within the package. A star stands for any public name of the module on the right.
_NAMES = {
    # 1.0.0
    "_containers.assets.Asset": "_model.assets.Asset",
    "_graph.graph.Graph": "Graph",
    "_graph.parts.Parts": "_graph.dual.DualGraph",
    "_reader._reopen": "_migrations._reopen",
    "_repair.Salvage": "Salvage",
    "_steps.Step": "Step",
    "_verify.Summary": "Summary",
    "scores._basis.Score": "scores.Score",
    "scores._saving.Origin": "_migrations.Remains",
    "scores._summary.Summary": "scores.ScoreSummary",
    "scores._table.Table": "scores.Table",
    # 1.1.0
    "_api.graph.Graph": "Graph",
    "_api.reader._unpickle": "_migrations._unpickle_reader",
    "_frames.steps.Step": "Step",
    "_io.version.Fingerprint": "_migrations.Remains",
    "_model.assets.Asset": "_model.assets.Asset",
    "_model.graph.DualGraph": "_graph.dual.DualGraph",
    "_options.OptionError": "errors.OptionError",
    "_pipeline.references.Reference": "scores.Reference",
    "_pipeline.repair.Salvage": "Salvage",
    "_pipeline.verify.Summary": "Summary",
    "_store.pickling.PickledStore": "_migrations.Remains",
    "integers._header.Info": "integers.Info",
    "scores._custom.*": "scores.*",
    "scores._elections.*": "scores.*",
    "scores._engine.formulas.Score": "scores.Score",
    "scores._execution.distinct.DistinctCounts": "scores.DistinctCounts",
    "scores._outlines.*": "scores.*",
    "scores._population.*": "scores.*",
    "scores._regions.*": "scores.*",
    "scores._results.comparing.Comparison": "scores.Comparison",
    "scores._results.data.ScoreData": "_migrations.Remains",
    "scores._results.layout.ScoreLayout": "_migrations.Remains",
    "scores._results.provenance.Provenance": "_migrations.Remains",
    "scores._results.saving.Origin": "_migrations.Remains",
    "scores._results.summary.ScoreSummary": "scores.ScoreSummary",
    "scores._results.table.Table": "scores.Table",
    "scores._shapes.*": "scores.*",
}


class Remains:
    """Stands in for a private class. It has that one's attributes, or a named tuple's items."""

    _items: tuple[Any, ...]

    def __new__(cls, *items: Any) -> Self:
        remains = super().__new__(cls)
        if items:
            remains._items = items
        return remains

    def __iter__(self) -> Iterator[Any]:
        return iter(self._items)


def _reopen(path: str, recover: bool) -> Any:
    return _now("Reader")(path, recover=recover)


def _unpickle_reader(old: Any) -> Any:
    file = {"path": old.path, "recovers": old.recovers, "plan_checksums": old.plan_checksums}
    if old.fingerprint is not None:
        file |= {"size": old.fingerprint.size, "checksum": old.fingerprint.checksum}
    reader = object.__new__(_now("Reader"))
    reader.__setstate__({"version": 1, "file": file})
    return reader


def require_known_version(name: str, version: int, latest: int) -> None:
    if version > latest:
        raise FormatError(
            f"This {name} was pickled by a later release, in version {version} of its state. "
            f"This release reads up to {latest}.",
            remedy="Upgrade twodelta.",
        )


def _now(name: str) -> Any:
    module, _, attribute = (_PACKAGE + name).rpartition(".")
    return getattr(importlib.import_module(module), attribute)


def _old_attribute(module: str, name: str) -> Any:
    old = module.removeprefix(_PACKAGE)
    if f"{old}.{name}" in _NAMES:
        return _now(_NAMES[f"{old}.{name}"])
    pattern = _NAMES.get(f"{old}.*")
    if pattern is not None and name in _now(pattern.replace("*", "__all__")):
        return _now(pattern.replace("*", name))
    raise AttributeError(f"module {module!r} has no attribute {name!r}")


def keep_old_names(module: str) -> None:
    """A module that still exists calls this if it has lost a name that the table lists."""
    vars(sys.modules[module])["__getattr__"] = partial(_old_attribute, module)


class OldModuleFinder:
    """Makes a module of the table, or a package above one. Python asks it after all the others."""

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if not any((_PACKAGE + old).startswith(f"{name}.") for old in _NAMES):
            return None
        return ModuleSpec(name, self, is_package=True)  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        keep_old_names(module.__name__)

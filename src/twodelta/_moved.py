"""Where released classes used to live, so that pickles made then still load.

A pickle names the module of each class in it. Whoever moves or renames a class that a public
object holds adds a row here.
"""

import importlib
import sys
import types
from typing import Any

# Old module, then old name, to where that is now.
_MOVED = {
    "_containers.assets": {"Asset": "_model.assets.Asset"},
    "_graph.graph": {"Graph": "_api.graph.Graph"},
    "_graph.parts": {"Parts": "_model.graph.DualGraph"},
    "_reader": {"_reopen": "_api.reader._reopen"},
    "_repair": {"Salvage": "_pipeline.repair.Salvage"},
    "_steps": {"Step": "_frames.steps.Step"},
    "_verify": {"Summary": "_pipeline.verify.Summary"},
    "scores._basis": {"Score": "scores._engine.formulas.Score"},
    "scores._saving": {"Origin": "scores._results.saving.Origin"},
    "scores._summary": {"Summary": "scores._results.summary.ScoreSummary"},
    "scores._table": {"Table": "scores._results.table.Table"},
}


class _OldModule(types.ModuleType):
    """Imports a class only when a pickle asks for it."""

    def __getattr__(self, name: str) -> Any:
        moved = _MOVED.get(self.__name__.removeprefix("twodelta."), {})
        if name not in moved:
            raise AttributeError(f"module {self.__name__!r} has no attribute {name!r}")
        module, _, new_name = moved[name].rpartition(".")
        return getattr(importlib.import_module(f"twodelta.{module}"), new_name)


def register_old_modules() -> None:
    for old in _MOVED:
        # Importing a module imports its package first, which may be gone too.
        for name in {old, old.partition(".")[0]} - {"scores"}:
            sys.modules[f"twodelta.{name}"] = _OldModule(f"twodelta.{name}")

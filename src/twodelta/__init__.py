"""Record, store, convert and score ensembles of redistricting plans."""

import importlib
import sys
from typing import TYPE_CHECKING

import numpy  # noqa: F401  (every call needs it, so a broken one should fail here)

from twodelta import _migrations
from twodelta._version import __version__ as __version__
from twodelta.errors import (
    FileInUseError,
    FormatError,
    PlanError,
    TooLargeError,
    TruncatedError,
    TwoDeltaError,
    TwoDeltaWarning,
)

__all__ = [
    "Checkpoint",
    "FileInUseError",
    "FormatError",
    "Graph",
    "MoveBatch",
    "PlanError",
    "Reader",
    "Salvage",
    "Step",
    "Summary",
    "TooLargeError",
    "TruncatedError",
    "TwoDeltaError",
    "TwoDeltaWarning",
    "Writer",
    "convert",
    "load",
    "open",
    "repair",
    "save",
    "score",
    "verify",
]

sys.meta_path.append(_migrations.OldModuleFinder())

# These load when first used, so that a script pays only for what it calls and needs no other extra.
_MODULES = "bzip2", "gerrychain", "integers", "plots", "scores"
_HOMES = {
    "_api.convert": ("convert", "load", "save"),
    "_api.graph": ("Graph",),
    "_api.open": ("open",),
    "_api.reader": ("Reader",),
    "_api.repair": ("Salvage", "repair"),
    "_api.verify": ("Summary", "verify"),
    "_api.writer": ("Writer",),
    "_frames.steps": ("MoveBatch", "Step"),
    "_model.checkpoints": ("Checkpoint",),
    "scores": ("score",),
}

if TYPE_CHECKING:
    from twodelta._api.convert import convert, load, save
    from twodelta._api.graph import Graph
    from twodelta._api.open import open
    from twodelta._api.reader import Reader
    from twodelta._api.repair import Salvage, repair
    from twodelta._api.verify import Summary, verify
    from twodelta._api.writer import Writer
    from twodelta._frames.steps import MoveBatch, Step
    from twodelta._model.checkpoints import Checkpoint
    from twodelta.scores import score
else:

    def __getattr__(name):
        if name in _MODULES:
            return importlib.import_module(f"twodelta.{name}")
        for home, names in _HOMES.items():
            if name in names:
                found = getattr(importlib.import_module(f"twodelta.{home}"), name)
                return globals().setdefault(name, found)
        raise AttributeError(f"module 'twodelta' has no attribute {name!r}")

    def __dir__():
        return sorted({*globals(), *__all__})

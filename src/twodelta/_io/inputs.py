"""A call's result never replaces a file that the call reads."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from twodelta._io import is_at, is_same_file, name_of, suppressing_failures
from twodelta.errors import OptionError

_SIDE_FILES = ".shp", ".shx", ".dbf", ".prj", ".cpg"


def refuse_inputs(target: object, inputs: Iterable[Any]) -> None:
    """They are whatever the caller gave. Paths and open files count, by any name or link."""
    if not isinstance(target, str | os.PathLike) or not os.path.isfile(target):
        return
    for given in inputs:
        if isinstance(given, list | tuple):  # of runs, or else it is long and holds no file
            refuse_inputs(target, [each for each in given if isinstance(each, str | os.PathLike)])
        elif any(is_same_file(each, target) for each in _files_of(given)) or _is_open(
            target, given
        ):
            raise OptionError(
                f"Writing {os.fspath(target)} would replace {name_of(given)}, which is an input.",
                remedy="Choose another name.",
            )


def _files_of(given: object) -> list[Path]:
    """A shapefile is several, and may be given as their folder."""
    if not isinstance(given, str | os.PathLike):
        return []
    path = Path(given)
    if os.path.isdir(path):
        return [each for each in path.iterdir() if each.suffix.lower() in _SIDE_FILES]
    suffixes = _SIDE_FILES if path.suffix.lower() in _SIDE_FILES else ()
    return [path, *(path.with_suffix(each) for one in suffixes for each in (one, one.upper()))]


def _is_open(target: str | os.PathLike[str], file: Any) -> bool:
    with suppressing_failures(AttributeError, ValueError):  # it has no descriptor
        return callable(getattr(type(file), "fileno", None)) and is_at(target, file.fileno())
    return False

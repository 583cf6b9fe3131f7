"""Arguments that name files to be read. A Windows shell leaves their wildcards to the command."""

import glob
import os
import sys

import click

_SHELL_EXPANDS_THEM = sys.platform != "win32"


def _files_matching(pattern: str) -> list[str]:
    """In the order of their names.

    Only * and ? are wildcards. No name on Windows has those, whereas many have brackets.
    """
    _, path = os.path.splitdrive(pattern)  # the drive of a long path has a question mark
    if _SHELL_EXPANDS_THEM or ("*" not in path and "?" not in path):
        return [pattern]
    matches = glob.glob(pattern.replace("[", "[[]"))
    if not matches:
        raise click.ClickException(f"No file matches {pattern}.")
    return sorted(matches, key=str.lower)


def expand_all(
    _context: click.Context, _argument: click.Parameter, patterns: tuple[str, ...]
) -> tuple[str, ...]:
    """The callback of an argument that takes several files."""
    return tuple(path for pattern in patterns for path in _files_matching(pattern))


def expand_one(_context: click.Context, _argument: click.Parameter, pattern: str) -> str:
    """The callback of an argument that takes one file."""
    matches = _files_matching(pattern)
    if len(matches) > 1:
        raise click.BadParameter(f"{pattern} matches {len(matches):,} files. Give one.")
    return matches[0]

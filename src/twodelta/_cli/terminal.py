"""What commands share: pipes, messages, progress and the way that samples are selected."""

import contextlib
import io
import re
import sys
import threading
from collections.abc import Callable, Iterator
from typing import Any, TypeVar

import click
import numpy as np
from click.core import ParameterSource
from numpy.typing import NDArray

from twodelta._io import PathOrFile, progress
from twodelta._model.samples import indices

_Command = TypeVar("_Command", bound=Callable[..., Any])

_MOST_LISTED = 100_000_000

force_option = click.option("-f", "--force", is_flag=True, help="Replace an existing target.")
recover_option = click.option(
    "--recover", is_flag=True, help="Read the whole frames of a torn file."
)


def together(*options: Callable[[Any], Any]) -> Callable[[_Command], _Command]:
    """One decorator for several, which --help lists in this order."""

    def decorate(command: _Command) -> _Command:
        for option in reversed(options):
            command = option(command)
        return command

    return decorate


def options_given() -> list[click.Parameter]:
    """Those of the present command that are on the command line."""
    context = click.get_current_context()
    return [
        option
        for option in context.command.params
        if context.get_parameter_source(option.name or "") is ParameterSource.COMMANDLINE
    ]


def source_of(argument: str) -> PathOrFile:
    return sys.stdin.buffer if argument == "-" else argument


def sources_of(arguments: tuple[str, ...]) -> list[PathOrFile]:
    if arguments.count("-") > 1:
        raise click.UsageError("Standard input can be only one of the sources.")
    return list(map(source_of, arguments))


def target_of(argument: str) -> PathOrFile:
    return sys.stdout.buffer if argument == "-" else argument


def prepare_output() -> None:
    """Let any character be printed. Windows would use a code page for a pipe or a file."""
    for stream in sys.stdout, sys.stderr:
        if not isinstance(stream, io.TextIOWrapper):
            continue
        if sys.platform == "win32":
            stream.reconfigure(encoding="utf-8", newline="\n")
        stream.reconfigure(errors="backslashreplace")


def printable(text: str) -> str:
    """Text from a file on one line, with no character that a terminal would act on."""
    return "".join(each if each.isprintable() else repr(each)[1:-1] for each in text)


def say(message: str) -> None:
    # Clear the line first, in case a progress bar is on it. An older Windows console understands
    # that only once tqdm has been imported.
    start = "\r\x1b[K" if sys.stderr.isatty() and "tqdm" in sys.modules else ""
    click.echo(f"{start}twodelta: {printable(message)}", err=True)


@contextlib.contextmanager
def progress_bar() -> Iterator[None]:
    """A thread draws it, since a few bytes may keep one call to a writer busy for long."""
    finished = threading.Event()
    with progress.watching() as watched:
        thread = threading.Thread(target=_draw, args=(watched, finished), daemon=True)
        thread.start()
        try:
            yield
        finally:
            finished.set()
            thread.join(1)  # a signal during an import can leave other threads' imports stuck


def _draw(watched: progress.Progress, finished: threading.Event) -> None:
    if not sys.stderr.isatty():
        return
    from tqdm import tqdm

    # With miniters=0 the clock runs on while a few bytes turn into many plans.
    with tqdm(unit_scale=True, miniters=0, leave=False, delay=0.5) as bar:
        while not finished.wait(0.1):
            unit, how_far = watched.step
            done, total = how_far()
            if unit != bar.unit or done < bar.n:
                bar.unit, bar.n, bar.last_print_n = unit, 0, 0
            if unit == "B" and watched.samples_written:
                bar.set_postfix_str(f"{watched.samples_written():,} samples written", refresh=False)
            bar.total = total
            bar.update(done - bar.n)


def parse_selection(text: str) -> int | slice | NDArray[np.int64]:
    """An index, a slice as Python writes it, or a list of both. Raises click.BadParameter."""
    if "," not in text:
        return _parse_index_or_slice(text)
    if re.search(r",0[0-9]", text):  # as in 10,000
        raise click.BadParameter(f"Commas separate samples, so write {text!r} without them.")
    ranges = []
    for part in map(_parse_index_or_slice, text.removesuffix(",").split(",")):
        if isinstance(part, int):
            ranges.append(range(part, part + 1))
        elif part.stop is None or min(part.start or 0, part.stop) < 0:
            raise click.BadParameter(
                f"In a list such as {text!r:.60}, give each slice a START and a STOP from 0."
            )
        else:
            ranges.append(range(part.start or 0, part.stop, part.step or 1))
    if (
        any(max(abs(each.start), abs(each.stop)) > _MOST_LISTED**2 for each in ranges)
        or sum(map(len, ranges)) > _MOST_LISTED
    ):
        raise click.BadParameter(f"A list has at most {_MOST_LISTED:,} samples.")
    return np.concatenate(list(map(indices, ranges)))


def _parse_index_or_slice(text: str) -> int | slice:
    with contextlib.suppress(ValueError):
        parts = [int(part) if part.strip() else None for part in text.split(":")]
        if len(parts) == 1 and parts[0] is not None:
            return parts[0]
        if len(parts) == 2 or (len(parts) == 3 and parts[2] != 0):
            return slice(*parts)
    raise click.BadParameter(f"{text!r} is neither an index nor START:STOP:STEP.")

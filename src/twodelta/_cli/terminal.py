"""What commands share: pipes, messages, progress and the way that samples are selected."""

import contextlib
import sys
from collections.abc import Callable, Iterator
from typing import Any, TypeVar

import click

from twodelta._io import PathOrFile
from twodelta._io.location import Location

_Command = TypeVar("_Command", bound=Callable[..., Any])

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


def source_of(argument: str) -> PathOrFile:
    return sys.stdin.buffer if argument == "-" else argument


def sources_of(arguments: tuple[str, ...]) -> list[PathOrFile]:
    if arguments.count("-") > 1:
        raise click.UsageError("Standard input can be only one of the sources.")
    return list(map(source_of, arguments))


def target_of(argument: str) -> PathOrFile:
    return sys.stdout.buffer if argument == "-" else argument


def printable(text: str) -> str:
    """Text from a file on one line, with no character that a terminal would act on."""
    return "".join(each if each.isprintable() else repr(each)[1:-1] for each in text)


def say(message: str) -> None:
    # Clear the line first, in case a progress bar is on it.
    start = "\r\x1b[K" if sys.stderr.isatty() else ""
    click.echo(f"{start}twodelta: {printable(message)}", err=True)


def bar(unit: str) -> Any:
    """A tqdm that shows on a terminal, once the work has taken a while."""
    from tqdm import tqdm

    # With miniters=0 the clock runs on while a few bytes turn into many plans.
    return tqdm(unit=unit, unit_scale=True, delay=0.5, miniters=0, leave=False, disable=None)


@contextlib.contextmanager
def progress(unit: str) -> Iterator[Callable[[int, int | None], None]]:
    """Gives `report(done, total)`."""
    with bar(unit) as shown:

        def report(done: int, total: int | None) -> None:
            shown.total = total
            shown.update(done - shown.n)

        yield report


@contextlib.contextmanager
def progress_through(location: Location) -> Iterator[Callable[[], None]]:
    with progress("B") as report:
        yield lambda: report(*location.progress())


def parse_selection(text: str) -> int | slice:
    """An index, or a slice as Python writes it. Raises click.BadParameter."""
    with contextlib.suppress(ValueError):
        parts = [int(part) if part.strip() else None for part in text.split(":")]
        if len(parts) == 1 and parts[0] is not None:
            return parts[0]
        if len(parts) == 2 or (len(parts) == 3 and parts[2] != 0):
            return slice(*parts)
    raise click.BadParameter(f"{text!r} is neither an index nor START:STOP:STEP.")

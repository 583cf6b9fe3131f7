"""What a command shows: text that is safe to print, messages and progress."""

import io
import sys
from contextlib import AbstractContextManager

import click

from twodelta._io import progress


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


def progress_bar() -> AbstractContextManager[None]:
    return progress.progress_bar(sys.stderr.isatty(), delay=0.5)

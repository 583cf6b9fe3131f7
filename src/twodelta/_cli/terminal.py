"""What a command shows: text that is safe to print, messages and progress."""

import contextlib
import io
import sys
import threading
from collections.abc import Iterator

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

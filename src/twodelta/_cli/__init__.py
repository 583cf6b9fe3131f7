"""The twodelta command: its subcommands, and how each way of ending is told."""

import _thread
import contextlib
import importlib
import os
import re
import signal
import sys
import threading
import traceback
import warnings
from collections import UserDict
from collections.abc import Iterator
from typing import Any, NoReturn

import click

from twodelta import __version__, _core
from twodelta._cli import terminal
from twodelta._io import windows
from twodelta.errors import ExistsError, Explained, OptionError, TwoDeltaError

_STANDARD_OUTPUT = 1
_OPTIONS_RENAMED = {"overwrite": "force", "client": "scheduler"}
_SIGNAL_NAMES = ("SIGINT", "SIGTERM", "SIGHUP", "SIGBREAK")
_SIGNALS = [getattr(signal, name) for name in _SIGNAL_NAMES if hasattr(signal, name)]


class _Commands(UserDict[str, Any]):
    """From the module of each. Importing them all would take longer than many a command does."""

    def __getitem__(self, name: str) -> Any:
        module = importlib.import_module(f"{__name__}.{self.data[name]}")
        return getattr(module, name.replace("-", "_"))


_COMMANDS = _Commands(
    {name: name for name in ("convert", "verify", "bundle", "score", "plot", "districts")}
    | {"repair": "convert", "info": "inspecting", "get": "inspecting"}
    | {"count-distinct": "counting", "co-occurrence": "counting"}
)


@click.group(commands=_COMMANDS, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, message=f"twodelta %(version)s (SIMD: {_core.simd()})")
def twodelta() -> None:
    """Record, store, convert and score ensembles of redistricting plans.

    Data goes to standard output and messages to standard error; - is a pipe.
    """


class _Stopped(KeyboardInterrupt):
    """Ctrl-C, Ctrl-Break, SIGTERM and SIGHUP as one exception, so that the command tidies up."""

    def __init__(self, number: int) -> None:
        self.signal = signal.Signals(number)

    def __del__(self) -> None:
        """Send the signal again if the command is still at work, for then this was swallowed.

        Python drops an exception that comes inside a finalizer, and so does any module made by
        Cython, ours or not, at one moment of its import.
        """
        if signal.getsignal(self.signal) is _stop:
            threading.Timer(0.01, _thread.interrupt_main, [self.signal]).start()


def _stop(number: int, _frame: object) -> None:
    raise _Stopped(number)


@contextlib.contextmanager
def _signals_as_exceptions() -> Iterator[None]:
    """A signal that is ignored, as under nohup, stays so."""
    replaced = {}
    if threading.current_thread() is threading.main_thread():
        for number in _SIGNALS:
            if signal.getsignal(number) in (signal.SIG_DFL, signal.default_int_handler):
                replaced[number] = signal.getsignal(number)
    report = sys.unraisablehook

    def report_all_but_signals(dropped: Any) -> None:
        if not isinstance(dropped.exc_value, _Stopped):
            report(dropped)

    try:
        sys.unraisablehook = report_all_but_signals
        for number in replaced:
            signal.signal(number, _stop)
        yield
    finally:
        sys.unraisablehook = report
        for number, handler in replaced.items():
            signal.signal(number, handler)


def _flag_for(name: str, value: str) -> str | None:
    """An option of the library as the command that is being run spells it, if it has one."""
    command: click.Command = twodelta
    for word in sys.argv[1:]:
        if not isinstance(command, click.Group) or word not in command.commands:
            break
        command = command.commands[word]
    for option in command.params:
        if option.name == _OPTIONS_RENAMED.get(name, name) and isinstance(option, click.Option):
            flag = (option.secondary_opts if value == "False" else option.opts)[-1]
            # fill={'pop': None} is --fill pop=, and drop=['ids', 'names'] is --drop ids,names
            shown = re.sub(r"[][{}']|None", "", value.replace(": ", "=").replace("', '", ","))
            return flag if option.is_flag or not shown else f"{flag} {shown}"
    return None


def _say(message: object, prefix: str = "") -> None:
    if isinstance(message, Explained):
        message.spell_options(_flag_for)
    terminal.say(f"{prefix}{message}")


def _fail(message: object, status: int) -> NoReturn:
    with contextlib.suppress(OSError):  # after SIGHUP the terminal is gone
        _say(message)
    sys.exit(status)


def _drop_unwritten_output() -> None:
    """Python flushes it at exit, and would complain of a closed pipe or wait for a full one."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def main() -> None:
    """Exit statuses: 1 for bad data or a failed file, 2 for bad usage, 70 for a bug, and 128 more
    than its number for a signal."""
    terminal.prepare_output()
    warnings.showwarning = lambda message, *_, **__: _say(message, "warning: ")
    try:
        # Not click's own main, whose messages take several lines.
        with _signals_as_exceptions(), twodelta.make_context("twodelta", sys.argv[1:]) as context:
            twodelta.invoke(context)
        sys.stdout.flush()
    except click.exceptions.Exit as done:
        sys.exit(done.exit_code)
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
        sys.exit(2)
    except click.UsageError as error:
        command = error.ctx.command_path if error.ctx else "twodelta"
        _fail(f"{error.format_message()} See: {command} --help", 2)
    except click.ClickException as error:
        _fail(error.format_message(), error.exit_code)
    except BrokenPipeError:
        _drop_unwritten_output()  # the reader has what it wanted
    except KeyboardInterrupt as stop:
        if isinstance(stop, _Stopped) and stop.signal != signal.SIGINT:
            _drop_unwritten_output()
            _fail(f"stopped by {stop.signal.name}.", 128 + stop.signal)
        _fail("interrupted.", 130)
    except (TwoDeltaError, ExistsError) as error:
        _fail(error, 1)
    except (ImportError, MemoryError, IndexError, UnicodeError) as error:
        _fail(str(error) or "out of memory.", 1)
    except KeyError as error:
        _fail(error.args[0], 1)
    except OSError as error:
        if sys.platform == "win32" and windows.is_broken_pipe(error, _STANDARD_OUTPUT):
            _drop_unwritten_output()
        else:
            _fail(f"{error.filename}: {error.strerror}." if error.filename else error, 1)
    except OptionError as error:
        _fail(error, 2)
    except Exception:
        traceback.print_exc()
        _fail("internal error. This is a bug in twodelta; please report the lines above.", 70)

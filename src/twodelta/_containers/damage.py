"""What to say of a damaged stream."""

import enum
import shlex
from pathlib import Path

from twodelta._runtime.warn import warn
from twodelta.errors import FormatError, TruncatedError


class OnTear(enum.Enum):
    """What to do about a file that ends too soon."""

    REFUSE = "refuse"
    WARN = "warn"  # and read what is whole, as recover=True asks
    IGNORE = "ignore"  # it is still being written, or the warning has been given


def repair_command(name: str) -> str:
    fixed = "fixed" + (Path(name).suffix or ".ben")
    return f"twodelta repair {shlex.quote(name)} {shlex.quote(fixed)}"


class DamageReporter:
    """Makes the errors of one file's stream, and warns of a torn end only once."""

    def __init__(self, name: str, on_tear: OnTear) -> None:
        self._name, self._on_tear = name, on_tear

    def in_file(self, problem: str, offset: int, sample: int) -> FormatError:
        return self._error(problem, f"byte {offset:,}", offset, sample)

    def in_body(self, problem: str, offset: int, sample: int) -> FormatError:
        return self._error(problem, f"byte {offset:,} of its decompressed body", offset, sample)

    def _error(self, problem: str, where: str, offset: int, sample: int) -> FormatError:
        return FormatError(
            f"{self._name} is damaged at {where}, after {sample:,} whole samples: {problem}.",
            offset=offset,
            sample=sample,
            remedy=f"Save them with: {repair_command(self._name)}" if sample else None,
        )

    def torn(self, inside: str, offset: int, sample: int) -> None:
        problem = (
            f"{self._name} ends inside {inside} at byte {offset:,}, after {sample:,} whole samples."
        )
        if self._on_tear is OnTear.REFUSE:
            remedy = f"Read them with `recover=True`. To save them: {repair_command(self._name)}"
            raise TruncatedError(problem, offset=offset, sample=sample, remedy=remedy)
        if self._on_tear is OnTear.WARN:
            self._on_tear = OnTear.IGNORE
            warn(f"{problem} Only those are read.")

"""What to say of a damaged stream."""

import shlex
from pathlib import Path

from twodelta._warn import warn
from twodelta.errors import FormatError, TruncatedError


def remedy(name: str) -> str:
    fixed = "fixed" + (Path(name).suffix or ".ben")
    return f"twodelta repair {shlex.quote(name)} {shlex.quote(fixed)}"


class Damage:
    """A torn end is an error; or a warning, with `recover`; or nothing, in a growing file."""

    def __init__(self, name: str, *, is_growing: bool = False, recover: bool = False) -> None:
        self.name, self.recover, self._is_quiet = name, recover, is_growing

    def in_file(self, problem: str, offset: int, sample: int) -> FormatError:
        return self._error(problem, f"byte {offset:,}", offset, sample)

    def in_body(self, problem: str, offset: int, sample: int) -> FormatError:
        return self._error(problem, f"byte {offset:,} of its decompressed body", offset, sample)

    def _error(self, problem: str, where: str, offset: int, sample: int) -> FormatError:
        advice = f"Save them with: {remedy(self.name)}" if sample else None
        message = f"{self.name} is damaged at {where}, after {sample:,} whole samples: {problem}."
        return FormatError(message, offset=offset, sample=sample, remedy=advice)

    def torn(self, inside: str, offset: int, sample: int) -> None:
        if self._is_quiet:
            return
        message = (
            f"{self.name} ends inside {inside} at byte {offset:,}, after {sample:,} whole samples."
        )
        if not self.recover:
            advice = f"Open it with recover=True, or save them with: {remedy(self.name)}"
            raise TruncatedError(message, offset=offset, sample=sample, remedy=advice)
        self._is_quiet = True
        warn(f"{message} Only those are read.")

"""The errors and the warning that twodelta raises."""

import re
from collections.abc import Callable
from functools import cached_property

__all__ = [
    "FileInUseError",
    "FormatError",
    "PlanError",
    "TooLargeError",
    "TruncatedError",
    "TwoDeltaError",
    "TwoDeltaWarning",
]


_OPTION = re.compile(r"`([a-z_]+)=([^`]*)`")
_END_OF_SENTENCE = re.compile(r"(?<=\.) (?=[A-Z])")


class Explained(Exception):
    """A problem and a remedy, which marks each option that it advises: "Give `key='id'`."

    `advice` keeps those marks, and is what to pass on to another error.
    """

    remedy: str | None = None

    def __init__(self, *args: object, remedy: str | None = None) -> None:
        super().__init__(*args)
        self.advice = remedy
        self.spell_options(lambda name, value: f"{name}={value}")

    def spell_options(self, spell: Callable[[str, str], str | None]) -> None:
        """Word the remedy for a caller. `spell` gives None for an option that its call lacks, and
        a sentence that has one is left out."""
        kept = [
            _OPTION.sub(lambda found: spell(found[1], found[2]) or "", sentence)
            for sentence in _END_OF_SENTENCE.split(self.advice or "")
            if all(spell(name, value) for name, value in _OPTION.findall(sentence))
        ]
        self.remedy = " ".join(kept) or None

    @cached_property
    def problem(self) -> str:
        return self._wording()

    def _wording(self) -> str:
        return super().__str__()

    def __str__(self) -> str:
        return " ".join(filter(None, [self._wording(), self.remedy]))


class OptionError(Explained, ValueError):
    """The caller asked for something that cannot be done.

    Callers know it as ValueError. The command tells it from one that a bug raised.
    """


class ExistsError(Explained, FileExistsError):
    """Callers know it as FileExistsError."""

    def _wording(self) -> str:
        return f"{self.filename}: {self.strerror}." if self.filename else str(self.args[0])


class TwoDeltaError(Explained):
    """The base of twodelta's errors.

    The message is `problem`, which says what is wrong and where, and then `remedy`, which says
    what to do about it or is None.
    """


class FormatError(TwoDeltaError, ValueError):
    """Bad bytes, unknown or ambiguous content, or a bad graph.

    `offset` is the byte and `sample` the first sample affected, or None where neither applies.
    """

    offset: int | None
    sample: int | None

    def __init__(
        self,
        message: str,
        *,
        offset: int | None = None,
        sample: int | None = None,
        remedy: str | None = None,
    ) -> None:
        super().__init__(message, remedy=remedy)
        self.offset = offset
        self.sample = sample


class TruncatedError(FormatError):
    """The input ends too soon."""


class PlanError(TwoDeltaError, ValueError):
    """A plan that cannot be stored."""


class FileInUseError(TwoDeltaError, OSError):
    """Another writer holds the file."""


class TooLargeError(TwoDeltaError, MemoryError):
    """The result would not fit in memory."""

    def __reduce__(self) -> tuple[object, ...]:
        # Without this, the pickler that Dask installs calls MemoryError.__new__, which refuses.
        return type(self), self.args, vars(self)


class TwoDeltaWarning(Explained, UserWarning):
    """The call went through and its result is right, but there is something to know of it."""

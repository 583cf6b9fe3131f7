"""The errors and the warning that twodelta raises."""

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


class TwoDeltaError(Exception):
    """The base of twodelta's errors.

    The message is `problem`, which says what is wrong and where, and then `remedy`, which says
    what to do about it or is None.
    """

    remedy: str | None = None

    def __init__(self, *args: object, remedy: str | None = None) -> None:
        super().__init__(*args)
        self.remedy = remedy

    @cached_property
    def problem(self) -> str:
        return super().__str__()

    def __str__(self) -> str:
        problem = super().__str__()
        return f"{problem} {self.remedy}" if self.remedy else problem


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


class TwoDeltaWarning(UserWarning):
    """The call went through, but its result may not be what was meant."""

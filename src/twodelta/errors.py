"""The errors and the warning that twodelta raises."""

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
    """The base of twodelta's errors."""


class FormatError(TwoDeltaError, ValueError):
    """Bad bytes, unknown or ambiguous content, or a bad graph.

    `offset` is the byte and `sample` the first sample affected, or None where neither applies.
    """

    def __init__(
        self, message: str, *, offset: int | None = None, sample: int | None = None
    ) -> None:
        super().__init__(message)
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


class TwoDeltaWarning(UserWarning):
    """The call went through, but its result may not be what was meant."""

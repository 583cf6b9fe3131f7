"""Checks of the options that callers give."""

import functools
import inspect
import numbers
from collections.abc import Callable, Iterable, Mapping
from typing import ParamSpec, TypeVar

from twodelta.errors import Explained, OptionError

P = ParamSpec("P")
T = TypeVar("T")


def advising_own_options(function: Callable[P, T]) -> Callable[P, T]:
    """For a public call, so that its errors advise no option that it lacks."""

    @functools.wraps(function)
    def call(*args: P.args, **kwargs: P.kwargs) -> T:
        try:
            return function(*args, **kwargs)
        except Explained as error:
            own = inspect.signature(function).parameters
            error.spell_options(lambda name, value: f"{name}={value}" if name in own else None)
            raise

    return call


def integer_within(name: str, value: object, low: int, high: int) -> int:
    if not isinstance(value, numbers.Integral) or not low <= int(value) <= high:
        raise OptionError(f"{name} must be an integer from {low} to {high:,}, not {value!r}.")
    return int(value)


def as_mapping(option: str, value: object) -> Mapping[str, object]:
    """None stands for an empty one."""
    if value is None:
        return {}
    if not isinstance(value, Mapping):
        raise TypeError(f"{option} is a mapping from names, not {type(value).__name__}.")
    return value


def one_of(choices: Iterable[str]) -> str:
    """The choices as a message lists them: a, b or c."""
    *others, last = choices
    return f"{', '.join(others)} or {last}" if others else last

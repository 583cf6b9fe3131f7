"""Every public name, argument and flag is kept for good, so adding one has to be deliberate.

A call that gains an option gets a second line, and keeps its first. Run this file to print
the present surface.
"""

import dataclasses
import importlib
import inspect
import pkgutil
import re
import subprocess
import sys
import typing
from pathlib import Path

import pytest

import twodelta
from twodelta import _cli

MODULES = ["bzip2", "errors", "gerrychain", "integers", "plots", "scores"]
PROTOCOLS = "array bool call contains enter getitem iter len next"


def parameters(function):
    signature = inspect.signature(function)
    shown = []
    for each in signature.parameters.values():
        if typing.get_origin(each.annotation) is typing.Unpack:
            names = sorted(typing.get_args(each.annotation)[0].__annotations__)
            shown += [inspect.Parameter(name, each.KEYWORD_ONLY, default=None) for name in names]
        elif not each.name.startswith("_") and each.name != "self":
            shown.append(each.replace(annotation=each.empty))
    return str(inspect.Signature(shown))


def members(name, cls):
    ours = [base for base in cls.__mro__ if base.__module__.startswith("twodelta")]
    if issubclass(cls, BaseException):
        yield f"{name} is a {', '.join(base.__name__ for base in cls.__bases__)}"
    if any("__init__" in vars(base) for base in ours):
        yield name + parameters(cls.__init__)
    fields = (
        {each.name for each in dataclasses.fields(cls)} if dataclasses.is_dataclass(cls) else []
    )
    for member in sorted({*fields, *(member for base in ours for member in vars(base))}):
        value = getattr(cls, member, None)
        if not member.startswith("_"):
            yield f"{name}.{member}{parameters(value) if callable(value) else ''}"
        elif member.strip("_") in PROTOCOLS.split() and member.endswith("__") and value:
            yield f"{name}.{member}"


def commands(name, command):
    for each in command.params:
        yield f"$ {name} {' '.join(each.opts + each.secondary_opts)}"
    for word, inner in sorted(getattr(command, "commands", {}).items()):
        yield from commands(f"{name} {word}", inner)


def surface():
    for module in [twodelta, *(importlib.import_module(f"twodelta.{name}") for name in MODULES)]:
        for attribute in sorted(module.__all__):
            name, value = f"{module.__name__}.{attribute}", getattr(module, attribute)
            if inspect.isclass(value):
                yield name
                yield from members(name, value)
            else:
                yield name + (parameters(value) if callable(value) else "")
    yield from commands("twodelta", _cli.twodelta)


def is_kept(pinned, present):
    """Whether `present` is the pinned line, or that call with more keyword options."""
    if pinned == present:
        return True
    if not pinned.endswith(")") or not present.endswith(")"):
        return False
    (old_start, old_options), (start, options) = split_call(pinned), split_call(present)
    are_optional = all("=" in option for option in options - old_options)
    return start == old_start and old_options <= options and are_optional


def split_call(line):
    """What comes before the keyword-only options, and those, whose order means nothing."""
    start, *rest = re.split(r"(?:, )?\*, ", line.removesuffix(")"), maxsplit=1)
    return start, set(rest[0].split(", ") if rest else ())


@pytest.mark.parametrize(
    ("pinned", "present", "expected"),
    [
        ("f(a, *, b=1)", "f(a, *, b=1, c=None)", True),
        ("f(a, *, c=1)", "f(a, *, b=None, c=1)", True),
        ("f(a)", "f(a, *, c=None)", True),
        ("f(a)", "f(a, c=None)", False),
        ("f(a, *, b=1)", "f(a, *, b=1, c)", False),
        ("f(a, *, b=1)", "f(a, *, b=12)", False),
        ("f(a, *, b=1)", "f(a)", False),
    ],
)
def test_only_new_keyword_options_leave_a_call_as_it_was(pinned, present, expected):
    assert is_kept(pinned, present) == expected


def test_the_surface_is_the_pinned_one():
    pytest.importorskip("gerrychain")
    pytest.importorskip("matplotlib")
    pinned = Path(__file__).with_name("public_surface.txt").read_text().splitlines()
    present = list(surface())
    assert [line for line in present if line not in pinned] == []
    assert [line for line in pinned if not any(is_kept(line, each) for each in present)] == []


def test_no_other_module_is_public():
    names = [each.name for each in pkgutil.iter_modules(twodelta.__path__)]
    assert [name for name in names if not name.startswith("_")] == MODULES


def test_importing_loads_numpy_and_nothing_else_from_outside():
    code = "import sys; old = set(sys.modules); import twodelta; print(*set(sys.modules) - old)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    packages = {name.partition(".")[0] for name in loaded} - sys.stdlib_module_names
    assert {name for name in packages if "cython" not in name} == {"numpy", "twodelta"}


if __name__ == "__main__":
    print(*surface(), sep="\n")

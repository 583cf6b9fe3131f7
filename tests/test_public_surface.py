"""The public names, arguments and flags, pinned so that a change to them is deliberate.

Run this file to print the present surface.
"""

import dataclasses
import importlib
import inspect
import pkgutil
import subprocess
import sys
from pathlib import Path

import pytest

import twodelta
from twodelta import _cli

MODULES = ["bzip2", "errors", "gerrychain", "integers", "plots", "scores"]
PROTOCOLS = "array bool call contains enter getitem iter len next"


def parameters(function):
    shown = [
        each.replace(annotation=each.empty)
        for each in inspect.signature(function).parameters.values()
        if not each.name.startswith("_") and each.name != "self"
    ]
    return str(inspect.Signature(shown))


def members(name, cls):
    ours = [base for base in cls.__mro__ if base.__module__.startswith("twodelta")]
    if issubclass(cls, BaseException):
        bases = [base.__name__ for base in cls.__bases__ if base.__name__ != "Explained"]
        yield f"{name} is a {', '.join(bases) or 'Exception'}"
    if any("__init__" in vars(base) for base in ours):
        yield name + parameters(cls.__init__)
    fields = (
        {each.name for each in dataclasses.fields(cls)} if dataclasses.is_dataclass(cls) else []
    )
    for member in sorted({*fields, *(member for base in ours for member in vars(base))}):
        value = getattr(cls, member, None)
        if not member.startswith("_") and member != "spell_options":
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


def test_the_surface_is_the_pinned_one():
    pytest.importorskip("gerrychain")
    pytest.importorskip("matplotlib")
    pinned = Path(__file__).with_name("public_surface.txt").read_text().splitlines()
    assert list(surface()) == pinned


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

"""The API reference is made from the docstrings."""

import pkgutil

import pytest
from test_public_surface import surface


def test_every_public_function_class_and_method_has_a_docstring():
    pytest.importorskip("gerrychain")
    pytest.importorskip("matplotlib")
    names = {line.partition("(")[0] for line in surface() if "(" in line}
    found = {name: pkgutil.resolve_name(name) for name in names}
    # A dataclass without one is given its signature.
    assert [
        name
        for name, each in found.items()
        if not each.__doc__ or each.__doc__.startswith(f"{each.__name__}(")
    ] == []

"""What a forked child needs, since the parent's other threads are gone but their locks are not."""

import functools
import importlib
import os
import sys
from collections.abc import Callable
from typing import TYPE_CHECKING


def at_fork(**hooks: Callable[[], object]) -> None:
    """As `os.register_at_fork`, which Windows has no need of."""
    if sys.platform != "win32":
        os.register_at_fork(**hooks)


if TYPE_CHECKING:
    from functools import cached_property as cached_property
else:

    class cached_property(functools.cached_property):
        """Without the lock that Python 3.11 holds meanwhile, for all the objects of a class."""

        def __get__(self, instance, owner=None):
            if instance is None:
                return self
            return vars(instance).setdefault(self.attrname, self.func(instance))


def _finish_importing() -> None:
    """Most modules load at first use, and a child would wait for ever for a thread doing that."""
    for name in list(sys.modules):
        if name.startswith("twodelta."):
            importlib.import_module(name)


at_fork(before=_finish_importing)

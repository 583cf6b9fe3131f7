"""Child processes that cannot outlive their test."""

import contextlib
import subprocess


@contextlib.contextmanager
def started(command, **options):
    """Like `with Popen(...)`, but that waits for the child, for ever if the test has failed."""
    with subprocess.Popen(command, **options) as child:
        try:
            yield child
        finally:
            child.kill()

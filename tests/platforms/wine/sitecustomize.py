"""Where Wine is unlike Windows, in ways that are of no concern to twodelta."""

import errno
import os
import time


def refuse_symlink(*_, **__):
    raise PermissionError(errno.EPERM, "Wine makes no symbolic links")


# Wine reports success and makes nothing. Windows refuses, unless the user has the right.
os.symlink = refuse_symlink

# Windows' clock ticks 64 times a second. Dask waits until it reads the same time five times in a
# row, which under Wine would be for ever.
fine_time = time.time
time.time = lambda: int(fine_time() * 64) / 64

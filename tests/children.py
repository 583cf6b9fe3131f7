"""Child processes that cannot outlive their test, and can be interrupted as a user would."""

import contextlib
import signal
import subprocess
import sys

# Windows sends Ctrl-C to all who share a console, and only from one of them.
CTRL_C_ON_WINDOWS = """
import ctypes, signal, sys
kernel32 = ctypes.windll.kernel32
kernel32.FreeConsole()
assert kernel32.AttachConsole(int(sys.argv[1]))
assert kernel32.SetConsoleCtrlHandler(None, True)
assert kernel32.GenerateConsoleCtrlEvent(int(signal.CTRL_C_EVENT), 0)
"""


@contextlib.contextmanager
def started(command, **options):
    """Like `with Popen(...)`, but that waits for the child, for ever if the test has failed."""
    if sys.platform == "win32":
        options["creationflags"] = subprocess.CREATE_NO_WINDOW  # so, a console of its own
    with subprocess.Popen(command, **options) as child:
        try:
            yield child
        finally:
            child.kill()


def press_ctrl_c(child):
    if sys.platform == "win32":
        command = [sys.executable, "-c", CTRL_C_ON_WINDOWS, str(child.pid)]
        subprocess.run(command, creationflags=subprocess.DETACHED_PROCESS, check=True)
    else:
        child.send_signal(signal.SIGINT)

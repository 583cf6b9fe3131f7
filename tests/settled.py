"""A plugin (-p settled) by which a run with the extras leaves out what they cannot change.

A run without them notes each test that is settled: it passed, looked for no module that is missing,
and started no process, which might have. Python remembers only the imports that succeed, so each
search for a missing module is seen, whatever ran before.
"""

import sys
from pathlib import Path

import pytest

STARTS_A_PROCESS = {"subprocess.Popen", "os.fork", "os.posix_spawn", "os.system"}


def pytest_addoption(parser):
    parser.addoption("--note-settled", type=Path, help="list the settled tests in this file")
    parser.addoption("--skip-settled", type=Path, help="leave out the tests that this file lists")


def pytest_configure(config):
    if path := config.option.note_settled:
        if not hasattr(config, "workerinput"):  # so, before xdist starts its workers
            path.write_text("")
        config.pluginmanager.register(Witness(path))


def pytest_collection_modifyitems(config, items):
    if path := config.option.skip_settled:
        settled = set(path.read_text(encoding="utf-8").splitlines())
        config.hook.pytest_deselected(items=[item for item in items if item.nodeid in settled])
        items[:] = [item for item in items if item.nodeid not in settled]


class Witness:
    def __init__(self, path):
        self.path = path
        self.is_settled = False
        sys.addaudithook(self.audit)

    def audit(self, event, _):
        if event in STARTS_A_PROCESS:
            self.is_settled = False

    def find_spec(self, *_):
        """As the last finder, it is asked only for what the others lack."""
        self.is_settled = False

    def pytest_runtest_logreport(self, report):
        self.is_settled &= report.passed

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_protocol(self, item):
        self.is_settled = True
        sys.meta_path.append(self)
        try:
            result = yield
        finally:
            sys.meta_path.remove(self)
        if self.is_settled:
            with self.path.open("a", encoding="utf-8") as file:
                file.write(f"{item.nodeid}\n")
        return result

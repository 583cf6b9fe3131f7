import json
import runpy
import sys
import warnings
from pathlib import Path
from types import SimpleNamespace

import pytest
from routes.board import graph


@pytest.fixture(autouse=True)
def _in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("graph.json").write_text(json.dumps(graph()))


@pytest.fixture
def command(monkeypatch, capsys):
    """Runs the command in this process, with these arguments parted by spaces."""

    def command(arguments):
        monkeypatch.setattr(sys, "argv", ["twodelta", *arguments.split()])
        status = 0
        with warnings.catch_warnings(action="always"):
            try:
                runpy.run_module("twodelta", run_name="__main__")
            except SystemExit as done:
                status = done.code or 0
        out, err = capsys.readouterr()
        return SimpleNamespace(status=status, out=out, err=" ".join(err.split()))

    return command

import io
import sys
import warnings
from types import SimpleNamespace

import pytest

from twodelta import _cli


@pytest.fixture
def run(tmp_path, monkeypatch, capsysbinary):
    """Runs the command in this process, in `tmp_path`."""
    monkeypatch.chdir(tmp_path)

    def command(*arguments, stdin=b""):
        monkeypatch.setattr(sys, "argv", ["twodelta", *map(str, arguments)])
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BufferedReader(io.BytesIO(stdin))))
        status = 0
        with warnings.catch_warnings(action="always"):
            try:
                _cli.main()
            except SystemExit as done:
                status = done.code
        out, err = capsysbinary.readouterr()
        return SimpleNamespace(status=status, out=out, err=err.decode())

    return command

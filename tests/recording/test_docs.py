import re
from pathlib import Path

import pytest

PAGE = Path(__file__).parents[2] / "docs" / "gerrychain.md"


@pytest.mark.filterwarnings("error::twodelta.TwoDeltaWarning")
def test_the_examples_run_and_their_assertions_hold(tmp_path, monkeypatch):
    pytest.importorskip("gerrychain")
    monkeypatch.chdir(tmp_path)
    blocks = re.findall(r"```python\n(.*?)```", PAGE.read_text(encoding="utf-8"), re.DOTALL)
    exec("\n".join(blocks), names := {})
    assert len(names["thinned"]) == 8

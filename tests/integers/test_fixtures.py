import runpy
from pathlib import Path

import pytest
from integers import oracle
from numpy.testing import assert_array_equal

from twodelta import integers
from twodelta.errors import FormatError

FOLDER = Path(__file__).parents[2] / "fixtures" / "v1" / "integers"
MADE = runpy.run_path(str(FOLDER / "make.py"))


@pytest.mark.parametrize("name", MADE["GOOD"])
def test_stored_columns_still_decode(level, name):
    values, method = MADE["GOOD"][name]
    data = (FOLDER / name).read_bytes()
    assert_array_equal(integers.decode(data), values, strict=True)
    assert integers.encode(values, method=method) == data
    assert method == "auto" or oracle.encode(values, method) == data


@pytest.mark.parametrize("name", MADE["REFUSED"])
def test_bad_columns_are_still_refused(name):
    with pytest.raises(FormatError, match=MADE["REFUSED"][name][1]):
        integers.decode((FOLDER / name).read_bytes())

import gzip
import io

import numpy as np
import pytest
from chains import chain

import twodelta
from twodelta import FormatError, TruncatedError, TwoDeltaWarning
from twodelta._formats import spool

PLANS = chain()


def saved(array):
    np.save(file := io.BytesIO(), array)
    return file.getvalue()


def claiming(shape, fortran_order=False):
    header = {"descr": "<i8", "fortran_order": fortran_order, "shape": shape}
    np.lib.format.write_array_header_1_0(file := io.BytesIO(), header)
    return file.getvalue() + bytes(64)


@pytest.mark.parametrize("dtype", ["u1", "<u2", ">u2", "i4", ">i8", "f4"])
@pytest.mark.parametrize("order", "CF")
def test_what_numpy_saves_is_read(load, monkeypatch, dtype, order):
    monkeypatch.setattr(spool, "_BAND_LABELS", 7000)
    assert load(saved(PLANS.astype(dtype, order=order))) == PLANS.tolist()


@pytest.mark.filterwarnings("ignore:.*holds no plans")
def test_an_empty_array_keeps_its_width(tmp_path):
    twodelta.save(tmp_path / "a.npy", PLANS[:0])
    assert twodelta.load(tmp_path / "a.npy").shape == np.load(tmp_path / "a.npy").shape == (0, 150)


def test_one_dimension_is_one_plan(load):
    assert load(gzip.compress(saved(np.array([3, 4])))) == [[3, 4]]


@pytest.mark.parametrize("form", [np.asarray, iter])
def test_the_bytes_are_those_of_numpy(tmp_path, form):
    twodelta.save(tmp_path / "a.npy", form(PLANS))
    assert (tmp_path / "a.npy").read_bytes() == saved(PLANS)


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (saved(np.array([[1, None]])), "array of object"),
        (saved(np.zeros((2, 2, 2))), r"shape \(2, 2, 2\)"),
        (saved(np.array([[1, 2], [3, -4]])), "plan 1, node 1 has label -4"),
        (saved(np.zeros((3, 0))), "3 plans of 0 nodes"),
        (saved(PLANS) * 2, "Other bytes follow"),
        (saved(PLANS)[:40], "no .npy header"),
        (saved(PLANS).replace(b"}", b"("), "no .npy header"),
        (b"\x93NUMPY\x02\x00\xff\xff\xff\xff", "no .npy header"),
        (claiming((2, 1 << 40)), "2\\^27"),
        (claiming((1 << 40, 2), True), "2\\^27"),
        (claiming((1 << 60, 1 << 27)), "ends before"),
        (claiming((1 << 27, 1 << 27), True), "ends before"),
        (claiming((-1, 2)), "shape"),
    ],
    ids=range(13),
)
def test_a_bad_array_is_refused(load, data, message):
    with pytest.raises(FormatError, match=message):
        load(data)


def test_a_torn_array_can_be_recovered(load):
    with pytest.raises(TruncatedError):
        load(saved(PLANS)[:-1])
    with pytest.warns(TwoDeltaWarning, match="299 whole"):
        assert load(saved(PLANS)[:-1], recover=True) == PLANS[:-1].tolist()

"""A .zip: whatever is changed in it, it is refused or gives the plan that was zipped."""

import contextlib
import io
import warnings
import zipfile

import twodelta

METHODS = zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED, zipfile.ZIP_BZIP2, zipfile.ZIP_LZMA


def check(data: bytes) -> None:
    with warnings.catch_warnings(action="ignore"), contextlib.suppress(twodelta.FormatError):
        plans = twodelta.load(io.BytesIO(b"PK\3\4" + data[4:]))
        assert plans.tolist() in ([[1, 1, 2]], [])  # the checksum of an empty file is easily hit


def zipped(method: int, *, is_zip64: bool) -> bytes:
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        archive.writestr(zipfile.ZipInfo("folder/README"), "")
        entry = zipfile.ZipInfo("folder/é.csv")
        entry.compress_type = method
        with archive.open(entry, "w", force_zip64=is_zip64) as member:
            member.write(b"GEOID,CD\na,1\nb,1\nc,2\n")
    return file.getvalue()


def seeds() -> list[bytes]:
    return [zipped(method, is_zip64=each) for method in METHODS for each in (False, True)]

"""NumPy's .npy: a row for each sample, or one plan."""

import io
import math
import tokenize
from collections.abc import Iterator
from typing import IO, Any

import numpy as np
from numpy.lib import format as npy_format

from twodelta._core import MAX_NODES
from twodelta._formats.content import Content
from twodelta._formats.ensemble import Ensemble
from twodelta._formats.findings import Findings
from twodelta._formats.spool import Transposed, complete
from twodelta._frames.batches import PlanBatch
from twodelta._frames.labels import to_labels
from twodelta._frames.memory import Labels, rows_per_batch
from twodelta._io.compression import as_file
from twodelta.errors import FormatError, PlanError, TruncatedError

_MAGIC = b"\x93NUMPY"
_MAX_HEADER_BYTES = 1 << 14
_PIECE_BYTES = 1 << 22


def recognises(content: Content) -> bool:
    return content.start(len(_MAGIC)) == _MAGIC


def _header(content: Content) -> tuple[tuple[int, ...], bool, np.dtype[Any], int]:
    """The shape, whether it is in Fortran order, the dtype, and where the values start."""
    head = io.BytesIO(content.start(_MAX_HEADER_BYTES))
    try:
        major, _ = npy_format.read_magic(head)
        read = npy_format.read_array_header_1_0 if major == 1 else npy_format.read_array_header_2_0
        shape, is_fortran, dtype = read(head)
    except (ValueError, TypeError, SyntaxError, RecursionError, tokenize.TokenError) as error:
        raise FormatError(f"{content.name} has no .npy header: {error!s:.100}.") from None
    if dtype.kind not in "iuf" or len(shape) not in (1, 2) or min(shape) < 0:
        raise FormatError(
            f"{content.name} holds an array of {dtype!s:.40} with shape {shape!s:.60}. "
            "Plans are whole numbers, with shape (samples, nodes)."
        )
    return tuple(map(int, shape)), is_fortran and len(shape) == 2, dtype, head.tell()


def read(content: Content, findings: Findings) -> Iterator[PlanBatch]:
    shape, is_fortran, dtype, start = _header(content)
    n_samples, n_nodes = shape if len(shape) == 2 else (1, shape[0])
    is_too_long_to_turn = is_fortran and n_samples > MAX_NODES
    if is_too_long_to_turn or (n_samples and not 0 < n_nodes <= MAX_NODES):
        raise FormatError(
            f"{content.name} claims {n_samples:,} plans of {n_nodes:,} nodes. A plan has 1 to 2^27 "
            "nodes, and an array in Fortran order has at most that many plans."
        )
    size = None if content.compression else content.location.size
    if size == start + math.prod(shape) * dtype.itemsize:
        findings.stated_samples = n_samples
    findings.stated_nodes = min(n_nodes, MAX_NODES)
    file = as_file(content.chunks())
    file.read(start)
    if is_fortran and n_samples:
        rows = iter(Transposed(_rows(file, content.name, dtype, n_nodes, n_samples)))
    else:
        rows = _rows(file, content.name, dtype, n_samples, n_nodes)
    return map(PlanBatch.of, rows)


def _rows(
    file: IO[bytes], name: str, dtype: np.dtype[Any], n_rows: int, width: int
) -> Iterator[Labels]:
    size, row_bytes = rows_per_batch(width), width * dtype.itemsize
    for first in range(0, n_rows, size):
        # In pieces, since the header may claim far more than there is.
        wanted = min(size, n_rows - first) * row_bytes
        sizes = (min(_PIECE_BYTES, wanted - at) for at in range(0, wanted, _PIECE_BYTES))
        data = b"".join(map(file.read, sizes))
        n = len(data) // row_bytes
        if n:
            try:
                yield to_labels(np.frombuffer(data, dtype, n * width).reshape(n, width), 2, first)
            except PlanError as error:
                raise FormatError(f"{name} does not hold plans. {error.problem}") from None
        if len(data) < wanted:
            raise TruncatedError(f"{name} ends before the {n_rows:,} rows that its header claims.")
    if file.read(1):
        raise FormatError(
            f"Other bytes follow the array in {name}.", remedy="Save one array to a file."
        )


def write(file: IO[bytes], plans: Ensemble) -> None:
    plans, n_samples = complete(plans)
    shape = n_samples, plans.n_nodes
    npy_format.write_array_header_1_0(
        file, {"descr": "<u2", "fortran_order": False, "shape": shape}
    )
    for rows in plans.rows():
        file.write(rows.data.cast("B"))

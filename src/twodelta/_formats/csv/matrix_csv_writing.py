"""A matrix of labels as CSV, with a row for each node, which is how redist has it."""

from collections.abc import Iterator
from typing import IO

from twodelta._formats import lines
from twodelta._formats.csv.cells import cell_for
from twodelta._formats.ensemble import Ensemble
from twodelta._formats.transposing import Transposed
from twodelta._frames.memory import Labels
from twodelta._store.settings import WriterSettings
from twodelta.errors import FormatError

_MAX_REDIST_PLANS = 6_000_000  # whose names fit in the longest line that is read
_NAMES_AT_ONCE = 1 << 16


def _rows_up_to_the_limit(plans: Ensemble) -> Iterator[Labels]:
    n_rows = 0
    for rows in plans.rows():
        n_rows += len(rows)
        if n_rows > _MAX_REDIST_PLANS:
            raise FormatError(
                f"A redist CSV has room for {_MAX_REDIST_PLANS:,} plans, and there are more in "
                f"{plans.name}.",
                remedy="Thin them with `select=`, or write an .npy.",
            )
        yield rows


def write(file: IO[bytes], plans: Ensemble, settings: WriterSettings) -> None:
    """As R's write.csv writes a matrix, with the nodes' ids for row names if they have any."""
    turned = Transposed(_rows_up_to_the_limit(plans))
    node_ids = plans.header.meaningful_ids
    file.write(b'""' if node_ids is None else b'"node_id"')
    for start in range(0, turned.n_rows, _NAMES_AT_ONCE):
        numbers = range(start + 1, min(start + _NAMES_AT_ONCE, turned.n_rows) + 1)
        file.write(b"".join(b',"V%d"' % number for number in numbers))
    file.write(b"\n")
    if node_ids is None:
        lines.write(file, turned, b'"N",L\n')
        return
    names = (cell_for(id_).encode() for id_ in node_ids)
    for text in lines.texts_of(turned, b"N,L\n"):
        numbered = bytes(text).splitlines(keepends=True)
        file.write(b"".join(next(names) + line[line.index(b",") :] for line in numbered))

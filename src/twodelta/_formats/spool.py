"""Blocks set aside, for work that needs to know their number or to go backwards."""

import io
import pickle
import tempfile
import weakref
from collections.abc import Iterable, Iterator

from twodelta._api.reader import Reader
from twodelta._api.writer import Writer
from twodelta._formats.ensemble import Block, Ensemble
from twodelta._frames.memory import empty_plans

IN_MEMORY_BYTES = 1 << 24


class Spool:
    """Each block is a small BEN stream in a private temporary file."""

    def __init__(self, blocks: Iterable[Block]) -> None:
        self._file = tempfile.SpooledTemporaryFile(IN_MEMORY_BYTES)  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        self._offsets: list[int] = []
        self.n_samples = 0
        for block in blocks:
            with Writer(encoded := io.BytesIO()) as writer:
                writer._write_rows(block.rows)
            self._offsets.append(self._file.tell())
            record = encoded.getvalue(), block.rows.shape, block.counts, dict(block.columns)
            pickle.dump(record, self._file)
            self.n_samples += block.n_samples

    def _block_at(self, offset: int) -> Block:
        self._file.seek(offset)
        encoded, shape, counts, columns = pickle.load(self._file)
        Reader(io.BytesIO(encoded))._cursor().read(rows := empty_plans(*shape))
        return Block(rows, counts, columns)

    def __iter__(self) -> Iterator[Block]:
        return map(self._block_at, self._offsets)

    def __reversed__(self) -> Iterator[Block]:
        return map(self._block_at, reversed(self._offsets))


def counted(plans: Ensemble) -> int:
    """The number of samples. Where only reading them tells, they are set aside meanwhile."""
    if plans.count is None:
        spool = Spool(plans.blocks)
        plans.pass_through(lambda _: iter(spool))
        plans.count = lambda: spool.n_samples
    return plans.count()

"""pcompress chains, which have no magic, header or checksum of their own."""

from collections.abc import Iterator
from typing import IO

import numpy as np

from twodelta._formats.content import HEAD_BYTES, Content
from twodelta._formats.ensemble import Ensemble
from twodelta._formats.findings import Findings
from twodelta._formats.pcompress_words import (
    MAX_LABEL,
    MAX_NODES,
    PcompressDecoder,
    PcompressEncoder,
)
from twodelta._frames.batches import PlanBatch
from twodelta._frames.memory import empty_plans, rows_per_batch
from twodelta._io import compression
from twodelta.errors import FormatError, PlanError, TruncatedError

SUFFIXES = ".chain", ".pcompress"


def recognises(content: Content) -> bool:
    """By suffix; or, inside xz, by a first step that lists every node."""
    if content.suffix in SUFFIXES:
        return True
    if content.compression != compression.XZ:
        return False
    decoder = PcompressDecoder()
    decoder.feed(content.start(HEAD_BYTES))
    return decoder.n_nodes > 1


def read(content: Content, findings: Findings) -> Iterator[PlanBatch]:
    decoder, sample = PcompressDecoder(), 0
    where = " of its decompressed content" if content.compression else ""
    for chunk in content.chunks():
        decoder.feed(chunk)
        while decoder.n_nodes:
            size = rows_per_batch(decoder.n_nodes)
            rows, counts = empty_plans(size, decoder.n_nodes), np.empty(size, np.int64)
            n_read = decoder.read(rows, counts)
            if n_read:
                batch = PlanBatch(rows[:n_read], counts[:n_read])
                sample += batch.n_samples
                yield batch
            if n_read < size:
                break
        if decoder.problem:
            raise FormatError(
                f"{content.name} is damaged or is not pcompress: at byte {decoder.offset:,}{where}"
                f", after {sample:,} whole samples, {decoder.problem}.",
                offset=decoder.offset,
                sample=sample,
            )
    if decoder.inside_step:
        raise TruncatedError(
            f"{content.name} ends inside the step at byte {decoder.step_offset:,}{where}.",
            offset=decoder.step_offset,
        )


def write(file: IO[bytes], plans: Ensemble) -> None:
    encoder = None
    for rows in plans.rows():
        n_nodes, highest = rows.shape[1], int(rows.max())
        if n_nodes > MAX_NODES or highest > MAX_LABEL:
            raise PlanError(
                f"pcompress has room for {MAX_NODES:,} nodes and labels up to {MAX_LABEL}, but "
                f"there are {n_nodes:,} nodes and a label {highest} in {plans.name}."
            )
        encoder = encoder or PcompressEncoder(n_nodes)
        file.write(encoder.encode(rows))

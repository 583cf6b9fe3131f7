"""Decoding blocks on other threads, ahead of whoever takes their frames."""

import itertools
import os
import queue
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from typing import TypeAlias

from twodelta._core import Frames

# Gives the same batches each time.
Decode: TypeAlias = Callable[[], Iterator[Frames]]

_AHEAD_BYTES = 1 << 24  # for each block; whoever takes them decodes the rest of a larger one


class _BlockAhead:
    """No thread ever waits for the taker, so one that is dropped half way holds nothing up."""

    def __init__(self, decode: Decode, process: int) -> None:
        self._decode, self._process = decode, process
        self._rest: Iterator[Frames] = iter(())
        self._ready: queue.SimpleQueue[Frames | BaseException | None] = queue.SimpleQueue()
        self.is_wanted = True

    def work(self) -> None:
        n_bytes = 0
        try:
            self._rest = self._decode()
            for batch in self._rest:
                self._ready.put(batch)
                n_bytes += batch.n_bytes
                if n_bytes > _AHEAD_BYTES or not self.is_wanted:
                    break
        except BaseException as error:
            self._ready.put(error)
        self._ready.put(None)

    def __iter__(self) -> Iterator[Frames]:
        n_taken = 0
        while os.getpid() == self._process:
            time.sleep(0)  # a thread that has finished a batch needs the GIL to begin its next
            ready = self._ready.get()
            if isinstance(ready, BaseException):
                raise ready
            if ready is None:
                yield from self._rest
                return
            yield ready
            n_taken += 1
        # A forked child has none of the threads, and cannot tell how far they had got.
        yield from itertools.islice(self._decode(), n_taken, None)


def read_ahead(blocks: Iterable[Decode], threads: int) -> Iterator[Frames]:
    from concurrent.futures import ThreadPoolExecutor

    pool, process = ThreadPoolExecutor(threads, "twodelta-decoder"), os.getpid()
    ahead: deque[_BlockAhead] = deque()
    try:
        for decode in blocks:
            ahead.append(_BlockAhead(decode, process))
            if os.getpid() == process:
                pool.submit(ahead[-1].work)
            if len(ahead) >= 2 * threads:
                yield from ahead[0]
                ahead.popleft()
        while ahead:
            yield from ahead[0]
            ahead.popleft()
    finally:
        for block in ahead:
            block.is_wanted = False
        if os.getpid() == process:
            pool.shutdown(wait=False, cancel_futures=True)

"""Frames to a file's bytes.

This is compiled for safety, not speed: Python runs signal handlers only between bytecodes, so
Ctrl-C cannot fall between a write and the note that it was done. A later `put` then takes up
exactly where an interrupted one stopped.
"""

import _thread
import errno
import os

from twodelta._crc32c import crc32c
from twodelta._io import xz

cdef enum:
    SLICE_BYTES = 65536  # compressed between looks at whether the job is still wanted


cdef class Outlet:
    """Bytes on their way to a file, with the CRC32C of them all if a starting `crc` is given.

    To continue a stream, give the CRC of all but its last two bytes, and those as `tail`.
    """

    cdef public object file
    cdef object crc
    cdef bytes unsent, tail

    def __init__(self, file, crc=None, bytes tail=b""):
        self.file, self.crc, self.tail, self.unsent = file, crc, tail, b""

    @property
    def checksum(self):
        return crc32c(self.tail, self.crc)

    cdef add(self, bytes data):
        self.unsent += data
        if self.crc is not None:
            data = self.tail + data
            cut = max(len(data) - 2, 0)
            self.crc, self.tail = crc32c(data[:cut], self.crc), data[cut:]

    cdef take_back_count(self):
        self.send()
        self.file.seek(-2, os.SEEK_CUR)
        self.tail = b""

    cdef send(self):
        while self.unsent:
            written = self.file.write(self.unsent)
            if written is None and hasattr(self.file, "readall"):
                raise BlockingIOError(errno.EAGAIN, "The file must be in blocking mode")
            self.unsent = b"" if written is None else self.unsent[written:]
        if hasattr(self.file, "flush"):
            self.file.flush()


cdef class BenSink:
    """Where the file can be patched, the open frame is written too and its count raised later."""

    cdef Outlet outlet
    cdef object variant
    cdef bint holds_back, finished
    cdef int n_written  # 1 if the batch's first frame is in the file

    is_xben = False
    max_frames = 4096
    max_words = 1 << 16

    def __init__(self, Outlet outlet, variant, *, bint can_patch, written=None):
        """`written` is None for a new stream, or whether an existing one has any frame."""
        self.outlet, self.variant = outlet, variant
        self.holds_back = variant.has_counts and not can_patch
        self.n_written = bool(written)
        if written is None:
            outlet.add(variant.banner)
            outlet.send()

    def put(self, frames, bint final):
        cdef Py_ssize_t n = len(frames)
        if n and not self.finished:
            if self.holds_back:
                data = frames.as_ben(self.variant.code, 0, n if final else n - 1)
            else:
                data = frames.as_ben(self.variant.code, self.n_written, n)
                if self.n_written and self.variant.has_counts:
                    data = frames.count(0).to_bytes(2, "big") + data
                    self.outlet.take_back_count()
                self.n_written = 1
            self.outlet.add(data)
            frames.keep_last()
            self.finished = final
        self.outlet.send()

    def stop(self):
        self.finished = True


cdef class Job:
    """A piece of the body, compressed on a thread of its own."""

    cdef object compressor, done, error
    cdef list pieces
    cdef bytes data
    cdef bint ends_stream, is_done, is_unwanted

    cdef start(self, compressor, bytes data, bint ends_stream):
        self.compressor, self.data, self.ends_stream = compressor, data, ends_stream
        self.pieces, self.done = [], _thread.allocate_lock()
        self.done.acquire()
        try:
            # threading and concurrent.futures are Python, which Ctrl-C can stop half way.
            _thread.start_new_thread(self.run, ())
        except RuntimeError:
            self.run()  # the interpreter is shutting down

    def run(self):
        try:
            for start in range(0, len(self.data), SLICE_BYTES):
                if self.is_unwanted:
                    return
                self.pieces.append(self.compressor.compress(self.data[start:start + SLICE_BYTES]))
            if self.ends_stream:
                self.pieces.append(self.compressor.flush())
        except BaseException as error:
            self.error = error
        finally:
            self.compressor, self.is_done = None, True
            self.done.release()

    cdef bytes result(self):
        if not self.is_done:
            self.done.acquire()
        if self.error is not None:
            raise self.error
        return b"".join(self.pieces)


cdef class XbenSink:
    """One xz stream: a single block, or with several threads, blocks compressed side by side."""

    cdef Outlet outlet
    cdef object variant, compressor, settings
    cdef list jobs, records
    cdef bytearray body
    cdef Py_ssize_t threads
    cdef bint has_all_frames, has_all_jobs, finished

    is_xben = True
    max_frames = 10_000
    # An early cut costs about 2 kB: a chunk's odd length moves the words that LZMA has learnt.
    max_words = 1 << 22

    def __init__(self, Outlet outlet, variant, *, int level, Py_ssize_t threads):
        self.outlet, self.variant, self.threads = outlet, variant, threads
        self.jobs, self.records, self.body = [], [], bytearray(variant.banner)
        self.settings = xz.settings(level, in_blocks=threads > 1)
        if threads == 1:
            self.compressor = xz.Compressor(**self.settings)
        else:
            outlet.add(xz.HEADER)

    cdef collect(self, Py_ssize_t leaving):
        while len(self.jobs) > leaving:
            data = (<Job>self.jobs[0]).result()
            if self.threads > 1:
                data, record = xz.only_block(data)
                self.records.append(record)
            self.outlet.add(data)
            del self.jobs[0]
            self.outlet.send()

    cdef submit(self, Py_ssize_t size):
        self.collect(self.threads - 1)
        cdef Job job = Job()
        cdef bint is_last = self.has_all_frames and size >= len(self.body)
        if self.threads == 1:
            job.start(self.compressor, bytes(self.body[:size]), is_last)
        else:
            job.start(xz.Compressor(**self.settings), bytes(self.body[:size]), True)
        self.jobs.append(job)
        del self.body[:size]
        self.has_all_jobs = is_last

    def put(self, frames, bint final):
        if not self.has_all_frames:
            self.body += frames.as_xben(self.variant.code, len(frames) - (0 if final else 1))
            frames.keep_last()
            self.has_all_frames = final
        if self.threads == 1:
            if not self.has_all_jobs:
                self.submit(len(self.body))
        else:
            while len(self.body) > xz.BLOCK_BYTES or (final and not self.has_all_jobs):
                self.submit(xz.BLOCK_BYTES)
        if final:
            self.collect(0)
            if self.threads > 1 and not self.finished:
                self.outlet.add(xz.trailer(self.records))
                self.finished = True
            self.outlet.send()

    def stop(self):
        for job in self.jobs:
            (<Job>job).is_unwanted = True
        self.compressor = None

"""Frames to a file's bytes.

This is compiled for safety, not speed: it has no bytecodes, so no exception can fall between a
write and the note that it was done. A later `put` resumes exactly where an interrupted one stopped.
"""

import _thread
import errno
import io
import os
import select
import stat

from twodelta._kernels.crc32c import crc32c
from twodelta._runtime.interrupts import Woken, is_failure, wait_in
from twodelta._io import xz

cdef enum:
    SLICE_BYTES = 65536  # compressed between looks at whether the task is still wanted
    PIPE_PATIENCE = 3  # seconds for which a signal waits for a pipe that takes nothing
    OTHER_PATIENCE = 60  # and for another file object, which may be uploading


cdef bint leads_to_pipe(file) except -1:
    try:
        return not stat.S_ISREG(os.fstat(file.fileno()).st_mode)
    except (AttributeError, NotImplementedError, OSError, ValueError):
        return False


cdef bint takes_more_soon(file) except -1:
    if not hasattr(select, "poll"):
        return True
    poller = select.poll()
    poller.register(file, select.POLLOUT)
    return bool(poller.poll(1000 * PIPE_PATIENCE))


cdef object position_of(file):
    try:
        return file.tell()
    except (AttributeError, NotImplementedError, OSError, ValueError) as error:
        if isinstance(error, TimeoutError):
            raise
        return None


cdef class FileOutput:
    """A stream's bytes on their way to a file, with their CRC32C if a starting `crc` is given.

    Where the file can be patched, `write_at(offset in the stream, bytes)` stores them, and can be
    called again with no harm. To continue a stream, give its `n_bytes`, the CRC of all but its last
    two bytes, and those as `tail`.
    """

    cdef object destination, write_at, crc
    cdef bytes unsent
    cdef double patience
    cdef bint was_stuck  # when a signal last came, with nothing sent since
    cdef readonly bytes tail
    cdef readonly object n_bytes  # that have been sent

    def __init__(self, destination, write_at=None, n_bytes=0, crc=None, bytes tail=b""):
        self.destination, self.write_at = destination, write_at or destination.write_at
        self.n_bytes, self.crc, self.tail, self.unsent = n_bytes, crc, tail, b""
        is_piped = not destination.can_patch and leads_to_pipe(destination.file)
        self.patience = PIPE_PATIENCE if is_piped else OTHER_PATIENCE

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
        if self.unsent:
            self.unsent = self.unsent[:len(self.unsent) - 2]
        else:
            self.n_bytes -= 2
        self.tail = b""

    cdef note_sent(self, size):
        self.n_bytes += size
        self.was_stuck = False
        self.unsent = self.unsent[size:]

    def _give_up(self):
        self.destination.is_spoilt = True

    cdef wait_for(self, call, tuple arguments, bint can_start_again):
        try:
            return wait_in(
                call,
                *arguments,
                can_start_again=can_start_again,
                patience=self.patience,
                on_giving_up=self._give_up,
            )
        except Woken:
            self.was_stuck = True
            raise

    cdef prepare_to_finish(self):
        """Closing must not go back to waiting for a pipe that the user has just given up on."""
        if self.was_stuck and not takes_more_soon(self.destination.file):
            problem = "The pipe is full and nothing reads it, so the last plans were not written"
            raise OSError(errno.ETIMEDOUT, problem, self.destination.name)
        self.was_stuck = False

    cpdef send(self):
        file = self.destination.file
        if self.destination.can_patch:
            if self.unsent:
                self.write_at(self.n_bytes, self.unsent)
                self.note_sent(len(self.unsent))
        elif type(file) is io.FileIO:
            self.send_to_system(file)
        elif type(file) is io.BufferedWriter and type(file.raw) is io.FileIO:
            # An interrupted buffer does not say how much it took, so go past it.
            self.wait_for(file.flush, (), True)
            self.send_to_system(file.raw)
        else:
            self.send_to_object(file)

    cdef send_to_system(self, file):
        while self.unsent:
            written = self.wait_for(file.write, (self.unsent,), True)
            if written is None:
                raise BlockingIOError(errno.EAGAIN, "The file must be in blocking mode")
            self.note_sent(written)

    cdef send_to_object(self, file):
        if self.destination.is_spoilt:
            raise OSError(errno.EIO, "An earlier write was interrupted", self.destination.name)
        while self.unsent:
            before = position_of(file)
            try:
                written = self.wait_for(file.write, (self.unsent,), False)
            except BaseException as error:
                if not is_failure(error) and not self.destination.is_spoilt:
                    self.find_what_was_taken(file, before, error)
                raise
            if written is None and hasattr(file, "readall"):
                raise BlockingIOError(errno.EAGAIN, "The file must be in blocking mode")
            self.note_sent(len(self.unsent) if written is None else written)
        if hasattr(file, "flush"):
            self.wait_for(file.flush, (), False)

    cdef find_what_was_taken(self, file, before, error):
        """A guess would repeat bytes or leave a hole, and either gives wrong plans."""
        self.destination.is_spoilt = True
        after = position_of(file)
        # A position that is behind what was sent counts something else.
        is_known = before is not None and after is not None and before >= self.n_bytes
        if is_known and 0 <= after - before <= len(self.unsent):
            self.note_sent(after - before)
            self.destination.is_spoilt = False
        else:
            error.add_note(
                f"{self.destination.name} cannot tell how many bytes it took, so it gets no more. "
                "Read it with recover=True."
            )


cdef class BenSink:
    """Where the file can be patched, the open frame is written too and its count raised later."""

    cdef FileOutput output
    cdef object variant
    cdef bint holds_back, finished
    cdef int n_written  # 1 if the batch's first frame is in the file

    packs_runs = True
    max_frames = 1 << 14
    max_words = 1 << 18

    def __init__(self, FileOutput output, variant, *, bint has_banner=False, bint has_frames=False):
        """The last two say what the file has already, if the stream is being resumed."""
        self.output, self.variant = output, variant
        self.holds_back = variant.has_counts and not output.destination.can_patch
        self.n_written = has_frames
        if not has_banner:
            output.add(variant.banner)

    def put(self, frames):
        self.write(frames, False)

    def flush(self, frames):
        self.write(frames, False)

    def finish(self, frames):
        self.output.prepare_to_finish()
        self.write(frames, True)

    cdef write(self, frames, bint final):
        cdef Py_ssize_t n = len(frames)
        if n and not self.finished:
            if self.holds_back:
                data = frames.as_ben(self.variant.code, 0, n if final else n - 1)
            else:
                data = frames.as_ben(self.variant.code, self.n_written, n)
                if self.n_written and self.variant.has_counts:
                    data = frames.count(0).to_bytes(2, "big") + data
                    self.output.take_back_count()
                self.n_written = 1
            self.output.add(data)
            frames.keep_last()
            self.finished = final
        self.output.send()

    def stop(self):
        self.finished = True


cdef class CompressionTask:
    """Some bytes, compressed on a thread of their own."""

    cdef object compressor, done, error
    cdef list pieces
    cdef bytes data
    cdef bint ends_stream, is_unwanted
    cdef readonly bint is_done

    def __init__(self, compressor, bytes data, bint ends_stream):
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
            self.compressor, self.data, self.is_done = None, None, True
            self.done.release()

    def cancel(self):
        self.is_unwanted = True

    def wait(self):
        if not self.is_done:
            self.done.acquire()

    def result(self):
        self.wait()
        if self.is_unwanted:
            raise ValueError("The compression was cancelled.")
        if self.error is not None:
            raise self.error
        return b"".join(self.pieces)


cdef class XbenSink:
    """One xz stream: a single block, or with several threads, blocks compressed side by side."""

    cdef FileOutput output
    cdef object variant, compressor, settings
    cdef list tasks, records
    cdef bytearray body
    cdef Py_ssize_t threads
    cdef bint has_all_frames, has_all_tasks, finished

    packs_runs = False
    max_frames = 10_000
    # An early cut costs about 2 kB: a chunk's odd length moves the words that LZMA has learnt.
    max_words = 1 << 22

    def __init__(self, FileOutput output, variant, *, int level, Py_ssize_t threads):
        self.output, self.variant, self.threads = output, variant, threads
        self.tasks, self.records, self.body = [], [], bytearray(variant.banner)
        self.settings = xz.settings(level, in_blocks=threads > 1)
        if threads == 1:
            self.compressor = xz.Compressor(**self.settings)
        else:
            output.add(xz.HEADER)

    cdef collect(self, Py_ssize_t leaving):
        while len(self.tasks) > leaving:
            if not self.has_all_frames:  # once closing has begun, no signal ends the wait
                wait_in(self.tasks[0].wait, can_start_again=True)
            data = self.tasks[0].result()
            if self.threads > 1:
                data, record = xz.only_block(data)
                self.records.append(record)
            self.output.add(data)
            del self.tasks[0]
            self.output.send()

    cdef submit(self, Py_ssize_t size):
        self.collect(self.threads - 1)
        cdef bint is_last = self.has_all_frames and size >= len(self.body)
        if self.threads == 1:
            task = CompressionTask(self.compressor, bytes(self.body[:size]), is_last)
        else:
            task = CompressionTask(xz.Compressor(**self.settings), bytes(self.body[:size]), True)
        self.tasks.append(task)
        del self.body[:size]
        self.has_all_tasks = is_last

    def put(self, frames):
        self.write(frames, False)

    def flush(self, frames):
        """Nothing: xz holds its output back, and an early cut would make the file larger."""

    def finish(self, frames):
        self.output.prepare_to_finish()
        self.write(frames, True)

    cdef write(self, frames, bint final):
        if not self.has_all_frames:
            self.body += frames.as_xben(self.variant.code, len(frames) - (0 if final else 1))
            frames.keep_last()
            self.has_all_frames = final
        if self.threads == 1:
            if not self.has_all_tasks:
                self.submit(len(self.body))
        else:
            while len(self.body) > xz.BLOCK_BYTES or (final and not self.has_all_tasks):
                self.submit(xz.BLOCK_BYTES)
        if final:
            self.collect(0)
            if self.threads > 1 and not self.finished:
                self.output.add(xz.trailer(self.records))
                self.finished = True
            self.output.send()

    def stop(self):
        for task in self.tasks:
            task.cancel()
        self.compressor = None

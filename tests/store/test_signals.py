"""Real signals, and exceptions from inside a user's file object."""

import contextlib
import gzip
import io
import json
import os
import signal
import sys
import threading
import time

import chains
import children
import numpy as np
import pytest
from interrupting import AlarmError, handling

import twodelta

if sys.platform == "win32":
    ALARM, OTHER_ALARM, ENDING = signal.SIGBREAK, signal.SIGTERM, ["SIGBREAK"]
else:
    ALARM, OTHER_ALARM, ENDING = signal.SIGUSR1, signal.SIGUSR2, ["SIGTERM", "SIGHUP"]
ends_a_wait = pytest.mark.skipif(sys.platform == "win32", reason="needs a signal to end a wait")

PLANS = chains.chain(30)
NOISE = np.random.default_rng(0).integers(0, 9, (300, 1000))  # more than a pipe holds


def give_up(*_):
    raise AlarmError


class Collector:
    """It can only be written. `trouble` is called once, after it takes `share` of a write."""

    def __init__(self):
        self.content, self.trouble, self.share = bytearray(), None, 1

    def write(self, data):
        trouble, self.trouble = self.trouble, None
        n_taken = int(len(data) * self.share) if trouble else len(data)
        self.content += data[:n_taken]
        if trouble:
            trouble()
        return n_taken


class TellingCollector(Collector):
    def tell(self):
        return len(self.content)


def write_with_trouble(file, trouble):
    """The call that meets it raises, and then the run goes on."""
    with twodelta.open(file, "w") as out:
        out.write_many(PLANS[:10])
        out.flush()
        with pytest.raises(AlarmError):  # noqa: PT012
            file.trouble = trouble
            out.write_many(PLANS[10:20])
            out.flush()
        out.write_many(PLANS[len(out) :])


@pytest.mark.parametrize("share", [0, 0.5, 1])
def test_a_signal_waits_for_a_file_object(share):
    file = Collector()
    file.share = share
    with handling(ALARM, give_up):
        write_with_trouble(file, lambda: signal.raise_signal(ALARM))
    assert file.content == chains.encoded(PLANS)


@pytest.mark.parametrize("share", [0, 0.5, 1])
def test_a_file_object_that_raises_gets_each_byte_once(share):
    file = TellingCollector()
    file.share = share
    write_with_trouble(file, give_up)
    assert file.content == chains.encoded(PLANS)


@pytest.mark.parametrize("share", [0, 0.5, 1])
def test_one_that_cannot_tell_what_it_took_gets_no_more(share):
    file = Collector()
    file.share = share
    with pytest.raises(twodelta.TwoDeltaError, match="earlier error"):
        write_with_trouble(file, give_up)
    assert chains.encoded(PLANS).startswith(file.content)


@pytest.mark.parametrize("method", ["write", "seek", "flush", "truncate"])
@pytest.mark.parametrize("does_its_work", [False, True])
def test_any_call_to_a_seekable_file_object_may_raise(container, method, does_its_work):
    columns = {"step": 7} if container in ("bendl", "tda") else None

    def call(self, *arguments):
        self.n_calls_left -= 1
        if self.n_calls_left != -1 or does_its_work:
            result = getattr(io.BytesIO, method)(self, *arguments)
        if self.n_calls_left == -1:
            raise KeyboardInterrupt
        return result

    def record(plans, n_calls):
        file = type("File", (io.BytesIO,), {method: call, "n_calls_left": -1})()
        level = 0 if container == "xben" else None
        out = twodelta.open(
            file, "w", container=container, level=level, **chains.needed_by(container)
        )
        file.n_calls_left = n_calls
        with contextlib.suppress(KeyboardInterrupt), out:
            for plan in plans:
                out.write(plan, columns=columns)
                out.flush()
        return file, len(out)

    for n_calls in range(100):
        file, n_written = record(PLANS[:6], n_calls)
        assert file.getvalue() == record(PLANS[:n_written], -1)[0].getvalue()
    assert file.n_calls_left >= 0  # so every call has had its turn


def test_a_file_object_may_close_the_writer_that_is_using_it():
    file = Collector()
    out = twodelta.open(file, "w")
    out.write_many(PLANS)
    file.trouble = out.close
    out.write(PLANS[0])
    with contextlib.suppress(ValueError):  # if the clock has caused a flush already
        out.flush()
    assert (out.closed, file.content) == (True, chains.encoded([*PLANS, PLANS[0]]))


@pytest.mark.filterwarnings("ignore:.*still being written")
def test_a_handler_may_flush_or_close_in_the_middle_of_a_long_call(tmp_path):
    path, seen = tmp_path / "a.bendl", []

    def on_alarm(*_):
        out.flush()
        with twodelta.open(path) as reader:
            seen.append((len(out), len(reader), len(reader.columns["step"])))
        if len(seen) == 3:
            out.close()

    class Slow:
        def __array__(self, dtype=None, copy=None):
            if len(out) > 5:
                signal.raise_signal(ALARM)
            return PLANS[0]

    with handling(ALARM, on_alarm), twodelta.open(path, "w") as out:
        out.write(PLANS[0], columns={"step": 0})
        with pytest.raises(ValueError, match="closed from inside"):
            out.write_many([Slow()] * 50, columns={"step": range(1, 51)})
    assert seen == [(6, 6, 6), (7, 7, 7), (8, 8, 8)]
    assert twodelta.open(path).columns["step"].tolist() == list(range(8))


def test_handlers_are_as_they_were_and_each_signal_is_delivered():
    got, file = [], Collector()
    before = {number: signal.getsignal(number) for number in signal.valid_signals()}

    def send_both():
        signal.raise_signal(ALARM)
        signal.raise_signal(OTHER_ALARM)
        got.append("written")

    with handling(ALARM, give_up), handling(OTHER_ALARM, lambda *_: got.append("two")):
        out = twodelta.open(file, "w", container="xben")
        out.write_many(PLANS)
        file.trouble = send_both
        with pytest.raises(AlarmError):
            out.close()
        assert signal.getsignal(ALARM) is give_up
    assert (got, chains.read(bytes(file.content))) == (["written", "two"], PLANS.tolist())
    assert {number: signal.getsignal(number) for number in before} == before


@pytest.mark.parametrize("name", ENDING)
def test_a_signal_with_no_handler_ends_the_process_once_the_file_is_whole(tmp_path, name):
    script = f"""
import os, signal, twodelta
signal.signal(signal.{name}, signal.SIG_DFL)
out = twodelta.open("a.bendl", "w", stream="xben")
out.write([1, 2], columns={{"step": 5}})
os.fsync = lambda _: signal.raise_signal(signal.{name})
out.close()
"""
    with children.started([sys.executable, "-c", script], cwd=tmp_path) as child:
        assert child.wait() == (3 if sys.platform == "win32" else -getattr(signal, name))
    assert twodelta.verify(tmp_path / "a.bendl").checksummed
    assert twodelta.open(tmp_path / "a.bendl").columns["step"].tolist() == [5]


@contextlib.contextmanager
def signalled_every(seconds):
    is_over, thread = threading.Event(), threading.get_ident()

    def send():
        while not is_over.wait(seconds):
            signal.pthread_kill(thread, ALARM)

    sender = threading.Thread(target=send)
    sender.start()
    try:
        yield
    finally:
        signal.signal(ALARM, signal.SIG_IGN)
        is_over.set()
        sender.join()


@ends_a_wait
@pytest.mark.parametrize("buffering", [0, -1])
def test_a_signal_ends_the_wait_for_a_full_pipe_and_writing_can_go_on(buffering):
    reading_end, writing_end = os.pipe()
    received, is_writing = [], False

    def on_signal(*_):
        if is_writing:
            raise AlarmError

    with open(reading_end, "rb") as source, open(writing_end, "wb", buffering=buffering) as pipe:
        out = twodelta.open(pipe, "w")
        with handling(ALARM, on_signal), signalled_every(0.1), pytest.raises(AlarmError):  # noqa: PT012
            is_writing = True
            out.write_many(NOISE)
        reader = threading.Thread(target=lambda: received.append(source.read()))
        reader.start()
        out.write_many(NOISE[len(out) :])
        out.close()
        pipe.close()
        reader.join()
    assert received == [chains.encoded(NOISE)]


@ends_a_wait
def test_asking_again_gets_out_of_closing_a_file_that_never_answers():
    file = Collector()
    out = twodelta.open(file, "w", container="xben")
    file.trouble = lambda: time.sleep(600)
    with handling(ALARM, give_up), signalled_every(0.3), pytest.raises(AlarmError):
        out.close()
    assert out.closed


def test_an_exception_during_a_pass_is_not_put_off_or_taken_for_its_end():
    class File(io.BytesIO):
        def read(self, size=-1):
            if 200_000 < self.tell() < 400_000:
                raise TimeoutError
            return super().read(size)

    reader = twodelta.open(File(chains.encoded(np.tile(NOISE, (4, 1)))))
    with pytest.raises(TimeoutError):
        next(reader.batches(1200))
    plans = iter(reader)
    with pytest.raises(TimeoutError):
        list(plans)
    with pytest.raises(twodelta.TwoDeltaError, match="lost its place"):
        next(plans)


def test_an_alarm_is_not_taken_for_an_input_without_a_descriptor(tmp_path):
    class File(io.BytesIO):
        def fileno(self):
            asked.append(self)
            raise TimeoutError if len(asked) == alarm_at else io.UnsupportedOperation

    def convert():
        graph = File(json.dumps(chains.path_graph(2)).encode())
        twodelta.convert(io.BytesIO(chains.encoded([[1, 2]])), target, graph=graph, overwrite=True)

    target, asked, alarm_at = tmp_path / "there.bendl", [], None
    target.write_bytes(b"replaced")
    convert()
    assert asked
    for alarm_at in range(1, len(asked) + 1):  # noqa: B007
        asked.clear()
        with pytest.raises(TimeoutError):
            convert()


@ends_a_wait
@pytest.mark.parametrize(
    "wrap", [lambda pipe: pipe, lambda pipe: gzip.GzipFile(fileobj=pipe, mode="wb")]
)
@pytest.mark.parametrize("container", ["ben", "xben"])
def test_one_signal_gets_out_of_a_pipe_that_nothing_reads(container, wrap):
    reading_end, writing_end = os.pipe()
    timer = threading.Timer(1, signal.pthread_kill, [threading.get_ident(), ALARM])
    pipe = open(writing_end, "wb", buffering=0)  # noqa: SIM115
    file = wrap(pipe)
    with handling(ALARM, give_up), pytest.raises((AlarmError, TimeoutError)):  # noqa: PT012
        timer.start()
        with twodelta.open(file, "w", container=container) as out:
            out.write_many(NOISE)
    assert out.closed
    os.close(reading_end)
    with contextlib.suppress(BrokenPipeError), pipe:
        file.close()

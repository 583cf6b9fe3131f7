"""An interrupt at any line of some short jobs, and what each leaves behind.

A seeded sample of the lines is tried. `make test-interrupts` tries every one.
"""

import os
import random
import signal
import sys
import warnings

import chains
import interrupting
import numpy as np
import pytest

import twodelta
from twodelta._containers import journaling, stored_annotations

pytestmark = pytest.mark.filterwarnings(
    "ignore::twodelta.TwoDeltaWarning", "ignore::ResourceWarning"
)

PLANS = chains.chain(12, 8, 3, seed=3)
GRAPH = chains.path_graph(8)
KINDS = {
    "ben": ("a.ben", {}),
    "xben": ("a.xben", {"level": 0}),
    "bendl": ("a.bendl", {"graph": GRAPH, "metadata": "kept"}),
    "bendl-xben": ("a.bendl", {"graph": GRAPH, "metadata": "kept", "stream": "xben", "level": 0}),
    "tda": ("a.tda", {"graph": GRAPH, "metadata": "kept"}),
}
INTERRUPTS = KeyboardInterrupt, SystemExit, TimeoutError, interrupting.AlarmError
MOST_LINES = sys.maxsize if os.environ.get("TWODELTA_EVERY_LINE") else 64  # of each job
DROPPED = []  # Python drops an exception that comes as it collects an unfinished generator


@pytest.fixture(autouse=True)
def _small_and_quick(monkeypatch):
    monkeypatch.setattr(sys, "unraisablehook", lambda lost: DROPPED.append(lost.exc_type))
    monkeypatch.setattr(os, "fsync", lambda _: None)
    monkeypatch.setattr(journaling, "_LEAST_GAP_BYTES", 8)  # so that the journal has to move


class Job:
    """`prepare` comes before each try, and `check` after it, while the exception is still held."""

    def __init__(self, folder, kind):
        name, self.options = KINDS[kind]
        self.folder, self.path = folder, folder / name
        self.has_columns = name.endswith(("bendl", "tda"))

    def columns(self, start, stop):
        return {"step": range(start, stop)} if self.has_columns else None

    def prepare(self):
        for each in self.folder.iterdir():
            each.unlink()

    def content(self, n_samples):
        self.path.unlink(missing_ok=True)
        twodelta.save(
            self.path, PLANS[:n_samples], columns=self.columns(0, n_samples), **self.options
        )
        return self.path.read_bytes()

    def assert_is_whole(self, n_samples):
        with warnings.catch_warnings():
            warnings.simplefilter("error", twodelta.TwoDeltaWarning)
            assert twodelta.verify(self.path).n_samples == n_samples
        with twodelta.open(self.path) as reader:
            assert reader[:].tolist() == PLANS[:n_samples].tolist()
            if self.has_columns:
                assert (reader.metadata, len(reader.graph)) == ("kept", 8)
            if self.has_columns and n_samples:
                assert reader.columns["step"].tolist() == list(range(n_samples))

    def assert_is_tidy(self):
        assert [each.name for each in self.folder.iterdir() if ".part" in each.name] == []
        if self.path.exists():
            twodelta.open(self.path, "w", container="ben").close()  # so it is not locked


class Write(Job):
    mode, first = "w", 0

    def prepare(self):
        super().prepare()
        self.out = None

    def run(self):
        with twodelta.open(self.path, self.mode, **self.options) as self.out:
            for i in range(self.first, 6):
                self.out.write(PLANS[i], columns=self.columns(i, i + 1))
            self.out.flush()
            self.out.write_many(PLANS[6:], columns=self.columns(6, 12))

    def check(self):
        if self.out is not None:
            assert self.out.closed
            self.assert_is_whole(len(self.out))
        self.assert_is_tidy()


class Close(Write):
    def prepare(self):
        super().prepare()
        self.out = twodelta.open(self.path, "w", **self.options)
        self.out.write_many(PLANS[:3], columns=self.columns(0, 3))
        self.out.write_many(PLANS[3:], columns=self.columns(3, 12))

    def run(self):
        self.out.close()


class Append(Write):
    mode, first = "a", 4

    def __init__(self, folder, kind):
        super().__init__(folder, kind)
        self.before = self.content(4)

    def prepare(self):
        super().prepare()
        self.path.write_bytes(self.before)

    def check(self):
        if self.out is None:
            assert self.path.read_bytes() == self.before
        super().check()


class AppendAfterKill(Append):
    def __init__(self, folder, kind):
        super().__init__(folder, kind)
        with twodelta.open(self.path, "w", **self.options) as out:
            out.write_many(PLANS[:4], columns=self.columns(0, 4))
            out.flush()
            self.before = self.path.read_bytes() + b"\x01"
        self.options = self.options | {"recover": True}

    def check(self):
        if self.out is not None and len(self.out) == 4 and self.path.read_bytes() == self.before:
            self.out = None
        super().check()


class Rewind(Write):
    mode, first = "a", 4

    def __init__(self, folder, kind):
        super().__init__(folder, kind)
        with twodelta.open(self.path, "w", **self.options) as out:
            out.write_many(PLANS[:4], columns=self.columns(0, 4))
            out.checkpoint(4)
            out.write_many(PLANS[::-1], columns=self.columns(20, 32))
        self.before, self.options = self.path.read_bytes(), {"rewind": True, "node_order": "file"}

    def prepare(self):
        super().prepare()
        self.path.write_bytes(self.before)

    def run(self):
        with twodelta.open(self.path, "a", **self.options) as self.out:
            self.out.write_many(PLANS[4:], columns=self.columns(4, 12))
            self.out.checkpoint(12)

    def check(self):
        if self.path.read_bytes() == self.before:
            self.out = None
        with twodelta.open(self.path) as reader:
            checkpoint = reader.checkpoint
        assert checkpoint.state == checkpoint.n_samples
        super().check()


class Look(Job):
    def __init__(self, folder, kind):
        super().__init__(folder, kind)
        self.content(12)
        self.reader = twodelta.open(self.path)

    def prepare(self):
        self.reader.close()
        self.reader = twodelta.open(self.path)

    def run(self):
        reader = self.reader
        for key in 7, 8, 8, slice(9, 11), [5, 1], -1:
            assert np.array_equal(reader[key], PLANS[key])
        assert [plan.tolist() for plan in reader] == PLANS.tolist()
        assert sum(step.count for step in reader.steps()) == len(reader) == 12
        if self.has_columns:
            assert (len(reader.graph), reader.columns["step"][-1]) == (8, 11)

    check = run


class Convert(Job):
    def __init__(self, folder, kind):
        super().__init__(folder, kind)
        # Apart from what `prepare` deletes, since the last exception may still hold it open.
        self.source = folder.with_name(f"{folder.name}-source")
        self.source.write_bytes(self.content(12))
        self.before = self.content(4)

    def prepare(self):
        super().prepare()
        self.path.write_bytes(self.before)

    def run(self):
        level = self.options.get("level")
        twodelta.convert(self.source, self.path, overwrite=True, level=level)

    def check(self):
        if self.path.read_bytes() != self.before:
            self.assert_is_whole(12)
        self.assert_is_tidy()


class ConvertToNewFile(Convert):
    def prepare(self):
        Job.prepare(self)

    def run(self):
        twodelta.convert(self.source, self.path)

    def check(self):
        if self.path.exists():
            self.assert_is_whole(12)
        self.assert_is_tidy()


JOBS = [(job, kind) for job in (Write, Close, Look, Convert) for kind in KINDS]
JOBS += [(job, kind) for job in (Append, AppendAfterKill) for kind in ("ben", "bendl", "tda")]
JOBS += [(ConvertToNewFile, "ben")]


def interrupt_everywhere(job, make_interrupt, files=""):
    """`make_interrupt(rng)` gives what to call, and the exception that has to come out.

    `files` are the endings of the names of those whose lines are tried.
    """
    rng = random.Random(12)
    for _ in range(2):  # the first time imports modules
        job.prepare()
        lines = interrupting.lines_of(job.run)
    assert len(set(lines)) > 10
    steps = [step for step in interrupting.moments_in(lines, rng) if lines[step][0].endswith(files)]
    for step in sorted(rng.sample(steps, min(len(steps), MOST_LINES))):
        # First, since the last exception may hold a file open, and Windows would delete it late.
        (interrupt, expected), caught = make_interrupt(rng), None
        job.prepare()
        DROPPED.clear()
        try:
            with interrupting.at_step(step, interrupt) as places:
                job.run()
        except expected as error:
            caught = error
        try:
            assert caught or DROPPED or not places, "The exception was swallowed."
            assert all(issubclass(each, expected) for each in DROPPED)
            job.check()
        except BaseException as error:
            error.add_note(f"After {caught!r} at {places}.")
            raise


def raising(rng):
    error_type = rng.choice(INTERRUPTS)

    def interrupt():
        raise error_type

    return interrupt, error_type


@pytest.mark.parametrize(("job", "kind"), JOBS)
def test_an_exception_at_any_line_loses_nothing(tmp_path, job, kind):
    interrupt_everywhere(job(tmp_path, kind), raising)


@pytest.mark.parametrize(("kind", "folder"), [("bendl", "bundle"), ("tda", "archive")])
def test_an_exception_at_any_line_of_a_rewind_loses_nothing(tmp_path, kind, folder):
    """Its other lines are those of any resume."""
    interrupt_everywhere(Rewind(tmp_path, kind), raising, os.path.join(folder, "resuming.py"))


def test_an_exception_at_any_line_of_compressing_a_graph_loses_nothing(tmp_path, monkeypatch):
    monkeypatch.setattr(stored_annotations, "_QUICK_TO_COMPRESS_BYTES", 0)
    job = Close(tmp_path, "bendl")
    job.options = job.options | {"graph": GRAPH | {"graph": {"notes": "long " * 20_000}}}
    interrupt_everywhere(job, raising)


@pytest.mark.parametrize(
    ("job", "kind"),
    [*((Write, kind) for kind in KINDS), *((Append, kind) for kind in ("ben", "bendl", "tda"))],
)
def test_a_handler_can_close_the_writer_at_any_line(tmp_path, job, kind):
    job = job(tmp_path, kind)

    def close_and_exit(*_):
        if job.out is not None:
            job.out.close()
            job.assert_is_whole(len(job.out))  # by now, since the process may end on the spot
        raise SystemExit

    with interrupting.handling(signal.SIGTERM, close_and_exit):
        interrupt_everywhere(
            job, lambda _: (lambda: signal.raise_signal(signal.SIGTERM), SystemExit)
        )

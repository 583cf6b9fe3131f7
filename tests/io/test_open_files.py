"""Files that are open in two places at once, which Windows is strict about."""

import gzip
import io
import os
import sys
import threading

import chains
import pytest

import twodelta
from twodelta import FileInUseError, TruncatedError, scores
from twodelta._io import locks, windows

on_windows = pytest.mark.skipif(sys.platform != "win32", reason="is about Windows")

PLANS = chains.chain(12, 8, 3).tolist()
GRAPH = chains.path_graph(8)


@pytest.fixture(params=["bendl", "tda"])
def path(request, tmp_path):
    twodelta.save(path := tmp_path / f"a.{request.param}", PLANS[:6], graph=GRAPH)
    return path


def test_a_reader_does_not_take_another_for_a_writer(tmp_path):
    (path := tmp_path / "torn.ben").write_bytes(chains.encoded(PLANS)[:-1])
    answers = []

    def read_meanwhile(has_writer):
        answers.append(has_writer)
        with pytest.raises(TruncatedError):
            twodelta.load(path)

    with io.FileIO(path) as file:
        locks.watch(file, read_meanwhile)
    assert answers == [False]


def append(path):
    chains.write(path, PLANS[6:], "a", metadata="added")


def save_over(path):
    twodelta.save(path, PLANS, graph=GRAPH, overwrite=True)


def convert_in_place(path):
    twodelta.convert(path, path, overwrite=True, select=slice(2))


def save_scores(path):
    twodelta.score(path, {"cuts": scores.CutEdges()}).save_columns()


@pytest.mark.parametrize(
    ("change", "n_samples"),
    [(append, 12), (save_over, 12), (convert_in_place, 2), (save_scores, 6)],
)
def test_a_reader_does_not_stop_a_change_and_keeps_its_plans(path, change, n_samples):
    with twodelta.open(path) as reader:
        change(path)
        assert (reader[:].tolist(), chains.read(path)) == (PLANS[:6], PLANS[:n_samples])
    assert os.listdir(path.parent) == [path.name]


def test_a_file_can_be_renamed_and_deleted_under_its_reader(path):
    with twodelta.open(path) as reader:
        path.rename(path.with_name("other")).unlink()
        assert reader[:].tolist() == PLANS[:6]
    assert os.listdir(path.parent) == []


def test_a_writer_keeps_its_lock_while_its_file_is_written_anew(tmp_path, monkeypatch):
    twodelta.open(path := tmp_path / "a.bendl", "w").close()  # with no plans, a resume copies it
    locked = []

    def looking_first(rename):
        def look_and_rename(source, target):
            with locks.open_to_read(source) as file:
                locks.watch(file, locked.append)
            return rename(source, target)

        return look_and_rename

    if sys.platform == "win32":
        monkeypatch.setattr(windows, "replace_at_once", looking_first(windows.replace_at_once))
    monkeypatch.setattr(os, "replace", looking_first(os.replace))
    with twodelta.open(path, "a") as out:
        out.write_many(PLANS)
        out.flush()
        with pytest.raises(FileInUseError):
            twodelta.open(path, "a")
    assert (locked, chains.read(path)) == ([True], PLANS)


@on_windows
@pytest.mark.parametrize("change", [save_over, convert_in_place])
def test_a_file_that_another_program_holds_is_refused_and_unharmed(path, change):
    before = path.read_bytes()
    with open(path, "rb"), pytest.raises(FileInUseError, match=f"{path.name} is held open"):
        change(path)
    assert (os.listdir(path.parent), path.read_bytes()) == ([path.name], before)


@on_windows
def test_a_program_that_soon_lets_go_is_waited_for(path):
    with open(path, "rb") as scanner:
        threading.Timer(0.3, scanner.close).start()
        save_over(path)
    assert chains.read(path) == PLANS


@on_windows
def test_a_run_goes_on_in_a_bundle_that_another_program_holds(tmp_path):
    twodelta.save(path := tmp_path / "a.bendl", PLANS[:6])
    with open(path, "rb"):
        chains.write(path, PLANS[6:], "a")
    assert (os.listdir(tmp_path), chains.read(path)) == (["a.bendl"], PLANS)
    assert twodelta.verify(path).checksummed


@on_windows
def test_the_old_file_is_put_back_if_the_second_of_two_steps_fails(path, monkeypatch):
    before, rename = path.read_bytes(), os.rename

    def rename_all_but_the_new(source, target):
        if source.suffix == ".part":
            raise OSError("The network is down")
        rename(source, target)

    monkeypatch.setattr(windows, "replace_at_once", lambda *_: False)
    monkeypatch.setattr(os, "rename", rename_all_but_the_new)
    with pytest.raises(OSError, match="network is down"):
        save_over(path)
    assert (os.listdir(path.parent), path.read_bytes()) == ([path.name], before)


@on_windows
def test_the_request_to_replace_at_once_is_well_formed(tmp_path, monkeypatch):
    """Wine 8 knows only the older request, which has the same layout and needs a closed target."""
    monkeypatch.setattr(windows, "_FILE_RENAME_INFO_EX", 3)
    source, target = tmp_path / "new", tmp_path / "Doña Ana 東"
    source.write_bytes(b"new")
    target.write_bytes(b"old")
    assert windows.replace_at_once(source, target)
    assert (os.listdir(tmp_path), target.read_bytes()) == ([target.name], b"new")


@pytest.fixture
def pipe_that_says_it_seeks():
    """Its two ends, which answer as on Windows: any seek succeeds, and does nothing."""

    class End(io.FileIO):
        def seekable(self):
            return True

        def seek(self, *_):
            return 0

        def tell(self):
            return 0

    reading, writing = os.pipe()
    with End(reading) as source, End(writing, "w") as target:
        yield source, target


@pytest.mark.parametrize("is_wrapped", [False, True])
def test_a_pipe_that_says_it_seeks_is_read_as_a_pipe(pipe_that_says_it_seeks, is_wrapped):
    source, target = pipe_that_says_it_seeks
    content = chains.encoded(PLANS)
    target.write(gzip.compress(content) if is_wrapped else content)
    target.close()
    assert twodelta.load(gzip.open(source) if is_wrapped else source).tolist() == PLANS  # noqa: SIM115


def test_a_pipe_that_says_it_seeks_is_not_patched(pipe_that_says_it_seeks):
    source, target = pipe_that_says_it_seeks
    with twodelta.open(target, "w") as out:
        for plan in PLANS[0], PLANS[0], PLANS[0]:
            out.write(plan)
            out.flush()
    target.close()
    assert source.read() == chains.encoded([PLANS[0]] * 3)

"""Network file systems, and the memory limits of batch jobs."""

import errno
import itertools
import os
import stat
import sys
from pathlib import Path

import chains
import pytest

import twodelta
from twodelta import scores
from twodelta._frames import memory

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="imitates POSIX systems")


@pytest.fixture
def _network(monkeypatch):
    """Folders cannot be synced, and a file has another inode number at each look."""
    numbers, fsync = itertools.count(1), os.fsync

    def renumbering(look):
        def renumbered(*arguments, **options):
            _, (fields, more) = look(*arguments, **options).__reduce__()
            return os.stat_result((fields[0], next(numbers), *fields[2:]), more)

        return renumbered

    def fsync_files_only(descriptor):
        if stat.S_ISDIR(os.fstat(descriptor).st_mode):
            raise OSError(errno.EINVAL, "Invalid argument")
        fsync(descriptor)

    monkeypatch.setattr(os, "stat", renumbering(os.stat))
    monkeypatch.setattr(os, "fstat", renumbering(os.fstat))
    monkeypatch.setattr(os, "fsync", fsync_files_only)


@pytest.mark.usefixtures("_network")
@pytest.mark.filterwarnings("error::twodelta.TwoDeltaWarning")
def test_a_network_file_system_is_no_cause_for_failure(tmp_path):
    path, plans = tmp_path / "a.bendl", [[1, 1, 2], [1, 2, 2]]
    twodelta.save(path, plans, graph=chains.path_graph(3))
    chains.write(path, plans, "a", metadata="added")
    with twodelta.open(path, "a"), pytest.raises(twodelta.FileInUseError):
        twodelta.open(path, "w")
    twodelta.convert(path, path, overwrite=True, select=slice(1, None))
    twodelta.score(path, {"cuts": scores.CutEdges()}).save_columns()
    with twodelta.open(path) as reader:
        assert (reader[:].tolist(), reader.columns["cuts"].tolist()) == ((plans * 2)[1:], [1, 1, 1])
        assert reader._store.bookmark() is not None
    with pytest.raises(ValueError, match="never changes its source"):
        twodelta.repair(path, path, overwrite=True)


@pytest.mark.parametrize(
    ("groups", "limits"),
    [
        ("0::/slurm/job", {"slurm/job/memory.max": "max", "slurm/memory.max": "500000000"}),
        (
            "5:cpu,cpuacct:/other\n4:memory:/slurm/job\n0::/",
            {
                "memory/slurm/job/memory.limit_in_bytes": "500000000",
                "memory/memory.limit_in_bytes": "9223372036854771712",
                "memory/other/memory.limit_in_bytes": "1",
            },
        ),
        ("3:hugetlb,memory:/docker/1f", {"memory/memory.limit_in_bytes": "500000000"}),
    ],
)
def test_a_jobs_memory_limit_is_read_from_either_version_of_cgroup(monkeypatch, groups, limits):
    files = {f"/sys/fs/cgroup/{name}": text for name, text in limits.items()}
    files["/proc/self/cgroup"] = groups

    def read_text(path):
        if str(path) not in files:
            raise FileNotFoundError(errno.ENOENT, "No such file", str(path))
        return files[str(path)] + "\n"

    monkeypatch.setattr(Path, "read_text", read_text)
    assert (memory.fits(499_999_999), memory.fits(500_000_000)) == (True, False)

"""A .ben: any bytes give a FormatError, or plans on which every way of reading agrees."""

import contextlib
import io
import itertools
import warnings
from unittest import mock

import numpy as np

import twodelta
from twodelta import _core
from twodelta._frames import steps as _steps
from twodelta._io import xz

BANNERS = {
    name: f"{name.upper()} BEN FILE".encode() for name in ("twodelta", "mkvchain", "standard")
}
# A few bytes can stand for 2^27 nodes. Past these, a file is checked but its plans are not kept.
MOST_NODES, MOST_STEPS = 70_000, 64
# Writing anew takes a call for each repeat, so it is tried only up to this many labels in all.
MOST_LABELS = 2_000_000


@contextlib.contextmanager
def small_buffers():
    """Under a sanitizer, a large allocation costs more than all else."""
    settings = xz.settings(0)
    settings["filters"][0]["dict_size"] = 4096
    with (
        mock.patch.multiple(_steps, _MAX_MOVES=100, _MAX_STEPS=5),
        mock.patch.object(xz, "settings", return_value=settings),
        warnings.catch_warnings(action="ignore", category=twodelta.TwoDeltaWarning),
    ):
        yield


def steps_in(data: bytes) -> tuple[list[tuple[int, int, bytes]], bool]:
    """The first steps, and whether damage ended them."""
    found = []
    try:
        with twodelta.open(io.BytesIO(data)) as reader:
            n_steps = MOST_STEPS if reader.n_nodes <= MOST_NODES else 0
            for step in itertools.islice(reader.steps(), n_steps):
                if len(step.plan) > MOST_NODES:
                    break
                found.append((step.index, step.count, step.plan.tobytes()))
    except twodelta.FormatError:
        return found, True
    return found, False


def check_file(data: bytes) -> None:
    default, results = _core.simd(), []
    for name in _core.simd_choices():
        _core.use_simd(name)
        results.append(steps_in(data))
    _core.use_simd(default)
    assert all(result == results[0] for result in results)
    steps, is_damaged = results[0]
    try:
        summary = twodelta.verify(io.BytesIO(data))
    except twodelta.FormatError:
        summary = None
    assert summary is None or not is_damaged
    try:
        with twodelta.open(io.BytesIO(data)) as reader:
            assert summary is None or len(reader) == summary.n_samples
            for index, count, plan in reversed(steps):
                assert reader[index + count - 1].tobytes() == plan
    except twodelta.FormatError:
        assert summary is None
    if len({len(plan) for _, _, plan in steps}) == 1:
        plans = [plan for _, _, plan in steps]
        with twodelta.open(file := io.BytesIO(), "w") as out:
            out.write_many(np.frombuffer(plan, np.uint16) for plan in plans)
        assert [plan for _, _, plan in steps_in(file.getvalue())[0]] == plans
        n_samples = sum(count for _, count, _ in steps)
        is_all_read = summary is not None and summary.n_samples == n_samples
        if is_damaged or (is_all_read and n_samples * len(plans[0]) <= MOST_LABELS):
            check_copying(data, steps, is_damaged)


def check_copying(data: bytes, steps: list[tuple[int, int, bytes]], is_damaged: bool) -> None:
    """Copying frames refuses damage, and otherwise gives the bytes of writing the plans anew."""
    for variant in "twodelta", "mkvchain":
        try:
            twodelta.convert(io.BytesIO(data), copy := io.BytesIO(), to="ben", variant=variant)
        except twodelta.FormatError:
            assert is_damaged
            continue
        assert not is_damaged
        with twodelta.open(anew := io.BytesIO(), "w", variant=variant) as out:
            for _, count, plan in steps:
                out.write_many(itertools.repeat(np.frombuffer(plan, np.uint16), count))
        assert copy.getvalue() == anew.getvalue()


def with_banner(data: bytes) -> bytes:
    """The first byte chooses the variant."""
    return list(BANNERS.values())[sum(data[:1]) % len(BANNERS)] + data[1:]


@small_buffers()
def check(data: bytes) -> None:
    check_file(with_banner(data))


@small_buffers()
def written(n_nodes: int, columns=None, **options) -> bytes:
    rng = np.random.default_rng(n_nodes)
    plan = np.sort(rng.integers(0, 4, n_nodes))
    with twodelta.open(file := io.BytesIO(), "w", checkpoint_every=4, **options) as out:
        for _ in range(9):
            out.write(plan, columns=columns)
            pair = rng.choice(4, 2)
            nodes = np.flatnonzero(np.isin(plan, pair))
            plan[nodes] = pair[np.cumsum(rng.random(len(nodes)) < 0.1) % 2]
    return file.getvalue()


def seeds(container="ben", unwrap=bytes) -> list[bytes]:
    return [
        bytes([i]) + unwrap(written(n_nodes, variant=variant, container=container))[len(banner) :]
        for i, (variant, banner) in enumerate(BANNERS.items())
        for n_nodes in (1, 7, 64, 200)
    ]

"""A GerryChain run that is resumed from a checkpoint, as docs/gerrychain.md shows it."""

import itertools
import random

import numpy as np
import pytest
from runs import UPDATERS, by_id, chain, gerrychain, stripes

import twodelta
from twodelta.gerrychain import record, replay

pytestmark = pytest.mark.filterwarnings("ignore::twodelta.TwoDeltaWarning")

EVERY = 8


def in_legs(partition, rng, proposal):
    yield partition
    while True:
        assignment = dict(sorted(partition.assignment.items()))
        fresh = gerrychain.Partition(partition.graph, assignment, UPDATERS)
        for partition in itertools.islice(chain(fresh, 1 + EVERY, proposal, rng), 1, None):
            yield partition


def job(path, n_samples, proposal):
    start, rng, n_done = stripes(), random.Random(1), 0
    if path.exists() and (last := twodelta.open(path).checkpoint):
        [start] = replay(path, select=[last.n_samples - 1], updaters=UPDATERS)
        rng.setstate(last.state)
        n_done = last.n_samples
    with record(in_legs(start, rng, proposal), path, mode="a", rewind=True, columns="cuts") as run:
        for index, _ in enumerate(itertools.islice(run, n_samples - n_done), n_done):
            if index % EVERY == 0:
                run.checkpoint(rng.getstate())


@pytest.mark.parametrize(("container", "proposal"), [("bendl", "recom"), ("tda", "flip")])
def test_a_run_in_legs_equals_an_unbroken_one(tmp_path, container, proposal):
    expected = list(itertools.islice(in_legs(stripes(), random.Random(1), proposal), 40))
    for n_samples in 5, 14, 17, 30, 40:
        job(path := tmp_path / f"run.{container}", n_samples, proposal)
    assert [by_id(each) for each in replay(path)] == [by_id(each) for each in expected]
    assert np.array_equal(twodelta.open(path).columns["cuts"], [each["cuts"] for each in expected])


def test_a_run_that_began_after_the_checkpoint_is_forgotten(tmp_path):
    with record([stripes()], path := tmp_path / "run.bendl") as run:
        next(run)
        run.checkpoint(None)
    list(record([stripes(labels=(4, 3, 2, 1))], path, mode="a"))
    assert [run["start"] for run in twodelta.open(path).runs] == [0, 1]
    list(record([stripes()] * 3, path, mode="a", rewind=True))
    with twodelta.open(path) as plans:
        assert (len(plans), [run["start"] for run in plans.runs]) == (3, [0])

import runpy
from pathlib import Path

import networkx as nx
import numpy as np
import pytest
from click.testing import CliRunner

import twodelta

EXAMPLE = runpy.run_path(str(Path(__file__).parents[1] / "examples" / "flips.py"))


def run(path, steps):
    result = CliRunner().invoke(EXAMPLE["main"], [str(path), "--steps", str(steps)])
    assert result.output == f"{path} has {steps + 1:,} samples.\n"
    return twodelta.open(path)


@pytest.mark.filterwarnings("ignore:The .* bytes cut from")
def test_it_goes_on_from_its_checkpoint_as_if_unbroken(tmp_path):
    run(tmp_path / "broken.tda", 110_000).close()
    with run(tmp_path / "broken.tda", 120_000) as plans, run(tmp_path / "a.bendl", 120_000) as same:
        assert plans.checkpoint.n_samples == 100_001
        assert np.array_equal(plans[99_000::7], same[99_000::7])
        assert np.array_equal(plans.columns["energy"], same.columns["energy"])
        last, edges = plans[-1], plans.graph.edges
        assert np.count_nonzero(last != plans[0]) > 100
        is_cut = last[edges[:, 0]] != last[edges[:, 1]]
        assert plans.columns["energy"][-1] == pytest.approx(0.7 * is_cut.sum())
        assert nx.number_connected_components(nx.Graph(edges[~is_cut].tolist())) == 8

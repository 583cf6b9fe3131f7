"""Programs extend the public classes, and set attributes on their objects."""

import subprocess
import sys

import chains
import pytest

import twodelta

FORGETTING = """
import gc, sys, networkx, twodelta
out = twodelta.Writer(sys.argv[1], graph=networkx.path_graph(2))
out.write([1, 2])
out.write([2, 2])
"""


@pytest.mark.parametrize("name", ["a.bendl", "a.tda"])
@pytest.mark.parametrize("ending", ["del out", "out.cycle = out; del out; gc.collect()", "pass"])
def test_a_forgotten_writer_is_closed(tmp_path, name, ending):
    subprocess.run([sys.executable, "-c", FORGETTING + ending, name], cwd=tmp_path, check=True)
    assert chains.read(tmp_path / name) == [[1, 2], [2, 2]]


def test_a_readers_graph_is_the_files(tmp_path):
    with twodelta.open(chains.write(tmp_path / "a.ben", [[1, 1, 2]])) as reader:
        assert (reader.assets, reader.columns, reader.graph) == ({}, {}, None)
        with pytest.raises(AttributeError):
            reader.graph = twodelta.Graph.load(chains.path_graph(3))


def test_an_error_may_have_an_init_and_a_problem_of_its_own():
    class OwnError(twodelta.FormatError):
        def __init__(self, message):
            self.problem = "their own"

    error = OwnError("It broke.")
    assert (str(error), error.problem, error.remedy) == ("It broke.", "their own", None)

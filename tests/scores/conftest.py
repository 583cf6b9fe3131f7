import pytest
from chains import chain
from scoring import state

import twodelta


@pytest.fixture(scope="session")
def network():
    return state()


@pytest.fixture(scope="session")
def graph(network):
    return twodelta.Graph.load(network)


@pytest.fixture(scope="session")
def long_plans():
    """Enough frames for several stretches and ranges, with a label that first appears late."""
    plans = chain(14_000, seed=5)
    plans[9_000:9_003, :4] = 77
    return plans


@pytest.fixture(scope="session")
def long_file(long_plans, tmp_path_factory):
    twodelta.save(path := tmp_path_factory.mktemp("long") / "long.ben", long_plans)
    return path

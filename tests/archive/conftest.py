import pytest
from archive import maps

import twodelta


@pytest.fixture(scope="session")
def grid():
    return twodelta.Graph.load(maps.lattice())


@pytest.fixture(scope="session")
def long_plans():
    plans = maps.long_chain(maps.lattice())
    plans.flags.writeable = False
    return plans


@pytest.fixture(scope="session")
def long_archive(grid, long_plans):
    """Of several blocks, with a column and weights that say which sample is which."""
    numbers = range(len(long_plans))
    return maps.archived(long_plans, grid, columns={"step": numbers}, weights=numbers)

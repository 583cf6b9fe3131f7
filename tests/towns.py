"""Seven towns in a row, whose populations spell out which of them a district has."""

import networkx as nx

import twodelta
from twodelta import scores

NAMES = ["elm", "ash", "oak", "fir", "yew", "box", "bay"]
NUMBERS = [4, 0, 6, 2, 5, 1, 3]  # ids that could pass for positions
PLAN = [1, 1, 1, 2, 2, 3, 3]
POPS = [111, 11_000, 1_100_000]
OTHER = [1, 1, 2, 2, 2, 2, 3]
SHUFFLE = [5, 2, 0, 6, 3, 1, 4]
POP = {"pop": scores.Tally("pop")}


def graph(ids=NAMES, **columns):
    made = nx.path_graph(ids)
    for name, values in ({"pop": [10**i for i in range(len(ids))]} | columns).items():
        nx.set_node_attributes(made, dict(zip(ids, values, strict=True)), name)
    return made


def by_id(plan=PLAN, ids=NAMES):
    """In an order that would give another plan by position."""
    return {ids[node]: plan[node] for node in SHUFFLE}


def named(path):
    """A bundle's plans, with each district's name in place of its label."""
    with twodelta.open(path) as plans:
        return [[plans.label_names[label] for label in plan] for plan in plans]

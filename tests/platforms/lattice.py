"""A made-up state and plans on it, which have the same bits on every platform.

All comes from `random.random`, whose sequence Python promises to keep, by arithmetic that rounds
alike everywhere.
"""

import functools
import random

import numpy as np

import twodelta

SIDE = 24
N_NODES = SIDE * SIDE
N_DISTRICTS = 7


class Dice:
    def __init__(self, seed):
        self.fraction = random.Random(seed).random

    def below(self, limit):
        return int(self.fraction() * limit)

    def pick(self, items):
        return items[self.below(len(items))]

    def take(self, items):
        return items.pop(self.below(len(items)))


def _edges():
    dice = Dice(1)
    for node in range(N_NODES):
        row, column = divmod(node, SIDE)
        if column < SIDE - 1:
            yield node, node + 1
        if row < SIDE - 1:
            yield node, node + SIDE
        if row < SIDE - 1 and column < SIDE - 1 and dice.below(2):
            yield node, node + SIDE + 1


EDGES = list(_edges())
NEIGHBOURS = [[] for _ in range(N_NODES)]
for u, v in EDGES:
    NEIGHBOURS[u].append(v)
    NEIGHBOURS[v].append(u)


def _columns_of(node, dice):
    row, column = divmod(node, SIDE)
    on_boundary = bool({row, column} & {0, SIDE - 1})
    return {
        "id": f"n{node}",
        "POP": 500 + dice.below(1000),
        "BVAP": dice.below(40 * row + 1),
        "HOMES": int(dice.below(40) == 0),
        "D": 20 * column + dice.below(300),
        "R": 20 * row + dice.below(300),
        "FD": 9 * row + 300 * dice.fraction(),
        "FR": 9 * column + 300 * dice.fraction(),
        "COUNTY": f"c{row // 8}{column // 6}",
        "OLD": 1 + node * N_DISTRICTS // N_NODES,
        "area": 0.5 + dice.fraction(),
        "boundary_node": on_boundary,
    } | ({"boundary_perim": dice.fraction()} if on_boundary else {})


@functools.cache
def graph():
    dice = Dice(2)
    nodes = [_columns_of(node, dice) for node in range(N_NODES)]
    links = [
        {"source": f"n{u}", "target": f"n{v}", "shared_perim": dice.fraction()} for u, v in EDGES
    ]
    return twodelta.Graph.load({"nodes": nodes, "links": links})


def _redraw(plan, labels, dice):
    """These districts grow anew, each from one of their nodes."""
    nodes = [node for node in range(N_NODES) if plan[node] in labels]
    free = set(nodes)
    front = [(dice.take(nodes), label) for label in labels]
    seeds = front.copy()
    while front:
        node, label = seeds.pop() if seeds else dice.take(front)
        if node in free:
            free.remove(node)
            plan[node] = label
            front += [(other, label) for other in NEIGHBOURS[node] if other in free]


def _cut_edge(plan, dice):
    while True:
        node = dice.below(N_NODES)
        other = dice.pick(NEIGHBOURS[node])
        if plan[node] != plan[other]:
            return node, other


def two_districts(plan, dice):
    _redraw(plan, [plan[node] for node in _cut_edge(plan, dice)], dice)


def flip(plan, dice):
    node, other = _cut_edge(plan, dice)
    plan[node] = plan[other]


def independent(plan, dice):
    _redraw(plan, sorted(set(plan)), dice)


def renamed(plan, dice):
    two_districts(plan, dice)
    labels = sorted(set(plan))
    names = {label: dice.take(labels) for label in sorted(set(plan))}
    plan[:] = [names[label] for label in plan]


def scattered(plan, dice):
    for _ in range(20):
        plan[dice.below(N_NODES)] = dice.pick(plan)


def repeat(plan, dice):
    pass


STEPS = two_districts, flip, independent, renamed, scattered, repeat


@functools.cache
def plans(n_plans, steps=STEPS):
    """Each comes from the one before by one of these steps."""
    dice, plan = Dice(3), [1] * N_NODES
    _redraw(plan, range(1, N_DISTRICTS + 1), dice)
    rows = np.empty((n_plans, N_NODES), np.uint16)
    for row in rows:
        dice.pick(steps)(plan, dice)
        row[:] = plan
    return rows


def long_chain(n_plans):
    """Made quickly, by going back and forth."""
    short = plans(300, (two_districts, two_districts, flip, repeat))
    return np.resize(np.concatenate([short, short[-2:0:-1]]), (n_plans, N_NODES))


def weights(n_plans):
    dice = Dice(4)
    return np.array([dice.fraction() / (0.1 + dice.fraction()) for _ in range(n_plans)])

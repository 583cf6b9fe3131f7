"""Small seeded graphs, and plans of the kinds that samplers draw on them."""

import io
import itertools

import networkx as nx
import numpy as np

import twodelta
from twodelta._io.location import Location
from twodelta._store.store import Store


def lattice(side=12, diagonals=0.5, seed=0):
    """A grid, some of whose squares are cut in two, with a few columns."""
    rng = np.random.default_rng(seed)
    graph = nx.convert_node_labels_to_integers(nx.grid_2d_graph(side, side))
    for row, column in itertools.product(range(side - 1), repeat=2):
        if rng.random() < diagonals:
            graph.add_edge(row * side + column, (row + 1) * side + column + 1)
    for node, data in graph.nodes(data=True):
        data.update(pop=int(rng.integers(1, 100)), county=f"c{node // (3 * side)}")
    return graph


def _grown(graph, nodes, labels, rng):
    """The nodes shared among the labels, each spreading from a node of its own."""
    free = set(nodes)
    starts = rng.choice(sorted(free), min(len(labels), len(free)), replace=False).tolist()
    owners = dict(zip(starts, labels, strict=False))
    free -= owners.keys()
    front = [(other, label) for node, label in owners.items() for other in graph[node]]
    while front:
        node, label = front.pop(rng.integers(len(front)))
        if node in free:
            free.remove(node)
            owners[node] = label
            front += [(other, label) for other in graph[node] if other in free]
    return owners | dict.fromkeys(free, labels[0])


def _redraw(graph, plan, labels, rng):
    owners = _grown(graph, np.flatnonzero(np.isin(plan, labels)).tolist(), labels, rng)
    plan[list(owners)] = list(owners.values())


def _cut_edge(graph, plan, rng):
    cut = [(u, v) for u, v in graph.edges if plan[u] != plan[v]] or [(0, 0)]
    return rng.permutation(cut[rng.integers(len(cut))])


def _two_districts(graph, plan, rng, earlier):
    _redraw(graph, plan, plan[_cut_edge(graph, plan, rng)].tolist(), rng)


def _flip(graph, plan, rng, earlier):
    node, other = _cut_edge(graph, plan, rng)
    plan[node] = plan[other]


def _thinned(graph, plan, rng, earlier):
    for _ in range(2):
        _two_districts(graph, plan, rng, earlier)


def _descendant(graph, plan, rng, earlier):
    """As in SMC: an earlier plan, with some of its districts drawn anew."""
    plan[:] = earlier[rng.integers(len(earlier))]
    _redraw(graph, plan, np.unique(plan)[-3:].tolist(), rng)


def _independent(graph, plan, rng, earlier):
    _redraw(graph, plan, np.unique(plan).tolist(), rng)


def _renamed(graph, plan, rng, earlier):
    (_two_districts, _flip, _repeat)[rng.integers(3)](graph, plan, rng, earlier)
    labels, districts = np.unique(plan, return_inverse=True)
    plan[:] = rng.permutation(labels)[districts]


def _merged_or_split(graph, plan, rng, earlier):
    kept, gone = plan[_cut_edge(graph, plan, rng)].tolist()
    if len(np.unique(plan)) > 3:
        plan[plan == gone] = kept
    else:
        _redraw(graph, plan, [kept, int(rng.choice([0, 1, 2, 3, 4, 300, 65535]))], rng)


def _broken(graph, plan, rng, earlier):
    _two_districts(graph, plan, rng, earlier)
    plan[rng.integers(len(plan), size=2)] = rng.choice(plan, 2)


def _noise(graph, plan, rng, earlier):
    plan[:] = rng.choice(plan, len(plan))


def _noise_in_two(graph, plan, rng, earlier):
    pair = rng.choice(plan, 2)
    nodes = np.isin(plan, pair)
    plan[nodes] = rng.choice(pair, np.count_nonzero(nodes))


def _repeat(graph, plan, rng, earlier):
    pass


STEPS = {
    step.__name__[1:]: step
    for step in (
        *(_two_districts, _flip, _thinned, _descendant, _independent, _renamed),
        *(_merged_or_split, _broken, _noise, _noise_in_two, _repeat),
    )
}


def plans_on(graph, n_plans=60, kinds=("two_districts",), n_districts=5, seed=0):
    """Each comes from the one before by a step of one of these kinds."""
    rng = np.random.default_rng(seed)
    plan = np.ones(len(graph), np.uint16)
    _redraw(graph, plan, list(range(1, n_districts + 1)), rng)
    plans = [plan.copy()]
    while len(plans) < n_plans:
        STEPS[kinds[rng.integers(len(kinds))]](graph, plan, rng, plans)
        plans.append(plan.copy())
    return np.array(plans)


def long_chain(graph, n_plans=12_000):
    """Enough steps for several blocks, made quickly by going back and forth."""
    short = plans_on(graph, 150, ["two_districts"] * 8 + ["flip", "repeat"])
    return np.resize(np.concatenate([short, short[-2:0:-1]]), (n_plans, len(graph)))


def archived(plans, graph, **options):
    twodelta.save(
        file := io.BytesIO(), plans, graph=graph, container="tda", node_order="file", **options
    )
    return file.getvalue()


def loaded(content, **options):
    return twodelta.load(io.BytesIO(content), **options)


def blocks_of(content):
    return Store(Location(io.BytesIO(content))).contents.blocks

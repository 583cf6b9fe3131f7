"""What the suites run on: seeded chains, and any ensemble files that the user names."""

import itertools
import json
import math
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

import twodelta

# Nodes, districts and plans.
GENERATED = [(2_500, 11, 40_000), (9_000, 18, 20_000), (140_000, 8, 2_000)]


@dataclass(frozen=True)
class Workload:
    name: str
    path: Path  # a TwoDelta .ben
    n_plans: int
    n_nodes: int
    real: bool
    graph: Path | None
    given_xben: Path | None = None  # the file that it came from, if that is one and is used whole
    shapes: Path | None = None


class State:
    """A grid whose nodes are ordered as census ids are: by county, by tract, then anyhow."""

    def __init__(self, n_nodes: int, seed: int = 0) -> None:
        self.rng = np.random.default_rng(seed)
        width = math.isqrt(n_nodes)
        row, column = np.divmod(np.arange(n_nodes), width)
        side = -(-width // 9)
        county = row // side * 9 + column // side
        tract = row // 4 * width + column // 4
        order = np.lexsort((self.rng.random(n_nodes), tract, county))
        self.county = county[order]
        self.places = np.stack([row[order], column[order]], axis=1) / width
        cells, position = np.arange(n_nodes), np.argsort(order)
        right = cells[(column + 1 < width) & (cells + 1 < n_nodes)]
        ends = [right, cells[:-width]], [right + 1, cells[width:]]
        self.edges = position[np.stack([np.concatenate(each) for each in ends], axis=1)]

    def save(self, path: Path) -> None:
        adjacency: list[list[dict[str, int]]] = [[] for _ in self.county]
        for u, v in self.edges.tolist():
            adjacency[u].append({"id": v})
            adjacency[v].append({"id": u})
        people = np.random.default_rng(0).integers(500, 1500, len(adjacency)).tolist()
        nodes = [
            {"id": i, "TOTPOP": people[i], "COUNTY": f"{county:03}"}
            for i, county in enumerate(self.county.tolist())
        ]
        layout = {"directed": False, "multigraph": False, "graph": []}
        path.write_text(json.dumps(layout | {"nodes": nodes, "adjacency": adjacency}))

    def chain(self, n_districts: int) -> Iterator[np.ndarray]:
        """Endless plans, all in one array. Like ReCom, each merges two neighbours and halves them.

        The cut is a line at a random angle, made ragged by noise of about a node's width.
        """
        rng, n_nodes = self.rng, len(self.places)
        plan = np.empty(n_nodes, np.uint16)
        plan[np.argsort(self.county, kind="stable")] = np.arange(n_nodes) * n_districts // n_nodes
        noise = rng.normal(0, 0.5 / math.sqrt(n_nodes), 3 * n_nodes)
        while True:
            yield plan
            a = b = 0
            while a == b:
                tried = plan[self.edges[rng.integers(len(self.edges), size=64)]]
                a, b = tried[np.argmax(tried[:, 0] != tried[:, 1])]
            nodes = np.flatnonzero((plan == a) | (plan == b))
            angle, start = rng.random() * math.tau, rng.integers(n_nodes)
            along = self.places[nodes] @ (math.cos(angle), math.sin(angle))
            along += noise[start : start + len(nodes)]
            middle = np.partition(along, len(nodes) // 2)[len(nodes) // 2]
            plan[nodes] = np.where(along < middle, a, b)


def flip_chain(first: np.ndarray, edges: np.ndarray, n_flips: int) -> tuple[np.ndarray, np.ndarray]:
    """The nodes and labels of flips that keep districts whole, and within a tenth of their size.

    After 100,000 the chain goes back the way that it came, and so on.
    """
    rng, plan, sizes = np.random.default_rng(0), first.tolist(), np.bincount(first)
    slack, drift = (sizes // 10 + 1).tolist(), [0] * len(sizes)
    neighbours: list[set[int]] = [set() for _ in plan]
    for u, v in edges.tolist():
        neighbours[u].add(v)
        neighbours[v].add(u)
    arcs, flips = np.concatenate([edges, edges[:, ::-1]]), []
    for _ in range(10_000):  # which a plan that allows few flips may use up
        if len(flips) >= min(n_flips, 100_000):
            break
        now = np.array(plan)
        cut = arcs[now[arcs[:, 0]] != now[arcs[:, 1]]]
        for node, other in cut[rng.integers(len(cut), size=len(cut) // 4 + 1)].tolist():
            old, new = plan[node], plan[other]
            if old == new or drift[old] <= -slack[old] or drift[new] >= slack[new]:
                continue
            if _is_spare(node, plan, neighbours):
                plan[node], drift[old], drift[new] = new, drift[old] - 1, drift[new] + 1
                flips.append((node, old, new))
    nodes, old_labels, new_labels = np.array(flips).T
    there_and_back = np.r_[nodes, nodes[::-1]], np.r_[new_labels, old_labels[::-1]]
    return np.resize(there_and_back[0], n_flips), np.resize(there_and_back[1], n_flips)


def _is_spare(node: int, plan: list[int], neighbours: list[set[int]]) -> bool:
    """Whether its neighbours in its district stay joined without it, within two steps of it."""
    own = {each for each in neighbours[node] if plan[each] == plan[node]}
    around = own.union(*(neighbours[each] for each in own)) - {node}
    left = {each for each in around if plan[each] == plan[node]}
    reached = [min(own)] if own else []
    for each in reached:
        reached += left & neighbours[each]
        left -= neighbours[each]
    return bool(own) and own <= set(reached)


def write_chain(path: Path, state: State, n_districts: int, n_plans: int) -> Path:
    with twodelta.open(path, "w") as out:
        out.write_many(itertools.islice(state.chain(n_districts), n_plans))
    return path


def generated(folder: Path, quick: bool) -> Iterator[Workload]:
    for n_nodes, n_districts, n_plans in GENERATED:
        state, n_plans = State(n_nodes), n_plans // (10 if quick else 1)
        state.save(graph := folder / f"{n_nodes}.json")
        path = write_chain(folder / f"{n_nodes}.ben", state, n_districts, n_plans)
        yield Workload(f"{n_nodes:,} nodes", path, n_plans, n_nodes, False, graph)


def given(
    folder: Path,
    source: Path,
    graph: Path | None = None,
    shapes: Path | None = None,
    *,
    quick: bool,
) -> Workload:
    path = folder / f"given-{len(list(folder.iterdir()))}.ben"
    twodelta.convert(source, path, variant="twodelta", select=slice(10_000) if quick else None)
    with twodelta.open(path) as plans:
        xben = source if source.suffix == ".xben" and not quick else None
        return Workload(source.stem, path, len(plans), plans.n_nodes, True, graph, xben, shapes)

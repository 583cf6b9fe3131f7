"""An archive: any bytes give a FormatError or sound plans, and any plans come back exactly.

The first byte picks what the rest is: a block's steps or a graph's edges, with the checksums out of
the way; a whole file; or a graph and plans to encode.
"""

import contextlib
import io
import warnings

import numpy as np

import twodelta
from twodelta._containers.archive.decoding import StepDecoder
from twodelta._containers.archive.edges import EdgeGraph
from twodelta._containers.archive.layout import State, StoredBlock
from twodelta._containers.archive.stored_graph import EDGES, parts_of
from twodelta._frames.cursor import Cursor
from twodelta._graph.assembling import from_json

SIDE = 9
MOST_SAMPLES = 10_000  # to repair
AS_IT_IS = {"to": "bendl", "recover": True, "drop": "doubts"}


def graph_of(n_nodes: int, edges: list[tuple[int, int]]) -> dict:
    links = [{"source": u, "target": v} for u, v in edges]
    return {"nodes": [{"id": node, "pop": node} for node in range(n_nodes)], "links": links}


def grid() -> dict:
    """With a hub, and a last node that has no edges."""
    n = SIDE * SIDE
    edges = [(node, node + 1) for node in range(n - 2) if (node + 1) % SIDE]
    edges += [(node, node + SIDE) for node in range(n - SIDE - 1)]
    return graph_of(n, edges + [(40, node) for node in range(0, n - 1, 9)])


GRID_EDGES = parts_of(from_json(grid(), "The grid"))[EDGES].stored
GRID = EdgeGraph.unpack(GRID_EDGES)


def decode(edges: EdgeGraph, coded: bytes) -> None:
    """Whatever frames come before the damage have to play."""
    block = StoredBlock(0, 0, 65535 * 300, 300, 1)
    batches = StepDecoder(edges, block, coded, 0, lambda *_: twodelta.FormatError("Undecodable."))
    try:
        Cursor(batches).skip()
    except twodelta.FormatError as error:
        if error.problem != "Undecodable.":
            raise


def check_steps(data: bytes) -> None:
    decode(GRID, data)


def check_edges(data: bytes) -> None:
    try:
        edges = EdgeGraph.unpack(data)
    except ValueError:
        return
    ends = edges.ends()
    assert ((ends[:, 0] < ends[:, 1]) & (ends[:, 1] < edges.n_nodes)).all()
    decode(edges, data[9:])


def check_file(data: bytes) -> None:
    n_samples = 0
    with (
        contextlib.suppress(twodelta.FormatError),
        twodelta.open(io.BytesIO(data), recover=True) as reader,
    ):
        n_samples = len(reader)
        _ = reader.metadata, reader.graph, reader.runs, dict(reader.assets), dict(reader.columns)
        assert sum(step.count for step in reader.steps()) == n_samples
    if n_samples > MOST_SAMPLES or not data.startswith(b"\x89TDA"):
        return
    try:
        saved = twodelta.repair(io.BytesIO(data), target := io.BytesIO())
    except twodelta.FormatError:
        return
    twodelta.convert(io.BytesIO(target.getvalue()), copy := io.BytesIO(), **AS_IT_IS)
    assert twodelta.verify(io.BytesIO(copy.getvalue())).n_samples == saved.n_samples


def plans_from(data: bytes, n_nodes: int) -> np.ndarray:
    """Each four bytes repaint a stretch, swap two labels or go back to an earlier plan."""
    plans = [np.arange(n_nodes) * 4 // n_nodes]
    for what, x, y, label in zip(*[iter(data)] * 4, strict=False):
        plan = plans[-1].copy() if what & 1 else plans[-1]
        if what & 6 == 2:
            plan[:] = np.where(plan == x % 6, y % 6, np.where(plan == y % 6, x % 6, plan))
        elif what & 6 == 4:
            plan[:] = plans[x % len(plans)]
        else:
            stretch = plan[x % n_nodes :: 1 + what // 32][: 1 + y % n_nodes]
            stretch[:] = label * 257 if what & 56 == 8 else label % 6
        if what & 1:
            plans.append(plan)
    return np.array(plans)


def archived(plans: np.ndarray, graph: dict, **options: object) -> bytes:
    options |= {"graph": graph, "container": "tda", "node_order": "file"}
    twodelta.save(file := io.BytesIO(), plans, **options)
    return file.getvalue()


def check_round_trip(data: bytes) -> None:
    n_nodes, n_edges, *_ = *data[:2], 0, 0
    graph = grid()
    if n_nodes:
        ends = [node % n_nodes for node in data[2 : 2 + 2 * n_edges]]
        graph = graph_of(n_nodes, list(zip(ends[::2], ends[1::2], strict=False)))
    plans = plans_from(data[2 + 2 * n_edges :], len(graph["nodes"]))
    assert np.array_equal(twodelta.load(io.BytesIO(archived(plans, graph))), plans)


CHECKS = check_steps, check_edges, check_file, check_round_trip


def check(data: bytes) -> None:
    with warnings.catch_warnings(action="ignore"):
        CHECKS[sum(data[:1]) % len(CHECKS)](data[1:])


def killed_with_columns() -> bytes:
    with twodelta.open(file := io.BytesIO(), "w", container="tda", graph=graph_of(3, [])) as out:
        for step in range(3):
            out.write([1, 2, step], columns={"step": step})
            out.flush()
        return file.getvalue()


def seeds() -> list[bytes]:
    rng, found = np.random.default_rng(0), [b"\1" + GRID_EDGES]
    for length in 8, 40, 200, 600:
        script = rng.bytes(length)
        with warnings.catch_warnings(action="ignore"):
            content = archived(plans_from(script, SIDE * SIDE), grid(), metadata=1)
        last = State.of_header(content).last
        coded = content[last.body_offset : last.end] + last.tail
        found += b"\0" + coded, b"\2" + content, b"\3\0\0" + script, b"\3\x10\x14" + script
    return [*found, b"\2" + killed_with_columns()]

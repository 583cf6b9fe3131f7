"""Scoring replays deltas in its own way: a .ben is refused, or scored as the reader reads it."""

import tempfile
from functools import cache
from pathlib import Path

import ben_stream
import numpy as np

import twodelta
from twodelta import scores

MOST_NODES, MOST_SAMPLES = 300, 500
CHOSEN = {
    "sum": scores.Tally("x"),
    "cuts": scores.CutEdges(),
    "pieces": scores.Pieces("region"),
    "parts": scores.Components(),
    "connected": scores.ConnectedPieces("region"),
    "by region": scores.TallyByRegion("region", "x"),
    "kept": scores.CoreRetention("region", "x"),
    "range": scores.DeviationRange("x"),
    "excess": scores.Disproportionality("x", "region"),
    "perimeter": scores.Perimeter(boundary="x", shared="length"),
}


@cache
def path_graph(n_nodes: int) -> twodelta.Graph:
    nodes = [{"id": i, "x": i / 8, "region": i // 5} for i in range(n_nodes)]
    links = [{"source": i - 1, "target": i, "length": 1} for i in range(1, n_nodes)]
    return twodelta.Graph.load({"nodes": nodes, "links": links})


def check_file(path: Path) -> None:
    try:
        with twodelta.open(path) as reader:
            if not 0 < reader.n_nodes <= MOST_NODES or len(reader) > MOST_SAMPLES:
                return
            graph = path_graph(reader.n_nodes)
    except twodelta.FormatError:
        return
    try:
        table = twodelta.score(path, CHOSEN, graph=graph)
    except twodelta.FormatError:
        table = None
    try:
        plans = twodelta.load(path)
    except twodelta.FormatError:
        assert table is None
        return
    assert np.array_equal(table.districts, np.unique(plans))
    cuts = np.count_nonzero(np.diff(plans), axis=1)
    assert np.array_equal(table["cuts"], cuts)
    assert np.array_equal(table["parts"].sum(axis=1), cuts + 1)
    assert np.array_equal(table["perimeter"].sum(axis=1), 2 * cuts + graph["x"].sum())
    assert np.array_equal(table["sum"] @ table.districts, plans @ graph["x"])
    assert np.array_equal(table["by region"].sum(axis=1), table["sum"])
    starts_a_part = (np.diff(plans) != 0) | (np.diff(graph["region"]) != 0)
    assert np.array_equal(table["connected"], 1 + starts_a_part.sum(axis=1))
    together = scores.co_occurrence(path, [0])[0]
    assert np.array_equal(together, (plans == plans[:, :1]).mean(axis=0))
    districts = {(plan == label).tobytes() for plan in plans for label in set(plan.tolist())}
    assert scores.count_distinct(path).districts == len(districts)
    assert table["pieces"][-1] == len(set(zip(plans[-1], graph["region"], strict=True)))


@ben_stream.small_buffers()
def check(data: bytes) -> None:
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "run.ben")).write_bytes(ben_stream.with_banner(data))
        check_file(path)


def seeds() -> list[bytes]:
    return ben_stream.seeds()

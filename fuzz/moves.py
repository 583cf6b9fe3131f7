"""Steps of moves: a call is refused whole, or gives the bytes of its plans written one by one.

Every way of reading then gives those plans back, and an archive scores as a bundle does.
"""

import io
import warnings

import numpy as np

import twodelta
from twodelta import _core, scores

SIZES = 1, 3, 64, 65, 200, 4097
OPTIONS = (
    {"container": "bendl", "checkpoint_every": 5},
    {"container": "bendl", "variant": "mkvchain"},
    {"container": "tda"},
)
GRAPHS = {
    n: twodelta.Graph.load(
        {
            "nodes": [{"id": node, "pop": node} for node in range(n)],
            "links": [{"source": node - 1, "target": node} for node in range(1, n)],
        }
    )
    for n in SIZES
}


def steps_from(data: bytes, n_nodes: int) -> tuple[list[int], list[int], list[int], list[int]]:
    """Each four bytes paint a stretch, and may end a step. One node in 256 is past the end."""
    nodes, labels, ends, counts = [], [], [], []
    for what, place, length, label in zip(*[iter(data[:400])] * 4, strict=False):
        start = place * n_nodes // 255
        stretch = range(start, max(start + 1, min(n_nodes, start + 2 * length * (what & 1))))
        nodes += stretch
        labels += [label * 257 if what & 14 == 2 else label % 4] * len(stretch)
        if what & 48:
            ends.append(len(nodes))
            counts.append(1 + what // 64)
    return nodes, labels, [*ends, len(nodes)], [*counts, 1]


def plans_of(first, nodes, labels, ends, counts) -> np.ndarray:
    plans = [first]
    for start, end, count in zip([0, *ends], ends, counts, strict=False):
        plan = plans[-1].copy()
        for node, label in zip(nodes[start:end], labels[start:end], strict=True):
            plan[node] = label
        plans += [plan] * count
    return np.array(plans)


def check_reading(data: bytes, plans: np.ndarray) -> None:
    with twodelta.open(io.BytesIO(data)) as reader:
        [batch] = reader.move_batches()
        steps = batch.nodes, batch.labels, batch.ends, batch.counts
        assert np.array_equal(plans_of(plans[0], *steps)[1:], plans)
        samples = np.arange(len(plans))[::-1]
        for key in np.s_[::-2], np.s_[1:, ::50], (samples, samples % plans.shape[1]):
            assert np.array_equal(reader[key], plans[key])
        cuts = twodelta.score(reader, {"cuts": scores.CutEdges()})["cuts"]
        assert np.array_equal(cuts, np.count_nonzero(np.diff(plans), axis=1))


def check(data: bytes) -> None:
    size, option, simd = data[:3].ljust(3, b"\0")
    n_nodes, default, choices = SIZES[size % len(SIZES)], _core.simd(), _core.simd_choices()
    options = OPTIONS[option % len(OPTIONS)] | {"graph": GRAPHS[n_nodes], "node_order": "file"}
    first, steps = np.arange(n_nodes) * 3 // n_nodes, steps_from(data[3:], n_nodes)
    _core.use_simd(choices[simd % len(choices)])
    try:
        with twodelta.open(by_moves := io.BytesIO(), "w", **options) as out:
            out.write(first)
            try:
                out.write_many_moves(*steps)
                plans = plans_of(first, *steps)
            except twodelta.PlanError:
                assert n_nodes in steps[0]
                plans = first[None]
        with warnings.catch_warnings(action="ignore"):
            check_reading(by_moves.getvalue(), plans)
    finally:
        _core.use_simd(default)
    with twodelta.open(by_plans := io.BytesIO(), "w", **options) as out:
        out.write_many(plans)
    assert by_moves.getvalue() == by_plans.getvalue()


def seeds() -> list[bytes]:
    rng = np.random.default_rng(0)
    return [bytes([i, i // 2, i]) + rng.bytes(120) for i in range(12)]

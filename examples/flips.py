"""A flip chain on an invented state, recorded in batches. Kill it, and run it again to go on.

python examples/flips.py run.tda --steps 100000000 --numba
"""

import math
from pathlib import Path

import click
import numpy as np

import twodelta

SIDE, DISTRICTS, BATCH = 48, 8, 10_000
SLACK = 15  # precincts that a district may gain or lose
COST = 0.7  # of a cut edge
AROUND = [(0, 1), (1, 1), (1, 0), (0, -1), (-1, -1), (-1, 0)]


def rings() -> np.ndarray:
    """Each six-sided precinct's neighbours, in order around it. Past the border they are -1."""
    numbers = np.pad(np.arange(SIDE * SIDE).reshape(SIDE, SIDE), 1, constant_values=-1)
    shifted = [numbers[1 + x : SIDE + 1 + x, 1 + y : SIDE + 1 + y] for x, y in AROUND]
    return np.stack(shifted, axis=-1).reshape(-1, len(AROUND))


def energy_of(plan: np.ndarray, ring: np.ndarray) -> float:
    return COST * np.count_nonzero((plan[ring] != plan[:, None]) & (ring >= 0)) / 2


def flip(plan, ring, energy, nodes, sides, chances):
    """Try to give each node the label on one of its sides. Returns each step's label and energy.

    A step that is rejected gives the node the label that it has, and so is a repeat.
    """
    labels, energies = np.empty(len(nodes), np.uint16), np.empty(len(nodes))
    sizes, ideal = np.bincount(plan), len(plan) // DISTRICTS
    for step, node in enumerate(nodes):
        other = ring[node, sides[step]]
        old, new = plan[node], plan[other if other >= 0 else node]
        if old != new and sizes[old] > ideal - SLACK and sizes[new] < ideal + SLACK:
            n_cuts = n_arcs = 0
            for side in range(6):
                here, before = ring[node, side], ring[node, side - 1]
                is_old = here >= 0 and plan[here] == old
                n_cuts += int(is_old) - int(here >= 0 and plan[here] == new)
                n_arcs += int(is_old and not (before >= 0 and plan[before] == old))
            # With one arc of its own around the node, the district stays in one piece.
            if n_arcs == 1 and chances[step] < math.exp(-COST * n_cuts):
                plan[node], energy = new, energy + COST * n_cuts
                sizes[old] -= 1
                sizes[new] += 1
        labels[step], energies[step] = plan[node], energy
    return labels, energies


@click.command(help=__doc__)
@click.argument("path", type=click.Path(path_type=Path))
@click.option("--steps", default=1_000_000, help=f"In all, rounded up to batches of {BATCH:,}.")
@click.option("--seed", default=1)
@click.option("--numba", "compiles", is_flag=True, help="Compile the sampler, which needs Numba.")
def main(path: Path, steps: int, seed: int, compiles: bool) -> None:
    sampler, ring = flip, rings()
    if compiles:
        import numba

        sampler = numba.njit(flip, nogil=True)
    links = [
        {"source": u, "target": v} for u, row in enumerate(ring.tolist()) for v in row if u < v
    ]
    graph = {"nodes": [{"id": node} for node in range(len(ring))], "links": links}
    rng = np.random.default_rng(seed)
    with twodelta.open(path, "a", recover=True, rewind=True, graph=graph) as out:
        if last := out.rewound_to:
            rng.bit_generator.state, plan = last.state, last.plan
        else:
            plan = (np.arange(len(ring)) * DISTRICTS // len(ring)).astype(np.uint16)
            out.write(plan, columns={"energy": energy_of(plan, ring)})
        while len(out) <= steps:
            nodes, sides = rng.integers(len(plan), size=BATCH), rng.integers(6, size=BATCH)
            energy, chances = energy_of(plan, ring), rng.random(BATCH)
            labels, energies = sampler(plan, ring, energy, nodes, sides, chances)
            out.write_many_moves(nodes, labels, columns={"energy": energies})
            if len(out) % (10 * BATCH) == 1:
                out.checkpoint(rng.bit_generator.state)
        click.echo(f"{path} has {len(out):,} samples.")


if __name__ == "__main__":
    main()

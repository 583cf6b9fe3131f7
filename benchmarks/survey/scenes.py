"""What the survey runs on: one chain with its graph and shapes, in each kind of file."""

import json
import lzma
import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import geopandas
import numpy as np
import shapely
from workloads import State, Workload, write_chain

import twodelta
from twodelta import scores

HELD_LABELS = 1 << 25  # of a chain's first plans, for the jobs that hold or print every label


@dataclass(frozen=True)
class Baseline:
    """`work` does a `share` of the job, where all of it would take too long."""

    name: str
    work: Callable[[], object]
    share: float = 1


@dataclass(frozen=True)
class Job:
    """`work` runs in an empty folder. The times of several baselines are added up."""

    name: str
    work: Callable[[], object]
    baselines: list[Baseline]


class Scene:
    """A file is made when it is first asked for, so a job has to ask before it is timed."""

    def __init__(self, name: str, folder: Path, chain: Path, graph: Path, shapes: Path | None):
        self.name, self.folder, self.chain, self.shapes = name, folder, chain, shapes
        self.graph_file = self.made("graph.json", lambda path: _add_columns(graph, path))
        self.graph = twodelta.Graph.load(self.graph_file)
        with twodelta.open(chain) as plans:
            self.n_plans = len(plans)
            self.plans = plans[: HELD_LABELS // plans.n_nodes]

    def made(self, name: str, make: Callable[[Path], object]) -> Path:
        if not (path := self.folder / name).exists():
            make(path)
        return path

    def whole(self, suffix: str, **options: object) -> Path:
        return self.made(f"all{suffix}", lambda path: twodelta.convert(self.chain, path, **options))

    def held(self, suffix: str, **options: object) -> Path:
        return self.made(f"held{suffix}", lambda path: twodelta.save(path, self.plans, **options))

    @property
    def bundle(self) -> Path:
        return self.whole(".bendl", graph=self.graph)

    @property
    def archive(self) -> Path:
        return self.whole(".tda", graph=self.graph)

    @cached_property
    def table(self) -> scores.Table:
        wanted = {"cuts": scores.CutEdges(), "share": scores.VoteShare("D", "R")}
        wanted["gap"] = scores.EfficiencyGap("D", "R")
        return twodelta.score(self.bundle, wanted, references={"first": self.plans[0]})

    @property
    def saved_table(self) -> Path:
        return self.made("table.parquet", self.table.save)


def _add_columns(source: Path, target: Path) -> None:
    """Invented people, votes and lengths, so that every score can run on any graph."""
    with (lzma.open if source.suffix == ".xz" else open)(source, "rb") as file:
        graph = json.load(file)
    counts = np.random.default_rng(0).integers(200, 800, (len(graph["nodes"]), 2)).tolist()
    for node, (d, r) in zip(graph["nodes"], counts, strict=True):
        node.update(people=d + r, D=d, R=r, area=1.0, boundary_perim=0.5)
        node.setdefault("COUNTY", "001")
    for neighbours in graph["adjacency"]:
        for edge in neighbours:
            edge["shared_perim"] = 1.0
    target.write_text(json.dumps(graph))


def generated(folder: Path, n_nodes: int, n_districts: int, n_plans: int) -> Scene:
    """On a grid whose shapes are squares of 100 m."""
    chain, graph, shapes = (folder / name for name in ("all.ben", "grid.json", "shapes.parquet"))
    if not shapes.exists():
        state = State(n_nodes)
        state.save(graph)
        write_chain(chain, state, n_districts, n_plans)
        y, x = 100 * np.rint(state.places.T * math.isqrt(n_nodes)) + [[4e6], [45e4]]
        squares = shapely.box(x, y, x + 100, y + 100)
        frame = geopandas.GeoDataFrame({"id": np.arange(n_nodes)}, geometry=squares, crs=26917)
        frame.to_parquet(shapes)
    return Scene(f"{n_nodes:,} nodes", folder, chain, graph, shapes)


def given(folder: Path, workload: Workload) -> Scene:
    return Scene(workload.name, folder, workload.path, workload.graph, workload.shapes)

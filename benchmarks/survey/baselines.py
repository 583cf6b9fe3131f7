"""The baselines that several jobs share: what a user without twodelta would run."""

import collections
import json
import lzma
import subprocess
import sys
from collections.abc import Iterable
from pathlib import Path

import binary_ensemble as peer
import geopandas
import numpy as np

import twodelta
from survey.scenes import Baseline, Scene

FEW_LABELS = 1 << 22  # for a baseline that takes the same time for every plan


def drain(items: Iterable[object]) -> None:
    collections.deque(items, maxlen=0)


def few_plans(scene: Scene) -> np.ndarray:
    return scene.plans[: FEW_LABELS // scene.graph.n_nodes]


def starting(*modules: str) -> Baseline:
    statement = f"import {', '.join(modules)}"
    return Baseline(
        statement, lambda: subprocess.run([sys.executable, "-c", statement], check=True)
    )


def parsing_the_graph(scene: Scene) -> Baseline:
    return Baseline("json.loads of the graph", lambda: json.loads(scene.graph_file.read_bytes()))


def compressing_the_graph(scene: Scene) -> Baseline:
    """binary-ensemble's bundles take a higher level, and over a minute for the largest graph."""
    text = scene.graph_file
    return Baseline("xz -2 of the graph", lambda: lzma.compress(text.read_bytes(), preset=2))


def peer_writing(scene: Scene, n_plans: int) -> Baseline:
    lists = few_plans(scene).tolist()

    def write() -> None:
        with peer.BenEncoder(Path("a.ben"), variant="twodelta") as out:
            drain(map(out.write, lists))

    return Baseline(f"binary-ensemble writes {n_plans:,}", write, len(lists) / n_plans)


def peer_reading(scene: Scene, n_plans: int) -> Baseline:
    plans = few_plans(scene)
    path = scene.made("few.ben", lambda path: twodelta.save(path, plans))
    name = f"binary-ensemble reads {n_plans:,}"
    return Baseline(name, lambda: drain(peer.BenDecoder(path)), len(plans) / n_plans)


def peer_looking_up(scene: Scene) -> Baseline:
    name = "binary-ensemble looks up the last"
    return Baseline(name, lambda: peer.BenDecoder(scene.chain).lookup(scene.n_plans - 1))


def tallying(scene: Scene, n_plans: int) -> Baseline:
    plans, people = few_plans(scene), scene.graph["people"].astype(float)

    def tally() -> None:
        drain(np.bincount(plan, people) for plan in plans)

    return Baseline(f"np.bincount of {n_plans:,}", tally, len(plans) / n_plans)


def reading_shapes(scene: Scene) -> Baseline:
    def read() -> None:
        geopandas.read_parquet(scene.shapes).is_valid.all()

    return Baseline("GeoPandas reads and checks the shapes", read)

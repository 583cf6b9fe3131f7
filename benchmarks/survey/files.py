"""Graphs, writers, readers and conversions."""

import bz2
import hashlib
import itertools
import json
import pickle
import shutil
import zlib
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import networkx
import numpy as np
import pandas
import pcodec
from gerrychain import Partition

import twodelta
from survey.baselines import (
    compressing_the_graph,
    drain,
    few_plans,
    parsing_the_graph,
    peer_looking_up,
    peer_reading,
    peer_writing,
    reading_shapes,
)
from survey.scenes import Baseline, Job, Scene
from twodelta import bzip2, integers
from twodelta.gerrychain import record, replay

MOST_IN_PCOMPRESS = 65_534


def graphs(scene: Scene) -> Iterator[Job]:
    parsing, graph = [parsing_the_graph(scene)], scene.graph

    def every_column() -> None:
        loaded = twodelta.Graph.load(scene.graph_file)
        drain([loaded.ids, loaded.edges, *map(loaded.__getitem__, loaded.columns)])
        drain(map(loaded.edge_column, loaded.edge_columns))

    def by_networkx() -> networkx.Graph:
        return networkx.adjacency_graph(json.loads(scene.graph_file.read_bytes()))

    yield Job("Graph.load", partial(twodelta.Graph.load, scene.graph_file), parsing)
    yield Job("Graph.load, and every column", every_column, parsing)
    yield Job("Graph.load of a bundle", partial(twodelta.Graph.load, scene.bundle), parsing)
    yield Job("Graph.load of an archive", partial(twodelta.Graph.load, scene.archive), parsing)
    yield Job("Graph, pickled and back", lambda: pickle.loads(pickle.dumps(graph)), parsing)
    building = [Baseline("networkx.adjacency_graph", by_networkx)]
    yield Job("Graph.to_networkx", graph.to_networkx, building)
    yield Job("Graph.to_networkx, and load", lambda: graph.load(graph.to_networkx()), building)
    if scene.shapes:
        from_shapes = partial(twodelta.Graph.load, scene.shapes)
        yield Job("Graph.load of shapes", from_shapes, [reading_shapes(scene), *parsing])


def writers(scene: Scene) -> Iterator[Job]:
    plans, graph, few = scene.plans, scene.graph, few_plans(scene)
    writing = [peer_writing(scene, len(plans))]

    def write(name: str, plans=plans, each=None, **options) -> None:
        with twodelta.open(name, "w", **options) as out:
            for plan in plans:
                out.write(plan)
                if each:
                    each(out)

    def write_many_moves(batches: list[twodelta.MoveBatch]) -> None:
        with twodelta.open("a.ben", "w") as out:
            for batch in batches:
                out.write_many_moves(batch.nodes, batch.labels, batch.ends, batch.counts)

    def write_moves(steps: list[tuple[np.ndarray, np.ndarray]]) -> None:
        with twodelta.open("a.ben", "w") as out:
            out.write(plans[0])
            drain(itertools.starmap(out.write_moves, steps))

    def resume(path: Path, last: np.ndarray) -> None:
        with twodelta.open(shutil.copy(path, "."), "a") as out:
            out.write(last)

    storing = [parsing_the_graph(scene), compressing_the_graph(scene)]
    for suffix in ".ben", ".xben", ".bendl":
        yield Job(f"write to {suffix}", partial(write, f"a{suffix}"), writing)
    for suffix in ".bendl", ".tda":
        job = partial(write, f"a{suffix}", graph=scene.graph_file)
        yield Job(f"write to {suffix}, with a graph", job, [*writing, *storing])
    yield Job("write lists", partial(write, "a.ben", few.tolist()), [peer_writing(scene, len(few))])
    by_id = [dict(zip(graph.ids, plan, strict=True)) for plan in few[:200].tolist()]
    job = partial(write, "a.bendl", by_id, graph=scene.graph_file)
    yield Job("write dicts, with a graph", job, [peer_writing(scene, len(by_id)), *storing])
    for name, each in {
        "repeat": lambda out: out.repeat(2),
        "flush": lambda out: out.flush(),
        "checkpoint": lambda out: out.checkpoint({"step": len(out)}),
    }.items():
        job = partial(write, "a.bendl", plans[:200], each)
        yield Job(f"write and {name}", job, [peer_writing(scene, len(plans[:200]))])
    yield Job("save", partial(twodelta.save, "a.ben", plans), writing)
    batches = list(twodelta.open(scene.held(".ben")).move_batches())
    yield Job("write_many_moves", partial(write_many_moves, batches), writing)
    steps = [(np.flatnonzero(a != b), b[a != b]) for a, b in itertools.pairwise(plans)]
    yield Job("write_moves", partial(write_moves, steps), writing)
    last, looking = twodelta.open(scene.chain)[-1], peer_looking_up(scene)
    for path in scene.chain, scene.bundle, scene.archive:
        baselines = [looking] if path == scene.chain else [looking, parsing_the_graph(scene)]
        yield Job(f"resume a {path.suffix}", partial(resume, path, last), baselines)


def readers(scene: Scene) -> Iterator[Job]:
    reading = [peer_reading(scene, scene.n_plans)]
    looking = [peer_looking_up(scene)]
    uses = {
        "len": (len, looking),
        "the last plan": (lambda plans: plans[-1], looking),
        "iterate": (drain, reading),
        "batches": (lambda plans: drain(plans.batches()), reading),
        "steps": (lambda plans: drain(plans.steps()), reading),
        "move_batches": (lambda plans: drain(plans.move_batches()), reading),
        "two nodes of every plan": (lambda plans: plans[:, [0, 3]], reading),
    }
    for path in scene.chain, scene.whole(".xben"), scene.bundle, scene.archive:
        for name, (use, baselines) in uses.items():
            job = partial(lambda use, path: use(twodelta.open(path)), use, path)
            yield Job(f"{name}, of a {path.suffix}", job, baselines)
        yield Job(f"verify a {path.suffix}", partial(twodelta.verify, path), reading)
        yield Job(f"repair a {path.suffix}", partial(twodelta.repair, path, path.name), reading)
    held, reading = scene.held(".ben"), [peer_reading(scene, len(scene.plans))]
    yield Job("load", partial(twodelta.load, held), reading)
    hashing = Baseline("hashlib", partial(hashlib.sha256, scene.plans))
    yield Job("verify, digest", partial(twodelta.verify, held, digest=True), [*reading, hashing])


def conversions(scene: Scene) -> Iterator[Job]:
    plans, held, graph = scene.plans, scene.held(".ben"), scene.graph
    reading, writing = peer_reading(scene, len(plans)), peer_writing(scene, len(plans))
    suffixes = [".npy", ".jsonl", ".jsonl.gz", ".parquet", ".rds"]
    few = few_plans(scene)
    share, text = len(few) / len(plans), json.dumps(few.tolist(), separators=(",", ":")).encode()
    compressing = {
        ".jsonl.gz": [Baseline("zlib of the text", partial(zlib.compress, text), share)],
        ".rds": [Baseline("zlib of the matrix", lambda: zlib.compress(few.astype(">i4")), share)],
    }
    if graph.n_nodes <= MOST_IN_PCOMPRESS:
        suffixes.append(".chain")
    for suffix in suffixes:
        baselines = [reading, *compressing.get(suffix, [])]
        yield Job(f"convert to {suffix}", partial(twodelta.convert, held, f"a{suffix}"), baselines)
        job = partial(twodelta.convert, scene.held(suffix), "a.ben")
        yield Job(f"convert from {suffix}", job, [writing])
    yield Job("convert to redist", partial(twodelta.convert, held, "a.csv", to="redist"), [reading])
    matrix = scene.made("redist.csv", partial(twodelta.convert, held, to="redist"))
    job = partial(twodelta.convert, matrix, "a.ben", format="redist")
    yield Job("convert from redist", job, [writing])

    def save_one(path: Path | str) -> None:
        twodelta.save(path, plans[0], graph=graph, format="assignment")

    one = scene.made("one.csv", save_one)
    yield Job(
        "save an assignment",
        partial(save_one, "a.csv"),
        [Baseline("pandas writes it", partial(pandas.read_csv(one).to_csv, "a.csv"))],
    )
    joining = Baseline(
        "pandas reads and joins it", lambda: pandas.read_csv(one, index_col=0).loc[list(graph.ids)]
    )
    yield Job("load an assignment", partial(twodelta.load, one, graph=graph), [joining])

    both = [peer_reading(scene, scene.n_plans), peer_writing(scene, scene.n_plans)]
    with_graph = [*both, parsing_the_graph(scene), compressing_the_graph(scene)]
    for name, source, target, options, baselines in [
        ("to .bendl", scene.chain, "a.bendl", {}, both),
        ("to .xben", scene.chain, "a.xben", {}, both),
        ("to .tda", scene.bundle, "a.tda", {}, with_graph),
        ("from .tda", scene.archive, "a.bendl", {}, with_graph),
        ("two runs", [scene.bundle, scene.archive], "a.bendl", {}, with_graph * 2),
        ("thinned", scene.chain, "a.ben", {"thin": 10}, both[:1]),
        ("relabel=match", scene.chain, "a.ben", {"relabel": "match"}, both),
        ("relabel=first-seen", scene.chain, "a.ben", {"relabel": "first-seen"}, both),
        ("reorder=cluster", scene.bundle, "a.bendl", {"reorder": "cluster"}, with_graph),
    ]:
        yield Job(
            f"convert {name}", partial(twodelta.convert, source, target, **options), baselines
        )
    counties = sorted(set(graph["COUNTY"].tolist()))
    coarse = {"nodes": [{"id": each} for each in counties], "links": []}
    options = {"onto": coarse, "by": "COUNTY", "majority": "people", "graph": graph}
    yield Job("convert onto", partial(twodelta.convert, scene.chain, "a.ben", **options), both)


def chains(scene: Scene) -> Iterator[Job]:
    plans = few_plans(scene)[:100]
    flips = [
        {node: int(new[node]) for node in np.flatnonzero(old != new).tolist()}
        for old, new in itertools.pairwise(plans)
    ]

    def partitions() -> Iterator[Partition]:
        network = networkx.convert_node_labels_to_integers(scene.graph.to_networkx())
        yield (partition := Partition(network, dict(enumerate(plans[0].tolist()))))
        for each in flips:
            yield (partition := partition.flip(each))

    making = [Baseline("GerryChain makes the partitions", lambda: drain(partitions()))]
    yield Job("make and record partitions", lambda: drain(record(partitions(), "a.bendl")), making)
    job = partial(replay, scene.bundle, select=slice(len(plans)))
    yield Job("replay", lambda: drain(job()), making)


def codecs(scene: Scene) -> Iterator[Job]:
    values = np.cumsum(scene.table["cuts"], dtype=np.int64)
    ours, page = integers.encode(values), integers.encode_parquet(values)
    compress = partial(pcodec.standalone.simple_compress, values, pcodec.ChunkConfig())
    encoding = [Baseline("pcodec encodes", compress)]
    decoding = [
        Baseline("pcodec decodes", partial(pcodec.standalone.simple_decompress, compress()))
    ]
    for function in integers.encode, integers.encode_parquet:
        yield Job(f"integers.{function.__name__}", partial(function, values), encoding)
    for function, *arguments in [
        *((each, ours) for each in (integers.decode, integers.info, integers.sum)),
        *((each, ours) for each in (integers.min, integers.max)),
        (integers.search, ours, values[::100]),
        (integers.intersect, ours, ours),
        (integers.decode_parquet, page, np.int64),
    ]:
        yield Job(f"integers.{function.__name__}", partial(function, *arguments), decoding)

    with scene.held(".jsonl").open("rb") as file:
        text = file.read(1 << 21)

    def through_a_file(module) -> None:
        with module.open("a.bz2", "wb") as out:
            out.write(text)
        with module.open("a.bz2") as file:
            file.read()

    yield Job(
        "bzip2.compress",
        partial(bzip2.compress, text),
        [Baseline("bz2.compress", partial(bz2.compress, text))],
    )
    yield Job(
        "bzip2.open",
        partial(through_a_file, bzip2),
        [Baseline("bz2.open", partial(through_a_file, bz2))],
    )

"""twodelta's side of each timed row of the benchmark, through public calls alone.

against.py runs this file under two builds. It reads a job's number from each line of its input,
and answers with the seconds that the job took and a digest of its result.
"""

import collections
import hashlib
import itertools
import json
import sys
import tempfile
import time
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np

import twodelta
from twodelta import bzip2, integers, scores

LABELS = 1 << 24  # of a chain's first plans, for the jobs that hold or print them all

Job = Callable[[Path], object]  # given a new folder; returns bytes, an array, a path or None


def write(name: str, plans, folder: Path, **options) -> Path:
    with twodelta.open(folder / name, "w", **options) as out:
        for plan in plans:
            out.write(plan)
    return folder / name


def write_many(plans, folder: Path) -> Path:
    with twodelta.open(folder / "a.ben", "w") as out:
        out.write_many(plans)
    return folder / "a.ben"


def iterate(path: Path, _: Path) -> None:
    with twodelta.open(path) as plans:
        collections.deque(plans, maxlen=0)


def steps(path: Path, _: Path) -> None:
    with twodelta.open(path) as plans:
        collections.deque(plans.steps(), maxlen=0)


def look_up(path: Path, samples: list[int], _: Path) -> np.ndarray:
    with twodelta.open(path) as plans:
        for sample in samples:
            plan = plans[sample]
    return plan


def convert(source: Path, name: str, folder: Path, **options) -> Path:
    twodelta.convert(source, folder / name, **options)
    return folder / name


def score(source: Path, chosen, _: Path, **options) -> np.ndarray:
    return twodelta.score(source, chosen, **options)[next(iter(chosen))]


def record(partitions, folder: Path) -> Path:
    from twodelta.gerrychain import record

    collections.deque(record(partitions, folder / "a.ben", mode="w"), maxlen=0)
    return folder / "a.ben"


def partitions_of(plans: np.ndarray) -> list:
    import networkx
    from gerrychain import Partition

    assignment = dict(enumerate(plans[0].tolist()))
    found = [Partition(networkx.empty_graph(plans.shape[1]), assignment)]
    for old, new in itertools.pairwise(plans):
        moved = np.flatnonzero(old != new)
        found.append(found[-1].flip(dict(zip(moved.tolist(), new[moved].tolist(), strict=True))))
    return found


def codec_jobs(path: Path, folder: Path) -> Iterator[tuple[str, Job]]:
    with twodelta.open(path) as reader:
        n_plans, plans = len(reader), reader[: LABELS // reader.n_nodes]
    yield "write uint16", partial(write, "a.ben", list(plans))
    yield "write int64", partial(write, "a.ben", list(plans.astype(np.int64)))
    yield "write list", partial(write, "a.ben", plans.tolist())
    yield "write_many", partial(write_many, plans)
    yield "iterate", partial(iterate, path)
    yield "thinned load", lambda _: twodelta.load(path, thin=100)
    yield "steps", partial(steps, path)
    for variant in "mkvchain", "standard":
        yield f"{variant}: write", partial(write, "a.ben", list(plans), variant=variant)
        written = write(f"{variant}.ben", plans, folder, variant=variant)
        yield f"{variant}: iterate", partial(iterate, written)
    short = write("short.ben", plans, folder)
    yield ".xben: write", partial(write, "a.xben", list(plans))
    yield ".xben: two threads", partial(convert, short, "a.xben", threads=2)
    yield ".xben: iterate", partial(iterate, convert(path, "all.xben", folder, level=1))
    yield "len", lambda _: np.array(len(twodelta.open(path)))
    yield "first lookup", partial(look_up, path, [n_plans * 7 // 10])
    samples = np.random.default_rng(0).integers(n_plans, size=1000).tolist()
    yield "later lookups", partial(look_up, path, samples)
    yield "JSON Lines out", partial(convert, short, "a.jsonl")
    yield "JSON Lines in", partial(convert, convert(short, "short.jsonl", folder), "a.ben")
    yield ".ben to .bendl", partial(convert, path, "a.bendl")
    yield "select=-1", lambda _: twodelta.load(path, select=-1)
    if plans.shape[1] <= 65_534:  # all that the format has room for
        packed = convert(path, "all.chain", folder)
        yield "pcompress in", partial(convert, packed, "a.ben")
    yield "relabel", partial(convert, short, "a.ben", relabel="match")
    yield "recording", partial(record, partitions_of(plans[: max(12, len(plans) // 16)]))


def graph_jobs(path: Path, graph_path: Path, folder: Path) -> Iterator[tuple[str, Job]]:
    graph = twodelta.Graph.load(graph_path)
    first = convert(path, "first.bendl", folder, graph=graph, select=0)
    yield "reorder", partial(convert, first, "a.bendl", reorder="cluster")
    people, county = (
        min((name for name in graph.columns if name.upper().startswith(start)), default=None)
        for start in ("TOTPOP", "COUNTY")
    )
    chosen = {"cuts": scores.CutEdges()}
    if people and county:
        chosen |= {"pop": scores.Tally(people), "splits": scores.Splits(county)}
    archive = convert(path, "short.tda", folder, graph=graph, select=slice(8000))
    samples = np.random.default_rng(0).integers(len(twodelta.open(archive)), size=300).tolist()
    yield "30 lookups in an archive", partial(look_up, archive, samples[:30])
    yield "300 lookups in an archive", partial(look_up, archive, samples)
    bundle = convert(path, "all.bendl", folder, graph=graph)
    loaded = twodelta.Graph.load(bundle)
    yield "score", partial(score, path, chosen, graph=graph)
    yield "Contiguous", partial(score, path, {"whole": scores.Contiguous()}, graph=graph)
    yield "score, two workers", partial(score, path, chosen, graph=graph, workers=2)
    yield "score a bundle, graph loaded", partial(score, bundle, chosen, graph=loaded)
    yield "score a bundle, and load its graph", partial(score, bundle, chosen)


def other_jobs() -> Iterator[tuple[str, Job]]:
    values = np.random.default_rng(0).integers(1, 100, 10**7).cumsum()
    encoded = integers.encode(values, method="packed")
    yield "integers: encode", lambda _: integers.encode(values, method="packed")
    yield "integers: decode", lambda _: integers.decode(encoded)
    text = b"".join(
        path.read_bytes() for path in sorted(Path(json.__file__).parents[1].glob("*.py"))
    )
    yield "bzip2", lambda _: bzip2.compress(text)
    yield "bzip2, two threads", lambda _: bzip2.compress(text, threads=2)


def digest(result: object) -> str:
    if isinstance(result, Path):
        result = result.read_bytes()
    return hashlib.sha256(b"" if result is None else np.asarray(result).tobytes()).hexdigest()


def main() -> None:
    """The arguments are a chain and perhaps its graph; without any, the jobs that need neither."""
    warnings.simplefilter("ignore")
    paths = [Path(argument) for argument in sys.argv[1:]]
    with tempfile.TemporaryDirectory() as prepared:
        jobs = list(codec_jobs(paths[0], Path(prepared)) if paths else other_jobs())
        if len(paths) == 2:
            jobs += graph_jobs(*paths, Path(prepared))
        print(json.dumps([name for name, _ in jobs]), flush=True)
        for line in sys.stdin:
            _, job = jobs[int(line)]
            with tempfile.TemporaryDirectory() as folder:
                start = time.perf_counter()
                result = job(Path(folder))
                seconds = time.perf_counter() - start
                print(json.dumps([seconds, digest(result)]), flush=True)


if __name__ == "__main__":
    main()

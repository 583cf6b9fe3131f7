"""Each command, beside a script that starts Python and does the baseline of its call."""

import shutil
import subprocess
import sys
from collections.abc import Iterator
from functools import partial

from survey.baselines import parsing_the_graph, peer_reading, reading_shapes, starting, tallying
from survey.scenes import Job, Scene


def command(*arguments: object) -> None:
    words = [sys.executable, "-m", "twodelta", *map(str, arguments)]
    done = subprocess.run(words, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True)
    if done.returncode:
        raise RuntimeError(done.stderr)


def commands(scene: Scene) -> Iterator[Job]:
    chain, bundle, archive, saved = scene.chain, scene.bundle, scene.archive, scene.saved_table
    start, reading = [starting("numpy")], [starting("numpy"), peer_reading(scene, scene.n_plans)]
    graph = [parsing_the_graph(scene)]
    scoring = [*reading, *graph, tallying(scene, scene.n_plans)]
    tables, charts = starting("pandas", "pyarrow.parquet"), starting("matplotlib.pyplot")
    wanted = ["-s", "cut-edges", "-s", "share=vote-share:D,R"]
    jobs = {
        "--version": (["--version"], start),
        "--help": (["--help"], start),
        "info of a bundle": (["info", bundle], start),
        "info of an archive": (["info", archive], start),
        "get from a bundle": (["get", bundle, 1], start),
        "get from an archive": (["get", archive, 1], start),
        "verify a bundle": (["verify", bundle], [*reading, *graph]),
        "verify an archive": (["verify", archive], [*reading, *graph]),
        "verify --against": (["verify", saved, "--against", bundle, "--no-references"], scoring),
        "repair": (["repair", bundle, "a.bendl"], [*reading, *graph]),
        "convert": (["convert", chain, "a.bendl"], reading),
        "convert to an archive": (["convert", bundle, "a.tda"], [*reading, *graph]),
        "convert --where": (["convert", bundle, "a.ben", "--where", "cut-edges>0"], scoring),
        "score": (["score", bundle, *wanted], scoring),
        "score --summary": (["score", bundle, *wanted, "--summary"], scoring),
        "score to Parquet": (["score", bundle, *wanted, "-o", "a.parquet"], [*scoring, tables]),
        "score --compare of a table": (["score", saved, "--compare"], [tables]),
        "count-distinct": (["count-distinct", chain], reading),
        "co-occurrence": (["co-occurrence", chain, "-n", 0], reading),
        "plot": (["plot", "histogram", saved, "-s", "cuts", "-o", "a.png"], [tables, charts]),
        "bundle create": (["bundle", "create", chain, "a.bendl"], start),
        "bundle list": (["bundle", "list", bundle], start),
        "bundle extract": (["bundle", "extract", bundle, "graph.json", "-o", "a"], start + graph),
    }
    if scene.shapes:
        mapping = [starting("geopandas"), *graph, reading_shapes(scene)]
        one = [bundle, "--sample", 0, "--shapes", scene.shapes]
        jobs["districts"] = ["districts", *one, "-o", "a.gpkg"], mapping
        jobs["plot map"] = ["plot", "map", *one, "-o", "a.png"], [*mapping, charts]
    for name, (arguments, baselines) in jobs.items():
        yield Job(f"twodelta {name}", partial(command, *arguments), baselines)

    def add_and_remove() -> None:
        command("bundle", "add", shutil.copy(bundle, "a.bendl"), __file__, "--name", "script")
        command("bundle", "remove", "a.bendl", "script")

    yield Job("twodelta bundle add, and remove", add_and_remove, start * 2)

"""A call shows all its options, and its errors advise no others."""

import importlib
import inspect
import json
import re
from pathlib import Path

import pytest
from routes.board import BY_SORTED_ID, IDS, SCORES, SHUFFLE, N, bands, by_id, graph, saved, shapes

import twodelta
from twodelta import scores

pytestmark = pytest.mark.filterwarnings("ignore::twodelta.TwoDeltaWarning")

PLANS = bands(3)


@pytest.mark.parametrize("module", ["", ".scores", ".plots", ".gerrychain", ".integers", ".bzip2"])
def test_no_function_hides_its_options(module):
    if needed := {".plots": "matplotlib", ".gerrychain": "gerrychain"}.get(module):
        pytest.importorskip(needed)
    module = importlib.import_module(f"twodelta{module}")
    public = [getattr(module, name) for name in module.__all__]
    members = [each for kind in filter(inspect.isclass, public) for each in vars(kind).values()]
    hiding = {
        function.__qualname__
        for function in filter(inspect.isfunction, public + members)
        for parameter in inspect.signature(function).parameters.values()
        if parameter.kind is parameter.VAR_KEYWORD
    }
    # Their keywords name new scores, and the fields of a dataclass from Python 3.13 on.
    assert hiding <= {"Table.assign", "_replace"}


@pytest.fixture
def troubles():
    """Sources and graphs that some routes refuse, each for another cause."""
    whole = Path(saved("run.bendl", PLANS, graph=graph())).read_bytes()
    Path("torn.bendl").write_bytes(whole[:-9])
    Path("torn.ben").write_bytes(Path(saved("run.ben", PLANS)).read_bytes()[:-1])
    Path("gap.csv").write_text("id,district\n" + "".join(f"{id_},1\n" for id_ in IDS[1:]))
    Path("two.csv").write_text("id,a,b\n" + "".join(f"{id_},1,2\n" for id_ in IDS))
    Path("unknown.txt").write_text("?")
    Path("other.json").write_text(json.dumps(graph(ids=[f"x{i}" for i in range(N)])))
    Path("larger.json").write_text(
        json.dumps(graph(range(N + 1), [*IDS, "x"], pop=[1] * 65, GEOID=[1] * 65))
    )
    saved("sorted.ben", PLANS[:, BY_SORTED_ID])
    saved("scattered.ben", PLANS[:, SHUFFLE])
    saved("water.bendl", PLANS, graph=graph(), unassigned=0)
    saved("moved.bendl", PLANS, graph=graph(), reorder="rcm")
    saved("names.bendl", by_id(["abcd"[i] for i in PLANS[0]]), graph=graph())
    lone = ["torn.bendl", "torn.ben", "gap.csv", "two.csv", "unknown.txt", "sorted.ben"]
    return [
        *[([path], "graph.json") for path in [*lone, "scattered.ben"]],
        (["run.ben"], None),
        (["run.bendl"], "other.json"),
        (["run.bendl"], "larger.json"),
        *[([path, "run.ben"], None) for path in ("water.bendl", "moved.bendl", "names.bendl")],
    ]


CALLS = {
    "load": (),
    "convert": ("new.ben",),
    "repair": ("new.bendl",),
    "score": (SCORES,),
    "scores.count_moves": (),
    "scores.count_distinct": (),
    "scores.co_occurrence": (IDS[:1],),
    "scores.dask_array": (),
    "scores.dissolve": (),
    "gerrychain.replay": (),
}


@pytest.mark.parametrize("name", CALLS)
def test_an_error_advises_only_options_of_its_call(troubles, name):
    for needed in "gerrychain", "geopandas", "dask.array":
        pytest.importorskip(needed)
    module, _, name_in_module = f"twodelta.{name}".rpartition(".")
    function = getattr(importlib.import_module(module), name_in_module)
    arguments = (shapes(),) if function is scores.dissolve else CALLS[name]
    advised = set()
    for sources, graph_file in troubles:
        if len(sources) > 1 and name in ("repair", "gerrychain.replay"):
            continue
        Path("new.ben").unlink(missing_ok=True)
        try:
            result = function(sources if sources[1:] else sources[0], *arguments, graph=graph_file)
            if name == "gerrychain.replay":
                list(result)
        except (twodelta.TwoDeltaError, ValueError, FileExistsError) as error:
            advised |= set(re.findall(r"\b([a-z_]+)=", str(error)))
    assert "node_order" in advised
    assert advised <= set(inspect.signature(function).parameters)


@pytest.mark.parametrize(
    ("name", "rest"),
    [
        ("convert", "new.ben"),
        ("score", "-s cut-edges"),
        ("repair", "new.bendl"),
        ("bundle create", "new.bendl"),
        ("get", "0:"),
        ("verify", ""),
        ("info", ""),
    ],
)
def test_an_error_advises_only_flags_of_its_command(command, troubles, name, rest):
    flags = set(re.findall(r"--[a-z-]+", command(f"{name} --help").out))
    n_refused = 0
    for sources, graph_file in troubles:
        option = f"--graph {graph_file}" if graph_file and "--graph" in flags else ""
        done = command(f"{name} {' '.join(sources)} {rest} {option}")
        n_refused += done.status != 0
        message = re.sub(r"twodelta (convert|repair) .*", "", done.err)  # whole commands to run
        assert set(re.findall(r"--[a-z-]+", message)) <= flags, done.err
        assert not re.search(r"[a-z]=|`", message), done.err
    assert n_refused

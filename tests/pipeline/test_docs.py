import gzip
import json
import lzma
import re
from pathlib import Path

import pytest

import twodelta

DOCS = Path(__file__).parents[2] / "docs"

# A path of four nodes, whose ids are not in sorted order.
NODES = [
    {"id": id_, "county": county, "precinct": precinct, "GEOID20": f"0{i}"}
    for i, (id_, county, precinct) in enumerate(zip("badc", "AAEE", "1212", strict=True))
]
GRAPH = {"nodes": NODES, "links": [{"source": a, "target": b} for a, b in ("ba", "ad", "dc")]}
PLANS = [[1, 1, 2, 2], [1, 1, 2, 2], [1, 2, 2, 2]]
WHOLE, SPLIT = {"A": 1, "E": 2}, {"A": {"1": 1, "2": 2}, "E": 2}
ATLAS = ["Atlas", {"formatVersion": "2"}, {}, *({"assignment": m} for m in (WHOLE, WHOLE, SPLIT))]
FILES = {
    "graph.json": json.dumps(GRAPH),
    "assignments.json": json.dumps([dict(zip("cdab", p[::-1], strict=True)) for p in PLANS]),
    "chain.jsonl": "\n".join(json.dumps({"assignment": plan}) for plan in PLANS),
    "run.chain": lzma.compress(
        bytes.fromhex(
            "FFFE 01 0000 0001 FFFE 01 0002 0003 FFFF  "
            "FFFF  FFFE 01 0000 0002 0003 FFFE 01 0001 FFFF"
        )
    ),
    "frcw.out": "0,[1, 1, 2, 2]\n2,[1, 2, 2, 2]\n",
    "atlas.jsonl.gz": gzip.compress("\n".join(map(json.dumps, ATLAS)).encode()),
    "redist.csv": '"","cd","1","2","3"\n"1",2,1,1,1\n"2",2,1,1,2\n"3",2,2,2,2\n"4",1,2,2,2\n',
    "smc_assignments.csv": '"","V1","V2","V3","V4"\n"1",1,1,2,2\n"2",1,1,2,2\n"3",1,2,2,2\n',
    "enacted.csv": "BLOCKID|DISTRICT\n03|02\n02|ZZ\n01|01\n00|01\n",
}


def run_page(name):
    blocks = re.findall(r"```python\n(.*?)```", (DOCS / name).read_text("utf-8"), re.DOTALL)
    exec("\n".join(blocks), names := {})
    return names


@pytest.mark.filterwarnings("ignore:Left behind")
def test_every_recipe_gives_the_plans_of_its_sampler(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, content in FILES.items():
        Path(name).write_bytes(content.encode() if isinstance(content, str) else content)
    names = run_page("recipes.md")
    made = [*tmp_path.glob("*.bendl"), tmp_path / "for_redist.csv"]
    assert [twodelta.load(path, graph=GRAPH).tolist() for path in made] == [PLANS] * 8
    assert (names["steps"].tolist(), names["enacted"].tolist()) == ([0, 1, 2], [1, 1, 0, 2])
    assert Path("last.csv").read_text() == "id,district\nb,1\na,2\nd,2\nc,2\n"


@pytest.mark.filterwarnings("ignore:Left behind")
def test_the_examples_of_converting_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert run_page("converting.md")["thinned"].tolist() == [
        [1, 2, 2, 2],
        [1, 1, 2, 2],
        [1, 2, 2, 1],
    ]

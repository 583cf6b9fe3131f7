"""Three plans as each sampler writes them, for the recipes in the manual."""

import gzip
import json
import lzma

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
    "neighbours.json": json.dumps({"b": ["a"], "a": ["b", "d"], "d": ["a", "c"], "c": ["d"]}),
    "rdapy.jsonl": "\n".join(
        json.dumps({"_tag_": "plan", "plan": dict(zip("cdab", p[::-1], strict=True))})
        for p in PLANS
    ),
    "smc_assignments.csv": '"","V1","V2","V3","V4"\n"1",1,1,2,2\n"2",1,1,2,2\n"3",1,2,2,2\n',
    "enacted.csv": "BLOCKID|DISTRICT\n03|02\n02|ZZ\n01|01\n00|01\n",
}
IN_R = """
map <- data.frame(GEOID20 = c("b", "a", "d", "c"))
map$adj <- list(1L, c(0L, 2L), c(1L, 3L), 2L)
m <- matrix(c(2,2,2,1, 1,1,2,2, 1,1,2,2, 1,2,2,2), 4, dimnames = list(NULL, c("cd", "", "", "")))
plans <- structure(data.frame(), plans = m, class = c("redist_plans", "data.frame"))
"""

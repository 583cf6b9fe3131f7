"""CSV: any text gives plans or is refused, and no other column's cells change a plan.

The first byte picks the options, or else a separator for `csv` to write the rest with.
"""

import contextlib
import csv
import io
import warnings

import twodelta

GRAPH = twodelta.Graph.load(
    {"nodes": [{"id": f"0{i}", "VTD": name} for i, name in enumerate("abc")], "links": []}
)
OPTIONS = [
    {"format": "csv"},
    {"format": "csv", "graph": GRAPH},
    {"format": "csv", "graph": GRAPH, "unassigned": 0, "recover": True},
    {"format": "assignment", "graph": GRAPH, "id_column": "VTD", "district_column": "CD"},
    {"format": "redist", "id_column": "GEOID"},
    {"format": "redist"},
    {"format": "smc"},
    {"format": "smc", "graph": GRAPH},
]
SEPARATORS = ",;\t"


def check_text(data: bytes, options: dict) -> None:
    with contextlib.suppress(twodelta.FormatError):
        plans = twodelta.load(io.BytesIO(data), **options)
        assert "graph" not in options or plans.shape[1] == len(GRAPH)


def check_notes(data: bytes, separator: str) -> None:
    notes = [*data.decode(errors="ignore").replace("\0", "").split("~"), "", ""]
    rows = [["GEOID", "NOTE", "District"], *zip(GRAPH.ids, notes, [2, 1, 7], strict=False)]
    csv.writer(text := io.StringIO(), delimiter=separator).writerows(rows)
    plans = twodelta.load(io.BytesIO(text.getvalue().encode()), format="csv", graph=GRAPH)
    assert plans.tolist() == [[2, 1, 7]]


def check(data: bytes) -> None:
    choice = sum(data[:1]) % (len(OPTIONS) + len(SEPARATORS))
    with warnings.catch_warnings(action="ignore"):
        if choice < len(OPTIONS):
            check_text(data[1:], OPTIONS[choice])
        else:
            check_notes(data[1:], SEPARATORS[choice - len(OPTIONS)])


def seeds() -> list[bytes]:
    texts = [
        b"GEOID,VTD,TOTPOP,CD\n00,a,5,1\n01,b,6,1\n02,c,7,2\n",
        b'sep=;\r\nA title\r\n\r\nid;District\r\n="00";North\r\n\'01;"S;E"\r\n02;ZZ\r\nTotal;3\r\n',
        b'"","V1","V2"\n"1",1,1\n"2",1,2\n"3",2,2\n',
        b'"V1" "V2"\n"00" 1 1\n"01" 1 NA\n"02" 2 2.0\n',
        b",GEOID,enacted,plan1,plan2\n0,00,1,1,2\n1,01,1,2,2\n2,02,2,2,1\n",
        b"step\t00\t01\t02\n0\t1\t1\t2\n1\t1\t2\t2\n",
        b"# numpy\n1.0e+00|1.0e+00|2\n1|2|2",
    ]
    notes = b'Ward 1, "east"~two\nlines~a;b|c\td'
    return [
        *(bytes([choice]) + text for choice in range(len(OPTIONS)) for text in texts),
        *(bytes([len(OPTIONS) + choice]) + notes for choice in range(len(SEPARATORS))),
    ]

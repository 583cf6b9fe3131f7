"""Any bytes, in whatever format they seem to be, give plans or are refused."""

import contextlib
import gzip
import io
import warnings
import zipfile

import numpy as np

import twodelta

READS_JSON = True
REFUSALS = twodelta.FormatError, twodelta.PlanError  # the second is for a bad weight
GRAPH = twodelta.Graph.load(
    {
        "nodes": [{"id": id_, "county": county} for id_, county in zip("abc", "AAE", strict=True)],
        "links": [{"source": "a", "target": "b"}],
    }
)


def check(data: bytes) -> None:
    for options in {}, {"graph": GRAPH, "unassigned": 0, "recover": True}:
        with warnings.catch_warnings(action="ignore"), contextlib.suppress(*REFUSALS):
            plans = twodelta.load(io.BytesIO(data), select=slice(1000), **options)
            assert not options or plans.shape[1] == len(GRAPH)


def seeds() -> list[bytes]:
    np.save(array := io.BytesIO(), np.asfortranarray([[1, 1, 2], [1, 2, 2]]))
    settings = b'{"levels in graph":["county","id"]}\n'
    twodelta.save(rds := io.BytesIO(), [[1, 1, 2], [1, 2, 2]], format="rds", graph=GRAPH)
    with zipfile.ZipFile(zipped := io.BytesIO(), "w") as archive:
        archive.writestr(zipfile.ZipInfo("a.csv"), "GEOID,POP,CD\na,5,1\nb,6,1\nc,7,2\nd,0,ZZ\n")
    return [
        rds.getvalue(),
        zipped.getvalue(),
        b'{"_tag_":"metadata","properties":{}}\n{"_tag_":"plan","plan":{"a":1,"b":1,"c":2}}\n',
        b'{"packed":false,"plans":[{"name":"0","plan":{"a":1,"b":1,"c":2}}],"size":1}',
        b'{"assignment":{"a":[0],"b":[],"c":1},"idColumn":{}}',
        b'{"meta":{}}\n{"assignment":{"2":1,"0":1,"1":2},"score":0.5,"step":3}\n',
        b'{"assignment":[1,1,2],"weight":0.5}\n' * 3,
        array.getvalue(),
        b'"Atlas"\n{}\n%b{"name":"step1","weight":1,"districting":[{"[\\"A\\"]":1},{"[\\"E\\"]":2}]}'
        % settings,
        b'"Atlas"\n{"formatVersion":"2"}\n%b{"assignment":{"A":{"a":1,"b":2},"E":2}}' % settings,
        b"0,[0, 0, 1]\n3,[0, 1, 1]\n",
        b'"","V1","V2"\n"1",1,1\n"2",1,2\n"3",2,2\n',
        b",a,b,c\n0,1,1,2\n1,1,2,2\n",
        b"A title\r\nBLOCKID|DISTRICT\r\na|01\r\nb|ZZ\r\nc|1A\r\n",
        b'[{"a":1,"b":"N","c":null},\n {"c":1,"a":2,"b":2}]',
        b"log\nNow printing the plans:\n[1,1,2]\n",
        gzip.compress(b'{"assignment":[1,1,2],"step":4}\n' * 3, mtime=0),
    ]

"""Any bytes, in whatever format they seem to be, give plans or a FormatError."""

import contextlib
import gzip
import io
import warnings

import numpy as np

import twodelta

GRAPH = twodelta.Graph.load(
    {
        "nodes": [{"id": id_, "county": county} for id_, county in zip("abc", "AAE", strict=True)],
        "links": [{"source": "a", "target": "b"}],
    }
)


def check(data: bytes) -> None:
    for options in {}, {"graph": GRAPH, "unassigned": 0, "recover": True}:
        with warnings.catch_warnings(action="ignore"), contextlib.suppress(twodelta.FormatError):
            plans = twodelta.load(io.BytesIO(data), select=slice(1000), **options)
            assert not options or plans.shape[1] == len(GRAPH)


def seeds() -> list[bytes]:
    np.save(array := io.BytesIO(), np.asfortranarray([[1, 1, 2], [1, 2, 2]]))
    settings = b'{"levels in graph":["county","id"]}\n'
    return [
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

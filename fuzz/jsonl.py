"""JSON Lines: the compiled reader takes a line only if `json` finds the same in it."""

import io
import json
import warnings

import numpy as np

import twodelta
from twodelta import _core
from twodelta._formats import label_text


def check_line(line: bytes, step_key: bytes, other_keys: bytes) -> None:
    try:
        record = json.loads(line.decode())
    except (ValueError, RecursionError):
        record = None
    plan = record.get("assignment") if isinstance(record, dict) else record
    n_nodes = len(plan) if isinstance(plan, list) and plan else line.count(b",") + 1
    rows, steps = np.empty((1, n_nodes), np.uint16), np.empty(1, np.int64)
    if label_text.read_json_lines(line + b"\n", 0, rows, steps, step_key, other_keys, b"")[1]:
        assert json.dumps(plan) == json.dumps(rows[0].tolist())
        assert not step_key or record["sample"] == steps[0]
    _, n_rows, _, listed = label_text.read_json_lines(
        line + b"\n", 0, rows, steps, step_key, other_keys, b'"weight"\n"name"\n'
    )
    if n_rows:
        assert json.loads(listed) == [record["weight"], record["name"]]
    if label_text.read_list(line, rows[0]):
        assert json.dumps(json.loads(b"[%b]" % line)) == json.dumps(rows[0].tolist())


def loaded(data: bytes, format: str) -> list[list[int]] | None:
    with warnings.catch_warnings(action="ignore"):
        try:
            return twodelta.load(io.BytesIO(data), format=format).tolist()
        except twodelta.FormatError:
            return None


def check(data: bytes) -> None:
    before = _core.simd()
    try:
        for choice in _core.simd_choices():
            _core.use_simd(choice)
            for line in data.split(b"\n")[:4]:
                check_line(line, b"", b'"sample"\n"x"\n')
                check_line(line, b'"sample"', b'"x"\n')
    finally:
        _core.use_simd(before)
    # The reader of free-form JSON has no compiled part.
    by_lines, free = loaded(data, "jsonl"), loaded(data, "json")
    assert by_lines is None or free is None or by_lines == free


def seeds() -> list[bytes]:
    long = np.random.default_rng(0).integers(0, 120, 700).tolist()
    extra = {"a": [1.5e-3, None, True, False, {}], "b": '\u00e9\u20ac\U0001f5fa\n"]'}
    return [
        b'{"assignment":[1,1,2],"sample":1}\n{"assignment":[1,20,300],"sample":2}\n',
        b'{ "sample" : 7 , "assignment" : [ 0 ,\t65535 ] }\r\n\n' * 2,
        b'{"07":1,"03":"A"}\n{"03":1,"07":"B"}',
        b"[1, 2]\n[2, 1.0]\n",
        b"10,2, 3",
        b'{"assignment":[1],"weight":2.5e-3,"name":"a"}\n{"name":"1","weight":7,"assignment":[2]}\n',
        json.dumps(long, separators=(",", ":")).encode(),
        *(
            json.dumps({"x": extra, "assignment": [1], "sample": 1}, ensure_ascii=each).encode()
            for each in (True, False)
        ),
    ]

"""Stored references: the compiled reader takes plans only if `json` finds the same."""

import json

from twodelta._containers.plan_text import leading_plans, spelt_labels


def check(data: bytes) -> None:
    found = leading_plans(data)
    if found is None:
        return
    plans, end = found
    try:
        expected = json.loads(data[:end].decode() + "}")["plans"]
    except ValueError:  # which only a name may cause, and the caller parses those
        assert not all(_is_json(name) for name, _ in plans)
        return
    assert {json.loads(name): plan.tolist() for name, plan in plans} == expected
    for _, plan in plans:
        assert json.loads(spelt_labels(plan)) == plan.tolist()


def _is_json(text: bytes) -> bool:
    try:
        json.loads(text.decode())
    except ValueError:
        return False
    return True


def seeds() -> list[bytes]:
    return [
        b'{"plans":{"enacted":[0,9,10,65535],"b\\"\\u00e9":[1,1,2,2]},"names":{},"ids":null}',
        b'{"plans":{},"names":{}}',
        b'{"plans":{"a":[%s]}}' % b",".join(b"%d" % (n * 37 % 400) for n in range(300)),
    ]

"""Plans keyed by id: the compiled reader takes a text only if `json` finds the same in it."""

import json

from twodelta._formats.json.keyed_text import KeyedReader

READS_JSON = True
NODES = {("A",): [0, 1], ("A", "a"): [0], ("A", "é"): [1], ("B",): [2], ("B", "a"): [2]}


def labelled(pairs: tuple, above: tuple[str, ...] = ()) -> list[tuple[int, object]]:
    """Each (node, label) under an object, which is given as its pairs."""
    found = []
    for key, value in pairs:
        if isinstance(value, tuple):
            found += labelled(value, (*above, key))
        else:
            found += [(node, value) for node in NODES[(*above, key)]]
    return found


def check(data: bytes) -> None:
    for plan_key, is_list in (None, False), ("plan", False), ("plan", True):
        reader = KeyedReader(plan_key, 3, NODES.get, is_list=is_list, n_levels=2)
        for text in data.split(b"\n"):  # each leaves the order of its keys for the next
            found = reader.read(text)
            if found is None:
                continue
            plan, fields, end = found
            parsed = json.loads(text[:end].decode(), object_pairs_hook=tuple)
            if plan_key:
                whole = json.loads(text[:end].decode())
                assert json.dumps(fields) == json.dumps(whole | {plan_key: 0})
                parsed = dict(parsed)[plan_key]
            expected = sorted(labelled(sum(parsed, ()) if is_list else parsed))
            assert str(expected) == str(list(enumerate(plan.tolist())))


def seeds() -> list[bytes]:
    split, whole = {"A": {"a": 1, "é": 65535}, "B": 0}, {"B": {"a": 20}, "A": 3}
    records = [split, {"x": [1.5, None], "plan": whole}, {"plan": [{"A": 1}, {"B": 2}], "y": "é"}]
    lines = [
        json.dumps(each, ensure_ascii=escaped) for each in records for escaped in (True, False)
    ]
    return [text.encode() for text in [*lines, "\n".join(lines)]]

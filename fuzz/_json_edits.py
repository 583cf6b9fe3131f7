"""Changes to a line of JSON that leave it JSON, and so get past the parser to what reads it."""

import copy
import json
import random
import re

ODD_VALUES = [
    *(None, True, False, [], {}, [[]], [None], [0], [1, 1], ["a"], {"a": 1}, {"id": "a"}),
    *(0, 1, 2, 3, -1, 255, 256, 65535, 65536, 2**31, 2**53 + 1, 2**63, -(2**63) - 1, 10**400),
    *(0.5, 1.0, -0.0, 1e22, 1e308, 5e-324, float("nan"), float("inf")),
    *("", " ", "a", "id", "0", "1", "01", "-1", "1.0", "NA", "é", "\0", "\ud800", '"\\', '["a"]'),
]


def places_in(holder: list | dict) -> list[tuple]:
    """Each value at any depth, as the list or dict that has it and its key there."""
    places = []
    for key in range(len(holder)) if isinstance(holder, list) else holder:
        places.append((holder, key))
        if isinstance(holder[key], list | dict):
            places += places_in(holder[key])
    return places


def edit(document: list | dict, rng: random.Random) -> None:
    places = places_in(document)
    if not places:
        return
    (holder, key), (other_holder, other_key) = rng.choice(places), rng.choice(places)
    value = copy.deepcopy(rng.choice([rng.choice(ODD_VALUES), other_holder[other_key]]))
    action = rng.choice(["replace", "replace", "remove", "add", "move to the end"])
    if action == "replace":
        holder[key] = value
    elif action == "remove":
        del holder[key]
    elif isinstance(holder, list):
        holder.append(value if action == "add" else holder.pop(key))
    elif action == "add":
        holder[str(other_key)] = value
    else:
        holder[key] = holder.pop(key)


def edited(data: bytes, rng: random.Random) -> bytes | None:
    """None if the line that it picks does not end in a JSON list or object."""
    lines = list(re.finditer(rb"[\[{].*", data))
    if not lines:
        return None
    line = rng.choice(lines)
    try:
        document = json.loads(line[0])
        edit(document, rng)
        text = json.dumps(
            document,
            separators=rng.choice([(",", ":"), (", ", ": ")]),
            ensure_ascii=rng.random() < 0.5,
        )
    except (ValueError, RecursionError):
        return None
    return data[: line.start()] + text.encode(errors="surrogatepass") + data[line.end() :]

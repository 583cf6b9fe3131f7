"""R's files: any bytes give plans or a graph that can be stored, or are refused.

A JSON object stands for the R value that `serialized` makes of it, so that edits reach past rdata.
"""

import contextlib
import io
import json
import struct
import warnings

import twodelta

READS_JSON = True
REFUSALS = twodelta.FormatError, twodelta.PlanError  # the second is for a bad weight
START = b"X\n" + struct.pack(">3i", 2, 0x030500, 0x020300)
SYMBOL, PAIR, STRING, LOGICALS, INTEGERS, REALS, STRINGS, LIST, NULL = (
    1,
    2,
    9,
    10,
    13,
    14,
    16,
    19,
    254,
)
HAS_ATTRIBUTES, HAS_TAG, IS_UTF8, NA = 1 << 9, 1 << 10, 8 << 12, -(2**31)


def integers(*values: int) -> bytes:
    return struct.pack(f">{len(values)}i", *values)


def string(text: str | None) -> bytes:
    if text is None:
        return integers(STRING, -1)
    encoded = text.encode(errors="surrogatepass")
    return integers(STRING | IS_UTF8, len(encoded)) + encoded


def pairs(values: dict) -> bytes:
    items = (
        integers(PAIR | HAS_TAG, SYMBOL) + string(name) + serialized(value)
        for name, value in values.items()
    )
    return b"".join(items) + integers(NULL)


def vector(values: list) -> tuple[int, bytes]:
    """Its type and its items. None is NA."""
    kinds = {type(value) for value in values if value is not None}
    if kinds in ({bool}, {int}, set()):
        items = integers(*(NA if value is None else value for value in values))
        return LOGICALS if kinds == {bool} else INTEGERS, items
    if kinds <= {int, float}:
        numbers = [float("nan") if value is None else value for value in values]
        return REALS, struct.pack(f">{len(values)}d", *numbers)
    if kinds == {str}:
        return STRINGS, b"".join(map(string, values))
    return LIST, b"".join(map(serialized, values))


def serialized(value: object) -> bytes:
    """A dict has the vector under "", and its attributes under their names."""
    attributes = dict(value) if isinstance(value, dict) else {"": value}
    values = attributes.pop("", None)
    if values is None:
        return integers(NULL)
    values = values if isinstance(values, list) else [values]
    kind, items = vector(values)
    if not attributes:
        return integers(kind, len(values)) + items
    return integers(kind | HAS_ATTRIBUTES, len(values)) + items + pairs(attributes)


def check_plans(data: bytes) -> None:
    for options in {}, {"unassigned": 0}:
        file = io.BytesIO()
        try:
            twodelta.convert(io.BytesIO(data), file, format="rds", to="bendl", **options)
        except REFUSALS:
            continue
        twodelta.verify(io.BytesIO(file.getvalue()))
        return


def check_graph(data: bytes) -> None:
    try:
        graph = twodelta.Graph.load(io.BytesIO(data))
        # Text in another encoding than the file's is refused only once it is used.
        twodelta.save(file := io.BytesIO(), [[1] * len(graph)], graph=graph, container="bendl")
    except twodelta.FormatError:
        return
    stored = twodelta.open(io.BytesIO(file.getvalue())).graph
    assert stored.ids == graph.ids
    assert sorted(stored.edges.tolist()) == sorted(graph.edges.tolist())


def check(data: bytes) -> None:
    with contextlib.suppress(ValueError, OverflowError, RecursionError, struct.error):
        data = START + serialized(json.loads(data))
    with warnings.catch_warnings(action="ignore"):
        check_plans(data)
        check_graph(data)


def seeds() -> list[bytes]:
    matrix = {"": [1, 1, 2, 1, 2, 2, 2, 1, 1], "dim": [3, 3]}
    draw = {"": [1, 1, 2, 2, 3, 3], "levels": ["cd", "1", "2"], "class": "factor"}
    values = [
        {"": [1.0, None, 2.0], "names": ["a", "b", "c"]},
        matrix | {"dimnames": [["a", "b", "c"], ["enacted", "", ""]]},
        {
            "": [draw, [None, None, 1, 1, 2, 2]],
            "names": ["draw", "chain"],
            "class": ["redist_plans", "data.frame"],
            "plans": matrix,
            "wgt": [0.0, 0.5, 1.5],
            "resampled": False,
        },
        {
            "": [["a", "b", "c"], [5.0, 6.5, None], draw | {"": [1, 1, 2]}, [[1], [0, 2], [1]]],
            "names": ["GEOID", "pop", "county", "adj"],
            "class": ["redist_map", "data.frame"],
            "ndists": 2,
        },
    ]
    sequence = integers(238, PAIR, SYMBOL) + string("compact_intseq") + integers(PAIR, SYMBOL)
    sequence += string("base") + integers(PAIR, INTEGERS, 1, INTEGERS, NULL)
    return [
        *(json.dumps(value).encode() for value in values),
        *(START + serialized(value) for value in values),
        b"RDX2\n" + START + pairs({"plans": matrix, "map": values[-1]}),
        START + sequence + serialized([3.0, 1.0, 1.0]) + integers(NULL),
        b"A\n2\n197888\n131840\n13\n3\n1\nNA\n2\n",
    ]

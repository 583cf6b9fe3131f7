"""Knowing a graph in binary-ensemble's JSON by a size and a checksum, which spares decompressing.

It stores a graph's file as it is, and a NetworkX graph as `json.dumps` spells it. If that came from
a file in the same spelling, the two differ only in the order of each node's neighbours.
"""

from typing import NamedTuple, Self

from twodelta._graph import json_writing
from twodelta._graph.dual import DualGraph
from twodelta._graph.text_tables import with_spaces
from twodelta._io.xz import Fingerprint, fingerprint_of

_FILE, _FOUND = "file", "fingerprints"  # among a graph's stored forms
_ADJACENCY = b', "adjacency": '


class GraphFile(NamedTuple):
    """The fingerprints of the JSON that a graph was read from."""

    whole: Fingerprint
    up_to_edges: Fingerprint

    @classmethod
    def of(cls, text: bytes) -> Self:
        cut = max(0, text.rfind(_ADJACENCY)) if text.endswith(b"]]}") else 0
        start = fingerprint_of(memoryview(text)[:cut])
        return cls(fingerprint_of(memoryview(text)[cut:], start), start)

    def note_in(self, graph: DualGraph) -> None:
        graph.stored_forms[_FILE] = self


def is_spelt_by_others(graph: DualGraph, stated: Fingerprint) -> bool:
    """Whether that is known to be of this graph. Each spelling is made once, if it is needed."""
    file: GraphFile | None = graph.stored_forms.get(_FILE)
    if file is None or stated[0] != file.whole[0] or not json_writing.is_quick_to_dump(graph):
        return False
    found: list[Fingerprint] = graph.stored_forms.setdefault(_FOUND, [file.whole])
    if stated not in found and len(found) == 1:
        rest = _ADJACENCY + with_spaces(json_writing.adjacency_from_own_text(graph)) + b"}"
        found.append(fingerprint_of(rest, file.up_to_edges))
    if stated not in found and len(found) == 2:  # to_networkx gives the columns one order
        found.append(fingerprint_of(with_spaces(json_writing.to_json(graph))))
    return stated in found

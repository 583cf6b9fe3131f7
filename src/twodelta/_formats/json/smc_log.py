"""What MGGG's SMC script prints: a log, a marker, and then a JSON list a line."""

import itertools
import re

from twodelta._formats import lines
from twodelta._formats.content import Content
from twodelta._formats.ensemble import Ensemble
from twodelta._formats.json import jsonl
from twodelta._formats.options import ReadOptions
from twodelta.errors import FormatError

_MARKER = b"Now printing the plans:"


def recognises(content: Content) -> bool:
    return bool(re.search(rb'(?m)^(\[1\] ")?' + _MARKER, content.head))


def read(content: Content, options: ReadOptions) -> Ensemble:
    pieces = lines.pieces(content)
    line_number, n_log_bytes = 1, 0
    for piece in pieces:
        log, marker, rest = piece.partition(_MARKER)
        line_number += log.count(b"\n")
        n_log_bytes += len(log)
        if marker:
            plans = itertools.chain([rest.partition(b"\n")[2]], pieces)
            return jsonl.of_pieces(content.name, plans, options, line_number + 1)
        if n_log_bytes > lines.MAX_LINE_BYTES:
            break
    raise FormatError(f"{content.name} has no line {_MARKER.decode()!r} in its first 64 MiB.")

"""A sampler's state after so many samples, stored as a line of JSON. See docs/format.md.

A journal only adds to an asset, so an unfinished file may have earlier lines before the latest.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from twodelta._frames.memory import Labels
from twodelta._io.json_text import dump_json, parse_json, shallow
from twodelta._kernels.crc32c import crc32c
from twodelta._model.assets import CHECKPOINT, MAX_BYTES, Asset
from twodelta.errors import FormatError, OptionError

MAX_STATE_BYTES = MAX_BYTES // 4
HOW_TO_REMOVE = f"To do without it: twodelta bundle remove FILE {CHECKPOINT}"

_Path: TypeAlias = list[str | int]  # the keys and indices that lead to a value
_SCALARS = frozenset({str, int, float, bool, type(None)})


@dataclass(frozen=True, kw_only=True)
class Checkpoint:
    """What `Writer.checkpoint` stored, as `Reader.checkpoint` and `Writer.rewound_to` give it.

    - `n_samples`: how many samples the file had then.
    - `state`: the value that was given. NumPy's arrays and numbers have become lists and numbers.
    - `plan`: the last of those samples, or None with none. A reader's is in the file's node order,
      and a writer's in the order in which that takes bare plans.
    """

    __module__ = "twodelta"

    n_samples: int
    state: Any
    plan: Labels | None = field(default=None, compare=False)


class StoredCheckpoint(NamedTuple):
    n_samples: int
    state: Any
    plan_checksum: int  # of the last of those samples, which shows if the plans have been changed
    n_names: int  # of labels, so far
    line: bytes


def checksum_of(plan: Labels | None) -> int:
    return 0 if plan is None else crc32c(plan.astype("<u2", copy=False).tobytes())


class Checkpoints:
    """The asset's content. With no lines, it says that a run was begun with `rewind=True`."""

    def __init__(self, content: bytes = b"", file_name: str = "") -> None:
        self.content, self._file_name = content, file_name

    @classmethod
    def of(
        cls, state: object, n_samples: int, plan: Labels | None, names: list[Any] | None
    ) -> "Checkpoints":
        """Just one, taken when this is the last plan and these are the labels' names."""
        fields = {
            "n_samples": n_samples,
            "plan": checksum_of(plan),
            "n_names": len(names) - names.count(None) if names else 0,
        }
        try:
            tuples = list(_tuples_in(state, ["state"]))
            line = shallow(dump_json(fields | {"tuples": tuples, "state": state}))
            if len(line) > MAX_STATE_BYTES:
                raise ValueError("it is over the limit of 256 MiB")
        except (TypeError, ValueError, RecursionError) as error:
            raise OptionError(
                f"The state cannot be stored as JSON: {error}. No checkpoint was stored.",
                remedy="Give dicts with text keys, lists, tuples, text and numbers, as "
                "rng.bit_generator.state and random.getstate() do.",
            ) from None
        return cls(line + b"\n")

    def asset(self) -> Asset:
        return Asset.of(CHECKPOINT, self.content, compress=False)

    def latest(self, n_samples: int) -> StoredCheckpoint | None:
        """Of those that a file with this many samples has reached."""
        for line in reversed(self.content.splitlines(keepends=True)):
            found = _parse(line, f"The checkpoint of {self._file_name}")
            if found.n_samples <= n_samples:
                return found
        return None

    def within(self, n_samples: int) -> "Checkpoints | None":
        """Only the latest. None if all lie past those samples."""
        if not self.content:
            return self
        latest = self.latest(n_samples)
        return None if latest is None else Checkpoints(latest.line, self._file_name)


def _tuples_in(value: object, path: _Path) -> Iterator[_Path]:
    """Inner ones first. JSON would make lists of them, which `random.setstate` refuses."""
    if isinstance(value, np.ndarray) and value.dtype == object:
        value = value.tolist()
    if isinstance(value, dict):
        for key, item in value.items():
            if not isinstance(key, str):
                raise TypeError(f"its key {key!r:.40} would come back as text")
            yield from _tuples_in(item, [*path, key])
    elif isinstance(value, list | tuple) and not _SCALARS.issuperset(map(type, value)):
        for index, item in enumerate(value):
            yield from _tuples_in(item, [*path, index])
    if isinstance(value, tuple):
        yield path


def _restore_tuple(fields: dict[str, Any], path: _Path) -> None:
    *outer, last = path
    parent: Any = fields
    for key in outer:
        parent = parent[key]
    if not isinstance(parent[last], list):
        raise TypeError
    parent[last] = tuple(parent[last])


def _parse(line: bytes, what: str) -> StoredCheckpoint:
    fields = parse_json(line, what)
    try:
        for path in tuple(fields["tuples"]):
            _restore_tuple(fields, path)
        n_samples, checksum, n_names = numbers = [
            fields[k] for k in ("n_samples", "plan", "n_names")
        ]
        if not line.endswith(b"\n") or any(type(each) is not int or each < 0 for each in numbers):
            raise ValueError
        return StoredCheckpoint(n_samples, fields["state"], checksum, n_names, line)
    except (LookupError, TypeError, ValueError):
        raise FormatError(f"{what} is damaged.", remedy=HOW_TO_REMOVE) from None

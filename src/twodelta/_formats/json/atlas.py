"""Atlas files, versions 1 and 2. A key is a path through the levels, and labels all below it."""

import contextlib
import functools
import itertools
import json
import re
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from twodelta._formats import lines
from twodelta._formats.content import Content
from twodelta._formats.fields import Columns, Fields, names_in
from twodelta._formats.findings import Findings, in_batches
from twodelta._formats.json.keyed_text import KeyedReader
from twodelta._formats.json.records import DECODER, ObjectWithRepeatedKey
from twodelta._frames.batches import PlanBatch
from twodelta._frames.memory import Labels
from twodelta._graph.dual import DualGraph
from twodelta._graph.ids import as_text
from twodelta._matching.ids import texts_of
from twodelta._model.headings import looks_like_weights
from twodelta.errors import FormatError, TruncatedError

_IDS = "the nodes' ids (with no graph, the Atlas's keys in sorted order)"
IDS_OF_LEVELS = "the nodes' ids (with no graph, the Atlas's nested keys in sorted order)"
_Path: TypeAlias = tuple[str, ...]

_MAX_LEVELS = 16
_STEP_NAME = re.compile(r"(?:step[ _-]?)?[0-9]{1,18}", re.IGNORECASE)

_ANNEALERS = "run_annealed_importance_sampling!", "run_annealed_smc!"
_ANNEALED_NAME = re.compile(r"(sample|particle)[0-9]+(_s[0-9]+)?")  # what they call their maps


class _AtlasMap(NamedTuple):
    where: str
    keys: list[_Path]
    districts: list[Any]
    fields: dict[str, Any]  # the others


def recognises(content: Content) -> bool:
    return bool(re.match(rb'"[^\n]*"\s*\n\s*\{', content.head))


def read(content: Content, findings: Findings) -> Iterator[PlanBatch]:
    graph = findings.options.graph
    if graph is None:
        content.location.make_seekable()  # since it is read twice
        paths = _finest_keys(_Atlas(content))
        atlas = _Atlas(content)
        map_lines = atlas.lines
        has_levels = any(len(path) > 1 for path in paths)
        findings.ids = paths if has_levels else [path[0] for path in paths]
        findings.leave_behind(IDS_OF_LEVELS if has_levels else _IDS, misleads=True)
    else:
        atlas = _Atlas(content)
        first = list(itertools.islice(atlas.lines, 1))
        map_lines = itertools.chain(first, atlas.lines)
        first_keys = atlas.map_in(first[0]).keys if first else None
        levels = _levels(atlas, first_keys, graph, findings.options.key)
        paths = list(zip(*(texts_of(graph, level) for level in levels), strict=True))
        findings.graph = graph
    findings.metadata = atlas.metadata
    return in_batches(_samples(atlas, map_lines, paths, findings))


def _samples(
    atlas: "_Atlas", map_lines: Iterator[lines.Line], paths: list[_Path], findings: Findings
) -> Iterator[Labels]:
    nodes, fields, labels = _AtlasNodes(paths), Fields(findings), findings.labels
    reader = atlas.quick_reader(len(paths), nodes.under.get)
    has_numbers = False  # as the first sample shows, for districts may have names instead
    for line in fields.look_ahead(map_lines, lambda line: _names_in(line.parsed())):
        found = atlas.quickly(line, reader) if has_numbers else None
        districts, others = found or nodes.districts_in(atlas.map_in(line))
        columns = _columns_of(others)
        [name], where = names_in(columns), functools.partial(nodes.where, line)
        if not fields.is_sample(name):
            findings.add_reference(fields.as_reference(name, str(line)), districts, where)
            continue
        if isinstance(districts, np.ndarray):
            labels.note_numbers(districts)
        else:
            districts = labels.labels_of(districts, where)
        has_numbers = labels.names is None
        fields.add_samples(_with_weights_told(columns, atlas, findings))
        for key, value in others.items():
            is_number = key == "name" and (key not in columns or _ANNEALED_NAME.fullmatch(name))
            if value and not (is_number or looks_like_weights(key)):
                findings.leave_behind(f"each map's {key!r:.40}")
        yield districts


def _columns_of(fields: dict[str, Any]) -> Columns:
    """A name such as step100 or 100 stands for a step."""
    columns = {key: [value] for key, value in fields.items() if looks_like_weights(key)}
    name = fields.get("name")
    return columns | {"step" if _STEP_NAME.fullmatch(str(name)) else "name": [name]}


def _with_weights_told(columns: Columns, atlas: "_Atlas", findings: Findings) -> Columns:
    """CycleWalk's annealed samplers write the logarithm, and have not always said who they are."""
    stated, [weight] = findings.options.format, columns.get("weight", [None])
    if stated == "atlas-log-weights" or atlas.sampler in _ANNEALERS:
        return {"log_weight" if key == "weight" else key: each for key, each in columns.items()}
    if stated is None and isinstance(weight, int | float) and weight != 1:
        [name] = names_in(columns)
        if weight < 0 or (atlas.sampler is None and _ANNEALED_NAME.fullmatch(name)):
            findings.weights.doubt(
                f"Sample {findings.n_samples:,} of {atlas.name} has the weight {weight!r:.40}, "
                "which may be a logarithm, as CycleWalk's annealed samplers write.",
                "If so, give `format='atlas-log-weights'`."
                + ("" if weight < 0 else " If not, give `format='atlas'`."),
            )
    return columns


def _names_in(record: Any) -> list[str]:
    return names_in(_columns_of(record)) if isinstance(record, dict) else [""]


class _Atlas:
    def __init__(self, content: Content) -> None:
        self.name, self.lines = content.name, lines.numbered(content)
        self._paths: dict[str, _Path] = {}
        self._opening(str)
        header = self._opening(dict)
        self.settings = self._opening(object)
        self.metadata = {"atlas": header, "settings": self.settings}
        run = self.settings.get("chain.parameters") if isinstance(self.settings, dict) else None
        self.sampler = run.get("function") if isinstance(run, dict) else None
        version = str(header.get("formatVersion", "1"))
        if version not in ("1", "2"):
            raise FormatError(
                f"{self.name} is an Atlas of version {version:.20}; 1 and 2 are known."
            )
        self._is_tree = version == "2"
        self._field = "assignment" if self._is_tree else "districting"

    def _opening(self, kind: type) -> Any:
        line = next(self.lines, None)
        if line is None:
            raise TruncatedError(f"{self.name} ends within the three lines that open an Atlas.")
        value = line.parsed()
        if not isinstance(value, kind):
            raise FormatError(f"{line} is not how an Atlas opens: a string, then an object.")
        return value

    def map_in(self, line: lines.Line) -> _AtlasMap:
        field, form = self._field, dict if self._is_tree else list
        fields = line.parsed(DECODER) if self._is_tree else line.parsed()
        if not isinstance(fields, dict) or not isinstance(fields.get(field), form):
            raise FormatError(f"{line} is not a map: it has no {field!r} of this version's form.")
        try:
            plan = fields.pop(field)
            keys, districts = _leaves(plan) if self._is_tree else self._entries(plan)
        except (ValueError, RecursionError) as error:
            raise FormatError(f"{line} is not a map: {error}.") from None
        return _AtlasMap(str(line), keys, districts, fields)

    def quick_reader(
        self, n_nodes: int, nodes_under: Callable[[_Path], Sequence[int] | None]
    ) -> KeyedReader:
        def under_text(keys: tuple[str, ...]) -> Sequence[int] | None:
            if self._is_tree:
                return nodes_under(tuple(key.strip() for key in keys))
            try:
                return nodes_under(self._paths.get(keys[0]) or _path_in(keys[0]))
            except (ValueError, RecursionError):
                return None

        n_levels = _MAX_LEVELS if self._is_tree else 1
        is_list = not self._is_tree
        return KeyedReader(self._field, n_nodes, under_text, is_list=is_list, n_levels=n_levels)

    def quickly(self, line: lines.Line, reader: KeyedReader) -> tuple[Labels, Any] | None:
        """The plan and the other fields of a usual map."""
        found = reader.read(line.text) if line.text.endswith(b"\n") else None
        if found is None or not line.ends_at(found[2]):
            return None
        plan, fields, _ = found
        del fields[self._field]
        return plan, fields

    def _entries(self, entries: list[Any]) -> tuple[list[_Path], list[Any]]:
        if not set(map(type, entries)) <= {dict}:
            raise ValueError("its districting is not a list of objects")
        texts = list(itertools.chain.from_iterable(entries))
        for text in set(texts).difference(self._paths):
            self._paths[text] = _path_in(text)
        districts = itertools.chain.from_iterable(map(dict.values, entries))
        return [self._paths[text] for text in texts], list(districts)


def _path_in(text: str) -> _Path:
    with contextlib.suppress(ValueError):
        parts = json.loads(text)
        is_path = isinstance(parts, list) and 0 < len(parts) <= _MAX_LEVELS
        if is_path and set(map(type, parts)) <= {str, int}:
            return tuple(map(as_text, parts))
    raise ValueError(f"its key {text!r:.60} is not a JSON list of up to {_MAX_LEVELS} strings")


def _leaves(tree: dict[str, Any], above: _Path = ()) -> tuple[list[_Path], list[Any]]:
    if isinstance(tree, ObjectWithRepeatedKey):
        raise ValueError(f"it has the key {[*above, tree.repeated]!r:.100} twice")
    if len(above) >= _MAX_LEVELS or (above and not tree):
        raise ValueError(f"its key {list(above)!r:.100} has nothing below it, or too many levels")
    keys, districts = [], []
    for name, value in tree.items():
        path = *above, name.strip()
        if isinstance(value, dict):
            keys_below, districts_below = _leaves(value, path)
            keys += keys_below
            districts += districts_below
        else:
            keys.append(path)
            districts.append(value)
    return keys, districts


def _finest_keys(atlas: _Atlas) -> list[_Path]:
    """The regions that no map splits, which stand in for the nodes of a graph."""
    found: set[_Path] = set()

    def note(path: _Path) -> list[int]:
        found.add(path)
        return []

    reader = atlas.quick_reader(0, note)
    with contextlib.suppress(TruncatedError):  # the second pass will say so
        for line in atlas.lines:
            if atlas.quickly(line, reader) is None:
                found.update(atlas.map_in(line).keys)
    return sorted(found - {path[:depth] for path in found for depth in range(len(path))})


def _levels(
    atlas: _Atlas, keys: list[_Path] | None, graph: DualGraph, given: Sequence[str]
) -> Sequence[str]:
    """The graph's columns that keys are made of, coarsest first."""
    if given or keys is None:
        return given or ["id"]
    stated = atlas.settings.get("levels in graph") if isinstance(atlas.settings, dict) else None
    stated = stated if isinstance(stated, list) else []
    if stated and all(level in graph.columns for level in stated):
        return stated
    fits = {}
    if all(len(key) == 1 for key in keys):
        wanted = {key[0] for key in keys}
        likely = [name for name in graph.columns if as_text(*graph.first_values(name, 1)) in wanted]
        values = {name: texts_of(graph, name) for name in ("id", *likely)}
        fits = {name: tuple(texts) for name, texts in values.items() if set(texts) == wanted}
    if len(set(fits.values())) == 1:
        return [next(iter(fits))]
    reason = f"The graph lacks its levels {stated!r:.100}" if stated else "It does not say"
    example = list(keys[0]) if keys else []
    outcome = f"several fit: {list(fits)}" if fits else "no one column fits"
    raise FormatError(
        f"Which of the graph's columns hold the keys of {atlas.name}, such as "
        f"{example!r:.60}? {reason}, and {outcome}.",
        remedy="Name them, coarsest first, with `key=`.",
    )


class _AtlasNodes:
    def __init__(self, paths: list[_Path]) -> None:
        self._paths = paths
        self._numbers: dict[_Path, int] = {}
        self.under: dict[_Path, list[int]] = {}
        # For each level, the number of the key above each node; -1 below a node's own level.
        self._above = np.full((max(map(len, paths), default=0), len(paths)), -1)
        for node, path in enumerate(paths):
            for level in range(len(path)):
                key = path[: level + 1]
                self._above[level, node] = self._numbers.setdefault(key, len(self._numbers))
                self.under.setdefault(key, []).append(node)

    def where(self, line: lines.Line, node: int) -> str:
        return f"{line}, node {list(self._paths[node])!r:.100},"

    def districts_in(self, found: _AtlasMap) -> tuple[list[Any] | Labels, dict[str, Any]]:
        """Each node's, and the map's other fields."""
        where, keys = found.where, found.keys
        if not keys:
            raise FormatError(f"{where} has an empty plan.")
        try:
            numbers = np.fromiter(map(self._numbers.__getitem__, keys), np.int64, len(keys))
        except KeyError as error:
            raise FormatError(
                f"{where} has the key {list(error.args[0])!r:.100}, which matches no node.",
                remedy="Check the graph, or name its columns with `key=`.",
            ) from None
        uses = np.bincount(numbers)[numbers]
        if uses.max() > 1:
            raise FormatError(f"{where} has the key {list(keys[uses.argmax()])!r:.100} twice.")
        by_key = np.full(len(self._numbers) + 1, -1, np.int32)  # the last is for the number -1
        by_key[numbers] = np.arange(len(keys))
        by_level = by_key[self._above]
        n_keys = (by_level >= 0).sum(axis=0)
        wrong = np.flatnonzero(n_keys != 1)
        if wrong.size:
            what = "keys at two levels" if n_keys[wrong[0]] else "no key"
            raise FormatError(f"{where} has {what} for the node {list(self._paths[wrong[0]])}.")
        return [found.districts[key] for key in by_level.max(axis=0).tolist()], found.fields

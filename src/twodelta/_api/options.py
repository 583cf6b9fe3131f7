"""A writer's options, all checked before any file is touched."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TypedDict, Unpack

from twodelta._api.graph import Graph
from twodelta._codecs import variants
from twodelta._codecs.variants import Variant
from twodelta._model import assets
from twodelta._model.assets import Asset
from twodelta._options import OptionError, integer_within
from twodelta._store import containers as opening

_CHECKPOINT_EVERY = 50_000


class WriterOptions(TypedDict, total=False):
    """None stands for an option left out."""

    variant: str | None
    checkpoint_every: int | None
    level: int | None
    threads: int | None
    stream: str | None
    graph: object
    metadata: object
    assets: Mapping[str, bytes | Asset] | None


@dataclass(frozen=True)
class Settings:
    container: str
    kind: str  # of the stream
    variant: Variant
    checkpoint_every: int | None
    level: int
    threads: int
    graph: Graph | None
    assets: list[Asset]


def _number(name: str, value: object, default: int, low: int, high: int) -> int:
    return default if value is None else integer_within(name, value, low, high)


def _assets(options: WriterOptions, graph: Graph | None) -> list[Asset]:
    found = [graph._asset] if graph else []
    if options.get("metadata") is not None:
        found.append(Asset.of_json(assets.METADATA, options["metadata"]))
    if not isinstance(others := options.get("assets") or {}, Mapping):
        raise TypeError(f"assets= maps names to bytes; got {type(others).__name__}.")
    for name, content in others.items():
        if any(asset.name == name for asset in found):
            raise OptionError(f"{name} is given twice: in assets= and by its own option.")
        if not isinstance(content, Asset) and name in (assets.GRAPH, assets.METADATA):
            raise OptionError(f"Give {name} as {name.removesuffix('.json')}=, not in assets=.")
        found.append(content if isinstance(content, Asset) else Asset.of(name, content))
        if name in assets.ALWAYS_JSON and not isinstance(content, Asset):
            found[-1].json("assets=")
    return found


def settle(container: str, **options: Unpack[WriterOptions]) -> Settings:
    if unknown := options.keys() - WriterOptions.__annotations__.keys():
        raise TypeError(f"A writer has no option {min(unknown)!r}.")
    if container not in opening.CONTAINERS:
        raise OptionError(f"container must be 'ben', 'xben' or 'bendl', not {container!r}.")
    kind = (options.get("stream") or "ben") if container == "bendl" else container
    if kind not in opening.STREAMS:
        raise OptionError(f"stream must be 'ben' or 'xben', not {kind!r}.")
    given = [name for name, value in options.items() if value is not None]
    for name in given:
        if name in ("graph", "metadata", "assets", "stream") and container != "bendl":
            raise OptionError(f"A .{container} has no place for {name}=. Write a .bendl bundle.")
        if name in ("level", "threads") and kind != "xben":
            raise OptionError(f"{name}= is for .xben, or for a bundle with stream='xben'.")
    every = _number("checkpoint_every", options.get("checkpoint_every"), 0, 1, (1 << 63) - 1)
    level = _number("level", options.get("level"), 9, 0, 9)
    threads = _number("threads", options.get("threads"), 1, 1, 1024)
    variant = variants.named(options.get("variant") or "twodelta")
    graph = Graph.load(options["graph"]) if "graph" in given else None
    checkpoints = every or (_CHECKPOINT_EVERY if kind == "ben" else None)
    stored = _assets(options, graph)
    return Settings(container, kind, variant, checkpoints, level, threads, graph, stored)

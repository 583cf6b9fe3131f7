"""A writer's options as callers give them."""

import functools
from collections.abc import Mapping
from pathlib import PurePath
from typing import Any, cast

from twodelta._api.graph import load_graph
from twodelta._codecs.encoding import EncodingOptions
from twodelta._codecs.stored_annotations import annotations_in
from twodelta._model.annotations import Annotations
from twodelta._model.assets import GRAPH, METADATA, REFERENCES, SHAPES, WEIGHTS, Asset
from twodelta._model.labels import as_unassigned
from twodelta._model.lazy import Lazy
from twodelta._store.settings import WriterSettings
from twodelta.errors import OptionError


class WriterOptions(EncodingOptions, total=False):
    """None stands for an option left out."""

    graph: object
    metadata: object
    assets: Mapping[str, bytes] | None
    references: Mapping[str, object] | None
    shapes: object
    crs: object
    unassigned: int | None


def writer_settings(container: str | None, options: Mapping[str, Any]) -> WriterSettings:
    """From those of `options` that are WriterOptions, but for references, shapes and crs."""
    encoding = {name: options[name] for name in EncodingOptions.__annotations__ if name in options}
    return WriterSettings(container, cast(EncodingOptions, encoding), _annotations(options))


def _annotations(options: Mapping[str, Any]) -> Annotations:
    assets = {}
    if options.get("metadata") is not None:
        assets[METADATA] = Asset.of_json(METADATA, options["metadata"])
    others = options.get("assets") or {}
    if not isinstance(others, Mapping):
        raise TypeError(f"assets= maps names to bytes; got {type(others).__name__}.")
    for name, content in others.items():
        if name in (GRAPH, METADATA, WEIGHTS, REFERENCES, SHAPES):
            raise OptionError(f"Give {name} as {PurePath(name).stem}=, not in assets=.")
        assets[name] = Asset.of(name, content)
        if assets[name].is_json:
            assets[name].check("assets=")
    annotations = annotations_in(assets, "assets=")
    if options.get("unassigned") is not None:
        annotations = annotations.replace(unassigned=as_unassigned(options["unassigned"]))
    if options.get("graph") is None:
        return annotations
    # Loading it can take seconds, so the quicker checks come first.
    load = functools.cache(lambda: load_graph(options["graph"]))
    return annotations.replace(graph=Lazy(load))

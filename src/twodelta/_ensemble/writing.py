"""A writer's options, as one checked value."""

import functools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import PurePath

from twodelta._containers.encoding import EncodingOptions
from twodelta._containers.stored_annotations import annotations_in
from twodelta._formats.graphs import load_graph
from twodelta._formats.options import ReadOptions
from twodelta._matching.labels import parse_unassigned
from twodelta._matching.nodes import parse_key, parse_node_order
from twodelta._model.annotations import Annotations
from twodelta._model.assets import CHECKPOINT, GRAPH, METADATA, REFERENCES, SHAPES, WEIGHTS, Asset
from twodelta._model.lazy import Lazy
from twodelta._runtime.options import as_mapping
from twodelta._store.settings import WriterSettings
from twodelta.errors import OptionError


@dataclass(frozen=True, kw_only=True, eq=False)
class WriterOptions:
    """None stands for an option left out.

    `settings` is what the store is given. It lacks the references and shapes, which have to be
    made to fit a graph: see `additions`.
    """

    container: str | None = None
    encoding: EncodingOptions = field(default_factory=EncodingOptions)
    graph: object = None
    metadata: object = None
    assets: Mapping[str, bytes] | None = None
    references: Mapping[str, object] | None = None
    shapes: object = None
    crs: object = None
    unassigned: int | None = None
    key: str | Sequence[str] | None = None
    node_order: str | None = None
    settings: WriterSettings = field(init=False)

    def __post_init__(self) -> None:
        for name in as_mapping("references", self.references):
            if not isinstance(name, str) or not name:
                raise TypeError(f"A reference's name is text, not {name!r:.60}.")
        if self.crs is not None and self.shapes is None:
            raise OptionError("crs refers to shapes.", remedy="Give some with `shapes=`.")
        key, order = parse_key(self.key), parse_node_order(self.node_order)
        settings = WriterSettings(self.container, self.encoding, self._annotations(), key, order)
        object.__setattr__(self, "settings", settings)

    @property
    def added_kinds(self) -> set[str]:
        """The kinds of annotations that `settings` lacks."""
        is_given = {"references": bool(self.references), "shapes": self.shapes is not None}
        return {kind for kind in is_given if is_given[kind]}

    def _annotations(self) -> Annotations:
        assets = {}
        if self.metadata is not None:
            assets[METADATA] = Asset.of_json(METADATA, self.metadata)
        if not isinstance(self.assets or {}, Mapping):
            raise TypeError(f"assets= maps names to bytes; got {type(self.assets).__name__}.")
        for name, content in (self.assets or {}).items():
            if name in (GRAPH, METADATA, WEIGHTS, REFERENCES, SHAPES):
                raise OptionError(f"Give {name} as {PurePath(name).stem}=, not in assets=.")
            if name == CHECKPOINT:
                raise OptionError(f"Leave {name} out of assets=; a writer's checkpoint stores it.")
            assets[name] = Asset.of(name, content)
            if assets[name].is_json:
                assets[name].check("assets=")
        annotations = annotations_in(assets, "assets=")
        if self.unassigned is not None:
            annotations = annotations.replace(unassigned=parse_unassigned(self.unassigned))
        if self.graph is None:
            return annotations
        # Loading it can take seconds, so the quicker checks come first.
        load = functools.partial(load_graph, self.graph, crs_of_call=self.crs)
        return annotations.replace(graph=Lazy(functools.cache(load)))


def additions(
    options: WriterOptions, known: Annotations, reading: ReadOptions | None = None
) -> Annotations:
    """Made to fit the graph and labels that are `known`. `reading` is how those were read, if
    they come from a source."""
    added, own = Annotations(), options.settings
    reading = reading or ReadOptions(key=own.key, node_order=own.node_order)
    # The readers of other tools' files are imported only for a writer that has a use for them.
    if options.references:
        from twodelta._ensemble.references import reference_plans

        added = reference_plans(options.references, reading, known)
    if options.shapes is not None:
        from twodelta._ensemble.given_shapes import shapes_to_store

        added = added.updated(shapes_to_store(options.shapes, options.crs, reading, known))
    return added

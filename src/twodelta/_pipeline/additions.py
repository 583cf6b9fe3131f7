"""references= and shapes=, which have to wait for the graph of the file that is to store them."""

import dataclasses
from collections.abc import Mapping
from typing import Any

from twodelta._formats.options import ReadSettings
from twodelta._model.annotations import Annotations
from twodelta._options import as_mapping
from twodelta._pipeline.references import reference_plans
from twodelta._pipeline.shapes import shapes_to_store
from twodelta._store.settings import Additions, WriterSettings
from twodelta.errors import OptionError


def additions_in(options: Mapping[str, Any], settings: ReadSettings) -> Additions:
    references = as_mapping("references", options.get("references"))
    for name in references:
        if not isinstance(name, str) or not name:
            raise TypeError(f"A reference's name is text, not {name!r:.60}.")
    shapes, crs = options.get("shapes"), options.get("crs")
    if crs is not None and shapes is None:
        raise OptionError("crs refers to shapes.", remedy="Give some with `shapes=`.")

    def make(ensemble: Annotations) -> Annotations:
        added = reference_plans(references, settings, ensemble) if references else Annotations()
        if shapes is not None:
            added = added.updated(shapes_to_store(shapes, crs, settings, ensemble))
        return added

    kinds = set()
    if references:
        kinds.add("references")
    if shapes is not None:
        kinds.add("shapes")
    return Additions(frozenset(kinds), make)


def with_additions(settings: WriterSettings, options: Mapping[str, Any]) -> WriterSettings:
    """For a writer."""
    return dataclasses.replace(settings, additions=additions_in(options, ReadSettings()))

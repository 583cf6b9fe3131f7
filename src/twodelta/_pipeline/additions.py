"""references= and shapes=, which have to wait for the graph of the file that is to store them."""

from twodelta._api.options import WriterOptions
from twodelta._formats.options import ReadSettings
from twodelta._model.annotations import Annotations
from twodelta._pipeline.references import reference_plans
from twodelta._pipeline.shapes import shapes_to_store


def additions(
    options: WriterOptions, known: Annotations, reading: ReadSettings | None = None
) -> Annotations:
    """Made to fit the graph and labels that are `known`. `reading` is how those were read, if
    they come from a source."""
    added, own = Annotations(), options.settings
    reading = reading or ReadSettings(key=own.key, node_order=own.node_order)
    if options.references:
        added = reference_plans(options.references, reading, known)
    if options.shapes is not None:
        added = added.updated(shapes_to_store(options.shapes, options.crs, reading, known))
    return added

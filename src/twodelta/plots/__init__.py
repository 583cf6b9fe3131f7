"""Pictures of where reference plans fall in an ensemble.

Each draws one score of a table on `ax`, or on a new figure, and returns the Axes. `save` is a path
that ends in .png, .svg or .pdf, and is replaced whole or not at all.
"""

from twodelta.plots._charts import boxes, histogram, trace

__all__ = ["boxes", "histogram", "trace"]

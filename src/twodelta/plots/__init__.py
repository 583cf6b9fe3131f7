"""Pictures of where reference plans fall in an ensemble, and maps.

A chart takes a `scores.Table` or what `scores.summarize` gives, or a dict of those by name to
overlay them, and draws with their weights. Each picture returns its matplotlib Axes. Charts take
all these options, and maps take `ax`, `save`, `title`, `size` and `dpi`:

- `ax`: the Axes to draw on; by default those of a new figure.
- `save`: a path that ends in .png, .svg or .pdf, where only another figure is replaced.
- `title`, `xlabel`, `ylabel`: text, in place of the scores' names.
- `labels`: a dict from the names of ensembles and references to what the legend calls them.
- `colors`: one for each ensemble, or a dict by the names of ensembles and references.
- `size`, `dpi`: the figure's width and height in inches, and its dots to the inch.
"""

from twodelta.plots._charts import histogram, scatter, seats_votes, trace
from twodelta.plots._maps import node_map, plan_map
from twodelta.plots._ranks import boxes, violins

__all__ = [
    "boxes",
    "histogram",
    "node_map",
    "plan_map",
    "scatter",
    "seats_votes",
    "trace",
    "violins",
]

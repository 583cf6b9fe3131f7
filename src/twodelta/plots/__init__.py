"""Pictures of where reference plans fall in an ensemble, and maps.

A chart takes a `scores.Table` or what `scores.summarize` gives, or a dict of those by name to
overlay them, and draws with their weights. A reference that several have is drawn once, unless they
score it differently. Each picture returns its matplotlib Axes. Charts take all these options, and
maps take `ax`, `save`, `title`, `size` and `dpi`:

- `ax`: the Axes to draw on; by default those of a new figure, which without `save` is pyplot's.
- `save`: a path that ends in .png, .svg or .pdf, where only another figure is replaced.
- `title`, `xlabel`, `ylabel`: plain text, in place of the scores' names. A $ is a dollar.
- `labels`: a dict from the names of ensembles, references and parties to what to call them.
- `colors`: one for each ensemble, or a dict by the names of ensembles and references.
- `size`, `dpi`: the figure's width and height in inches, and its dots to the inch. A chart's are
  (6.4, 3.8) and 150. It grows taller if the legend would otherwise take half of the room.

`histogram`, `boxes` and `violins` also take a list of scores. They then draw a panel for each, with
shared axes and one legend, and return a list of Axes. `ax` is then a list of as many, or one
subplot to divide.
"""

from twodelta.plots._charts import scatter, seats_votes, trace
from twodelta.plots._histograms import histogram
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

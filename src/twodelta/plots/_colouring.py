"""A colour for each district, unlike its neighbours'."""

import colorsys
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from twodelta._graph.ids import as_text
from twodelta._runtime.extras import needing
from twodelta._runtime.warn import warn
from twodelta.errors import OptionError

with needing("plot", "twodelta.plots"):
    from matplotlib.colors import is_color_like

# Light enough for black text and lines. None is grey, which stands for no district.
PALETTE = (
    "#8fc1e3",
    "#f5b971",
    "#8ed1a8",
    "#e99ab8",
    "#f4e68a",
    "#b7a4dd",
    "#e58a72",
    "#c4dc7e",
    "#5fb5b5",
    "#d2ae8e",
    "#7f9cdb",
    "#f6d3d9",
)


def more_colour(index: int) -> tuple[float, float, float]:
    """One of an endless series, whose hues are spread by the golden ratio."""
    return colorsys.hls_to_rgb(index * 0.618034 % 1, 0.55 + 0.1 * (index % 3), 0.55)


def district_colours(names: Sequence[str], neighbours: NDArray[np.int64], given: Any) -> list[Any]:
    """`given` is a list to choose from, a dict by the districts' names, or None."""
    if isinstance(given, Mapping):
        by_name = {as_text(name): colour for name, colour in given.items()}
        for name in names:
            if name not in by_name:
                raise OptionError(f"colors has none for the district {name!r:.60}.")
        return _checked([by_name[name] for name in names])
    if given is None:
        palette: list[Any] = list(PALETTE)
    else:
        palette = _checked([given] if isinstance(given, str) else list(given))
    chosen = _choose(len(names), neighbours, len(palette))
    if given is not None and chosen.max() >= len(palette):
        warn(f"Colours were added to the {len(palette):,} given, to keep neighbours apart.")
    return [palette[each] if each < len(palette) else more_colour(each) for each in chosen.tolist()]


def _checked(colours: list[Any]) -> list[Any]:
    for colour in colours:
        if not is_color_like(colour):
            raise OptionError(f"{colour!r:.60} is not a colour that matplotlib knows.")
    return colours


def _choose(n_districts: int, neighbours: NDArray[np.int64], n_colours: int) -> NDArray[np.int64]:
    """Brélaz's DSATUR: the district with the most colours around it goes next.

    It takes the free colour that has been used least, or a new one if none is free.
    """
    near: list[list[int]] = [[] for _ in range(n_districts)]
    for one, other in neighbours.tolist():
        near[one].append(other)
        near[other].append(one)
    around: list[set[int]] = [set() for _ in near]
    urgency = np.array([len(each) / (n_districts + 1) for each in near])
    chosen, uses = np.zeros(n_districts, np.int64), [0] * n_colours
    for _ in near:
        district = int(urgency.argmax())
        free = [colour for colour in range(len(uses)) if colour not in around[district]]
        if not free:
            free = [len(uses)]
            uses.append(0)
        colour = min(free, key=uses.__getitem__)
        chosen[district], urgency[district] = colour, -np.inf
        uses[colour] += 1
        for other in near[district]:
            urgency[other] += colour not in around[other]
            around[other].add(colour)
    return chosen

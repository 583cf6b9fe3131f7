"""What a chart shows, read back from its Axes. Importing this skips a test without matplotlib."""

import numpy as np
import pytest

Figure = pytest.importorskip("matplotlib.figure").Figure


def new_ax(**options):
    return Figure(**options).add_subplot()


def legend(ax):
    return [text.get_text() for text in ax.get_legend().get_texts()]


def texts(ax):
    return [" ".join(text.get_text().split()) for text in ax.texts]


def marks(ax):
    """The places along the x axis of each set of markers that has no line."""
    return [np.ravel(line.get_xdata()).tolist() for line in ax.lines if line.get_ls() == "None"]

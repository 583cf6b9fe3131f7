"""Every format that plans come in or go out in: one file each, and one row of `table`."""

from twodelta._formats.ensemble import Ensemble
from twodelta._formats.options import ReadingOptions

__all__ = ["Ensemble", "ReadingOptions"]

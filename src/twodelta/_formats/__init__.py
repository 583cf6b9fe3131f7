"""Every format that plans come in or go out in: one file each, and one row of `table`."""

from twodelta._formats.ensemble import Block, Ensemble
from twodelta._formats.opening import open_source
from twodelta._formats.options import ReadingOptions

__all__ = ["Block", "Ensemble", "ReadingOptions", "open_source"]

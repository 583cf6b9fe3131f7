"""Plans from any format to any other, reshaped on the way."""

from twodelta._convert.calls import convert, load, save

__all__ = ["convert", "load", "save"]

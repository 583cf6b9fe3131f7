"""A bzip2 encoder that repetitive input does not slow down, shaped like the `bz2` module."""

from twodelta.bzip2._compressor import Compressor, compress, open

__all__ = ["Compressor", "compress", "open"]

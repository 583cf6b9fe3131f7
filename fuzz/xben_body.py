"""The body of an .xben, wrapped in sound xz so that the bytes reach our parser."""

import lzma

import ben_stream

from twodelta._io import xz


@ben_stream.small_buffers()
def check(data: bytes) -> None:
    ben_stream.check_file(lzma.compress(ben_stream.with_banner(data), **xz.settings(0)))


def seeds() -> list[bytes]:
    return ben_stream.seeds("xben", lzma.decompress)

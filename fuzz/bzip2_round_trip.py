"""Whatever we compress, libbz2 reads back, and the bytes do not depend on how it was fed."""

import bz2

from twodelta import bzip2


def check(data: bytes) -> None:
    """The first three bytes choose the repeats, the alphabet and the cut; the rest is the text."""
    repeats, mask, cut = data[:3].ljust(3, b"\0")
    text = bytes(byte & ~mask for byte in data[3:])
    # The largest values repeat the text until it spans blocks, which a fuzzer's inputs never do.
    size = len(text) * (1 + repeats % 4) if repeats < 254 else 300_000
    text = (text * (size // max(len(text), 1) + 1))[:size]

    whole = bzip2.compress(text, 1)
    assert bz2.decompress(whole) == text

    compressor = bzip2.Compressor(1, threads=2)
    middle = len(text) * cut // 255
    parts = compressor.compress(text[:middle]), compressor.compress(text[middle:])
    assert b"".join(parts) + compressor.flush() == whole


def seeds() -> list[bytes]:
    texts = b"", b"a" * 300, b"abracadabra" * 9, bytes(range(256))
    return [bytes([repeats, 0, 128]) + text for repeats in (0, 3, 255) for text in texts]

"""The xz wrapper: read strictly, and written as one stream with a CRC64."""

import lzma
import struct
import zlib
from collections.abc import Iterable, Iterator
from typing import Any, TypeAlias

from twodelta._io.crc64 import crc64

MAGIC = b"\xfd7zXZ\x00"
MAX_DICTIONARY = 256 << 20
BLOCK_BYTES = 16 << 20
FOOTER_BYTES = 12

Compressor = lzma.LZMACompressor
Fingerprint: TypeAlias = tuple[int, int]  # the size and the CRC64 that a stream ends with

_FLAGS = bytes([0, lzma.CHECK_CRC64])
_PIECE_BYTES = 1 << 17


def _with_crc(data: bytes) -> bytes:
    return data + struct.pack("<I", zlib.crc32(data))


HEADER = MAGIC + _with_crc(_FLAGS)


class XzError(Exception):
    """The wrapper is bad; the caller knows where."""


def decompress(chunks: Iterable[bytes]) -> Iterator[bytes]:
    """The content of one or more streams, in bounded pieces. A cut raises EOFError."""
    decoder: lzma.LZMADecompressor | None = _decoder()
    padding = 0
    for chunk in chunks:
        while chunk or (decoder and not decoder.needs_input):
            if decoder is None:
                unpadded = chunk.lstrip(b"\0")
                padding += len(chunk) - len(unpadded)
                chunk = unpadded
                if not chunk:
                    break
                if padding % 4 or not MAGIC.startswith(chunk[: len(MAGIC)]):
                    raise XzError("other bytes follow the xz stream")
                decoder = _decoder()
            try:
                piece = decoder.decompress(chunk, _PIECE_BYTES)
            except lzma.LZMAError as error:
                if "limit" in str(error):
                    raise XzError("the xz dictionary is over the limit of 256 MiB") from None
                raise XzError("the xz data is corrupt or fails its checksum") from None
            chunk = b""
            if decoder.eof:
                chunk, decoder = decoder.unused_data, None
            if piece:
                yield piece
    if decoder is not None:
        raise EOFError
    if padding % 4:
        raise XzError("other bytes follow the xz stream")


def has_check(header: bytes) -> bool:
    return len(header) > 7 and header[7] != lzma.CHECK_NONE


def is_footer(data: bytes) -> bool:
    return data.endswith(b"YZ") and data[:4] == struct.pack("<I", zlib.crc32(data[4:-2]))


def _decoder() -> lzma.LZMADecompressor:
    return lzma.LZMADecompressor(lzma.FORMAT_XZ, memlimit=MAX_DICTIONARY + (1 << 20))


def settings(level: int, *, in_blocks: bool = False) -> dict[str, Any]:
    """Arguments for `Compressor`."""
    options = {"id": lzma.FILTER_LZMA2, "preset": level}
    if in_blocks and level > 6:
        options["dict_size"] = BLOCK_BYTES  # a larger one would cost memory and stay empty
    return {"check": lzma.CHECK_CRC64, "filters": [options]}


def _index_start(stream: bytes) -> int:
    """The 12-byte footer gives the size of the index before it, in words less one."""
    return len(stream) - 12 - 4 * (int.from_bytes(stream[-8:-4], "little") + 1)


def _numbers(index: bytes) -> Iterator[int]:
    """xz writes them seven bits to a byte, the lowest first."""
    value = shift = 0
    for byte in index:
        value |= (byte & 0x7F) << shift
        shift += 7
        if byte < 0x80 or shift == 63:
            yield value
            value = shift = 0


def _number(value: int) -> bytes:
    encoded = bytearray()
    while value >= 0x80:
        encoded.append(value & 0x7F | 0x80)
        value >>= 7
    encoded.append(value)
    return bytes(encoded)


def claimed_size(stream: bytes) -> int:
    """The content's size according to the last stream's index, which nothing has checked."""
    start = _index_start(stream)
    if start < 0 or not stream.endswith(b"YZ"):
        return 0
    index = stream[start : min(len(stream) - 16, start + 65536)]
    # After a marker and a count, each block has its stored size and then its content's size.
    records = list(_numbers(index))[2:]
    return sum(records[1::2])


def fingerprint_of(content: bytes | memoryview, before: Fingerprint = (0, 0)) -> Fingerprint:
    """`before` is that of any bytes that it follows."""
    return before[0] + len(content), crc64(content, before[1])


def stated_fingerprint(stream: bytes) -> Fingerprint | None:
    """That of its content, if it has one block. Nothing is decompressed."""
    if not stream.startswith(HEADER):
        return None
    start = _index_start(stream)
    return claimed_size(stream), int.from_bytes(stream[start - 8 : start], "little")


def only_block(stream: bytes) -> tuple[bytes, bytes]:
    """The block of a stream that has one, and its record for the index."""
    start = _index_start(stream)
    _, _, stored, size, *_ = _numbers(stream[start:-16])
    return stream[len(HEADER) : start], _number(stored) + _number(size)


def trailer(records: list[bytes]) -> bytes:
    """The index and footer that make a stream of HEADER and these blocks."""
    index = b"\0" + _number(len(records)) + b"".join(records)
    index = _with_crc(index + bytes(-len(index) % 4))
    footer = struct.pack("<I", len(index) // 4 - 1) + _FLAGS
    return index + struct.pack("<I", zlib.crc32(footer)) + footer + b"YZ"

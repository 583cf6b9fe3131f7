"""The layout in docs/integers.md, written slowly with Python's own integers."""

import struct

import google_crc32c
import numpy as np

BLOCK = 8192
METHODS = ["plain", "packed", "gaps", "packed2", "d4", "varint", "varint2"]
LEADING = {"packed2": 2, "varint2": 2, "d4": 4}


def chunks(items, size):
    return [items[i : i + size] for i in range(0, len(items), size)]


def wrap(x, bits):
    return (x + 2 ** (bits - 1)) % 2**bits - 2 ** (bits - 1)


def varint(x):
    return bytes([x]) if x < 128 else bytes([x % 128 + 128]) + varint(x // 128)


def zigzag(x, bits=64):
    x = wrap(x, bits)
    return varint(2 * x if x >= 0 else -2 * x - 1)


def pack(numbers, width, stored):
    digits = "".join(f"{x:0{width}b}" for x in reversed(numbers))
    return int("0" + digits, 2).to_bytes(stored * width // 8, "little")


def groups(residuals, bits, *, miniblocks=4, miniblock=None, base=None):
    miniblock = miniblock or bits
    out = b""
    for group in chunks([wrap(r, bits) for r in residuals], miniblocks * miniblock):
        least = min(group) if base is None else base
        parts = chunks([(r - least) % 2**bits for r in group], miniblock)
        widths = [max(part).bit_length() for part in parts]
        out += zigzag(least) if base is None else b""
        out += bytes(widths).ljust(miniblocks, b"\0")
        out += b"".join(pack(p, w, miniblock) for p, w in zip(parts, widths, strict=True))
    return out


def block(v, method, bits):
    leading = min(LEADING.get(method, 1), len(v))
    out = bytes([METHODS.index(method)]) + zigzag(v[0], bits)
    out += b"".join(zigzag(v[i] - v[i - 1], bits) for i in range(1, leading))
    rest = range(leading, len(v))
    if not rest:
        return out
    if method == "plain":
        least = min(v[1:])
        width = max(1, (max(v[1:]) - least).bit_length())
        packed = pack([x - least for x in v[1:]], width, (len(rest) + 7) // 8 * 8)
        return out + zigzag(least - v[0], bits) + bytes([width]) + packed
    if method.endswith("2"):
        residuals = [(v[i] - v[i - 1]) - (v[i - 1] - v[i - 2]) for i in rest]
    else:
        residuals = [v[i] - v[i - leading] for i in rest]
    if method.startswith("varint"):
        return out + b"".join(zigzag(r, bits) for r in residuals)
    return out + groups(residuals, bits, base=1 if method == "gaps" else None)


def checksum(data):
    return struct.pack("<I", google_crc32c.value(data))


def column(blocks, count, *, dtype="<i8", is_sorted=False, version=1):
    """Any blocks, sound or not, behind a header and an index with the right checksums."""
    index, start = b"", 29 + 12 * len(blocks)
    for number, body in enumerate(blocks):
        place = struct.pack("<QQQ", number, start, start + len(body))
        index += struct.pack("<Q", start) + checksum(place + body)
        start += len(body)
    fields = struct.pack("<B3sBQQ", version, dtype.encode(), is_sorted, count, start)
    return b"\x89TDI" + fields + checksum(b"\x89TDI" + fields) + index + b"".join(blocks)


def encode(values, method):
    v, bits = values.tolist(), max(32, 8 * values.itemsize)
    blocks = [block(part, method, bits) for part in chunks(v, BLOCK)]
    return column(blocks, len(v), dtype=values.dtype.str, is_sorted=v == sorted(v))


def page(values, *, miniblocks, miniblock):
    """A DELTA_BINARY_PACKED page body."""
    v = values.tolist()
    head = varint(miniblocks * miniblock) + varint(miniblocks) + varint(len(v)) + zigzag(v[0])
    deltas = np.diff(values).tolist()
    return head + groups(deltas, 8 * values.itemsize, miniblocks=miniblocks, miniblock=miniblock)

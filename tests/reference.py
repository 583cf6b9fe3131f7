"""A slow, obvious BEN codec, written from the specification: the tests' oracle."""

import itertools
import struct

BANNERS = {
    "standard": b"STANDARD BEN FILE",
    "mkvchain": b"MKVCHAIN BEN FILE",
    "twodelta": b"TWODELTA BEN FILE",
}


def runs_of(labels):
    return [(label, len(list(group))) for label, group in itertools.groupby(labels)]


def packed(fields):
    """(value, width) pairs as n_bytes and a payload."""
    bits = "".join(f"{value:0{width}b}" for value, width in fields)
    bits += "0" * (-len(bits) % 8)
    payload = int(bits, 2).to_bytes(len(bits) // 8, "big")
    return struct.pack(">I", len(payload)) + payload


def snapshot(plan):
    runs = []
    for label, length in runs_of(plan):
        runs += [(label, 65535)] * (length // 65535)
        runs += [(label, length % 65535)] if length % 65535 else []
    widths = [max(1, max(column).bit_length()) for column in zip(*runs, strict=True)]
    return bytes(widths) + packed(field for run in runs for field in zip(run, widths, strict=True))


def delta(plan, pair):
    """None where a run is too long for one."""
    runs = runs_of(label for label in plan if label in pair)
    a, width = runs[0][0], max(length for _, length in runs).bit_length()
    if width > 16:
        return None
    (b,) = pair - {a}
    return struct.pack(">HHB", a, b, width) + packed((length, width) for _, length in runs)


def pair_between(previous, plan):
    if plan == previous:
        return {plan[0], next((x for x in plan if x != plan[0]), (plan[0] + 1) % 65536)}
    pair = {x for old, new in zip(previous, plan, strict=True) if old != new for x in (old, new)}
    return pair if len(pair) == 2 and pair <= set(previous) else None


def encode(plans, variant="twodelta", checkpoint_every=50_000):
    frames, previous, n_deltas = [], None, 0
    for plan in plans:
        plan = [int(label) for label in plan]
        if variant != "standard" and plan == previous and frames[-1][1] < 65535:
            frames[-1][1] += 1
        elif variant != "twodelta":
            frames.append([snapshot(plan), 1])
        else:
            pair = previous and n_deltas < checkpoint_every and pair_between(previous, plan)
            body = pair and delta(plan, pair)
            frames.append([b"\1" + body if body else b"\0" + snapshot(plan), 1])
            n_deltas = n_deltas + 1 if body else 0
        previous = plan
    if variant == "standard":
        return BANNERS[variant] + b"".join(body for body, _ in frames)
    return BANNERS[variant] + b"".join(body + struct.pack(">H", n) for body, n in frames)


def unpacked(payload, width, length_bits):
    """The fields of a payload, the padding checked and dropped."""
    bits = "".join(f"{byte:08b}" for byte in payload)
    fields = []
    while len(bits) >= 8 or "1" in bits:
        if len(bits) < width or int(bits[width - length_bits : width], 2) == 0:
            raise ValueError("bad run")
        fields.append(divmod(int(bits[:width], 2), 1 << length_bits))
        bits = bits[width:]
    if not fields:
        raise ValueError("no runs")
    return fields


def frames_of(data):
    """Yields (plan, count, end offset) for a .ben. Raises ValueError, or EOFError at a cut."""
    at = 0

    def take(layout):
        nonlocal at
        at += struct.calcsize(layout)
        if at > len(data):
            raise EOFError
        return struct.unpack_from(layout, data, at - struct.calcsize(layout))

    variant = {banner: name for name, banner in BANNERS.items()}.get(take("17s")[0])
    if variant is None:
        raise ValueError("bad banner")
    plan = None
    while at < len(data):
        (tag,) = take("B") if variant == "twodelta" else (0,)
        if tag > 1 or (tag and plan is None):
            raise ValueError("bad tag")
        *head, length_bits, n_bytes = take(">HHBI" if tag else ">BBI")
        if not 1 <= length_bits <= 16 or (head[0] == head[1] if tag else not 1 <= head[0] <= 16):
            raise ValueError("bad header")
        (payload,) = take(f"{n_bytes}s")
        (count,) = (1,) if variant == "standard" else take(">H")
        fields = unpacked(payload, length_bits + (0 if tag else head[0]), length_bits)
        if tag:
            labels = [head[i % 2] for i, (_, length) in enumerate(fields) for _ in range(length)]
            if len(labels) != sum(label in head for label in plan):
                raise ValueError("runs do not fit")
            dealt = iter(labels)
            new = [next(dealt) if label in head else label for label in plan]
        else:
            new = [label for label, length in fields for _ in range(length)]
        if count == 0 or (variant == "twodelta" and plan and len(new) != len(plan)):
            raise ValueError("bad count or length")
        plan = new
        yield plan, count, at


def decode(data):
    return [plan for plan, count, _ in frames_of(data) for _ in range(count)]

"""pcompress: any bytes give what a naive decoder gives, or both refuse; plans survive rewriting."""

import io

import twodelta


def naively(data: bytes) -> list[list[int]] | None:
    plans: list[list[int]] = []
    plan: dict[int, int] = {}
    at = label = ended = 0
    while at + 2 <= len(data):
        word, at = int.from_bytes(data[at : at + 2]), at + 2
        if word == 0xFFFE:
            label, at = label + int.from_bytes(data[at : at + 1]), at + 1
        elif word < 0xFFFE:
            plan[word] = label
        elif not plan or max(plan) + 1 != len(plan) or (plans and len(plan) != len(plans[0])):
            return None
        else:
            plans.append([plan[node] for node in range(len(plan))])
            label, ended = 0, at
        if label > 255:
            return None
    return plans if ended == len(data) else None


def decoded(data: bytes) -> list[list[int]] | None:
    try:
        return twodelta.load(io.BytesIO(data), format="pcompress").tolist()
    except twodelta.FormatError:
        return None


def check(data: bytes) -> None:
    if data.startswith((b"\x1f\x8b", b"BZh", b"\xfd7z")):
        return
    plans = decoded(data)
    assert plans == naively(data)
    if plans:
        twodelta.save(again := io.BytesIO(), plans, format="pcompress")
        assert naively(again.getvalue()) == plans


def seeds() -> list[bytes]:
    wide = b"".join(node.to_bytes(2) for node in reversed(range(300)))
    return [
        bytes.fromhex("0000 0001 FFFE 01 0002 0003 FFFF FFFF FFFE 01 0001 FFFF"),
        bytes.fromhex("FFFE FF 0000 FFFF FFFE 7F FFFE 00 0000 0000 FFFF"),
        wide + bytes.fromhex("FFFF 00FF FFFE 09 012B FFFF"),
    ]

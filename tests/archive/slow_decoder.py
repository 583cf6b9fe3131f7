"""Read a .tda archive, slowly, as docs/archive-format.md says.

It was written from that page alone and shares nothing with twodelta, so where the two agree the
page is exact. This file has "The container"; slow_blocks.py has the rest.
"""

import json
import lzma
from collections import namedtuple
from dataclasses import dataclass

from archive.slow_blocks import Refused, decode_block, must

MAGIC = bytes.fromhex("89 54 44 41 0D 0A 1A 0A")
HEADER_LENGTH = 8 + 4 + 72 + 72
ASSET, ADDITION, GRAPH_PART, DIRECTORY = b"TDas", b"TDad", b"TDgr", b"TDdi"
COMMIT = b"TDcm"

State = namedtuple("State", "status first_block last_block offset length last_fields")
Fields = namedtuple("Fields", "first_sample n_samples n_steps n_snapshots length checksum tail")
# `entry` is what the directory says of the record, and `stored` its content, perhaps as xz.
Record = namedtuple("Record", "marker flags name stored entry")


@dataclass
class Archive:
    n_nodes: int
    edges: list  # (u, v), in the graph's own order, with its loops
    ids: list
    attributes: dict
    nodes: list  # each node's attributes
    edge_data: list  # each edge's attributes
    assets: dict  # name -> bytes
    steps: list  # of slow_blocks.Step

    def plans(self):
        """Every sample."""
        return [step.plan for step in self.steps for _ in range(step.count)]


def read(data):
    """The whole of an archive, from its bytes. Raises Refused if they break one of its rules."""
    state = read_header(data)
    records = read_records(data, HEADER_LENGTH, state.first_block, (ASSET, GRAPH_PART))
    blocks, end = read_blocks(data, state)
    must(end <= state.offset or state.length == 0, "the blocks must end before what follows them")
    if state.status == 0:
        assets = contents(records, ASSET) | read_journal(data, state)
    else:
        records += read_records(data, end, state.offset, (ASSET,))
        check_directory(data, state, blocks, records)
        assets = contents(records, ASSET)
    must(len(assets) + 1 <= 256, "there must be at most 256 assets, the graph counted as one")

    parts = contents(records, GRAPH_PART)
    must("edges" in parts, "the graph must have the part `edges`")
    n, edges = read_edges(parts["edges"])
    neighbours = [[] for _ in range(n)]
    for u, v in edges:  # in this order, each list comes out rising
        neighbours[u].append(v)
        neighbours[v].append(u)

    steps = []
    for f, body in blocks:
        steps += decode_block(neighbours, body + f.tail, f.n_steps, f.n_samples, f.n_snapshots)

    edges = in_own_order(edges, json_part(parts, "edge order"))
    columns = json_part(parts, "columns")
    return Archive(
        n_nodes=n,
        edges=edges,
        ids=json_part(parts, "ids"),
        attributes=dict(columns["attributes"]),
        nodes=read_columns(parts, "node", columns["nodes"], n),
        edge_data=read_columns(parts, "edge", columns["edges"], len(edges)),
        assets=assets,
        steps=steps,
    )


def crc_of_byte(crc):
    for _ in range(8):
        crc = (crc >> 1) ^ (0x82F63B78 if crc & 1 else 0)
    return crc


CRC_TABLE = [crc_of_byte(byte) for byte in range(256)]


def checksum(data):
    """CRC-32C."""
    crc = 0xFFFFFFFF
    for byte in data:
        crc = (crc >> 8) ^ CRC_TABLE[(crc ^ byte) & 255]
    return crc ^ 0xFFFFFFFF


class Cursor:
    """Takes fields from bytes, one after another."""

    def __init__(self, data, at=0):
        self.data, self.at = data, at

    def take(self, length):
        must(self.at + length <= len(self.data), "a field must not be cut short")
        self.at += length
        return self.data[self.at - length : self.at]

    def integer(self, length):
        return int.from_bytes(self.take(length), "little")

    def fields(self):
        return Fields(*(self.integer(length) for length in (8, 8, 4, 4, 4, 4)), self.take(3))

    def seal(self, offset):
        """Check the seal of the block or record that began at `offset`."""
        sealed = offset.to_bytes(8, "little") + self.data[offset : self.at]
        must(self.integer(4) == checksum(sealed), "a seal must match")


# The header


def read_header(data):
    cursor = Cursor(data)
    must(cursor.take(8) == MAGIC, "the file must start with the magic")
    must(cursor.integer(4) == 1, "the version must be 1")
    for _ in range(2):
        copy = cursor.take(68)
        if cursor.integer(4) == checksum(data[:12] + copy):
            state = Cursor(copy)
            status = state.integer(1)
            must(status <= 2, "the status must be 0, 1 or 2")
            return State(status, *(state.integer(8) for _ in range(4)), state.fields())
    raise Refused("the checksum of one copy of the state must match")


# Blocks


def read_blocks(data, state):
    """Each block's fields and body, and the offset at which the blocks end."""
    cursor = Cursor(data, state.first_block)
    blocks = []
    offset = samples = 0
    while offset != state.last_block:
        offset = cursor.at
        must(offset <= state.last_block, "a block must start at the last block's offset")
        if offset == state.last_block and state.status == 0:
            cursor.take(43)
            fields = state.last_fields
        else:
            must(cursor.take(4) == b"TDbk", "a block must start with TDbk")
            fields = cursor.fields()
            cursor.seal(offset)
        must(fields.first_sample == samples, "a block's first sample must follow the others")
        must(1 <= fields.n_steps <= 2**20, "a block must have 1 to 2^20 steps")
        must(fields.length <= 2**30, "a body must have at most 2^30 bytes")
        body = cursor.take(fields.length)
        must(checksum(body) == fields.checksum, "a body's checksum must match")
        blocks.append((fields, body))
        samples += fields.n_samples
    last_fields = blocks[-1][0] if blocks else Cursor(bytes(35)).fields()
    must(state.last_fields == last_fields, "the state must have the last block's fields")
    return blocks, cursor.at


# Records


def read_records(data, start, end, markers):
    """The records that fill the bytes from `start` to `end`."""
    cursor = Cursor(data[:end], start)
    records = []
    while cursor.at < end:
        offset = cursor.at
        marker = cursor.take(4)
        must(marker in markers, "a record must be of a kind that may lie there")
        _type, flags, name_length, length, crc = (cursor.integer(n) for n in (2, 2, 2, 4, 4))
        name = cursor.take(name_length)
        cursor.seal(offset)
        entry = offset.to_bytes(8, "little") + data[offset : cursor.at]
        must(length <= 2**30, "a record's content must have at most 2^30 bytes")
        stored = cursor.take(length)
        must(checksum(stored) == crc, "a record's checksum must match")
        records.append(Record(marker, flags, name.decode(), stored, entry))
    return records


def content(record):
    return lzma.decompress(record.stored, lzma.FORMAT_XZ) if record.flags & 2 else record.stored


def contents(records, marker):
    """By name, so that a record replaces any earlier one."""
    return {record.name: content(record) for record in records if record.marker == marker}


def read_journal(data, state):
    assets = {}
    kinds = ASSET, ADDITION, COMMIT
    for record in read_records(data, state.offset, state.offset + state.length, kinds):
        if record.marker == ASSET:
            assets[record.name] = content(record)
        elif record.marker == ADDITION:
            must(record.name in assets, "an addition must be to an asset of the journal")
            assets[record.name] += content(record)
    return assets


def check_directory(data, state, blocks, records):
    """The directory only says again what was found by walking through the file."""
    end = state.offset + state.length
    found = read_records(data, state.offset, end, (DIRECTORY,))
    must([record.name for record in found] == [""], "there must be one directory, with no name")
    cursor = Cursor(content(found[0]))
    must(cursor.integer(8) == len(blocks), "the directory must count the blocks")
    for fields, _ in blocks:
        must(cursor.fields() == fields, "the directory must have each block's fields")
    entries = b"".join(record.entry for record in records)
    must(cursor.data[cursor.at :] == entries, "the directory must list every other record")


# The graph


def read_edges(part):
    cursor = Cursor(part)
    n, m, g = cursor.integer(4), cursor.integer(4), cursor.integer(1)
    must(1 <= n <= 2**24 and m <= 2**26 and g <= 24, "n, m and g must be within their limits")
    bits = Cursor("".join(f"{byte:08b}" for byte in part[9:]))

    def golomb(g):
        z = 0
        while bits.take(1) == "0":
            z += 1
        must(z + g <= 24, "z + g must be at most 24")
        return int("1" + bits.take(z + g), 2) - 2**g

    edges = []
    for u in range(n):
        v = u
        for _ in range(golomb(1)):
            v += golomb(g) + 1
            must(v < n, "a neighbour must be under n")
            edges.append((u, v))
    must(len(edges) == m, "there must be m edges")
    must(len(bits.data) - bits.at < 8, "there must be under 8 bits to spare")
    return n, edges


def json_part(parts, name):
    must(name in parts, f"the graph must have the part `{name}`")
    return json.loads(parts[name])


def in_own_order(edges, order):
    listed = edges + [(v, v) for v in order["loops"]]
    shifts = order.get("shifts", [0] * len(listed))
    return [listed[i + shift] for i, shift in enumerate(shifts)]


def read_columns(parts, of, names, length):
    """The attributes of each node or of each edge."""
    rows = [{} for _ in range(length)]
    for i, name in enumerate(names):
        column = json_part(parts, f"{of} column {i}")
        for at, value in zip(column.get("at", range(length)), column["values"], strict=True):
            rows[at][name] = value
    return rows

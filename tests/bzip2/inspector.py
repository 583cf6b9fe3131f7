"""Take a bzip2 stream apart into its fields, slowly and obviously."""

from dataclasses import dataclass

from twodelta.bzip2 import compress


@dataclass
class Block:
    crc: int
    origin: int
    used: list[int]
    selector_places: list[int]
    selectors: list[int]
    tables: list[list[int]]
    symbols: list[int]

    @property
    def last_column(self):
        recent, column, weight = list(self.used), bytearray(), 1
        for symbol in self.symbols[:-1]:
            if symbol < 2:
                column += bytes(recent[:1]) * (weight << symbol)
                weight *= 2
            else:
                recent.insert(0, recent.pop(symbol - 1))
                column.append(recent[0])
                weight = 1
        return bytes(column)

    @property
    def first_stage(self):
        last = self.last_column
        successors = sorted(range(len(last)), key=last.__getitem__)
        row, text = self.origin, bytearray()
        for _ in last:
            row = successors[row]
            text.append(last[row])
        return bytes(text)


@dataclass
class Stream:
    level: int
    blocks: list[Block]
    crc: int
    padding: str


class Bits:
    def __init__(self, data):
        self.bits, self.at = f"{int.from_bytes(data):0{8 * len(data)}b}", 0

    def take(self, width):
        self.at += width
        return self.bits[self.at - width : self.at]

    def number(self, width):
        return int(self.take(width), 2)

    def unary(self):
        return len(self.take(self.bits.index("0", self.at) + 1 - self.at)) - 1

    def lengths(self, alphabet):
        length, lengths = self.number(5), []
        for _ in range(alphabet):
            while self.number(1):
                length += -1 if self.number(1) else 1
            lengths.append(length)
        return lengths

    def symbol(self, codes):
        for width in range(1, 21):
            if self.bits[self.at : self.at + width] in codes:
                return codes[self.take(width)]
        raise AssertionError(f"No code starts at bit {self.at}")


def canonical_codes(lengths):
    codes, start = {}, 0
    for length, symbol in sorted((length, symbol) for symbol, length in enumerate(lengths)):
        codes[f"{start:020b}"[:length]] = symbol
        start += 1 << (20 - length)
    return codes


def read_block(bits):
    crc, randomised, origin = bits.number(32), bits.number(1), bits.number(24)
    assert not randomised
    parts = [part for part in range(16) if bits.number(1)]
    used = [16 * part + i for part in parts for i in range(16) if bits.number(1)]
    n_tables = bits.number(3)
    places = [bits.unary() for _ in range(bits.number(15))]
    recent, selectors = list(range(n_tables)), []
    for place in places:
        recent.insert(0, recent.pop(place))
        selectors.append(recent[0])
    tables = [bits.lengths(len(used) + 2) for _ in range(n_tables)]
    codes, symbols = [canonical_codes(table) for table in tables], []
    while symbols[-1:] != [len(used) + 1]:
        symbols.append(bits.symbol(codes[selectors[len(symbols) // 50]]))
    return Block(crc, origin, used, places, selectors, tables, symbols)


def inspect(data):
    assert data[:3] == b"BZh"
    bits, blocks = Bits(data[4:]), []
    while (magic := bits.number(48)) == 0x314159265359:
        blocks.append(read_block(bits))
    assert magic == 0x177245385090
    return Stream(int(data[3:4]), blocks, bits.number(32), bits.take(len(bits.bits)))


def only_block(data):
    """The one block that we make of `data`."""
    (block,) = inspect(compress(data)).blocks
    return block

"""Decode one block of an archive, slowly, as docs/archive-format.md says from "Reading values" on.

The names and the order are the page's. A graph is a list of each node's neighbours, rising.
"""

from collections import defaultdict, namedtuple
from dataclasses import dataclass

Step = namedtuple("Step", "kind is_renamed count plan")

INSIDE, BEYOND = 0, 1
LOGISTIC = (
    22, 36, 60, 98, 162, 267, 439, 720, 1179, 1921, 3108, 4971, 7812, 11955, 17625, 24743, 32768,
    40793, 47911, 53581, 57724, 60565, 62428, 63615, 64357, 64816, 65097, 65269, 65374, 65438,
    65476, 65500, 65514,
)  # fmt: skip


class Refused(ValueError):
    """The file does not do what the page says it must."""


def must(holds, rule):
    if not holds:
        raise Refused(rule)


def divide(x, y):
    """The page's `/`, towards zero. Where x cannot be negative, `//` is the same."""
    return x // y if x >= 0 else -(-x // y)


def clamp(x, m):
    return max(-m, min(m, x))


class RangeDecoder:
    def __init__(self, body_and_tail):
        self.input = body_and_tail + bytes(5)
        self.used = 8
        self.low, self.high = 0, 2**64 - 1
        self.value = int.from_bytes(self.input[:8], "big")

    def normalize(self):
        while True:
            if self.low >> 56 != self.high >> 56:
                if self.high - self.low >= 2**40:
                    return
                self.high = self.low | (2**40 - 1)
            must(self.used < len(self.input), "a block's input must not run out")
            self.low = self.low * 256 % 2**64
            self.high = (self.high * 256 + 255) % 2**64
            self.value = (self.value * 256 + self.input[self.used]) % 2**64
            self.used += 1

    def bit(self, chance):
        split = self.low + ((self.high - self.low) >> 16) * chance
        if self.value < split:
            self.high = split - 1
            self.normalize()
            return 1
        self.low = split
        self.normalize()
        return 0

    def counted(self, counts):
        unit, share = self.unit_and_share(sum(counts))
        i = below = 0
        while below + counts[i] <= share:
            below += counts[i]
            i += 1
        self.narrow(unit, below, counts[i])
        return i

    def uniform(self, n):
        """The same as counted([1] * n), without making the list."""
        must(n >= 1, "uniform must have something to choose from")
        unit, share = self.unit_and_share(n)
        self.narrow(unit, share, 1)
        return share

    def unit_and_share(self, total):
        unit = (self.high - self.low) // total
        share = (self.value - self.low) % 2**64 // unit
        must(share < total, "a share must be under the sum of the counts")
        return unit, share

    def narrow(self, unit, below, count):
        self.low += unit * below
        self.high = self.low + unit * count - 1
        self.normalize()


@dataclass
class Weight:
    value: int = 0
    evidence: int = 0


@dataclass
class Entry:
    nodes: set
    label: int
    follower: int | None


def decode_block(neighbours, body_and_tail, n_steps, n_samples, n_snapshots):
    """The steps of one block."""
    block = Block(neighbours, body_and_tail)
    steps = []
    samples = snapshots = 0
    previous = 2
    for i in range(n_steps):
        kind = 0
        while kind < 4 and not block.flag("is_kind", previous, kind):
            kind += 1
        previous = kind
        must(i > 0 or kind in (2, 4), "the first step must be of kind 2 or 4")
        is_renamed, is_snapshot = block.step(kind)
        count = block.number("count") if i < n_steps - 1 else n_samples - samples
        must(1 <= count <= 65535, "a count must be from 1 to 65,535")
        samples += count
        snapshots += is_snapshot
        steps.append(Step(kind, is_renamed, count, [block.label[d] for d in block.district]))
    must(snapshots == n_snapshots, "the block's number of snapshots must agree")
    must(block.used == len(block.input), "a block must use all its input")
    return steps


class Block(RangeDecoder):
    """The plan, and all that has been learnt, from one step to the next."""

    def __init__(self, neighbours, body_and_tail):
        super().__init__(body_and_tail)
        self.neighbours = neighbours
        self.n = len(neighbours)
        self.edges = [(u, v) for u in range(self.n) for v in neighbours[u] if u < v]
        self.district, self.label = [], []
        self.flags = {}
        self.forget()

    @property
    def k(self):
        return len(self.label)

    def forget(self):
        self.flags = {name: c for name, c in self.flags.items() if name[0] in ("is_kind", "count")}
        self.by_edge = defaultdict(Weight)
        self.by_known = defaultdict(Weight)
        self.by_touching = defaultdict(Weight)
        self.slope = defaultdict(int)
        self.places = [None] * 64
        self.n_remembered = 0
        self.dictionary = []
        self.n_runs = 0

    # Flags and numbers

    def flag(self, *name):
        zeros, ones = self.flags.get(name, (0, 0))
        seen = zeros + ones
        b = self.bit((2 * ones + 1) * 32768 // (seen + 1))
        zeros, ones = zeros + (1 - b), ones + b
        if seen == 1023:
            zeros, ones = zeros // 2, ones // 2
        self.flags[name] = zeros, ones
        return b

    def number(self, name):
        length = 1
        while length < 25 and self.flag(name, "longer", length):
            length += 1
        if length == 1:
            return 1
        rests = 2 ** (length - 2)
        digit = self.flag(name, "digit", length)
        return (2 + digit) * rests + self.uniform(rests)

    # A block

    def step(self, kind):
        """Change the plan. Returns whether the step is renamed, and whether it is a snapshot."""
        self.work = 0
        is_renamed = kind in (0, 1) and self.renaming()
        is_snapshot = is_renamed or kind in (2, 4)
        if kind == 0:
            self.two_districts()
        elif kind == 1:
            if len(self.moves()) != 1:
                is_snapshot = True
        elif kind == 2:
            self.whole_plan()
        elif kind == 3:
            self.plain_two_districts()
        else:
            self.plain_whole_plan()
        return is_renamed, is_snapshot

    def adopt(self, labels):
        self.label = list(dict.fromkeys(labels))
        district_of = {label: d for d, label in enumerate(self.label)}
        self.district = [district_of[label] for label in labels]

    def visit(self, v):
        self.work += len(self.neighbours[v]) + 1
        must(self.work <= 16 * (self.n + 2 * len(self.edges)), "a step's work must stay in bounds")

    def nodes_of(self, *districts):
        return [v for v, d in enumerate(self.district) if d in districts]

    def cut_edges(self):
        return [(u, v) for u, v in self.edges if self.district[u] != self.district[v]]

    # A renaming

    def renaming(self):
        if not self.flag("renamed"):
            return False
        for d in range(self.k - 1):
            if self.flag("swapped"):
                other = d + 1 + self.uniform(self.k - d - 1)
                self.label[d], self.label[other] = self.label[other], self.label[d]
        return True

    # Two districts

    def any_pair(self):
        a = self.uniform(self.k - 1)
        return a, a + 1 + self.uniform(self.k - 1 - a)

    def two_districts(self):
        district = self.district
        between = defaultdict(list)  # the edges themselves, by lower and higher district
        higher = [0] * self.k
        for u, v in self.cut_edges():
            a, b = sorted((district[u], district[v]))
            between[a, b].append((u, v))
            higher[a] += 1
        if sum(higher) > 0 and self.flag("adjacent"):
            a = self.counted(higher)
            b = a + 1 + self.counted([len(between[a, d]) for d in range(a + 1, self.k)])
        else:
            a, b = self.any_pair()

        region = self.nodes_of(a, b)
        must(region, "the region must have a node")
        old_border = {v for edge in between[a, b] for v in edge}
        start = min((v for v in old_border if district[v] == a), default=region[0])
        carved = Carving(self, region).carve(start, old_border)

        stay = sum((district[v] == a) == (v in carved) for v in region)
        lead = 2 * stay - len(region)
        likely, other = (a, b) if lead >= 0 else (b, a)
        inside, rest = (likely, other) if self.flag("keeps_names", lead == 0) else (other, likely)
        for v in region:
            district[v] = inside if v in carved else rest

    # Moves

    def moves(self):
        """Returns the pairs of districts that the moves are between."""
        district = self.district
        pairs = set()
        for _ in range(self.number("moves") - 1):
            border = sorted({v for edge in self.cut_edges() for v in edge})
            if border and self.flag("on_border"):
                v = border[self.uniform(len(border))]
                met = dict.fromkeys(district[u] for u in self.neighbours[v])
                others = [d for d in met if d != district[v]]
                d = others[self.uniform(len(others))]
            else:
                v = self.uniform(self.n)
                d = self.uniform(self.k)
                must(d != district[v], "a move must change the node's district")
            self.visit(v)
            pairs.add(frozenset((district[v], d)))
            district[v] = d
        return pairs

    # A whole plan

    def whole_plan(self):
        given = {}  # node -> label
        returned = []
        spare = list(self.label)

        def is_free(x):
            return x is not None and x <= 65535 and x not in returned

        def new_label(origin, guess):
            next_label = returned[-1] + 1 if returned else 0
            if is_free(guess) and self.flag("is_guess", origin):
                x = guess
            elif is_free(next_label) and self.flag("is_next"):
                x = next_label
            elif spare and self.flag("is_spare"):
                x = spare[self.uniform(len(spare))]
            else:
                x = self.number("label") - 1
                must(is_free(x), "a new label must be free")
            if x in spare:
                spare[spare.index(x)] = spare[-1]
                spare.pop()
            returned.append(x)
            return x

        def give(nodes, label):
            for v in nodes:
                must(v not in given, "a node must not be given a label twice")
                given[v] = label

        if self.k > 0 and self.flag("keeps_any"):
            for d in sorted(set(self.district)):
                if self.flag("kept"):
                    give(self.nodes_of(d), new_label(0, self.label[d]))

        entries = self.dictionary
        first = before = None
        while len(given) < self.n:
            below = len(entries) if before is None else before
            if below == 0:
                break
            follower = None if before is None else entries[before].follower
            if follower is not None and self.flag("is_follower"):
                e = follower
            elif self.flag("has_entry", (before is not None) + (follower is not None)):
                e = below - self.number("distance")
                must(e >= 0, "an entry's index must not be negative")
            else:
                break
            if before is None:
                first = e
            else:
                entries[before].follower = e
            entries[e].label = new_label(1, entries[e].label)
            give(entries[e].nodes, entries[e].label)
            before = e

        new_sets = []
        while len(given) < self.n:
            region = [v for v in range(self.n) if v not in given]
            start = region[0]
            if self.flag("is_last", len(returned) + 1 == self.k):
                carved = set(region)
            else:
                carved = Carving(self, region).carve(start, set())
            label = new_label(2, self.label[self.district[start]] if self.k > 0 else None)
            give(carved, label)
            new_sets.append((carved, label))

        if self.n_runs < 2**21:
            follower = first
            for nodes, label in new_sets:
                entries.append(Entry(nodes, label, follower))
                follower = len(entries) - 1
                self.n_runs += sum(v - 1 not in nodes for v in nodes)
        self.adopt([given[v] for v in range(self.n)])

    # Plain steps

    def plain_two_districts(self):
        self.forget()
        a, b = self.any_pair()
        nodes = self.nodes_of(a, b)
        lengths = 2 ** self.uniform(25)
        d = b if self.uniform(2) else a
        while nodes:
            length = self.uniform(lengths) + 1
            must(length <= len(nodes), "a length must not be more than the nodes left")
            for v in nodes[:length]:
                self.district[v] = d
            nodes = nodes[length:]
            d = b if d == a else a

    def plain_whole_plan(self):
        self.forget()
        lengths = 2 ** self.uniform(25)
        labels = 2 ** self.uniform(17)
        plan = []
        while len(plan) < self.n:
            length = self.uniform(lengths) + 1
            must(length <= self.n - len(plan), "a length must not be more than the nodes left")
            plan += [self.uniform(labels)] * length
        self.adopt(plan)


class Carving:
    """One carving of a region. A node that is neither in `unknown` nor in `side` is excluded."""

    def __init__(self, block, region):
        self.block = block
        self.neighbours = block.neighbours
        self.unknown = set(region)
        self.side = {}
        self.touches = defaultdict(set)  # node -> sides
        self.near = defaultdict(set)
        self.touched, self.contested, self.corners, self.gaps = [], [], [], []

    def put(self, v, side):
        self.unknown.remove(v)
        self.side[v] = side

    def pop(self, items):
        while items:
            v = items.pop()
            if v in self.unknown:
                return v
        return None

    def unknown_neighbours(self, v):
        return [u for u in self.neighbours[v] if u in self.unknown]

    def inside(self):
        return {v for v, side in self.side.items() if side == INSIDE}

    def settle(self, v, side):
        self.put(v, side)
        self.block.visit(v)
        for u in self.unknown_neighbours(v):
            if not self.touches[u]:
                self.touched.append(u)
                self.corners.append(u)
            elif self.touches[u] == {1 - side}:
                self.contested.append(u)
            self.touches[u].add(side)

    def ask(self, v, reason):
        side = self.answer(v, reason)
        self.settle(v, side)
        return side

    def is_corner(self, v):
        (side,) = self.touches[v]
        other = 1 - side
        self.block.visit(v)
        around = self.unknown_neighbours(v)
        if any(not self.touches[u] and other in self.near[u] for u in around):
            self.gaps.append(v)
        for u in around:
            self.near[u].add(side)
        return any(other in self.touches[u] for u in around)

    def trace(self):
        while True:
            if (v := self.pop(self.contested)) is not None:
                self.ask(v, 0)
            elif (v := self.pop(self.corners)) is not None:
                if self.is_corner(v):
                    self.ask(v, 1)
            elif (v := self.pop(self.gaps)) is not None:
                self.ask(v, 2)
            else:
                return

    def flood(self):
        waiting = list(self.inside())
        while waiting:
            for u in self.unknown_neighbours(waiting.pop()):
                self.put(u, INSIDE)
                waiting.append(u)

    def named(self, i):
        block = self.block
        candidates = [v for v in block.places if v in self.unknown]
        if candidates and block.flag("is_remembered", i):
            return candidates[block.uniform(len(candidates))]
        v = block.uniform(block.n)
        must(v in self.unknown, "a named node must be unknown")
        block.places[block.n_remembered % 64] = v
        block.n_remembered += 1
        return v

    def carve(self, start, old_border):
        block = self.block
        self.settle(start, INSIDE)
        along = []
        n_seen = 0
        while True:  # find the border
            along += [v for v in self.touched[n_seen:] if v in old_border]
            n_seen = len(self.touched)
            if (v := self.pop(along)) is not None:
                if self.ask(v, 3):
                    break
            elif (v := next((u for u in self.touched if u in self.unknown), None)) is not None:
                if self.ask(v, 4):
                    break
            else:
                break
        self.trace()
        later = 0
        while block.flag("has_seed", later):
            v = self.named(0)
            u = self.neighbours[v][block.uniform(len(self.neighbours[v]))]
            self.settle(v, BEYOND)
            if u in self.unknown:
                self.settle(u, INSIDE)
            self.trace()
            later = 1
        self.flood()
        later = 0
        while block.flag("has_island", later):
            self.put(self.named(1), INSIDE)
            self.flood()
            later = 1
        return self.inside()

    # The answer

    def answer(self, v, reason):
        block = self.block
        known, touching, x = [0, 0], [0, 0], [0, 0, 0]
        unknown = excluded = 0
        leans = []  # for each neighbour, the weight of the edge to it and its lean
        for u in self.neighbours[v][:63]:
            share = 512 // len(self.neighbours[u])
            lean = 0
            if u in self.side:
                known[self.side[u]] += 1
                lean = 256 if self.side[u] == BEYOND else -256
                x[0] += share if lean > 0 else -share
            elif u in self.unknown:
                unknown += 1
                if len(self.touches[u]) == 1:
                    (side,) = self.touches[u]
                    touching[side] += 1
                    lean = 64 if side == BEYOND else -64
                    x[1] += share if lean > 0 else -share
            else:
                excluded += 1
            leans.append((block.by_edge[min(u, v), max(u, v)], lean))

        x[2] = clamp(divide(sum(lean * edge.value for edge, lean in leans), 262144), 512)
        f = int(256 * (known[1] - known[0]) + touching[1] - touching[0] >= 0)
        sign = 256 if f else -256
        p = block.by_known[
            reason, min(known[1 - f], 2), min(known[f], 3), min(unknown, 3), excluded > 0
        ]
        q = block.by_touching[
            reason, min(touching[1 - f], 2), min(touching[f], 2), known[1 - f] > 0
        ]
        slope = block.slope
        total = (p.value + q.value) * sign + 131072 * x[2]
        total += sum(slope[reason, i] * x[i] for i in range(3))
        place = clamp(divide(total, 65536), 2047) + 2048
        j, part = place // 128, place % 128
        chance = (LOGISTIC[j] * (128 - part) + LOGISTIC[j + 1] * part) // 128
        side = block.bit(chance)

        error = 65536 * side - chance
        information = chance * (65536 - chance) // 2**20

        def learn(w, input, caution):
            w.evidence = min(w.evidence + information * input * input // 65536, 2**20)
            w.value = clamp(w.value + divide(error * input * 16, w.evidence + caution), 2**20)

        learn(p, sign, 16384)
        learn(q, sign, 16384)
        for i in range(3):
            slope[reason, i] = clamp(slope[reason, i] + divide(error * x[i], 8192), 2**20)
        for edge, lean in leans:
            learn(edge, lean, 6144)
        return side

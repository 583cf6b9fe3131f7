"""write_many_moves and move_batches, against plans that are changed one node at a time."""

import io
import warnings

import chains
import numpy as np
import pytest
import reference
from archive import maps
from hypothesis import given
from hypothesis import strategies as st

import twodelta
from twodelta import PlanError, scores

FIRST = [1, 1, 2, 2, 3]


def plans_of(first, nodes, labels, ends=None, counts=None):
    plan, plans, start = list(first), [list(first)], 0
    for step, end in enumerate(range(1, len(nodes) + 1) if ends is None else ends):
        for node, label in zip(nodes[start:end], labels[start:end], strict=True):
            plan[node] = int(label)
        plans += [list(plan)] * (1 if counts is None else counts[step])
        start = end
    return plans


def written(first, *moves, container="ben", **options):
    options |= chains.needed_by(container, len(first))
    with twodelta.open(file := io.BytesIO(), "w", container=container, **options) as out:
        out.write(first)
        out.write_many_moves(*moves)
    return file.getvalue()


def joined_batches(data):
    batches = list(twodelta.open(io.BytesIO(data)).move_batches())
    counts = np.concatenate([batch.counts for batch in batches])
    starts = np.cumsum([0] + [batch.counts.sum() for batch in batches[:-1]])
    assert [batch.index for batch in batches] == starts.tolist()
    return (
        np.concatenate([batch.nodes for batch in batches]).tolist(),
        np.concatenate([batch.labels for batch in batches]).tolist(),
        np.concatenate([np.diff(batch.ends, prepend=0) for batch in batches]).cumsum().tolist(),
        counts.tolist(),
    )


@st.composite
def chains_of_moves(draw):
    """With nodes that are named twice or stay put, and districts that come and go."""
    n_nodes = draw(st.sampled_from([1, 5, 64, 130, 700]))
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    choices = [0, 1, 2, 300, 65535]
    first = np.sort(rng.choice(choices[:3], n_nodes))
    plan, nodes, labels, ends = first.copy(), [], [], []
    for size in draw(st.lists(st.sampled_from([0, 1, 1, 1, 2, 3, 40, 300]), max_size=15)):
        pair = rng.choice(choices, 2, replace=False)
        among = np.flatnonzero(np.isin(plan, pair) | (rng.random() < 0.2))
        for node in rng.choice(among, size if len(among) else 0):
            plan[node] = rng.choice(pair)
            nodes.append(node)
            labels.append(plan[node])
        ends.append(len(nodes))
    return first, nodes, labels, ends, rng.integers(1, 4, len(ends))


@given(chain=chains_of_moves())
def test_every_instruction_set_writes_the_oracles_bytes(simd, variant, chain):
    expected = reference.encode(plans_of(*chain), variant, checkpoint_every=4)
    assert written(*chain, variant=variant, checkpoint_every=4) == expected


@pytest.mark.parametrize("container", ["xben", "bendl", "tda"])
@given(chain=chains_of_moves())
def test_the_bytes_are_those_of_the_plans_written_one_by_one(container, chain):
    options = {"container": container} | ({"level": 0} if container == "xben" else {})
    needed = chains.needed_by(container, len(chain[0]))
    data = written(*chain, **options)
    assert data == chains.encoded(plans_of(*chain), **options, **needed)
    assert chains.read(data) == plans_of(*chain)


def test_a_real_flip_chain_has_the_peers_bytes(data, peer, tmp_path):
    plans = twodelta.load(data / "VA_congress_flip_50k_generated.xben", select=slice(2000))
    with peer.BenEncoder(tmp_path / "peer.ben", variant="twodelta") as encoder:
        for plan in plans.tolist():
            encoder.write(plan)
    steps, nodes = np.nonzero(plans[1:] != plans[:-1])
    ends = np.searchsorted(steps, np.arange(len(plans) - 1), "right")
    found = written(plans[0], nodes, plans[steps + 1, nodes], ends)
    assert found == (tmp_path / "peer.ben").read_bytes()


def flips(n_flips, n_nodes=150, seed=0):
    """Each changes its node's label."""
    rng = np.random.default_rng(seed)
    first = np.arange(n_nodes) * 4 // n_nodes
    plan, nodes, labels = first.copy(), rng.integers(n_nodes, size=n_flips), []
    for node, shift in zip(nodes, rng.integers(1, 4, n_flips), strict=True):
        plan[node] = (plan[node] + shift) % 4
        labels.append(int(plan[node]))
    return first.tolist(), nodes.tolist(), labels


def test_move_batches_gives_the_same_arrays_back(encoding):
    first, nodes, labels = flips(300 if encoding["variant"] == "standard" else 17_000)
    counts = [1 + (step % 7 == 0) for step in range(len(nodes))]
    counts[5] = counts[-1] = 70_000  # which is more than a frame holds
    level = {"level": 0} if encoding["container"] == "xben" else {}
    data = written(first, nodes, labels, None, counts, **encoding, **level)
    every_node, ends = list(range(150)), list(range(150, 151 + len(nodes)))
    assert joined_batches(data) == (every_node + nodes, first + labels, ends, [1, *counts])


def test_a_step_that_changes_nothing_comes_back_as_a_count(container):
    data = written(FIRST, [0, 4, 1, 1, 1], [1, 3, 2, 3, 2], [2, 2, 3, 5], container=container)
    assert joined_batches(data) == ([0, 1, 2, 3, 4, 1], [*FIRST, 2], [5, 6], [3, 2])


def test_a_readers_batches_make_the_same_file(container):
    options = {"container": container, **chains.needed_by(container)}
    data = chains.encoded(chains.chain(2500), **options)
    with twodelta.open(file := io.BytesIO(), "w", **{"node_order": "file"} | options) as out:
        for batch in twodelta.open(io.BytesIO(data)).move_batches():
            out.write_many_moves(batch.nodes, batch.labels, batch.ends, batch.counts)
    assert file.getvalue() == data


def test_an_empty_file_has_no_batches_and_plans_of_two_lengths_are_refused():
    assert list(twodelta.open(io.BytesIO(chains.encoded([]))).move_batches()) == []
    ragged = reference.encode([[1, 2, 3], [4, 4]], "standard")
    batches = twodelta.open(io.BytesIO(ragged)).move_batches()
    assert next(batches).labels.tolist() == [1, 2, 3]
    with pytest.raises(twodelta.FormatError, match=r"Sample 1 .* has 2 nodes"):
        next(batches)


def test_batches_stop_at_damage_after_the_plans_before_it():
    data = reference.encode([[1, 1, 2], [1, 2, 2], [2, 2, 1]])
    batches = twodelta.open(io.BytesIO(data[:-1])).move_batches()
    assert next(batches).ends.tolist() == [3, 4]
    with pytest.raises(twodelta.TruncatedError):
        next(batches)


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"nodes": [0, 1, 5]}, "Step 2: There is no node 5"),
        ({"nodes": [0, -1, 2], "ends": [0, 2, 3]}, "Step 1: There is no node -1"),
        ({"nodes": [0.0, 1.0, 2.0]}, "integer positions"),
        ({"nodes": [[0, 1, 2]]}, "integer positions"),
        ({"nodes": 1}, "integer positions"),
        ({"labels": [1, 65536, 1]}, "Step 1: Node 1 has label 65536"),
        ({"labels": np.array([1, 1, 0.5])}, "Step 2: Node 2 has label 0.5"),
        ({"labels": [1, 1]}, "3 nodes but 2 labels"),
        ({"ends": [2, 1, 3]}, "Step 1 ends at move 1, before it starts"),
        ({"ends": [-1, 3]}, "Step 0 ends at move -1"),
        ({"ends": [1, 2]}, "ends at move 2, but there are 3"),
        ({"ends": [1, 4]}, "ends at move 4, but there are 3"),
        ({"ends": []}, "ends at move 0, but there are 3"),
        ({"ends": [1.0, 3.0]}, "ends must be a flat array of integers"),
        ({"ends": [[1], [2, 3]]}, "ends must be a flat array of integers"),
        ({"counts": [1, 0, 1]}, "Step 1 has the count 0"),
        ({"counts": [1, 1]}, "3 steps but 2 counts"),
        ({"counts": [2**62] * 3}, "past the limit"),
        ({"counts": np.array([1, 1, 2**63], np.uint64)}, "past the limit"),
        ({"columns": {"step": [1, 2]}}, "2 values"),
        ({"columns": None}, "same columns"),
        ({"weights": [1, -1, 1]}, "weight -1"),
    ],
)
@pytest.mark.parametrize("container", ["bendl", "tda"])
def test_one_bad_step_refuses_the_whole_call(container, given, message):
    good = {"nodes": [0, 1, 2], "labels": [2, 2, 3], "columns": {"step": [1, 2, 3]}, "weights": 2}
    options = chains.needed_by(container, 5)
    with twodelta.open(file := io.BytesIO(), "w", container=container, **options) as out:
        out.write(FIRST, columns={"step": 0}, weight=1)
        with pytest.raises(PlanError, match=f"{message}.*Nothing was written for this call"):
            out.write_many_moves(**good | given)
        out.write_many_moves([4], [2], columns={"step": [9]}, weights=[3])
    assert chains.read(file.getvalue()) == [FIRST, [1, 1, 2, 2, 2]]
    assert chains.columns_of(io.BytesIO(file.getvalue())) == {"step": [0, 9]}


@pytest.mark.parametrize("dtype", ["i1", "u2", ">i4", "u4", "i8", "u8"])
def test_the_arrays_may_have_any_integer_type_and_stride(dtype):
    arrays = [[0, 4, 1], [2, 2, 3], [2, 2, 3], [1, 3, 2]]
    strided = [np.repeat(np.array(each, dtype), 2)[::2] for each in arrays]
    assert chains.read(written(FIRST, *strided)) == plans_of(FIRST, *arrays)


def test_no_steps_add_nothing():
    assert chains.read(written(FIRST, [], [])) == [FIRST]
    with twodelta.open(io.BytesIO(), "w") as out:
        out.write_many_moves(np.empty(0, int), np.empty(0, int), [], [])
        assert len(out) == 0


@pytest.mark.parametrize("graph", [None, chains.path_graph(3)])
def test_with_no_plan_before_it_the_first_step_lists_every_node(graph):
    with twodelta.open(file := io.BytesIO(), "w", container="bendl", graph=graph) as out:
        for nodes, ends in ([0, 2], [2]), ([0, 1, 2], [0, 3]), ([2], None):
            with pytest.raises(PlanError, match="no previous plan"):
                out.write_many_moves(nodes, 1, ends)
        with pytest.raises(PlanError, match="Step 1: There is no node 3"):
            out.write_many_moves([0, 1, 2, 3], 1, [3, 4])
        out.write_many_moves([2, 0, 1, 2, 1], [9, 1, 1, 2, 2], [4, 5], [2, 1])
    assert chains.read(file.getvalue()) == [[1, 1, 2], [1, 1, 2], [1, 2, 2]]


def test_a_scattered_first_step_is_refused_as_a_plan_is():
    plan = np.random.default_rng(0).permutation(np.arange(144) // 36)
    out = twodelta.open(io.BytesIO(), "w", container="bendl", graph=maps.lattice())
    with out, pytest.raises(PlanError, match="another order"):
        out.write_many_moves(np.arange(144), plan, [144])


@pytest.mark.parametrize("has_plan", [False, True])
def test_positions_are_in_the_stated_order(has_plan):
    graph = {"nodes": [{"id": name} for name in "cab"], "links": []}
    options = {"container": "bendl", "graph": graph, "node_order": "sorted"}
    with twodelta.open(file := io.BytesIO(), "w", **options) as out:
        if has_plan:
            out.write({"a": 1, "b": 2, "c": 3})
            out.write_many_moves([0, 2], [2, 1])
        else:
            out.write_many_moves([0, 1, 2, 0, 2], [1, 2, 3, 2, 1], [3, 4, 5])
    assert chains.read(file.getvalue()) == [[3, 1, 2], [3, 2, 2], [1, 2, 2]]


@pytest.mark.parametrize("suffix", ["bendl", "tda"])
def test_a_resume_checks_the_order_of_all_its_first_moves(tmp_path, suffix):
    plan, path = np.arange(144) // 36, tmp_path / f"a.{suffix}"
    twodelta.save(path, [plan], graph=maps.lattice())
    with twodelta.open(path, "a") as out:
        with pytest.raises(PlanError, match="another order"):
            out.write_many_moves(np.random.default_rng(0).permutation(144), plan)
        out.write_many_moves([35, 36], [1, 0])
        assert len(out) == 3


def test_a_bad_weight_names_its_step():
    with twodelta.open(io.BytesIO(), "w", container="bendl") as out:
        out.write(FIRST, weight=1)
        with pytest.raises(PlanError, match="Step 1 has the weight -1"):
            out.write_many_moves([0, 1], 2, counts=[10, 10], weights=[1, -1])


def test_a_label_with_no_name_is_refused():
    with twodelta.open(io.BytesIO(), "w", container="bendl") as out:
        out.write({"a": "North", "b": "South"})
        with pytest.raises(PlanError, match="label 2"):
            out.write_many_moves([0, 1], [1, 2])
        assert len(out) == 1


@pytest.mark.parametrize(
    ("values", "expected"),
    [([5, 6], [5, 5, 6, 6, 6]), ([1, 2, 3, 4, 5], [1, 2, 3, 4, 5]), (7, [7] * 5)],
)
def test_values_come_one_for_each_step_or_each_sample(values, expected):
    with twodelta.open(file := io.BytesIO(), "w", container="bendl") as out:
        out.write(FIRST, columns={"n": 0}, weight=0)
        out.write_many_moves([0, 1], 2, counts=[2, 3], columns={"n": values}, weights=values)
    with twodelta.open(io.BytesIO(file.getvalue())) as plans:
        assert plans.columns["n"].tolist() == plans.weights.tolist() == [0, *expected]


def test_arrays_that_change_during_the_call_do_no_harm():
    first, nodes, labels = flips(20_000)
    given = np.array(nodes), np.array(labels, np.uint16), np.arange(1, 20_001)

    class Spoiling(io.BytesIO):
        def write(self, data):
            if self.tell():  # the call has begun
                for array in given:
                    array.fill(999)
            return super().write(data)

    with twodelta.open(file := Spoiling(), "w") as out:
        out.write_many_moves(np.arange(150), first, [150])
        for array, values in zip(given, (nodes, labels, range(1, 20_001)), strict=True):
            array[:] = values
        out.write_many_moves(*given)
    assert given[0][0] == 999
    assert joined_batches(file.getvalue())[:2] == ([*range(150), *nodes], first + labels)


def test_more_districts_than_there_is_room_for_sets_of():
    """A set takes 33 kB here, and 64 MiB hold about 2,000."""
    n_nodes, rng = 1 << 18, np.random.default_rng(0)
    first = np.arange(n_nodes) // 4
    nodes = rng.integers(1, 1 << 16, 3000) * 4
    nodes = np.concatenate([np.unique(nodes), np.unique(nodes)[:50] + 1])
    data = written(first, nodes, first[nodes] - 1)
    found_nodes, found_labels, _, _ = joined_batches(data)
    assert found_nodes[n_nodes:] == nodes.tolist()
    assert found_labels[n_nodes:] == (first[nodes] - 1).tolist()
    assert twodelta.verify(io.BytesIO(data)).n_snapshots == 1


def test_an_archives_moves_are_scored_and_copied_as_their_plans_are():
    graph = maps.lattice()
    single = maps.plans_on(graph, 300, ["flip"] * 9 + ["two_districts", "renamed"])
    plans = np.concatenate([single, single[::-2]])  # then two flips a step, in up to four districts
    data = maps.archived(plans, graph)
    wanted = {"cuts": scores.CutEdges(), "pop": scores.Tally("pop")}
    table = twodelta.score(twodelta.open(io.BytesIO(data)), wanted)
    u, v = np.array(graph.edges).T
    assert table["cuts"].tolist() == (plans[:, u] != plans[:, v]).sum(axis=1).tolist()
    people = np.array([graph.nodes[node]["pop"] for node in graph])
    expected = np.stack([(plans == label) @ people for label in range(1, 6)], axis=1)
    assert np.array_equal(np.nan_to_num(table["pop"]), expected)
    for variant in "twodelta", "mkvchain", "standard":
        with warnings.catch_warnings(action="ignore"):
            twodelta.convert(io.BytesIO(data), file := io.BytesIO(), format="ben", variant=variant)
        assert file.getvalue() == reference.encode(plans, variant)

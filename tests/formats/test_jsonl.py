import json

import numpy as np
import pytest
from chains import chain, write
from hypothesis import given, settings
from hypothesis import strategies as st

import twodelta
from twodelta import FormatError, TruncatedError, TwoDeltaWarning
from twodelta._formats import label_text

pytestmark = pytest.mark.filterwarnings("error")

FIRST = '{"assignment":[1,1,2],"sample":1}\n'
JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_infinity=False, allow_nan=False)
    | st.text(max_size=6),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=3), inner),
    max_leaves=6,
)  # fmt: skip


def compiled(line, n_nodes, others=b'"a"\n"x"\n"y"\n"z"\n'):
    """What the compiled reader makes of a line, or None if it declines."""
    rows, steps = np.empty((1, n_nodes), np.uint16), np.empty(1, np.int64)
    taken = label_text.read_json_lines(line + b"\n", 0, rows, steps, b"", others, b"")[1]
    return rows[0].tolist() if taken else None


def test_both_directions_give_the_bytes_of_the_peer(tmp_path, peer, variant):
    plans = chain(n_districts=12) * np.uint16(977)
    ben = write(tmp_path / "a.ben", plans, variant=variant)
    peer.decode_ben_to_jsonl(ben, tmp_path / "theirs.jsonl")
    twodelta.convert(ben, tmp_path / "ours.jsonl")
    assert (tmp_path / "ours.jsonl").read_bytes() == (tmp_path / "theirs.jsonl").read_bytes()
    twodelta.convert(tmp_path / "theirs.jsonl", tmp_path / "b.ben", variant=variant)
    assert (tmp_path / "b.ben").read_bytes() == ben.read_bytes()


def test_every_label_is_written_as_python_writes_it(tmp_path):
    twodelta.save(tmp_path / "a.jsonl", np.arange(65536))
    assert json.loads((tmp_path / "a.jsonl").read_text())["assignment"] == list(range(65536))


@pytest.mark.parametrize("highest", [9, 999, 1000])
def test_short_labels_are_written_as_python_writes_them(simd, tmp_path, highest):
    plans = np.random.default_rng(0).integers(0, highest + 1, (3, 2001))
    twodelta.save(tmp_path / "a.jsonl", plans)
    records = [{"assignment": plan, "sample": i} for i, plan in enumerate(plans.tolist(), 1)]
    expected = [json.dumps(record, separators=(",", ":")) for record in records]
    assert (tmp_path / "a.jsonl").read_text().splitlines() == expected


@pytest.mark.parametrize("separator", [",", ", ", " ,\t"])
@pytest.mark.parametrize("highest", [10, 120, 1000, 65536])
def test_lists_of_every_length_around_a_tile_are_read(simd, separator, highest):
    labels = np.random.default_rng(highest).integers(0, highest, 1100).tolist()
    for n in [*range(1, 40), *range(500, 1100, 1 if separator == "," else 7)]:
        line = json.dumps(labels[:n], separators=(separator, ":")).encode()
        assert compiled(line, n) == labels[:n]
        assert compiled(line, n + 1) is None
        assert n == 1 or compiled(line, n - 1) is None


@settings(max_examples=30)
@given(before=JSON, after=JSON, spaced=st.booleans(), escaped=st.booleans())
def test_the_compiled_reader_takes_any_values_around_the_plan(before, after, spaced, escaped):
    record = {"a": {"assignment": [9], "b": before}, "assignment": [1, 22, 333], "z": after}
    separators = (" , ", " : ") if spaced else (",", ":")
    line = json.dumps(record, separators=separators, ensure_ascii=escaped)
    assert compiled(line.encode(), 3) == [1, 22, 333]


def test_the_compiled_reader_takes_no_changed_line_that_json_reads_otherwise(simd):
    line = (
        '{"x":[-1.5e+3,"\\u00e9\\n\u20ac",{"k":null}],"assignment":[10, 0,203],"y":true}'.encode()
    )
    n_taken = 0
    for at in range(len(line)):
        for new in [b"", *(bytes([byte]) for byte in range(256) if byte != 10)]:
            for changed in line[:at] + new + line[at + 1 :], line[:at] + new + line[at:]:
                if (plan := compiled(changed, 3)) is not None:
                    assert str(json.loads(changed.decode())["assignment"]) == str(plan)
                    n_taken += 1
    assert n_taken > 1000


@pytest.mark.parametrize(
    "second",
    [
        '{"sample":2,"assignment":[1,2,2]}',
        ' { "assignment" : [ 1 ,2\t, 2 ] , "sample" : 2 } \r\n\n',
        '{"assignment":[1.0,2e0,"02"],"sample":2}\n',
        '{"\\u0061ssignment":[1,2,2],"sample":2}\n',
        '{"assignment":[9,9,9],"assignment":[1,2,2],"sample":2}\n',
        '{"assignment":[1,2,2],"x":NaN,"y":' + "[" * 100 + "]" * 100 + "}\n",
        "[1,2,2]\n",
    ],
    ids=range(7),
)
def test_dialects_give_the_same_plans(load, second):
    assert load("\ufeff\n" + FIRST + second) == [[1, 1, 2], [1, 2, 2]]


@pytest.mark.parametrize(
    ("third", "message"),
    [
        ('{"assignment":[1,2]}', "has 2 nodes, but earlier plans have 3"),
        ('{"assignment":[1,2,65536]}', "node 2, has label 65536"),
        ('{"assignment":[1,-2,2]}', "node 1, has label -2"),
        ('{"assignment":[1.5,2,2]}', "node 0, has label 1.5"),
        ('{"assignment":[true,2,2]}', "true in place of a label"),
        ('{"assignment":[1,null,2]}', "no district.*unassigned="),
        ('{"assignment":[1,"A",2]}', "text from the first plan on"),
        ('{"assignment":[]}', "empty plan"),
        ('{"assignment":[01,2,2]}', "not valid JSON"),
        ('{"assignment":[1,2,2,]}', "not valid JSON"),
        ('{"assignment":[1,2,2]} x', "not valid JSON"),
        ('{"assignment":[1,2,2]', "not valid JSON"),
        ('{"plan":[1,2,2]}', "its keys are \\['plan'\\]"),
        ("7", "7 in place of a plan"),
        ("[" * 10**5, "nested too deeply"),
    ],
    ids=range(15),
)
def test_errors_give_the_line(load, third, message):
    with pytest.raises(FormatError, match=f"Line 3 of .*{message}"):
        load(FIRST + "\n" + third + "\n" + FIRST)


@pytest.mark.parametrize("above", ["// exported today", "```jsonl", "Plans, first run"])
@pytest.mark.parametrize("line", [FIRST, "[1,1,2]\n", '{"a":1,"b":2}\n'])
def test_text_above_the_plans_is_named_and_not_taken_for_a_header(tmp_path, above, line):
    (path := tmp_path / "a.jsonl").write_text(f"{above}\n{line}{line}")
    with pytest.raises(FormatError, match=r"Line 1 of .*not valid JSON"):
        twodelta.load(path)


def test_line_numbers_hold_across_pieces(load):
    with pytest.raises(FormatError, match="Line 40,001 of"):
        load(FIRST * 40_000 + "oops\n")


def test_a_file_cut_anywhere_is_torn_and_can_be_recovered(load):
    second = '{"assignment":[1,2,2],"x":"\u20ac","y":-1.5e3,"z":false}'.encode()
    for size in range(1, len(second)):
        with pytest.raises(TruncatedError, match=r"inside line 3.*recover") as caught:
            load(2 * FIRST.encode() + second[:size])
        assert caught.value.sample == 2
    with pytest.warns(TwoDeltaWarning, match="2 whole samples"):
        assert load(2 * FIRST + FIRST[:20], recover=True) == [[1, 1, 2]] * 2


@pytest.mark.parametrize("key", ["step", "sample"])
def test_a_bundle_keeps_the_steps(bundled, key):
    text = "".join(json.dumps({key: 10 * i, "assignment": [1, 2]}) + "\n" for i in range(30_000))
    assert bundled(text).columns["step"].tolist() == list(range(0, 300_000, 10))


def test_steps_that_stop_are_cut_and_never_shifted(bundled):
    with pytest.warns(TwoDeltaWarning, match="'step' past sample 2"):
        plans = bundled(2 * FIRST + "[1,2,2]\n" + FIRST)
    with pytest.warns(TwoDeltaWarning, match="only the first 2"):
        assert plans.columns["step"].tolist() == [1, 1]


def test_extra_keys_are_named_once_however_late_they_come(file_of, tmp_path):
    lines = ['{"assignment":[1],"cuts":3}'] * 50 + ['{"assignment":[1],"late":0}'] * 50
    with pytest.warns(TwoDeltaWarning, match="the key 'cuts'; the key 'late'") as said:
        twodelta.convert(file_of("\n".join(lines)), tmp_path / "a.ben")
    assert len(said) == 1


def test_an_empty_file_has_no_plans(file_of):
    with pytest.warns(TwoDeltaWarning, match="holds no plans"):
        assert twodelta.load(file_of("", "a.jsonl")).shape == (0, 0)


def test_the_log_of_an_smc_run_is_passed_over(load):
    log = "SEQUENTIAL MONTE CARLO\n[1] 0.5, 0.2\nNow printing the plans:\n"
    assert load(log + "[1,1,2]\n[1, 2, 2]\n") == [[1, 1, 2], [1, 2, 2]]
    with pytest.raises(FormatError, match="Line 5 of"):
        load(log + "[1,1,2]\n[1]\n")


@pytest.mark.parametrize("line", ['{"a":1,"b":2,"step":0}', '{"assignment":"12","sample":1}'])
def test_a_field_is_not_taken_for_a_node(load, line):
    with pytest.raises(FormatError, match=r"Line 1 .* would pass for a node's id"):
        load(line)

import json

import chains
import pytest

import twodelta

PLANS = chains.chain(20)


@pytest.fixture(params=["ben", "xben"])
def stream(request, run, tmp_path):
    """A bare stream, which has been wrapped as a.bendl."""
    path = chains.write(tmp_path / f"a.{request.param}", PLANS)
    (tmp_path / "g.json").write_text(json.dumps(chains.path_graph()))
    (tmp_path / "m.json").write_text('{"seed": 1}')
    (tmp_path / "notes").write_bytes(b"secret")
    options = "--graph", "g.json", "--metadata", "m.json", "--asset", "notes"
    assert run("bundle", "create", path, "a.bendl", *options).status == 0
    return path


def names(run):
    return [line.split()[-1] for line in run("bundle", "list", "a.bendl").out.decode().splitlines()]


def test_what_goes_in_comes_out(run, stream):
    assert names(run) == ["graph.json", "metadata.json", "notes"]
    assert run("bundle", "extract", "a.bendl", "--stream").out == stream.read_bytes()
    assert run("bundle", "extract", "a.bendl", "notes").out == b"secret"
    with twodelta.open("a.bendl") as reader:
        assert (reader.metadata, len(reader.graph), len(reader)) == ({"seed": 1}, 150, 20)


def test_the_reference_can_add_to_what_we_made_or_changed(run, stream, peer):
    for command in ["list"], ["remove", "notes"]:
        run("bundle", command[0], "a.bendl", *command[1:])
        with peer.BendlEncoder.append("a.bendl") as theirs:
            theirs.add_asset(command[0], b"theirs", content_type="binary")
        peer.BendlDecoder("a.bendl").verify()
    assert names(run) == ["graph.json", "metadata.json", "list", "remove"]
    assert chains.read("a.bendl") == PLANS.tolist()


def test_a_removed_assets_bytes_are_gone(run, stream, tmp_path):
    assert run("bundle", "remove", "a.bendl", "notes").status == 0
    assert b"secret" not in (tmp_path / "a.bendl").read_bytes()
    assert twodelta.verify("a.bendl").assets == ("graph.json", "metadata.json")


def test_an_assets_name_is_only_text(run, stream, tmp_path):
    name = "../\x1b[2Jout"
    before = set(tmp_path.parent.glob("*")) | set(tmp_path.glob("*"))
    assert run("bundle", "add", "a.bendl", "notes", "--name", name).status == 0
    assert names(run)[-1] == r"../\x1b[2Jout"
    assert run("bundle", "extract", "a.bendl", name).out == b"secret"
    assert set(tmp_path.parent.glob("*")) | set(tmp_path.glob("*")) == before


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        ("add a.bendl notes", 1, "--force"),
        ("add a.bendl notes --name metadata.json -f", 1, "not valid JSON"),
        ("add a.bendl small.json --name graph.json -f", 1, "147 of the 150 ids"),
        ("remove a.bendl notes other", 1, "no asset named 'other'"),
        ("extract a.bendl other", 1, "no asset named 'other'"),
        ("extract a.bendl notes -o a.bendl -f", 2, "itself"),
        ("extract a.bendl notes -o g.json", 1, "--force"),
        ("extract a.bendl", 2, "NAME or --stream"),
        ("create a.bendl b.bendl", 1, "a bundle already"),
        ("list g.json", 1, "not a bundle"),
    ],
)
def test_a_refused_command_changes_nothing(run, stream, tmp_path, arguments, status, message):
    (tmp_path / "small.json").write_text(json.dumps(chains.path_graph(3)))
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    done = run("bundle", *arguments.split())
    assert (done.status, done.err.count("\n")) == (status, 1)
    assert message in done.err
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


@pytest.mark.parametrize("suffix", ["bendl", "tda"])
def test_the_list_of_several_runs_is_neither_removed_nor_replaced(run, tmp_path, suffix):
    joined, lone, name = f"joined.{suffix}", f"lone.{suffix}", "twodelta/runs.json"
    options = {"graph": chains.path_graph(2)}
    twodelta.save("a.bendl", [[1, 2], [2, 1]], weights=[5, 15], **options)
    twodelta.convert(["a.bendl", "a.bendl"], joined)
    (tmp_path / "none.json").write_text("[]")
    for words in ["remove", joined, name], ["add", joined, "none.json", "--name", name, "-f"]:
        done = run("bundle", *words)
        assert (done.status, "has 2 runs" in done.err) == (2, True)
    table = twodelta.score(joined, {"cuts": twodelta.scores.CutEdges()})
    assert table.weights.tolist() == [0.5, 1.5] * 2
    twodelta.convert("a.bendl", lone, select=[1])
    assert run("bundle", "remove", lone, name).status == 0

"""Reference plans that a bundle stores."""

import json
from pathlib import Path

import chains
import pytest
import towns
from towns import NAMES, NUMBERS, OTHER, PLAN, POP, POPS, by_id

import twodelta
from twodelta import FormatError, PlanError, TwoDeltaWarning
from twodelta._model.assets import REFERENCES, Asset


def references(path):
    with twodelta.open(path) as plans:
        return {name: plan.tolist() for name, plan in plans.references.items()}


def pops_of(source, **options):
    table = twodelta.score(source, POP, **options)
    return {name: each["pop"][0].tolist() for name, each in table.references.items()}


@pytest.fixture
def bundle():
    graph = towns.graph(rank=NUMBERS)
    return chains.write("a.bendl", [OTHER, OTHER], graph=graph, references={"enacted": PLAN})


def test_each_form_is_stored_by_each_route():
    Path("map.json").write_text(json.dumps(by_id()))
    given = {"list": PLAN, "dict": by_id(), "column": "CD", "file": "map.json"}
    options = {"graph": towns.graph(CD=PLAN), "references": given}
    chains.write("a.bendl", [OTHER], **options)
    twodelta.save("b.bendl", [OTHER], **options)
    twodelta.convert([OTHER], "c.bendl", **options)
    chains.write(
        chains.write("d.bendl", [OTHER], graph=options["graph"]), [], "a", references=given
    )
    for name in "abcd":
        assert references(f"{name}.bendl") == dict.fromkeys(given, PLAN)
        assert len(twodelta.open(f"{name}.bendl")) == 1
    assert (
        references(chains.write("e.bendl", [PLAN])) == references(chains.write("e.ben", [])) == {}
    )


def test_score_uses_them_unless_others_are_given(bundle):
    assert pops_of(bundle) == {"enacted": POPS}
    assert pops_of(bundle, references={"other": by_id()}) == {"other": POPS}
    assert pops_of(bundle, references={}) == {}
    twodelta.save("b.bendl", [OTHER], graph=bundle, references={"drawn": PLAN, "enacted": OTHER})
    with pytest.raises(
        twodelta.FormatError, match=r"disagree on the reference 'enacted'.*references="
    ):
        pops_of([bundle, "b.bendl"])
    assert pops_of([bundle, "b.bendl"], references={"enacted": PLAN}) == {"enacted": POPS}


def test_they_follow_the_nodes_and_outlast_the_samples(bundle):
    twodelta.convert(bundle, "b.bendl", reorder="rank", select=[1], relabel="first-seen")
    twodelta.convert("b.bendl", "c.bendl", reorder="rcm")
    twodelta.convert(["c.bendl", bundle], "d.bendl", graph=towns.graph(rank=NUMBERS))
    twodelta.repair("b.bendl", "e.bendl")
    assert references("b.bendl")["enacted"] == [PLAN[NUMBERS.index(rank)] for rank in range(7)]
    for name in "bcde":
        assert pops_of(f"{name}.bendl") == {"enacted": POPS}


def test_they_follow_a_reordering_by_binary_ensemble(bundle, peer):
    peer.relabel_bundle(bundle, "b.bendl", sort="key", key="rank")
    assert references("b.bendl")["enacted"] != PLAN
    assert pops_of("b.bendl") == {"enacted": POPS}


def test_they_are_refused_once_the_nodes_have_moved_without_a_trace(bundle):
    with twodelta.open(bundle) as plans:
        asset = Asset.of(REFERENCES, plans.assets[REFERENCES])
    chains.add_asset(chains.write("b.bendl", [PLAN], graph=towns.graph(NAMES[::-1])), asset)
    for call in references, pops_of, twodelta.verify:
        with pytest.raises(FormatError, match=r"another order.*bundle remove"):
            call("b.bendl")
    assert pops_of("b.bendl", references={}) == {}


def test_they_are_there_before_the_first_plan():
    with twodelta.open("a.bendl", "w", references={"enacted": PLAN}):
        Path("killed.bendl").write_bytes(Path("a.bendl").read_bytes())
    with pytest.warns(TwoDeltaWarning, match="not finalized"):
        assert references("killed.bendl") == {"enacted": PLAN}


def test_a_resume_adds_new_ones_and_keeps_the_old(bundle):
    with pytest.raises(ValueError, match="another reference named 'enacted'"):
        chains.write(bundle, [PLAN], "a", references={"enacted": OTHER})
    chains.write(bundle, [PLAN], "a", references={"enacted": by_id(), "drawn": by_id(OTHER)})
    assert references(bundle) == {"enacted": PLAN, "drawn": OTHER}


def test_named_districts_get_the_ensembles_labels():
    given = {"map": by_id(list("SSSSNNN"))}
    twodelta.save("a.bendl", by_id(list("NNNSSEE")), graph=towns.graph(), references=given)
    with twodelta.open("a.bendl") as plans:
        assert [plans.label_names[label] for label in plans.references["map"]] == list("SSSSNNN")


def test_what_cannot_be_kept_is_said(bundle):
    with pytest.warns(TwoDeltaWarning, match="the reference 'enacted'"):
        twodelta.convert(bundle, "a.ben")


@pytest.mark.parametrize(
    ("name", "given", "error", "message"),
    [
        ("a.ben", {"map": PLAN}, ValueError, "no place for references="),
        ("a.bendl", {"map": PLAN[1:]}, ValueError, "6 nodes, but the graph has 7"),
        ("a.bendl", {"map": [PLAN, PLAN]}, PlanError, "must be one plan"),
        ("a.bendl", {"map": "CD"}, KeyError, "neither a file nor a column"),
        ("a.bendl", {3: PLAN}, TypeError, "name is text"),
        ("a.bendl", [PLAN], TypeError, "mapping from names"),
    ],
)
def test_a_bad_one_harms_no_file(name, given, error, message):
    Path(name).write_bytes(b"kept")
    options = {"references": given} | ({"graph": towns.graph()} if name == "a.bendl" else {})
    for call in (
        lambda: twodelta.open(name, "w", **options),
        lambda: twodelta.save(name, PLAN, overwrite=True, **options),
    ):
        with pytest.raises(error, match=message):
            call()
    assert Path(name).read_bytes() == b"kept"


def test_with_no_graph_they_set_the_length_of_the_plans():
    with twodelta.open("a.bendl", "w", references={"map": PLAN}) as out:
        with pytest.raises(PlanError, match="2 nodes, but the reference 'map' has 7"):
            out.write([1, 2])
        out.write(OTHER)
    with pytest.raises(PlanError, match="'map' has 7 nodes"):
        twodelta.save("b.bendl", [1, 2], references={"map": PLAN})


@pytest.mark.parametrize("suffix", ["bendl", "tda"])
def test_they_keep_their_districts_names(suffix):
    pytest.importorskip("pandas")
    named = ["1B" if label == PLAN[0] else "1A" for label in PLAN]
    graph = towns.graph(CD=named, SD=[name.lower() for name in named], rank=NUMBERS)
    chains.write(f"a.{suffix}", [OTHER], graph=graph, references={"house": "CD", "plain": PLAN})
    chains.write(f"a.{suffix}", [OTHER], "a", references={"senate": "SD"})
    twodelta.convert(f"a.{suffix}", f"b.{suffix}", reorder="rank", references={"house": "SD"})
    for stem, house in ("a", ["1A", "1B"]), ("b", ["1a", "1b"]):
        table = twodelta.score(f"{stem}.{suffix}", POP)
        names = {key: own.to_pandas(names=True) for key, own in table.references.items()}
        assert names["house"][f"pop[{house[1]}]"].item() == names["plain"][f"pop[{PLAN[0]}]"].item()
        assert {*house, "1a", "1b"} <= {
            *table.references["house"].district_names,
            *table.references["senate"].district_names,
        }

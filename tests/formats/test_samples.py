"""What a file says beside each plan: which are references, where runs begin, and the weights."""

import json
import math

import pytest

import twodelta
from twodelta import FormatError, scores
from twodelta._formats.fields import PlanNames

pytestmark = pytest.mark.filterwarnings("ignore:Left behind")

IDS = "abcd"
PLANS = [[1, 1, 2, 2], [1, 2, 2, 2], [1, 1, 1, 2], [2, 2, 1, 1], [2, 1, 1, 1]]


def as_lines(values):
    return "".join(json.dumps(value) + "\n" for value in values)


def by_id(plan):
    return dict(zip(IDS, plan, strict=True))


def json_lines(records):
    return as_lines({"assignment": plan} | fields for plan, fields in records)


def keyed(records):
    return json_lines((by_id(plan), fields) for plan, fields in records)


def one_array(records):
    return json.dumps([{"assignment": plan} | fields for plan, fields in records], indent=1)


def rdapy(records):
    return as_lines({"_tag_": "plan", "plan": by_id(plan)} | fields for plan, fields in records)


def atlas(records):
    opening = as_lines(["Atlas", {"formatVersion": "2"}, {"levels in graph": ["id"]}])
    for _, fields in records:
        if "step" in fields:
            fields["name"] = f"step{fields.pop('step')}"
    return opening + keyed(records)


@pytest.fixture(params=[json_lines, keyed, one_array, rdapy, atlas])
def text_of(request):
    """PLANS, each with the values of these keys. None leaves a key out."""

    def text_of(plans=PLANS, **columns):
        rows = [
            {k: v[i] for k, v in columns.items() if v[i] is not None} for i in range(len(plans))
        ]
        return request.param(list(zip(plans, rows, strict=True)))

    return text_of


@pytest.fixture
def read(bundled, graph_of):
    return lambda text: bundled(text, graph=graph_of(IDS))


def starts(plans):
    return [run["start"] for run in plans.runs]


def references_of(plans):
    return {name: plan.tolist() for name, plan in plans.references.items()}


@pytest.mark.parametrize(
    ("steps", "expected"),
    [([0, 5, 9, 0, 5], [0, 3]), ([7, 3, 3, 9, 8], [0, 1, 4]), ([1, 2, 2, 3, 50], [0])],
)
def test_a_counter_that_goes_back_begins_a_run(read, text_of, steps, expected):
    plans = read(text_of(step=steps))
    assert (starts(plans), plans.columns["step"].tolist()) == (expected, steps)
    assert plans[:].tolist() == PLANS


@pytest.mark.parametrize("key", ["sample", "sample:", "Step"])
@pytest.mark.parametrize("spelt", [int, float, str])
def test_runs_are_found_across_batches_however_the_counter_is_spelt(read, key, spelt):
    text = json_lines((PLANS[0], {key: spelt(i)}) for i in range(1, 15_001))
    assert starts(read(3 * text)) == [0, 15_000, 30_000]


def test_a_counter_is_still_watched_after_a_line_without_it(read):
    text = json_lines(zip(PLANS, [{"step": 1}, {}, {"step": 2}, {"step": 1}, {}], strict=True))
    assert starts(read(text)) == [0, 3]


@pytest.mark.parametrize(("numbers", "expected"), [("12312", [0, 3]), ("15324", [0])])
def test_numbered_names_begin_a_run_only_by_starting_again(read, text_of, numbers, expected):
    assert starts(read(text_of(name=[f"plan_{number}" for number in numbers]))) == expected


def test_our_own_json_lines_keep_their_runs(tmp_path):
    twodelta.convert([PLANS, PLANS], tmp_path / "a.jsonl")
    twodelta.convert(tmp_path / "a.jsonl", tmp_path / "a.bendl")
    assert starts(twodelta.open(tmp_path / "a.bendl")) == [0, len(PLANS)]


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        ("enacted,1,2", ["enacted"]),
        ("cd_2020,sd_2020,,NA", ["cd_2020", "sd_2020"]),
        ("V1,V2,V1.1,proposal", ["proposal"]),
        ("2020,1,2", ["2020"]),
        ("plan_2020,plan_1", ["plan_2020"]),
        ("V1,V2,2020", ["2020"]),
        ("0,1000,2000", []),
        ("2000,3000", []),
        ("99999,1e+05,100001", []),
        ("enacted,NC20C_001,NC20C_002", ["enacted"]),
        ("enacted,seed1,seed2", ["enacted"]),
        ("cd116,cd117,cd118,V1", ["cd116", "cd117", "cd118"]),
        ("old,new", []),
        ("cd_2010,cd_2020,proposal", []),
    ],
)
def test_a_named_plan_among_numbered_or_blank_ones_is_a_reference(names, expected):
    names = names.split(",")
    assert list(filter(PlanNames(names).is_reference, names)) == expected


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        (["7", "010"], "7,010"),
        (["plan-1", "plan-20"], "1,20"),
        (["V1", "plan2"], None),
        (["1", "2,3"], None),
        (["-1", "-2"], None),
        (["1", None], None),
        (["2020", "1"], None),
        (["cd1", "cd2"], None),
    ],
)
def test_only_names_that_are_plainly_numbered_are_read_all_at_once(names, expected):
    assert PlanNames([*filter(None, names), "V1"]).joined_numbers(names) == expected


@pytest.mark.parametrize("others", [[None] * 3, ["0", "1", "2"], ["m1", "m2", "m3"]], ids=str)
def test_references_are_no_samples_and_need_no_weight(read, text_of, others):
    plans = read(text_of(name=["enacted", "2020", *others], weight=[None, 0, 2, 3, 4]))
    assert references_of(plans) == {"enacted": PLANS[0], "2020": PLANS[1]}
    assert (plans[:].tolist(), plans.weights.tolist()) == (PLANS[2:], [2, 3, 4])


@pytest.mark.parametrize("key", ["sample", "step"])
def test_a_name_may_stand_in_place_of_a_step(read, key):
    plans = read(json_lines(zip(PLANS, [{key: each} for each in ("old", 1, 2, 3, 4)], strict=True)))
    assert (references_of(plans), starts(plans)) == ({"old": PLANS[0]}, [0])
    assert plans.columns["step"].tolist() == [1, 2, 3, 4]


def test_a_late_reference_is_no_sample_either(load, graph_of, text_of):
    text = text_of(name=["1", "2", "3", "enacted", "4"])
    assert load(text, graph=graph_of(IDS)) == [*PLANS[:3], PLANS[4]]


def test_a_reference_after_many_batches_is_scored_and_stored(read, file_of, graph_of):
    text = json_lines([(PLANS[0], {})] * 30_000 + [(PLANS[1], {"name": "enacted"})])
    graph = graph_of(IDS, pop=[1, 10, 100, 1000])
    table = twodelta.score(file_of(text), {"pop": scores.Tally("pop")}, graph=graph)
    assert (table.n_samples, table.references["enacted"]["pop"].tolist()) == (30_000, [[1, 1110]])
    assert references_of(read(text)) == {"enacted": PLANS[1]}


def test_a_reference_after_the_selected_samples_is_stored(file_of, tmp_path):
    text = json_lines([(PLANS[0], {})] * 30_000 + [(PLANS[1], {"name": "enacted"})])
    twodelta.convert(file_of(text), tmp_path / "two.bendl", select=slice(2))
    with twodelta.open(tmp_path / "two.bendl") as plans:
        assert (len(plans), references_of(plans)) == (2, {"enacted": PLANS[1]})


def test_a_references_names_do_not_make_names_of_the_samples_labels(file_of, graph_of, text_of):
    text = text_of([["N", "S", "S", "S"], *PLANS], name=["enacted", *[None] * 5])
    graph = graph_of(IDS, pop=[1, 10, 100, 1000])
    table = twodelta.score(file_of(text), {"pop": scores.Tally("pop")}, graph=graph)
    assert twodelta.load(file_of(text), graph=graph).tolist() == PLANS
    enacted = table.references["enacted"]
    assert (list(enacted.district_names), enacted["pop"].tolist()) == (["N", "S"], [[1, 1110]])


def test_a_references_numbers_are_not_the_labels_of_samples_with_names(file_of, graph_of, text_of):
    text = text_of([[1, 2, 2, 2], ["1", "1A", "2", "2"]], name=["enacted", None])
    graph = graph_of(IDS, pop=[1, 10, 100, 1000])
    table = twodelta.score(file_of(text), {"pop": scores.Tally("pop")}, graph=graph)
    enacted = table.references["enacted"]
    people = dict(zip(enacted.district_names, enacted["pop"][0].tolist(), strict=True))
    assert (people["1"], people["2"]) == (1, 1110)


@pytest.mark.parametrize("n_plans", [3, 30])
def test_plans_that_all_have_names_are_samples(read, text_of, n_plans):
    plans = read(text_of(PLANS[:1] * n_plans, name=["x" + "y" * i + "z" for i in range(n_plans)]))
    assert (len(plans), references_of(plans)) == (n_plans, {})


@pytest.mark.parametrize("step", [1, -1])
def test_many_names_beside_a_number_are_refused(read, text_of, step):
    names = ["1", *("a" * i for i in range(1, 120))][::step]
    with pytest.raises(FormatError, match="may be references or samples"):
        read(text_of(PLANS[:1] * 120, name=names))


def test_runs_that_were_put_together_may_share_a_reference(load, graph_of, text_of):
    names, graph = ["enacted", "1", "enacted", "1"], graph_of(IDS)
    assert load(text_of(PLANS[:2] * 2, name=names), graph=graph) == [PLANS[1]] * 2
    with pytest.raises(FormatError, match="two references called 'enacted'"):
        load(text_of(PLANS[:4], name=names), graph=graph)


@pytest.mark.parametrize("key", ["Weight", "weights", "WGT", "importance_weight"])
def test_weights_may_be_called_otherwise(read, text_of, key):
    assert read(text_of(**{key: [1, 0.5, "2", 0, 3]})).weights.tolist() == [1, 0.5, 2, 0, 3]


@pytest.mark.parametrize("key", ["log_weight", "logWeights", "log_importance_wgt"])
@pytest.mark.parametrize(("offset", "shift"), [(0, 0), (-50, 0), (5000, 5002), (-5000, -4998)])
def test_logs_are_shifted_only_if_they_have_to_be(read, text_of, key, offset, shift):
    logs = [offset + each for each in (-1.5, 0, 2, 1, -3)]
    expected = [math.exp(each - shift) for each in logs]
    assert read(text_of(**{key: logs})).weights.tolist() == pytest.approx(expected, abs=0)


def test_each_run_has_its_own_weights_or_none(read, text_of):
    logs = [-2000, -2001, None, -9000, -9002]
    plans = read(text_of(step=[1, 2, 1, 0, 1], log_weight=logs))
    assert plans.weights.tolist() == pytest.approx([1, math.exp(-1), 1, 1, math.exp(-2)])


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"weight": [1, 2, None, 3, 4]}, "Sample 2 .* has no weight"),
        ({"wgt": [None, None, None, None, 4]}, "Sample 4 .* has a 'wgt'"),
        ({"weight": [1] * 5, "log_weight": [0] * 5}, "by 'weight' or 'log_weight'"),
        ({"log10_weight": [1] * 5}, "by 'log10_weight'"),
        ({"weight": [1, 2, 3, -4, 5]}, "Sample 3 .* the weight -4"),
        ({"weight": [1, 2, 3, "heavy", 5]}, "Sample 3 .* the weight 'heavy'"),
    ],
)
def test_weights_in_doubt_are_refused_but_the_plans_can_be_had(
    read, file_of, graph_of, text_of, columns, message
):
    text, wanted = text_of(**columns), {"cuts": scores.CutEdges()}
    with pytest.raises(FormatError, match=message):
        read(text)
    with pytest.raises(FormatError, match=message):
        twodelta.score(file_of(text), wanted, graph=graph_of(IDS))
    table = twodelta.score(file_of(text), wanted, graph=graph_of(IDS), weights=False)
    assert table["cuts"].tolist() == [1] * 5
    assert twodelta.load(file_of(text), graph=graph_of(IDS)).tolist() == PLANS


def test_a_late_weight_is_seen_among_very_many_keys(read):
    others = {f"score{i}": i for i in range(300)}
    with pytest.raises(FormatError, match=r"Sample 4 .* has a 'Weight'"):
        read(json_lines([(PLANS[0], others)] * 4 + [(PLANS[0], others | {"Weight": 2})]))

"""An error says what is wrong and what to do, in fields of their own."""

import io
import pickle

import chains
import pytest

import twodelta
from twodelta import errors

PLANS = chains.chain(30, 20)
CLASSES = [getattr(errors, name) for name in errors.__all__ if name.endswith("Error")]


@pytest.mark.parametrize("kind", CLASSES)
def test_the_message_is_the_problem_and_then_the_remedy(kind):
    error = pickle.loads(pickle.dumps(kind("It broke.", remedy="Mend it.")))
    assert (type(error), error.problem, error.remedy) == (kind, "It broke.", "Mend it.")
    assert str(error) == "It broke. Mend it."
    assert (str(kind("It broke.")), kind("It broke.").remedy) == ("It broke.", None)


def test_a_torn_file_has_its_place_in_the_problem_and_the_command_in_the_remedy(tmp_path):
    (path := tmp_path / "a.ben").write_bytes(chains.encoded([[1, 2], [2, 2]])[:-1])
    with pytest.raises(twodelta.TruncatedError) as raised:
        twodelta.verify(path)
    assert raised.value.problem.endswith("after 1 whole samples.")
    assert "twodelta repair" in raised.value.remedy


def test_repair_reports_the_whole_problem_whatever_the_file_is_called(tmp_path):
    (path := tmp_path / "a Save them with.ben").write_bytes(chains.encoded(PLANS)[:-1])
    [problem] = twodelta.repair(path, io.BytesIO()).problems
    assert problem.startswith(f"{path} ends inside the frame")
    assert "twodelta repair" not in problem


def test_a_remedy_leaves_out_the_sentences_whose_option_a_call_lacks():
    error = twodelta.FormatError("It broke.", remedy="Give `key='id'`. Try `fill=`. Mend k=1.ben.")
    assert str(error) == "It broke. Give key='id'. Try fill=. Mend k=1.ben."
    error.spell_options(lambda name, value: f"--key {value}" if name == "key" else None)
    assert error.remedy == "Give --key 'id'. Mend k=1.ben."

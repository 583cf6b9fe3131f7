"""A call over many files does little for each, and less for those that have no wanted plan."""

import shutil
from collections import Counter

import numpy as np
import pytest
from routes.board import N, bands, graph, pops, saved, scored_pops

import twodelta
from twodelta._containers import stored_annotations
from twodelta._containers.archive.stored_graph import GraphReader
from twodelta._ensemble.door import open_runs
from twodelta._formats.options import ReadOptions
from twodelta._frames.batches import Replayer
from twodelta._io.location import Location

N_FILES, N_EACH = 20, 100  # more files than are held open
N_ALL = N_FILES * N_EACH
PLANS = np.concatenate([bands(N_EACH, seed) for seed in range(N_FILES)])
SELECTIONS = {
    "sorted": [3, 99, 100, 1750, 1999],
    "unsorted, repeated and negative": [1850, 3, -1, 1850, -N_ALL, 420],
    "mask": np.arange(N_ALL) % 611 == 5,
    "slice": slice(1790, 1820),
    "wide steps": slice(50, None, 450),
    "past the end": slice(N_ALL + 100, None),
}

pytestmark = pytest.mark.filterwarnings("ignore:The selection leaves no sample")


@pytest.fixture(scope="module", params=["ben", "bendl", "tda"])
def files(request, tmp_path_factory):
    folder, suffix = tmp_path_factory.mktemp("runs"), request.param
    options = {} if suffix == "ben" else {"graph": twodelta.Graph.load(graph())}
    parts = enumerate(np.split(PLANS, N_FILES))
    return [saved(folder / f"{i}.{suffix}", plans, **options) for i, plans in parts]


@pytest.fixture
def calls_of(monkeypatch):
    """A list that gets the arguments of each later call of a function."""

    def calls_of(owner, name):
        calls, function = [], getattr(owner, name)

        def noted(*arguments, **options):
            calls.append(arguments)
            return function(*arguments, **options)

        monkeypatch.setattr(owner, name, noted)
        return calls

    return calls_of


@pytest.mark.parametrize("selection", SELECTIONS.values(), ids=SELECTIONS)
def test_a_selection_is_numpys(files, selection):
    assert np.array_equal(twodelta.load(files, select=selection), PLANS[selection])
    twodelta.convert(files, "some.bendl", select=selection)
    assert twodelta.load("some.bendl").tolist() == PLANS[selection].tolist()


def test_a_selection_counts_what_thinning_leaves(files):
    left = PLANS.reshape(N_FILES, N_EACH, N)[:, 90::4].reshape(-1, N)
    for selection in [58, 0, -9], slice(52, 56):
        found = twodelta.load(files, burn_in=90, thin=4, select=selection)
        assert np.array_equal(found, left[selection])


def test_scores_and_the_command_select_alike(files, command):
    wanted = SELECTIONS["sorted"]
    assert scored_pops(files, graph=graph(), select=wanted) == pops(PLANS[wanted])
    done = command(f"convert {' '.join(map(str, files))} some.npy --select 1850,3,-1")
    assert done.status == 0, done.err
    assert np.array_equal(np.load("some.npy"), PLANS[[1850, 3, -1]])


@pytest.mark.parametrize("selection", [[1950], slice(1950, 1951)], ids=["indices", "slice"])
def test_only_a_file_with_a_wanted_plan_is_played(files, calls_of, selection):
    played = calls_of(Replayer, "plans_in")
    twodelta.load(files, select=selection)
    assert 0 < sum(frames.n_samples for _, frames, _ in played) <= N_EACH


def test_a_file_with_no_wanted_plan_is_opened_only_to_be_counted(files, calls_of):
    opened = calls_of(Location, "__init__")
    twodelta.load(files, select=[1950])
    times = Counter(str(arguments[1]) for arguments in opened)
    assert times[str(files[18])] == times[str(files[19])] - 1 <= 2


@pytest.mark.parametrize("suffix", ["bendl", "tda"])
def test_no_plan_comes_from_a_late_file_that_fails_its_checksum(suffix):
    first = saved(f"0.{suffix}", PLANS, graph=graph())
    paths = [first, *(shutil.copy(first, f"{i}.{suffix}") for i in range(1, N_FILES))]
    with twodelta.open(first) as plans, open(paths[-1], "r+b") as file:
        contents = plans._store.contents
        file.seek(contents.extent.stop - 9 if suffix == "bendl" else contents.blocks[0].end - 40)
        byte = file.read(1)[0]
        file.seek(-1, 1)
        file.write(bytes([byte ^ 1]))
    with pytest.raises(twodelta.FormatError, match=rf"19\.{suffix} .*fails its checksum"):
        twodelta.load(paths, select=[-N_ALL])


@pytest.mark.parametrize("suffix", ["bendl", "tda"])
@pytest.mark.parametrize("given", [None, graph(extra=range(N))], ids=["their own", "another"])
def test_a_graph_that_many_files_store_is_parsed_once(calls_of, suffix, given):
    first = saved(f"0.{suffix}", PLANS[:3], graph=graph(), references={"enacted": PLANS[9]})
    paths = [first, *(shutil.copy(first, f"{i}.{suffix}") for i in range(1, N_FILES))]
    parsed = calls_of(stored_annotations, "graph_in"), calls_of(GraphReader, "graph")
    assert scored_pops(paths, graph=given) == pops(PLANS[:3]) * N_FILES
    assert sum(map(len, parsed)) == 1


@pytest.mark.parametrize("suffix", ["bendl", "tda"])
def test_a_later_file_with_another_graph_is_still_compared(suffix):
    paths = [saved(f"{i}.{suffix}", PLANS[:3], graph=graph()) for i in range(2)]
    paths.append(saved(f"other.{suffix}", PLANS[:3], graph=graph(pop=range(N))))
    with pytest.raises(twodelta.FormatError, match="disagree on their graph's column 'pop'"):
        scored_pops(paths)
    backwards = saved(f"back.{suffix}", PLANS[:3, ::-1], graph=graph(range(N)[::-1]))
    assert scored_pops([paths[0], backwards, backwards, paths[1]]) == pops(PLANS[:3]) * 4


def test_a_survey_of_an_archive_finds_a_late_label_and_decodes_no_further():
    plans = np.tile(PLANS[0], (N_ALL, 1))
    plans[::2, 0] = 2  # so that every step moves one node within a pair
    plans[40, 0] = 9
    path = saved("run.tda", plans, graph=graph())
    with open_runs([path], ReadOptions()) as runs:
        [source] = runs.at_rest().sources
        source.survey()
        assert source.known_labels().tolist() == [1, 2, 3, 9]
        assert source.n_read < 200


def test_the_places_to_start_from_do_not_grow_with_the_files(monkeypatch):
    monkeypatch.setattr("twodelta._ensemble.door._ENTRY_POINTS_IN_ALL", 400)
    plans = np.random.default_rng(0).integers(1, 4, (4000, N))
    path = saved("run.ben", plans)
    with open_runs([path] * N_FILES, ReadOptions(), needs=["labels"]) as runs:
        for source in runs.sources:
            source.survey()
        assert 100 < sum(len(source.entry_points) for source in runs.sources) <= 400
    options = {"graph": graph(), "node_order": "file", "select": [3999, 79_000]}
    assert scored_pops([path] * N_FILES, **options) == pops(plans[[3999, 3000]])

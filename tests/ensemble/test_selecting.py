import io
import json

import numpy as np
import pytest
from chains import chain, encoded
from hypothesis import given
from hypothesis import strategies as st

import twodelta

# Wide enough for several blocks, with long repeats.
PLANS = np.repeat(chain(24, 60_000), [1, 1, 5] * 8, axis=0)
SOURCES = {"ben": encoded(PLANS), "pcompress": io.BytesIO()}
twodelta.save(SOURCES["pcompress"], PLANS, format="pcompress")
SOURCES["pcompress"] = SOURCES["pcompress"].getvalue()

BOUNDS = st.none() | st.integers(-70, 70) | st.sampled_from([-(10**30), 10**30])
SLICES = st.builds(slice, BOUNDS, BOUNDS, BOUNDS.filter(lambda step: step != 0))


@pytest.mark.parametrize("format", SOURCES)
@given(selection=SLICES)
def test_a_slice_is_that_of_a_list(format, selection):
    loaded = twodelta.load(io.BytesIO(SOURCES[format]), format=format, select=selection)
    assert np.array_equal(loaded, PLANS[range(len(PLANS))[selection]])


@pytest.mark.filterwarnings("ignore:.*holds no plans")
@given(selection=SLICES)
def test_columns_and_runs_stay_aligned(selection):
    runs = [range(0, 20), range(20, 20), range(20, 21), range(21, 50)]
    texts = (
        "".join(json.dumps({"assignment": [i], "step": 7 * i}) + "\n" for i in r) for r in runs
    )
    sources = [io.BytesIO(text.encode()) for text in texts]
    twodelta.convert(sources, file := io.BytesIO(), format="jsonl", to="bendl", select=selection)
    kept = list(range(50))[selection]
    run_of = [(i >= 20) + (i >= 21) for i in kept]
    with twodelta.open(io.BytesIO(file.getvalue())) as plans:
        assert [plan[0] for plan in plans] == kept
        assert list(plans.columns.get("step", [])) == [7 * i for i in kept]
        assert [run["start"] for run in plans.runs] == sorted(map(run_of.index, set(run_of)))


@pytest.mark.parametrize("format", SOURCES)
def test_an_index_selects_one_sample(format):
    for index in 0, 9, -1, -56:
        loaded = twodelta.load(io.BytesIO(SOURCES[format]), format=format, select=index)
        assert np.array_equal(loaded, PLANS[[index]])
    for index in 56, -57:
        with pytest.raises(IndexError, match=f"no sample {index}"):
            twodelta.load(io.BytesIO(SOURCES[format]), format=format, select=index)


def test_an_endless_source_ends_with_the_selection():
    endless = iter(lambda: [1, 2], None)
    assert twodelta.load(endless, select=slice(10_000)).shape == (10_000, 2)

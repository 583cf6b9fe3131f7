import _thread
import threading

import numpy as np
import pytest
from scoring import BY_REGION, EVERY, assert_same_bits

import twodelta
from twodelta import scores

SOME = {name: EVERY[name] for name in ("wild", "cuts", "pieces", "polsby", "gini", "contiguous")}
SOME |= BY_REGION | {name: EVERY[name] for name in ("connected", "float_retention", "declination")}


@pytest.mark.parametrize(("burn_in", "thin"), [(0, 1), (4_321, 7)])
def test_any_number_of_workers_gives_the_same_bits(graph, long_file, long_plans, burn_in, thin):
    sources = [long_file, long_plans[:10]]
    alone = twodelta.score(sources, SOME, graph=graph, burn_in=burn_in, thin=thin)
    u, v = graph.edges.T
    plans = long_plans[burn_in::thin]
    assert np.array_equal(alone.runs[0]["cuts"], (plans[:, u] != plans[:, v]).sum(axis=1))
    for workers in 2, 5:
        assert_same_bits(
            twodelta.score(sources, SOME, graph=graph, burn_in=burn_in, thin=thin, workers=workers),
            alone,
        )


def test_even_a_short_file_is_shared_among_the_threads(long_plans, tmp_path):
    meeting, met = threading.Barrier(2, timeout=30), set()

    def meet(plans):
        if threading.get_ident() not in met:
            met.add(threading.get_ident())
            meeting.wait()
        return plans[:, 0]

    twodelta.save(tmp_path / "a.ben", long_plans[:50])
    twodelta.score(tmp_path / "a.ben", {"x": scores.OfPlans(meet)}, workers=2)
    assert len(met) == 2


@pytest.mark.parametrize("workers", [1, 2])
@pytest.mark.parametrize("error", [KeyboardInterrupt, ZeroDivisionError])
def test_ctrl_c_or_an_error_stops_the_work_and_the_threads(tmp_path, workers, error):
    with twodelta.open(tmp_path / "a.ben", "w") as out:
        out.write(np.arange(500) % 2)
        out.repeat(10**7)
    before, sizes, once = set(threading.enumerate()), [], threading.Lock()

    def stop(plans):
        sizes.append(len(plans))
        if once.acquire(blocking=False):
            _thread.interrupt_main() if error is KeyboardInterrupt else 1 / 0
        return plans[:, 0] > 0

    with pytest.raises(error):
        twodelta.score(tmp_path / "a.ben", {"x": scores.OfPlans(stop)}, workers=workers)
    for thread in set(threading.enumerate()) - before:  # Ctrl-C may have come as it was started
        thread.join(30)
        assert not thread.is_alive()
    assert sum(sizes) < 10**7

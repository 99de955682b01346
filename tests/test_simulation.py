"""Simulation studies: the same on any executor, resumable, and honest about failures."""

from concurrent.futures import ThreadPoolExecutor

import pandas as pd
import pytest

import bayesirt as irt
from bayesirt.simulation import study as simulation
from tests.oracles import example_bank

DESIGN = {
    "family": "2PL",
    "persons": [50, 2000],
    "items": example_bank("2PL", 5),
    "replications": 4,
}


@pytest.fixture(scope="module")
def study():
    return irt.simulation_study(**DESIGN, folder=None)


def test_more_persons_give_less_error(study):
    table = study.summary().set_index(["persons", "parameter"])
    assert table.loc[(2000, "b"), "rmse"] < 0.4 * table.loc[(50, "b"), "rmse"]
    assert table["coverage"].min() >= 0.7
    assert study.estimates.query("item == 'Q1' and parameter == 'a'")["truth"].eq(1.3).all()
    assert len(irt.plot.calibration_ranks(study).axes) == 2


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_a_dask_cluster_gives_the_same(study):
    from distributed import Client

    with Client(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
    ) as client:
        again = irt.simulation_study(**DESIGN, folder=None, executor=client.get_executor())
    pd.testing.assert_frame_equal(again.estimates, study.estimates)


def test_failures_are_reported_and_only_they_run_again(study, tmp_path, monkeypatch):
    real, ran = simulation.replicate, []

    def flaky(job):
        ran.append(job.number)
        if job.number == 2 and len(ran) <= 8:
            raise MemoryError("out of memory")
        return real(job)

    monkeypatch.setattr(simulation, "replicate", flaky)
    with ThreadPoolExecutor(1) as pool:
        with pytest.warns(irt.ConvergenceWarning, match="2 of 8"):
            broken = irt.simulation_study(**DESIGN, folder=tmp_path, executor=pool)
        resumed = irt.simulation_study(**DESIGN, folder=tmp_path, executor=pool)
    assert broken.summary()["failed"].eq(1).all()
    assert ran[8:] == [2, 2]
    pd.testing.assert_frame_equal(resumed.estimates, study.estimates)
    sorted(tmp_path.iterdir())[0].write_bytes(b"")
    with ThreadPoolExecutor(1) as pool:
        mended = irt.simulation_study(**DESIGN, folder=tmp_path, executor=pool)
    assert len(ran) == 11
    pd.testing.assert_frame_equal(mended.estimates, study.estimates)

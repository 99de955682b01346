"""PyMC's own tools work on the factories' models."""

import numpy as np
import pymc as pm
import pytest
from numpy.testing import assert_allclose

import bayesirt as irt
from tests.conftest import FAMILIES_OF_MIXED
from tests.oracles import example_bank

FACTORIES = {
    "Rasch": "rasch",
    "1PL": "one_pl",
    "2PL": "two_pl",
    "3PL": "three_pl",
    "4PL": "four_pl",
    "GRM": "grm",
    "PCM": "pcm",
    "GPCM": "gpcm",
    "GPCM2": "gpcm2",
}


@pytest.mark.parametrize("family", FACTORIES)
def test_parameters_are_labelled_by_item(family):
    bank = example_bank(family)
    model = getattr(irt.models, FACTORIES[family])(bank.simulate(200, 1))
    assert type(model) is pm.Model
    assert model.coords["item"] == tuple(bank)
    for name in "abcd":
        assert (name in model.named_vars) == (name in bank["Q1"].parameters)
        assert model.named_vars_to_dims.get(name, ["item"])[0] == "item"


def test_prior_draws_obey_the_constraints():
    uniform = irt.Prior("Beta", alpha=1, beta=1)
    model = irt.models.four_pl(irt.example_data(), priors={"c": uniform, "d": uniform})
    c, d = pm.draw([model["c"], model["d"]], 400, random_seed=1)
    assert (c < d).all()
    assert_allclose(
        [c.mean(), d.mean()], [1 / 3, 2 / 3], atol=0.02
    )  # the lesser and greater of two
    model = irt.models.grm(example_bank("GRM").simulate(200, 1))
    a, b = pm.draw([model["a"], model["b"]], 400, random_seed=1)
    assert (np.diff(b) > 0).all()
    assert a.mean() == pytest.approx(2 / 1.3, abs=0.06)
    t = a * b[..., 2] / np.sqrt(1 + a**2 / 2.89)
    assert t.mean() == pytest.approx(3 / np.sqrt(np.pi), abs=0.1)  # the largest of three


@pytest.mark.filterwarnings("ignore::RuntimeWarning", "ignore::FutureWarning")
def test_pymc_samples_the_posterior_that_fit_does(mixed):
    with irt.models.mixed(mixed.data, FAMILIES_OF_MIXED):
        prior = pm.sample_prior_predictive(20, random_seed=1).prior_predictive["responses"]
        idata = pm.sample(500, chains=2, random_seed=1, progressbar=False)
        drawn = pm.sample_posterior_predictive(
            idata.sel(draw=slice(None, None, 10)), random_seed=1, progressbar=False
        )
    for name in ("a", "b", "c", "d", "offset"):
        ours, theirs = (each.posterior[name] for each in (mixed.idata, idata))
        gaps = (theirs.mean(["chain", "draw"]) - ours.mean(["chain", "draw"])) / ours.std(
            ["chain", "draw"]
        )
        assert gaps.size == ours[0, 0].size
        assert abs(gaps).max() < 0.3
    responses = drawn.posterior_predictive["responses"]
    assert ((responses < 0) == (mixed.data.matrix() < 0)).all()
    assert (prior.max(["chain", "draw", "person"]) == mixed.data.categories - 1).all()
    assert_allclose(
        responses.where(responses >= 0).mean(["chain", "draw", "person"]),
        mixed.data.to_frame().mean(),
        atol=0.03,
    )

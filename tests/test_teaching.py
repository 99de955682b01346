"""The tools for teaching priors."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from scipy.special import expit

import bayesirt as irt
from bayesirt.teaching.one_item import simulated_counts


@pytest.fixture(scope="module")
def guessed():
    bank = irt.ItemBank([irt.Item(a=1.8, b=b, c=0.12) for b in np.linspace(-2.5, 1.5, 10)])
    return irt.fit(bank.simulate(800, 1), "3PL", seed=1)


def test_choosing_a_prior():
    prior = irt.Prior.guessing(4, strength=40)
    assert (prior.parameters, prior.mode) == ({"alpha": 11, "beta": 31}, pytest.approx(0.25))
    assert "mean 0.262, mode 0.25, 90% between" in str(prior)
    assert_allclose(
        stats.beta(*irt.Prior.between(0.10, 0.35).parameters.values()).cdf([0.10, 0.35]),
        [0.05, 0.95],
    )
    assert_allclose(irt.Prior.between(0.5, 3, 0.8, "LogNormal").interval(0.8), [0.5, 3])
    with pytest.raises(irt.InputError, match="alpha, beta"):
        irt.Prior("Beta", a=1, b=2)


def test_the_prior_predicts_a_mean_score_halfway_from_c_to_one():
    table = irt.prior_predictive("3PL", 10, priors={"c": 0.3}, draws=2000, seed=1).scores()
    assert table["predicted"].sum() == pytest.approx(1)
    assert table["predicted"] @ table["score"] == pytest.approx(6.5, abs=0.06)


def test_easy_items_say_little_about_c(guessed):
    table = irt.prior_influence(guessed)
    assert_allclose(table["prior_sd"], stats.beta(5, 17).std(), rtol=0.01)
    assert table["learned"].iloc[0] < 0.2 < 0.8 < table["learned"].iloc[-1]
    scaled = irt.power_scaling(guessed).query("parameter == 'c'")
    assert scaled["likelihood"].iloc[0] < scaled["prior"].iloc[0]


@pytest.mark.filterwarnings("ignore:Pareto k")
def test_sensitivity(guessed):
    result = irt.sensitivity(guessed)
    table = result.table
    assert list(table.index) == ["uniform", "weak", "default", "strong", "fixed"]
    assert (
        table.loc["default", "b_moved"]
        == 0
        < table.loc["weak", "b_moved"]
        < table.loc["uniform", "b_moved"]
    )
    assert table.loc["fixed", "mean_c"] == pytest.approx(0.2)
    assert table.loc["fixed", "elpd_diff"] < 0
    assert len(irt.plot.sensitivity(result).axes) == 6


@pytest.mark.parametrize(("b", "persons"), [(1, 500), (-2, 200), (0.5, 5000)])
def test_the_grid_posterior_is_a_finer_grids(b, persons):
    item, prior = irt.Item(a=1.5, b=b, c=0.1), irt.Prior.guessing(4)
    table = irt.guessing_posterior(item, prior, persons)
    theta, right, wrong = simulated_counts(item, persons, 0)
    log_a, steps = np.meshgrid(np.linspace(-2, 2.5, 120), np.linspace(-7, 7, 400))
    curve = expit(np.exp(log_a)[..., None] * (theta - steps[..., None]))
    others = stats.norm.logpdf(log_a, 0.25, 0.6) - steps**2 / 8
    logs = [
        np.logaddexp.reduce(
            (
                np.log(c + (1 - c) * curve) @ right
                + np.log((1 - c) * (1 - curve) + 1e-300) @ wrong
                + others
            ).ravel()
        )
        for c in table["c"][:70]
    ]
    expected = np.exp(logs - np.max(logs)) * prior.pdf(table["c"][:70])
    assert_allclose(table["posterior"][:70] / 100, expected / expected.sum(), atol=0.002)

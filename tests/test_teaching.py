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


@pytest.mark.parametrize(
    ("a", "b", "c", "persons"),
    [(1.5, 1, 0.1, 500), (1.5, -2, 0.1, 200), (1.5, 0.5, 0.1, 5000), (3, 3, 0, 5000)],
)
def test_the_grid_posterior_is_a_finer_grids(a, b, c, persons):
    item, prior = irt.Item(a=a, b=b, c=c), irt.Prior.guessing(4)
    table = irt.guessing_posterior(item, prior, persons)
    theta, right, wrong = simulated_counts(item, persons, 0)
    u, t = np.meshgrid(np.exp(np.linspace(-4, 2.5, 160)), np.linspace(-8, 8, 400))
    curve = expit(u[..., None] * theta - (t * np.sqrt(1 + u**2 / 2.89))[..., None])
    others = 2 * np.log(u) - 1.3 * u - t**2 / 8
    floors = (np.arange(70) + 0.5) / (100 if c else 10_000)
    logs = [
        np.logaddexp.reduce(
            (
                np.log(c + (1 - c) * curve) @ right
                + np.log((1 - c) * (1 - curve) + 1e-300) @ wrong
                + others
            ).ravel()
        )
        for c in floors
    ]
    expected = np.exp(logs - np.max(logs)) * prior.pdf(floors)
    found = np.interp(floors, table["c"], table["posterior"]) * (floors[1] - floors[0])
    assert_allclose(found, expected / expected.sum(), atol=0.002)

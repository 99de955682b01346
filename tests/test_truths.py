"""The default priors leave fixed truths alone: quick cases of benchmarks/truths.py."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import bayesirt as irt
from benchmarks import designs, truths
from tests.oracles import example_bank

pytestmark = pytest.mark.filterwarnings("ignore:(Nobody chose|Everyone has):bayesirt.DataWarning")


def runs(cell, *arguments, count):
    return pd.concat(cell(*arguments, np.random.default_rng(seed)) for seed in range(count))


@pytest.mark.parametrize("family", ["2PL", "GRM", "GPCM"])
def test_weak_and_steep_slopes(family):
    slopes = runs(truths.awkward_items, family, 300, 1, count=12).query("parameter == 'a'")
    means = slopes.groupby("item")["mean"].mean()
    assert means["noise"] < 0.2
    assert means["weak"] == pytest.approx(0.3, abs=0.1)
    assert means["steep"] == pytest.approx(3.5, abs=0.4)
    assert slopes.query("item in ('weak', 'steep', 'very easy')")["covered"].mean() >= 0.8


@pytest.mark.parametrize("family", ["2PL", "3PL", "GRM", "GPCM2"])
def test_a_bank_reproduces_the_proportions_of_weak_items(family):
    data = irt.read_responses(designs.awkward_test(family).simulate(1000, 1))
    bank, theta = irt.fit(data, family, seed=1).bank(), np.linspace(-5, 5, 101)
    weights = np.exp(-(theta**2) / 2) / np.exp(-(theta**2) / 2).sum()
    for item, counts in zip(bank.values(), data.counts, strict=True):
        assert_allclose(weights @ item.prob(theta), counts / 1000, atol=0.02)


@pytest.mark.parametrize("family", ["GRM", "GPCM"])
def test_dozens_of_categories(family):
    found = truths.many_categories(family, 51, np.random.default_rng(1))
    assert found.query("parameter == 'a'")["mean"].mean() == pytest.approx(1.5, abs=0.12)


@pytest.mark.parametrize("family", ["2PL", "GRM"])
def test_the_top_of_a_vertical_scale(family):
    def top(seed):
        scores = designs.vertical_scale(family, np.random.default_rng(seed))[1]
        return irt.fit_mode(scores, family, group="grade").population.loc[5, "mean"]

    assert np.mean([top(seed) for seed in range(8)]) == pytest.approx(5, abs=0.3)


def test_the_posterior_of_a_vertical_scale():
    bank, scores = designs.vertical_scale("2PL", np.random.default_rng(2))
    fit = irt.fit(scores, "2PL", group="grade", seed=1)
    assert fit.converged
    assert designs.against_truth(fit, bank).query("parameter == 'b'")["covered"].mean() > 0.7


@pytest.mark.parametrize("family", ["2PL", "3PL", "GRM", "GPCM2"])
def test_a_wrong_key_gives_a_negative_slope_and_harms_nobody(family):
    bank = example_bank(family, 8)
    right = bank.simulate(1500, 1)
    wrong = right.assign(Q3=bank["Q3"].categories - 1 - right["Q3"])
    with pytest.warns(irt.DataWarning, match="run against the rest of the test: Q3\\."):
        fit = irt.fit(wrong, family, seed=1)
    sound = irt.fit(right, family, seed=1)
    assert fit.converged
    assert fit.bank()["Q3"].a < -0.5
    assert irt.score(fit)["theta"].corr(irt.score(sound)["theta"]) > 0.99
    assert not irt.item_fit(fit).query("item != 'Q3'")["flagged"].any()
    assert irt.ItemBank.from_frame(fit.bank().to_frame()) == fit.bank()


def test_reversing_an_item_only_mirrors_its_flat_estimates():
    scores = example_bank("2PL", 6).simulate(800, 1)
    plain = irt.fit_mode(scores, "2PL", priors="flat").to_frame()
    with pytest.warns(irt.DataWarning, match="Q1, Q2"):
        mirrored = irt.fit_mode(scores.assign(**(1 - scores[["Q1", "Q2"]])), "2PL", priors="flat")
    assert_allclose(mirrored.to_frame()["a"], plain["a"] * [-1, -1, 1, 1, 1, 1], atol=2e-3)
    assert_allclose(mirrored.to_frame()["b"], plain["b"], atol=2e-3)


def test_the_report_says_when_the_data_conflict_with_a_prior(lsat, tmp_path):
    tight = {"a": {"Item.3": irt.Prior("LogNormal", mu=-0.7, sigma=0.1)}}
    fit = irt.fit(lsat.data, "2PL", priors=tight, seed=1)
    assert irt.prior_influence(fit, "a").query("conflict")["item"].tolist() == ["Item.3"]
    assert (
        "conflict with the prior of Item.3 a." in irt.report(fit, tmp_path / "a.html").read_text()
    )
    assert "conflict with" not in irt.report(lsat, tmp_path / "b.html").read_text()


@pytest.mark.parametrize("family", ["2PL", "Rasch"])
def test_a_study_estimates_on_the_scale_of_its_truth(family):
    bank = irt.ItemBank(example_bank(family, 8), sigma=1.5, mu=0.5)
    table = irt.simulation_study(family, 1000, bank, replications=6, folder=None).summary()
    assert table["bias"].abs().max() < 0.08
    assert table["coverage"].min() > 0.65

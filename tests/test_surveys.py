"""Weights, clusters, strata and plausible values."""

import arviz as az
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import bayesirt as irt
from benchmarks import designs, truths

BANK = designs.two_pl_bank(8)


@pytest.fixture(scope="module")
def schools():
    _, scores, model = designs.survey("64 schools in 16 strata", np.random.default_rng(1))
    return scores, irt.fit(scores, "2PL", seed=1, **model)


def test_intervals_are_those_of_a_jackknife(schools):
    scores, fit = schools

    def estimates(weights):
        data = irt.read_responses(scores, items="Q*")
        bank = irt.fit_mode(data, "2PL", group="group", weights=weights.to_numpy())
        return [*bank.population.loc[1], *bank.curves.slope]

    whole, squares = np.array(estimates(scores["w"])), 0
    for _, school in scores.groupby("school"):
        others = 1 + (scores["stratum"] == school["stratum"].iloc[0]) / 3
        weights = (scores["w"] * others).mask(scores.index.isin(school.index), 0)
        squares += 3 / 4 * (estimates(weights) - whole) ** 2
    sd = fit.summary().query("parameter != 'b'")["sd"].to_numpy()
    assert_allclose(np.roll(sd, 2), np.sqrt(squares), rtol=0.15)
    assert sd[-2] > 1.3 * fit.as_sampled.summary()["sd"].iloc[-2]
    assert "the weights and 64 clusters and 16 strata" in repr(fit)


@pytest.mark.parametrize("kind", ["lognormal weights", "20 schools"])
def test_intervals_cover(kind):
    found = pd.concat(truths.surveyed(kind, np.random.default_rng(seed)) for seed in range(40))
    assert 0.85 <= found["covered"].mean() <= 0.95


def test_a_weight_of_zero_is_an_absent_person_and_the_size_of_weights_is_nothing():
    scores, kept = BANK.simulate(2000, 1), np.arange(2000) % 5 == 0
    expected = irt.fit(scores[kept], "2PL", seed=1).summary()
    for size in (1, 1e308, 1e-308):
        found = irt.fit(scores, "2PL", weights=size * kept, seed=1).summary()
        assert_allclose((found["mean"] - expected["mean"]) / expected["sd"], 0, atol=0.1)
        assert_allclose(found["sd"], expected["sd"], rtol=0.12)


@pytest.mark.parametrize("ids", [None, "text", "numbers"])
def test_a_series_of_weights_is_matched_by_label(ids):
    scores = BANK.simulate(300, 1)
    weights = 1.0 + 4 * scores["Q4"]
    expected = irt.fit_mode(scores, "2PL", weights=weights.to_numpy()).curves.steps
    if ids:
        scores["id"] = [f"p{n}" for n in range(300)] if ids == "text" else np.arange(300)[::-1]
    shuffled = scores.sample(frac=1, random_state=1)
    for given in [weights, *([weights.set_axis(scores["id"])] if ids else [])]:
        assert_allclose(
            irt.fit_mode(shuffled, "2PL", weights=given).curves.steps, expected, atol=1e-3
        )
    with pytest.raises(irt.InputError, match="lacks the persons"):
        irt.fit_mode(shuffled, "2PL", weights=weights[1:])


@pytest.mark.parametrize(
    ("model", "words"),
    [
        ({"clusters": np.arange(100) % 3}, "only 3 clusters"),
        ({"clusters": "school"}, "school"),
        ({"strata": [1, 2]}, "all 100 persons"),
        ({"clusters": [None, *range(99)]}, "empty"),
        ({"anchor_items": "Q1"}, "anchors="),
    ],
)
def test_designs_that_cannot_be(model, words):
    with pytest.raises(irt.InputError, match=words):
        irt.fit(BANK.simulate(100, 1), "2PL", **model)


def test_a_design_survives_its_file(schools, tmp_path):
    schools[1].save(tmp_path / "fit.nc")
    again = irt.load(tmp_path / "fit.nc")
    assert repr(again) == repr(schools[1])
    assert irt.loo(again).elpd == irt.loo(schools[1]).elpd


@pytest.mark.filterwarnings("ignore::FutureWarning")
def test_arviz_reads_the_groups_of_a_weighted_fit_with_gaps():
    rng = np.random.default_rng(1)
    scores = BANK.simulate(120, rng).mask(rng.random((120, 8)) < 0.3)
    fit = irt.fit(scores, "2PL", weights=np.arange(120) % 4, seed=1, draws=300)
    idata = irt.add_groups(fit)
    ours, theirs = irt.loo(fit), az.loo(idata)
    assert_allclose([ours.elpd, ours.se, ours.p], [theirs.elpd, theirs.se, theirs.p], atol=0.05)
    pit = az.loo_pit(idata)["responses"]
    assert (
        pit.shape
        == idata.observed_data["responses"].shape
        == (scores[fit.weights > 0].count().sum(),)
    )
    assert pit.mean() == pytest.approx(0.5, abs=0.05)
    az.plot_ppc_pava(idata)


def test_rubins_rules():
    rng = np.random.default_rng(1)
    values = pd.DataFrame(rng.normal(size=(30, 1)) + 0.5 * rng.normal(size=(30, 5)))
    pooled = irt.pool_analysis(values, lambda theta: (theta.mean(), theta.sem())).iloc[0]
    within, between = values.sem().pow(2).mean(), values.mean().var()
    df, se = 4 * (1 + within / (1.2 * between)) ** 2, np.sqrt(within + 1.2 * between)
    assert_allclose(pooled[["se", "df"]], [se, df])
    assert_allclose(pooled[["lower", "upper"]], stats.t.interval(0.9, df, values.mean().mean(), se))
    same = irt.pool_analysis(values[[0, 0]], lambda x: (x.mean(), x.sem()), df=29).iloc[0]
    assert same["df"] == pytest.approx(30 / 32 * 29)
    with pytest.raises(irt.InputError, match="standard errors"):
        irt.pool_analysis(values, np.mean)


def test_plausible_values_give_the_models_gap(schools):
    scores, fit = schools

    def means(theta):
        by_group = (theta * scores["w"]).groupby(scores["group"])
        return by_group.sum() / scores.groupby("group")["w"].sum(), by_group.sem()

    pooled = irt.pool_analysis(irt.plausible_values(fit, n=200, seed=1), means)
    assert_allclose(pooled["estimate"], fit.bank().population["mean"], atol=0.03)
    with pytest.raises(irt.InputError, match="own_population=False"):
        irt.plausible_values(fit, scores.filter(like="Q"))

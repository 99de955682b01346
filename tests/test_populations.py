"""Groups, covariates, weights, anchors, pooling and DIF."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import bayesirt as irt
from tests import oracles
from tests.oracles import example_bank

BANK = example_bank("2PL", 12)


@pytest.fixture(scope="module")
def survey():
    rng = np.random.default_rng(1)
    facts = pd.DataFrame(
        {"land": rng.choice(["south", "north"], 3000), "income": rng.normal(40_000, 10_000, 3000)}
    )
    south = facts["land"] == "south"
    theta = (
        0.6 * south
        + 4e-5 * (facts["income"] - 40_000)
        + np.where(south, 1.3, 1) * rng.normal(size=3000)
    )
    return BANK.simulate(theta=theta, seed=rng).join(facts)


@pytest.fixture(scope="module")
def structured(survey):
    return irt.fit(survey, "2PL", group="land", covariates="income", seed=1)


def test_groups_and_covariates_are_recovered(structured):
    found = (
        structured.summary()
        .set_index("parameter")
        .loc[["mean[south]", "sd[south]", "coefficient[income]"]]
    )
    assert (abs(found["mean"] - [0.6, 1.3, 4e-5]) < 3 * found["sd"]).all()
    assert (found["sd"] < [0.07, 0.07, 4e-6]).all()
    assert structured.bank().population.loc["north", ["mean", "sd"]].tolist() == [0, 1]


def test_scores_use_a_persons_own_population_only_when_asked(structured, survey):
    bank, person = structured.bank(), survey[survey["land"] == "south"][:1]
    table = bank.population
    mean = table.loc["south", "mean"] + table.loc["income", "coefficient"] * (
        person["income"].item() - survey["income"].mean()
    )
    expected = (
        oracles.posterior(bank, person.iloc[0, :12], mean, table.loc["south", "sd"]) @ oracles.THETA
    )
    assert irt.score(bank, person, own_population=True)["theta"].item() == pytest.approx(
        expected, abs=1e-5
    )
    pd.testing.assert_frame_equal(
        irt.score(structured, person), irt.score(structured, person.assign(land="north"))
    )
    values = irt.plausible_values(structured, seed=1).mean(axis=1).groupby(survey["land"]).mean()
    assert values["south"] - values["north"] == pytest.approx(table.loc["south", "mean"], abs=0.05)


def test_checks_and_the_report_know_the_population(structured, tmp_path):
    structured.save(tmp_path / "fit.nc")
    again = irt.load(tmp_path / "fit.nc")
    assert again.bank() == structured.bank()
    page = irt.report(again, tmp_path / "report.html").read_text()
    assert "mean[south]" in page
    assert "No pair of items is flagged" in page


def test_weights_count_as_repeated_persons():
    scores, weights = BANK.simulate(300, 1), np.arange(300) % 3
    weighted = irt.fit_mode(scores.assign(w=10 * weights), "2PL", weights="w", priors="flat")
    repeated = irt.fit_mode(scores.loc[scores.index.repeat(weights)], "2PL", priors="flat")
    pd.testing.assert_frame_equal(weighted.to_frame(), repeated.to_frame(), atol=2e-3)


def test_anchors_put_new_items_on_the_old_scale():
    scores = irt.ItemBank(BANK, sigma=0.8, mu=1).simulate(3000, 1)
    fit = irt.fit(
        scores, "2PL", anchors=irt.ItemBank({item: BANK[item] for item in list(BANK)[::2]}), seed=1
    )
    bank = fit.bank()
    assert bank["Q1"] == BANK["Q1"]
    assert_allclose([bank.mu, bank.sigma], [1, 0.8], atol=0.06)
    assert np.mean([bank[item].b - BANK[item].b for item in BANK]) == pytest.approx(0, abs=0.05)
    scores = irt.score(fit, scale=(500, 100), own_population=True)
    assert scores["theta"].mean() == pytest.approx(600, abs=6)


def test_a_factory_takes_a_saved_fit_as_anchors(lsat, tmp_path):
    lsat.save(tmp_path / "old.nc")
    model = irt.models.two_pl(lsat.data, anchors=tmp_path / "old.nc")
    assert_allclose(model["b"].get_value(), [item.b for item in lsat.bank().values()])


def test_groups_need_a_chain_of_shared_items():
    scores, group = BANK.simulate(300, 1), np.arange(300) % 3
    first = 4 * group[:, None]

    def booklets(length):
        return scores.where((first <= np.arange(12)) & (np.arange(12) < first + length)).assign(
            group=group
        )

    assert len(irt.fit_mode(booklets(6), "2PL", group="group").population) == 3
    with pytest.raises(irt.InputError, match="links group 1, 2"):
        irt.fit_mode(booklets(4), "2PL", group="group")


def test_pooling_stays_out_of_the_funnel_where_all_items_are_alike():
    scores = example_bank("3PL", 20).simulate(300, 1)
    with pytest.raises(irt.InputError, match="all items are alike"):
        irt.fit_mode(scores, "3PL", pooling=True)
    assert irt.fit(scores, "3PL", pooling=True, seed=1).statistics["n_steps"].mean() < 50


def test_pooling_helps_a_small_sample_of_like_items():
    scores = example_bank("2PL", 25).simulate(80, 1)
    errors = [
        np.std(np.log(irt.fit(scores, "2PL", pooling=on, seed=1).bank().to_frame()["a"] / 1.3))
        for on in (False, True)
    ]
    assert errors[1] < 0.6 * errors[0]


@pytest.mark.parametrize("anchor_items", [None, ["Q4", "Q5", "Q7", "Q8", "Q9"]])
def test_dif_is_found_and_a_gap_in_ability_is_not(anchor_items):
    shifted = dict(BANK) | {"Q6": irt.Item(a=1.3, b=BANK["Q6"].b + 0.7)}
    groups = [
        BANK.simulate(1500, 1).assign(group="a"),
        irt.ItemBank(shifted, mu=0.7).simulate(1500, 2).assign(group="b"),
    ]
    result = irt.dif(
        pd.concat(groups, ignore_index=True),
        "2PL",
        group="group",
        anchor_items=anchor_items,
        seed=1,
    )
    row = result.table.set_index("item").loc["Q6"]
    assert result.flagged == ["Q6"]
    assert len(result.table) == 12 - len(anchor_items or ())
    assert row["b_diff"] == pytest.approx(0.7, abs=0.2)
    assert row["score_diff_upper"] < 0
    assert len(irt.plot.dif(result).axes[0].lines) == 2


@pytest.mark.parametrize(
    ("change", "model", "words"),
    [
        ({"land": None}, {"group": "land"}, "land is empty"),
        ({}, {"group": "land", "reference": "west"}, "west"),
        ({"income": 5}, {"covariates": "income"}, "constant"),
        ({}, {"group": "land", "covariates": "land"}, "follows from"),
        ({"income": -1}, {"weights": "income"}, "0 or more"),
    ],
)
def test_bad_facts(survey, change, model, words):
    with pytest.raises(irt.InputError, match=words):
        irt.fit_mode(irt.read_responses(survey.assign(**change), items="Q*"), "2PL", **model)

"""Rating scales, nominal items, raters, explained difficulty and a flexible population."""

import json

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import bayesirt as irt
from bayesirt.cli import main
from bayesirt.models.guide import Guide
from bayesirt.models.integral import Integral
from bayesirt.prob import families
from bayesirt.prob.formulas import ASYMPTOTIC
from bayesirt.spec.drawing import draw_prior
from benchmarks.designs import rated_essays, skewed_ratings
from tests import oracles
from tests.conftest import ROOT, posed

FEATURES = ["btype", "situ", "mode"]


def flexible_density(shape):
    """The form as docs/structure.md defines it, in loops, on the oracles' abilities."""
    z = 0.4 * np.arange(-11, 12)
    share = stats.norm.pdf(z, 0, np.sqrt(1 - 0.3**2 - 0.25**2))
    place = (1 - np.tanh(z / 1.8)) / 2
    stretch = np.exp(sum(0.8 / k * x * np.cos(k * np.pi * place) for k, x in enumerate(shape, 1)))
    centre = np.cumsum([0, *0.2 * (stretch[1:] + stretch[:-1])])
    width, y = np.hypot(0.3 * stretch, 0.25), np.linspace(-30, 50, 16001)
    density = share @ stats.norm.pdf(y, centre[:, None], width[:, None])
    mean = np.average(y, weights=density)
    return (y - mean) / np.sqrt(np.average((y - mean) ** 2, weights=density)), density


@pytest.mark.filterwarnings("ignore::bayesirt.DataWarning")
@pytest.mark.parametrize(
    ("family", "model"),
    [
        ("RSM", {}),
        ("GRSM", {"D": 1.7, "group": "land"}),
        ("NRM", {"covariates": "age"}),
        ("GRM", {"population": "flexible", "group": "land"}),
        ("GPCM", {"rated": True}),
        ("NRM", {"rated": True}),
    ],
)
def test_the_likelihood_is_brute_force(family, model):
    rng, model = np.random.default_rng(1), dict(model)
    scores = oracles.example_bank(family).simulate(40, rng)
    scores = scores.assign(
        land=np.arange(40) // 2 % 2,
        age=np.arange(40) // 2,
        rater=rng.permuted([[0, 1, 2]] * 20, axis=1)[:, :2].ravel(),
    )
    reading = {"id": "age", "facets": "rater"} if model.pop("rated", False) else {"id": False}
    setup = posed(irt.read_responses(scores, items="Q*", categories=4, **reading), family, model)
    table, integral = setup.table, Integral(Guide.of(setup))
    free = draw_prior(table, 200, rng)[:, table.free]
    free = free[np.argmin(np.abs(free).max(axis=1))]  # a tame one, for the oracles' grid

    def brute(free):
        values = table.complete(free)
        bank, people = setup.bank(values), table.population(values)
        if people.normal_form:
            z, density = oracles.THETA, stats.norm.pdf(oracles.THETA)
        else:
            z, density = flexible_density(people.shape)
        return np.log(
            [
                np.average(
                    np.exp(oracles.log_likelihood(bank, pattern, mean + sd * z)), weights=density
                )
                for pattern, mean, sd in zip(
                    setup.data.to_frame().to_numpy(), *people.of(setup.members), strict=True
                )
            ]
        )

    found, gradient = np.split(integral.likelihood(table.complete(free)), [len(setup.data)])
    assert_allclose(found, brute(free), atol=2e-3)
    assert_allclose(
        irt.marginal_loglik(setup.bank(table.complete(free)), setup.data), brute(free), atol=1e-5
    )
    by_free = np.bincount(table.column[table.column >= 0], gradient[table.column >= 0])
    for step in 1e-5 * rng.normal(size=(3, len(free))):
        assert_allclose(
            by_free @ step, np.sum(brute(free + step) - brute(free - step)) / 2, rtol=0.01
        )


@pytest.mark.parametrize(
    "name", ["neuroticism_RSM", "science_NRM", "essays_RSM_raters", "verbagg_LLTM"]
)
def test_other_programs_maximum_likelihood(shared, name):
    stated = json.loads((shared / "reference" / "models" / f"{name}.json").read_text())
    path, model = shared / "data" / stated["data"], {}
    expected = {f"rater[{level}]": value for level, value in stated.get("severity", {}).items()}
    if "effect_on_difficulty" in stated:
        log = pd.read_csv(path).astype({"mode": pd.CategoricalDtype(["want", "do"])})
        data = irt.read_long(log, response="r2", categories=sorted(set(log["r2"])))
        model = {
            "item_table": log.drop_duplicates("item")[["item", *FEATURES]],
            "explain": FEATURES,
            "residual": False,
        }
        terms = ["intercept", "btype=scold", "btype=shout", "situ=self", "mode=do"]
        expected = dict(
            zip(
                map("effect[{}]".format, terms),
                stated["effect_on_difficulty"].values(),
                strict=True,
            )
        )
    else:
        data = irt.read_responses(path, facets=stated.get("facets", ()))
    bank = irt.fit_mode(data, stated["family"], priors="flat", **model)
    assert irt.marginal_loglik(bank, data).sum() == pytest.approx(stated["loglik"], abs=0.05)
    assert bank.sigma == pytest.approx(stated.get("sigma", 1), abs=0.01)
    assert_allclose(bank.effects[list(expected)], list(expected.values()), atol=0.01)


def test_raters_from_the_command_line(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    ratings, severity, theta = rated_essays(np.random.default_rng(1), careless="R3")
    ratings.to_csv("essays.csv", index=False)
    spec = str(ROOT / "models" / "raters.toml")
    assert main(["fit", "essays.csv", "--facets", "rater", "--spec", spec, "--seed", "1"]) == 0
    fit = irt.load("results/fit.nc")
    raters = irt.facet_fit(fit).set_index("level")
    assert list(raters.index[raters["flagged"] & (raters["infit"] > 1)]) == ["R3"]
    assert_allclose(raters["severity"].sum(), 0, atol=1e-9)
    assert np.corrcoef(raters["severity"].drop("R3"), severity.drop("R3"))[0, 1] > 0.97
    assert (
        list(irt.item_fit(fit)["item"]) == list(fit.data.facets.items) == ["k1", "k2", "k3", "k4"]
    )
    scores, raw = (
        irt.score(fit, "essays.csv"),
        ratings.drop(columns="rater").groupby("id").mean().mean(axis=1),
    )
    pd.testing.assert_frame_equal(scores, irt.score(fit))
    assert np.corrcoef(scores["theta"], theta)[0, 1] > np.corrcoef(raw, theta)[0, 1] + 0.02
    assert "Do the raters follow the model?" in (tmp_path / "results" / "report.html").read_text()
    log = ratings.melt(["id", "rater"], var_name="item", value_name="resp")
    pd.testing.assert_frame_equal(
        irt.read_long(log, facets="rater").to_frame(), fit.data.to_frame()
    )
    with pytest.raises(irt.InputError, match="is in row"):
        irt.read_responses(pd.concat([ratings, ratings[:1]]), facets="rater")


def test_features_predict_new_items(tmp_path, monkeypatch):
    rng = np.random.default_rng(1)
    items = pd.DataFrame(
        {"words": rng.integers(5, 60, 240), "topic": rng.choice(["area", "ratio"], 240)}
    )
    b = 0.03 * items["words"] - 1.3 + 0.8 * (items["topic"] == "ratio") + rng.normal(0, 0.4, 240)
    items["item"] = [f"Q{k + 1}" for k in range(240)]
    scores = irt.ItemBank([irt.Item("Rasch", b=each) for each in b[:40]]).simulate(400, rng)
    monkeypatch.chdir(tmp_path)
    scores.to_csv("answers.csv", index=False)
    items[:40].to_csv("items.csv", index=False)
    line = "fit answers.csv --family Rasch --item-table items.csv --explain words topic --seed 1"
    assert main(line.split()) == 0
    fit = irt.load("results/fit.nc")
    found = fit.summary().query("item == ''").set_index("parameter")
    truth = pd.Series({"effect[words]": 0.03, "effect[topic=ratio]": 0.8, "residual_sd": 0.4})
    assert fit.converged
    assert ((found["mean"] - truth) / found["sd"]).abs().max() < 3
    new = irt.predict_items(fit, items[40:])
    assert (
        0.8
        < np.mean((new["lower"] < b[40:].to_numpy()) & (b[40:].to_numpy() < new["upper"]))
        < 0.98
    )
    with pytest.raises(irt.InputError, match="knows only area, ratio"):
        irt.predict_items(fit, items[:1].assign(topic="angles"))


def test_a_skewed_trait_is_noticed_and_fitted(tmp_path, mixed):
    scores, slopes = skewed_ratings(np.random.default_rng(3))
    assert "population='flexible'" in repr(irt.model_fit(irt.fit(scores, "GRM", seed=1)))
    assert not irt.model_fit(mixed).scores_misfit
    fit = irt.fit(scores, "GRM", population="flexible", seed=1)
    found = fit.summary().query("parameter == 'a'")
    assert fit.converged
    assert not irt.model_fit(fit).scores_misfit
    assert np.mean(abs(found["mean"] / slopes - 1)) < 0.045
    assert np.mean((found["lower"] < slopes) & (slopes < found["upper"])) >= 0.8
    irt.write_csv(fit.bank().to_frame(), tmp_path / "items.csv")
    bank = irt.ItemBank.from_frame(pd.read_csv(tmp_path / "items.csv"))
    assert bank.population["skewness"].item() == pytest.approx(1.4, abs=0.35)
    drawn = irt.plausible_values(bank, pd.DataFrame(np.nan, range(20_000), list(bank)), 1, seed=1)[
        "pv1"
    ]
    assert_allclose(
        [drawn.mean(), drawn.std(), drawn.skew()],
        [0, 1, bank.population["skewness"].item()],
        atol=0.1,
    )


def test_the_nominal_model_takes_the_options_of_keyed_items():
    bank = oracles.example_bank("NRM", 6)
    letters = bank.simulate(800, 1).map("ACDB".__getitem__)
    keyed = irt.read_responses(letters, key="B" * 6)
    fit = irt.fit(keyed, "NRM", seed=1)
    truth = np.ravel([(*item.a, *item.intercept) for item in bank.values()])
    assert fit.converged
    assert abs((fit.summary()["mean"] - truth) / fit.summary()["sd"]).max() < 3.5
    again = irt.ItemBank.from_frame(fit.bank().to_frame())
    for answers in (letters, irt.read_responses(letters, key="B" * 6)):
        pd.testing.assert_frame_equal(irt.score(again, answers), irt.score(fit.bank(), fit.data))


def test_rating_scale_items_need_one_scale():
    scores = oracles.example_bank("RSM").simulate(300, 1)
    with pytest.raises(irt.InputError, match="Q4 has 2 categories"):
        posed(scores.assign(Q4=scores["Q4"] // 2), "RSM", {})
    rare = scores["Q4"].clip(upper=1).where(scores.index > 3, 2)
    with pytest.warns(irt.DataWarning):
        assert set(posed(scores.assign(Q4=rare), "RSM", {}).table.categories) == {4}


def test_a_family_is_one_declaration(monkeypatch, tmp_path):
    """The 3PL with an upper asymptote, as docs/design.md adds it."""
    declared = (families.SLOPE, families.DIFFICULTY, families.CEILING)
    monkeypatch.setitem(families.FAMILIES, "3PLu", families.Family("3PLu", ASYMPTOTIC, declared))
    bank = irt.ItemBank([irt.Item("3PLu", a=1.5, b=b, d=0.9) for b in np.linspace(-2, 1, 8)])
    scores = bank.simulate(1000, 1)
    fit, same = irt.fit(scores, "3PLu", seed=1), irt.fit(scores, "4PL", priors={"c": 0}, seed=1)
    pd.testing.assert_frame_equal(fit.summary(), same.summary())
    assert irt.ItemBank.from_frame(fit.bank().to_frame()) == fit.bank()
    assert "3PLu fit" in irt.report(fit, tmp_path / "report.html").read_text()
    assert [each.name for each in irt.models.mixed(scores, "3PLu").free_RVs] == ["d", "u", "t"]

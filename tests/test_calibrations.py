"""A calibration keeps its coding, its scale and its uncertainty, however it is handed on."""

import io

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import bayesirt as irt
from bayesirt.cli import main
from bayesirt.spec.describing import describe_priors
from benchmarks import designs, truths
from tests.oracles import example_bank

BANK, RATINGS = designs.two_pl_bank(12), example_bank("GRM", 6)
SCALE = (500, 100)


def rescaled(bank, origin, unit, **population):
    items = {k: irt.Item(a=item.a / unit, b=origin + unit * item.b) for k, item in bank.items()}
    return irt.ItemBank(items, **population)


def some(bank, step=2):
    return irt.ItemBank({label: bank[label] for label in list(bank)[::step]})


@pytest.fixture(scope="module")
def raw():
    """Ratings from -2 to 1, one reversed; letters with a key; words; missing codes; two groups."""
    rng = np.random.default_rng(1)
    facts = pd.DataFrame({"land": np.resize(["x", "y"], 600), "age": rng.normal(40, 9, 600)})
    theta = rng.normal(size=600) + 1.5 * (facts["land"] == "y") + 0.03 * (facts["age"] - 40)
    answers = RATINGS.simulate(theta=theta, seed=rng)
    answers["Q1"] = 3 - answers["Q1"]
    answers["Q2"] -= 2
    answers["Q3"] = answers["Q3"].map(dict(enumerate(["no", "=so|so", "y\\es", "sure"])))
    answers["Q4"] = np.where(answers["Q4"] > 1, "B", rng.choice(["A", "C"], 600))
    return answers.mask(rng.random(answers.shape) < 0.05, -9).join(facts)


@pytest.fixture(scope="module")
def coded(raw):
    categories = {"Q2": [-2, -1, 0, 1], "Q3": ["no", "=so|so", "y\\es", "sure"]}
    data = irt.read_responses(
        raw, items="Q*", reverse="Q1", key={"Q4": "B"}, missing=-9, categories=categories
    )
    return irt.fit(data, "GRM", group="land", covariates="age", seed=1)


@pytest.fixture(scope="module")
def old():
    return irt.fit(irt.ItemBank(some(BANK)).simulate(200, 1), "2PL", seed=1)


@pytest.fixture(scope="module")
def linked(old):
    return irt.fit(irt.ItemBank(BANK, 1.2, mu=0.8).simulate(3000, 2), "2PL", anchors=old, seed=1)


@pytest.mark.parametrize("own", [False, True])
@pytest.mark.parametrize("name", ["coded", "linked"])
def test_a_fit_its_bank_its_table_and_its_file_score_alike(
    name, own, raw, request, tmp_path, capsys
):
    fit = request.getfixturevalue(name)
    answers = raw[:40] if name == "coded" else BANK.simulate(40, 3)
    answers.to_csv(new := tmp_path / "new.csv", index=False)
    fit.save(tmp_path / "fit.nc")
    irt.write_csv(fit.bank().to_frame(), tmp_path / "items.csv")
    options = {"scale": SCALE, "own_population": own}
    of_fit, of_bank = (irt.score(each, new, **options) for each in (fit, fit.bank()))
    assert_allclose(of_bank["theta"], of_fit["theta"], atol=6)
    assert irt.ItemBank.from_frame(fit.bank().to_frame()) == fit.bank()
    table = irt.ItemBank.from_frame(pd.read_csv(tmp_path / "items.csv"))
    assert_allclose(irt.score(table, new, **options), of_bank, atol=1e-6)
    for source, expected in (("fit.nc", of_fit), ("items.csv", of_bank)):
        for more in ([], ["--missing", "77"]):  # an option must not undo the coding
            line = ["score", tmp_path / source, new, "--scale", *SCALE, *more]
            assert main([*map(str, line), *["--own-population"] * own]) == 0
            printed = pd.read_csv(io.StringIO(capsys.readouterr().out), index_col=0)
            assert_allclose(printed, expected, atol=1e-4)


def test_scores_are_never_reversed_twice(coded, raw):
    expected = irt.score(coded)[:1]
    for given in (raw[:1], coded.data.to_frame()[:1]):
        assert_allclose(irt.score(coded, given), expected)
    part = irt.ItemBank({"Q1": coded.bank()["Q1"]})
    assert irt.score(part, pd.DataFrame({"Q1": [0, 3]}))["theta"].diff()[1] < 0


def test_a_declared_range_is_placed_within_the_calibrated_one():
    bank, rows = irt.ItemBank(example_bank("GRM"), lowest=1), [[2, 3, 4, 2], [3, 3, 2, 2]]
    declared = irt.read_responses(rows, categories=[2, 3, 4])
    assert_allclose(irt.score(bank, declared), irt.score(bank, rows))
    with pytest.raises(irt.InputError, match="calibrated on 1, 2, 3, 4"):
        irt.score(bank, irt.read_responses(rows, categories=[2, 3, 4], reverse="Q1"))


def test_the_lowest_code_is_never_guessed():
    bank, rows = example_bank("GRM"), [[1, 2, 3, 2], [4, 4, 4, 4]]
    from_one = irt.ItemBank(bank, lowest=1)
    expected = irt.score(bank, np.subtract(rows, 1))
    for source in (from_one, irt.ItemBank.from_frame(bank.to_frame().assign(lowest=1))):
        assert_allclose(irt.score(source, rows), expected)
        assert_allclose(irt.score(source, rows[:1]), expected[:1])
    with pytest.raises(irt.InputError, match="has 4"):
        irt.score(bank, rows)
    with pytest.raises(irt.InputError, match="where their scale starts"):
        irt.score(bank, irt.read_responses([[1, 1, 3, 2], [1, 1, 2, 2]]))


@pytest.mark.parametrize("method", ["EAP", "MAP", "ML", "WLE"])
@pytest.mark.parametrize(("origin", "unit"), [(50, 10), (500, 100), (-3, 0.02)])
def test_scores_follow_a_bank_to_any_scale(method, origin, unit):
    answers, bank = BANK.simulate(50, 1), rescaled(BANK, origin, unit, mu=origin, sigma=unit)
    expected = irt.score(BANK, answers, method, scale=SCALE)
    assert_allclose(irt.score(bank, answers, method, scale=SCALE), expected, atol=0.5)


@pytest.mark.parametrize("model", [{}, {"pooling": True}, {"group": "group", "covariates": "x"}])
@pytest.mark.parametrize(("origin", "unit"), [(50, 10), (500, 100), (-3, 0.02)])
def test_a_fit_follows_its_anchors_to_any_scale(origin, unit, model):
    scores = irt.ItemBank(BANK, 1.2, mu=0.7).simulate(500, 1)
    data = irt.read_responses(
        scores.assign(group=np.arange(500) % 2, x=np.arange(500) % 7), items="Q*"
    )
    banks = (some(BANK), rescaled(some(BANK), origin, unit, mu=origin, sigma=unit))
    plain, moved = (irt.fit(data, "2PL", anchors=each, seed=1, **model) for each in banks)
    name = plain.summary()["parameter"].str.replace(r"\[.*", "", regex=True)
    factor = np.select([name == "a", name.str.contains("_")], [1 / unit, 1], unit)
    back = (moved.draws - origin * name.isin(["b", "mean"]).to_numpy()) / factor
    assert moved.converged
    assert_allclose((back.mean(axis=0) - plain.draws.mean(axis=0)) / back.std(axis=0), 0, atol=0.15)
    assert_allclose(*(irt.score(fit, scale=SCALE)["theta"] for fit in (moved, plain)), atol=2)


def test_rescaled_anchors_with_no_population_are_not_scored_as_standard():
    scores = BANK.simulate(1000, 1)
    with pytest.warns(irt.DataWarning, match="state no population"):
        fit = irt.fit(scores, "2PL", anchors=rescaled(some(BANK), *SCALE), seed=1)
    assert_allclose([fit.bank().mu, fit.bank().sigma], SCALE, atol=10)
    assert_allclose(irt.score(fit)["theta"], irt.score(BANK, scores, scale=SCALE)["theta"], atol=20)
    with pytest.warns(irt.DataWarning, match="state no population"):
        flat = irt.fit_mode(scores, "2PL", anchors=rescaled(some(BANK), *SCALE), priors="flat")
    plain = irt.fit_mode(scores, "2PL", anchors=some(BANK), priors="flat")
    assert_allclose(flat.curves.steps, 500 + 100 * plain.curves.steps, atol=0.2)


@pytest.mark.filterwarnings("ignore:These anchors do not fit")  # a small fit's bank is not exact
def test_a_score_does_not_depend_on_the_cohort(old):
    answers = some(BANK).simulate(20, 1)
    for anchors in (old, old.bank()):
        for mu in (-1, 1):
            cohort = irt.ItemBank(some(BANK), mu=mu).simulate(500, 1)
            fit = irt.fit(cohort, "2PL", anchors=anchors, seed=1)
            assert_allclose(irt.score(fit, answers), irt.score(anchors, answers), atol=1e-6)
            assert irt.plausible_values(fit, seed=1).mean().mean() == pytest.approx(mu, abs=0.3)


@pytest.mark.parametrize("read", [lambda frame: frame, irt.read_responses])
def test_anchors_bring_their_coding(read):
    bank = irt.ItemBank([irt.Item("GRM", a=2, b=[-2, 0.5, 1.5, 2.5])] * 6)
    first = irt.fit((bank.simulate(3000, 1) + 1).iloc[:, :4], "GRM", seed=1)
    answers = irt.ItemBank(bank, 0.5, mu=2).simulate(400, 1) + 1
    answers = answers[answers.min(axis=1) > 1]
    with pytest.warns(irt.DataWarning, match="Nobody chose"):
        fit = irt.fit(read(answers), "GRM", anchors=first, seed=1)
    assert_allclose([fit.bank().mu, fit.bank().sigma], [2, 0.5], atol=0.12)
    assert fit.data.codings["Q6"].codes == (1, 2, 3, 4, 5)


def test_anchors_bring_their_key_and_reversal(coded, raw):
    fit = irt.fit(raw.filter(like="Q"), anchors=coded, seed=1)
    assert fit.data.to_frame().equals(coded.data.to_frame())
    assert not fit.diagnostics.drifted


def test_anchors_bring_their_posterior(old, linked):
    """Against refitting at each of many draws of the anchors."""
    banks = [old.setup.bank(each) for each in old.setup.table.complete(old.draws[::50])]
    modes = [irt.fit_mode(linked.data, "2PL", anchors=bank) for bank in banks]
    between = np.var([[bank.mu, bank.sigma] for bank in modes], axis=0)
    within = linked.as_sampled.draws[:, -2:].var(axis=0)
    assert_allclose(linked.summary()["sd"][-2:], np.sqrt(between + within), rtol=0.2)
    assert (between > 5 * within).all()
    # The draws of the anchors and of the rest belong together.
    known = linked.calibration
    location = known.curves.steps[:, ::2].clip(-4, 4).mean(axis=1)
    assert np.corrcoef(location, known.population.mean[:, 0])[0, 1] > 0.5
    assert "with their uncertainty" in repr(linked)
    assert irt.loo(linked).p < 20


def test_anchored_intervals_cover():
    runs = [truths.anchored("2PL", 200, np.random.default_rng(seed)) for seed in range(15)]
    assert pd.concat(runs).query("item == ''")["covered"].mean() >= 0.8


def test_a_new_form_under_the_old_labels(tmp_path):
    first = irt.fit(BANK.simulate(1000, 1), "2PL", seed=1)
    labels = list(BANK)
    answers = BANK.simulate(1000, 2).rename(
        columns=dict(zip(labels[:4], labels[-4:], strict=True))
        | dict(zip(labels[-4:], labels[:4], strict=True))
    )
    with pytest.warns(irt.DataWarning, match="do not fit"):
        fit = irt.fit(answers, "2PL", anchors=first, seed=1)
    assert set(fit.diagnostics.drifted) >= {*labels[:4], *labels[-4:]}
    assert "Converged" not in repr(fit)
    assert "is an anchor that does not fit" in irt.report(fit, tmp_path / "r.html").read_text()
    kept = irt.fit(answers, "2PL", anchors=first, anchor_items=labels[4:8], seed=1)
    assert "uncertainty carried along: Q5, Q6, Q7, Q8." in repr(kept)
    assert_allclose([kept.bank().mu, kept.bank().sigma], [0, 1], atol=0.2)


def test_only_the_anchor_that_drifted_is_named():
    drifted = irt.ItemBank(dict(BANK) | {"Q7": irt.Item(a=1, b=BANK["Q7"].b + 0.8)}, mu=0.4)
    with pytest.warns(irt.DataWarning, match="in doubt: Q7\\."):
        irt.fit(drifted.simulate(5000, 1), "2PL", anchors=some(BANK), seed=1)


def test_forms_that_share_no_item():
    given = (np.arange(12) < 6) == (np.arange(400)[:, None] < 200)
    scores = BANK.simulate(400, 1).where(given)
    with pytest.raises(irt.InputError, match=r"2 forms .* equivalent_groups=True"):
        irt.fit(scores, "2PL")
    assert len(irt.fit_mode(scores, "2PL", equivalent_groups=True)) == 12
    assert len(irt.fit_mode(scores, "2PL", anchors=some(BANK))) == 12


def test_a_key_table_gives_its_numbers_of_options(tmp_path):
    answers = BANK.simulate(100, 1).replace({0: "A", 1: "B"})
    pd.DataFrame({"item": list(BANK), "key": "B", "options": 2}).to_csv(tmp_path / "key.csv")
    fit = irt.fit(irt.read_responses(answers, key=tmp_path / "key.csv"), "3PL", seed=1)
    assert_allclose(irt.prior_influence(fit)["prior_mean"], 0.5, atol=1e-3)


def test_asymptotes_and_offsets_stay_apart(mixed):
    posterior = mixed.idata.posterior
    assert posterior["d"].shape[2:] == (1,)
    assert abs(posterior["offset"].sum("step_offset")).max() < 1e-12
    assert len(irt.prior_influence(mixed, "d")) == 1
    assert {"d", "offset"} <= set(describe_priors(mixed.setup.table)["parameter"])

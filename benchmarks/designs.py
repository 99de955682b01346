"""Simulated data with fixed truths, which the studies and the tests share."""

import numpy as np
import pandas as pd

import bayesirt as irt
from bayesirt.prob.families import FAMILIES


def item_of(family, a, steps):
    """Return an item with these steps, of which a binary family takes the mean."""
    kind, steps = FAMILIES[family], np.array(steps, float)
    given = {"a": a, "b": steps if "b" in kind.per_step else steps.mean(), "c": 0.2, "d": 0.92}
    given |= {"d": steps.mean() - steps} if "d" in kind.per_step else {}
    return irt.Item(family, **{name: given[name] for name in kind.estimable})


def awkward_test(family, sigma=1):
    """Return ordinary items, and one of each awkward kind that the family can have."""
    kind, steps = FAMILIES[family], np.array([-1.0, 0, 1])
    ordinary = np.linspace(-1.2, 1.2, 16 if kind.binary else 6)
    items = {f"Q{k + 1}": item_of(family, 1.5, steps + b) for k, b in enumerate(ordinary)}
    if "a" in kind.parameters:
        # A weak item has ordinary intercepts, and so far-flung steps.
        items["noise"] = item_of(family, 1e-9, [-1.5e9, -0.3e9, 0.8e9])
        items["weak"] = item_of(family, 0.3, [-7, -2, 4])
        items["steep"] = item_of(family, 3.5, [-0.7, 0.2, 1.1])
    items["very easy"] = item_of(family, 1.3, steps - 3)
    if not kind.binary:
        rare = [-1, 0.2, 0.26] if family == "GRM" else [-1, 3, -2]
        items["rare category"] = item_of(family, 1.3, rare)
    return irt.ItemBank(items, sigma)


def two_pl_bank(items, rng=None, spread=1.5):
    """Return 2PL items: evenly spread, or drawn as in a typical test."""
    if rng is not None:
        return irt.ItemBank(
            [irt.Item(a=rng.lognormal(0.2, 0.3), b=rng.normal()) for _ in range(items)]
        )
    slopes, steps = np.resize([1.0, 1.7, 1.3], items), np.linspace(-spread, spread, items)
    return irt.ItemBank([irt.Item(a=a, b=b) for a, b in zip(slopes, steps, strict=True)])


def vertical_scale(family, rng):
    """Six grades 1 SD apart, of 200 persons, each with 30 items and sharing 14 with the next."""
    place = np.arange(110)
    centre = np.clip((place - 15) / 16, -0.3, 5.3) + np.resize([-0.8, 0.6, 0, -0.4, 0.8], 110)
    bank = irt.ItemBank(
        [item_of(family, 1 + 0.2 * (k % 4), b + np.array([-1, 0, 1])) for k, b in enumerate(centre)]
    )
    grade = np.repeat(np.arange(6), 200)
    given = (16 * grade[:, None] <= place) & (place < 16 * grade[:, None] + 30)
    scores = bank.simulate(theta=grade + rng.normal(size=len(grade)), seed=rng).where(given)
    return bank, scores.join(pd.Series(grade, name="grade"))


def in_booklets(scores):
    """Five booklets each hold three of five blocks of items, so that 40% is missing."""
    block = np.arange(scores.shape[1]) * 5 // scores.shape[1]
    return scores.where((block - np.arange(len(scores))[:, None]) % 5 < 3)


def adaptively(scores, bank, length, rng):
    """Keep the answers that a test would ask for, if it chose among the best items at the EAP."""
    theta, answers = np.linspace(-4, 4, 41), scores.to_numpy()
    information = np.array([item.information(theta) for item in bank.values()]).T
    right = np.array([item.prob(theta)[:, 1] for item in bank.values()])
    mass, asked = np.tile(np.exp(-(theta**2) / 2), (len(scores), 1)), np.zeros(scores.shape, bool)
    everyone = np.arange(len(scores))
    for _ in range(length):
        at = np.abs(theta - (mass @ theta / mass.sum(axis=1))[:, None]).argmin(axis=1)
        best = np.argsort(np.where(asked, 0, -information[at]), axis=1)[:, :8]
        item = best[everyone, rng.integers(8, size=len(scores))]
        asked[everyone, item] = True
        mass *= np.where(answers[everyone, item, None], right[item], 1 - right[item])
    return scores.where(asked)


def non_monotone(theta, rng):
    """Return answers to an item that falls from 0.54 at -2 to 0.38 at -0.5, and then rises."""
    chance = irt.prob.icc(theta, 1.5) + 0.5 * irt.prob.icc(-theta, 4, 1)
    return (rng.random(len(theta)) < chance).astype(int)


def repeating(scores, share, rng):
    """Let a share of the persons repeat Q1 on Q2."""
    return scores.assign(Q2=np.where(rng.random(len(scores)) < share, scores["Q1"], scores["Q2"]))


def two_groups(bank, changed, persons, gap, rng):
    """Return answers of two groups, the second `gap` higher and with some items changed."""
    second = irt.ItemBank(dict(bank) | changed, mu=gap)
    parts = [each.simulate(persons, rng).assign(group=k) for k, each in enumerate((bank, second))]
    return pd.concat(parts, ignore_index=True)


def survey(kind, rng):
    """Return 12 items, their answers in two groups 0.5 apart, and the arguments of the design."""
    persons, model = 1500, {"group": "group"}
    group, theta = np.arange(persons) % 2, rng.normal(size=persons)
    facts = {"w": rng.lognormal(0, 1, persons)}
    if kind == "80% zero weights":
        facts["w"] = 1.0 * (rng.random(persons) < 0.2)
    elif kind == "weights tied to ability":  # the able are sampled more often
        theta += 0.6
        facts["w"] = np.exp(-0.6 * theta)
    elif "schools" in kind:
        schools = int(kind.split()[0])
        school = np.arange(persons) * schools // persons
        group, facts = school % 2, {"school": school, "w": rng.lognormal(0, 0.4, schools)[school]}
        between, model = rng.normal(size=schools), model | {"clusters": "school"}
        if "strata" in kind:  # each holds four schools, which are alike
            stratum = np.arange(schools) // 8 * 2 + np.arange(schools) % 2
            level = np.linspace(-1, 1, schools // 8)[stratum // 2]
            between = 0.6 * between + 0.8 * level / level.std()
            facts["stratum"], model["strata"] = stratum[school], "stratum"
        theta = np.sqrt(0.3) * between[school] + np.sqrt(0.7) * theta
    bank = two_pl_bank(12)
    scores = bank.simulate(theta=theta + 0.5 * group, seed=rng)
    return bank, scores.join(pd.DataFrame(facts | {"group": group})), model | {"weights": "w"}


def against_truth(fit, bank, **population):
    """Return the fit's summary with each parameter's truth, and whether its interval covers it."""
    truth = bank.to_frame().set_index("item")
    table = fit.summary()
    table["truth"] = [
        truth.loc[item, name] if item else population.get(name, np.nan)
        for item, name in zip(table["item"], table["parameter"], strict=True)
    ]
    table = table.dropna(subset="truth")
    return table.assign(covered=table["truth"].between(table["lower"], table["upper"]))


def skewed_ratings(rng, persons=2500, items=16):
    """Return graded responses of a gamma-distributed trait with a skew of 1.4, and the slopes."""
    theta, slopes = (rng.gamma(2, size=persons) - 2) / np.sqrt(2), rng.uniform(1, 2.2, items)
    steps = np.array([-1.2, -0.3, 0.5, 1.3])
    bank = irt.ItemBank([irt.Item("GRM", a=a, b=steps + rng.normal(0, 0.5)) for a in slopes])
    return bank.simulate(theta=theta, seed=rng), slopes


def rated_essays(rng, persons=300, raters=8, careless=None):
    """Return marks on four criteria by two raters each, their severities and the abilities."""
    severity = pd.Series(rng.normal(0, 0.8, raters), [f"R{k + 1}" for k in range(raters)])
    theta, who = rng.normal(0, 1.4, persons), np.repeat(np.arange(persons), 2)
    rater = severity.index[rng.random((persons, raters)).argsort(axis=1)[:, :2].ravel()]
    seen = np.where(rater == careless, rng.normal(0, 1.4, len(who)), theta[who])
    bank = irt.ItemBank(
        {f"k{k + 1}": irt.Item("RSM", b=0.4 * k - 0.6, d=[1.5, 0, -1.5]) for k in range(4)}
    )
    marks = bank.simulate(theta=seen - severity[rater].to_numpy(), seed=rng)
    return pd.DataFrame({"id": who, "rater": rater}).join(marks), severity - severity.mean(), theta

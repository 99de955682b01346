"""Bias and coverage at fixed truths: python -m benchmarks.truths [SECTION..] [--runs N].

A truth that is drawn from the prior cannot show where the prior overrules the data. These can.
"""

import argparse
import warnings
from functools import partial
from itertools import product
from zlib import crc32

import numpy as np
import pandas as pd

import bayesirt as irt
from bayesirt.prob.families import FAMILIES, SHARED_OFFSETS, SLOPE
from benchmarks import designs
from benchmarks.designs import against_truth
from benchmarks.speed import row, table
from benchmarks.workers import workers

KINDS = ("ordinary", "weak", "steep", "very easy", "rare category")


def fit(data, family, rng, **model):
    """Sample briefly, which is enough for a mean and an interval, if not for R-hat."""
    seed = int(rng.integers(2**31))
    with warnings.catch_warnings(action="ignore"):
        return irt.fit(
            data,
            family,
            seed=seed,
            draws=300,
            tune=100,
            cores=1,
            mend=False,
            progress=False,
            **model,
        )


def awkward_items(family, persons, sigma, rng):
    bank = designs.awkward_test(family, sigma)
    data = irt.read_responses(bank.simulate(persons, rng), codings=bank.codings)
    return against_truth(fit(data, family, rng), bank, sigma=sigma)


def many_categories(family, categories, rng):
    steps = np.linspace(-2, 2, categories - 1)
    bank = irt.ItemBank([irt.Item(family, a=1.5, b=steps + b) for b in np.linspace(-0.3, 0.3, 6)])
    data = irt.read_responses(bank.simulate(500, rng), codings=bank.codings)
    return against_truth(fit(data, family, rng), bank)


def vertical(family, rng):
    bank, scores = designs.vertical_scale(family, rng)
    return against_truth(
        fit(scores, family, rng, group="grade"), bank, **{"mean[5]": 5, "sd[5]": 1}
    )


def anchored(family, old_persons, rng):
    """Eight of 16 items are anchors, known exactly or from a fit, for 3,000 abler persons."""
    places = zip(np.resize([1.0, 1.7, 1.3], 16), np.linspace(-1.2, 1.8, 16), strict=True)
    bank = irt.ItemBank([designs.item_of(family, a, b + np.array([-1, 0, 1])) for a, b in places])
    anchors = irt.ItemBank({label: bank[label] for label in list(bank)[::2]})
    if old_persons:
        old = irt.read_responses(anchors.simulate(old_persons, rng), codings=anchors.codings)
        anchors = fit(old, family, rng)
    found = fit(irt.ItemBank(bank, 1.2, mu=0.5).simulate(3000, rng), family, rng, anchors=anchors)
    drifted = bool(found.diagnostics.drifted)
    return against_truth(found, bank, mean=0.5, sigma=1.2).assign(drifted=drifted)


def surveyed(kind, rng):
    bank, scores, model = designs.survey(kind, rng)
    return against_truth(fit(scores, "2PL", rng, **model), bank, **{"mean[1]": 0.5, "sd[1]": 1})


def one_run(cell, seed, run):
    warnings.simplefilter("ignore")
    return cell(np.random.default_rng([seed, run])).assign(run=run)


def runs_of(given, cell, *arguments, share=1):
    seed = given.seed * crc32(repr(arguments).encode())  # so that no two cells share their luck
    runs = range(max(int(given.runs * share), 2))
    found = pd.concat(given.pool.map(partial(one_run, partial(cell, *arguments), seed), runs))
    return found.assign(name=found["parameter"].str.rstrip("0123456789"))


def covered(rows, *names):
    """Return the coverage of each kind of parameter, in percent."""
    shares = rows.groupby("name")["covered"].mean()
    return " / ".join(f"{100 * shares[name]:.0f}" for name in names if name in shares)


def mean_of(rows, name):
    return f"{rows.loc[rows['name'] == name, 'mean'].mean():.2f}"


def items(given):
    table("Coverage (%) of a / b / c / d", "Persons", *KINDS, "Mean a at 0, 0.3, 3.5")
    sloped = [
        name
        for name, kind in FAMILIES.items()
        if SLOPE in kind.declared and SHARED_OFFSETS not in kind.declared
    ]
    for family, persons in product(sloped, (300, 2000)):
        found = runs_of(given, awkward_items, family, persons, 1)
        kind = found["item"].replace(r"Q\d+", "ordinary", regex=True)
        slopes = [mean_of(found[kind == each], "a") for each in ("noise", "weak", "steep")]
        cells = [covered(found[kind == each], *"abcd") for each in KINDS]
        row(family, f"{persons:,}", *cells, ", ".join(slopes))


def fixed_slopes(given):
    kinds = ("ordinary", "very easy", "rare category")
    table("Coverage (%)", "Persons", "sigma", *(f"b, {kind}" for kind in kinds), "Of sigma")
    cells = [*product(("Rasch", "PCM"), (300, 2000), (0.3, 3.5)), ("1PL", 300, 1), ("1PL", 2000, 1)]
    for family, persons, sigma in cells:
        found = runs_of(given, awkward_items, family, persons, sigma)
        kind = found["item"].replace(r"Q\d+", "ordinary", regex=True)
        shares = [covered(found[kind == each], "b") for each in kinds]
        row(family, f"{persons:,}", sigma, *shares, covered(found, "sigma"))


def categories(given):
    table("500 x 6, a = 1.5", "Categories", "Mean a", "Coverage (%) of a / b")
    for family, (count, share) in product(("GRM", "GPCM"), ((21, 0.3), (101, 0.1))):
        found = runs_of(given, many_categories, family, count, share=share)
        row(family, count, mean_of(found, "a"), covered(found, "a", "b"))


def scales(given):
    table("Six grades", "Mean of the top (5)", "Its SD (1)", "Coverage (%) of that mean / a / b")
    for family in ("Rasch", "2PL", "3PL", "GRM"):
        found = runs_of(given, vertical, family, share=0.5)
        estimates = (mean_of(found, name) for name in ("mean[5]", "sd[5]"))
        row(family, *estimates, covered(found, "mean[5]", "a", "b"))


def anchors(given):
    table("Anchors", "From", "Coverage (%) of mean / sigma / a / b", "Runs with an anchor flagged")
    for family, persons in (("2PL", 0), ("2PL", 200), ("2PL", 1000), ("GRM", 200), ("Rasch", 200)):
        found = runs_of(given, anchored, family, persons, share=2)
        source = f"a fit of {persons:,}" if persons else "the truth"
        row(
            family,
            source,
            covered(found, "mean", "sigma", "a", "b"),
            f"{found['drifted'].mean():.0%}",
        )


def surveys(given):
    table("1,500 persons in two groups", "Coverage (%) of the second's mean / SD / a / b")
    weighted = ("lognormal weights", "80% zero weights", "weights tied to ability")
    for kind in (*weighted, "60 schools", "20 schools", "64 schools in 16 strata"):
        row(kind, covered(runs_of(given, surveyed, kind, share=2), "mean[1]", "sd[1]", "a", "b"))


SECTIONS = {
    each.__name__: each for each in (items, fixed_slopes, categories, scales, anchors, surveys)
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="*", metavar="SECTION", help=", ".join(SECTIONS))
    parser.add_argument("--runs", type=int, default=100, help="of most cells (default 100)")
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    irt.fit(irt.example_data(), "2PL")  # fills the compiler's cache before the workers start
    with workers() as options.pool:
        for section in options.sections or SECTIONS:
            SECTIONS[section](options)

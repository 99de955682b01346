"""False flags and power of the checks, at 2,000 persons: python -m benchmarks.checks [RUNS]."""

import sys
import warnings

import numpy as np
import pandas as pd

import bayesirt as irt
from benchmarks.designs import adaptively, in_booklets, non_monotone, repeating
from benchmarks.workers import workers

PERSONS = 2000
DESIGNS = {"complete": 20, "40% missing": 20, "adaptive": 50}  # and their numbers of items


def one_run(run, design):
    warnings.simplefilter("ignore")
    items = DESIGNS[design]
    rng = np.random.default_rng([run, list(DESIGNS).index(design)])
    theta, b = rng.normal(size=PERSONS), rng.normal(size=items)
    a = rng.lognormal(0, 0.3, items)
    if design == "adaptive":  # the test must ask for the items that carry the faults
        a[[0, 1, 8, 10]], b[[0, 1, 8, 10]] = 1.5, [0, 0.2, -0.5, 0]

    def bank(slopes):
        return irt.ItemBank([irt.Item(a=own, b=at) for own, at in zip(slopes, b, strict=True)])

    def fit(scores, family):
        if design == "adaptive":
            scores = adaptively(scores, bank(a), 15, rng).dropna(axis="columns", how="all")
        elif design != "complete":
            scores = in_booklets(scores)
        return irt.fit(scores, family, seed=run, draws=300, mend=False, cores=1, progress=False)

    def flags(check, result, *labels):
        """Return whether the labels are flagged, and the flags of what does not involve them."""
        table = check(result, replicates=20)
        names = table.filter(regex=r"^item\d?$").isin(labels)
        return table["flagged"][names.all(axis=1)].any(), table["flagged"][~names.any(axis=1)]

    right = bank(a).simulate(theta=theta, seed=rng)
    true = fit(right, "2PL")
    item_flags, persons = flags(irt.item_fit, true)[1], irt.person_fit(true)
    found = {
        "Right model: items flagged": item_flags.mean(),
        "Right model: any item flagged": item_flags.any(),
        "Right model: any pair flagged": flags(irt.pair_fit, true)[1].any(),
        "Right model: persons flagged": persons["flagged"].mean(),
        "Right model: persons with p below 0.05": np.mean(persons["p_value"] < 0.05),
    }

    # One data set carries three faults, each on its own items or persons.
    faulty = repeating(right, 0.2, rng).assign(Q9=non_monotone(theta, rng))
    faulty.iloc[:100] = (rng.random((100, items)) < 0.5).astype(int)
    wrong = fit(faulty, "2PL")
    found["A non-monotone item flagged"], others = flags(irt.item_fit, wrong, "Q9")
    found["Other items flagged beside it"] = others.mean()
    found["A pair flagged where 20% repeat"] = flags(irt.pair_fit, wrong, "Q1", "Q2")[0]
    persons = irt.person_fit(wrong)[:100]
    found["Random responders (5% of persons) flagged"] = persons["flagged"].mean()
    found["Random responders with p below 0.05"] = np.mean(persons["p_value"] < 0.05)

    copied = fit(repeating(right, 0.95, rng), "2PL")
    found["A near copy (95% repeat) flagged"], others = flags(irt.pair_fit, copied, "Q1", "Q2")
    found["Any other pair flagged beside it"] = others.any()
    found["Other items flagged beside the copy"] = flags(irt.item_fit, copied, "Q1", "Q2")[1].mean()

    b[[0, 10]] = 0
    slopes = np.ones(items)
    slopes[[0, 10]] = 1.5, 0.6
    rasch = fit(bank(slopes).simulate(theta=theta, seed=rng), "Rasch")
    flagged = irt.item_fit(rasch, replicates=20).set_index("item")["flagged"]
    return found | {
        "A slope of 1.5 flagged under Rasch": flagged["Q1"],
        "A slope of 0.6 flagged under Rasch": flagged["Q11"],
        "Other items flagged beside them": flagged.drop(["Q1", "Q11"]).mean(),
    }


if __name__ == "__main__":
    runs = int(sys.argv[1]) if sys.argv[1:] else 100
    one_run(0, "complete")  # fills the compiler's cache before the workers start
    with workers() as pool:
        rates = {
            design: pd.DataFrame(pool.map(one_run, range(runs), [design] * runs)).mean()
            for design in DESIGNS
        }
    print(f"{runs} runs\n{pd.DataFrame(rates).to_string(float_format='{:.1%}'.format)}")

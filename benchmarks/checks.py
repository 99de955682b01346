"""False flags and power of the checks, at 2,000 x 20: python -m benchmarks.checks [RUNS]."""

import sys
import warnings

import numpy as np
import pandas as pd

import bayesirt as irt
from benchmarks.workers import workers

PERSONS, ITEMS = 2000, 20


def by_design(scores, missing):
    """Five booklets each hold three of five blocks of items, so that 40% is missing."""
    block, booklet = np.arange(ITEMS) // 4, np.arange(PERSONS)[:, None] % 5
    return scores.where((block - booklet) % 5 < 3) if missing else scores


def one_run(run, missing):
    warnings.simplefilter("ignore")
    rng = np.random.default_rng([run, missing])
    theta, b = rng.normal(size=PERSONS), rng.normal(size=ITEMS)

    def simulate(a):
        return irt.ItemBank([irt.Item(a=own, b=at) for own, at in zip(a, b, strict=True)]).simulate(
            theta=theta, seed=rng
        )

    def fit(scores, family):
        return irt.fit(
            by_design(scores, missing),
            family,
            seed=run,
            draws=300,
            mend=False,
            cores=1,
            progress=False,
        )

    right = simulate(rng.lognormal(0, 0.3, ITEMS))
    true = fit(right, "2PL")
    ranking = irt.compare({"2PL": true, "Rasch": fit(right, "Rasch")}).loc["Rasch"]
    found = {
        "Right model: any item flagged": irt.item_fit(true)["flagged"].any(),
        "Right model: any pair flagged": irt.pair_fit(true)["flagged"].any(),
        "Right model: share of persons flagged": irt.person_fit(true)["flagged"].mean(),
        "Right model: persons with p below 0.05": np.mean(irt.person_fit(true)["p_value"] < 0.05),
        "LOO prefers the true 2PL to Rasch by 2 SE": abs(ranking["elpd_diff"]) > 2 * ranking["dse"],
    }

    # One data set carries three faults, each on its own items or persons.
    faulty = right.copy()
    faulty["Q9"] = (
        rng.random(PERSONS) < irt.prob.icc(theta, 1.5) + 0.5 * irt.prob.icc(-theta, 4, 1)
    ).astype(int)
    faulty["Q2"] = np.where(rng.random(PERSONS) < 0.2, faulty["Q1"], faulty["Q2"])
    faulty.iloc[:100] = (rng.random((100, ITEMS)) < 0.5).astype(int)
    wrong = fit(faulty, "2PL")
    found["Non-monotone item flagged"] = irt.item_fit(wrong).set_index("item").loc["Q9", "flagged"]
    found["Pair flagged where 20% repeat"] = (
        irt.pair_fit(wrong).set_index(["item1", "item2"]).loc[("Q1", "Q2"), "flagged"]
    )
    persons = irt.person_fit(wrong)[:100]
    found["Random responders (5% of persons) flagged"] = persons["flagged"].mean()
    found["Random responders with p below 0.05"] = np.mean(persons["p_value"] < 0.05)

    b[[0, 10]] = 0
    slopes = np.ones(ITEMS)
    slopes[[0, 10]] = 1.5, 0.6
    flagged = irt.item_fit(fit(simulate(slopes), "Rasch"))["flagged"]
    return found | {
        "Slope of 1.5 flagged under Rasch": flagged[0],
        "Slope of 0.6 flagged under Rasch": flagged[10],
    }


if __name__ == "__main__":
    runs = int(sys.argv[1]) if sys.argv[1:] else 60
    one_run(0, False)  # fills the compiler's cache before the workers start
    with workers() as pool:
        designs = {"complete": False, "40% missing": True}
        rates = {
            name: pd.DataFrame(pool.map(one_run, range(runs), [gaps] * runs)).mean()
            for name, gaps in designs.items()
        }
    print(f"{runs} runs\n{pd.DataFrame(rates).to_string(float_format='{:.2%}'.format)}")

"""Power, false flags and bias of `dif`, with no named anchors: python -m benchmarks.dif [RUNS]."""

import sys
import warnings

import numpy as np
import pandas as pd

import bayesirt as irt
from benchmarks.designs import two_groups, two_pl_bank
from benchmarks.workers import workers

# Persons a group, how many of 20 items are harder by 0.6, and whether those are central ones.
CELLS = {
    "350, one central": (350, 1, True),
    "350, five central": (350, 5, True),
    "350, one of any kind": (350, 1, False),
    "1,000, two of any kind": (1000, 2, False),
}


def one_run(run, cell):
    warnings.simplefilter("ignore")
    (persons, count, central), rng = CELLS[cell], np.random.default_rng(run)
    bank = dict(two_pl_bank(20, rng))
    for label in list(bank)[: count * central]:
        bank[label] = irt.Item(a=rng.uniform(0.9, 1.6), b=rng.uniform(-1, 1))
    harder = {k: irt.Item(a=bank[k].a, b=bank[k].b + 0.6) for k in list(bank)[:count]}
    scores = two_groups(irt.ItemBank(bank), harder, persons, -0.5 if run % 2 else 0.5, rng)
    result = irt.dif(scores, "2PL", group="group", seed=run, draws=400)
    shifted, others = result.table[:count], result.table[count:]
    return {
        "found": shifted["flagged"].mean(),
        "called negligible": shifted["verdict"].eq("negligible").mean(),
        "mean b_diff": shifted["b_diff"].mean(),
        "its interval covers 0.6": shifted.eval("b_diff_lower < 0.6 < b_diff_upper").mean(),
        "others flagged": others["flagged"].mean(),
        "others negligible": others["verdict"].eq("negligible").mean(),
        "converged": result.fit.converged,
    }


if __name__ == "__main__":
    runs = int(sys.argv[1]) if sys.argv[1:] else 100
    one_run(0, next(iter(CELLS)))  # fills the compiler's cache before the workers start
    with workers() as pool:
        rates = {
            cell: pd.DataFrame(pool.map(one_run, range(runs), [cell] * runs)).mean()
            for cell in CELLS
        }
    print(f"{runs} runs\n{pd.DataFrame(rates).round(3).to_string()}")

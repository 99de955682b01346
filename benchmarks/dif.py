"""Power and false flags of `dif` with no named anchors: python -m benchmarks.dif [RUNS]."""

import sys
import warnings

import numpy as np
import pandas as pd

import bayesirt as irt
from benchmarks.workers import workers


def one_run(run):
    warnings.simplefilter("ignore")
    rng = np.random.default_rng(run)
    others = [irt.Item(a=rng.lognormal(0.2, 0.3), b=rng.normal()) for _ in range(18)]
    groups = [
        irt.ItemBank([irt.Item(a=1.3, b=shift)] * 2 + others, mu=mean)
        .simulate(1000, rng)
        .assign(group=name)
        for name, mean, shift in (("reference", 0, 0), ("second", -0.5 if run % 2 else 0.5, 0.6))
    ]
    result = irt.dif(
        pd.concat(groups, ignore_index=True), "2PL", group="group", seed=run, draws=400
    )
    flagged = result.table["flagged"]
    return {
        "first found": flagged[0],
        "second found": flagged[1],
        "others flagged": flagged[2:].mean(),
        "converged": result.fit.converged,
    }


if __name__ == "__main__":
    runs = int(sys.argv[1]) if sys.argv[1:] else 100
    one_run(0)  # fills the compiler's cache before the workers start
    with workers() as pool:
        rates = pd.DataFrame(pool.map(one_run, range(runs))).mean()
    print(f"{runs} runs\n{rates.to_string(float_format='{:.2%}'.format)}")

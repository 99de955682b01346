"""Coverage of intervals for ability, calibrated on 100 persons: python -m benchmarks.coverage."""

import warnings

import numpy as np
import pandas as pd

import bayesirt as irt
from benchmarks.workers import workers


def one_run(run):
    warnings.simplefilter("ignore")
    rng = np.random.default_rng(run)
    bank = irt.ItemBank(
        [irt.Item(a=rng.lognormal(0.25, 0.6), b=rng.normal(0, 2)) for _ in range(20)]
    )
    theta = rng.normal(size=(2, 100))
    fitted, new = (bank.simulate(theta=each, seed=rng) for each in theta)
    fit = irt.fit(fitted, "2PL", seed=run, draws=500, cores=1, progress=False)

    def covered(scores, truth):
        return np.mean((scores["lower"] < truth) & (truth < scores["upper"]))

    return {
        "fitted persons": covered(irt.score(fit), theta[0]),
        "new persons": covered(irt.score(fit, new), theta[1]),
        "fitted persons, ignoring item uncertainty": covered(
            irt.score(fit.bank(), fitted), theta[0]
        ),
    }


if __name__ == "__main__":
    one_run(0)  # fills the compiler's cache before the workers start
    with workers() as pool:
        print(
            pd.DataFrame(pool.map(one_run, range(200)))
            .agg(["mean", "sem"])
            .T.to_string(float_format="{:.1%}".format)
        )

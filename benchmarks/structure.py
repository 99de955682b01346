"""The flexible population and the checks of raters at fixed truths.

python -m benchmarks.structure [runs] [seed]
"""

import sys
import warnings

import numpy as np
import pandas as pd

import bayesirt as irt
from benchmarks.designs import rated_essays, skewed_ratings


def skewed(rng):
    scores, slopes = skewed_ratings(rng)
    for population in ("normal", "flexible"):
        fit = irt.fit(scores, "GRM", population=population, seed=int(rng.integers(2**31)))
        found = fit.summary().query("parameter == 'a'")
        yield (
            f"Skewed trait, {population} population",
            {
                "slope error": np.mean(abs(found["mean"] / slopes - 1)),
                "coverage": np.mean((found["lower"] < slopes) & (slopes < found["upper"])),
                "flagged": irt.model_fit(fit).scores_misfit,
                "converged": fit.converged,
            },
        )
    sound = irt.fit(irt.ItemBank(fit.bank()).simulate(2500, rng), "GRM", draws=300)
    yield "Normal trait", {"flagged": irt.model_fit(sound).scores_misfit}


def raters(rng):
    for careless in (None, "R3"):
        ratings, severity, _ = rated_essays(rng, careless=careless)
        fit = irt.fit(
            irt.read_responses(ratings, facets="rater"), "RSM", seed=int(rng.integers(2**31))
        )
        found = irt.facet_fit(fit).set_index("level")
        if careless:
            yield "A careless rater", {"flagged": found["flagged"][careless]}
            yield "The others beside that one", {"flagged": found["flagged"].drop(careless).mean()}
        else:
            covered = np.mean((found["lower"] < severity) & (severity < found["upper"]))
            yield (
                "Sound raters",
                {
                    "coverage": covered,
                    "flagged": found["flagged"].mean(),
                    "converged": fit.converged,
                },
            )


def main(runs=20, seed=1):
    rng = np.random.default_rng(seed)
    warnings.simplefilter("ignore")
    names, rows = zip(
        *(row for each in (skewed, raters) for _ in range(runs) for row in each(rng)), strict=True
    )
    table = pd.DataFrame(rows, names).astype(float).groupby(level=0, sort=False).mean()
    print(table.to_string(float_format="{:.1%}".format, na_rep=""))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))

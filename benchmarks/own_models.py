"""The fits that go through PyMC, as calls to time."""

import pandas as pd
import pymc as pm

import bayesirt as irt
import bayesirt.models.search  # imports are outside the clock
from benchmarks import inputs


def hand_written(data, seed):
    with pm.Model(coords={"item": data.items}) as model:
        a = pm.LogNormal("a", 0.25, 0.6, dims="item")
        b = pm.Normal("b", 0, 2, dims="item")
        irt.models.responses(data, "3PL", a=a, b=b, c=pm.Beta("c", 5, 17, dims="item"))
    return irt.fit(model, seed=seed)


def call_for(name, path, seed):
    """Read the data, and return what fits it."""
    if name == "LLTM":
        log, features = pd.read_csv(path), ["btype", "situ", "mode"]
        data = irt.read_long(log, response="r2", categories=sorted(set(log["r2"])))
        table = log.drop_duplicates("item")[["item", *features]]
        return lambda: irt.fit(data, "Rasch", item_table=table, explain=features, seed=seed)
    data = irt.read_responses(path, facets="rater") if name == "raters" else inputs.read(path)
    return {
        "3PL": lambda: hand_written(data, seed),
        "pm.sample": lambda: pm.sample(
            model=irt.models.three_pl(data), chains=4, cores=2, random_seed=seed, progressbar=False
        ),
        "RSM": lambda: irt.fit(data, "RSM", seed=seed),
        "raters": lambda: irt.fit(data, "RSM", seed=seed),
        "NRM": lambda: irt.fit(data, "NRM", seed=seed),
        "flexible": lambda: irt.fit(data, "2PL", population="flexible", seed=seed),
    }[name]

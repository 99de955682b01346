"""PyMC with nutpie, with one ability a person and the priors of the Stan references."""

import numpy as np
import pymc as pm
import pytensor.tensor as pt


def prepare(persons, blocks):
    def run(chains, draws, seed):
        with pm.Model() as model:
            theta = pm.Normal("theta", shape=persons)
            if fixed_slopes := all(block["family"] in ("Rasch", "PCM") for block in blocks):
                theta = theta * pm.LogNormal("sigma", 0.25, 0.6)
            for k, block in enumerate(blocks):
                family, size, steps, j, y = (
                    block[key] for key in ("family", "items", "steps", "item", "score")
                )
                ability = theta[block["person"]]
                a = pt.ones(size) if fixed_slopes else pm.LogNormal(f"a{k}", 0.25, 0.6, shape=size)
                if family == "GRM":
                    start = np.tile(np.linspace(-1, 1, steps), (size, 1))
                    b = pm.Normal(
                        f"b{k}",
                        0,
                        2,
                        shape=start.shape,
                        transform=pm.distributions.transforms.ordered,
                        initval=start,
                    )
                    edges = pt.concatenate(
                        [pt.full((size, 1), -50), b, pt.full((size, 1), 50)], axis=1
                    )
                    above = [pm.math.sigmoid(a[j] * (ability - edges[j, y + up])) for up in (0, 1)]
                    pm.Potential(f"y{k}", pt.log(above[0] - above[1]))
                elif family in ("PCM", "GPCM"):
                    b = pm.Normal(f"b{k}", 0, 2, shape=(size, steps))
                    totals = pt.concatenate([pt.zeros((size, 1)), pt.cumsum(b, axis=1)], axis=1)
                    pm.Categorical(
                        f"y{k}",
                        logit_p=a[j, None] * (ability[:, None] * np.arange(steps + 1) - totals[j]),
                        observed=y,
                    )
                else:
                    logits = a[j] * (ability - pm.Normal(f"b{k}", 0, 2, shape=size)[j])
                    if family == "2PL":
                        pm.Bernoulli(f"y{k}", logit_p=logits, observed=y)
                        continue
                    c = pm.Beta(f"c{k}", *block["c_prior"])[j]
                    d = pm.Beta(f"d{k}", 18, 2, shape=size)[j] if family == "4PL" else 1
                    pm.Bernoulli(f"y{k}", c + (d - c) * pm.math.sigmoid(logits), observed=y)
            names = [each.name for each in model.free_RVs[1:]]
            trace = pm.sample(
                draws,
                tune=min(draws, 400),
                chains=chains,
                cores=2,
                random_seed=seed,
                nuts_sampler="nutpie",
                progressbar=False,
            )
        values = np.concatenate(
            [trace.posterior[name].values.reshape(chains, draws, -1) for name in names], axis=2
        )
        return values, float(trace.sample_stats["n_steps"].mean())

    return run

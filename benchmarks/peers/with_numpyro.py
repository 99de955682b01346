"""NumPyro, with one ability a person and the priors of the Stan references."""

import os

import numpyro

AT_ONCE = int(os.environ.get("CHAINS_AT_ONCE", 4))
numpyro.set_host_device_count(AT_ONCE)

import jax  # noqa: E402
import jax.numpy as jnp  # noqa: E402
import numpy as np  # noqa: E402
import numpyro.distributions as dist  # noqa: E402
from numpyro.infer import MCMC, NUTS  # noqa: E402


def model(persons, blocks):
    fixed_slopes = all(block["family"] in ("Rasch", "PCM") for block in blocks)
    theta = numpyro.sample("theta", dist.Normal().expand([persons]))
    if fixed_slopes:
        theta = theta * numpyro.sample("sigma", dist.LogNormal(0.25, 0.6))
    for k, block in enumerate(blocks):
        family, size, steps, matrix = (block[key] for key in ("family", "items", "steps", "matrix"))
        ability, j = (
            (theta[block["person"]], block["item"])
            if matrix is None
            else (theta[:, None], slice(None))
        )
        a = (
            jnp.ones(size)
            if fixed_slopes
            else numpyro.sample(f"a{k}", dist.LogNormal(0.25, 0.6).expand([size]))
        )
        if family == "GRM":
            ordered = dist.ImproperUniform(dist.constraints.ordered_vector, (size,), (steps,))
            b = numpyro.sample(f"b{k}", ordered)
            numpyro.factor(f"b{k}_prior", dist.Normal(0, 2).log_prob(b).sum())
            response = dist.OrderedLogistic(a[j] * ability, (a[:, None] * b)[j])
        elif family in ("PCM", "GPCM"):
            b = numpyro.sample(f"b{k}", dist.Normal(0, 2).expand([size, steps]))
            totals = jnp.pad(jnp.cumsum(b, axis=1), ((0, 0), (1, 0)))
            response = dist.Categorical(
                logits=a[j][..., None] * (ability[..., None] * jnp.arange(steps + 1) - totals[j])
            )
        else:
            logits = a[j] * (ability - numpyro.sample(f"b{k}", dist.Normal(0, 2).expand([size]))[j])
            response = dist.Bernoulli(logits=logits)
            if family != "2PL":
                c = numpyro.sample(f"c{k}", dist.Beta(*block["c_prior"]))[j]
                d = (
                    numpyro.sample(f"d{k}", dist.Beta(18, 2).expand([size]))[j]
                    if family == "4PL"
                    else 1
                )
                response = dist.Bernoulli(c + (d - c) * jax.nn.sigmoid(logits))
        if matrix is None:
            numpyro.sample(f"y{k}", response, obs=block["score"])
        else:
            numpyro.sample(
                f"y{k}",
                response.mask(bool((matrix >= 0).all()) or matrix >= 0),
                obs=np.maximum(matrix, 0),
            )


def prepare(persons, blocks):
    def run(chains, draws, seed):
        # Capping the depth in a short warm-up spares it the first, wasteful trajectories.
        sampler = NUTS(
            lambda: model(persons, blocks), max_tree_depth=10 if draws == 1000 else (7, 10)
        )
        at_once, values, steps = min(chains, AT_ONCE), [], []
        mcmc = MCMC(
            sampler, num_warmup=draws, num_samples=draws, num_chains=at_once, progress_bar=False
        )
        for first in range(0, chains, at_once):
            mcmc.run(jax.random.key(seed + first), extra_fields=("num_steps", "~z.theta"))
            samples = mcmc.get_samples(group_by_chain=True).values()
            values.append(np.dstack([np.reshape(each, (at_once, draws, -1)) for each in samples]))
            steps.append(mcmc.get_extra_fields()["num_steps"].mean())
        return np.concatenate(values), float(np.mean(steps))

    return run

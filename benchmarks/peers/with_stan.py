"""CmdStan, with one ability a person and the priors of the Stan references."""

import logging
import shutil
import tempfile
from pathlib import Path

import cmdstanpy
import numpy as np

FAMILIES = {"2PL": 2, "3PL": 3, "4PL": 4, "GRM": 5, "GPCM": 6, "PCM": 7}


def prepare(persons, blocks):
    if len(blocks) > 1:
        raise ImportError("the Stan program takes one family at a time")
    logging.getLogger("cmdstanpy").disabled = True
    try:
        cmdstanpy.cmdstan_path()
    except ValueError as error:
        raise ImportError("CmdStan is not installed") from error
    program = Path(tempfile.gettempdir()) / "bayesirt_benchmark.stan"
    shutil.copy2(Path(__file__).with_name("irt.stan"), program)
    model = cmdstanpy.CmdStanModel(stan_file=program, stanc_options={"O1": True})
    (block,) = blocks
    order = np.argsort(block["item"], kind="stable")
    data = {
        "family": FAMILIES[block["family"]],
        "P": persons,
        "J": block["items"],
        "M": block["steps"],
        "N": len(order),
        "first": 1 + np.searchsorted(block["item"][order], np.arange(block["items"] + 1)),
        "person": 1 + block["person"][order],
        "y": block["score"][order],
        "c_alpha": block["c_prior"][0],
        "c_beta": block["c_prior"][1],
    }

    def run(chains, draws, seed):
        fit = model.sample(
            data,
            chains=chains,
            parallel_chains=2,
            iter_warmup=draws,
            iter_sampling=draws,
            seed=seed,
            show_progress=False,
        )
        kept = [not (name.startswith("theta") or name.endswith("__")) for name in fit.column_names]
        return fit.draws()[..., kept].swapaxes(0, 1), float(
            fit.method_variables()["n_leapfrog__"].mean()
        )

    return run

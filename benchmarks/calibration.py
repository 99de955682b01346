"""Simulation-based calibration of every family: python -m benchmarks.calibration [PLOT.png].

The same test is then run with the Jacobian left out, to show that it can fail.
"""

import sys
from functools import partial

import loky

import bayesirt as irt
from bayesirt.engine.density import Density
from bayesirt.inference import nuts, sampling
from bayesirt.prob.families import FAMILIES

MIXED = {"Q1": "2PL", "Q2": "3PL", "Q3": "4PL", "Q4": "GRM", "Q5": "GPCM"}
DESIGN = {"persons": 100, "items": 5, "replications": 200, "folder": None}


def leave_out_jacobian():
    nuts.Density = partial(Density, jacobian=0)
    sampling.MOST_MENDS = 0  # no amount of sampling would mend it


def show(study):
    by_family = study.summary().groupby("family", sort=False)
    table = by_family.agg(
        {
            "replications": "max",
            "unconverged": "max",
            "failed": "max",
            "coverage": "mean",
            "rank_p": "min",
        }
    )
    overall = min(table["rank_p"].min() * len(table), 1)
    print(
        f"{table.to_string(float_format='{:.3g}'.format)}\nOver all parameters, p = {overall:.2g}\n"
    )
    return overall > 0.05


if __name__ == "__main__":
    study = irt.simulation_study([*FAMILIES, MIXED], **DESIGN)
    passed = show(study)
    if sys.argv[1:]:
        irt.plot.calibration_ranks(study).savefig(sys.argv[1], dpi=80)
    with loky.ProcessPoolExecutor(initializer=leave_out_jacobian) as pool:
        caught = not show(irt.simulation_study(["2PL", "3PL"], **DESIGN, executor=pool))
    sys.exit(0 if passed and caught else 1)

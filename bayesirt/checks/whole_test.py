"""Check whether the model reproduces the test as a whole."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from bayesirt.arguments import checked
from bayesirt.checks.pair_sums import Pairs
from bayesirt.checks.replicates import Replicator
from bayesirt.errors import interval_ends
from bayesirt.inference.result import Fit


@dataclass(frozen=True, repr=False)
class ModelFit:
    """The result of `model_fit`.

    Attributes
    ----------
    scores : DataFrame
        For each sum score, how many persons have it: score, observed, predicted, lower, upper.
        The last three are NaN if the items were aimed at each person, as in an adaptive test.
    srmsr : float
        The root mean square gap between the items' observed and predicted correlations, which
        in such a test are those of residuals at plausible values.
    srmsr_predicted : float
        Its mean in the replicates, which is what chance alone gives.
    srmsr_p : float
        The share of replicates with a larger one.
    """

    scores: pd.DataFrame
    srmsr: float
    srmsr_predicted: float
    srmsr_p: float

    @property
    def srmsr_excess(self) -> float:
        """The part of `srmsr` beyond chance. Above 0.05 it is commonly taken as poor fit."""
        return float(np.sqrt(np.maximum(self.srmsr**2 - self.srmsr_predicted**2, 0)))

    def __repr__(self) -> str:
        return (
            f"SRMSR {self.srmsr:.3f}, where chance gives {self.srmsr_predicted:.3f} "
            "(predictive p = "
            f"{self.srmsr_p:.2f})\n{self.scores.round(1).to_string(index=False, max_rows=60)}"
        )


@checked
def model_fit(
    fit: Fit, *, prob: float = 0.9, replicates: int = 100, seed: int | None = 0
) -> ModelFit:
    """Check the distribution of sum scores, and the items' correlations taken together.

    Parameters
    ----------
    fit : Fit
    prob : float, default 0.9
    replicates : int, default 100
    seed : int, default 0

    Returns
    -------
    ModelFit
    """
    replicator = Replicator(fit, replicates, seed)
    data, pairs = fit.data, Pairs(fit.data, replicator.weight)
    held = replicator.held_points
    top = int(data.sum_by_person(data.categories[data.item] - 1).max())
    weight = replicator.weight * (data.answered > 0)
    counts, correlations = [], []
    for sets in ([data.score], replicator):
        for score in sets:
            counts.append(np.bincount(data.sum_by_person(score).astype(int), weight, top + 1))
            values = score if held is None else replicator.residuals(score, held.astype(float))
            correlations.append(pairs.correlations(values.astype(np.float32)).astype(np.float32))
    lower, upper = np.quantile(counts[1:], interval_ends(prob), axis=0)
    columns = {
        "observed": counts[0],
        "predicted": np.mean(counts[1:], axis=0),
        "lower": lower,
        "upper": upper,
    }
    scores = pd.DataFrame(columns).reset_index(names="score")
    if held is not None:
        scores[["predicted", "lower", "upper"]] = np.nan
    if not len(pairs.n):
        return ModelFit(scores, np.nan, np.nan, np.nan)
    predicted = sum(correlations[1:]) / replicates
    srmsr = np.array([np.sqrt(np.mean((each - predicted) ** 2)) for each in correlations])
    return ModelFit(
        scores, float(srmsr[0]), float(srmsr[1:].mean()), float(np.mean(srmsr[1:] >= srmsr[0]))
    )

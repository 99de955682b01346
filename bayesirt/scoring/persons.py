"""Estimates and plausible values of each person's ability."""

from typing import Any

import numpy as np
import pandas as pd
from scipy.special import ndtri

from bayesirt.arrays import Floats
from bayesirt.data.responses import Responses
from bayesirt.errors import InputError, interval_ends, whole_number
from bayesirt.quadrature.calibration import Calibration, Source, calibration_of
from bayesirt.quadrature.patterns import distinct_persons
from bayesirt.scoring.lattice import moments, on_lattice, quantiles
from bayesirt.scoring.peaks import peak_scores
from bayesirt.scoring.scales import Scale, reported

METHODS = ("EAP", "MAP", "ML", "WLE")
_EAP_DRAWS, _PEAK_DRAWS = 500, 40


def score(
    source: Source,
    data: Any = None,
    method: str = "EAP",
    *,
    prob: float = 0.9,
    scale: Scale | None = None,
    own_population: bool = False,
    id: str | None = None,
) -> pd.DataFrame:
    """Estimate each person's ability.

    Parameters
    ----------
    source : Fit or ItemBank
        With a Fit, the uncertainty of the items is part of ``se`` and of the interval.
    data : Responses, path, DataFrame or array, optional
        New persons, whose columns are matched to the items by label and scored as the fitted
        ones were. By default the fitted persons.
    method : {"EAP", "MAP", "ML", "WLE"}
        The posterior mean, the posterior mode, maximum likelihood, or Warm's weighted likelihood.
    prob : float, default 0.9
        The interval's mass. It is equal-tailed for EAP, and ``theta ± z se`` for the others.
    scale : (float, float), optional
        The mean and SD that the reference population is to have, such as ``(500, 100)``.
    own_population : bool, default False
        Take each person's prior from their group and covariates, not from the whole sample.
    id : str, optional
        The column of person IDs in `data`, if it is not plain which that is.

    Returns
    -------
    DataFrame
        A row a person, in the input's order: theta, se, lower, upper. With no responses, EAP and
        MAP give the population and ML and WLE give NaN. Where the likelihood has no finite peak,
        as for a perfect score, ML gives ±inf.
    """
    if str(method).upper() not in METHODS:
        raise InputError(f"Unknown method {method!r}. Choose from {', '.join(METHODS)}.")
    ends, whole = np.array(interval_ends(prob)), calibration_of(source)
    known, responses = whole if own_population else whole.pooled(), whole.responses(data, id)
    if method.upper() == "EAP":
        columns = posterior_summaries(known.thinned(_EAP_DRAWS), responses, ends)
    else:
        theta, se = _peaks(known, responses, method.upper())
        bounded = np.where(np.isinf(theta), 0, theta)[:, None] + se[:, None] * ndtri(ends)
        columns = np.column_stack([theta, se, bounded])
    table = pd.DataFrame(columns, responses.persons, ["theta", "se", "lower", "upper"])
    return reported(table, scale, whole.population)


def posterior_summaries(known: Calibration, data: Responses, levels: Floats) -> Floats:
    """Return each person's posterior mean, SD and quantiles, mixed over the draws."""
    of_person, batches = on_lattice(known, data)
    summaries = np.empty((of_person.max() + 1, 2 + len(levels)))
    for chosen, patterns, grid in batches:
        mass = known.likelihood(patterns, grid).posteriors()
        ends = [quantiles(mass, grid, levels)] if len(levels) else []
        summaries[chosen] = np.column_stack([*moments(mass, grid), *ends])
    return summaries[of_person]


def _peaks(known: Calibration, data: Responses, method: str) -> tuple[Floats, Floats]:
    """Estimate at the items' posterior mean, and add how the estimate varies over their draws."""
    members = known.population.membership(data.facts)
    of_person: Any = slice(None)
    if known.draws > 1:
        of_person, firsts = distinct_persons(data, members)
        data, members = data.take(firsts), members.take(firsts)

    def at(each: Calibration, draw: int) -> tuple[Floats, Floats]:
        return peak_scores(
            each.curves.draw(draw), data, method, each.population.draw(draw).of(members)
        )

    theta, se = at(known.averaged(), 0)
    if known.draws > 1:
        few, squares, count = known.thinned(_PEAK_DRAWS), np.zeros(len(data)), np.zeros(len(data))
        for draw in range(few.draws):
            with np.errstate(invalid="ignore"):
                change = at(few, draw)[0] - theta
            squares = squares + np.nan_to_num(change, posinf=0, neginf=0) ** 2
            count = count + np.isfinite(change)
        se = np.hypot(se, np.sqrt(squares / np.maximum(count, 1)))
    return theta[of_person], se[of_person]


def draw_abilities(known: Calibration, data: Responses, rng: np.random.Generator) -> Floats:
    """Draw each person's ability once for each draw of the items: shape (draws, persons)."""
    theta = np.empty((known.draws, len(data)))
    for _, patterns, grid in on_lattice(known, data)[1]:
        persons = np.flatnonzero(patterns.of_person >= 0)
        likelihood = known.likelihood(patterns, grid)
        for draw in range(known.draws):
            mass = likelihood.posteriors(range(draw, draw + 1))[patterns.of_person[persons]]
            theta[draw, persons] = quantiles(mass, grid, rng.random((len(persons), 1)))[:, 0]
    return theta


def plausible_values(
    source: Source,
    data: Any = None,
    n: int = 5,
    seed: int | None = None,
    *,
    scale: Scale | None = None,
    own_population: bool = False,
    id: str | None = None,
) -> pd.DataFrame:
    """Draw abilities from each person's posterior, for analyses that treat them as imputed.

    Parameters
    ----------
    source : Fit or ItemBank
    data : Responses, path, DataFrame or array, optional
    n : int, default 5
        How many sets. Each uses one draw of the item parameters for everyone.
    seed : int, optional
    scale, own_population, id
        As for `score`. Comparisons of groups are unbiased only with `own_population`.

    Returns
    -------
    DataFrame
        A row a person, with the columns pv1, pv2 and so on.
    """
    whole, rng = calibration_of(source), np.random.default_rng(seed)
    known, responses = whole if own_population else whole.pooled(), whole.responses(data, id)
    draws = rng.choice(known.draws, whole_number("n", n), replace=n > known.draws)
    theta = draw_abilities(known.pick(draws), responses, rng)
    table = pd.DataFrame(theta.T, responses.persons, [f"pv{number + 1}" for number in range(n)])
    return reported(table, scale, whole.population)

"""The likelihood of each person's responses, with ability integrated out."""

import pandas as pd

from bayesirt.arguments import checked
from bayesirt.data.kinds import Data
from bayesirt.data.sources import calibration_of, responses_for
from bayesirt.engine.grids import choose_grid, likelihood_of
from bayesirt.engine.patterns import compress
from bayesirt.prob.bank import ItemBank


@checked
def marginal_loglik(bank: ItemBank, data: Data) -> pd.Series:
    """Compute each person's marginal log-likelihood.

    Parameters
    ----------
    bank : ItemBank
        Where it has groups or covariates, the data must have those columns.
    data : Responses, path, DataFrame or array

    Returns
    -------
    Series
        A value a person, accurate to about 1e-7, and 0 for a person with no responses.
    """
    known = calibration_of(bank.bank() if hasattr(bank, "bank") else bank)
    responses, population = responses_for(known, bank, data), known.population
    patterns = compress(responses, population.membership(responses.facts), len(population.groups))
    grid = choose_grid(patterns, known.curves, population, 1e-7)
    values = likelihood_of(known, patterns, grid).at(0) * (patterns.answered > 0)
    return pd.Series(values[patterns.of_person], responses.persons, name="loglik")

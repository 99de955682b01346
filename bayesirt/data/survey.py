"""How the persons were sampled: their weights, clusters and strata."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.special import ndtri, stdtrit

from bayesirt.arrays import Floats, Ints
from bayesirt.data.responses import Responses
from bayesirt.errors import InputError, listing, option
from bayesirt.prob.population import fact, level_name, numeric_fact

LEAST_CLUSTERS = 4  # in each group


class Design(NamedTuple):
    """Each person's sampling unit, a cluster or else the person, and each unit's stratum."""

    unit: Ints
    stratum: Ints

    def inflation(self, group: Ints, weights: Floats) -> Floats:
        """Return what each unit's square counts for in a variance between units.

        A unit has pulled its stratum's and its group's mean toward itself, so its square is too
        small. And where a group has few units, or a few that outweigh the rest, that variance is
        itself uncertain, which widens a normal's 90% interval to that of Student's t.
        """
        totals = sparse.csr_array((weights + 1e-12, (self.unit, group)))
        shares = totals.multiply(1 / totals.sum(axis=0)).tocsr()
        per_stratum = np.bincount(self.stratum)[self.stratum]
        centred = np.where(per_stratum > 1, 1 / per_stratum, 0)  # a lone unit is not
        squares: Any = shares.power(2)
        freedom = squares.sum(axis=0) * ((1 - centred) @ squares) / shares.power(4).sum(axis=0)
        widening = (stdtrit(np.maximum(freedom, 2), 0.95) / ndtri(0.95)) ** 2
        within = totals.multiply(1 / totals.sum(axis=1)[:, None])
        leverage = np.maximum(centred, within.multiply(shares).sum(axis=1))
        return np.asarray(within @ widening / (1 - np.minimum(leverage, 0.5)))


def _as_fact(given: Any, name: str, data: Responses) -> tuple[pd.DataFrame, str]:
    """Return a table and the column of it that an option names or gives."""
    if isinstance(given, str):
        return data.facts, given
    if isinstance(given, pd.Series):
        given = given.reindex(_labels_meant(given.index, name, data))
    if np.shape(given) != (len(data),):
        raise InputError(
            f"{option(name)} must name a column, or hold a value for all {len(data)} persons.", name
        )
    return pd.DataFrame({name: np.asarray(given)}, data.persons), name


def _labels_meant(index: pd.Index, name: str, data: Responses) -> pd.Index:
    """Return the persons as a Series labels them: by their IDs, or by their rows in the table."""
    persons, rows = data.persons, data.row_labels
    if not index.is_unique:
        raise InputError(
            f"{option(name)} has a label twice. Give a column's name, or an array.", name
        )
    by_id = persons.isin(index).all()
    if rows is None or not rows.isin(index).all() or (by_id and index.name == persons.name):
        if not by_id:
            raise InputError(
                f"{option(name)} is matched by its index, which lacks the persons "
                f"{listing(persons[~persons.isin(index)], 5)}. To go by position, give an array.",
                name,
            )
        return persons
    if by_id and not (
        index.equals(rows) or rows.equals(persons) or isinstance(index, pd.RangeIndex)
    ):
        raise InputError(
            f"The index of {option(name)} could be IDs or row numbers. Name it {persons.name}, "
            "or give a column's name.",
            name,
        )
    return rows


def sampling_weights(weights: Any, data: Responses) -> Floats | None:
    """Return weights that sum to Kish's effective sample size, or None if all are equal."""
    if weights is None:
        return None
    values = numeric_fact(*_as_fact(weights, "weights", data))
    if values.min() < 0 or not values.any():
        at = int(values.argmin())
        raise InputError(
            "Weights must be 0 or more, and not all 0, "
            f"but person {data.persons[at]} has {values[at]:g}.",
            "weights",
        )
    values = values / values.max()
    return None if values.min() == 1 else values * (values.sum() / (values @ values))


def sampling_design(
    clusters: Any, strata: Any, data: Responses, group: Ints, *, weighted: bool
) -> Design | None:
    """Return the design, or None for a simple random sample. Clusters are read within strata."""
    if clusters is None and strata is None and not weighted:
        return None

    def positions(given: Any, name: str) -> Ints:
        codes, levels = pd.factorize(fact(*_as_fact(given, name, data)))
        return np.asarray(pd.factorize(levels.map(level_name))[0][codes], np.int64)

    stratum = np.zeros(len(data), np.int64) if strata is None else positions(strata, "strata")
    within = np.arange(len(data)) if clusters is None else positions(clusters, "clusters")
    units, unit = np.unique(stratum * len(data) + within, return_inverse=True)
    if clusters is not None:
        counts = np.bincount(np.unique(group.astype(np.int64) * len(units) + unit) // len(units))
        if counts.min() < LEAST_CLUSTERS:
            raise InputError(
                f"{'A group has' if len(counts) > 1 else 'The data have'} only {counts.min()} "
                f"clusters, and it takes {LEAST_CLUSTERS} to measure sampling error. If they are "
                f"all that you study, leave out {option('clusters')}.",
                "clusters",
            )
    return Design(unit, units // len(data))

"""How the persons were sampled: their weights, clusters and strata."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from bayesirt.arrays import Floats, Ints
from bayesirt.data.responses import Responses
from bayesirt.errors import InputError, listing
from bayesirt.prob.population import fact, level_name, numeric_fact

LEAST_FREEDOM = 4  # clusters less strata


class Design(NamedTuple):
    """Each person's sampling unit, a cluster or else the person, and each unit's stratum."""

    unit: Ints
    stratum: Ints

    @property
    def freedom(self) -> int:
        """The degrees of freedom of a variance between units. A lone unit is not centred."""
        return len(self.stratum) - int(np.sum(np.bincount(self.stratum) > 1))


def _as_fact(given: Any, option: str, data: Responses) -> tuple[pd.DataFrame, str]:
    """Return a table and the column of it that an option names or gives."""
    if isinstance(given, str):
        return data.facts, given
    if isinstance(given, pd.Series):
        given = given.reindex(_labels_meant(given.index, option, data))
    if np.shape(given) != (len(data),):
        raise InputError(
            f"{option} must name a column, or hold a value for all {len(data)} persons."
        )
    return pd.DataFrame({option: np.asarray(given)}, data.persons), option


def _labels_meant(index: pd.Index, option: str, data: Responses) -> pd.Index:
    """Return the persons as a Series labels them: by their IDs, or by their rows in the table."""
    persons, rows = data.persons, data.row_labels
    if not index.is_unique:
        raise InputError(f"{option} has a label twice. Give a column's name, or an array.")
    by_id = persons.isin(index).all()
    if rows is None or not rows.isin(index).all() or (by_id and index.name == persons.name):
        if not by_id:
            raise InputError(
                f"{option} is matched by its index, which lacks the persons "
                f"{listing(persons[~persons.isin(index)], 5)}. To go by position, give an array."
            )
        return persons
    if by_id and not (
        index.equals(rows) or rows.equals(persons) or isinstance(index, pd.RangeIndex)
    ):
        raise InputError(
            f"The index of {option} could be IDs or row numbers. Name it {persons.name}, "
            "or give a column's name."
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
            f"but person {data.persons[at]} has {values[at]:g}."
        )
    values = values / values.max()
    return None if values.min() == 1 else values * (values.sum() / (values @ values))


def sampling_design(
    clusters: Any, strata: Any, data: Responses, *, weighted: bool
) -> Design | None:
    """Return the design, or None for a simple random sample. Clusters are read within strata."""
    if clusters is None and strata is None and not weighted:
        return None

    def positions(given: Any, option: str) -> Ints:
        codes, levels = pd.factorize(fact(*_as_fact(given, option, data)))
        return np.asarray(pd.factorize(levels.map(level_name))[0][codes], np.int64)

    stratum = np.zeros(len(data), np.int64) if strata is None else positions(strata, "strata")
    within = np.arange(len(data)) if clusters is None else positions(clusters, "clusters")
    units, unit = np.unique(stratum * len(data) + within, return_inverse=True)
    design = Design(unit, units // len(data))
    if design.freedom < LEAST_FREEDOM:
        kind = "persons" if clusters is None else "clusters"
        raise InputError(
            f"{len(units)} {kind} are too few to measure sampling error: it takes {LEAST_FREEDOM} "
            "more than there are strata. If they are all that you study, make them the group=."
        )
    return design

"""The joint prior of a parameter table: how its rows are tied, its draws and its density."""

from collections.abc import Iterable
from itertools import groupby
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from bayesirt.arrays import Floats
from bayesirt.errors import InputError
from bayesirt.priors.prior import Prior
from bayesirt.prob.families import Role
from bayesirt.prob.formulas import GRADED
from bayesirt.spec.constants import D_ASYMPTOTE, FIRST_B, A, C
from bayesirt.spec.parameters import ParameterTable
from bayesirt.spec.rows import Modelled, Parameter
from bayesirt.spec.takers import from_stated, to_stated

# By `LogDensity.link`: the link and its inverse.
_LINKS = [(np.positive, np.positive), (np.log, np.exp), (special.logit, special.expit)]


class Tied(NamedTuple):
    """Free rows that are drawn together, with the bounds of each."""

    rows: tuple[int, ...]
    bounds: tuple[tuple[float, float], ...]
    constraint: Literal["increasing", "zero sum"] | None = None
    exchangeable: bool = False


def tied_rows(table: ParameterTable) -> list[Tied]:
    """Split the free rows into independent sets. A row comes after those that its prior uses."""
    rows = table.rows

    def has_prior(at: int) -> bool:
        return isinstance(rows[at].prior, Prior)

    def together(
        members: Iterable[int], constraint: Literal["increasing", "zero sum"] | None
    ) -> list[Tied]:
        bounds = {at: rows[at].log_density[:2] for at in members if has_prior(at)}
        if constraint is None or len(bounds) < 2:
            return [Tied((at,), (own,)) for at, own in bounds.items()]
        alike = len({(rows[at].prior, rows[at].centre) for at in bounds}) == 1
        return [Tied(tuple(bounds), tuple(bounds.values()), constraint, alike)]

    tied = []
    for _, run in groupby(range(table.first[-1], len(rows)), lambda at: rows[at].name):
        alike = list(run)
        summed = getattr(rows[alike[0]].prior, "distribution", "") == "ZeroSumNormal"
        tied += together(alike, "zero sum" if summed or rows[alike[0]].step else None)
    for first, stop, kind in zip(table.first, table.first[1:], table.kinds, strict=False):
        c, d, b = first + C, first + D_ASYMPTOTE, first + FIRST_B
        (c_low, c_high), (d_low, d_high) = rows[c].log_density[:2], rows[d].log_density[:2]
        bounds = {c: (c_low, min(c_high, d_high)), d: (max(c_low, d_low), d_high)}
        if has_prior(c) and has_prior(d) and d_low < c_high:
            tied.append(Tied((c, d), (bounds[c], bounds[d]), "increasing"))
        else:
            tied += [Tied((at,), (own,)) for at, own in bounds.items() if has_prior(at)]
        tied += together(range(first + A, first + A + 1), None)
        if Role.OFFSET in kind.roles:
            tied += together(range(b, b + 1), None) + together(range(b + 1, stop), "zero sum")
        else:
            falling = rows[first + A].mirrored and not rows[b].relative
            steps = range(b, stop)[:: -1 if falling else 1]
            tied += together(steps, "increasing" if kind.formula == GRADED else None)
    return tied


def cut_quantiles(prior: Prior, bounds: tuple[float, float], levels: ArrayLike) -> Floats:
    """Return quantiles of a prior that is cut to `bounds`."""
    low, high = (0, 1) if bounds == prior.log_density[:2] else prior.scipy.cdf(bounds)
    return np.asarray(prior.scipy.ppf(low + (high - low) * np.asarray(levels)))


def _pooled(row: Parameter, values: Floats) -> tuple[Floats, Floats]:
    """Return the location and scale, after the link, that other rows give this row's prior."""
    scale = values[:, row.spread] if row.spread >= 0 else np.array(row.log_density.scale)
    return _LINKS[row.log_density.link][0](values[:, row.centre]), scale


def require_priors(table: ParameterTable, rows: Iterable[int] | None = None) -> None:
    """Refuse a table, or some of its rows, whose prior only its PyMC model knows."""
    for row in table.free_rows if rows is None else (table.rows[at] for at in rows):
        if isinstance(row.prior, Modelled):
            raise InputError(
                f"The prior of {row.label} is stated in a PyMC model, so ask that: "
                "pm.sample_prior_predictive draws from it, and pm.compute_log_prior evaluates it."
            )


def draw_prior(table: ParameterTable, size: int, rng: np.random.Generator) -> Floats:
    """Draw a value for each row, with shape (size, rows)."""
    return table.with_shared(from_stated(table, draw_stated(table, size, rng)))


def draw_stated(table: ParameterTable, size: int, rng: np.random.Generator) -> Floats:
    """Draw the quantity that each row's prior is stated on."""
    require_priors(table)
    values = table.complete(np.zeros((size, len(table.free))))

    def draw(at: int, bounds: tuple[float, float], which: np.ndarray) -> Floats:
        row = table.rows[at]
        if row.centre < 0:
            return cut_quantiles(row.distribution, bounds, rng.random(len(which)))
        location, scale = _pooled(row, values[which])
        z = (
            rng.standard_t(row.log_density.nu, len(which))
            if row.log_density.nu
            else rng.normal(size=len(which))
        )
        return np.asarray(_LINKS[row.log_density.link][1](location + scale * z))

    for tied in tied_rows(table):
        pending = np.arange(size)
        for _ in range(20_000):
            drawn = np.column_stack(
                [draw(*each, pending) for each in zip(tied.rows, tied.bounds, strict=True)]
            )
            if tied.constraint == "zero sum":
                drawn -= drawn.mean(axis=1, keepdims=True)
            elif tied.exchangeable:
                drawn.sort(axis=1)
            values[np.ix_(pending, tied.rows)] = drawn
            lower, upper = np.transpose(tied.bounds)
            sound = np.all((lower <= drawn) & (drawn <= upper), axis=1)
            if tied.constraint == "increasing":
                sound &= np.all(np.diff(drawn) > 0, axis=1)
            if not len(pending := pending[~sound]):
                break
        else:
            raise InputError(
                f"The priors around {table.rows[tied.rows[0]].label} are almost never in order."
            )
    return values


def log_prior(table: ParameterTable, values: Floats) -> Floats:
    """Return each free row's log prior as it is stated, up to a constant: (draws, free rows)."""
    require_priors(table)
    values = to_stated(table, values)
    terms = np.empty((len(values), len(table.free)))
    for column, (at, row) in enumerate(zip(table.free, table.free_rows, strict=True)):
        x, kernel = values[:, at], row.log_density
        if row.centre < 0:
            terms[:, column] = row.distribution.scipy.logpdf(x)
        else:
            location, scale = _pooled(row, values)
            z = (_LINKS[kernel.link][0](x) - location) / scale
            bell = -(kernel.nu + 1) / 2 * np.log1p(z**2 / kernel.nu) if kernel.nu else -(z**2) / 2
            change = special.xlogy(kernel.log_x, x) + special.xlog1py(kernel.log_1mx, -x)
            terms[:, column] = change + bell - np.log(scale)
    return terms

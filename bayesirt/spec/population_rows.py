"""The population of a model: its groups and covariates, and their parameters."""

import re
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import replace
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from bayesirt.arrays import Floats
from bayesirt.codes import label_of
from bayesirt.data.options import as_list
from bayesirt.errors import InputError, listing, option, positive_number, refused
from bayesirt.priors.defaults import RoughScale, flat_population_prior, population_prior
from bayesirt.priors.prior import Prior
from bayesirt.prob.forms import TERMS
from bayesirt.prob.item import Item, curves_of
from bayesirt.prob.population import Population, Term, fact, level_name
from bayesirt.spec.item_rows import in_range
from bayesirt.spec.rows import Parameter
from bayesirt.spec.specification import Specification

MOST_LEVELS = 500
_DATE = re.compile(
    r"\d{1,4}([-/. ])(\d\d?|[^\W\d]{3,9})\1\d{1,4}\b"  # 2024-03-01, 1/3/24, 1 March 2024
    r"|\d{4}-\d\d-\d\d|\d\d?:\d\d|[^\W\d]{3,9} \d\d?, \d{4}"  # ..T09:30, 9:30, March 1, 2024
)


def _levels(facts: pd.DataFrame, column: str) -> list[Hashable]:
    found = pd.Index(fact(facts, column).unique())
    try:
        found = found.sort_values()
    except TypeError:
        found = found.map(level_name).sort_values()
    levels = [int(v) if isinstance(v, float) and v.is_integer() else v for v in found.tolist()]
    levels = [v if isinstance(v, int | float) else level_name(v) for v in levels]
    levels = list({level_name(level): level for level in levels}.values())
    if not 2 <= len(levels) <= MOST_LEVELS:
        raise InputError(
            f"Column {column} must have 2 to {MOST_LEVELS} different values, "
            f"but has {len(levels):,}."
        )
    return levels


def population_layout(
    spec: Specification, facts: pd.DataFrame, weights: Floats | None
) -> Population:
    """Find the groups and the terms of the regression in the facts about persons."""
    layout = Population.normal()
    if spec.group is not None:
        levels = _levels(facts, spec.group)
        names = [level_name(level) for level in levels]
        reference = names[0] if spec.reference is None else level_name(spec.reference)
        if reference not in names:
            raise InputError(
                f"The reference {reference} is not among the groups {listing(names)}.", "reference"
            )
        levels.insert(0, levels.pop(names.index(reference)))
        layout = replace(layout, column=spec.group, groups=tuple(levels))
    elif spec.reference is not None:
        raise refused("reference", f"needs {option('group')}.")
    layout = replace(layout, terms=terms_of(facts, spec.covariates))
    if spec.population == "flexible":
        if layout.terms:
            raise refused(
                "population",
                f"must be normal beside {option('covariates')}. Use {option('group')}.",
            )
        layout = replace(layout, shape=np.zeros(TERMS))
    return centred(layout, facts, weights) if layout.structured else layout


def terms_of(facts: pd.DataFrame, columns: str | Sequence[str] | None) -> tuple[Term, ...]:
    """Return a term for each numeric column, and for each level but the first of the others."""
    terms = []
    for column in [] if columns is None else as_list(columns):
        if fact(facts, column).dtype.kind in "biuf":
            terms.append(Term(column, 0, 1))
        else:
            _require_no_dates(fact(facts, column))
            named = tuple(map(level_name, _levels(facts, column)))
            terms += [Term(column, 0, 1, level, named) for level in named[1:]]
    return tuple(terms)


def _require_no_dates(values: pd.Series) -> None:
    """Refuse to give each date its own coefficient, unless a Categorical asks for that."""
    if isinstance(values.dtype, pd.CategoricalDtype):
        return
    cells = [label_of(cell) for cell in values.drop_duplicates()[:MOST_LEVELS]]
    if len(cells) > 2 and (values.dtype.kind in "mM" or all(map(_DATE.match, cells))):
        raise InputError(
            f"The covariate {values.name} holds dates or times, such as {cells[0]}. Give it as a "
            "number, such as an age or days since the start. For a term for each value, make it "
            "a Categorical, or give the values names.",
            "covariates",
        )


def centred(layout: Population, facts: pd.DataFrame, weights: Floats | None) -> Population:
    """Centre the terms, so that a group's mean is that of its average person."""
    members, groups = layout.membership(facts), len(layout.groups)
    share = np.ones(len(facts)) if weights is None else weights
    share = share / share.sum()
    centres = share @ members.covariates
    apart = members.covariates - centres
    crossed = np.reshape(
        [np.bincount(members.group, share * x, groups) for x in apart.T], (-1, groups)
    )
    sizes = np.diag(np.bincount(members.group, share, groups))
    moments = np.block([[sizes, crossed.T], [crossed, apart.T * share @ apart]])
    spreads = np.sqrt(moments.diagonal())
    correlations = moments / np.maximum(np.outer(spreads, spreads), 1e-300)

    def rank(size: int) -> int:
        return int(np.linalg.matrix_rank(correlations[:size, :size], tol=1e-10))

    terms = []
    for at, (term, centre) in enumerate(zip(layout.terms, centres, strict=True), start=groups):
        if spreads[at] <= 1e-12 * abs(centre) or rank(at + 1) == rank(at):
            raise InputError(
                f"The term {term.name} is constant, or follows from the groups and the "
                "terms before it. Leave it out."
            )
        terms.append(term._replace(centre=float(centre), spread=float(spreads[at])))
    return replace(layout, terms=tuple(terms), moments=moments)


def population_rows(
    layout: Population,
    slopes: list[Parameter],
    spec: Specification,
    stated: Mapping[str, Any],
    *,
    rough: RoughScale,
    anchored: bool,
) -> list[Parameter]:
    """Return the rows for each group's mean, each group's SD, the coefficients and the shape."""
    flat = spec.priors == "flat"

    def row(name: str, level: str, default: Prior | float) -> Parameter:
        return in_range(Parameter(name, stated.get(name, default), level=level))

    def usual(name: str) -> Prior:
        return flat_population_prior(name, rough) if flat else population_prior(name, rough)

    names = [level_name(group) for group in layout.groups] if layout.column else [""]
    sigma = _sigma(spec.sigma, stated.get("sigma"), slopes, anchored, usual("sigma"))
    rows = [
        row("mean", names[0], usual("mean")) if anchored else Parameter("mean", 0.0, level=names[0])
    ]
    rows += [row("mean", name, usual("mean")) for name in names[1:]]
    rows.append(in_range(Parameter("sigma", sigma)))
    rows += [
        row("sd", name, usual("sigma" if isinstance(sigma, Prior) else "sd")) for name in names[1:]
    ]
    for term in layout.terms:
        per_sd = Prior("Flat") if flat else Prior("Normal", mu=0, sigma=rough.unit / term.spread)
        rows.append(row("coefficient", term.name, per_sd))
    # Even under flat priors, since nothing else keeps the form smooth.
    rows += [row("shape", str(k + 1), Prior("Normal")) for k in range(layout.shape_terms)]
    return rows


def rough_scale(
    spec: Specification, anchors: Mapping[str, Item], fixed_slopes: list[float], sigma: Any
) -> RoughScale:
    """Tell about where ability will lie, from whatever sets the scale."""
    if anchors:
        return RoughScale(*curves_of(list(anchors.values())).rough_scale())
    for given in (spec.sigma, sigma):
        if isinstance(given, Real) and 0 < float(given) < np.inf:
            return RoughScale(0, float(given))
    return RoughScale(0, 1 / float(np.median(fixed_slopes)) if fixed_slopes else 1)


def _sigma(given: Any, stated: Any, slopes: list[Parameter], anchored: bool, usual: Prior) -> Any:
    """Return the prior or the value of the reference population's SD."""
    fixed = [row.item for row in slopes if not row.free]
    if given not in (None, "free"):
        if stated is not None:
            raise InputError("sigma is given both as an argument and among the priors. Keep one.")
        return positive_number("sigma", given)
    if stated is not None and not isinstance(stated, Prior):
        return stated
    wanted = given == "free" or stated is not None
    if wanted and not fixed:
        raise InputError(
            "sigma cannot be estimated when every slope is: both stretch the same scale. "
            "Fix a slope, or leave sigma at 1."
        )
    if wanted or anchored or len(fixed) == len(slopes):
        return stated or usual
    if fixed:
        raise InputError(
            f"The slopes of {listing(fixed, 5)} are fixed and others are free. Say "
            f"{option('sigma', 1)} to fix the SD of ability as well, or {option('sigma', 'free')} "
            "to let those slopes set the unit.",
            "sigma",
        )
    return 1.0

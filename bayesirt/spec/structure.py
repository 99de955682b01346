"""The rows of what items have in common: step offsets, raters, and the effects of features."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from bayesirt.data.facets import Facets
from bayesirt.data.item_table import read_item_rows
from bayesirt.data.options import as_list, select_some
from bayesirt.data.responses import Responses
from bayesirt.errors import InputError, listing, option, refused
from bayesirt.priors.defaults import RoughScale, flat_prior
from bayesirt.priors.prior import Prior
from bayesirt.prob.families import DECLARED, DIFFICULTY, OFFSETS, SHARED_OFFSETS, Family
from bayesirt.prob.population import Population
from bayesirt.spec.anchors import with_categories
from bayesirt.spec.item_rows import in_range
from bayesirt.spec.parameters import Features
from bayesirt.spec.population_rows import centred, terms_of
from bayesirt.spec.rows import Modelled, Parameter
from bayesirt.spec.specification import Specification

_RARE_TOP = 0.2  # with no more in an item's top category, the next may be unused by chance


def on_one_scale(data: Responses, families: Mapping[str, Family]) -> Responses:
    """Give the items that share their offsets one number of categories."""
    sharing = [item for item in data.items if SHARED_OFFSETS in families[item].declared]
    most = max((data.codings[item].categories for item in sharing), default=0)
    codings, counts = dict(data.codings), dict(zip(data.items, data.counts, strict=True))
    for item in sharing:
        own, coding = counts[item], codings[item]
        if len(own) < most and (coding.declared or own[-1] > max(_RARE_TOP * own.sum(), 5)):
            raise InputError(
                f"The {families[item].name} gives its items one set of steps, but {item} has "
                f"{len(own)} categories and others have {most}. If nobody chose the rest, say "
                f"{option('categories', most)}. Otherwise give it another family, such as PCM.",
                "family",
            )
        codings[item] = with_categories(item, coding, most)
    return data.with_items(codings)


def with_shared_offsets(rows: list[Parameter], families: Mapping[str, Family]) -> list[Parameter]:
    """Move the free offsets of rating-scale items into rows of their own, at the end."""
    rows, shared = list(rows), dict[int, Parameter]()
    for at, row in enumerate(rows):
        if (
            row.free
            and row.item
            and row.declared == OFFSETS
            and SHARED_OFFSETS in families[row.item].declared
        ):
            if shared.setdefault(row.step, row._replace(item="")).prior != row.prior:
                raise refused("priors", "must give rating-scale items one prior on their offsets.")
            rows[at] = row._replace(prior=0.0, same_as=len(rows) + row.step - 1)
    return [*rows, *shared.values()]


def severity_rows(
    facets: Facets, stated: Mapping[str, Any], rough: RoughScale, *, flat: bool
) -> list[Parameter]:
    """Return a row for each level of each facet. A facet's severities sum to zero."""
    rows = []
    for name in facets.names:
        if name in (*(name for name, _ in DECLARED), "mean", "sigma", "sd", "item", "person"):
            raise InputError(f"A facet cannot be called {name}. Rename its column.", "facets")
        usual = Prior("ZeroSumNormal", sigma=1.5 * rough.unit)
        prior = stated.get(name, flat_prior(OFFSETS, rough=rough) if flat else usual)
        if (
            not isinstance(prior, Modelled)
            and getattr(prior, "distribution", "") != usual.distribution
        ):
            raise refused("priors", f"must give {name}, which sums to zero, a ZeroSumNormal.")
        levels = facets.levels(name)
        rows += [Parameter(name, prior if levels[1:] else 0.0, level=level) for level in levels]
    return rows


def explained(
    rows: list[Parameter], spec: Specification, stated: Mapping[str, Any], rough: RoughScale
) -> tuple[list[Parameter], Features]:
    """Let the difficulties that have no prior of the user's follow from the items' features."""
    open_rows = [
        at for at, row in enumerate(rows)
        if row.name == "b" and row.free and row.item not in stated.get("b", ())
    ]  # fmt: skip
    if stepped := [rows[at].item for at in open_rows if rows[at].step == 1] or not open_rows:
        having = f"{listing(stepped, 4)} have one a step" if open_rows else "none is free"  # type: ignore[arg-type]
        raise refused(
            "explain", f"needs one b for each item, but {having}. Use RSM or GPCM2 for ratings."
        )
    features = _features([rows[at].item for at in open_rows], spec)
    residual, flat, rows = spec.residual is not False, spec.priors == "flat", list(rows)
    formula = "Normal(features @ effect, residual_sd)" if residual else "features @ effect"
    for at in open_rows:
        rows[at] = rows[at]._replace(prior=Modelled(formula, residual), relative=False)
    level = (
        flat_prior(DIFFICULTY, rough=rough)
        if flat
        else Prior("Normal", mu=rough.origin, sigma=3 * rough.unit)
    )
    rows.append(Parameter("effect", level, level="intercept"))
    for term in features.terms:
        usual = Prior("Flat") if flat else Prior("Normal", sigma=2 * rough.unit / term.spread)
        rows.append(in_range(Parameter("effect", stated.get("effect", usual), level=term.name)))
    if residual:
        usual = Prior("HalfNormal", sigma=rough.unit)
        rows.append(in_range(Parameter("residual_sd", stated.get("residual_sd", usual))))
    return rows, features


def _features(items: list[str], spec: Specification) -> Features:
    if spec.item_table is None:
        raise refused("explain", f"names columns of {option('item_table')}, so give that too.")
    table = read_item_rows(spec.item_table).set_index("item")
    columns = select_some(as_list(spec.explain), list(table.columns), "explain")
    table = table.loc[items, columns]
    for row, column in np.argwhere((table.isna() | (table == "")).to_numpy())[:1]:
        raise InputError(f"Item {items[row]} has no {columns[column]}. Fill it in.", "item_table")
    layout = replace(Population.normal(), terms=terms_of(table, columns))
    plain = np.isin(layout.membership(table).covariates, (0, 1)).all(axis=0)
    # Only quantities are centred, so the intercept is the item that has none of the other features.
    terms = tuple(
        term._replace(centre=0, spread=1) if either_or else term
        for term, either_or in zip(centred(layout, table, None).terms, plain, strict=True)
    )
    return Features(terms, dict(zip(items, Features(terms, {}).of(table).tolist(), strict=True)))

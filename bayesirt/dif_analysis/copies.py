"""The model in which each group has its own copy of each item, and the link between groups."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from bayesirt.arrays import Floats, Ints
from bayesirt.errors import InputError
from bayesirt.inference.result import Fit
from bayesirt.priors.prior import Prior
from bayesirt.prob.population import level_name
from bayesirt.spec.constants import FIRST_B, A
from bayesirt.spec.parameters import ParameterTable
from bayesirt.spec.rows import Modelled, Parameter
from bayesirt.spec.setup import Setup

_PINNED = 0.02  # SDs within which a group's mean and SD are sampled, before the link moves them
_ALIKE = 3.0  # standard errors past which an item has no say in the link


class Split(NamedTuple):
    """A model with copies of the items.

    Attributes
    ----------
    setup : Setup
    copies : dict
        The position of the copy, for each item's position and group.
    pinned : dict
        The rows that are sampled near one value, because the copies could make up for any other.
    """

    setup: Setup
    copies: dict[tuple[int, int], int]
    pinned: dict[int, Parameter]


def _tie(row: Parameter, table: ParameterTable) -> Prior:
    """Return how far a copy's log slope, step or logit asymptote may lie from the reference's."""
    if row.name == "a":
        return Prior("StudentT", nu=3, sigma=0.2)
    if row.on_scale:
        return Prior("StudentT", nu=4, sigma=1.5 * (1 if row.relative else table.rough.unit))
    return Prior("StudentT", nu=4, sigma=0.15)


def split(setup: Setup, shared: list[str]) -> Split:
    """Give each group its own copy of each item that is neither `shared` nor fixed."""
    if (
        any(isinstance(row.prior, Modelled) for row in setup.table.rows)
        or setup.table.facets
        or any(kind.nominal for kind in setup.table.kinds)
    ):
        raise InputError(
            "DIF is not for nominal items, ratings, explained difficulty or your own model. "
            "State the difference in a PyMC model instead."
        )
    from bayesirt.models.guide import Guide  # loads PyMC

    guide = Guide.of(setup)
    setup = guide.setup
    table, data, layout = setup.table, setup.data, setup.table.layout
    count, answered = len(table.items), setup.answered_by_group
    rows = list(table.rows[: table.first[-1]])
    families, codings = dict(table.families), dict(data.codings)
    position, copies = np.tile(np.arange(count), (len(layout.groups), 1)), {}
    for g, j in np.argwhere(answered & answered[0])[np.count_nonzero(answered[0]) :].tolist():
        item, own = table.items[j], range(table.first[j], table.first[j + 1])
        if item in shared or not any(table.rows[at].free for at in own):
            continue
        label = f"{item} [{level_name(layout.groups[g])}]"
        position[g, j] = copies[j, g] = len(families)
        families[label], codings[label] = families[item], codings[item]
        for at in own:
            row = table.rows[at]._replace(item=label)
            rows.append(
                row._replace(prior=_tie(row, table), centre=at, spread=-1) if row.free else row
            )
    if not copies or len(families) != count + len(copies) or len(families) > 2**16 - 2:
        raise InputError(
            "DIF needs items, other than anchors, "
            "that the reference and another group both answered."
        )
    added = len(rows) - int(table.first[-1])
    # Pooled priors and shared offsets stand after the items, and so move down.
    rows = [
        row._replace(
            **{
                name: at + added
                for name in ("centre", "spread", "same_as")
                if (at := getattr(row, name)) >= table.first[-1]
            }
        )
        for row in (*rows, *table.rows[table.first[-1] :])
    ]
    pinned, values = {}, guide.values()
    placed = np.isin(table.items, shared) | ~table.estimated[:, FIRST_B]
    fixed_slope = ~table.estimated[:, A]
    for g in {g for _, g in copies if not answered[g, placed].any()}:
        mean = int(table.first[-1]) + g
        sd = mean + len(layout.groups)
        priors = {mean: Prior("Normal", mu=values[mean], sigma=_PINNED * values[sd])}
        if not answered[g, fixed_slope].any():
            priors[sd] = Prior("LogNormal", mu=np.log(values[sd]), sigma=_PINNED)
        for at, prior in priors.items():
            if table.rows[at].free:
                pinned[at + added] = table.rows[at]
                rows[at + added] = table.rows[at]._replace(prior=prior)

    item = position[np.repeat(setup.members.group, data.answered), data.item]
    order = np.lexsort((item, data.person))
    data = replace(
        data, codings=codings, item=item[order].astype(np.uint16), score=data.score[order]
    )
    # A copy has the takers of its original, so that equal items have equal u and t.
    takers = table.takers[[*range(count), *(j for j, _ in copies)]]
    table = replace(table, families=families, rows=tuple(rows), takers=takers)
    return Split(replace(setup, table=table, data=data), copies, pinned)


def linked(fit: Fit, model: Split) -> Fit:
    """Move each pinned group, draw by draw, onto the scale where most items are alike."""
    table = fit.setup.table
    values, curves = table.complete(fit.draws), fit.calibration.curves
    locations = curves.locations
    for g in {g for _, g in model.copies}:
        mean = int(table.first[-1]) + g
        sd = mean + len(table.layout.groups)
        old, new = np.transpose([(j, copy) for (j, own), copy in model.copies.items() if own == g])
        ratios = np.log(curves.slope[:, new] / curves.slope[:, old])
        stretch = (
            np.exp(_consensus(ratios, 0.05)) if sd in model.pinned else np.ones((len(values), 1))
        )
        # The logits are compared midway between the groups, where both have persons.
        middle = (values[:, [mean]] + values[:, [table.first[-1]]]) / 2
        gaps = curves.slope[:, old] * (locations[:, old] - middle)
        gaps -= curves.slope[:, new] * (locations[:, new] - middle)
        gaps /= curves.slope[:, old].mean(axis=0) / 2 + curves.slope[:, new].mean(axis=0) / 2
        shift = _consensus(gaps, 0.05 * values[:, sd].mean()) * (mean in model.pinned)
        slopes, steps, offsets = _rows_on_scale(table, new)
        steps = np.r_[steps, mean]
        values[:, steps] += (stretch - 1) * (values[:, steps] - middle) + shift
        values[:, np.r_[offsets, sd]] *= stretch
        values[:, slopes] /= stretch
    rows = tuple(model.pinned.get(at, row) for at, row in enumerate(table.rows))
    setup = replace(fit.setup, table=replace(table, rows=rows))
    return replace(fit, setup=setup, values=values[:, table.free].reshape(fit.values.shape))


def _rows_on_scale(table: ParameterTable, items: Ints) -> tuple[Ints, ...]:
    """Return those items' slopes, their values of b, and their offsets."""
    rows = [at for j in items for at in range(*table.first[j : j + 2]) if table.rows[at].on_scale]
    return tuple(
        np.array([at for at in rows if table.rows[at].name == name], int) for name in "abd"
    )


def _consensus(gaps: Floats, least_se: float) -> Floats:
    """Return, for each draw, the mean gap of the items that agree, each by its precision.

    Agreement is judged once, on the posterior means: it starts where most items lie together, and
    is refined with Tukey's biweight.
    """
    variance = (gaps - np.median(gaps, axis=1, keepdims=True)).var(axis=0)
    means, se = gaps.mean(axis=0), np.sqrt(variance + least_se**2)

    def nearness(centre: Floats) -> Floats:
        return np.maximum(1 - ((means - centre) / (_ALIKE * se)) ** 2, 0)

    candidates = np.quantile(means, np.linspace(0, 1, 101), method="nearest")
    centre = candidates[np.argmax(np.sum(nearness(candidates[:, None]) ** 3, axis=1))]
    for _ in range(20):
        weights = (nearness(centre) / se) ** 2
        centre = np.average(means, weights=weights)
    return np.average(gaps, 1, weights, keepdims=True)

"""Differential item functioning: whether groups of equal ability answer an item alike."""

from dataclasses import dataclass, replace
from typing import Any, Unpack

import numpy as np
import pandas as pd

from bayesirt.data.options import Names, select
from bayesirt.errors import InputError, interval_ends
from bayesirt.inference.fitting import problem_from
from bayesirt.inference.result import Fit
from bayesirt.inference.sampling import Sampler
from bayesirt.priors.parameters import Parameter
from bayesirt.priors.prior import Prior
from bayesirt.priors.problem import Problem
from bayesirt.priors.specification import Families, ModelOptions, specify
from bayesirt.prob.population import level_name
from bayesirt.quadrature.calibration import Calibration
from bayesirt.scoring.precision import normal_weights

LEAST_GAP, CERTAINTY = 0.05, 0.9
# How far a group's log a, b, logit c and logit d may lie from the reference group's.
_SHRINKING = {"b": Prior("StudentT", nu=2, sigma=0.07), "a": Prior("StudentT", nu=3, sigma=0.08)}
_LOOSE = {"b": Prior("StudentT", nu=4, sigma=1), "a": Prior("StudentT", nu=4, sigma=0.5)}
_ASYMPTOTES = Prior("StudentT", nu=4, sigma=0.15)


@dataclass(frozen=True, eq=False, repr=False)
class Dif:
    """The result of `dif`.

    Attributes
    ----------
    table : DataFrame
        A row for each item and group other than the reference. ``b_diff`` (the mean over steps),
        ``a_diff`` and ``score_diff`` are the group's value less the reference's, each with
        ``_lower`` and ``_upper``. The last is the expected score, averaged over the group's
        abilities. ``gap`` is the same average of its absolute value, as a share of the top
        score; ``p_gap`` is the probability that this exceeds 0.05, and ``flagged`` that this
        probability is 0.9 or more.
    curves : DataFrame
        Each item's expected score by group: item, group, theta, mean, lower, upper.
    fit : Fit
        The model in which groups have their own copies of the items, such as ``Q3 [Taiwan]``.
    """

    table: pd.DataFrame
    curves: pd.DataFrame
    fit: Fit

    @property
    def flagged(self) -> list[str]:
        """The items that are flagged in any group."""
        return list(self.table.loc[self.table["flagged"], "item"].unique())

    def __repr__(self) -> str:
        shown = self.table[
            ["item", "group", "b_diff", "a_diff", "score_diff", "gap", "p_gap", "flagged"]
        ]
        return f"{self.fit.diagnostics}\n\n{shown.round(3).to_string(index=False, max_rows=60)}"


def dif(
    data: Any,
    family: Families | None = None,
    *,
    anchor_items: Names | None = None,
    prob: float = 0.9,
    draws: int = Sampler.draws,
    chains: int = Sampler.chains,
    seed: int | None = None,
    **model: Unpack[ModelOptions],
) -> Dif:
    """Estimate how each item differs between groups, apart from their difference in ability.

    Parameters
    ----------
    data : Responses, path, DataFrame, or a Fit that has groups
    family : str, or mapping from item to str
    anchor_items : str or list of str, optional
        Items taken to be alike in all groups. Without them, every difference is shrunk toward
        zero by a heavy-tailed prior, which assumes that most items are alike.
    prob : float, default 0.9
    draws, chains, seed, **model
        As for `fit`. ``group=`` is needed.

    Returns
    -------
    Dif
    """
    if isinstance(model.get("anchors"), list | tuple):  # labels, where known values would stand
        anchor_items = model.pop("anchors")
    if isinstance(data, Fit) and (family is not None or model):
        raise InputError("A Fit already states its model. To state another, pass fit.data.")
    problem = data.problem if isinstance(data, Fit) else problem_from(data, specify(family, model))
    if problem.table.layout.column is None:
        raise InputError("DIF compares groups, so name the column that holds them with group=.")
    shared = (
        [] if anchor_items is None else select(anchor_items, problem.table.items, "anchor_items=")
    )
    split, copies = _split(problem, shared)
    fit = Sampler(draws, chains, seed).sample(split)
    known, ends = fit.calibration.thinned(1000), interval_ends(prob)
    return Dif(
        _differences(fit, known, problem.table.items, copies, ends),
        _curves(known, problem.table.items, copies, ends),
        fit,
    )


def _split(problem: Problem, shared: list[str]) -> tuple[Problem, dict[tuple[int, int], int]]:
    """Give each group its own copy of each item. Return where each (item, group) has its copy."""
    table, data, layout = problem.table, problem.data, problem.table.layout
    count, group = len(table.items), np.repeat(problem.members.group, data.answered)
    answered = problem.answered_by_group
    rows = list(table.rows[: table.first[-1]])
    families = dict(table.families)
    codings = dict(data.codings)
    position, copies = np.tile(np.arange(count), (len(layout.groups), 1)), {}
    near = _LOOSE if shared else _SHRINKING
    for g, j in np.argwhere(answered & answered[0])[np.count_nonzero(answered[0]) :].tolist():
        item, own = table.items[j], range(table.first[j], table.first[j + 1])
        if item in shared or not any(table.rows[at].free for at in own):
            continue
        label = f"{item} [{level_name(layout.groups[g])}]"
        position[g, j] = copies[j, g] = len(families)
        families[label], codings[label] = families[item], codings[item]
        for at in own:
            row = table.rows[at]._replace(item=label)
            prior = near.get("b" if row.step else row.name, _ASYMPTOTES)
            rows.append(row._replace(prior=prior, centre=at, spread=-1) if row.free else row)
    if not copies or len(families) != count + len(copies) or len(families) > 2**16 - 2:
        raise InputError(
            "DIF needs items, other than anchors, "
            "that the reference and another group both answered."
        )

    def moved(row: Parameter) -> Parameter:  # pooled priors stand after the items, and so move down
        added = len(rows) - int(table.first[-1])
        return (
            row._replace(centre=row.centre + added, spread=row.spread + added)
            if row.spread >= 0
            else row
        )

    item = position[group, data.item]
    order = np.lexsort((item, data.person))
    data = replace(
        data, codings=codings, item=item[order].astype(np.uint16), score=data.score[order]
    )
    table = replace(
        table, families=families, rows=(*map(moved, rows), *table.rows[table.first[-1] :])
    )
    return replace(problem, table=table, data=data), copies


def _differences(
    fit: Fit,
    known: Calibration,
    items: list[str],
    copies: dict[tuple[int, int], int],
    ends: tuple[float, float],
) -> pd.DataFrame:
    lines, population = [], known.population
    for (j, g), copy in sorted(copies.items()):
        pair = known.curves.subset(np.array([j, copy]))
        own = replace(population, mean=population.mean[:, [g]], sd=population.sd[:, [g]])
        theta = own.mean.mean() + own.sd.mean() * np.linspace(-4.5, 4.5, 31)
        gaps = np.diff(pair.expected_score(theta), axis=1)[:, 0]
        weights = normal_weights(own, theta)
        gap = np.sum(np.abs(gaps) * weights, axis=1) / (pair.categories[0] - 1)
        draws = {
            "b_diff": np.diff(pair.steps.reshape(known.draws, 2, -1).mean(axis=2)),
            "a_diff": np.diff(pair.slope) / fit.problem.table.item_D[j],
            "score_diff": np.sum(gaps * weights, axis=1),
        }
        line = {"item": items[j], "group": population.groups[g]}
        for name, each in draws.items():
            line |= dict(
                zip(
                    (name, f"{name}_lower", f"{name}_upper"),
                    (each.mean(), *np.quantile(each, ends)),
                    strict=True,
                )
            )
        lines.append(line | {"gap": gap.mean(), "p_gap": np.mean(gap > LEAST_GAP)})
    table = pd.DataFrame(lines)
    return table.assign(flagged=table["p_gap"] >= CERTAINTY)


def _curves(
    known: Calibration,
    items: list[str],
    copies: dict[tuple[int, int], int],
    ends: tuple[float, float],
) -> pd.DataFrame:
    few, means = known.thinned(200), known.population.mean.mean(axis=0)
    theta, frames = np.linspace(means.min() - 3.5, means.max() + 3.5, 41), []
    for (j, g), position in sorted(({(j, 0): j for j, _ in copies} | copies).items()):
        scores = few.curves.subset(np.array([position])).expected_score(theta)[:, 0]
        lower, upper = np.quantile(scores, ends, axis=0)
        labels = {"item": items[j], "group": few.population.groups[g]}
        frames.append(
            pd.DataFrame(
                labels
                | {"theta": theta, "mean": scores.mean(axis=0), "lower": lower, "upper": upper}
            )
        )
    return pd.concat(frames, ignore_index=True)

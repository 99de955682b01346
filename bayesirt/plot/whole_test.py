"""Plots of the whole test: information, expected score and the likelihood of patterns."""

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import ArrayLike

from bayesirt.arguments import checked
from bayesirt.arrays import chunks
from bayesirt.data.options import Names
from bayesirt.data.sources import Source, calibration_of
from bayesirt.plot.curves import MOST_OVERLAID
from bayesirt.plot.style import ABILITY, DRAWS, GREY, RED, ability_axis, curve, legend, single, text
from bayesirt.prob.curves import TINY
from bayesirt.prob.patterns import pattern_rows
from bayesirt.scoring.precision import information_draws

type Limits = tuple[float, float] | None


@checked
def information(
    source: Source,
    items: Names | None = None,
    *,
    prob: float = 0.9,
    limits: Limits = None,
    ax: Axes | None = None,
) -> Axes:
    """Plot the information of a test or form, and the standard error that follows from it.

    Parameters
    ----------
    source : Fit, ItemBank or Item
    items, prob, limits, ax
        As for `icc`.

    Returns
    -------
    Axes
    """
    known = calibration_of(source, items).thinned(DRAWS)
    ax, theta = single(ax), ability_axis(known, limits, 61)
    draws = information_draws(known, theta)
    line, twin = curve(ax, theta, draws, prob, 0, "Information"), ax.twinx()
    se = np.maximum(draws, TINY) ** -0.5
    error = curve(twin, theta, se, prob, 1, "Standard error")
    ax.set(
        xlabel=ABILITY,
        ylabel="Test information",
        ylim=(0, 1.25 * np.quantile(draws, 0.95, axis=0).max() + 1e-9),
    )
    twin.set_ylim(0, min(4 * se.mean(axis=0).min(), 1e3))
    twin.set_ylabel("Standard error", color=RED)
    twin.spines["top"].set_visible(False)
    twin.legend(handles=[line, error], frameon=False, fontsize="small", loc="upper center", ncols=2)
    return ax


@checked
def item_information(
    source: Source,
    items: Names | None = None,
    *,
    prob: float = 0.9,
    limits: Limits = None,
    ax: Axes | None = None,
) -> Axes:
    """Plot each item's information. Among many, the seven most informative are named.

    Parameters
    ----------
    source : Fit, ItemBank or Item
    items, prob, limits, ax
        As for `icc`.

    Returns
    -------
    Axes
    """
    known = calibration_of(source, items).thinned(DRAWS)
    ax, theta = single(ax), ability_axis(known, limits)
    typical = known.averaged().curves.information(theta)[0]
    named = np.sort(np.argsort(-typical.max(axis=1))[:MOST_OVERLAID])
    if len(named) < len(typical):
        ax.plot(theta, np.delete(typical, named, axis=0).T, color=GREY, alpha=0.25, linewidth=0.6)
    draws = known.curves.subset(named).information(theta)
    if len(named) < len(typical):  # bands would hide the other items
        draws = draws.mean(axis=0, keepdims=True)
    legend(
        ax,
        [
            curve(ax, theta, draws[:, n], prob, n, text(known.items[at]))
            for n, at in enumerate(named)
        ],
        beside=True,
    )
    ax.set(xlabel=ABILITY, ylabel="Item information", ylim=(0, None))
    return ax


@checked
def expected_score(
    source: Source,
    items: Names | None = None,
    *,
    prob: float = 0.9,
    limits: Limits = None,
    ax: Axes | None = None,
) -> Axes:
    """Plot the test characteristic curve: the expected sum score at each ability.

    Parameters
    ----------
    source : Fit, ItemBank or Item
    items, prob, limits, ax
        As for `icc`.

    Returns
    -------
    Axes
    """
    known = calibration_of(source, items).thinned(DRAWS)
    ax, theta = single(ax), ability_axis(known, limits, 61)
    pieces = chunks(known.draws, 5000 // len(known.items))
    curve(
        ax,
        theta,
        np.vstack([known.curves.draw(piece).expected_score(theta).sum(axis=1) for piece in pieces]),
        prob,
    )
    ax.set(xlabel=ABILITY, ylabel="Expected sum score", ylim=(0, known.curves.first_step[-1]))
    return ax


@checked
def patterns(
    source: Source,
    patterns: ArrayLike,
    *,
    prob: float = 0.9,
    limits: Limits = None,
    ax: Axes | None = None,
) -> Axes:
    """Plot the likelihood of response patterns over ability.

    Parameters
    ----------
    source : Fit or ItemBank
    patterns : array_like
        As for `ItemBank.pattern_prob`. Past ten items, each curve is scaled to a peak of 1.
    prob, limits, ax
        As for `icc`.

    Returns
    -------
    Axes
    """
    known = calibration_of(source).thinned(DRAWS if len(calibration_of(source).items) < 100 else 40)
    ax, theta, curves = single(ax), ability_axis(known, limits), known.curves
    table, handles, scaled = curves.log_prob(theta), [], len(known.items) > 10
    for number, rows in enumerate(np.atleast_2d(pattern_rows(patterns, known.items, curves))):
        logs = table[:, rows[rows >= 0]].sum(axis=1)
        label = "".join(str(curves.row_score[row]) if row >= 0 else "." for row in rows)
        handles.append(
            curve(
                ax,
                theta,
                np.exp(logs - scaled * logs.max(axis=1, keepdims=True)),
                prob,
                number,
                text(label),
            )
        )
    legend(ax, handles, "Pattern", beside=True)
    ax.set(
        xlabel=ABILITY,
        ylabel="Likelihood, relative to its peak" if scaled else "Likelihood",
        ylim=(0, None),
    )
    return ax

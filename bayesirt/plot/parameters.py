"""Plots of the items' parameters."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from bayesirt.arguments import checked
from bayesirt.arrays import Ints
from bayesirt.data.kinds import Data
from bayesirt.data.options import Names, as_list
from bayesirt.data.sources import Source, calibration_of, fitted_data, responses_for
from bayesirt.errors import interval_ends, wrong
from bayesirt.plot.style import (
    ABILITY,
    BLUE,
    GREY,
    Panels,
    ability_axis,
    label_items,
    legend,
    look,
    panels,
    single,
)
from bayesirt.prob.calibration import Calibration
from bayesirt.scoring.persons import posterior_summaries

_TITLES = {
    "a": "Slope D a",
    "b": "Difficulty b, or steps",
    "c": "Lower asymptote c",
    "d": "Upper asymptote d",
    "intercept": "Intercept, times D",
}
_MARKERS = "osD^v<>"


def _step_positions(known: Calibration) -> tuple[Ints, Ints]:
    """Return the item and the number, from 0, of each step."""
    item = known.curves.step_item
    return item, np.arange(len(item)) - known.curves.first_step[item]


@checked
def forest(
    source: Source,
    items: Names | None = None,
    parameters: Names | None = None,
    *,
    prob: float = 0.9,
    ax: Panels | None = None,
) -> Figure:
    """Plot each item's parameters with their intervals, a panel a parameter.

    Parameters
    ----------
    source : Fit or ItemBank
    items : str or list of str, optional
    parameters : str or list of str, optional
        Any of a, b, c, d and intercept. By default those that the items have.
    prob : float, default 0.9
    ax : array of Axes, optional

    Returns
    -------
    Figure
        It grows with the number of items, so that every label can be read.
    """
    known = calibration_of(source, items).thinned(1000)
    curves, count = known.curves, len(known.items)
    nominal = not np.allclose(curves.loadings, curves.slope[:, curves.step_item])
    draws, centres = (
        {
            "a": each.loadings if nominal else each.slope,
            "b": each.steps,
            "c": each.c,
            "d": each.d,
            "intercept": each.intercepts,
        }
        for each in (curves, known.typical)
    )
    had = {
        "a": np.full(draws["a"].shape[1], np.ptp(draws["a"]) > 0),
        "b": np.ones(curves.first_step[-1], bool),
        "intercept": np.ones(curves.first_step[-1], bool),
        "c": curves.c[0] > 0,
        "d": curves.d[0] < 1,
    }
    usual = [
        name for name in draws if had[name].any() and name != ("b" if nominal else "intercept")
    ]
    names = usual if parameters is None else as_list(parameters)
    if not names or not set(map(str, names)) <= draws.keys():
        raise wrong("parameters", "some of a, b, c, d and intercept", parameters)
    height = min(
        1.2 + 0.17 * count * (1 + (curves.categories.max() > 2) / 2) + 0.8 * (count < 8), 120
    )
    figure, axes = panels(ax, len(names), (max(2.8, 5 / len(names)), height), sharey=True)
    for name, panel in zip(names, axes, strict=True):
        stepped = name in ("b", "intercept") or (nominal and name == "a")
        item, step = _step_positions(known) if stepped else (np.arange(count), np.zeros(count, int))
        lower, upper = np.quantile(draws[name], interval_ends(prob), axis=0)
        handles = []
        for k in range(step.max() + 1):
            own, colour = (step == k) & had[name], look(k)["color"]
            y = item[own] + 0.6 * ((k + 0.5) / (curves.categories[item[own]] - 1) - 0.5) * stepped
            panel.hlines(y, lower[own], upper[own], color=colour, linewidth=1.2)
            handles += panel.plot(
                centres[name][own],
                y,
                _MARKERS[k % 7],
                color=colour,
                markersize=3.5,
                label=str(k + 1),
            )
        if len(handles) > 1:
            legend(panel, handles, "Step", beside=True)
        panel.set(ylim=(count - 0.4, -0.6))
        panel.set_title(_TITLES[name], fontsize="medium")
        panel.tick_params(labeltop=count > 40)
        panel.grid(color="0.92")
    label_items(axes[0].yaxis, known.items, int(figure.get_figheight() / 0.15))
    return figure


@checked
def wright_map(
    source: Source, data: Data | None = None, items: Names | None = None, *, ax: Axes | None = None
) -> Axes:
    """Plot persons and items on one scale.

    Parameters
    ----------
    source : Fit or ItemBank
    data : optional
        Persons to show by their EAP. By default the fitted ones, or else the population.
    items : str or list of str, optional
    ax : Axes, optional

    Returns
    -------
    Axes
        Persons are on the left, and the items' steps on the right, from easy to hard.
    """
    whole = calibration_of(source, rated=True).pooled().thinned(200)
    known, ax = calibration_of(source, items).thinned(200), single(ax, (7.5, 4.8))
    (item, step), means = _step_positions(known), known.typical.steps
    order = np.argsort(np.bincount(item, means) / np.bincount(item), kind="stable")
    x, count = np.argsort(order)[item], len(order)
    width, edge = 0.3 * (count + 1), -0.04 * count - 0.7
    if data is None and fitted_data(source) is None:
        theta = ability_axis(whole)
        heights = whole.population.weights(theta)[0]
        ax.fill_betweenx(
            theta, edge, edge - width * heights / heights.max(), color=GREY, alpha=0.4, linewidth=0
        )
    else:
        responses = responses_for(whole, source, data)
        heights, cuts = np.histogram(
            posterior_summaries(whole.thinned(20), responses, np.zeros(0))[
                responses.answered > 0, 0
            ],
            30,
        )
        ax.barh(
            cuts[:-1],
            -width * heights / heights.max(),
            np.diff(cuts),
            edge,
            align="edge",
            color=GREY,
            alpha=0.5,
        )
    # A nearly level step lies anywhere, and must not fill the plot or squeeze the rest.
    middle, reach = np.mean(limits := ability_axis(whole)[[0, -1]]), np.ptp(limits)
    if known.draws > 1:
        lower, upper = np.quantile(known.curves.steps, [0.05, 0.95], axis=0)
        sure = upper - lower < reach
        ax.vlines(x[sure], lower[sure], upper[sure], color=BLUE, alpha=0.4, linewidth=1)
    size = 5 if count < 60 else 2.5
    handles = [
        ax.plot(
            x[step == k],
            means[step == k],
            _MARKERS[k % 7],
            color=look(k)["color"],
            markersize=size,
            label=str(k + 1),
        )[0]
        for k in range(step.max() + 1)
    ]
    if len(handles) > 1:
        legend(ax, handles, "Step", beside=True)
    ax.axvline(edge, color=GREY, linewidth=0.8)
    label_items(ax.xaxis, [known.items[at] for at in order], 36, rotation=90)
    ax.set(ylabel=f"{ABILITY} and difficulty", xlim=(edge - 1.05 * width, count + 0.01 * count))
    ax.set_ylim(*np.clip(ax.get_ylim(), middle - reach, middle + reach))
    ax.set_title("Persons", loc="left", fontsize="medium")
    ax.set_title("Items, from easy to hard", loc="right", fontsize="medium")
    ax.grid(axis="y", color="0.92")
    ax.set_axisbelow(True)
    return ax

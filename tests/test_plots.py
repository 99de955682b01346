"""Plots draw the right numbers, survive awkward labels and leave matplotlib as it was."""

from itertools import pairwise

import matplotlib.pyplot as plt
import numpy as np
import pytest
from numpy.testing import assert_allclose

import bayesirt as irt
from tests import oracles
from tests.conftest import MIXED

plot = irt.plot
PLOTS = {
    "icc": lambda fit: plot.icc(fit, grid=False, mark=["b", "asymptotes", "crossings"]),
    "grid": plot.icc,
    "fits": lambda fit: plot.icc({"fit": fit, "truth": MIXED}, "hard"),
    "categories": lambda fit: plot.categories(fit, "graded"),
    "empirical": lambda fit: plot.empirical(fit, "credit", bins=15),
    "patterns": lambda fit: plot.patterns(fit, fit.data.to_frame()[:2]),
    "ridge": lambda fit: plot.ridge(fit, "hard"),
    "prior": lambda fit: plot.prior(irt.Prior.guessing(4)),
    "prior_predictive": lambda fit: plot.prior_predictive(irt.prior_predictive("GRM", 3, draws=50)),
    "population": lambda fit: plot.wright_map(MIXED),
    **{
        name: getattr(plot, name)
        for name in (
            "information",
            "item_information",
            "expected_score",
            "wright_map",
            "forest",
            "score_distribution",
            "pairs",
            "prior_influence",
            "energy",
            "ranks",
        )
    },
}


@pytest.fixture(autouse=True)
def closed_figures():
    yield
    plt.close("all")


@pytest.mark.parametrize("name", PLOTS)
def test_everything_drawn_lies_inside_the_figure(mixed, name):
    before = dict(plt.rcParams)
    figure = PLOTS[name](mixed).figure
    figure.canvas.draw()
    box = figure.get_tightbbox()
    assert any(ax.has_data() for ax in figure.axes)
    assert (
        min(box.x0, box.y0, figure.get_figwidth() - box.x1, figure.get_figheight() - box.y1) > -0.02
    )
    assert dict(plt.rcParams) == before


def test_known_parameters_are_lines_and_a_fit_has_bands(mixed):
    _, ax = plt.subplots()
    assert plot.icc(MIXED, "hard", ax=ax) is ax
    theta, drawn = ax.lines[0].get_data()
    assert_allclose(drawn, oracles.prob(MIXED["hard"], theta)[1])
    assert (len(ax.collections), len(plot.icc(mixed, "hard").collections)) == (0, 1)
    theta, drawn = plot.information(MIXED).lines[0].get_data()
    assert_allclose(drawn, MIXED.information(theta))


def test_labels_of_400_items_do_not_overlap():
    bank = irt.ItemBank([irt.Item(a=1, b=b) for b in np.linspace(-3, 3, 400)])
    for axis in (plot.forest(bank).axes[0].yaxis, plot.wright_map(bank).xaxis):
        axis.figure.canvas.draw()
        boxes = [label.get_window_extent() for label in axis.get_ticklabels()]
        assert len(boxes) > 20
        assert not any(one.overlaps(other) for one, other in pairwise(boxes))

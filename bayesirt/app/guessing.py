"""The page on how much the data can say about c."""

from typing import Any

import numpy as np
import pandas as pd
from shiny import render, ui

from bayesirt.app.charts import THETA, chart, numbers, slider
from bayesirt.priors.prior import Prior
from bayesirt.prob.item import Item
from bayesirt.teaching.one_item import guessing_posterior


def layout() -> Any:
    """Return the page."""
    controls = ui.sidebar(
        slider("options", "Prior: answer options", 2, 8, 5, step=1),
        slider("strength", "Prior: worth in examinees", 0, 200, 20, step=1),
        slider("true_a", "True a", 0.3, 3, 1.5),
        slider("true_b", "True b", -3, 3, 1),
        slider("true_c", "True c", 0, 0.5, 0.1),
        slider("persons", "Examinees", 20, 5000, 500, step=20),
        ui.input_action_button("resample", "Draw new examinees"),
    )
    lesson = ui.p(
        "Only examinees far below the item's difficulty show how often people guess right. "
        "Make the item easy and the likelihood goes flat, so the posterior is the prior. Make it "
        "hard and the data overrule a wrong prior. Here a and b are unknown too, and abilities "
        "are known."
    )
    return ui.layout_sidebar(controls, lesson, ui.output_ui("guessing"))


def serve(input: Any) -> None:
    """Register the page's output."""

    @render.ui
    def guessing() -> Any:
        item = Item(a=input.true_a(), b=input.true_b(), c=input.true_c())
        prior = Prior.guessing(input.options(), input.strength())
        seed = int(input.resample())
        table = guessing_posterior(item, prior, input.persons(), seed).set_index("c")
        c = table.index.to_numpy()
        mean = c @ table / table.sum()
        summary = pd.DataFrame(
            {"Mean of c": mean, "SD": (c**2 @ table / table.sum() - mean**2) ** 0.5}
        )
        drawn = table[(np.arange(len(c)) % (len(c) // 200) == 0) | (table["posterior"] > 1e-2)]
        curves = {name.capitalize(): column.to_numpy() for name, column in drawn.items()}
        return ui.TagList(
            chart(
                drawn.index.to_numpy(),
                curves,
                "c (the upright line is the truth)",
                f"With the prior {prior.formula}",
                mark=item.c,
            ),
            numbers(summary.reset_index(names=""), "guessing-table"),
            chart(THETA, {"Item": item.expected_score(THETA)}, "Ability", "The true item", top=1),
        )

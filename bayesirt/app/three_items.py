"""The page on response patterns and their likelihood."""

from itertools import product
from typing import Any

import pandas as pd
from shiny import render, ui

from bayesirt.app.charts import THETA, chart, numbers, slider
from bayesirt.prob.bank import ItemBank
from bayesirt.prob.item import Item

# The exercise in D. Briggs's course notes, which uses D = 1.
_ITEMS = ({"a": 1, "b": -1.5, "c": 0.2}, {"a": 1, "b": 0, "c": 0.2}, {"a": 2, "b": 0.2, "c": 0.3})
_RANGES = {"a": (0.1, 4), "b": (-3, 3), "c": (0, 0.5)}
_PATTERNS = {"".join(map(str, pattern)): pattern for pattern in product((0, 1), repeat=3)}


def layout() -> Any:
    """Return the page."""
    editors = [
        ui.div(
            *(
                slider(f"item{number}_{name}", f"Item {number}: {name}", *_RANGES[name], value)
                for name, value in item.items()
            )
        )
        for number, item in enumerate(_ITEMS, start=1)
    ]
    choices = ui.sidebar(
        ui.input_select("pattern", "Response pattern", list(_PATTERNS), selected="010"),
        slider("theta", "Ability", -4, 4, 0),
        ui.output_ui("pattern_table"),
    )
    return ui.layout_sidebar(
        choices,
        ui.layout_columns(ui.output_ui("three_charts"), ui.div(*editors), col_widths=(9, 3)),
    )


def serve(input: Any) -> None:
    """Register the page's outputs."""

    def bank() -> ItemBank:
        return ItemBank(
            {
                f"Item {n}": Item("3PL", **{name: input[f"item{n}_{name}"]() for name in "abc"})
                for n in (1, 2, 3)
            }
        )

    @render.ui
    def pattern_table() -> Any:
        chances = bank().pattern_prob(list(_PATTERNS.values()), input.theta())
        return numbers(
            pd.DataFrame({"Pattern": list(_PATTERNS), "Probability": chances}), "pattern-table"
        )

    @render.ui
    def three_charts() -> Any:
        items, theta, pattern = bank(), input.theta(), input.pattern()
        curves = {label: item.expected_score(THETA) for label, item in items.items()}
        likelihood = {pattern: items.pattern_prob(_PATTERNS[pattern], THETA)}
        return ui.TagList(
            chart(THETA, curves, "Ability", "Probability of a correct answer", top=1, mark=theta),
            chart(THETA, likelihood, "Ability", f"Likelihood of the pattern {pattern}", mark=theta),
        )

"""The page on the nine families."""

from typing import Any

import pandas as pd
from shiny import render, ui

from bayesirt.app.charts import THETA, chart, numbers, slider
from bayesirt.errors import InputError
from bayesirt.prob.families import FAMILIES, Family
from bayesirt.prob.item import Item

_SLIDERS = {
    "a": ("Slope a", 0.1, 4, 1.2),
    "b": ("Difficulty b", -3, 3, 0),
    "b1": ("Step b1", -3, 3, -1),
    "b2": ("Step b2", -3, 3, 0),
    "b3": ("Step b3", -3, 3, 1.25),
    "c": ("Lower asymptote c", 0, 0.5, 0.2),
    "d": ("Upper asymptote d", 0.55, 1, 0.9),
    "d1": ("Step offset d1", -3, 3, 1),
    "d2": ("Step offset d2", -3, 3, 0),
    "d3": ("Step offset d3", -3, 3, -1),
    "D": ("Scaling constant D", 1, 2, 1),
}


def _columns(family: Family) -> set[str]:
    return {*"D" * family.scaled, *(name for each in family.declared for name in each.columns(3))}


# One item cannot show what items share.
_SHOWN = {
    name: family
    for name, family in FAMILIES.items()
    if _columns(family) <= _SLIDERS.keys() and not any(each.shared for each in family.declared)
}


def layout() -> Any:
    """Return the page."""
    controls = []
    for name, settings in _SLIDERS.items():
        users = [f.name for f in _SHOWN.values() if name in _columns(f)]
        controls.append(
            ui.panel_conditional(f"{users}.includes(input.family)", slider(name, *settings))
        )
    choice = ui.input_select("family", "Family", list(_SHOWN), selected="3PL")
    return ui.layout_sidebar(ui.sidebar(choice, *controls), ui.output_ui("curves"))


def serve(input: Any) -> None:
    """Register the page's output."""

    @render.ui
    def curves() -> Any:
        family = FAMILIES[input.family()]
        given: dict[str, Any] = {"D": input.D()} if family.scaled else {}
        for name, declared in family.estimable.items():
            values = [round(input[column](), 6) for column in declared.columns(3)]
            given[name] = values if declared.per_step else values[0]
        try:
            item = Item(family.name, **given)
        except InputError as error:
            return ui.div(str(error), class_="alert alert-warning")
        at = [-2.0, -1.0, 0.0, 1.0, 2.0]
        names = [f"P({k})" for k in range(item.categories)]
        table = pd.DataFrame(item.prob(at), columns=names).assign(Information=item.information(at))
        table.insert(0, "Ability", [f"{each:g}" for each in at])
        return ui.TagList(
            ui.p(ui.code(repr(item))),
            chart(
                THETA,
                dict(zip(names, item.prob(THETA).T, strict=True)),
                "Ability",
                "Probability of each category",
                top=1,
            ),
            chart(THETA, {"Information": item.information(THETA)}, "Ability", "Information"),
            numbers(table, "curve-table"),
        )

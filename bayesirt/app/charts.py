"""Line charts as SVG, tables and sliders. Drawing with matplotlib would lag behind a slider."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.ticker import MaxNLocator
from shiny import ui

from bayesirt.arrays import Floats
from bayesirt.plot.style import look

THETA = np.linspace(-4, 4, 161)
STYLE = """
.chart { max-width: 44rem; } .chart text { font-size: 13px; fill: #444; }
.numbers { width: auto; font-variant-numeric: tabular-nums; }
.numbers :is(td, th) { text-align: right; }
.recalculating { opacity: 1 !important; } .sidebar-content { gap: .3rem !important; }
"""
# By default a slider sends nothing until it has rested for a quarter of a second.
SCRIPT = """
Shiny.inputBindings.bindingNames["shiny.sliderInput"].binding.getRatePolicy =
  () => ({ policy: "throttle", delay: 120 });
"""
_WIDTH, _HEIGHT = 560, 240
_DASHES = {"-": "none", "--": "8 4", "-.": "8 3 2 3", ":": "2 3"}


def slider(name: str, label: str, low: float, high: float, value: float, step: float = 0.05) -> Any:
    """Return a slider."""
    return ui.input_slider(name, label, low, high, value, step=step)


def chart(
    x: Floats,
    lines: Mapping[str, Floats],
    across: str,
    title: str,
    *,
    top: float | None = None,
    mark: float | None = None,
) -> Any:
    """Draw named lines over x, from 0 to `top`, with an upright line at `mark`."""
    top = top or 1.05 * max(float(np.max(y)) for y in lines.values()) or 1.0

    def left(value: Any) -> Any:
        return np.round(_WIDTH * (value - x[0]) / (x[-1] - x[0]), 1)

    def down(value: Any) -> Any:
        return np.round(_HEIGHT * (1 - value / top), 1)

    def label(words: str, at: Any, height: Any, anchor: str = "middle") -> Any:
        return ui.Tag("text", words, {"text-anchor": anchor}, x=str(at), y=str(height))

    def stroke(points: Any, **style: str) -> Any:
        return ui.Tag(
            "polyline", points=" ".join(f"{a},{b}" for a, b in points), fill="none", **style
        )

    parts = [label(across, _WIDTH / 2, _HEIGHT + 38)]
    for tick in MaxNLocator(6, steps=[1, 2, 5]).tick_values(0, top):
        if tick <= top:
            parts += [
                stroke([(0, down(tick)), (_WIDTH, down(tick))], stroke="#e2e2e2"),
                label(f"{tick:.3g}", -6, down(tick) + 4, "end"),
            ]
    parts += [
        label(f"{tick:.3g}", left(tick), _HEIGHT + 18)
        for tick in MaxNLocator(11, steps=[1, 2, 5]).tick_values(x[0], x[-1])
        if x[0] <= tick <= x[-1]
    ]
    if mark is not None:
        parts.append(stroke([(left(mark), 0), (left(mark), _HEIGHT)], stroke="#888"))
    for number, (name, y) in enumerate(lines.items()):
        style = {
            "stroke": look(number)["color"],
            "stroke_width": "2.2",
            "stroke_dasharray": _DASHES[look(number)["linestyle"]],
        }
        parts.append(stroke(zip(left(x), down(y), strict=True), **style))
        if len(lines) > 1:
            height = 14 + 20 * number
            parts += [
                stroke([(_WIDTH + 10, height), (_WIDTH + 34, height)], **style),
                label(name, _WIDTH + 40, height + 4, "start"),
            ]
    picture = ui.tags.svg(
        *parts, viewBox=f"-48 -8 {_WIDTH + 165} {_HEIGHT + 52}", role="img", aria_label=title
    )
    return ui.div(ui.h6(title), picture, class_="chart")


def numbers(table: pd.DataFrame, name: str) -> Any:
    """Show a table to three decimals."""
    return ui.HTML(
        table.to_html(
            index=False,
            border=0,
            float_format="{:.3f}".format,
            classes="table table-sm numbers",
            table_id=name,
        )
    )

"""Items whose parameters are known beforehand."""

from __future__ import annotations

import os
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import pandas as pd

from bayesirt.data.coding import Coding
from bayesirt.data.item_table import read_item_rows
from bayesirt.data.responses import Responses
from bayesirt.errors import InputError
from bayesirt.priors.parameters import Parameter
from bayesirt.prob.bank import ItemBank
from bayesirt.prob.families import FAMILIES
from bayesirt.prob.item import Item


def with_categories(item: str, coding: Coding, count: int | None) -> Coding:
    """Add the top categories that an item is known to have, though nobody reached them."""
    if count is None or count == coding.categories:
        return coding
    if count < coding.categories or coding.declared:
        raise InputError(
            f"Item {item} should have {count} categories, but has {coding.categories}."
        )
    return replace(coding, codes=Coding.plain(count, float(coding.codes[0])).codes)


def widened(data: Responses, anchors: Mapping[str, Item]) -> Responses:
    """Give each anchor its known number of categories."""
    wider = {
        item: with_categories(item, data.codings[item], a.categories) for item, a in anchors.items()
    }
    return data.with_items({**data.codings, **wider}) if wider else data


def anchor_bank(source: Any) -> ItemBank | None:
    """Return what ``anchors=`` stands for."""
    if hasattr(source, "bank"):
        source = source.bank()
    if source is None or isinstance(source, ItemBank):
        return source
    if isinstance(source, str | os.PathLike | pd.DataFrame):
        return ItemBank.from_frame(read_item_rows(source))
    if not isinstance(source, Mapping):
        raise InputError("anchors must be an ItemBank, a Fit, or a file or table of either.")
    return ItemBank(source)


def anchor_rows(item: str, known: Item) -> list[Parameter]:
    """Return an item's rows, all fixed."""
    family = FAMILIES[known.family]
    c, d = known.asymptotes
    rows = [Parameter("a", known.a, item), Parameter("c", c, item), Parameter("d", d, item)]
    if family.per_step != "b":
        rows.append(Parameter("b", known.parameters["b"], item))
    if name := family.per_step:
        rows += [Parameter(name, v, item, step) for step, v in enumerate(known.parameters[name], 1)]
    return rows

"""Join a specification to the data: the one way in for the factories, the sampler and the mode."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from bayesirt.arrays import Bools, Floats
from bayesirt.data.findings import findings
from bayesirt.data.item_table import ItemTable, read_item_table
from bayesirt.data.options import as_list, by_item
from bayesirt.data.responses import Responses, from_scores
from bayesirt.data.wide import choose_items, read_responses
from bayesirt.errors import InputError, listing, positive_number, warn, whole_number
from bayesirt.priors.anchors import anchor_bank, anchor_rows, widened, with_categories
from bayesirt.priors.item_rows import item_rows
from bayesirt.priors.parameters import FIRST_B, Parameter, ParameterTable
from bayesirt.priors.pooling import pooled
from bayesirt.priors.population_rows import population_layout, population_rows, sampling_weights
from bayesirt.priors.prior import Prior
from bayesirt.priors.specification import Specification
from bayesirt.prob.bank import ItemBank
from bayesirt.prob.families import FAMILIES, Family, family_named
from bayesirt.prob.item import Item
from bayesirt.prob.population import Membership

_ITEM_PARAMETERS = ("a", "b", "c", "d")


@dataclass(frozen=True, eq=False)
class Problem:
    """A model and the responses to its items.

    Attributes
    ----------
    table : ParameterTable
    data : Responses
    weights : ndarray or None
    notes : tuple of str
        What the user was told about the data.
    left_out : tuple of str
        Items that nobody answered.
    """

    table: ParameterTable
    data: Responses
    weights: Floats | None = None
    notes: tuple[str, ...] = ()
    left_out: tuple[str, ...] = ()

    @cached_property
    def members(self) -> Membership:
        """Each person's group and covariates."""
        return self.table.layout.membership(self.data.facts)

    @property
    def person_weights(self) -> Floats:
        """Each person's sampling weight, which is 1 if none were given."""
        return np.ones(len(self.data)) if self.weights is None else self.weights

    @property
    def answered_by_group(self) -> Bools:
        """Whether anyone in each group (rows) answered each item."""
        answered = np.zeros((len(self.table.layout.groups), len(self.table.items)), bool)
        answered[np.repeat(self.members.group, self.data.answered), self.data.item] = True
        return answered

    def bank(self, values: Floats) -> ItemBank:
        """Return the items at one value for each row. They score new answers as these were."""
        bank = self.table.bank(values)
        bank.codings = self.data.codings
        return bank

    def require_proper(self) -> None:
        """Refuse priors that have no posterior, and a model with nothing to estimate."""
        if not self.table.free_rows:
            raise InputError("Every parameter is fixed, so there is nothing to estimate.")
        for row in self.table.free_rows:
            if isinstance(row.prior, Prior) and not row.prior.proper:
                raise InputError(
                    f"{row.label} has the improper prior {row.prior.formula}. Give a proper one, "
                    "or use fit_mode."
                )


def without_data(
    items: int | Mapping[str, int], spec: Specification, categories: int = 4
) -> ParameterTable:
    """State a model for so many items, or for labels with their numbers of categories."""
    if not isinstance(items, Mapping):
        labels = [f"Q{number + 1}" for number in range(whole_number("items", items))]
        families = by_item(spec.family, labels, "The families")
        count = whole_number("categories", categories, 2)
        items = {item: 2 if family_named(families.get(item)).binary else count for item in labels}
    # One person in each category passes every check on the data.
    scores = np.minimum.outer(np.arange(max(items.values())), np.array(list(items.values())) - 1)
    return pose(from_scores(scores, items), spec).table


def facts_named(spec: Specification) -> list[str]:
    """Return the columns that a specification uses as facts about persons."""
    named = [spec.group, *as_list(spec.covariates), spec.weights]
    return [name for name in named if isinstance(name, str)]


def pose(source: Any, spec: Specification, *, allow_flat: bool = False) -> Problem:
    """Read the data if need be, state the model in full, and warn of what deserves a look."""
    if isinstance(spec.priors, str) and spec.priors == "flat" and not allow_flat:
        raise InputError('priors="flat" is improper, so there is no posterior. Use fit_mode.')
    data, design = _responses(source, spec)
    bank = anchor_bank(spec.anchors)
    anchors = {item: known for item, known in (bank or {}).items() if item in data.codings}
    families = _families(data, spec, design, anchors)
    data = widened(data, anchors)
    notes = findings(data)
    answered = [item for item, counts in zip(data.items, data.counts, strict=True) if counts.any()]
    if not answered:
        raise InputError("The data holds no responses: every cell is missing.")
    if spec.anchors is not None and not anchors.keys() & answered:
        raise InputError(f"None of the anchors is among the answered items {listing(answered, 6)}.")
    everything, data = data.items, data.with_items({item: data.codings[item] for item in answered})
    families = {item: families[item] for item in answered}

    D = _scaling(spec.D, families, anchors)
    stated = _stated_priors(spec, families, everything)
    options = _options(spec, data, design, everything)
    rows: list[Parameter] = []
    for item, family in families.items():
        steps = data.codings[item].categories - 1
        own = {
            name: stated[name][item] for name in family.estimable if item in stated.get(name, ())
        }
        flat = spec.priors == "flat"
        if item in anchors:
            rows += anchor_rows(item, anchors[item])
        else:
            rows += item_rows(item, family, steps, own, D=D, options=options.get(item), flat=flat)

    weights = sampling_weights(spec.weights, data.facts)
    layout = population_layout(spec, data.facts, weights)
    layout = replace(layout, inherited_unit=None if bank is None else bank.ability.unit)
    slopes = [row for row in rows if row.name == "a"]
    rows += population_rows(layout, slopes, spec, stated, D=D, anchored=bool(anchors))
    had = {row.name for row in rows if row.free or row.prior == stated.get(row.name)}
    if unused := stated.keys() - had - set(_ITEM_PARAMETERS):
        raise InputError(f"priors= names {listing(unused)}, which this model does not have.")
    if spec.pooling:
        rows = pooled(rows, spec, stated, D, options)
    table = ParameterTable(
        {item: family.name for item, family in families.items()}, D, tuple(rows), layout
    )
    left_out = tuple(item for item in everything if item not in families)
    problem = Problem(table, replace(data, options=options), weights, tuple(notes), left_out)
    _require_links(problem)
    for note in notes:
        warn(note)
    return problem


def _require_links(problem: Problem) -> None:
    """Refuse a group whose mean only the prior could place."""
    table = problem.table
    if table.layout.column is None:
        return
    answered = problem.answered_by_group
    placed = np.array([not table.rows[first + FIRST_B].free for first in table.first[:-1]])
    means = table.rows[table.first[-1] :][: len(answered)]
    linked = np.array([not row.free for row in means])
    for _ in answered:
        linked |= answered[:, placed | answered[linked].any(axis=0)].any(axis=1)
        if linked.all():
            return
    raise InputError(
        f"No chain of shared items links {table.layout.column} "
        f"{listing(row.level for row, own in zip(means, linked, strict=True) if not own)} to the "
        "reference group or the anchors, so ability cannot be compared. Fit it apart."
    )


def _options(
    spec: Specification, data: Responses, design: ItemTable, everything: list[str]
) -> dict[str, int]:
    """Return each item's number of answer options, where it is known."""
    stated = by_item(spec.options, data.items, "options=", everything)
    known = {**data.options, **design.options, **stated}
    return {
        item: whole_number(f"options of {item}", known[item], 2)
        for item in data.items
        if item in known
    }


def _responses(source: Any, spec: Specification) -> tuple[Responses, ItemTable]:
    if not isinstance(source, Responses):
        data = read_responses(source, item_table=spec.item_table, facts=facts_named(spec))
        return data, ItemTable()
    design = read_item_table(spec.item_table)
    if clash := [name for name in facts_named(spec) if name in source.codings]:
        raise InputError(f"{listing(clash)} was read as an item. Read it with facts={clash}.")
    chosen = choose_items(source.items, None, design)
    for item in {*design.key, *design.reverse}:
        if not source.codings[item].declared:
            raise InputError(
                f"The item table has a key or reverse for {item}, but the data was read without "
                "it. Pass item_table= when reading."
            )
    counts = {item: n for item, n in design.categories.items() if isinstance(n, int)}
    codings = {
        item: with_categories(item, source.codings[item], counts.get(item)) for item in chosen
    }
    return source.with_items(codings), design


def _families(
    data: Responses, spec: Specification, design: ItemTable, anchors: Mapping[str, Item]
) -> dict[str, Family]:
    given = by_item(spec.family, data.items, "The families")
    named = {**data.families, **design.family, **given}
    named |= {item: known.family for item, known in anchors.items()}
    if lacking := [item for item in data.items if item not in named]:
        which = "the items" if len(lacking) == len(data.items) else listing(lacking)
        raise InputError(f"Name a family for {which}: one of {', '.join(FAMILIES)}.")
    families = {item: family_named(named[item]) for item in data.items}
    wide = [
        item for item in families if families[item].binary and data.codings[item].categories > 2
    ]
    if wide:
        codes = listing(
            f"{code:g}" if isinstance(code, float) else code for code in data.codings[wide[0]].codes
        )
        raise InputError(
            f"The {families[wide[0]].name} is for two categories, but these have more: "
            f"{listing(wide)} ({wide[0]} has {codes}). Use GRM, PCM or GPCM; or mark missing "
            "codes with missing=; or leave out columns that are not items with items=."
        )
    return families


def _scaling(
    stated: float | None, families: Mapping[str, Family], anchors: Mapping[str, Item]
) -> float:
    values = {known.D for known in anchors.values() if "D" in known.parameters}
    values |= set() if stated is None else {positive_number("D", stated)}
    if len(values) > 1:
        raise InputError(f"A fit has one D, but the anchors and D= have {listing(sorted(values))}.")
    D = values.pop() if values else 1.0
    if D != 1 and not any("D" in family.parameters for family in families.values()):
        raise InputError(
            f"Rasch and PCM have no D. For D = {D:g}, use the 1PL, or GPCM with a = 1."
        )
    return D


def _stated_priors(
    spec: Specification, families: Mapping[str, Family], everything: list[str]
) -> dict[str, Any]:
    """Return the user's priors, with those of a, b, c and d item by item."""
    if spec.priors is None or spec.priors == "flat":
        return {}
    if not isinstance(spec.priors, Mapping):
        raise InputError(
            f'priors must be a mapping such as {{"c": 0.25}}, or "flat", not {spec.priors!r:.60}.'
        )
    stated = dict(spec.priors)
    for name in stated.keys() & _ITEM_PARAMETERS:
        owners = [item for item, family in families.items() if name in family.parameters]
        named = stated[name] if isinstance(stated[name], Mapping) else ()
        lacking = [
            item for item in named if item in families and name not in families[item].parameters
        ]
        if lacking or not owners:
            item = (lacking or list(families))[0]
            raise InputError(
                f"priors= names {name}, which {item}, a {families[item].name} item, lacks."
            )
        stated[name] = by_item(stated[name], owners, f"The prior of {name}", everything)
    return stated

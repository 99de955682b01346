"""Gather rows that are ratings into persons, and look at such responses item by item."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from bayesirt.arrays import Ints, offsets
from bayesirt.codes import Coding, label_of
from bayesirt.data.facets import Facets
from bayesirt.data.limits import within_limit
from bayesirt.data.responses import Responses
from bayesirt.errors import InputError


def by_person(rows: Responses, persons: pd.Index, levels: pd.DataFrame) -> Responses:
    """Turn responses that have a row a rating into ones with an item for each item and rater.

    `persons` and `levels` say who was rated in each row, and under which level of each facet.
    """
    texts = levels.map(label_of)
    for row, column in np.argwhere(texts.to_numpy() == "")[:1]:
        raise InputError(f"A rating of {persons[row]} has no {texts.columns[column]}.", "facets")
    who, labels = pd.factorize(persons)
    kind, kinds = pd.MultiIndex.from_frame(texts).factorize(sort=True)
    within_limit("items", len(kinds) * len(rows.items))
    ratings = {f"{i} [{', '.join(each)}]": (i, *each) for i in rows.items for each in kinds}
    person, item = who[rows.person], rows.item.astype(int) * len(kinds) + kind[rows.person]
    order = np.lexsort((item, person))
    return replace(
        rows,
        persons=pd.Index(labels, name=persons.name),
        codings={label: rows.codings[each[0]] for label, each in ratings.items()},
        start=offsets(np.bincount(person, minlength=len(labels))),
        item=item[order].astype(np.uint16),
        score=rows.score[order],
        facts=steady_facts(rows.facts, who).set_axis(pd.Index(labels, name=persons.name)),
        row_labels=None,
        choices=rows.choices and rows.choices._replace(chosen=rows.choices.chosen[order]),
        facets=Facets(tuple(texts.columns), ratings),
    )


def steady_facts(columns: pd.DataFrame, who: Ints) -> pd.DataFrame:
    """Return a row a person of those columns that never vary within one."""
    grouped = columns.groupby(who)
    steady = [name for name in columns.columns if grouped[name].nunique().max() <= 1]
    return grouped[steady].first() if steady else pd.DataFrame(index=range(who.max() + 1))


def by_item(data: Responses) -> Responses:
    """Return ratings under their items, so that a person may answer one several times."""
    if data.facets is None:
        return data
    facets = data.facets.only(data.items)
    codings = dict(zip(facets.of(None), data.codings.values(), strict=True))
    item = facets.source(list(codings))[data.item].astype(np.uint16)
    return replace(data, codings=codings, item=item, facets=None)


def with_rated_items(data: Responses, codings: Mapping[str, Coding]) -> Responses:
    """Keep the ratings of some items, under these codings."""
    assert data.facets is not None
    items = data.facets.only(data.items).of(None)
    kept = {label: codings[i] for label, i in zip(data.items, items, strict=True) if i in codings}
    return replace(data.with_items(kept), facets=data.facets.only(kept))

"""Score keyed items by the option that was chosen, as the nominal model needs."""

from collections.abc import Iterable, Mapping
from dataclasses import replace

import numpy as np

from bayesirt.codes import MISSING, UNKNOWN, Coding, code_of
from bayesirt.data.responses import Responses
from bayesirt.errors import InputError


def option_codings(data: Responses, items: Iterable[str]) -> dict[str, Coding]:
    """Return for those items that have a key a coding of the options in use, with the key last."""
    wanted, codings = set(items), {}
    for at, (item, coding) in enumerate(data.codings.items()):
        if data.choices and coding.key and item in wanted:
            used = np.unique(data.choices.chosen[data.item == at])
            codes = [code_of(data.choices.labels[k]) for k in used[used >= 0]]
            wrong = [code for code in codes if code is not None and code not in coding.key]
            if wrong:
                codings[item] = Coding((*wrong, *coding.key), missing=coding.missing, declared=True)
    return codings


def by_option(data: Responses, codings: Mapping[str, Coding]) -> Responses:
    """Score some keyed items under codings of their options. An omission is then no response."""
    if not codings or data.choices is None:
        return data
    score, (labels, chosen) = data.score.copy(), data.choices
    for item, coding in codings.items():
        own = np.flatnonzero(data.item == data.items.index(item))
        score[own] = np.array([*(coding.score(code_of(each)) for each in labels), MISSING])[
            chosen[own]
        ]
        for at in own[score[own] == UNKNOWN][:1]:
            raise InputError(
                f"Item {item} has the answer {labels[chosen[at]]}, which nobody gave "
                "when it was calibrated."
            )
    return replace(data, score=score, codings={**data.codings, **codings}).keeping(score >= 0)

"""Things about the responses that a user should hear before a model is fitted."""

import numpy as np
from scipy import sparse
from scipy.special import ndtri

from bayesirt.arrays import Bools, Floats
from bayesirt.codes import shown
from bayesirt.data.classical import item_moments
from bayesirt.data.responses import Responses
from bayesirt.errors import listing, option

_FALSE_ALARM = 0.01  # the chance that a test with no reversed item has one named


def findings(data: Responses) -> list[str]:
    """Describe items that nobody answered, that do not vary or that lack a category."""
    unanswered, constant, lacking = [], [], []
    for (item, coding), counts in zip(data.codings.items(), data.counts, strict=True):
        if not counts.any():
            unanswered.append(item)
        elif np.count_nonzero(counts) == 1:
            constant.append(item)
        elif not counts.all():
            unused = listing((shown(coding.codes[k]) for k in np.flatnonzero(counts == 0)), 5)
            lacking.append(f"{item} ({unused})")
    messages = [
        (unanswered, "Nobody answered {}: left out of the fit."),
        (constant, "Everyone has the same score on {}, so the estimates rest on the prior."),
        (lacking, "Nobody chose some categories, which keep their places: {}."),
    ]
    return [message.format(listing(items, 40)) for items, message in messages if items]


def reversed_items(data: Responses) -> list[str]:
    """Name the items whose weight in the first eigenvector is negative beyond sampling error."""
    data = data.take(data.sample(enough_responses(data)))
    count, mean, sd = item_moments(data)
    scale = np.divide(1, sd * np.sqrt(count), out=np.zeros(len(sd)), where=sd > 0)
    standard = (data.score - mean[data.item]) * scale[data.item]
    scores = sparse.csr_array((standard, data.item, data.start), shape=data.shape)
    # Power iteration from equal weights also orients parts of a test that share no persons.
    weight = np.ones(len(data.items))
    for _ in range(40):
        weight = scores.T @ (scores @ weight) - 0.5 * weight
        weight /= np.abs(weight).max()
    if np.sum(weight < 0) > np.sum(weight > 0):
        weight = -weight
    rest = (scores @ weight)[data.person] - standard * weight[data.item]
    against = clearly_opposed(data, standard, rest) & (weight < 0)
    return [data.items[at] for at in np.flatnonzero(against)]


def enough_responses(data: Responses) -> int:
    """Return how many responses settle which way each item runs."""
    return max(200_000, 2000 * len(data.items))


def clearly_opposed(data: Responses, x: Floats, y: Floats) -> Bools:
    """Tell for each item whether two centred values a response go against each other."""
    n, xy, xx, yy = (np.bincount(data.item, v, len(data.items)) for v in (None, x * y, x**2, y**2))
    # The first variance is too small where an answer is rare, and the second too large.
    variance = (xx * yy / np.maximum(n, 1) + np.bincount(data.item, (x * y) ** 2, len(n))) / 2
    return np.asarray(xy < ndtri(_FALSE_ALARM / len(n)) * np.sqrt(variance))


def against_the_rest(items: list[str]) -> str:
    """Return the warning about items that run backwards."""
    return (
        f"These items run against the rest of the test: {listing(items, 40)}. "
        f"Check their keys or list them in {option('reverse')}."
    )

"""The textbook definitions, in plain loops, that the package's numbers are held to."""

import numpy as np
from scipy.special import expit, softmax

import bayesirt as irt

THETA = np.linspace(-10, 10, 4001)
EXAMPLES = {
    "Rasch": {"b": 0.4},
    "1PL": {"b": -0.3, "D": 1.7},
    "2PL": {"a": 1.3, "b": 0.5},
    "3PL": {"a": 1.6, "b": 0.3, "c": 0.2},
    "4PL": {"a": 1.4, "b": -0.2, "c": 0.15, "d": 0.9},
    "GRM": {"a": 1.2, "b": [-1, 0.1, 1.2]},
    "PCM": {"b": [-0.5, 0.8, 0.2]},
    "GPCM": {"a": 0.8, "b": [0.3, -0.6, 1]},
    "GPCM2": {"a": 1.1, "b": 0.2, "d": [0.9, -0.2, -0.7]},
    "RSM": {"b": 0.1, "d": [1.0, -0.3, -0.7]},
    "GRSM": {"a": 1.3, "b": -0.2, "d": [0.8, 0.1, -0.9], "D": 1.7},
    "NRM": {"a": [0.9, -0.4, 1.3], "intercept": [0.5, -0.2, 0.1]},
}
PLAIN = list(EXAMPLES)[:9]  # those that need no PyMC model


def example_bank(family, items=4):
    given = EXAMPLES[family]
    moved = "b" if "b" in given else "intercept"
    return irt.ItemBank(
        [
            irt.Item(family, **given | {moved: np.add(given[moved], shift)})
            for shift in np.linspace(-0.8, 0.8, items)
        ]
    )


def prob(item, theta):
    """Return the category probabilities, with the categories first."""
    slope, theta = np.multiply(item.D, item.a), np.asarray(theta, float)
    if item.family == "NRM":  # as Bock wrote it, with a line for each category
        lines = zip(np.cumsum([0, *slope]), np.cumsum([0, *item.intercept]), strict=True)
        return softmax([a * theta + item.D * c for a, c in lines], axis=0)
    if item.family == "GRM":
        at_least = [
            np.ones_like(theta),
            *(expit(slope * (theta - b)) for b in item.b),
            np.zeros_like(theta),
        ]
        return -np.diff(at_least, axis=0)
    if "PCM" in item.family or "RSM" in item.family:
        steps = [item.b - d for d in item.d] if "d" in item.parameters else item.b
        sums = np.cumsum([0 * theta, *(slope * (theta - b) for b in steps)], axis=0)
        return np.exp(sums - np.logaddexp.reduce(sums, axis=0))
    right = item.c + (item.d - item.c) * expit(slope * (theta - item.b))
    return np.array([1 - right, right])


def log_likelihood(bank, pattern, theta=THETA):
    terms = [
        np.log(prob(item, theta)[int(x)] + 1e-300)
        for item, x in zip(bank.values(), pattern, strict=True)
        if not np.isnan(x)
    ]
    return sum(terms, np.zeros(len(theta)))


def log_joint(bank, pattern, mean=0, sd=None):
    prior = -0.5 * ((THETA - mean) / (sd or bank.sigma)) ** 2
    return log_likelihood(bank, pattern) + prior - np.logaddexp.reduce(prior)


def marginal(bank, pattern, mean=0, sd=None):
    return np.logaddexp.reduce(log_joint(bank, pattern, mean, sd))


def posterior(bank, pattern, mean=0, sd=None):
    return np.exp(log_joint(bank, pattern, mean, sd) - marginal(bank, pattern, mean, sd))

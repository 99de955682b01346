"""How often the screen stops ordinary data, and how often it finds a planted fault.

python -m benchmarks.screening [runs] [seed]
"""

import sys

import numpy as np
import pandas as pd

import bayesirt as irt


def ordinary(rng, persons=None, items=None, categories=None):
    """Answers of 25 to 1,500 persons to 3 to 30 items of 2 to 7 categories, from 0 or from 1."""
    persons = persons or int(np.exp(rng.uniform(np.log(25), np.log(1500))))
    items = items or int(rng.integers(3, 31))
    mixed = categories is None and rng.random() < 0.2
    sizes = rng.integers(2, 8, items) if mixed else [categories or rng.integers(2, 8)] * items
    family, bank = rng.choice(["GRM", "GPCM"]), []
    for size in sizes:
        a, b = np.clip(rng.lognormal(0.3, 0.4), 0.3, 3.5), rng.normal()
        if size == 2:
            bank.append(irt.Item(a=a, b=b, c=0.2 * (family == "GPCM")))
        else:
            steps = np.linspace(-1.5, 1.5, size - 1) + rng.normal(0, 0.3, size - 1)
            bank.append(irt.Item(family, a=a, b=np.sort(0.7 * b + steps)))
    answers = irt.ItemBank(bank).simulate(persons, rng) + (categories is None and rng.integers(2))
    if categories is None and rng.random() < 0.3:
        answers = answers.mask(rng.random(answers.shape) < rng.uniform(0, 0.25))
    return answers


def uneven(rng, *, steep=False, reverse=0.0, traits=1):
    """Ratings with thresholds anywhere, a skew, and perhaps reversed items or several traits."""
    persons = int(np.exp(rng.uniform(np.log(25), np.log(1500))))
    items, size, skew = rng.integers(3, 31), rng.integers(2, 8), rng.normal(0, 0.6)
    theta = 0.55 * rng.normal(size=(persons, 1)) + 0.84 * rng.normal(size=(persons, traits))
    a = rng.uniform(2, 4, items) if steep else rng.uniform(0.5, 2.5, items)
    noisy = theta[:, np.arange(items) % traits] + rng.logistic(size=(persons, items)) / a
    answers = np.sum(noisy[..., None] > rng.normal(skew, 1.1, (items, size - 1)), axis=2)
    answers = np.where(rng.random(items) < reverse, size - 1 - answers, answers)
    return pd.DataFrame(answers + rng.integers(2)).rename(columns=lambda at: f"Q{at + 1}")


KINDS = {
    "ordinary": ordinary,
    "uneven thresholds": uneven,
    "slopes of 2 to 4": lambda rng: uneven(rng, steep=True),
    "a third of the items reversed": lambda rng: uneven(rng, reverse=1 / 3),
    "three traits": lambda rng: uneven(rng, traits=3),
}


def some(rng, answers, count=4):
    return answers[rng.choice(answers.columns, count, replace=False)]


def marked(rng, answers, share, code):
    return answers.mask(rng.random(answers.shape) < share, code)


def with_row(answers, label, row):
    return pd.concat([answers.rename(index="p{}".format), row.to_frame(label).T])


# Each takes ten items from 0, with so many categories.
FAULTS = {
    "A reversed copy of a rating": (5, lambda r, x: x.assign(V1=4 - x["Q2"])),
    "A copy of a 0/1 item": (2, lambda r, x: x.assign(V1=x["Q2"])),
    "The sum of four scattered 0/1 items": (2, lambda r, x: x.assign(V1=some(r, x).sum(axis=1))),
    "The rounded mean of all ratings": (5, lambda r, x: x.assign(V1=x.mean(axis=1).round())),
    "The rounded mean of four": (5, lambda r, x: x.assign(V1=some(r, x).mean(axis=1).round())),
    "Pass or fail by the total": (2, lambda r, x: x.assign(V1=1 * (x.sum(axis=1) > 5))),
    "An unrelated 0/1 column among ratings": (
        5,
        lambda r, x: x.assign(V1=r.integers(2, size=len(x))),
    ),
    "Gender among 0/1 items": (2, lambda r, x: x.assign(gender=r.integers(2, size=len(x)))),
    "0 for no answer on 1 to 5, in 3% of cells": (5, lambda r, x: marked(r, x + 1, 0.03, 0)),
    "6 for no answer on 1 to 5, in 3%": (5, lambda r, x: marked(r, x + 1, 0.03, 6)),
    "-1 for no answer on 0/1, in 20%": (2, lambda r, x: marked(r, x, 0.2, -1)),
    "2 for no answer on 0/1, in 10%": (2, lambda r, x: marked(r, x, 0.1, 2)),
    "A row of top marks with another label": (2, lambda r, x: with_row(x, "Soll", x.max())),
}


def stop(answers):
    try:
        irt.read_responses(answers)
    except irt.InputError as error:
        return str(error)
    return None


def main(runs=1000, seed=1):
    rng = np.random.default_rng(seed)
    for kind, draw in KINDS.items():
        sets = (draw(rng) for _ in range(runs))
        stopped = [(answers.shape, said) for answers in sets if (said := stop(answers))]
        print(f"{kind}: {len(stopped)} of {runs} stopped")
        print(*(f"  {shape}: {said:.150}\n" for shape, said in stopped), sep="", end="")
    found = {
        name: {
            persons: np.mean(
                [
                    bool(stop(plant(rng, ordinary(rng, persons, 10, size))))
                    for _ in range(runs // 10)
                ]
            )
            for persons in (30, 60, 300)
        }
        for name, (size, plant) in FAULTS.items()
    }
    print(pd.DataFrame(found).T.to_string(float_format="{:.0%}".format))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))

"""The benchmark's data: real files where they are at hand, and fresh simulations from a seed."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

import bayesirt as irt

REAL = Path(__file__).parents[2] / "shared" / "data"


class Case(NamedTuple):
    """`data` is a real file's name, or persons, items and responses a person."""

    data: str | tuple[int, int, int]
    family: str | None
    target: float | None = 10  # times the fastest peer
    short: int = 0  # draws of the run from which a peer that needs over 15 minutes is scaled
    peers: tuple[str, ...] = ("numpyro",)


EVERY = ("numpyro", "stan", "pymc")
FITS = {
    "lsat7 2PL": Case("lsat7", "2PL", peers=EVERY),
    "sat12 2PL": Case("sat12", "2PL", peers=EVERY),
    "sat12 3PL": Case("sat12", "3PL", peers=EVERY),
    "sat12 4PL": Case("sat12", "4PL"),
    "neuroticism GRM": Case("neuroticism", "GRM", peers=("numpyro", "pymc")),
    "neuroticism PCM": Case("neuroticism", "PCM"),
    "neuroticism GPCM": Case("neuroticism", "GPCM"),
    "5,000 x 40 3PL": Case((5000, 40, 40), "3PL", 50),
    "timss07 mathematics": Case("timss07", None, 20),
    "2,000 x 200 2PL": Case((2000, 200, 200), "2PL"),
    "100 x 5,000 2PL": Case((100, 5000, 5000), "2PL", 1),
    "sparse 50,000 x 2,000 2PL": Case((50_000, 2000, 30), "2PL", short=100),
}


def true_bank(items, family, rng):
    def item():
        guess = {"c": rng.beta(5, 17)} if family == "3PL" else {}
        return irt.Item(a=rng.lognormal(0.2, 0.3), b=rng.normal(), **guess)

    return irt.ItemBank([item() for _ in range(items)])


def simulated(folder, shape, family, seed):
    """Write a CSV, wide if everyone answers everything and long if not, and return its path."""
    persons, items, each = shape
    path = (
        Path(folder)
        / f"{'wide' if each == items else 'long'}-{persons}-{items}-{each}-{family}-{seed}.csv"
    )
    if path.exists():
        return path
    rng = np.random.default_rng([seed, *shape])
    bank = true_bank(items, family, rng)
    bank.to_frame().to_csv(path.with_suffix(".items"), index=False)
    if each == items:
        bank.simulate(persons, rng).astype(np.int8).to_csv(path, index=False)
        return path
    # As in an adaptive test, persons meet items near their own level.
    theta, order = rng.normal(size=persons), np.argsort(bank.curves.steps)
    level = np.searchsorted(bank.curves.steps[order], theta + rng.normal(size=persons))
    first = np.clip(level - items // 4, 0, items // 2)
    chosen = order[[start + rng.choice(items // 2, each, replace=False) for start in first]]
    prob = irt.prob.icc(theta[:, None], bank.curves.slope[chosen], bank.curves.steps[chosen])
    log = {"id": np.repeat(np.arange(persons), each), "item": np.array(list(bank))[chosen.ravel()]}
    pd.DataFrame(log | {"resp": (rng.random(prob.shape) < prob).ravel().astype(int)}).to_csv(
        path, index=False
    )
    return path


def path_of(case, folder, seed):
    return (
        REAL / f"{case.data}.csv"
        if isinstance(case.data, str)
        else simulated(folder, case.data, case.family, seed)
    )


def read(path):
    path = Path(path)
    if path.stem == "timss07":
        table = pd.read_csv(REAL / "timss07_items.csv")
        return irt.read_responses(path, item_table=table[table["subject"] == "mathematics"])
    return irt.read_long(path) if path.name.startswith("long") else irt.read_responses(path)


def blocks(path, family):
    """Return the number of persons and, for the peers, the responses to each kind of item."""
    data = read(path)
    kinds = [
        (family or data.families[item], int(n))
        for item, n in zip(data.items, data.categories, strict=True)
    ]
    made = []
    for kind in dict.fromkeys(kinds):
        chosen = [
            item
            for item, own, n in zip(data.items, kinds, data.counts, strict=True)
            if own == kind and n.any()
        ]
        part = data.with_items({item: data.codings[item] for item in chosen})
        right = 20 / np.array([data.options.get(item, 5) for item in chosen])
        block = {
            "family": kind[0],
            "steps": kind[1] - 1,
            "items": len(chosen),
            "c_prior": (right + 1, 21 - right),
        }
        block |= {
            "person": part.person,
            "item": part.item.astype(np.int32),
            "score": part.score.astype(np.int32),
        }
        # Broadcasting beats indexing unless much is missing.
        made.append(
            block | {"matrix": part.matrix().astype(np.int32) if part.share_missing < 0.2 else None}
        )
    return len(data), made

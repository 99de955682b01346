"""Seeded fits that the tests share, and the reference data where it is at hand."""

from pathlib import Path

import matplotlib
import numpy as np
import pytest

import bayesirt as irt
from bayesirt.inference.anchoring import setup_from
from bayesirt.spec.specification import specify

matplotlib.use("agg")
ROOT = Path(__file__).parents[1]
SHARED = ROOT.parent / "shared"


@pytest.fixture(scope="session")
def shared():
    if not SHARED.is_dir():
        pytest.skip("needs the reference data in ../shared")
    return SHARED


def shared_files(pattern):
    """Parametrise over files, or over one skipped case without them."""
    found = [pytest.param(path, id=path.stem) for path in sorted(SHARED.glob(pattern))]
    return found or [
        pytest.param(None, marks=pytest.mark.skip(reason="needs the reference data in ../shared"))
    ]


def posed(data, family, model):
    return setup_from(data, specify(family, model))


@pytest.fixture(scope="session")
def lsat():
    return irt.fit(irt.example_data("lsat7"), "2PL", seed=1)


MIXED = irt.ItemBank(
    {
        "easy": irt.Item(a=1.2, b=-1.5, c=0.2),
        "hard": irt.Item(a=1.8, b=1.2, c=0.2),
        "<script>alert(1)</script>": irt.Item(a=1.5, b=0.2),
        "=1+1": irt.Item(a=0.9, b=-0.5),
        "$5 or $6, in a label that is far too long to fit": irt.Item(a=1.4, b=0, c=0.15, d=0.92),
        "graded": irt.Item("GRM", a=1.6, b=[-1.2, 0, 1.1]),
        "credit": irt.Item("GPCM", a=1.1, b=[0.4, -0.3]),
        "_offsets": irt.Item("GPCM2", a=1.0, b=0.2, d=[0.8, -0.8]),
    }
)
FAMILIES_OF_MIXED = {label: item.family for label, item in MIXED.items()}


@pytest.fixture(scope="session")
def mixed():
    """A fit with every formula, awkward labels, missing responses and an absent person."""
    rng = np.random.default_rng(1)
    scores = MIXED.simulate(800, rng).astype(float)
    scores = scores.mask(rng.random(scores.shape) < 0.15)
    scores.iloc[3] = np.nan
    scores.index = [f"p{n:03}" for n in range(800)]
    return irt.fit(scores, FAMILIES_OF_MIXED, seed=1)

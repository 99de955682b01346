"""PyMC models: the factories, and `responses` for a model of your own."""

from bayesirt.models.factories import (
    four_pl,
    gpcm,
    gpcm2,
    grm,
    grsm,
    mixed,
    nrm,
    one_pl,
    pcm,
    rasch,
    rsm,
    three_pl,
    two_pl,
)
from bayesirt.models.observing import responses

__all__ = [
    "four_pl",
    "gpcm",
    "gpcm2",
    "grm",
    "grsm",
    "mixed",
    "nrm",
    "one_pl",
    "pcm",
    "rasch",
    "responses",
    "rsm",
    "three_pl",
    "two_pl",
]

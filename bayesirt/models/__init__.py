"""PyMC models, for those who want to extend one or use PyMC's own samplers."""

from bayesirt.models.factories import (
    four_pl,
    gpcm,
    gpcm2,
    grm,
    mixed,
    one_pl,
    pcm,
    rasch,
    three_pl,
    two_pl,
)

__all__ = [
    "four_pl",
    "gpcm",
    "gpcm2",
    "grm",
    "mixed",
    "one_pl",
    "pcm",
    "rasch",
    "three_pl",
    "two_pl",
]

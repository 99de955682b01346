"""The families. Each declares a formula and its parameters, and all else follows from that.

Step v of any item has the logit ``D (slope (theta - location + offset) + intercept)``. A parameter
fills one of those roles, or is an asymptote, with one value for the item or one for each step.
"""

from dataclasses import dataclass
from enum import Enum
from functools import cached_property
from math import inf
from typing import NamedTuple

from bayesirt.errors import InputError
from bayesirt.prob.formulas import ASYMPTOTIC, GRADED, PARTIAL_CREDIT

Role = Enum("Role", "SLOPE LOCATION OFFSET INTERCEPT LOWER UPPER")


class Declared(NamedTuple):
    """A parameter of a family. Its default prior, in `priors.defaults`, goes by its role.

    Attributes
    ----------
    name : str
    role : Role
    per_step : bool
        Whether it has a value for each step.
    range : tuple of float
        What a prior on it can cover.
    shared : bool
        Whether the family's items have it in common.
    """

    name: str
    role: Role
    per_step: bool = False
    range: tuple[float, float] = (-inf, inf)
    shared: bool = False

    def columns(self, steps: int) -> list[str]:
        """Return the names under which it stands in tables: ``b``, or ``b1``, ``b2``."""
        return [f"{self.name}{v + 1}" for v in range(steps)] if self.per_step else [self.name]


SLOPE = Declared("a", Role.SLOPE, range=(0, inf))
DIFFICULTY = Declared("b", Role.LOCATION)
GUESSING = Declared("c", Role.LOWER, range=(0, 1))
CEILING = Declared("d", Role.UPPER, range=(0, 1))
STEPS = Declared("b", Role.LOCATION, per_step=True)
OFFSETS = Declared("d", Role.OFFSET, per_step=True)
SHARED_OFFSETS = OFFSETS._replace(shared=True)
STEP_SLOPES = Declared("a", Role.SLOPE, per_step=True)
INTERCEPTS = Declared("intercept", Role.INTERCEPT, per_step=True)

# By name, and by whether it has a value for each step.
DECLARED = {
    (each.name, each.per_step): each
    for each in (SLOPE, DIFFICULTY, GUESSING, CEILING, STEPS, OFFSETS, STEP_SLOPES, INTERCEPTS)
}


@dataclass(frozen=True)
class Family:
    """A formula, with the parameters that are open in it.

    Attributes
    ----------
    name : str
    formula : int
        An index into `formulas.FORMULAS`.
    declared : tuple of Declared
    scaled : bool
        Whether it has the scaling constant D.
    """

    name: str
    formula: int
    declared: tuple[Declared, ...]
    scaled: bool = True

    @cached_property
    def estimable(self) -> dict[str, Declared]:
        """The parameters other than D, which is never estimated, by name."""
        return {each.name: each for each in self.declared}

    @cached_property
    def parameters(self) -> tuple[str, ...]:
        """The names of the parameters, and D."""
        return (*self.estimable, *"D" * self.scaled)

    @cached_property
    def roles(self) -> dict[Role, Declared]:
        """The parameter in each role that is filled."""
        return {each.role: each for each in self.declared}

    @cached_property
    def per_step(self) -> tuple[str, ...]:
        """The parameters that have a value for each step."""
        return tuple(each.name for each in self.declared if each.per_step)

    @property
    def binary(self) -> bool:
        """Whether an item of this family has exactly two categories."""
        return not self.per_step

    @property
    def nominal(self) -> bool:
        """Whether each step has its own slope, so that the categories have no order."""
        return STEP_SLOPES in self.declared


FAMILIES = {
    family.name: family
    for family in (
        Family("Rasch", ASYMPTOTIC, (DIFFICULTY,), scaled=False),
        Family("1PL", ASYMPTOTIC, (DIFFICULTY,)),
        Family("2PL", ASYMPTOTIC, (SLOPE, DIFFICULTY)),
        Family("3PL", ASYMPTOTIC, (SLOPE, DIFFICULTY, GUESSING)),
        Family("4PL", ASYMPTOTIC, (SLOPE, DIFFICULTY, GUESSING, CEILING)),
        Family("GRM", GRADED, (SLOPE, STEPS)),
        Family("PCM", PARTIAL_CREDIT, (STEPS,), scaled=False),
        Family("GPCM", PARTIAL_CREDIT, (SLOPE, STEPS)),
        Family("GPCM2", PARTIAL_CREDIT, (SLOPE, DIFFICULTY, OFFSETS)),
        Family("RSM", PARTIAL_CREDIT, (DIFFICULTY, SHARED_OFFSETS), scaled=False),
        Family("GRSM", PARTIAL_CREDIT, (SLOPE, DIFFICULTY, SHARED_OFFSETS)),
        Family("NRM", PARTIAL_CREDIT, (STEP_SLOPES, INTERCEPTS)),
    )
}

# What a parameter amounts to in a family that lacks it.
NEUTRAL = {"a": 1.0, "c": 0.0, "d": 1.0, "D": 1.0}


def family_named(name: object) -> Family:
    """Look a family up by its name, in any case."""
    spelling = str(name).strip().casefold()
    for family in FAMILIES.values():
        if family.name.casefold() == spelling:
            return family
    raise InputError(f"Unknown family {name!r}. Choose from {', '.join(FAMILIES)}.", "family")

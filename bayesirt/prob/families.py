"""The nine families: which formula each uses, and which parameters it has."""

from dataclasses import dataclass

from bayesirt.errors import InputError
from bayesirt.prob.formulas import ASYMPTOTIC, GRADED, PARTIAL_CREDIT


@dataclass(frozen=True)
class Family:
    """A formula, with the parameters that are open in it.

    Attributes
    ----------
    name : str
    formula : int
        An index into `formulas.FORMULAS`.
    parameters : tuple of str
        Those of a, b, c, d and D that the family has.
    per_step : str or None
        The parameter that has one value a step. Binary families have none.
    """

    name: str
    formula: int
    parameters: tuple[str, ...]
    per_step: str | None = None

    @property
    def binary(self) -> bool:
        """Whether an item of this family has exactly two categories."""
        return self.per_step is None

    @property
    def estimable(self) -> tuple[str, ...]:
        """The parameters other than D, which is never estimated."""
        return tuple(name for name in self.parameters if name != "D")

    def columns(self, parameter: str, steps: int) -> list[str]:
        """Return the names under which a parameter stands in tables: ``b``, or ``b1``, ``b2``."""
        if parameter == self.per_step:
            return [f"{parameter}{step}" for step in range(1, steps + 1)]
        return [parameter]


FAMILIES = {
    family.name: family
    for family in (
        Family("Rasch", ASYMPTOTIC, ("b",)),
        Family("1PL", ASYMPTOTIC, ("b", "D")),
        Family("2PL", ASYMPTOTIC, ("a", "b", "D")),
        Family("3PL", ASYMPTOTIC, ("a", "b", "c", "D")),
        Family("4PL", ASYMPTOTIC, ("a", "b", "c", "d", "D")),
        Family("GRM", GRADED, ("a", "b", "D"), per_step="b"),
        Family("PCM", PARTIAL_CREDIT, ("b",), per_step="b"),
        Family("GPCM", PARTIAL_CREDIT, ("a", "b", "D"), per_step="b"),
        Family("GPCM2", PARTIAL_CREDIT, ("a", "b", "d", "D"), per_step="d"),
    )
}

# What a parameter amounts to in a family that lacks it.
NEUTRAL = {"a": 1.0, "c": 0.0, "d": 1.0, "D": 1.0}

_BY_SPELLING = {name.casefold(): family for name, family in FAMILIES.items()}


def family_named(name: object) -> Family:
    """Look a family up by its name, in any case."""
    try:
        return _BY_SPELLING[str(name).strip().casefold()]
    except KeyError:
        raise InputError(
            f"Unknown family {name!r}. Choose from {', '.join(FAMILIES)}.", "family"
        ) from None

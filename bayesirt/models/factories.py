"""A model factory for each family."""

from typing import Any, Literal, Protocol, Unpack

import pymc as pm

from bayesirt.arguments import checked
from bayesirt.data.limits import require_tabular
from bayesirt.engine.plain.orientation import oriented
from bayesirt.fitting import setup_from
from bayesirt.models.likelihood import observe
from bayesirt.models.parameters import declare
from bayesirt.spec.specification import Families, ModelOptions, specify

type Ability = Literal["marginal", "explicit"]


@checked
def mixed(
    data: Any,
    family: Families | None = None,
    *,
    ability: Ability = "marginal",
    **model: Unpack[ModelOptions],
) -> pm.Model:
    """Make the PyMC model of a test whose items may differ in family.

    Parameters
    ----------
    data : Responses, path, DataFrame or array
    family : str, or mapping from item to str
    ability : {"marginal", "explicit"}
        Integrate ability out, or give each person a variable ``theta``.
    **model
        As for `bayesirt.fit`.

    Returns
    -------
    pymc.Model
        With ``a``, ``b``, ``c`` and ``d`` labelled by item, and ``u`` and ``t``, which have the
        default priors. The observed variable ``responses`` is persons by items,
        with -1 for no response, and has one log-likelihood a person.
    """
    setup = setup_from(data, specify(family, model))
    setup.require_proper()
    require_tabular(*setup.data.shape, len(setup.data.score))
    start = oriented(setup)
    with pm.Model(coords={"person": setup.data.persons, "item": setup.data.items}) as made:
        observe(start, declare(start.setup.table), explicit=ability == "explicit")
    return made


class Factory(Protocol):
    """The signature of one family's factory."""

    def __call__(
        self, data: Any, *, ability: Ability = "marginal", **model: Unpack[ModelOptions]
    ) -> pm.Model:
        """Make the model."""


def _factory(name: str, family: str, formula: str) -> Factory:
    @checked
    def factory(
        data: Any, *, ability: Ability = "marginal", **model: Unpack[ModelOptions]
    ) -> pm.Model:
        return mixed(data, family, ability=ability, **model)

    factory.__name__ = factory.__qualname__ = name
    sections = (mixed.__doc__ or "").split("\n")[1:]
    shared = "\n".join(line for line in sections if not line.strip().startswith("family :"))
    factory.__doc__ = f"Make the PyMC model of the {family}: ``{formula}``.\n{shared}"
    return factory


# s is the logistic function.
rasch = _factory("rasch", "Rasch", "P(1) = s(theta - b)")
one_pl = _factory("one_pl", "1PL", "P(1) = s(D (theta - b))")
two_pl = _factory("two_pl", "2PL", "P(1) = s(D a (theta - b))")
three_pl = _factory("three_pl", "3PL", "P(1) = c + (1 - c) s(D a (theta - b))")
four_pl = _factory("four_pl", "4PL", "P(1) = c + (d - c) s(D a (theta - b))")
grm = _factory("grm", "GRM", "P(X >= k) = s(D a (theta - b[k]))")
pcm = _factory("pcm", "PCM", "P(k) / P(k - 1) = exp(theta - b[k])")
gpcm = _factory("gpcm", "GPCM", "P(k) / P(k - 1) = exp(D a (theta - b[k]))")
gpcm2 = _factory("gpcm2", "GPCM2", "P(k) / P(k - 1) = exp(D a (theta - b + d[k]))")

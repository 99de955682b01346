"""Probabilities from known item parameters, in closed form. Loads neither PyMC nor ArviZ."""

from bayesirt.prob.bank import ItemBank
from bayesirt.prob.item import Item, icc

__all__ = ["Item", "ItemBank", "icc"]

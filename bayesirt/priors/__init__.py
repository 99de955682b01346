"""Priors, and the table of parameters that states a model."""

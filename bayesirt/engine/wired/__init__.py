"""The density of a PyMC model, whose compiled graph is wired to the likelihood."""

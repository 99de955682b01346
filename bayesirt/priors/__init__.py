"""Priors as plain data, and the defaults."""

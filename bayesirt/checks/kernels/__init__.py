"""Compiled loops over responses."""

"""Posterior-predictive checks, and the comparison of models."""

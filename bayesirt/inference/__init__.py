"""Sampling, the mode, diagnostics, and the Fit with its file."""

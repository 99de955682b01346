"""Compiled code for the posterior density."""

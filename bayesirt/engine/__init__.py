"""Integrate ability out, find the posterior's peaks, and whiten it."""

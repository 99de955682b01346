"""Compiled code for the likelihood."""

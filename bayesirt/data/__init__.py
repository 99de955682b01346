"""Responses: reading, scoring and describing them."""

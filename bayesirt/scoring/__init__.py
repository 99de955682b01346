"""Person scores, from a Fit or from known parameters."""

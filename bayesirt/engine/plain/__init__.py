"""The precompiled density of the plain case, in which each parameter has its own prior."""

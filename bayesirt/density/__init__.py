"""The posterior density in the sampler's coordinates, its mode and its curvature."""

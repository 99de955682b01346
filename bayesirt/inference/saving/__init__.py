"""A fit as one netCDF file that describes itself, in this format and the earlier ones."""

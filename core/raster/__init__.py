"""Rasters in and out, through GDAL."""

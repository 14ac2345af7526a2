"""Many species on one landscape, on threads or on a Dask cluster."""

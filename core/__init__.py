"""The science, on numpy arrays. Nothing here imports QGIS, Qt or matplotlib."""

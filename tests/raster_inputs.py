"""Rasters written with GDAL alone, and landscapes read back as plain arrays."""

import numpy as np
from osgeo import gdal, gdal_array, osr


def reference(crs):
    with osr.ExceptionMgr():
        found = osr.SpatialReference()
        found.SetFromUserInput(crs)
    found.SetAxisMappingStrategy(osr.OAMS_TRADITIONAL_GIS_ORDER)
    return found


def moved(x, y, source, target):
    with osr.ExceptionMgr():
        transformation = osr.CoordinateTransformation(reference(source), reference(target))
        points = np.array(transformation.TransformPoints(np.c_[np.ravel(x), np.ravel(y)]))
    return points[:, 0].reshape(np.shape(x)), points[:, 1].reshape(np.shape(x))


def save_raster(
    path,
    image,
    west=0,
    north=60,
    cell=1,
    crs="EPSG:4326",
    nodata=None,
    scaling=None,
    south_up=False,
    driver="GTiff",
    options=(),
):
    """`image` is (row, column) or (band, row, column), with north first."""
    image = np.asarray(image)
    placement = (west, cell, 0, north, 0, -cell)
    if south_up:
        image = image[..., ::-1, :]
        placement = (west, cell, 0, north - cell * image.shape[-2], 0, cell)
    with gdal.ExceptionMgr():
        dataset = gdal_array.OpenArray(np.ascontiguousarray(image))
        dataset.SetGeoTransform(placement)
        if crs:
            dataset.SetSpatialRef(reference(crs))
        for band in map(dataset.GetRasterBand, range(1, dataset.RasterCount + 1)):
            if nodata is not None:
                band.SetNoDataValue(nodata)
            if scaling:
                band.SetScale(scaling[0])
                band.SetOffset(scaling[1])
        gdal.GetDriverByName(driver).CreateCopy(str(path), dataset, options=list(options)).Close()
    return str(path)


def images_of(landscape, **options):
    """(variable, row, column), with NaN where any layer has no value."""
    grid = landscape.grid
    flat = np.full((grid.size, len(landscape.variables)), np.nan)
    for block in landscape.blocks(**options):
        flat[block.cells()] = block.values
    return flat.T.reshape(-1, grid.height, grid.width)

"""How a raster is stored: its files, whether they are whole, and its transparency."""

import numpy as np
from osgeo import gdal

from ..errors import InputError

_GLANCE = 256
_OPAQUE = (255, 65535)


def files_of(path: str) -> set[str]:
    """Every file that a raster is read from, through any VRTs; none if it cannot be opened."""
    found: set[str] = set()
    waiting = [path]
    with gdal.ExceptionMgr(useExceptions=False), gdal.quiet_errors():
        while waiting:
            dataset = gdal.OpenEx(waiting.pop(), gdal.OF_RASTER)
            files = set((dataset and dataset.GetFileList()) or ()) - found
            found |= files
            waiting += (file for file in files if file.lower().endswith(".vrt"))
    return found


def transparency_band(dataset: gdal.Dataset) -> int | None:
    """The number of the band that only marks where the others have data, if there is one.

    GDAL also labels as alpha the last of any four bands of bytes, so there the values decide.
    """
    count = dataset.RasterCount
    if count < 2 or dataset.GetRasterBand(count).GetColorInterpretation() != gdal.GCI_AlphaBand:
        return None
    if count != 4:
        return count
    glance = dataset.GetRasterBand(count).ReadAsArray(buf_xsize=_GLANCE, buf_ysize=_GLANCE)
    # Resampling and overviews leave a fringe of partly transparent cells.
    return count if np.isin(glance, _OPAQUE).sum() > np.count_nonzero(glance) / 2 else None


def require_complete(dataset: gdal.Dataset, name: str) -> None:
    """Refuse a cut-short ENVI or classic NetCDF file, whose missing part GDAL reads as zeros."""
    driver = dataset.GetDriver().ShortName
    if driver not in {"ENVI", "netCDF"} or not dataset.RasterCount:
        return
    path = dataset.GetFileList()[0]
    if driver == "ENVI":
        header = dataset.GetMetadata("ENVI")
        if header.get("file_compression", "0") != "0":
            return
        cell_bytes = gdal.GetDataTypeSize(dataset.GetRasterBand(1).DataType) // 8
        cells = dataset.RasterXSize * dataset.RasterYSize * dataset.RasterCount
        needed = cells * cell_bytes
    else:
        needed = _classic_netcdf_bytes(path)
    if gdal.VSIStatL(path).size < needed:
        raise InputError(f"The layer '{name}' cannot be read. Its file is cut short: get it again.")


def _classic_netcdf_bytes(path: str) -> int:
    """The size of all its arrays. NetCDF 4 may be compressed, and notices its own damage."""
    file = gdal.VSIFOpenL(path, "rb")
    signature = gdal.VSIFReadL(1, 3, file)
    gdal.VSIFCloseL(file)
    if signature != b"CDF":
        return 0
    root = gdal.OpenEx(path, gdal.OF_MULTIDIM_RASTER).GetRootGroup()
    arrays = map(root.OpenMDArray, root.GetMDArrayNames())
    return sum(
        each.GetTotalElementsCount() * each.GetDataType().GetSize()
        for each in arrays
        if each.GetDataType().GetClass() == gdal.GEDTC_NUMERIC
    )

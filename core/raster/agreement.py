"""An agreement map says how many models it sums, since they may nowhere all agree."""

import re

from osgeo import gdal

from .gdal_errors import gdal_errors
from .source import Band


def agreement_label(model_count: int) -> str:
    """The name to give the map's band."""
    return f"models agreeing, of {model_count}"


def labelled_model_count(band: Band) -> int | None:
    """The number in a band's name, if `agreement_label` made it."""
    source = band.raster.source
    with gdal_errors(f"The layer '{source.name}' cannot be opened", "Check its file."):
        dataset = gdal.OpenEx(source.path, gdal.OF_RASTER)
        label = dataset.GetRasterBand(band.number).GetDescription()
    found = re.fullmatch(r"models agreeing, of (\d{1,6})", label)
    return int(found[1]) if found else None

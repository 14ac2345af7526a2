"""GDAL's failures as messages that a user can act on."""

from collections.abc import Iterator
from contextlib import contextmanager

from osgeo import gdal

from ..errors import InputError


@contextmanager
def gdal_errors(what_failed: str, remedy: str) -> Iterator[None]:
    """Raise `InputError` if GDAL fails inside. Other plugins' use of GDAL is left as it is."""
    try:
        with gdal.ExceptionMgr(useExceptions=True):
            yield
    except RuntimeError as error:
        cause = str(error).splitlines()[0].rstrip(".") if str(error) else "no reason given"
        raise InputError(f"{what_failed} ({cause}). {remedy}") from error

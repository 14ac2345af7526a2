"""Very many rows into a new GeoPackage, several times faster than feature by feature.

GDAL makes the file, and SQLite then takes the rows directly. There is no spatial index: building
one takes seconds and cannot be cancelled.
"""

import sqlite3
from collections.abc import Iterable, Mapping, Sequence
from contextlib import closing
from pathlib import Path

import numpy as np
from osgeo import gdal, ogr

from ..errors import InputError
from ..progress import Progress
from ..raster.crs import spatial_reference
from ..raster.gdal_errors import gdal_errors

# Columns of attributes, and the (row, xy) coordinates of their points if they have any.
Chunk = tuple[list[list], np.ndarray | None]

_TABLE = "records"
_NO_INDEX = "SPATIAL_INDEX=NO"
_ROWS_PER_COPY = 20_000
_OGR_TYPES = {int: ogr.OFTInteger64, float: ogr.OFTReal, str: ogr.OFTString}
# The standard's header without an envelope, then a point as little-endian WKB.
_POINT = np.dtype(
    [("start", "S4"), ("srs", "<i4"), ("order", "u1"), ("type", "<u4"), ("xy", "<2f8")]
)
_FAILURE = "A GeoPackage cannot be written", "Check that its folder has room."


def write_geopackage(
    path: Path,
    fields: Mapping[str, type],
    chunks: Iterable[Chunk],
    crs: str | None,
) -> None:
    """Write points in `crs`, or a plain table if that is None. Empty text becomes NULL."""
    _create(path, fields, crs)
    try:
        with closing(sqlite3.connect(path)) as database:
            # The file is new and is thrown away on failure, so it needs no journal.
            database.executescript("PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF")
            _insert(database, chunks, crs is not None)
            database.commit()
    except sqlite3.Error as error:
        raise InputError(f"{_FAILURE[0]} ({error}). {_FAILURE[1]}") from error
    with gdal_errors(*_FAILURE), ogr.ExceptionMgr():
        _rename_table(gdal.OpenEx(str(path), gdal.OF_VECTOR | gdal.OF_UPDATE), path.stem)


def copy_rows(
    source: str, table: str | int, ids: Sequence[int], path: Path, crs: str, progress: Progress
) -> None:
    """Copy features, by id, from a GeoPackage's table (a name or a position) to a new file."""
    with gdal_errors(*_FAILURE), ogr.ExceptionMgr():
        original, copy = gdal.OpenEx(source, gdal.OF_VECTOR), _new_file(path)
        layer = original.GetLayer(table)
        key = (layer.GetFIDColumn() or "rowid").replace('"', '""')
        try:
            # In parts, because GDAL cannot be stopped while it copies a filtered layer.
            for start in range(0, len(ids), _ROWS_PER_COPY):
                progress.update(start / len(ids))
                part = ",".join(map(str, ids[start : start + _ROWS_PER_COPY]))
                gdal.VectorTranslate(
                    copy,
                    original,
                    options=["-preserve_fid"],
                    accessMode="append" if start else None,
                    layers=[layer.GetName()],
                    layerName=_TABLE,
                    layerCreationOptions=[] if start else [_NO_INDEX],
                    where=f'"{key}" IN ({part})',
                    dstSRS=crs or None,
                    reproject=False,
                )
            _rename_table(copy, path.stem)
        finally:
            # A traceback would keep the files open, and Windows could not remove the copy.
            del layer, original, copy


def _new_file(path: Path) -> gdal.Dataset:
    # Without the triggers that count rows, which would slow every insertion.
    options = ["ADD_GPKG_OGR_CONTENTS=NO"]
    return gdal.GetDriverByName("GPKG").Create(str(path), 0, 0, 0, gdal.GDT_Unknown, options)


def _rename_table(dataset: gdal.Dataset, name: str) -> None:
    """Name the table after its file, as QGIS does, unless the format reserves that name."""
    if name.lower() != _TABLE and not name.lower().startswith(("gpkg", "sqlite_")):
        dataset.GetLayer(0).Rename(name)


def _create(path: Path, fields: Mapping[str, type], crs: str | None) -> None:
    reference, kind = (None, ogr.wkbNone) if crs is None else (spatial_reference(crs), ogr.wkbPoint)
    with gdal_errors(*_FAILURE), ogr.ExceptionMgr():
        dataset = _new_file(path)
        layer = dataset.CreateLayer(_TABLE, reference, kind, [_NO_INDEX])
        for name, field_type in fields.items():
            layer.CreateField(ogr.FieldDefn(name, _OGR_TYPES[field_type]))
        layer.SyncToDisk()


def _insert(database: sqlite3.Connection, chunks: Iterable[Chunk], points: bool) -> None:
    (srs,) = database.execute("SELECT srs_id FROM gpkg_contents").fetchone()
    corners = []
    for columns, xy in chunks:
        # A column that is empty throughout the chunk need not be passed at all.
        filled = [
            column.count("") < len(column) if column[:1] == [""] else True for column in columns
        ]
        slots = ["?"] * points + ["NULLIF(?, '')" if full else "NULL" for full in filled]
        values = [column for column, full in zip(columns, filled, strict=True) if full]
        if xy is not None:
            values.insert(0, _blobs(xy, srs))
            corners += [xy.min(axis=0), xy.max(axis=0)]
        statement = f"INSERT INTO {_TABLE} VALUES (NULL,{','.join(slots)})"  # noqa: S608 # nosec
        database.executemany(statement, zip(*values, strict=True))
    if corners:
        extent = [*np.min(corners, axis=0).tolist(), *np.max(corners, axis=0).tolist()]
        database.execute(
            "UPDATE gpkg_contents SET (min_x, min_y, max_x, max_y) = (?,?,?,?)", extent
        )


def _blobs(xy: np.ndarray, srs: int) -> list[bytes]:
    points = np.ones(len(xy), _POINT)
    points["start"], points["srs"], points["xy"] = b"GP\0\1", srs, xy
    return points.view(f"V{_POINT.itemsize}").tolist()

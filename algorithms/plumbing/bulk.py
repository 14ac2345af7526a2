"""Outputs of up to millions of rows. A large temporary one is a GeoPackage, to spare the memory."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from qgis.core import (
    Qgis,
    QgsCoordinateReferenceSystem,
    QgsFeature,
    QgsField,
    QgsFields,
    QgsGeometry,
    QgsPointXY,
    QgsProcessingFeatureSource,
    QgsProcessingUtils,
    QgsVectorLayer,
)
from qgis.PyQt.QtCore import QMetaType

from ...core.occurrences.geopackage import Chunk, write_geopackage
from ...ui.styles import Style
from .job import Job
from .rasters import crs_text
from .sinks import write_features

# A scratch layer takes about 50 bytes for each value, and a feature as much as 8 values do.
MOST_VALUES_IN_MEMORY = 2_000_000
_VALUES_PER_FEATURE = 8
_QT_TYPES = {
    int: QMetaType.Type.LongLong,
    float: QMetaType.Type.Double,
    str: QMetaType.Type.QString,
}


def write_chunks(
    job: Job,
    name: str,
    types: Mapping[str, type],
    chunks: Iterable[Chunk],
    count: int,
    crs: QgsCoordinateReferenceSystem | None,
    title: str,
    style: Style | None = None,
) -> None:
    """Write `count` rows to a wanted output: points in `crs`, or a table if that is None."""
    fields = QgsFields()
    for field, field_type in types.items():
        fields.append(QgsField(field, _QT_TYPES[field_type]))
    kind = Qgis.WkbType.NoGeometry if crs is None else Qgis.WkbType.Point
    layer = fields, kind, QgsCoordinateReferenceSystem() if crs is None else crs, title, style
    temporary, in_file = _is_temporary(job, name), job.outputs.destination(name).suffix == ".gpkg"
    if not (_is_large(count, fields) and (temporary or in_file)):
        job.outputs.features(name, _features(chunks), *layer)
        return
    job.outputs.features(name, (), *layer)
    path = _temporary_file(job, name) if temporary else job.outputs.file(name)
    path.unlink(missing_ok=True)
    try:
        write_geopackage(path, types, chunks, None if crs is None else crs_text(crs), job.progress)
    except BaseException:
        path.unlink(missing_ok=True)
        raise
    if temporary:
        _replace_scratch_layer(job, name, path, title)


def copy_features(
    job: Job,
    name: str,
    source: QgsProcessingFeatureSource,
    features: Iterable[QgsFeature],
    count: int,
    title: str,
    style: Style,
) -> None:
    """Write `count` of a source's features to a wanted output."""
    layer = source.fields(), source.wkbType(), source.sourceCrs()
    on_disk = _is_temporary(job, name) and _is_large(count, source.fields(), allowance=5)
    job.outputs.features(name, () if on_disk else features, *layer, title, style)
    if on_disk:
        path = _temporary_file(job, name)
        write_features(job, name, str(path), features, *layer)
        _replace_scratch_layer(job, name, path, title)


def _is_large(count: int, fields: QgsFields, allowance: int = 1) -> bool:
    return count * (len(fields) + _VALUES_PER_FEATURE) > allowance * MOST_VALUES_IN_MEMORY


def _is_temporary(job: Job, name: str) -> bool:
    return str(job.outputs.destination(name)).startswith("memory:")


def _temporary_file(job: Job, name: str) -> Path:
    return Path(QgsProcessingUtils.generateTempFilename(f"{name.lower()}.gpkg", job.context))


def _replace_scratch_layer(job: Job, name: str, path: Path, title: str) -> None:
    store, layer = job.context.temporaryLayerStore(), QgsVectorLayer(str(path), title, "ogr")
    store.removeMapLayer(job.outputs.results[name])
    store.addMapLayer(layer)
    job.outputs.results[name] = layer.id()


def _features(chunks: Iterable[Chunk]) -> Iterator[QgsFeature]:
    for columns, xy in chunks:
        points = [] if xy is None else xy.tolist()
        for number, row in enumerate(zip(*columns, strict=True)):
            feature = QgsFeature()
            feature.setAttributes([None if value == "" else value for value in row])
            if points:
                feature.setGeometry(QgsGeometry.fromPointXY(QgsPointXY(*points[number])))
            yield feature

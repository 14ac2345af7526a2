from pathlib import Path

import numpy as np
import pytest
from qgis.core import (
    QgsProcessingContext,
    QgsProcessingException,
    QgsProcessingFeedback,
    QgsProcessingOutputLayerDefinition,
    QgsProject,
)

from nichekit.core.raster.grid import Grid
from nichekit.core.raster.source import LayerSource, Raster
from nichekit.core.raster.writer import write_raster

TEMPORARY = "TEMPORARY_OUTPUT"
SMALL = {"CELL_SIZE": 0.1, "SEED": 1}
MAPS = {"PROBABILITY": TEMPORARY, "DISTRIBUTION": TEMPORARY, "TRUTH": TEMPORARY}
UTM = Grid(400_000, 5_000_000, 1000, 1000, 60, 300, "EPSG:32632")


def read(path, band=1):
    raster = Raster(LayerSource.from_path(path))
    return raster.read(band, raster.grid.whole)


def records(layer, species=None):
    points = [
        f.geometry().asPoint() for f in layer.getFeatures() if species in (None, f["species"])
    ]
    return np.array([[point.x(), point.y()] for point in points]).T


def check_against_the_truth(result, species_count):
    """TRUTH and LANDSCAPE alone give each band of PROBABILITY; records are on occupied cells."""
    layers = {Path(path).stem: read(path) for path in result["LANDSCAPE"]}
    grid = Raster(LayerSource.from_path(result["PROBABILITY"])).grid
    for band in range(1, species_count + 1):
        name = f"species_{band:03}"
        rows = [row for row in result["TRUTH"].getFeatures() if row["species"] == name]
        total = sum(r["coefficient"] * (layers[r["variable"]] - r["mean"]) / r["sd"] for r in rows)
        np.testing.assert_allclose(
            read(result["PROBABILITY"], band), np.exp(-(total**2)), atol=1e-4
        )
        points = records(result["OUTPUT"], name)
        cells = grid.cells_at(*points)
        np.testing.assert_allclose(grid.centres(cells), points)
        assert (len(rows), len(set(cells))) == (3, 50)
        assert (read(result["DISTRIBUTION"], band).flat[cells] == 1).all()


@pytest.fixture
def own_layers(tmp_path):
    rng, paths = np.random.default_rng(0), []
    for name, mean, spread in ("heat", 280, 5), ("rain", 900, 300), ("ph", 6, 0.5), ("sun", 0, 1):
        image = rng.normal(mean, spread, (300, 60)).astype(np.float32)
        image[: 5 + len(paths)] = np.nan
        write_raster(tmp_path / f"{name}.tif", UTM, image)
        paths.append(str(tmp_path / f"{name}.tif"))
    return paths


def test_species_on_a_simulated_landscape(run, tmp_path):
    folder, report = tmp_path / "layers", tmp_path / "report.html"
    outputs = {"LANDSCAPE_FOLDER": str(folder), "REPORT": str(report), **MAPS}
    result = run("simulatespecies", SPECIES_COUNT=2, SCENARIO=1, **SMALL, **outputs)
    assert result["LANDSCAPE"] == sorted(map(str, folder.iterdir()))
    assert len(result["LANDSCAPE"]) == 10
    assert result["OUTPUT"].crs().authid() == "EPSG:4326"
    check_against_the_truth(result, 2)
    assert "Variograms" in report.read_text()
    assert "Probability and sample" in report.read_text()


def test_own_layers_are_standardised_and_keep_their_gaps(run, own_layers):
    result = run("simulatespecies", LAYERS=own_layers, SPECIES_COUNT=3, SEED=2, **MAPS)
    assert result["LANDSCAPE"] == own_layers
    assert result["OUTPUT"].crs().authid() == "EPSG:32632"
    for row in result["TRUTH"].getFeatures():
        values = read(Path(own_layers[0]).with_stem(row["variable"]))[8:].astype(float)
        assert (row["mean"], row["sd"]) == pytest.approx((values.mean(), values.std()))
    for name in "PROBABILITY", "DISTRIBUTION":
        assert np.isnan(read(result[name])).sum() == 8 * 60
    for path in own_layers:
        image = read(path)
        image[:8] = np.nan
        write_raster(path, UTM, image)
    check_against_the_truth(result, 3)


def test_prevalence_and_a_bias_raster_on_another_grid(run, tmp_path):
    bias = tmp_path / "bias.tif"
    write_raster(bias, Grid(-10, 10, 10, 10, 2, 2, "EPSG:4326"), np.float32([[0, 1], [0, 1]]))
    options = {"SCENARIO": 2, "PREVALENCE": 0.4, "BIAS": str(bias), "SAMPLE_SIZE": 200}
    result = run("simulatespecies", **options, **SMALL, **MAPS)
    assert read(result["PROBABILITY"]).mean() == pytest.approx(0.4, abs=0.01)
    assert records(result["OUTPUT"])[0].min() > -0.06


def test_a_seed_gives_one_result_whatever_the_threads_and_outputs(run):
    one = run("simulatespecies", SPECIES_COUNT=5, THREADS=1, **SMALL)
    three = run("simulatespecies", SPECIES_COUNT=5, THREADS=3, **SMALL, **MAPS)
    np.testing.assert_array_equal(records(one["OUTPUT"]), records(three["OUTPUT"]))


def test_redrawn_species_are_reported(run):
    run("simulatespecies", SPECIES_COUNT=6, SAMPLE_SIZE=200, CELL_SIZE=0.5, SEED=1)
    assert "species had to be drawn again" in run.log


def test_the_landscape_is_loaded_with_the_records(run):
    import processing

    project, context = QgsProject(), QgsProcessingContext()
    output = QgsProcessingOutputLayerDefinition(TEMPORARY, project)
    parameters = {"OUTPUT": output, "LAYER_COUNT": 3, **SMALL}
    processing.run("nichekit:simulatespecies", parameters, context=context, is_child_algorithm=True)
    names = {details.name for details in context.layersToLoadOnCompletion().values()}
    assert names >= {"exponential_01", "exponential_02", "spherical_03"}


def test_bad_input_is_named(run, own_layers, tmp_path):
    flat = str(tmp_path / "flat.tif")
    write_raster(flat, UTM, np.full((300, 60), -1, np.float32))
    for parameters, cause in (
        ({"LAYERS": [*own_layers, flat]}, "'flat' is constant"),
        ({"LAYERS": own_layers[:2]}, "only 2 layers"),
        ({"LAYERS": own_layers, "BIAS": flat}, "'flat' runs from -1"),
        ({"BIAS": own_layers[0], **SMALL}, "must overlap"),
        ({"SPECIES_COUNT": 5000, "SAMPLE_SIZE": 5000}, "Species times records"),
    ):
        with pytest.raises(QgsProcessingException, match=cause):
            run("simulatespecies", **parameters)


@pytest.mark.parametrize("percent", [10, 50, 90])
def test_a_cancelled_run_leaves_nothing(run, tmp_path, percent):
    feedback = QgsProcessingFeedback()
    feedback.progressChanged.connect(lambda done: done > percent and feedback.cancel())
    outputs = {"PROBABILITY": str(tmp_path / "p.tif"), "LANDSCAPE_FOLDER": str(tmp_path / "layers")}
    with pytest.raises(QgsProcessingException, match="Cancelled"):
        run("simulatespecies", feedback, SPECIES_COUNT=8, THREADS=1, **SMALL, **outputs)
    assert not list(tmp_path.iterdir())

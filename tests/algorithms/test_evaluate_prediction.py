import numpy as np
import pandas as pd
import pytest
from evaluation_inputs import (
    load_map,
    point_layer,
    points_in_cells,
    rows_by,
    save_agreement,
    save_map,
    stack_maps,
)
from qgis.core import QgsFeature, QgsGeometry, QgsProcessingException, QgsVectorLayer

DEER = {
    "AUC": 0.742808,
    "AUC_SE": 0.055109,
    "AUC_Z": 4.3846,
    "TOTAL_OMISSION": 3.7037,
    "AVERAGE_OMISSION": 16.8724,
    "TOTAL_COMMISSION": 22.8255,
    "AVERAGE_COMMISSION": 54.0920,
}
EAST = [(row, 8) for row in range(10)]


@pytest.fixture
def ramp(tmp_path):
    """0.0 in the western column to 0.9 in the eastern, on 50 rows from 60° N."""
    return save_map(tmp_path / "ramp.tif", np.tile(np.arange(10) / 10, (50, 1)))


@pytest.fixture
def evaluate(run, ramp):
    defaults = {"PREDICTION": ramp, "OCCURRENCES": points_in_cells(EAST)}
    return lambda **parameters: run("evaluateprediction", **defaults | parameters)


@pytest.mark.parametrize(
    ("parameter", "name"),
    [
        ("PREDICTION", "agreement.tif"),
        ("PREDICTION", "models.tif"),
        ("PREDICTION", "desktopgarp_grids"),
        ("PREDICTION_FOLDER", "desktopgarp_grids"),
    ],
)
def test_deer_figures_are_those_of_garptools(run, shared_data, parameter, name):
    records = pd.read_csv(shared_data / "deer" / "test_points.csv")[["lon", "lat", "species"]]
    prediction = {parameter: str(shared_data / "deer" / name)}
    result = run("evaluateprediction", OCCURRENCES=point_layer(records.to_numpy()), **prediction)
    assert {name: result[name] for name in DEER} == pytest.approx(DEER, rel=2e-5)
    assert rows_by(result["OUTPUT"], "measure")["model_count"]["value"] == 9


def test_area_weighted_figures_stand_beside_the_counted_ones(evaluate, tmp_path):
    north = save_map(tmp_path / "north.tif", np.repeat([[1] * 10, [0] * 10], 30, axis=0))
    row = rows_by(evaluate(PREDICTION=north)["OUTPUT"], "measure")["total_commission"]
    assert row["value"] == 50
    assert row["area_weighted"] == pytest.approx(100 * (1 - 0.5 / np.sin(np.pi / 3)), abs=0.2)


def test_absences_binary_map_and_report(evaluate, run, tmp_path):
    absences = points_in_cells([(0, 8), (20, 9), (20, 1), (21, 1), (22, 2)])
    result = evaluate(
        ABSENCES=absences, THRESHOLD=0.7, BINARY="TEMPORARY_OUTPUT", REPORT=str(tmp_path / "r.html")
    )
    assert result["TSS"] == 0.75
    assert result["ABSENCE_AUC"] == rows_by(result["OUTPUT"], "measure")["absence_auc"]["value"]
    assert "1 in a cell with a presence" in run.log
    assert (load_map(result["BINARY"]) == [0] * 7 + [1] * 3).all()
    assert result["TOTAL_COMMISSION"] == pytest.approx(30)
    report = (tmp_path / "r.html").read_text()
    assert all(title in report for title in ("ROC curve", "Boyce curve", "Confusion matrix"))


@pytest.mark.parametrize(("rule", "threshold"), [(0, 0.1), (1, 0.3), (2, 0.8)])
def test_threshold_rules(evaluate, rule, threshold):
    records = points_in_cells([(0, 1), (0, 3), *EAST])
    assert evaluate(OCCURRENCES=records, THRESHOLD_RULE=rule)["THRESHOLD"] == pytest.approx(
        threshold
    )


def test_each_dropped_record_is_counted(evaluate, run):
    records = points_in_cells([*EAST, (0, 8), (0, 30), (30, 0)])
    result = evaluate(OCCURRENCES=records, TRAINING_OCCURRENCES=points_in_cells([(30, 0), (3, 3)]))
    assert result["AUC"] == evaluate()["AUC"]
    evaluate(OCCURRENCES=records, TRAINING_OCCURRENCES=points_in_cells([(30, 0)]))
    for reason in ("outside the layers", "in a cell already counted", "in a cell with a training"):
        assert f"1 {reason}" in run.log


def test_a_mask_limits_the_cells_compared(evaluate):
    mask = QgsVectorLayer("Polygon?crs=EPSG:4326", "east", "memory")
    feature = QgsFeature()
    feature.setGeometry(QgsGeometry.fromWkt("POLYGON((7 0, 10 0, 10 60, 7 60, 7 0))"))
    mask.dataProvider().addFeature(feature)
    result = evaluate(MASK=mask, BINARY="TEMPORARY_OUTPUT")
    assert result["AUC"] == pytest.approx(0.5)
    assert np.isfinite(load_map(result["BINARY"])).sum() == 150


def test_model_count_is_for_models_that_never_all_agree(evaluate, tmp_path):
    agreement = save_map(tmp_path / "sum.tif", np.tile([0, 0, 0, 0, 0, 0, 0, 0, 8, 8], (10, 1)))
    result = evaluate(PREDICTION=agreement, MODEL_COUNT=10)
    assert (result["TOTAL_COMMISSION"], result["AVERAGE_OMISSION"]) == pytest.approx((0, 20))
    labelled = save_agreement(tmp_path / "own.tif", load_map(agreement), 10)
    assert evaluate(PREDICTION=labelled)["AVERAGE_OMISSION"] == result["AVERAGE_OMISSION"]


def test_a_stack_of_continuous_maps_needs_a_band(evaluate, ramp, tmp_path):
    mirrored = save_map(tmp_path / "mirrored.tif", load_map(ramp)[:, ::-1])
    stack = stack_maps(tmp_path / "stack.tif", [mirrored, ramp])
    assert evaluate(PREDICTION=stack, BAND=2)["AUC"] == evaluate()["AUC"]
    with pytest.raises(QgsProcessingException, match="only 0 and 1"):
        evaluate(PREDICTION=stack)


def test_bad_input_is_refused_and_leaves_no_file(evaluate, tmp_path):
    (tmp_path / "empty").mkdir()
    binary = tmp_path / "binary.tif"
    for parameters, message in [
        ({"PREDICTION": None}, "either a prediction or a folder"),
        ({"PREDICTION": str(tmp_path / "empty")}, "holds no grids"),
        ({"PREDICTION": str(tmp_path)}, "outside the folder of grids"),
        ({"MODEL_COUNT": 10}, "whole numbers"),
        ({"THRESHOLD": 5}, "No cell reaches"),
        ({"BAND": 2}, "no band 2"),
        ({"ABSENCES": points_in_cells(EAST)}, "No absence"),
        ({"TRAINING_OCCURRENCES": points_in_cells(EAST)}, "10 in a cell with a training record"),
        ({"OCCURRENCES": point_layer([(-50, -20, "a")])}, "does not overlap"),
        ({"OCCURRENCES": point_layer([(1, 50, "a"), (2, 50, "b")])}, "2 species"),
    ]:
        with pytest.raises(QgsProcessingException, match=message):
            evaluate(BINARY=str(binary), **parameters)
        assert not binary.exists()

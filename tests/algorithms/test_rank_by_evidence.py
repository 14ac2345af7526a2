from pathlib import Path

import pytest
from osgeo import gdal
from qgis.core import QgsProcessingContext, QgsProcessingException

from nichekit.core.simulation.example import NICHE_VARIABLES, write_example


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    example = write_example(tmp_path_factory.mktemp("study"))
    return {
        "OCCURRENCES": str(example.occurrences),
        "LAYERS": list(map(str, example.present)),
        "CATEGORICAL_LAYERS": [str(example.soil)],
        "BIAS": str(example.effort),
        "SEED": 1,
    }


def column(result, name):
    return [row[name] for row in result["OUTPUT"].getFeatures()]


def test_the_example_frog(run, study, tmp_path):
    result = run("rankbyevidence", **study, REPORT=str(tmp_path / "report.html"))
    assert result["OUTPUT"].fields().names()[:4] == ["variable", "rank", "weight", "selected"]
    assert column(result, "rank") == list(range(1, 10))
    assert column(result, "selected") == [True] * 3 + [False] * 6
    assert {Path(path).stem for path in result["SELECTED_LAYERS"]} == set(NICHE_VARIABLES)
    assert "annual_rainfall_mm, driest_month_rainfall_mm" in run.log
    assert "in a cell already counted" in run.log
    assert "Evidence for each variable" in (tmp_path / "report.html").read_text()


def test_selected_classes_stay_classes_in_the_next_step(run, study):
    result = run("rankbyevidence", **study, CUTOFF=0)
    run("rankbyevidence", OCCURRENCES=study["OCCURRENCES"], LAYERS=result["SELECTED_LAYERS"])
    assert "soil_type (categorical)" in run.log
    with pytest.raises(QgsProcessingException, match="'soil_type' is categorical"):
        run("simulatespecies", LAYERS=result["SELECTED_LAYERS"])


def test_some_bands_of_a_stack_feed_the_next_step(run, study, tmp_path):
    import processing

    stack, context = str(tmp_path / "stack.vrt"), QgsProcessingContext()
    with gdal.ExceptionMgr():
        gdal.BuildVRT(stack, study["LAYERS"], separate=True).Close()

    def rank(layers):
        parameters = {**study, "LAYERS": layers, "CATEGORICAL_LAYERS": [], "OUTPUT": "memory:"}
        return processing.run("nichekit:rankbyevidence", parameters, context=context)

    first = rank([stack])
    second = rank(first["SELECTED_LAYERS"])
    assert sorted(column(second, "variable")) == sorted(column(first, "variable")[:3])
    assert all(column(second, "selected"))


def test_one_of_several_simulated_species(run):
    settings = {"SPECIES_COUNT": 2, "SCENARIO": 1, "CELL_SIZE": 0.05, "SEED": 3}
    made = run("simulatespecies", TRUTH="memory:", **settings)
    inputs = {"OCCURRENCES": made["OUTPUT"], "LAYERS": made["LANDSCAPE"], "SEED": 1}
    with pytest.raises(QgsProcessingException, match="holds 2 species"):
        run("rankbyevidence", **inputs)
    result = run("rankbyevidence", SPECIES="species_002", **inputs)
    truth = [row["variable"] for row in made["TRUTH"].getFeatures()][3:]
    assert sorted(column(result, "variable")[:3]) == truth


def test_no_evidence_selects_nothing_and_says_so(run, study):
    sunshine = [path for path in study["LAYERS"] if "sunshine" in path]
    result = run(
        "rankbyevidence", **{**study, "LAYERS": sunshine, "CATEGORICAL_LAYERS": []}, CUTOFF=1
    )
    assert result["SELECTED_LAYERS"] == []
    assert "No variable reaches the cutoff" in run.log

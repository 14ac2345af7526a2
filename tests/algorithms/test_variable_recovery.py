from collections import Counter

import pytest
from qgis.core import QgsProcessingException, QgsProcessingFeedback

from nichekit.core.simulation.example import write_example

SMALL = {"CELL_SIZE": 0.07, "SEED": 1, "TRIALS": "memory:"}
QUICK_GARP = {"RUN_COUNT": 10, "MOST_GENERATIONS": 15}


def rows(layer):
    return [feature.attributeMap() for feature in layer.getFeatures()]


def test_the_table_counts_each_species_picks(run, tmp_path):
    report = tmp_path / "report.html"
    result = run("testrecovery", SPECIES_COUNT=4, REPORT=str(report), **SMALL, **QUICK_GARP)
    table = {(row["ranking"], row["scenario"]): row for row in rows(result["OUTPUT"])}
    trials = rows(result["TRIALS"])
    assert [trial["scenario"] for trial in trials] == ["weak", "weak", "strong", "strong"]
    assert len(table) == 8
    for ranking in "ui", "evidence":
        found = Counter()
        for trial in trials:
            picks = trial[f"{ranking}_picks"].split(", ")
            assert len(picks) == 3
            found[len(set(picks) & set(trial["true_variables"].split(", ")))] += 1
        row = table[ranking, "all"]
        assert [row[f"observed_{r}"] for r in range(4)] == [found[r] for r in range(4)]
        assert row["expected_1"] == pytest.approx(4 * 63 / 120)
        assert 0 <= table[ranking, "weak against strong"]["p_value"] <= 1
    assert table["evidence", "strong"]["observed_3"] == 2
    assert "True variables found, by scenario" in report.read_text()


def test_the_species_are_those_of_simulate_species_on_any_threads(run):
    settings = {"SPECIES_COUNT": 2, **SMALL, **QUICK_GARP}
    one, two = (run("testrecovery", SCENARIOS=[3], THREADS=n, **settings) for n in (1, 2))
    assert rows(one["TRIALS"]) == rows(two["TRIALS"])
    truth = rows(run("simulatespecies", SCENARIO=3, TRUTH="memory:", **settings)["TRUTH"])
    named = ", ".join(trial["true_variables"] for trial in rows(one["TRIALS"]))
    assert named == ", ".join(row["variable"] for row in truth)


def test_own_layers_set_the_chances(run, tmp_path):
    layers = list(map(str, write_example(tmp_path).present))
    settings = {"SPECIES_COUNT": 2, "SCENARIOS": [2], "RANKINGS": [1], "VARIABLE_COUNT": 2}
    table = rows(run("testrecovery", LAYERS=layers, SEED=1, **settings)["OUTPUT"])
    assert [(row["ranking"], row["df"]) for row in table] == [("evidence", 2)] * 2
    assert table[0]["expected_2"] == pytest.approx(2 / 28)


def test_a_ranking_that_fails_finds_nothing_and_is_reported(run):
    hopeless = {"RULE_TYPES": [2], "SAMPLE_SIZE": 5000, "PREVALENCE": 0.99, "RUN_COUNT": 2}
    result = run("testrecovery", SPECIES_COUNT=1, RANKINGS=[0], **SMALL, **hopeless)
    assert rows(result["OUTPUT"])[0]["observed_0"] == 1
    assert "A ranking failed for 1 species" in run.log


@pytest.mark.parametrize(
    ("settings", "cause"),
    [({"LAYER_COUNT": 3}, "no ranking can miss"), ({"SAMPLE_SIZE": 2}, "Records per species")],
)
def test_pointless_experiments_are_refused(run, settings, cause):
    with pytest.raises(QgsProcessingException, match=cause):
        run("testrecovery", **settings, **SMALL)


def test_cancelling_stops_every_thread(run):
    feedback = QgsProcessingFeedback()
    feedback.progressChanged.connect(lambda done: done > 1.2 and feedback.cancel())
    with pytest.raises(QgsProcessingException, match="Cancelled"):
        run("testrecovery", feedback, RANKINGS=[1], THREADS=2, **SMALL)

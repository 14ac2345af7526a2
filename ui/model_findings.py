"""What there is to show of a model, whether just fitted or opened from its file."""

from collections.abc import Sequence
from typing import cast

from ..core.garp import Garp
from ..core.maxent import MaxEntModel
from ..core.model_file import SavedModel
from ..core.raster.source import LayerSource
from .charts.accuracy import accuracy_charts
from .charts.garp import garp_findings
from .charts.maxent import maxent_findings
from .findings import Findings
from .odmap import odmap_table
from .subjects import ModelSubject


def model_findings(saved: SavedModel, layers: Sequence[LayerSource] = ()) -> Findings:
    findings = _learner_findings(saved)
    findings.title = f"{saved.learner_name} model" + f" of {saved.species}" * bool(saved.species)
    findings.subject = ModelSubject(saved, layers)
    findings.facts = {**saved.facts, **findings.facts}
    if saved.accuracy:
        records = "test records" if saved.tested else "training records"
        findings.facts |= {f"{name} ({records})": f for name, f in saved.accuracy.facts().items()}
        if not saved.tested:
            findings.facts["Test"] = "None. Scores on the training records flatter a model."
        findings.charts += accuracy_charts(saved.accuracy, records)
        findings.tables[f"Accuracy ({records})"] = saved.accuracy.table()
    findings.tables["Methods (ODMAP)"] = odmap_table(saved)
    return findings


def _learner_findings(saved: SavedModel) -> Findings:
    if isinstance(saved.model, MaxEntModel):
        return maxent_findings(saved.model)
    return garp_findings(saved.model, cast(Garp, saved.learner))

"""The ODMAP methods table (Zurell et al. 2020), filled with what a model file knows."""

from dataclasses import asdict

from ..core.garp import Garp
from ..core.model_file import SavedModel
from ..core.table import Table
from .text import cell_text
from .versions import plugin_version

_FOR_THE_AUTHOR = "(for you to fill in)"


def odmap_table(saved: SavedModel) -> Table:
    def fact(*labels: str) -> str:
        return "; ".join(saved.facts[each] for each in labels if each in saved.facts)

    is_garp = isinstance(saved.learner, Garp)
    settings = {name.replace("_", " "): value for name, value in asdict(saved.learner).items()}
    performance = saved.accuracy.facts() if saved.accuracy else {}
    scores = "; ".join(f"{name}: {figure}" for name, figure in performance.items())
    sections = {
        "Overview": {
            "Authorship": "",
            "Model objective": "",
            "Focal taxon": saved.species,
            "Spatial extent": fact("Extent"),
            "Spatial resolution": fact("Grid"),
            "Temporal extent": "",
            "Response data type": "Presence only, against background cells",
            "Assumptions": "",
            "Algorithm": "GARP with best subsets" if is_garp else "MaxEnt (maxnet's model)",
            "Software": fact("Made with") or f"NicheKit {plugin_version()}",
        },
        "Data": {
            "Occurrence source and sampling design": "",
            "Sample size and cleaning": fact("Presences"),
            "Background": fact("Background", "Calibration area", "Sampling bias"),
            "Test data": fact("Test presences") or "None",
            "Predictors": ", ".join(variable.name for variable in saved.model.variables),
            "Predictor sources": "",
        },
        "Model": {
            "Variable pre-selection and collinearity": "",
            "Settings": "; ".join(f"{name}: {_setting(each)}" for name, each in settings.items()),
            "Seed": str(saved.seed),
            "Model selection": "Low omission, then commission nearest the median"
            if is_garp
            else "L1 regularisation",
        },
        "Assessment": {
            f"Performance on {'test' if saved.tested else 'training'} data": scores,
            "Plausibility check": "",
        },
        "Prediction": {
            "Output": "Number of best-subset models that predict presence"
            if is_garp
            else str(settings["output"]),
            "Uncertainty": "Agreement between the models" if is_garp else "",
        },
    }
    rows = [(section, *item) for section, items in sections.items() for item in items.items()]
    return {
        "section": [section for section, _, _ in rows],
        "element": [element for _, element, _ in rows],
        "entry": [entry or _FOR_THE_AUTHOR for _, _, entry in rows],
    }


def _setting(value: object) -> str:
    return ", ".join(value) if isinstance(value, tuple) else cell_text(value) or "automatic"

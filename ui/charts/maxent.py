"""What a MaxEnt model has to show. All of it comes from the model alone."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from functools import partial
from textwrap import fill
from typing import TYPE_CHECKING

import numpy as np

from ...core.maxent import MaxEntModel, response_curve
from ...core.maxent.learner import class_names
from ...core.table import Table
from ...core.wording import shortened
from ..findings import Chart, Findings
from .theme import BLUE, GREY, SIZE_INCHES

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_CURVES_PER_CHART = 12
_MOST_BARS = 30
_MOST_CLASS_LABELS = 16
_NAME_WIDTH = 24
_LONGEST_LABEL = 38


def maxent_findings(model: MaxEntModel) -> Findings:
    """The facts, charts and tables of a model."""
    kinds = Counter(term.kind for term in model.terms)
    facts = {
        "Feature classes": class_names(model.classes),
        "Features kept": ", ".join(f"{count} {kind}" for kind, count in kinds.items()),
        "Training gain": f"{model.gain:.3f}: a typical presence is {np.exp(model.gain):,.1f} "
        "times as likely as under a uniform map",
        "Entropy": f"{model.entropy:.3f}",
    }
    charts = _response_charts(model)
    if model.importance:
        caption = (
            "How much training AUC is lost when one variable's values are shuffled, as a share of "
            "all the losses. It describes this model: of two correlated layers, the one that the "
            "model did not need scores low however much it matters to the species."
        )
        charts.insert(0, Chart("Permutation importance", caption, partial(_draw_importance, model)))
    tables = {"Variables": variable_table(model), "Features": _term_table(model)}
    return Findings(facts, charts, tables)


def variable_table(model: MaxEntModel) -> Table:
    """A row per variable, the most important first."""
    order = _by_importance(model)
    domains = [model.domains[variable] for variable in order]
    return {
        "variable": [model.variables[variable].name for variable in order],
        "importance": [model.importance[each] if model.importance else None for each in order],
        "features": [sum(each in term.variables for term in model.terms) for each in order],
        "lowest": [domain.lowest for domain in domains],
        "highest": [domain.highest for domain in domains],
        "at_presences": [domain.typical for domain in domains],
    }


def response_table(model: MaxEntModel) -> Table:
    """The points of every response curve."""
    curves = [response_curve(model, variable) for variable in range(len(model.variables))]
    names = [variable.name for variable in model.variables]
    return {
        "variable": np.repeat(names, [len(points) for points, _ in curves]),
        "value": np.concatenate([points for points, _ in curves]),
        "suitability": np.concatenate([scores for _, scores in curves]),
    }


def _term_table(model: MaxEntModel) -> Table:
    names = [
        f"({variable.name} − {domain.origin!r})" if domain.origin else variable.name
        for variable, domain in zip(model.variables, model.domains, strict=True)
    ]
    return {
        "class": [term.kind for term in model.terms],
        "of": [" × ".join(names[each] for each in term.variables) for term in model.terms],
        "coefficient": [term.coefficient for term in model.terms],
        "low": [term.low for term in model.terms],
        "high": [term.high for term in model.terms],
    }


def _by_importance(model: MaxEntModel) -> list[int]:
    shares = model.importance or np.zeros(len(model.variables))
    return np.argsort(np.negative(shares), kind="stable").tolist()


def _response_charts(model: MaxEntModel) -> list[Chart]:
    used = {variable for term in model.terms for variable in term.variables}
    order = [variable for variable in _by_importance(model) if variable in used]
    pages = (
        np.array_split(np.array(order, int), -(-len(order) // _CURVES_PER_CHART)) if used else []
    )
    caption = (
        "Suitability (cloglog) as one variable crosses its training range while the others stay "
        "at their mean over the presences (dotted), or at their commonest class. With correlated "
        "layers some of those combinations occur nowhere. Variables that the model does not use "
        "are left out."
    )
    return [
        Chart(
            "Response curves" + f" ({number} of {len(pages)})" * (len(pages) > 1),
            caption,
            partial(_draw_responses, model, page.tolist()),
        )
        for number, page in enumerate(pages, 1)
    ]


def _draw_importance(model: MaxEntModel, figure: Figure) -> None:
    order = _by_importance(model)[:_MOST_BARS]
    figure.set_figheight(max(2.0, 0.9 + 0.26 * len(order)))
    axes = figure.subplots()
    bars = axes.barh(range(len(order)), [model.importance[each] for each in order], color=BLUE)
    axes.bar_label(bars, fmt="%.1f", padding=3)
    axes.set_yticks(range(len(order)), [_label(model, each) for each in order])
    axes.margins(x=0.08, y=0.02)
    axes.invert_yaxis()
    cut = f", top {len(order)} of {len(model.variables)}" * (len(model.variables) > len(order))
    axes.set_xlabel(f"Permutation importance (%){cut}")


def _draw_responses(model: MaxEntModel, variables: Sequence[int], figure: Figure) -> None:
    columns = {1: 1, 2: 2, 4: 2}.get(len(variables), 3 if len(variables) <= 9 else 4)
    rows = -(-len(variables) // columns)
    figure.set_figheight(max(0.7 * SIZE_INCHES[1], 1.8 * rows))
    panels = figure.subplots(rows, columns, sharey=True, squeeze=False).ravel()
    for axes, variable in zip(panels, variables, strict=False):
        _draw_response(model, variable, axes)
    for axes in panels[len(variables) :]:
        axes.remove()
    figure.supylabel("Suitability (cloglog)", fontsize="medium")


def _draw_response(model: MaxEntModel, variable: int, axes: Axes) -> None:
    points, scores = response_curve(model, variable)
    name = _label(model, variable)
    if model.variables[variable].categorical:
        places = np.arange(len(points))
        axes.bar(places, scores, color=BLUE)
        shown = places[:: -(-len(points) // _MOST_CLASS_LABELS)]
        labels = [f"{code:.10g}" for code in points[shown]]
        axes.set_xticks(shown, labels, fontsize=7, rotation=90 * (len("".join(labels)) > 12))
        name += " (class)"
    else:
        axes.plot(points, scores, color=BLUE)
        axes.axvline(model.domains[variable].typical, color=GREY, linestyle=":", linewidth=1)
        axes.locator_params(axis="x", nbins=4)
    axes.set(xlabel=fill(name, _NAME_WIDTH), ylim=(0, 1.03))


def _label(model: MaxEntModel, variable: int) -> str:
    return shortened(model.variables[variable].name, _LONGEST_LABEL)

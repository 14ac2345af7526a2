"""What a fitted model makes of each variable."""

import numpy as np

from ..evaluation.roc import auc
from ..progress import SILENT, Progress
from ..sample import Sample
from .loss import select_cells
from .model import MaxEntModel
from .terms import HINGE

# Few presences are shuffled again and again, until there are this many trials.
_PRESENCE_TRIALS = 2_000
_BACKGROUND_CELLS = 5_000
_CURVE_POINTS = 200


def permutation_importance(
    model: MaxEntModel, sample: Sample, seed: int = 0, progress: Progress = SILENT
) -> np.ndarray:
    """Each variable's share, in percent, of the AUC lost by shuffling one variable at a time.

    As in Maxent, values are shuffled among the presences and background together.
    """
    rng = np.random.default_rng(seed)
    rows, factors = select_cells(sample.weights / sample.weights.mean(), _BACKGROUND_CELLS)
    weights = sample.weights[rows] * factors
    presences = np.tile(sample.presences, (-(-_PRESENCE_TRIALS // len(sample.presences)), 1))
    values = np.asfortranarray(np.concatenate([presences, sample.background[rows]]))
    first = len(presences)
    presence_share = len(sample.presences) / len(sample.background)
    chances = np.concatenate([np.full(first, presence_share / first), weights / weights.sum()])
    donors = rng.choice(len(values), len(values), p=chances / chances.sum())
    link = model.link(values)
    intact = auc(link[:first], link[first:], weights)
    losses = np.zeros(len(model.variables))
    for variable in range(len(losses)):
        progress.update(variable / len(losses))
        if terms := [term for term in model.terms if variable in term.variables]:
            rest, column = link - model.sum_terms(terms, values), values[:, variable].copy()
            values[:, variable] = column[donors]
            shuffled = rest + model.sum_terms(terms, values)
            values[:, variable] = column
            losses[variable] = max(intact - auc(shuffled[:first], shuffled[first:], weights), 0)
    return 100 * losses / (losses.sum() or 1)


def response_curve(model: MaxEntModel, variable: int) -> tuple[np.ndarray, np.ndarray]:
    """Values across a variable's training range, or its classes, and the suitability at each.

    The other variables are held at their mean over the presences, or their commonest class.
    """
    domain = model.domains[variable]
    if model.variables[variable].categorical:
        points = np.array(domain.codes)
    else:
        hinges = [t for t in model.terms if t.kind == HINGE and t.variables == (variable,)]
        corners = [end + domain.origin for hinge in hinges for end in (hinge.low, hinge.high)]
        points = np.union1d(np.linspace(domain.lowest, domain.highest, _CURVE_POINTS), corners)
    values = np.tile([other.typical for other in model.domains], (len(points), 1))
    values[:, variable] = points
    return points, model.suitability(values)

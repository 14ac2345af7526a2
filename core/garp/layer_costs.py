"""What a rule pays for each layer that it uses.

Any layer at all improves a rule a little by chance, and a bound that is fitted to m presences shuts
out about 1 / m of those not yet seen. As in the adaptive lasso, a layer is dearer the less a first,
smooth look at all of a run's training presences finds in it.
"""

import numpy as np

from ..bits import product
from .logit import LogitTerms
from .tables import Tables

# A layer of average promise costs this many of the training presences.
_PRESENCES_PER_LAYER = 1.75
_STEEPNESS, _MAX_MARKUP = 2.5, 10
# The rest of a layer's promise is its effect in the regression, which collinear layers share.
_DIVERGENCE_SHARE = 0.7
# These keep covariances invertible with collinear layers, and with few presences.
_MIN_VARIANCE, _PRIOR_PRESENCES = 0.02, 2


def layer_costs(tables: Tables, terms: LogitTerms) -> np.ndarray:
    """As (run, layer), in the log of the score. A categorical layer has the average promise."""
    joint, alone = (_against_mean(each) for each in (divergences(tables), terms.effects**2))
    promise = _DIVERGENCE_SHARE * joint + (1 - _DIVERGENCE_SHARE) * alone
    promise[:, list(tables.class_levels)] = 1
    markup = np.minimum(promise**-_STEEPNESS, _MAX_MARKUP)
    return (markup * _PRESENCES_PER_LAYER / tables.training[0].sum()).astype(np.float32)


def _against_mean(values: np.ndarray) -> np.ndarray:
    positive = np.maximum(values, 1e-9)
    return positive / positive.mean(axis=1, keepdims=True)


def divergences(tables: Tables) -> np.ndarray:
    """How far presences differ from background in each (run, layer), given the other layers.

    It is the loss, without the layer, in the divergence of two normal distributions.
    """
    present, available = (
        tables.binned.scaled.take(rows, axis=1).transpose(1, 0, 2).astype(float)
        for rows in (tables.shuffled, tables.background)
    )
    shift = present.mean(axis=2, keepdims=True) - available.mean(axis=2, keepdims=True)
    floor = _MIN_VARIANCE * np.eye(present.shape[1])
    narrow, wide = (_covariance(values) + floor for values in (present, available))
    narrow += (wide - narrow) * _PRIOR_PRESENCES / (present.shape[2] + _PRIOR_PRESENCES)
    precision = np.linalg.inv(wide)
    scatter = precision @ (narrow + shift * shift.swapaxes(1, 2)) @ precision
    own, spread, tightness = (
        np.einsum("rll->rl", each) for each in (precision, scatter, np.linalg.inv(narrow))
    )
    return spread / own + np.log(tightness / own) - 1


def _covariance(values: np.ndarray) -> np.ndarray:
    """(run, layer, layer), from (run, layer, row)."""
    centred = values - values.mean(axis=2, keepdims=True)
    return product(centred, centred.swapaxes(1, 2)) / values.shape[2]

"""MaxEnt: the maximum-entropy density of presences over the background, as maxnet defines it."""

from .explain import permutation_importance, response_curve
from .learner import MaxEnt
from .model import MaxEntModel

__all__ = ["MaxEnt", "MaxEntModel", "permutation_importance", "response_curve"]

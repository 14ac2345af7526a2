"""The Genetic Algorithm for Rule-set Production (Stockwell and Peters 1999), with best subsets."""

from .model import GarpModel
from .settings import Garp
from .unimportance import rank_by_unimportance

__all__ = ["Garp", "GarpModel", "rank_by_unimportance"]

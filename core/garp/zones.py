"""The cells that each rule decides."""

from __future__ import annotations

import copy

import numpy as np

from .predictor import Predictor
from .rules import Rules
from .settings import LOGIT


class Zones:
    """Zonal statistics, gathered block by block.

    `areas` (rule) is the area that each rule decides. For logit rules that conclude presence,
    `lowest` and `highest` (rule, variable) are the extremes of those cells.
    """

    def __init__(self, rules: Rules) -> None:
        self.rules, self._predictor = rules, Predictor(rules)
        self._clear()

    def measure(self, values: np.ndarray, areas: np.ndarray) -> Zones:
        """The zones of these (cell, variable) values alone. Safe on any thread."""
        found = copy.copy(self)
        found._clear()
        by_variable, starts = np.ascontiguousarray(values.T), self.rules.starts
        measured = (self.rules.kind == LOGIT) & self.rules.presence
        for owner, ranks in enumerate(self._predictor.deciding_ranks(values)):
            own = np.arange(starts[owner], starts[owner + 1])
            found.areas[own] = np.bincount(ranks, areas, len(own))[: len(own)]
            for rank in np.flatnonzero(measured[own] & (found.areas[own] > 0)).tolist():
                zone, rule = by_variable.compress(ranks == rank, axis=1), own[rank]
                found.lowest[rule], found.highest[rule] = zone.min(axis=1), zone.max(axis=1)
        return found

    def merge(self, other: Zones) -> None:
        self.areas += other.areas
        np.minimum(self.lowest, other.lowest, out=self.lowest)
        np.maximum(self.highest, other.highest, out=self.highest)

    def _clear(self) -> None:
        self.areas = np.zeros(len(self.rules))
        self.lowest = np.full(self.rules.lower.shape, np.inf)
        self.highest = np.full(self.rules.lower.shape, -np.inf)

"""Rule sets applied to many cells."""

from __future__ import annotations

import numpy as np

from . import bits
from .first_box import FirstBox
from .first_logit import FirstLogit
from .rules import Rules
from .settings import LOGIT


class Predictor:
    """`values` are always (cell, variable). Safe to use from several threads at once."""

    def __init__(self, rules: Rules) -> None:
        rank, is_logit = rules.rank, rules.kind == LOGIT
        self.no_rule = (int(rank.max(initial=0)) // bits.WORD + 1) * bits.WORD
        rank = rank.astype(np.min_scalar_type(self.no_rule))
        self._rank_type = rank.dtype
        # Whichever family tends to decide sooner goes first, and leaves the other fewer cells.
        families: list[tuple[type[FirstBox | FirstLogit], np.ndarray]] = [
            (FirstBox, ~is_logit),
            (FirstLogit, is_logit),
        ]
        if 2 * np.count_nonzero(is_logit[rank == 0]) > rules.set_count:
            families.reverse()
        self._searches = [
            search(rules.subset(own), rank[own], self.no_rule)
            for search, own in families
            if own.any()
        ]
        self._concludes = np.zeros((rules.set_count, self.no_rule + 1), bool)
        self._concludes[rules.owner, rank] = rules.presence

    def deciding_ranks(self, values: np.ndarray) -> np.ndarray:
        """The place in its set of the first rule that fires (set, cell), or `no_rule`."""
        ranks = np.full((len(self._concludes), len(values)), self.no_rule, self._rank_type)
        for search in self._searches:
            search.lower(ranks, values)
        return ranks

    def presence(self, values: np.ndarray) -> np.ndarray:
        """Whether each set predicts presence, as (set, cell)."""
        ranks = self.deciding_ranks(values)
        return np.array([says.take(own) for says, own in zip(self._concludes, ranks, strict=True)])

"""The first range, negated or atomic rule of each set that fires on each cell."""

from __future__ import annotations

import numpy as np

from . import bits
from .cells import put_cells
from .intervals import Intervals
from .rules import Rules
from .settings import NEGATED

_WORDS_PER_CHUNK = 80_000


class FirstBox:
    """Holds, for each variable and interval of its values, a bit set of the rules it satisfies.

    A set has one word, or page, for every 64 ranks.
    """

    def __init__(self, rules: Rules, ranks: np.ndarray, no_rule: int) -> None:
        self._pages = no_rule // bits.WORD
        self._word_count = rules.set_count * self._pages
        self._word, self._bit = rules.owner * self._pages + ranks // bits.WORD, bits.bit(ranks)
        self._earliest = np.full((rules.set_count, 1), no_rule, ranks.dtype)
        np.minimum.at(self._earliest[:, 0], rules.owner, ranks)
        self._all = self._set_of(np.arange(len(rules)))
        self._negated = self._set_of(rules.kind == NEGATED)
        self._lookups = [
            (variable, *self._lookup(rules, variable))
            for variable in np.flatnonzero(rules.uses.any(axis=0)).tolist()
        ]

    def lower(self, ranks: np.ndarray, values: np.ndarray) -> None:
        """Lower `ranks` (set, cell) wherever one of these rules fires sooner."""
        open_cells = np.flatnonzero((ranks > self._earliest).any(axis=0))
        step = max(256, _WORDS_PER_CHUNK // self._word_count)
        best = ranks.take(open_cells, axis=1)
        for first in range(0, len(open_cells), step):
            cells, so_far = open_cells[first : first + step], best[:, first : first + step]
            inside = np.tile(self._all, (len(cells), 1))
            for variable, intervals, sets in self._lookups:
                inside &= sets.take(intervals.of(values[:, variable][cells]), axis=0)
            inside ^= self._negated
            lowest = np.ascontiguousarray(bits.lowest(inside).T, ranks.dtype)
            for page in range(self._pages):
                in_page = lowest[page :: self._pages]
                found = in_page + ranks.dtype.type(page * bits.WORD)
                np.minimum(so_far, np.where(in_page < bits.WORD, found, so_far), out=so_far)
        put_cells(ranks, open_cells, best)

    def _set_of(self, members: np.ndarray) -> np.ndarray:
        words = np.zeros(self._word_count, np.uint64)
        np.add.at(words, self._word[members], self._bit[members])
        return words

    def _lookup(self, rules: Rules, variable: int) -> tuple[Intervals, np.ndarray]:
        """The intervals that the rules make, and the rules satisfied in each (interval, word)."""
        rule, edges, places = rules.switch_points(variable)
        switches = np.zeros((len(edges) + 1, self._word_count), np.uint64)
        switches[0] = self._all ^ self._set_of(np.unique(rule))
        for place in places:
            np.bitwise_xor.at(switches, (place, self._word[rule]), self._bit[rule])
        return Intervals(edges), np.bitwise_xor.accumulate(switches)

"""Rules applied to many cells: for each variable and value, a bit set of the rules it satisfies."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from . import bits
from .rules import Rules
from .settings import LOGIT, NEGATED

_WORDS_PER_CHUNK = 40_000
_LOGITS_PER_CHUNK = 200_000


class Predictor:
    """`values` are always (cell, variable). Safe to use from several threads at once."""

    def __init__(self, rules: Rules) -> None:
        self._rules, rank = rules, rules.rank
        self._pages = int(rank.max(initial=0)) // bits.WORD + 1
        self.no_rule = self._pages * bits.WORD
        self._rank_type = np.min_scalar_type(self.no_rule)
        self._word, self._bit = rules.owner * self._pages + rank // bits.WORD, bits.bit(rank)
        is_logit = rules.kind == LOGIT
        self._boxes, self._negated = self._set_of(~is_logit), self._set_of(rules.kind == NEGATED)
        self._presence = self._set_of(rules.presence)
        self._lookups = [
            (variable, *self._lookup(variable))
            for variable in np.flatnonzero(rules.uses[~is_logit].any(axis=0)).tolist()
        ]
        logits = rules.subset(is_logit)
        self._coefficients = np.column_stack([logits.linear, logits.square, logits.intercept])
        self._logit_starts, self._logit_signs = logits.starts, np.where(logits.presence, 1, -1)
        self._logit_leads = (self.no_rule - rank[is_logit]).astype(self._rank_type)[:, None]
        self._concludes = np.zeros((rules.set_count, self.no_rule + 1), bool)
        self._concludes[rules.owner, rank] = rules.presence

    def deciding_ranks(self, values: np.ndarray) -> np.ndarray:
        """The place in its set of the first rule that fires (set, cell), or `no_rule`."""
        ranks = np.empty((self._rules.set_count, len(values)), self._rank_type)
        for cells, boxes in self._fire_boxes(values):
            in_page = bits.lowest(boxes).T.reshape(len(ranks), self._pages, -1)
            ranks[:, cells] = in_page[:, -1] + self._rank_type.type(self.no_rule - bits.WORD)
            for page in range(self._pages - 2, -1, -1):
                found = in_page[:, page] + self._rank_type.type(page * bits.WORD)
                np.copyto(ranks[:, cells], found, where=in_page[:, page] < bits.WORD)
        starts = self._logit_starts
        for cells, terms in self._logit_terms(values):
            for owner in np.flatnonzero(np.diff(starts)):
                own = slice(starts[owner], starts[owner + 1])
                fired = (self._coefficients[own] @ terms > 0).view(np.uint8)
                first = self.no_rule - (fired * self._logit_leads[own]).max(axis=0)
                np.minimum(ranks[owner, cells], first, out=ranks[owner, cells])
        return ranks

    def presence(self, values: np.ndarray) -> np.ndarray:
        """Whether each set predicts presence, as (set, cell)."""
        ranks = self.deciding_ranks(values)
        return np.array([says.take(own) for says, own in zip(self._concludes, ranks, strict=True)])

    def net_vote(self, values: np.ndarray) -> np.ndarray:
        """Presence rules that fire, minus absence rules that do, over all the sets."""
        votes = np.zeros(len(values), np.float32)
        for cells, boxes in self._fire_boxes(values):
            net = 2 * bits.count(boxes & self._presence).astype(np.float32) - bits.count(boxes)
            votes[cells] = net @ np.ones(net.shape[1], np.float32)
        for cells, terms in self._logit_terms(values):
            for first in range(0, len(self._coefficients), 32):
                some = slice(first, first + 32)
                fired = (self._coefficients[some] @ terms > 0).view(np.int8)
                signs = self._logit_signs[some, None].astype(np.int8)
                votes[cells] += (fired * signs).sum(axis=0, dtype=np.int8)
        return votes

    def _fire_boxes(self, values: np.ndarray) -> Iterator[tuple[slice, np.ndarray]]:
        """For each chunk of cells, the range, negated and atomic rules that fire (cell, word)."""
        step = max(256, _WORDS_PER_CHUNK // len(self._boxes))
        for first in range(0, len(values), step):
            cells = slice(first, first + step)
            inside = np.tile(self._boxes, (len(values[cells]), 1))
            for variable, edges, sets in self._lookups:
                inside &= sets.take(edges.searchsorted(values[cells, variable], "right"), axis=0)
            inside ^= self._negated
            yield cells, inside

    def _logit_terms(self, values: np.ndarray) -> Iterator[tuple[slice, np.ndarray]]:
        """For each chunk of cells, d, d² and 1 as (term, cell)."""
        count, step = values.shape[1], 2048
        for first in range(0, len(values) if len(self._coefficients) else 0, step):
            cells = slice(first, first + step)
            terms = np.ones((2 * count + 1, len(values[cells])))
            np.subtract(values[cells].T, self._rules.centres[:, None], out=terms[:count])
            np.square(terms[:count], out=terms[count:-1])
            yield cells, terms

    def _set_of(self, members: np.ndarray) -> np.ndarray:
        words = np.zeros(self._rules.set_count * self._pages, np.uint64)
        np.add.at(words, self._word[members], self._bit[members])
        return words

    def _lookup(self, variable: int) -> tuple[np.ndarray, np.ndarray]:
        """Edges that cut the variable into intervals, and the rules satisfied (interval, word)."""
        rules = self._rules
        if variable in rules.classes:
            rule, category = np.nonzero(rules.classes[variable])
            lower = upper = rules.categories[variable][category]
        else:
            rule = np.flatnonzero(np.isfinite(rules.lower[:, variable]))
            lower, upper = rules.lower[rule, variable], rules.upper[rule, variable]
        edges, places = np.unique([*lower, *np.nextafter(upper, np.inf)], return_inverse=True)
        switches = np.zeros((len(edges) + 1, len(self._boxes)), np.uint64)
        switches[0] = self._set_of(~np.isin(np.arange(len(rules)), rule))
        both = np.tile(rule, 2)
        np.bitwise_xor.at(switches, (places + 1, self._word[both]), self._bit[both])
        return edges, np.bitwise_xor.accumulate(switches)

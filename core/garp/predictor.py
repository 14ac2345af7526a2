"""Rule sets applied to many cells, and the cells that each rule decides."""

from __future__ import annotations

import copy
from collections.abc import Iterator

import numpy as np

from .. import bits
from ..bits import Intervals, product
from .rules import Rules
from .settings import LOGIT, NEGATED

# So much is worked on together, and stays in the processor's cache.
_CELLS_AT_ONCE = 32_768
_WORDS_AT_ONCE = 40_000
_LOG_ODDS_AT_ONCE = 250_000
# numpy copies rows of four words faster than rows of three.
_MIN_WORDS = 4


class Predictor:
    """`values` are always (cell, variable). Safe to use from several threads at once.

    Each rule has a bit, which is set where it fires. A set's rules lie in order in pages of up to
    64 bits, and short pages share a word. The first pages of all sets come first.
    """

    def __init__(self, rules: Rules) -> None:
        self._set_count, rank = rules.set_count, rules.rank
        pages_per_set = int(rank.max(initial=0)) // bits.WORD + 1
        self.no_rule = pages_per_set * bits.WORD
        page = rank // bits.WORD * rules.set_count + rules.owner
        page_count = pages_per_set * rules.set_count
        self._words, self._starts = _share_words(np.bincount(page, minlength=page_count))
        place = self._starts[page] + rank % bits.WORD
        self._present, self._absent = (
            _with_bits(page_count, page[own], place[own])[:, None]
            for own in (rules.presence, ~rules.presence)
        )
        box, logit = rules.kind != LOGIT, rules.kind == LOGIT
        word_count = max(_MIN_WORDS, int(self._words.max()) + 1)
        self._boxes = _Boxes(rules.subset(box), word_count, self._words[page[box]], place[box])
        self._logits = _Logits(rules.subset(logit), page_count, page[logit], place[logit])

    def deciding_ranks(self, values: np.ndarray) -> np.ndarray:
        """The place in its set of the first rule that fires (set, cell), or `no_rule`."""
        kind, count = np.min_scalar_type(self.no_rule), self._set_count
        ranks = np.empty((count, len(values)), kind)
        # Any that is negative wraps round, and so does its sum with a rule's bit.
        offsets = (np.arange(len(self._starts)) // count * bits.WORD - self._starts).astype(kind)
        for cells, fired in self._fired(values):
            first = bits.lowest(fired & (self._present | self._absent))
            silent = (first == bits.WORD) * kind.type(self.no_rule)
            found = np.maximum(first + offsets[:, None], silent)
            ranks[:, cells] = found.reshape(-1, count, found.shape[1]).min(axis=0)
        return ranks

    def presence(self, values: np.ndarray) -> np.ndarray:
        """Whether each set predicts presence, as (set, cell)."""
        says, count = np.empty((self._set_count, len(values)), bool), self._set_count
        for cells, fired in self._fired(values):
            leading = fired & self._absent
            undenied = leading[:-count] == 0
            # Taking 1 sets every bit before the first absence rule that fires, and none after it.
            leading -= np.uint64(1)
            leading &= fired
            leading &= self._present
            found = leading != 0
            for page in reversed(range(count, len(found), count)):
                before = slice(page - count, page)
                found[before] |= undenied[before] & found[page : page + count]
            says[:, cells] = found[:count]
        return says

    def _fired(self, values: np.ndarray) -> Iterator[tuple[slice, np.ndarray]]:
        """For some cells at a time, the word in which each page lies, as (page, cell)."""
        for cells, words in self._boxes.fired(values):
            pages = words.take(self._words, axis=0)
            self._logits.add_first_fired(values[cells], pages)
            yield cells, pages


def _share_words(lengths: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The first word that has room for each page, and the bit at which it starts there.

    >>> np.array(_share_words(np.array([40, 30, 24, 30]))).tolist()
    [[0, 1, 0, 1], [0, 0, 40, 30]]
    """
    words, starts, used = np.zeros((3, len(lengths)), np.intp)
    for page, length in enumerate(lengths.tolist()):
        words[page] = word = (used <= bits.WORD - length).argmax()
        starts[page] = used[word]
        used[word] += length
    return words, starts


def _with_bits(count: int, word: np.ndarray, place: np.ndarray) -> np.ndarray:
    words = np.zeros(count, np.uint64)
    np.bitwise_or.at(words, word, bits.bit(place))
    return words


class _Boxes:
    """Range, negated and atomic rules.

    Holds, for each variable and interval of its values, a bit set of the rules it satisfies.
    """

    def __init__(self, rules: Rules, word_count: int, word: np.ndarray, place: np.ndarray) -> None:
        every, negated = _with_bits(word_count, word, place), rules.kind == NEGATED
        self._negated = _with_bits(word_count, word[negated], place[negated])[:, None]
        self._intervals, self._satisfied = {}, []
        # Even with no conditions, one variable is needed to give each cell its words.
        for variable in np.flatnonzero(rules.uses.any(axis=0)).tolist() or [0]:
            rule, edges, switch_points = rules.switch_points(variable)
            switches = np.zeros((len(edges) + 1, word_count), np.uint64)
            switches[0] = every ^ _with_bits(word_count, word[rule], place[rule])
            for interval in switch_points:
                np.bitwise_xor.at(switches, (interval, word[rule]), bits.bit(place[rule]))
            self._intervals[variable] = Intervals(edges)
            self._satisfied.append(np.bitwise_xor.accumulate(switches))

    def fired(self, values: np.ndarray) -> Iterator[tuple[slice, np.ndarray]]:
        """For some cells at a time, the rules that fire, as (word, cell)."""
        step = max(256, _WORDS_AT_ONCE // len(self._negated))
        for start in range(0, len(values), _CELLS_AT_ONCE):
            some = values[start : start + _CELLS_AT_ONCE]
            found = [each.of(some[:, variable]) for variable, each in self._intervals.items()]
            for at in range(0, len(some), step):
                inside = bits.common(self._satisfied, [each[at : at + step] for each in found])
                cells = slice(start + at, start + at + len(inside))
                yield cells, np.bitwise_xor(inside.T, self._negated, order="C")


class _Logits:
    """Logit rules, over the variables that any of them uses."""

    def __init__(self, rules: Rules, page_count: int, page: np.ndarray, place: np.ndarray) -> None:
        self._used = used = np.flatnonzero(rules.uses.any(axis=0))
        self._centres = rules.centres[used, None]
        parts = rules.linear[:, used], rules.square[:, used], rules.intercept
        self._coefficients = np.column_stack(parts)
        order = np.argsort(page, kind="stable")
        slots = np.arange(len(page)) - np.searchsorted(page[order], page[order]), page[order]
        # As (slot, page): each page's rules, and how far before the word's end they stand.
        self._rules = np.zeros((np.bincount(page, minlength=1).max(), page_count), np.intp)
        self._leads = np.zeros(self._rules.shape, np.uint8)
        self._rules[slots], self._leads[slots] = order, bits.WORD - place[order]

    def add_first_fired(self, values: np.ndarray, pages: np.ndarray) -> None:
        """Set in `pages` (page, cell) the bit of the first of these rules that fires."""
        if not len(self._rules):
            return
        leads = self._fired(values.T[self._used]).view(np.uint8).take(self._rules, axis=0)
        leads *= self._leads[:, :, None]
        places = (np.uint8(bits.WORD) - leads.max(axis=0)).astype(np.uint64)
        # A shift by 64 leaves no bit.
        pages |= np.left_shift(np.uint64(1), places, out=places)

    def _fired(self, values: np.ndarray) -> np.ndarray:
        """As (rule, cell), of (used variable, cell) values.

        Single precision is twice as fast, and settles all but the cells on a rule's very border.
        """
        fired = np.empty((len(self._coefficients), values.shape[1]), bool)
        clearance = np.empty(values.shape[1], np.float32)
        with np.errstate(all="ignore"):
            terms = self._terms(values, np.float32)
            # Scaled so that no cell's products add up to more than 1, whatever their signs.
            largest = np.maximum(terms[len(values) : -1].max(axis=1), 1e-20)
            sizes = np.abs(self._coefficients) @ np.concatenate([np.sqrt(largest), largest, [1]])
            scaled = (self._coefficients / sizes[:, None]).astype(np.float32)
            step = max(64, _LOG_ODDS_AT_ONCE // len(fired))
            for at in range(0, len(clearance), step):
                log_odds = product(scaled, terms[:, at : at + step])
                np.greater(log_odds, 0, out=fired[:, at : at + step])
                np.abs(log_odds, out=log_odds).min(axis=0, out=clearance[at : at + step])
        # Twice the most that rounding can do. An overflow gives NaN, which is not clear either.
        close = np.flatnonzero(~(clearance > (len(terms) + 4) * np.finfo(np.float32).eps))
        if len(close):
            fired[:, close] = product(self._coefficients, self._terms(values[:, close], float)) > 0
        return fired

    def _terms(self, values: np.ndarray, kind: type) -> np.ndarray:
        """What the coefficients multiply, as (term, cell)."""
        terms: np.ndarray = np.empty((2 * len(values) + 1, values.shape[1]), kind)
        offsets = np.subtract(values, self._centres, out=terms[: len(values)])
        np.square(offsets, out=terms[len(values) : -1])
        terms[-1] = 1
        return terms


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

"""Trees applied to many cells at once, with a bit for each leaf.

A leaf is a box: a set of bins of each variable. A table lists, for each bin, the leaves that allow
it, so a cell's leaves are the AND of one row for each variable, however deep the trees are.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from .. import bits
from .bins import BIN_COUNT
from .growth import LEAF, Trees

# Cells × words that are worked on together, and stay in the processor's cache.
_WORDS_AT_ONCE = 2**15
_MAX_WORDS_IN_A_TABLE = 256
_MAX_COMBINATIONS = 2048
_MIN_CELLS_PER_COMBINATION = 16


class Leaves(NamedTuple):
    """`boxes` (leaf, variable) are sets of bins. A cell gets the `values` of all that hold it."""

    boxes: np.ndarray
    values: np.ndarray

    @classmethod
    def of(cls, trees: Trees, variable_count: int) -> Leaves:
        """Fewer than the trees' own: a whole branch may have one, which those in it correct."""
        boxes, found = np.full((len(trees[0].variables), variable_count), ~np.uint64(0)), []
        inherited = np.zeros(len(boxes), np.int16)
        for (variables, subsets, _), best in zip(trees, _best_values(trees), strict=True):
            values, splits = inherited.clip(*best), variables != LEAF
            found.append((boxes[values != inherited], (values - inherited)[values != inherited]))
            boxes, inherited = boxes[splits].repeat(2, axis=0), values[splits].repeat(2)
            sides = np.column_stack([~subsets[splits], subsets[splits]]).ravel()
            boxes[np.arange(len(boxes)), variables[splits].repeat(2)] &= sides
        return cls(*map(np.concatenate, zip(*found, strict=True)))


def _best_values(trees: Trees) -> list[np.ndarray]:
    """For each level, the ([lowest, highest], node) values that need least correction below it.

    That is where the two branches' spans overlap, or else the gap between them.
    """
    levels, below = [], np.empty((2, 0), np.int16)
    for variables, _, values in reversed(trees):
        ends = np.sort(np.concatenate([below[:, ::2], below[:, 1::2]]), axis=0)
        below = np.tile(values.astype(np.int16), (2, 1))
        below[:, variables != LEAF] = ends[1:3]
        levels.append(below)
    return levels[::-1]


class LeafSum:
    """Adds up the whole-numbered values of the leaves that a cell reaches.

    Leaves of one value share words, so that counting a word's bits adds 64 leaves at once.
    """

    def __init__(self, leaves: Leaves) -> None:
        groups = [
            np.flatnonzero(leaves.values == each) for each in np.unique(leaves.values) if each
        ]
        padded = [np.pad(each, (0, -len(each) % bits.WORD), constant_values=-1) for each in groups]
        slots = np.concatenate([np.full(0 if padded else bits.WORD, -1), *padded])
        # Exact: a table's sums are whole numbers below 2²⁴.
        self._values = leaves.values[slots[:: bits.WORD]].astype(np.float32)
        self._tables = np.array([_by_bin(boxes[slots] * (slots >= 0)) for boxes in leaves.boxes.T])

    def __call__(self, codes: np.ndarray) -> np.ndarray:
        """For `codes` (variable, cell)."""
        totals, groups = np.zeros(codes.shape[1]), list(_groups(codes))
        for first in range(0, len(self._values), _MAX_WORDS_IN_A_TABLE):
            words = slice(first, first + _MAX_WORDS_IN_A_TABLE)
            values, step = self._values[words], _WORDS_AT_ONCE // len(self._values[words])
            tables = [bits.common(self._tables[x.variables, :, words], x.bins) for x in groups]
            for at in range(0, len(totals), step):
                reached = bits.common(tables, [each.rows[at : at + step] for each in groups])
                totals[at : at + step] += bits.count(reached) @ values
        return totals


class _Group(NamedTuple):
    """Variables that share a table. `bins` (variable, row) are the combinations that it needs, and
    `rows` (cell) say which is each cell's."""

    variables: slice
    bins: np.ndarray
    rows: np.ndarray


def _groups(codes: np.ndarray) -> Iterator[_Group]:
    """Neighbouring cells are alike, so several variables together have few combinations of bins."""
    most = min(codes.shape[1] // _MIN_CELLS_PER_COMBINATION, _MAX_COMBINATIONS)
    alone = (
        _Group(slice(number, number + 1), np.arange(BIN_COUNT)[None], own.astype(np.intp))
        for number, own in enumerate(codes)
    )
    group = next(alone)
    for other in alone:
        pairs = group.rows * BIN_COUNT + other.rows
        seen = np.bincount(pairs) > 0
        if np.count_nonzero(seen) > most:
            yield group
            group = other
        else:
            row, last = np.divmod(np.flatnonzero(seen), BIN_COUNT)
            variables = slice(group.variables.start, other.variables.stop)
            bins = np.vstack([group.bins[:, row], last])
            group = _Group(variables, bins, seen.cumsum().take(pairs) - 1)
    yield group


def _by_bin(boxes: np.ndarray) -> np.ndarray:
    """From each leaf's set of bins to each bin's set of leaves, as (bin, word)."""
    allowed = np.unpackbits(boxes.astype("<u8").view(np.uint8), bitorder="little")
    return bits.pack(np.ascontiguousarray(allowed.reshape(-1, BIN_COUNT).T))

"""Trees applied to many cells at once, with a bit for each leaf.

A leaf is a box: a set of bins of each variable. A table lists, for each bin, the leaves that allow
it, so a cell's leaves are the AND of one row for each variable, however deep the trees are.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from .. import bits
from .bins import BIN_COUNT
from .growth import LEAF, Trees

# Cells × words that are worked on together, and stay in the processor's cache.
_WORDS_AT_ONCE = 2**15


class Leaves(NamedTuple):
    """`boxes` (leaf, variable) are sets of bins; `values` are by leaf."""

    boxes: np.ndarray
    values: np.ndarray

    @classmethod
    def of(cls, trees: Trees, variable_count: int) -> Leaves:
        boxes, found = np.full((len(trees[0].variables), variable_count), ~np.uint64(0)), []
        for variables, subsets, values in trees:
            ends = variables == LEAF
            found.append((boxes[ends], values[ends]))
            boxes = boxes[~ends].repeat(2, axis=0)
            sides = np.column_stack([~subsets[~ends], subsets[~ends]]).ravel()
            boxes[np.arange(len(boxes)), variables[~ends].repeat(2)] &= sides
        return cls(*map(np.concatenate, zip(*found, strict=True)))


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
        # Exact: the sums are whole numbers below 2²⁴.
        self._values = leaves.values[slots[:: bits.WORD]].astype(np.float32)
        self._tables = [_by_bin(boxes[slots] * (slots >= 0)) for boxes in leaves.boxes.T]

    def __call__(self, codes: np.ndarray) -> np.ndarray:
        """For `codes` (variable, cell)."""
        totals, step = np.empty(codes.shape[1]), max(_WORDS_AT_ONCE // len(self._values), 1)
        for start in range(0, len(totals), step):
            cells = slice(start, start + step)
            totals[cells] = bits.count(bits.common(self._tables, codes[:, cells])) @ self._values
        return totals


def _by_bin(boxes: np.ndarray) -> np.ndarray:
    """From each leaf's set of bins to each bin's set of leaves, as (bin, word)."""
    allowed = np.unpackbits(boxes.astype("<u8").view(np.uint8), bitorder="little")
    return bits.pack(np.ascontiguousarray(allowed.reshape(-1, BIN_COUNT).T))

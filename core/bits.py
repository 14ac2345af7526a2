"""Fast array operations for fitting and mapping: bit sets, intervals and small products.

Sets are the bits of 64-bit words. Member i is bit i % 64 of word i // 64.
"""

from collections.abc import Sequence
from functools import reduce

import numpy as np

WORD = 64
_BUCKETS_PER_EDGE = 128
_MAX_BUCKETS = 2**16
MAX_MULTIPLICATIONS = 262_144

Arrays = Sequence[np.ndarray] | np.ndarray


def pack(members: np.ndarray) -> np.ndarray:
    """Booleans as words, along the last axis, whose length is a multiple of 64.

    >>> pack(np.arange(128) % 64 < 2)
    array([3, 3], dtype=uint64)
    """
    words = np.packbits(members.reshape(-1), bitorder="little").view("<u8")
    return words.reshape(*members.shape[:-1], members.shape[-1] // WORD)


def bit(member: np.ndarray) -> np.ndarray:
    """The word that holds each member alone."""
    return np.uint64(1) << (member % WORD).astype(np.uint64)


def count_by_arithmetic(words: np.ndarray) -> np.ndarray:
    """The bits set in each word, by summing pairs, then nibbles, then bytes."""
    spare = words >> np.uint64(1)
    spare &= np.uint64(0x5555555555555555)
    sums = words - spare
    np.right_shift(sums, np.uint64(2), out=spare)
    spare &= np.uint64(0x3333333333333333)
    sums &= np.uint64(0x3333333333333333)
    sums += spare
    sums += np.right_shift(sums, np.uint64(4), out=spare)
    sums &= np.uint64(0x0F0F0F0F0F0F0F0F)
    sums *= np.uint64(0x0101010101010101)
    sums >>= np.uint64(56)
    return sums.astype(np.uint8)


# numpy 1.26, which QGIS 3.40 ships, has no population count of its own.
count = getattr(np, "bitwise_count", count_by_arithmetic)


def lowest(words: np.ndarray) -> np.ndarray:
    """Each word's lowest member, or 64 if it is empty.

    >>> lowest(np.array([0b1100, 1, 0], np.uint64))
    array([ 2,  0, 64], dtype=uint8)
    """
    return count(~words & (words - np.uint64(1)))


def common(tables: Arrays, rows: Arrays) -> np.ndarray:
    """The members (cell, word) that are in each cell's row of every table (row, word).

    >>> common([np.array([[0b011], [0b110]]), np.array([[0b101]])], np.array([[0, 1], [0, 0]]))
    array([[1],
           [4]])
    """
    words = tables[0].take(rows[0], axis=0)
    for table, own in zip(tables[1:], rows[1:], strict=True):
        words &= table.take(own, axis=0)
    return words


class Intervals:
    """`edges.searchsorted(values, "right")`, several times faster.

    Most values fall in an even bucket that holds no edge, and are only looked up.

    >>> Intervals(np.array([1.0, 2.0, 4.0])).of(np.array([0, 1, 3, 9]))
    array([0, 1, 2, 3])
    """

    def __init__(self, edges: np.ndarray) -> None:
        self._edges = edges
        self._count = min(_BUCKETS_PER_EDGE * (len(edges) + 1), _MAX_BUCKETS)
        first, last = edges[[0, -1]].clip(-1e30, 1e30) if len(edges) else (0, 0)
        width = (last - first) / (self._count - 4) if last - first > 1e-30 else 1
        self._origin, self._scale = np.float32(first - 2 * width), np.float32(1 / width)
        edges_in = np.bincount(self._buckets(edges), minlength=self._count)
        self._table = np.where(edges_in, -1, edges_in.cumsum())

    def of(self, values: np.ndarray) -> np.ndarray:
        # NaN has no bucket, and must not stop the lookup.
        found = self._table.take(self._buckets(values), mode="clip")
        near_edge = (found < 0).nonzero()
        found[near_edge] = self._edges.searchsorted(values[near_edge], "right")
        return found

    def _buckets(self, values: np.ndarray) -> np.ndarray:
        """Never lower for a higher value, whatever the rounding, so single precision will do."""
        with np.errstate(over="ignore", invalid="ignore"):
            places = np.subtract(values, self._origin, dtype=np.float32)
            places *= self._scale
            return places.clip(0, self._count - 1, out=places).astype(np.intp)


class Polyline:
    """`np.interp(values, x, y)` by the same arithmetic, but with no binary search.

    >>> Polyline(np.array([1.0, 2, 2, 4]), np.array([0.0, 1, 5, 7])).at(np.array([0, 1.5, 2, 3, 9]))
    array([0. , 0.5, 5. , 6. , 7. ])
    """

    def __init__(self, x: np.ndarray, y: np.ndarray) -> None:
        self._intervals = Intervals(x)
        # Each interval's start and slope. No value falls between two equal x.
        self._x, self._y = np.append(x[0], x), np.append(y[0], y)
        with np.errstate(divide="ignore", invalid="ignore"):
            self._slopes = np.pad(np.diff(y) / np.diff(x), 1)

    def at(self, values: np.ndarray) -> np.ndarray:
        own = self._intervals.of(values)
        return self._slopes.take(own) * (values - self._x.take(own)) + self._y.take(own)


def product(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """`left @ right`, in pieces along the inner or the last axis, whichever is longer.

    OpenBLAS hands a large product to threads of its own, which then fight ours for the cores, and
    which may add its terms in another order. numpy cannot switch them off.
    """
    rows, (inner, columns) = left.shape[-2], right.shape[-2:]
    step = max(16, MAX_MULTIPLICATIONS // max(1, rows * min(inner, columns)))
    if inner > columns:
        pieces = (slice(at, at + step) for at in range(0, inner, step))
        return reduce(np.add, (left[..., piece] @ right[..., piece, :] for piece in pieces))
    result = np.empty((*left.shape[:-1], columns), left.dtype)
    for at in range(0, columns, step):
        np.matmul(left, right[..., at : at + step], out=result[..., at : at + step])
    return result

"""Values that stand for no data without being declared, known by how they stand apart."""

import numpy as np

# What people and programs write for no data: runs of nines, and the ends of the integer types.
_NINES = [10**digits - rest for digits in range(3, 10) for rest in (1, 0.1, 0.01)]
_TYPE_ENDS = [2**bits - step for bits in (8, 15, 16, 31, 32) for step in range(1, 8)]
_POSITIVE_MARKS = np.array([*_NINES, *_TYPE_ENDS, 2**15, 2**31, 127, 128])
_MARKS = np.concatenate([_POSITIVE_MARKS, -_POSITIVE_MARKS, [-99, -99.9, -99.99]])

# A layer with fewer different values may hold codes or scores, which lie anywhere.
_MIN_DISTINCT = 20
_MAX_FILLS_AT_AN_END = 8
_NEIGHBOURS = 10
_MIN_SHARE = 0.005
# In ranges of the other values: how far out a value must lie if nothing else marks it as a fill.
_MIN_GAP = 5
# How many times longer than the other a tail is in a layer such as population.
_MIN_SKEW = 8
_MIN_SPIKE = 50


def find_fills(sample: np.ndarray, categorical: bool = False, zero: float = 0) -> list[float]:
    """The fills among a layer's sorted stored values, with no NaN. `zero` is how 0 is stored.

    >>> rain = np.arange(400.0, 900)
    >>> [find_fills(np.sort([*rain, *[sea] * 100])) for sea in (-999, 0, 950, 12345)]
    [[-999.0], [], [], [12345.0]]
    """
    is_border = np.ones(len(sample) + 1, bool)
    is_border[1:-1] = sample[1:] != sample[:-1]
    borders = np.flatnonzero(is_border)
    values, counts = sample[borders[:-1]], np.diff(borders)
    marked, values = _are_marks(values), values.astype(float)
    if categorical:
        # Legends use codes such as 255 and 999 for classes too.
        marked &= (values < 0) | (values >= 2**15 - 1)
    common = (counts >= max(_MIN_SHARE * len(sample), 3)) & (not categorical)
    start = _count_apart(values, marked, common, zero)
    stop = len(values) - _count_apart(
        values[start:][::-1], marked[start:][::-1], common[start:][::-1], zero
    )
    spikes = [
        index
        for index in np.flatnonzero(marked & common)
        if abs(values[index]) >= 999
        and stop - start >= _MIN_DISTINCT
        and start < index < stop - 1
        and counts[index] > _MIN_SPIKE * np.median(counts[max(index - 5, 0) : index + 6])
    ]
    return values[[*range(start), *spikes, *range(stop, len(values))]].tolist()


def fills_beyond(data: np.ndarray, categorical: bool = False) -> list[float]:
    """The marks too far from an ascending sample of a layer's data to be data elsewhere in it."""
    lowest, highest = data.min(initial=0), data.max(initial=0)
    below = (min(2 * lowest, -999) if data.size else -9999) >= _MARKS
    middle = data[(data.size - 1) // 2 : data.size // 2 + 1]
    bounded = data.size and not _has_long_tail(highest, middle.mean(), data[0])
    above = (max(3 * highest, 2**15 - 1 if categorical else 9999) <= _MARKS) & bool(bounded)
    return _MARKS[below | above].tolist()


def _are_marks(ascending: np.ndarray) -> np.ndarray:
    """At single precision, through which many files have passed."""
    single, marks = ascending.astype(np.float32, copy=False), _MARKS.astype(np.float32)
    starts, stops = (single.searchsorted(marks, side) for side in ("left", "right"))
    marked = np.zeros(len(single), bool)
    for start, stop in zip(starts[starts < stops], stops[starts < stops], strict=True):
        marked[start:stop] = True
    return marked


def _count_apart(values: np.ndarray, marked: np.ndarray, common: np.ndarray, zero: float) -> int:
    """How many of the first of some distinct, ordered values are fills."""
    for count in range(min(_MAX_FILLS_AT_AN_END, len(values)), 0, -1):
        ends = values[:count], marked[:count], common[:count]
        if (ends[1] | ends[2]).all() and _are_fills(*ends, values[count:], zero).all():
            return count
    return 0


def _are_fills(
    ends: np.ndarray, marked: np.ndarray, common: np.ndarray, rest: np.ndarray, zero: float
) -> np.ndarray:
    """Judge the outermost values against the rest, which are in order from the nearest."""
    fills = marked & (ends <= -9999)
    if len(rest) < 2:
        # Any other layer of two values is a map of yes and no.
        return fills
    gap, extent, near = abs(rest[0] - ends[-1]), np.ptp(rest), np.ptp(rest[:_NEIGHBOURS])
    only_negative = (ends < 0) & (rest.min() >= 0)
    fills |= marked & only_negative
    fills |= marked & (gap > 2 * near) & (common | (np.abs(ends) >= 9999) | (gap > extent))
    if len(rest) < _MIN_DISTINCT:
        return fills
    # What lies between zero and the data, or far along a long tail, may have been measured.
    outward = (ends - zero) * (ends - rest[0]) > 0
    remote = gap > _MIN_GAP * extent and not _has_long_tail(*rest[[0, len(rest) // 2, -1]])
    unlike = remote | (only_negative & (ends <= -50) & (ends % 1 == 0))
    return fills | (common & ((marked & (gap > near / 2)) | (outward & unlike)))


def _has_long_tail(end: float, middle: float, other_end: float) -> bool:
    return abs(end - middle) >= _MIN_SKEW * abs(middle - other_end)

"""Which of a few intervals each of many values is in."""

import numpy as np

_BUCKETS = 4096


class Intervals:
    """`edges.searchsorted(values, "right")`, several times faster.

    Most values fall in an even bucket that holds no edge, and are only looked up.

    >>> Intervals(np.array([1.0, 2.0, 4.0])).of(np.array([0, 1, 3, 9]))
    array([0, 1, 2, 3])
    """

    def __init__(self, edges: np.ndarray) -> None:
        self._edges = edges
        span = float(edges[-1] - edges[0]) if len(edges) else 0
        self._scale = (_BUCKETS - 4) / span if span > 1e-100 else 1.0
        self._origin = (edges[0] if len(edges) else 0) - 2 / self._scale
        edges_in = np.bincount(self._buckets(edges), minlength=_BUCKETS)
        self._table = np.where(edges_in, -1, edges_in.cumsum())

    def of(self, values: np.ndarray) -> np.ndarray:
        found = self._table.take(self._buckets(values))
        near_edge = np.flatnonzero(found < 0)
        found[near_edge] = self._edges.searchsorted(values[near_edge], "right")
        return found

    def _buckets(self, values: np.ndarray) -> np.ndarray:
        """Never lower for a higher value, whatever the rounding."""
        places = values.astype(float)
        places -= self._origin
        places *= self._scale
        return places.clip(0, _BUCKETS - 1, out=places).astype(np.intp)

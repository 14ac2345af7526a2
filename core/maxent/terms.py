"""The terms of a fitted model: the features that kept a coefficient."""

from dataclasses import dataclass

import numpy as np

LINEAR, QUADRATIC, PRODUCT = "linear", "quadratic", "product"
HINGE, THRESHOLD, CATEGORY = "hinge", "threshold", "category"
VARIABLE_COUNTS = {LINEAR: 1, QUADRATIC: 2, PRODUCT: 2, HINGE: 1, THRESHOLD: 1, CATEGORY: 1}


@dataclass(frozen=True)
class Term:
    """A coefficient times a feature of the variables with these positions.

    A hinge is its variable held between `low` and `high`. A threshold is 1 from `low` upwards,
    and a category is 1 at the code `low`. The others multiply their variables, and ranged from
    `low` to `high` in training.
    """

    kind: str
    variables: tuple[int, ...]
    coefficient: float
    low: float
    high: float

    def write_feature(self, values: np.ndarray, clamp: bool, out: np.ndarray) -> None:
        """Fill `out` (cell) from `values` (variable, cell)."""
        feature = values[self.variables[0]]
        if self.kind == THRESHOLD:
            out[:] = feature >= self.low
        elif self.kind == CATEGORY:
            out[:] = feature == self.low
        else:
            if len(self.variables) == 2:
                feature = np.multiply(feature, values[self.variables[1]], out=out)
            if clamp or self.kind == HINGE:
                feature.clip(self.low, self.high, out=out)
            else:
                out[:] = feature

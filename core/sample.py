"""What a learner learns from, and the shape that GARP and MaxEnt share."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
from numpy.typing import ArrayLike

from .errors import InputError, require_between
from .progress import SILENT, Progress

FEWEST_PRESENCES = 5
MOST_VARIABLES = 250
MOST_CLASSES = 2_000


@dataclass(frozen=True)
class Variable:
    """An environmental variable. A categorical one's values are class codes."""

    name: str
    categorical: bool = False


@dataclass(frozen=True)
class Sample:
    """Environmental values at a species' presences and across the area it could occupy.

    `presences` and `background` are float64 (cell, variable), with no missing values.
    `weights` (background cell) is the share of the area that each stands for, in any unit.
    """

    variables: tuple[Variable, ...]
    presences: np.ndarray
    background: np.ndarray
    weights: np.ndarray

    @classmethod
    def from_arrays(
        cls,
        presences: ArrayLike,
        background: ArrayLike,
        names: Sequence[str] | None = None,
        categorical: Collection[str] = (),
        weights: ArrayLike | None = None,
    ) -> Sample:
        """Make a sample from two (cell, variable) tables. Unnamed variables are x1, x2, ..."""
        present, available = np.asarray(presences, float), np.asarray(background, float)
        if present.ndim != 2 or present.shape[1:] != available.shape[1:]:
            raise InputError(
                "Presences and background must be (cell, variable) tables with the same "
                f"variables, not of shapes {present.shape} and {available.shape}."
            )
        if not (np.isfinite(present).all() and np.isfinite(available).all()):
            raise InputError("Some values are missing or infinite. Remove those rows.")
        if names is None:
            names = [f"x{number + 1}" for number in range(present.shape[1])]
        if not len(names) == len(set(names)) == present.shape[1]:
            raise InputError(f"Give {present.shape[1]} different names, not {list(names)}.")
        if unknown := set(categorical) - set(names):
            raise InputError(f"The categorical variables {sorted(unknown)} are not among {names}.")
        shares = np.ones(len(available)) if weights is None else np.asarray(weights, float)
        if shares.shape != (len(available),) or not (np.isfinite(shares) & (shares > 0)).all():
            raise InputError("Give one positive weight for each background row.")
        variables = tuple(Variable(name, name in categorical) for name in names)
        return cls(variables, present, available, shares)

    def require_fit_for_learning(self) -> None:
        """Refuse a sample from which no learner could make a meaningful model."""
        require_between("The number of variables", len(self.variables), 1, MOST_VARIABLES)
        if len(self.presences) < FEWEST_PRESENCES:
            raise InputError(
                f"Too few presences: {len(self.presences)} in different cells with data, and a "
                f"model needs {FEWEST_PRESENCES}. Add records, or use finer or wider layers."
            )
        if not len(self.background) or not np.ptp(self.background, axis=0).any():
            names = ", ".join(variable.name for variable in self.variables)
            raise InputError(
                f"Every layer is constant in the calibration area ({names}), so no place differs "
                "from another. Add a layer that varies, or widen the area."
            )
        for variable, values in zip(self.variables, self.background.T, strict=True):
            if variable.categorical and len(np.unique(values)) > MOST_CLASSES:
                raise InputError(
                    f"The categorical layer '{variable.name}' has more than {MOST_CLASSES:,} "
                    "classes. Merge classes, or give it as an ordinary layer."
                )


def as_values(values: ArrayLike, variables: Sequence[Variable]) -> np.ndarray:
    """Check a table of cells for which a model is to predict."""
    table = np.asarray(values)
    if table.shape[1:] != (len(variables),):
        raise InputError(
            f"The model needs a (cell, variable) table of {len(variables)} variables, not one of "
            f"shape {table.shape}."
        )
    if not np.isfinite(table).all():
        raise InputError("Some values are missing or infinite. Predict for complete rows only.")
    return table


class Model(Protocol):
    """What a learner learned. `values` are (cell, variable), in the order of `variables`."""

    @property
    def variables(self) -> tuple[Variable, ...]: ...

    def predict(self, values: np.ndarray) -> np.ndarray:
        """The learner's own map: GARP's count of agreeing models, or MaxEnt's output."""

    def suitability(self, values: np.ndarray) -> np.ndarray:
        """A continuous score from 0 to 1."""

    def to_dict(self) -> dict[str, Any]:
        """Plain JSON values, from which the class's `from_dict` restores the model exactly."""


class Learner(Protocol):
    """A frozen dataclass of settings."""

    def fit(
        self, sample: Sample, seed: int = 0, progress: Progress = SILENT, threads: int = 1
    ) -> Model: ...

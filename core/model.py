"""What every learner and every model has. Nothing outside their packages knows more of them."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Any, ClassVar

import numpy as np

from .errors import InputError, NoSignal
from .parallel import ordered_map
from .progress import SILENT, Progress
from .sample import Sample, Variable
from .settings import Settings
from .table import Table

OUTPUT, SUITABILITY = "OUTPUT", "SUITABILITY"
_MAX_CELLS_PER_SLICE, _MAX_VALUES_PER_SLICE = 2**16, 2**19

Compute = Callable[[np.ndarray], np.ndarray]


@dataclass(frozen=True)
class Scale:
    """What a map's values mean. They run from 0 to about `top`, and a count's are whole numbers."""

    name: str
    label: str
    top: float = 1.0
    is_count: bool = False

    @property
    def dtype(self) -> np.dtype:
        """How a map stores them, with room for a value that marks missing cells."""
        return np.min_scalar_type(int(self.top) + 1) if self.is_count else np.dtype(np.float32)


@dataclass(frozen=True)
class ModelMap:
    """A map that a model can make: `finish(compute(values))`, as (cell) or (cell, band).

    Maps with the same `compute` share its result. A map of rule numbers has, in `conclusions`,
    whether each rule of its first band concludes presence.
    """

    compute: Compute
    scale: Scale
    finish: Compute = np.asarray
    band_names: Sequence[str] = ()
    conclusions: Sequence[bool] = ()


class Model:
    """What a learner learned. `values` are (cell, variable); pass them through `as_values`."""

    variables: tuple[Variable, ...]

    def suitability(self, values: np.ndarray) -> np.ndarray:
        """A continuous score from 0 to 1."""
        raise NotImplementedError

    def to_dict(self) -> dict[str, Any]:
        """Plain JSON values, from which the learner's `restore` makes the same model."""
        raise NotImplementedError

    def predict(self, values: np.ndarray) -> np.ndarray:
        """The learner's own map, on `scale`."""
        return self.suitability(values)

    @property
    def suitability_scale(self) -> Scale:
        return Scale("suitability", "suitability")

    @property
    def scale(self) -> Scale:
        return self.suitability_scale

    def maps(self) -> dict[str, ModelMap]:
        """By the name of their output: these two, and the learner's `MAPS`."""
        return {
            OUTPUT: ModelMap(self.predict, self.scale),
            SUITABILITY: ModelMap(self.suitability, self.suitability_scale),
        }

    def for_threshold(self, at_presences: np.ndarray) -> np.ndarray:
        """The scores on which a threshold is chosen, given the map's at the training presences."""
        return at_presences

    def members(self) -> Mapping[str, Model]:
        """By name, the models of which this one is the mean, each on this one's scale."""
        return {}

    def tables(self) -> dict[str, Table]:
        """By the name of their output: the learner's `TABLES`."""
        return {}

    def facts(self) -> dict[str, str]:
        """What a reader should know of this fit, in words."""
        return {}

    def variable_columns(self) -> Table:
        """Further columns for the table of importance, with a row for each variable."""
        return {}

    def likelihood(self, sample: Sample) -> tuple[int, float] | None:
        """Its number of coefficients and the presences' log-likelihood, if it has such things."""
        return None


@dataclass(frozen=True)
class Learner(Settings):
    """Frozen settings and `_fit`. One line in `learners.py` registers a subclass.

    `KEY` names it in model files, and never changes. `METHOD` describes it in a paper's methods.
    `MAPS` and `TABLES` are the labels of its models' own outputs, by the outputs' names.
    `TUNED` are the settings that a comparison varies, by the names of their columns there.
    """

    KEY: ClassVar[str]
    NAME: ClassVar[str]
    METHOD: ClassVar[str]
    BACKGROUND_SIZE: ClassVar[int] = 10_000
    # Whether a fit takes hundredths of a second, so that a search can afford a thousand.
    IS_QUICK: ClassVar[bool] = False
    MAPS: ClassVar[Mapping[str, str]] = {}
    TABLES: ClassVar[Mapping[str, str]] = {}
    TUNED: ClassVar[Mapping[str, str]] = {}

    def fit(
        self, sample: Sample, seed: int = 0, progress: Progress = SILENT, threads: int = 1
    ) -> Any:
        """A model. The same seed gives the same one on any number of threads."""
        if not isinstance(sample, Sample):
            raise InputError(
                "fit takes a sample and a seed, not X and y. Make the sample with "
                "Sample.from_arrays(X[y == 1], X[y == 0])."
            )
        sample.require_fit_for_learning()
        return self._fit(sample, seed, progress, threads)

    def refit(
        self, earlier: Any, sample: Sample, seed: int, progress: Progress, threads: int
    ) -> Any:
        """`fit`, which a learner may make quicker by starting from its model of a like sample."""
        return self.fit(sample, seed, progress, threads)

    def describe(self, model: Any) -> str:
        """The method, with the settings as they were used for a model, for a paper's methods."""
        settings = (
            f"{name.replace('_', ' ')}: {each.in_words(getattr(self, name))}"
            for name, each in self.described().items()
        )
        return f"{self.METHOD} [{'; '.join(settings)}]"

    @classmethod
    def fit_together(
        cls, learners: Sequence[Any], sample: Sample, seed: int, progress: Progress
    ) -> Iterator[Model | None]:
        """For each of several settings, its model or, if the map would be flat, None.

        A learner whose fits can share work overrides this.
        """
        for learner in learners:
            try:
                yield learner.fit(sample, seed, progress)
            except NoSignal:
                yield None

    def restore(self, plain: dict[str, Any]) -> Model:
        """The inverse of a model's `to_dict`. Damage raises KeyError, TypeError or ValueError."""
        raise NotImplementedError

    def _fit(self, sample: Sample, seed: int, progress: Progress, threads: int) -> Model:
        """Raises `NoSignal` if the map would be flat."""
        raise NotImplementedError


def fit_all(
    learners: Sequence[Learner], sample: Sample, seed: int, progress: Progress
) -> Iterator[Model | None]:
    """`fit_together` for learners of any kinds, in their order."""
    for kind, alike in groupby(learners, lambda learner: type(learner)):
        yield from kind.fit_together(list(alike), sample, seed, progress)


def in_slices(
    compute: Compute, values: np.ndarray, progress: Progress = SILENT, threads: int = 1
) -> np.ndarray:
    """`compute` of any number of (cell, variable) values, in slices that are quick to cancel."""
    size = min(_MAX_CELLS_PER_SLICE, _MAX_VALUES_PER_SLICE // values.shape[1])
    parts = progress.slices(max(len(values), 1), size)
    return np.concatenate(list(ordered_map(lambda part: compute(values[part]), parts, threads)))


def map_scores(model: Model, values: np.ndarray, progress: Progress = SILENT) -> np.ndarray:
    """A model's predictions with the digits that its map stores, so that both meet a threshold."""
    return in_slices(model.predict, values, progress).astype(model.scale.dtype)

"""MaxEnt's settings, and the fit."""

from dataclasses import dataclass, replace

import numpy as np

from ..errors import InputError, require_between
from ..progress import SILENT, Progress
from ..sample import Sample
from .design import Design, Training
from .explain import permutation_importance
from .loss import Loss, Point
from .model import OUTPUTS, Domain, MaxEntModel
from .penalties import automatic_classes
from .solver import solve

CLASS_NAMES = {"l": "linear", "q": "quadratic", "p": "product", "h": "hinge", "t": "threshold"}
REGULARISATION_LIMITS = (0.01, 100)
# The Maxent program's default number of background cells.
BACKGROUND_SIZE = 10_000


@dataclass(frozen=True)
class MaxEnt:
    """Maximum-entropy modelling as maxnet defines it (Phillips et al. 2017), with its defaults.

    `classes` are letters of `CLASS_NAMES`, or empty to choose by the number of presences.
    `regularisation` multiplies every penalty. `clamp` holds predictions to the training range.
    `importance` says whether to measure permutation importance, the only use of the seed.

    >>> background = np.linspace(0, 30, 301)[:, None]
    >>> model = MaxEnt().fit(Sample.from_arrays(background[180:221], background))
    >>> model.predict(np.array([[5.0], [20.0]])).round(1)
    array([0. , 0.8])
    """

    classes: str = ""
    regularisation: float = 1.0
    clamp: bool = True
    output: str = OUTPUTS[0]
    importance: bool = True

    def __post_init__(self) -> None:
        if not set(self.classes) <= set(CLASS_NAMES):
            raise InputError(f"Feature classes are letters of 'lqpht', not '{self.classes}'.")
        if self.output not in OUTPUTS:
            raise InputError(f"The output must be one of {OUTPUTS}, not '{self.output}'.")
        require_between(
            "The regularisation multiplier", self.regularisation, *REGULARISATION_LIMITS
        )

    def fit(
        self, sample: Sample, seed: int = 0, progress: Progress = SILENT, threads: int = 1
    ) -> MaxEntModel:
        """Fit a model, on one thread. A sample that would give a flat map is refused."""
        sample.require_fit_for_learning()
        model = self._fit_terms(sample, progress.part(0, 0.9))
        if self.importance:
            shares = permutation_importance(model, sample, seed, progress.part(0.9, 1))
            model = replace(model, importance=tuple(shares.tolist()))
        progress.update(1)
        return model

    def _fit_terms(self, sample: Sample, progress: Progress) -> MaxEntModel:
        training = Training.of(sample)
        choices = [self.classes] if self.classes else automatic_classes(training.presence_count)
        for classes in choices:
            design = Design.of(training, classes, progress)
            if not design.feature_count:
                continue
            solution = solve(Loss.of(design, training, self.regularisation), progress)
            if not solution.coefficients.any():
                continue
            if classes != choices[0]:
                progress.warn(
                    f"With {class_names(choices[0])} features the map would be flat, so the "
                    f"model uses {class_names(classes)} features."
                )
            return self._model(sample, training, design, solution, classes)
        names = ", ".join(variable.name for variable in sample.variables)
        raise InputError(
            f"No {class_names(choices[-1])} feature of the layers ({names}) tells the "
            f"{training.presence_count:,} presences from the background, so the map would be "
            "flat. Add records, layers or feature classes, or lower the regularisation multiplier."
        )

    def _model(
        self, sample: Sample, training: Training, design: Design, solution: Point, classes: str
    ) -> MaxEntModel:
        log_raw = solution.link - solution.link[training.areas > 0].max()
        log_raw -= np.log(training.areas @ np.exp(np.minimum(log_raw, 0)))
        at_presences = log_raw[: training.presence_count]
        model = MaxEntModel(
            variables=sample.variables,
            domains=tuple(_domain(training, number) for number in range(len(sample.variables))),
            terms=design.terms(solution.coefficients),
            intercept=0.0,
            entropy=-float((training.areas * np.exp(log_raw)) @ log_raw),
            gain=float(at_presences.mean() + np.log(training.areas.sum())),
            classes=classes,
            regularisation=self.regularisation,
            clamp=self.clamp,
            output=self.output,
        )
        # Terms differ from the design's features by constants, which any one cell reveals.
        return replace(model, intercept=float(log_raw[0] - model.link(sample.presences[:1])[0]))


def class_names(classes: str) -> str:
    """Feature classes in words.

    >>> class_names("hl")
    'linear, hinge'
    """
    return ", ".join(name for letter, name in CLASS_NAMES.items() if letter in classes)


def _domain(training: Training, variable: int) -> Domain:
    values, origin = training.values[variable], float(training.origins[variable])
    present = values[: training.presence_count]
    lowest, highest = float(training.lowest[variable]), float(training.highest[variable])
    if not training.categorical[variable]:
        return Domain(lowest + origin, highest + origin, float(present.mean()) + origin, origin)
    codes, counts = np.unique(present, return_counts=True)
    commonest = float(codes[counts.argmax()])
    return Domain(lowest, highest, commonest, codes=tuple(np.unique(values).tolist()))

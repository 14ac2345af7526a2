"""MaxEnt's settings, and the fit."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from typing import Any, ClassVar

import numpy as np

from ..errors import NoSignal
from ..model import Learner, Model
from ..progress import Progress
from ..sample import Sample
from ..settings import setting
from .design import Design, Training
from .loss import Loss, Point
from .model import CLASS_NAMES, FEATURES, OUTPUTS, Domain, MaxEntModel, class_names
from .solver import solve
from .terms import Term

MULTIPLIER_LIMITS = (0.01, 100)
# A model with more has fitted its own sample's noise, which takes longer to undo than to redo.
_MAX_STARTING_TERMS = 150
# The automatic classes, each with the fewest presences that it needs.
AUTOMATIC_CLASSES = {"l": 0, "lq": 10, "lqh": 15, "lqph": 80}


@dataclass(frozen=True)
class MaxEnt(Learner):
    """Maximum-entropy modelling as maxnet defines it (Phillips et al. 2017), with its defaults.

    `classes` are letters of `CLASS_NAMES`, or empty to choose by the number of presences.
    `regularisation` multiplies every penalty. `clamp` holds predictions to the training range.

    >>> background = np.linspace(0, 30, 301)[:, None]
    >>> model = MaxEnt().fit(Sample.from_arrays(background[180:221], background))
    >>> model.predict(np.array([[5.0], [20.0]])).round(1)
    array([0. , 0.8])
    """

    KEY = "maxent"
    NAME = "MaxEnt"
    METHOD = "MaxEnt, as the R package maxnet defines it (Phillips et al. 2017)"
    IS_QUICK = True
    TABLES: ClassVar[Mapping[str, str]] = {FEATURES: "Features"}
    TUNED: ClassVar[Mapping[str, str]] = {
        "feature_classes": "classes",
        "multiplier": "regularisation",
    }

    classes: str = setting(
        "",
        "Feature classes (if none, chosen by the number of presences)",
        options={letter: name.capitalize() for letter, name in CLASS_NAMES.items()},
        several=True,
        parameter="FEATURE_CLASSES",
    )
    regularisation: float = setting(1.0, "Regularisation multiplier", MULTIPLIER_LIMITS, decimals=2)
    clamp: bool = setting(True, "Clamp to the training range", advanced=True)
    output: str = setting(
        OUTPUTS[0],
        "Scale of the map",
        options={name: name.capitalize() for name in OUTPUTS},
        parameter="OUTPUT_SCALE",
    )

    def describe(self, model: MaxEntModel) -> str:
        return Learner.describe(replace(self, classes=model.classes), model)

    def restore(self, plain: dict[str, Any]) -> MaxEntModel:
        return MaxEntModel.from_dict(plain)

    @classmethod
    def fit_together(
        cls, learners: Sequence[Any], sample: Sample, seed: int, progress: Progress
    ) -> Iterator[Model | None]:
        """Neighbours with the same classes share their features, and each starts from the last."""
        sample.require_fit_for_learning()
        training = Training.of(sample)
        for classes, alike in groupby(learners, lambda learner: learner.classes):
            design = Design.of(training, classes, progress)
            if not (classes and design.feature_count):
                yield from super().fit_together(list(alike), sample, seed, progress)
                continue
            unit, near = Loss.of(design, training, 1), None
            for learner in alike:
                loss = replace(unit, penalties=learner.regularisation * unit.penalties)
                solution = solve(loss, progress, near)
                near = solution.coefficients
                is_flat = not near.any()
                yield (
                    None if is_flat else learner._model(sample, training, design, solution, classes)
                )

    def refit(
        self, earlier: MaxEntModel, sample: Sample, seed: int, progress: Progress, threads: int
    ) -> MaxEntModel:
        sample.require_fit_for_learning()
        start = earlier.terms if len(earlier.terms) <= _MAX_STARTING_TERMS else ()
        return self._fit_from(start, sample, progress)

    def _fit(self, sample: Sample, seed: int, progress: Progress, threads: int) -> MaxEntModel:
        return self._fit_from((), sample, progress)

    def _fit_from(self, start: Sequence[Term], sample: Sample, progress: Progress) -> MaxEntModel:
        training = Training.of(sample)
        choices = [self.classes] if self.classes else automatic_classes(training.presence_count)
        for classes in choices:
            design = Design.of(training, classes, progress)
            if not design.feature_count:
                continue
            near = design.nearest(start) if start else None
            solution = solve(Loss.of(design, training, self.regularisation), progress, near)
            if not solution.coefficients.any():
                continue
            if classes != choices[0]:
                progress.warn(
                    f"With {class_names(choices[0])} features the map would be flat, so the "
                    f"model uses {class_names(classes)} features."
                )
            return self._model(sample, training, design, solution, classes)
        names = ", ".join(variable.name for variable in sample.variables)
        raise NoSignal(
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


def automatic_classes(presence_count: int) -> list[str]:
    """The classes that so many presences support, and then the richer ones.

    >>> automatic_classes(20)
    ['lqh', 'lqph']
    """
    supported = sum(presence_count >= fewest for fewest in AUTOMATIC_CLASSES.values())
    return list(AUTOMATIC_CLASSES)[supported - 1 :]


def _domain(training: Training, variable: int) -> Domain:
    values, origin = training.values[variable], float(training.origins[variable])
    present = values[: training.presence_count]
    lowest, highest = float(training.lowest[variable]), float(training.highest[variable])
    if not training.categorical[variable]:
        return Domain(lowest + origin, highest + origin, float(present.mean()) + origin, origin)
    codes, counts = np.unique(present, return_counts=True)
    commonest = float(codes[counts.argmax()])
    return Domain(lowest, highest, commonest, codes=tuple(np.unique(values).tolist()))

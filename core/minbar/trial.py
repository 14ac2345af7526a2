"""One model of one buffer: its split, its background, and its scores on the species' extent."""

import time
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from ..errors import InputError, NoSignal
from ..evaluation.thresholds import DEFAULT_RULE, choose_thresholds
from ..evaluation.validation import FlatModel
from ..model import Learner, Model, in_slices
from ..progress import Progress
from ..sample import Sample
from .buffers import MAX_QUICK_REPLICATES, MAX_SLOW_REPLICATES, Layout, MinBar
from .region import Region


def draw_share(counts: np.ndarray, percent: float, rng: np.random.Generator) -> np.ndarray:
    """Mark random items, so that the first `counts[i]` have their share for every i.

    With the same generator, a buffer's draw is then part of each wider buffer's. They differ less
    by chance, and their scores can be compared pair by pair.

    >>> drawn = draw_share(np.array([10, 20]), 70, np.random.default_rng(0))
    >>> int(drawn[:10].sum()), int(drawn.sum())
    (7, 14)
    """
    drawn = np.zeros(counts[-1], bool)
    quotas = np.diff((counts * percent // 100).astype(np.int64), prepend=0)
    for first, end, quota in zip([0, *counts[:-1]], counts, quotas, strict=True):
        if quota:
            keys = rng.random(end - first)
            drawn[first:end] = keys <= np.partition(keys, quota - 1)[quota - 1]
    return drawn


@dataclass(frozen=True)
class Trials:
    """What all the models of one species share. Each starts from its buffer's `latest` model."""

    layout: Layout
    region: Region
    learner: Learner
    settings: MinBar
    seed: int
    threads: int
    latest: dict[int, Model] = field(default_factory=dict)

    @property
    def replicate_limit(self) -> int:
        usual = MAX_QUICK_REPLICATES if self.learner.IS_QUICK else MAX_SLOW_REPLICATES
        return self.settings.max_replicates or usual

    def run(self, buffer: int, replicate: int, progress: Progress) -> dict[str, float]:
        """A model's scores in its calibration area (_part) and the species' whole extent (_tot).

        A `flat` map scores as chance does. Raises `InputError` if no model can be fitted or scored.
        """
        started = time.perf_counter()
        rng = np.random.default_rng([self.seed, replicate + 1])
        held = ~draw_share(self.layout.counts, self.settings.calibration_percent, rng)
        inside = np.arange(len(held)) < self.layout.counts[buffer]
        sample = self._sample(buffer, inside & ~held, rng)
        model = self._fit(buffer, replicate, sample, progress)
        everywhere = in_slices(model.suitability, self.region.values.T, progress, self.threads)
        at_presences = everywhere[self.region.present]
        trained = model.for_threshold(at_presences[inside & ~held])
        marks = np.concatenate([trained, at_presences[held]])
        part, whole = self.region.surfaces(everywhere, marks, buffer)
        if not part.other_count:
            raise InputError("Every cell of the calibration area holds a presence.")
        cut = choose_thresholds(trained, part.scores, part.other_areas)[DEFAULT_RULE]
        scores = part.judge(at_presences[inside & held], cut, "part")
        scores |= whole.judge(at_presences[held], cut, "tot")
        flat = {name: 0.0 for name, score in scores.items() if np.isnan(score)}
        scores |= flat | {"flat": bool(flat)}
        sizes = {"training": len(sample.presences), "background": len(sample.background)}
        names = {"buffer": buffer + 1, "replicate": replicate + 1}
        return names | sizes | scores | {"seconds": time.perf_counter() - started}

    def _sample(self, buffer: int, training: np.ndarray, rng: np.random.Generator) -> Sample:
        counts, percent = self.region.counts[: buffer + 1], self.settings.background_percent
        drawn = np.flatnonzero(draw_share(counts, percent, rng))
        background = self.region.values.take(drawn, axis=1).T.astype(float, copy=False)
        presences = self.layout.values[training]
        return Sample(self.region.variables, presences, background, self.region.areas[drawn])

    def _fit(self, buffer: int, replicate: int, sample: Sample, progress: Progress) -> Model:
        seed = int(np.random.default_rng([self.seed, replicate + 1, buffer + 1]).integers(2**31))
        earlier = self.latest.get(buffer) or self.latest.get(buffer - 1)
        fit = partial(self.learner.refit, earlier) if earlier else self.learner.fit
        try:
            self.latest[buffer] = fit(sample, seed, progress, self.threads)
        except NoSignal:
            return FlatModel()
        return self.latest[buffer]

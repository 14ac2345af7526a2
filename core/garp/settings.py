"""GARP's settings. The defaults are those of Yang et al. (2020)."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

from ..errors import InputError, require_between
from ..progress import SILENT, Progress
from ..sample import Sample

if TYPE_CHECKING:
    from .model import GarpModel

RULE_TYPES = ("range", "negated range", "atomic", "logit")
RANGE, NEGATED, ATOMIC, LOGIT = range(len(RULE_TYPES))

# Enough cells to measure a run's commission to a third of a percentage point.
BACKGROUND_SIZE = 20_000

LIMITS: dict[str, tuple[float, float]] = {
    "run_count": (1, 10_000),
    "rule_count": (10, 500),
    "most_generations": (1, 10_000),
    "convergence": (0, 1),
    "training_percent": (10, 100),
    "omission_percent": (0, 100),
    "low_omission_count": (1, 250),
    "commission_percent": (1, 100),
    "crossover_rate": (0, 1),
}


@dataclass(frozen=True)
class Garp:
    """An experiment of many runs, from which a best subset is chosen.

    With hard omission, `low_omission_count` runs at or under `omission_percent` go on to the
    commission step; with soft omission, the best `omission_percent` of all runs do.
    """

    run_count: int = 200
    rule_count: int = 50
    most_generations: int = 1000
    convergence: float = 0.01
    training_percent: float = 75
    omission_percent: float = 10
    low_omission_count: int = 20
    commission_percent: float = 50
    soft_omission: bool = False
    intrinsic_omission: bool = False
    rule_types: tuple[str, ...] = RULE_TYPES
    crossover_rate: float = 0.25

    def __post_init__(self) -> None:
        for name, limits in LIMITS.items():
            require_between(f"GARP's {name.replace('_', ' ')}", getattr(self, name), *limits)
        if not self.rule_types or set(self.rule_types) - set(RULE_TYPES):
            raise InputError(f"Choose one or more of the rule types {', '.join(RULE_TYPES)}.")
        if self.training_percent == 100 and not self.intrinsic_omission:
            raise InputError(
                "With 100 % training no presence is held out, so there is no extrinsic omission. "
                "Lower the share, or choose intrinsic omission."
            )
        if self.soft_omission:
            passing = self.run_count * self.omission_percent / 100
            require_between("Runs under soft omission", passing, 0, LIMITS["low_omission_count"][1])

    def fit(
        self, sample: Sample, seed: int = 0, progress: Progress = SILENT, threads: int = 1
    ) -> GarpModel:
        """The same seed gives the same model on any number of threads."""
        from .experiment import run_experiment

        return run_experiment(self, sample, seed, progress, threads)

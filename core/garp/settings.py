"""GARP's settings. The defaults are those of Yang et al. (2020)."""

from dataclasses import dataclass

from ..errors import InputError, require_between
from ..settings import Settings, setting

RULE_TYPES = ("range", "negated range", "atomic", "logit")
RANGE, NEGATED, ATOMIC, LOGIT = range(len(RULE_TYPES))

MAX_RUN_COUNT = 10_000
MAX_LOW_OMISSION_COUNT = 250
DEFAULT_OMISSION_PERCENT = 10
_ALLOWED_ERRORS = 1.5
_DEFAULT_POWER = 3


@dataclass(frozen=True)
class GarpSettings(Settings):
    """An experiment of many runs, from which a best subset is chosen.

    With hard omission, `low_omission_count` runs at or under `omission_percent` go on to the
    commission step; with soft omission, the best `omission_percent` of all runs do.
    """

    run_count: int = setting(200, "Number of runs", (1, MAX_RUN_COUNT))
    rule_count: int = setting(50, "Rules that each run keeps", (10, 500), advanced=True)
    most_generations: int = setting(1000, "Most generations", (1, 10_000), advanced=True)
    convergence: float = setting(0.01, "Convergence limit", (0, 1), advanced=True)
    training_percent: float = setting(
        75, "Presences that train each run (%)", (10, 100), advanced=True
    )
    omission_percent: float = setting(
        DEFAULT_OMISSION_PERCENT, "Omission threshold (%)", (0, 100), advanced=True
    )
    low_omission_count: int = setting(
        20, "Low-omission models to keep", (1, MAX_LOW_OMISSION_COUNT), advanced=True
    )
    commission_percent: float = setting(
        50, "Share of those to keep, by commission (%)", (1, 100), advanced=True
    )
    soft_omission: bool = setting(
        False, "Soft omission: the threshold is a share of all runs", advanced=True
    )
    intrinsic_omission: bool = setting(
        False, "Intrinsic omission: measure it on the training presences", advanced=True
    )
    rule_types: tuple[str, ...] = setting(
        RULE_TYPES,
        "Rule types",
        options={name: name.capitalize() for name in RULE_TYPES},
        several=True,
        advanced=True,
    )
    crossover_rate: float = setting(0.25, "Crossover rate", (0, 1), advanced=True)

    @property
    def omission_share(self) -> float:
        """The omission that runs aim at. A soft threshold counts runs, so the default holds."""
        return (DEFAULT_OMISSION_PERCENT if self.soft_omission else self.omission_percent) / 100

    @property
    def sensitivity_power(self) -> float:
        """The power of sensitivity in a rule's score: higher, the fewer presences may be missed.

        >>> GarpSettings().sensitivity_power, GarpSettings(omission_percent=40).sensitivity_power
        (3.0, 1.5)
        """
        percent = max(100 * self.omission_share, 1)
        return _DEFAULT_POWER * (DEFAULT_OMISSION_PERCENT / percent) ** 0.5

    def allowed_omission(self, tested_count: int) -> float:
        """The share of its training presences that a run's absence rules may take.

        It is the threshold plus 1.5 standard errors of the omission of `tested_count` held-out
        presences: that test cannot tell the two apart, and a stricter limit only widens the map.
        It is never more than twice the threshold.
        """
        share = self.omission_share
        error = 0 if self.intrinsic_omission else (share * (1 - share) / tested_count) ** 0.5
        return min(share + _ALLOWED_ERRORS * error, 2 * share)

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self.rule_types:
            raise InputError(f"Choose one or more of the rule types {', '.join(RULE_TYPES)}.")
        if self.training_percent == 100 and not self.intrinsic_omission:
            raise InputError(
                "With 100 % training no presence is held out, so there is no extrinsic omission. "
                "Lower the share, or choose intrinsic omission."
            )
        if self.soft_omission:
            passing = self.run_count * self.omission_percent / 100
            require_between("Runs under soft omission", passing, 0, MAX_LOW_OMISSION_COUNT)

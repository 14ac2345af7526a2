"""The settings of a buffer search."""

from dataclasses import dataclass

from ..errors import require_between

LIMITS = {
    "buffer_count": (2, 100),
    "replicates": (1, 100),
    "calibration_percent": (50, 90),
    "background_percent": (1, 100),
    "margin_percent": (0, 100),
    "bi_part": (-1, 1),
    "bi_tot": (-1, 1),
    "sd_bi_part": (0, 1),
    "sd_bi_tot": (0, 1),
}


@dataclass(frozen=True)
class MinBar:
    """The defaults are the paper's.

    The search stops at the first buffer whose mean Boyce index reaches `bi_part` or `bi_tot`, or
    at which the index's standard deviation over the last four buffers falls to `sd_bi_part` or
    `sd_bi_tot`. `centre` is a longitude and latitude on WGS 84, in place of the records' mean.
    """

    buffer_count: int = 10
    replicates: int = 3
    calibration_percent: int = 70
    background_percent: float = 50
    margin_percent: float = 5
    bi_part: float | None = None
    bi_tot: float | None = None
    sd_bi_part: float | None = None
    sd_bi_tot: float | None = None
    centre: tuple[float, float] | None = None

    def __post_init__(self) -> None:
        for name, limits in LIMITS.items():
            if (value := getattr(self, name)) is not None:
                require_between(name.upper(), value, *limits)
        if self.centre is not None:
            require_between("The centre's longitude", self.centre[0], -360, 360)
            require_between("The centre's latitude", self.centre[1], -90, 90)

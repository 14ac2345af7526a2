"""How long a search will take, from the models that it has fitted so far."""

import numpy as np

from .buffers import FIRST_REPLICATES
from .result import Search
from .trial import Trials

# A shorter wait is not worth a word.
_LONG_SECONDS = 20
# A forecast is repeated if the search then looks so many times as long.
_SLOWER = 1.5


class Forecaster:
    """Says how long a search will take, or nothing if that is short or has been said."""

    def __init__(self, trials: Trials) -> None:
        self._trials, self._worth_saying = trials, float(_LONG_SECONDS)
        cells = trials.region.counts
        # Every model maps the whole extent, but only a quick one's time follows its background.
        self.efforts = cells + cells[-1] / 4 if trials.learner.IS_QUICK else np.ones(len(cells))

    def of_widening(self, search: Search) -> str:
        """The whole search's time, at the pace of the latest buffer's first model."""
        *earlier, seconds = (row["seconds"] for row in search.rows)
        given, ahead = self._trials.settings.replicates, self.efforts[len(search.notes) - 1 :]
        count = given or FIRST_REPLICATES
        least = sum(earlier) + count * seconds * ahead.sum() / ahead[0]
        if least < self._worth_saying:
            return ""
        self._worth_saying = _SLOWER * least
        most = duration(least * self._trials.replicate_limit / count)
        span = "." if given else f" if the choice is clear, and up to {most} if it is close."
        return (
            f"a model takes {seconds:.2f} s. At that pace the search will take about "
            f"{duration(least)}{span} To shorten it, cancel and give fewer buffers or replicates."
        )


def settling_time(search: Search, limit: int, confidence: float) -> str:
    """The time to take the buffers in doubt to the limit, or nothing if that is short."""
    missing = limit - search.choice.counts
    most = (search.means.seconds * missing)[search.in_doubt(confidence)].sum()
    if most < _LONG_SECONDS:
        return ""
    return f"settling the choice can take up to {duration(most)} more, and often takes less."


def duration(seconds: float) -> str:
    """With no more digits than a forecast deserves.

    >>> duration(33), duration(200), duration(8000)
    ('35 seconds', '3 minutes', '2.2 hours')
    """
    if seconds < 100:
        return f"{5 * round(seconds / 5)} seconds"
    return f"{seconds / 60:.0f} minutes" if seconds < 6_000 else f"{seconds / 3600:,.1f} hours"

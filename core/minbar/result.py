"""What a search found, and how its buffers rank."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from ..raster.grid import Grid
from .buffers import Layout
from .choice import Choice

if TYPE_CHECKING:
    import pandas as pd

# The stopping rules' standard deviation looks back over this many modelled buffers.
RECENT_BUFFERS = 4
_SIGNIFICANCE = 0.05
_SCORES = [f"{name}_{area}" for name in ("bi", "auc", "sens", "spec") for area in ("part", "tot")]


@dataclass(frozen=True)
class Search:
    """One species' buffers, numbered from 1, as far as the search went.

    Each buffer reached has a note: why it was skipped, or nothing. `rows` are those of
    `Trials.run`, and `stopped` names the rule that ended the search.
    """

    species: str
    grid: Grid
    layout: Layout
    cell_counts: np.ndarray
    tie_margin: float
    rows: Sequence[Mapping[str, float]] = ()
    notes: Sequence[str] = ()
    stopped: str = ""

    @cached_property
    def trials(self) -> pd.DataFrame:
        """A row for each model."""
        import pandas as pd

        return pd.DataFrame(self.rows).sort_values(["buffer", "replicate"])

    @cached_property
    def means(self) -> pd.DataFrame:
        """Of each modelled buffer's replicates, with the stopping rules' standard deviations."""
        means = self.trials.groupby("buffer").mean()
        return means.join(
            means[["bi_part", "bi_tot"]].rolling(RECENT_BUFFERS).std().add_prefix("sd_")
        )

    @cached_property
    def ranks(self) -> pd.DataFrame:
        return rank_buffers(self.means.bi_part, self.means.bi_tot, self.means.seconds)

    def ranked(self, ranking: str = "rank_no_time") -> list[int]:
        """The modelled buffers, best first. The seed alone decides the ranking without time."""
        return self.ranks[ranking].sort_values().index.tolist()

    @cached_property
    def choice(self) -> Choice:
        """Among the buffers of `means`, by the mean of the two Boyce indices."""
        trials = self.trials.set_index(["replicate", "buffer"])
        return Choice(((trials.bi_part + trials.bi_tot) / 2).unstack().to_numpy(), self.tie_margin)

    @property
    def best(self) -> pd.Series:
        return self.buffers.loc[self.means.index[self.choice.best]]

    def in_doubt(self, confidence: float = 1 - _SIGNIFICANCE) -> list[int]:
        """The buffers whose further replicates could change the best."""
        return self.means.index[self.choice.in_doubt(confidence)].tolist()

    def beats_chance(self) -> pd.Series:
        """Whether each modelled buffer's total AUC is more than random records would give one."""
        from scipy.special import ndtri

        count, means = len(self.layout.cells), self.means
        # Replicates reuse the records, each to train and to test, which doubles their variance.
        variance = (2 / count + (1 / means.tests_tot - 1 / count) / self.choice.counts) / 12
        return means.auc_tot - 0.5 > ndtri(1 - _SIGNIFICANCE / len(means)) * np.sqrt(variance)

    @property
    def has_signal(self) -> bool:
        """Whether the best buffer beats chance."""
        return bool(self.beats_chance()[self.best.buffer])

    @cached_property
    def buffers(self) -> pd.DataFrame:
        """A row per buffer, with means over its replicates. A skipped buffer has empty scores."""
        import pandas as pd

        count, choice, modelled = len(self.notes), self.choice, self.means.index
        numbers = np.arange(1, count + 1)
        order = dict.fromkeys([modelled[choice.best], *self.ranked()])
        leaders = zip(order, ("best", "second best"), strict=False)
        statuses = dict.fromkeys(modelled, "modelled") | dict(leaders)
        sizes = {
            "species": self.species,
            "buffer": numbers,
            "radius_km": self.layout.radii_km[:count],
            "status": [statuses.get(number, "skipped") for number in numbers],
            "presences": self.layout.counts[:count],
            "cells": self.cell_counts[:count],
        }
        spreads = self.trials.groupby("buffer")[["bi_part", "bi_tot"]].std().add_suffix("_sd")
        chances = pd.Series(choice.chances_of_gaps(), modelled, name="p_vs_best")
        # As objects, ranks stay whole numbers beside the gaps of skipped buffers.
        ranks = self.ranks.astype(object)
        scores = [self.means[_SCORES], spreads, chances, self.means.seconds, ranks]
        return pd.concat([pd.DataFrame(sizes, numbers), *scores], axis=1).assign(
            note=self.notes,
            score=pd.Series(choice.means, modelled),
            score_low=pd.Series(choice.means - choice.half_widths(), modelled).clip(lower=-1),
            score_high=pd.Series(choice.means + choice.half_widths(), modelled).clip(upper=1),
            tied=np.isin(numbers, modelled[choice.tied]),
            replicates=np.bincount(self.trials.buffer, minlength=count + 1)[1:],
            left_out=self.layout.left_out[:count],
        )

    def describe_area(self, number: int) -> str:
        """What a model would lose in a buffer's calibration area."""
        lost, count = self.layout.left_out[number - 1], len(self.layout.cells)
        share = f"{lost:,} of the {count:,} presence cells ({100 * lost / count:.3g} %)"
        return f"leaves out {share}" if lost else f"holds all {count:,} presence cells"


def rank_buffers(partial: pd.Series, total: pd.Series, seconds: pd.Series) -> pd.DataFrame:
    """The paper's five ranks, 1 being best. Ties go to the smaller buffer, which comes first."""

    def rank(values: pd.Series) -> pd.Series:
        return values.round(12).rank(method="first").astype(int)

    part, tot, time = rank(-partial), rank(-total), rank(seconds)
    return part.to_frame("rank_bi_part").assign(
        rank_bi_tot=tot,
        rank_time=time,
        rank_no_time=rank(part + tot),
        rank_with_time=rank(part + tot + time),
    )

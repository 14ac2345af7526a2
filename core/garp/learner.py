"""GARP as a learner: all the runs, then the best subset of Anderson, Lew and Peterson (2003)."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from math import ceil
from typing import Any, ClassVar, NamedTuple

import numpy as np

from ..errors import NoSignal
from ..model import SUITABILITY, Learner, in_slices
from ..parallel import ordered_map
from ..progress import Progress
from ..sample import Sample
from .evolution import evolve
from .levels import BinnedSample, bin_sample
from .model import RULE_MAP, RULES, RUNS, GarpModel, Runs
from .predictor import Predictor, Zones
from .rules import Rules
from .settings import MAX_RUN_COUNT, GarpSettings
from .suitability import Suitability
from .tables import draw_tables

# Groups depend on the job alone, never on the threads, and each has its own random stream.
_MAX_RUNS_PER_GROUP = 100
_GENES_PER_GROUP = 55_000
_PROGRESS_STEP = 0.05
# The whole area, but for rounding.
_FLAT_PERCENT = 100 - 1e-6


@dataclass(frozen=True)
class Garp(GarpSettings, Learner):
    """Rule sets evolved in many runs, of which a best subset votes on each cell."""

    KEY = "garp"
    NAME = "GARP"
    METHOD = "GARP (Stockwell and Peters 1999) with best subsets (Anderson et al. 2003)"
    # Enough cells to measure a run's commission to a third of a percentage point.
    BACKGROUND_SIZE = 20_000
    MAPS: ClassVar[Mapping[str, str]] = {SUITABILITY: "Suitability map", RULE_MAP: "Rule map"}
    TABLES: ClassVar[Mapping[str, str]] = {RULES: "Rules", RUNS: "Runs"}

    def restore(self, plain: dict[str, Any]) -> GarpModel:
        return GarpModel.from_dict(plain)

    def _fit(self, sample: Sample, seed: int, progress: Progress, threads: int) -> GarpModel:
        binned = bin_sample(sample, progress)
        most = _GENES_PER_GROUP // (max(self.rule_count, 50) * len(sample.variables))
        group_count = -(-self.run_count // int(np.clip(most, 2, _MAX_RUNS_PER_GROUP)))
        sizes = [len(runs) for runs in np.array_split(np.arange(self.run_count), group_count)]

        done = [0.0] * group_count

        def run_group(number: int) -> _Group:
            def show(fraction: float) -> None:
                if fraction >= done[number] + _PROGRESS_STEP:
                    done[number] = fraction
                    progress.update(sum(done) / group_count)

            rng, own = np.random.default_rng([seed, number]), replace(progress.quiet(), show=show)
            return _run_group(self, binned, sizes[number], rng, own)

        groups = list(ordered_map(run_group, range(group_count), threads))
        progress.update(1)
        return _choose(self, groups, sample, progress)


class _Group(NamedTuple):
    rules: Rules
    convergence: np.ndarray
    omission: np.ndarray
    commission: np.ndarray


def _run_group(
    settings: GarpSettings,
    binned: BinnedSample,
    run_count: int,
    rng: np.random.Generator,
    progress: Progress,
) -> _Group:
    tables = draw_tables(binned, run_count, settings.training_percent, rng)
    rules, convergence = evolve(settings, tables, rng, progress)
    predictor, sample = Predictor(rules.without_tails()), binned.sample
    found, present = (
        in_slices(lambda values: predictor.presence(values).T, cells, progress)
        for cells in (sample.presences, sample.background)
    )
    tested = tables.training if settings.intrinsic_omission else ~tables.training
    omission = 100 * (~found.T & tested).sum(axis=1) / tested.sum(axis=1)
    commission = 100 * np.einsum("cr,c->r", present, sample.weights) / sample.weights.sum()
    return _Group(rules, convergence, omission, commission)


def _choose(
    settings: GarpSettings, groups: list[_Group], sample: Sample, progress: Progress
) -> GarpModel:
    rules = Rules.joined([group.rules for group in groups])
    omission = np.concatenate([group.omission for group in groups])
    commission = np.concatenate([group.commission for group in groups])
    candidates = low_omission_runs(settings, omission)
    selected = best_subset(settings, candidates, commission)
    best = rules.of_sets(selected)
    if not best.presence.any() or commission[selected].min() > _FLAT_PERCENT:
        raise NoSignal(
            "GARP found no significant presence rule that leaves out any place, so the map would "
            "be flat. The layers may not tell the presences from the background: try other layers "
            "or more rule types."
        )
    passed = int(np.count_nonzero(omission <= settings.omission_percent))
    if not settings.soft_omission and passed < len(candidates):
        progress.warn(
            f"Only {passed} of {len(omission)} runs had an omission of at most "
            f"{settings.omission_percent:g} %. The next lowest, up to "
            f"{omission[candidates].max():.1f} %, make up the {len(candidates)}, so the map may "
            "miss more of the species than you allowed. Raise the number of runs (RUN_COUNT) to "
            f"about {_runs_needed(len(omission), passed, len(candidates)):,}. If that does not "
            "help, remove misplaced records, or raise the threshold (OMISSION_PERCENT) to the "
            "share of records that may be wrong."
        )
    histories = [run[~np.isnan(run)] for group in groups for run in group.convergence.T]
    runs = Runs(np.array(list(map(len, histories))), omission, commission, candidates, selected)
    consensus = Suitability.of(rules, sample.presences)
    shares = Zones(best).measure(sample.background, sample.weights).areas / sample.weights.sum()
    convergence = [histories[run].astype(float).round(5) for run in selected]
    return GarpModel(best, consensus, runs, shares, convergence)


def _runs_needed(run_count: int, passed: int, wanted: int) -> int:
    """Half as many again as would give the wanted number at the same rate, in hundreds.

    >>> _runs_needed(200, 9, 20), _runs_needed(200, 0, 20)
    (700, 6000)
    """
    return min(100 * ceil(1.5 * run_count * wanted / max(passed, 1) / 100), MAX_RUN_COUNT)


def low_omission_runs(settings: GarpSettings, omission: np.ndarray) -> np.ndarray:
    """The runs that go on to the commission step, ascending. `omission` is in percent.

    Under a hard threshold they are the first to pass it, and then the next lowest.
    """
    if settings.soft_omission:
        count = max(1, round(len(omission) * settings.omission_percent / 100))
        return np.sort(omission.argsort(kind="stable")[:count])
    excess = np.maximum(omission - settings.omission_percent, 0)
    return np.sort(excess.argsort(kind="stable")[: settings.low_omission_count])


def best_subset(
    settings: GarpSettings, candidates: np.ndarray, commission: np.ndarray
) -> np.ndarray:
    """The share of the candidate runs nearest their median commission, ascending.

    >>> best_subset(GarpSettings(), np.arange(4), np.array([10.0, 30, 32, 90]))
    array([1, 2])
    """
    count = max(1, int(len(candidates) * settings.commission_percent / 100 + 0.5))
    distance = np.abs(commission[candidates] - np.median(commission[candidates]))
    return np.sort(candidates[distance.argsort(kind="stable")[:count]])

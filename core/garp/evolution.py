"""A group of runs, evolved in lock step until each converges, and the rules they end with."""

from __future__ import annotations

from collections import deque

import numpy as np

from ..progress import Progress
from .arrangement import arrange
from .breeding import Breeder, NewRules
from .genome import ENVELOPE, Population, flat_positions, pick, split
from .layer_costs import layer_costs
from .logit import LogitTerms, fit_logit_terms
from .rules import Rules
from .scoring import RowSets, Scorer, is_significant, score
from .settings import LOGIT, GarpSettings
from .tables import Tables

# One sortable int64 holds a rule's likeness, then its score (best first), then its position.
_POSITION_BITS, _SCORE_BITS, _LAYER_BITS = 10, 23, 27
_STANDING_BITS = _POSITION_BITS + _SCORE_BITS
_SCORE_UNIT = 2**22
_WORST = 2**_SCORE_BITS - 1
_RECENT_GENERATIONS = 20
# Scoring a few logit rules takes nearly as long as many, so they are bred together, this often.
_LOGIT_PERIOD = 4
_DIGITS = 5


def evolve(
    settings: GarpSettings, tables: Tables, rng: np.random.Generator, progress: Progress
) -> tuple[Rules, np.ndarray]:
    """The runs' rule sets, and their convergence (generation, run): NaN once stopped.

    Convergence is the share of the archive's total score that was gained in recent generations,
    but never under 1 / generation, so that a run cannot stop before it has searched widely.
    """
    terms = fit_logit_terms(tables, rng)
    new_rules = NewRules(tables, terms)
    plain, with_logits = (Breeder(settings, new_rules, rng, boost) for boost in (0, _LOGIT_PERIOD))
    scorer = Scorer(tables, terms)
    run_count, layer_count = len(tables.training), len(tables.binned.codes)
    archive = Archive(layer_count, run_count, settings.rule_count)
    costs = layer_costs(tables, terms)
    totals = deque([np.zeros(run_count)], _RECENT_GENERATIONS + 1)
    history, running = [], np.ones(run_count, bool)
    for generation in range(1, settings.most_generations + 1):
        breeder = with_logits if generation % _LOGIT_PERIOD == 1 else plain
        offspring = breeder.breed(archive.rules, archive.scores, generation)
        counts = scorer.count(offspring, breeder.first_logit)
        # The archive of a run that has stopped takes nothing more.
        scores = score(counts, offspring, costs, settings.sensitivity_power) * running[:, None]
        archive.offer(offspring, counts, scores)
        totals.append(archive.scores.sum(axis=1, dtype=float))
        gain = (totals[-1] - totals[0]) / np.maximum(totals[-1], 1)
        history.append(np.where(running, np.maximum(gain, 1 / generation), np.nan))
        running &= history[-1] >= settings.convergence
        if not running.any():
            break
        # Most runs stop as soon as they may.
        progress.update(
            min(generation * max(settings.convergence, 1 / settings.most_generations), 1)
        )
    allowed = settings.allowed_omission(int(np.count_nonzero(~tables.training[0])))
    presences = RowSets(tables, terms, tables.shuffled).fire(archive.rules)
    background, count = scorer.background(archive.rules), tables.shuffled.shape[1]
    # A table's few weighty presences can make any rule look significant, so all must agree.
    sound = (archive.scores > 0) & is_significant(archive.rules, presences, count, background)
    max_lost = int(allowed * count + 1e-6)
    run, place = arrange(archive.rules.form, sound, presences, background, count, max_lost)
    return decode(archive, run, place, tables, terms), np.array(history)


class Archive:
    """The best rules that each run has found so far.

    `rules` are sorted by `scores` (run, rule), in whole units; zero marks an empty place. `counts`
    (2, run, rule) are the rows that each fired on, and those of its class.
    """

    def __init__(self, layer_count: int, run_count: int, size: int) -> None:
        shape = (run_count, size)
        genes = np.zeros((layer_count, *shape), np.int32)
        self.rules = Population(genes, np.zeros(shape, np.int32), np.zeros(shape, np.int32))
        self.scores = np.zeros(shape, np.int32)
        self.counts = np.zeros((2, *shape), np.float32)
        self._likeness = np.full(shape, -1, np.int32)
        # Past 27 layers the set of layers is hashed; two sets in 134 million then seem alike.
        hashes = np.random.default_rng(0).integers(1, 2**_LAYER_BITS, layer_count)
        hashes[:_LAYER_BITS] = 1 << np.arange(min(layer_count, _LAYER_BITS))
        self._layer_codes = hashes.astype(np.int32)[:, None, None]

    def offer(self, offspring: Population, counts: np.ndarray, scores: np.ndarray) -> None:
        """Keep the best of each type, conclusion and set of layers. `scores` are from 0 to 1."""
        size = self.scores.shape[1]
        layers = np.bitwise_xor.reduce((offspring.genes != 0) * self._layer_codes, axis=0)
        likeness = np.concatenate([self._likeness, layers << 3 | offspring.form], axis=1)
        points = np.concatenate([self.scores, (scores * _SCORE_UNIT).astype(np.int32)], axis=1)
        ranked, points = _rank_best_of_each(likeness, points)
        likeness = likeness.take(flat_positions(ranked, 2 * size))
        kept = _admit(points > 0, likeness & 7 == ENVELOPE, size)
        front = flat_positions((~kept).argsort(axis=1, kind="stable")[:, :size], 2 * size)
        filled, positions = kept.take(front), ranked.take(front)
        flat = flat_positions(positions, 2 * size)
        *fields, self.counts = (
            pick(np.concatenate(pair, axis=-1), flat)
            for pair in zip((*self.rules, self.counts), (*offspring, counts), strict=True)
        )
        self.rules = Population(*fields)
        self.scores = points.take(front) * filled
        self._likeness = np.where(filled, likeness.take(front), -1)


def _rank_best_of_each(likeness: np.ndarray, points: np.ndarray) -> tuple[np.ndarray, ...]:
    """Positions from best to worst, and their points; a rule that has a better like gets none."""
    keys = likeness.astype(np.int64) << _SCORE_BITS | (_WORST - points)
    keys <<= _POSITION_BITS
    keys |= np.arange(points.shape[1])
    keys.sort(axis=1)
    groups = keys >> _STANDING_BITS
    keys &= 2**_STANDING_BITS - 1
    repeated, positions = groups[:, 1:] == groups[:, :-1], 2**_POSITION_BITS - 1
    keys[:, 1:] |= repeated * np.int64(_WORST << _POSITION_BITS)
    keys.sort(axis=1)
    return keys & positions, (_WORST - (keys >> _POSITION_BITS)).astype(np.int32)


def _admit(eligible: np.ndarray, is_envelope: np.ndarray, size: int) -> np.ndarray:
    """Which ranked rules stay. Half the places are held for envelopes, from which a species'
    tolerances are read, and which logit rules would otherwise crowd out."""
    others = eligible & ~is_envelope
    held = np.minimum((eligible & is_envelope).sum(axis=1, keepdims=True), size // 2)
    allowed = eligible & (is_envelope | (others.cumsum(axis=1, dtype=np.int16) <= size - held))
    return allowed & (allowed.cumsum(axis=1, dtype=np.int16) <= size)


def decode(
    archive: Archive, run: np.ndarray, place: np.ndarray, tables: Tables, terms: LogitTerms
) -> Rules:
    """The listed rules of the archive, in the layers' own units."""
    binned, population, (fired, right) = tables.binned, archive.rules, archive.counts
    genes, kind = population.genes[:, run, place].T, population.kind[run, place]
    is_logit = (kind == LOGIT)[:, None]
    bounded, layers = (genes != 0) & ~is_logit, np.arange(genes.shape[1])
    off_bottom, off_top = split(genes * bounded)
    first, last = off_bottom, binned.level_counts - 1 - off_top
    classes = {}
    for layer, levels in tables.class_levels.items():
        allowed = (first[:, layer, None] <= levels[run]) & (levels[run] <= last[:, layer, None])
        classes[layer] = allowed & bounded[:, layer, None]
        bounded[:, layer] = False
    steps = terms.steps[run].astype(float) * is_logit[:, 0]
    per_term = np.concatenate(split(genes), axis=1) * terms.scales[run] * steps[:, None]
    intercept = population.intercept[run, place] * steps - (per_term * terms.means[run]).sum(axis=1)
    linear, square = np.split(per_term, 2, axis=1)
    return Rules(
        variables=binned.sample.variables,
        centres=binned.centres,
        categories=binned.classes,
        set_count=len(tables.training),
        owner=run,
        kind=kind,
        presence=population.presence[run, place] == 1,
        lower=np.where(bounded, binned.lows[layers, first], -np.inf),
        upper=np.where(bounded, binned.highs[layers, last], np.inf),
        classes=classes,
        intercept=_shorten(intercept),
        linear=_shorten(linear / binned.spreads),
        square=_shorten(square / binned.spreads**2),
        fired=fired[run, place].astype(int),
        right=right[run, place].astype(int),
        scores=(archive.scores[run, place] / _SCORE_UNIT).round(_DIGITS),
    )


def _shorten(values: np.ndarray) -> np.ndarray:
    """Round to a few digits. The rounded rule is the model, so what is printed is exact.

    >>> _shorten(np.array([0.000123456789, -987654.3, 0])).tolist()
    [0.00012346, -987650.0, 0.0]
    """
    decimals = _DIGITS - 1 - np.floor(np.log10(np.abs(values) + (values == 0)))
    up, down = 10 ** np.maximum(decimals, 0), 10 ** np.maximum(-decimals, 0)
    return np.rint(values * up / down) * down / up + 0.0

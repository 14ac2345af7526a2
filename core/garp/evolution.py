"""A group of runs, evolved in lock step until each converges."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..progress import Progress
from .archive import Archive
from .breeding import Breeder
from .decoding import decode
from .genome import Population
from .logit import fit_logit_terms
from .rules import Rules
from .scoring import Scorer, score
from .settings import Garp
from .tables import Tables


@dataclass(frozen=True)
class Evolved:
    """Each run's significant rules, and its convergence (generation, run): NaN once stopped."""

    rules: Rules
    convergence: np.ndarray


def evolve(
    settings: Garp, tables: Tables, random: np.random.Generator, progress: Progress
) -> Evolved:
    terms = fit_logit_terms(tables)
    breeder = Breeder(settings, tables, terms, random)
    scorer = whole_scorer = Scorer(tables, terms, breeder.logit_count)
    run_count, layer_count = len(tables.rows), len(tables.coded.codes)
    archive = Archive(layer_count, run_count, settings.rule_count)
    final = Population(*map(np.copy, archive.rules))
    history = np.full((settings.most_generations, run_count), np.nan, np.float32)
    running, convergence, entries = np.arange(run_count), np.ones(run_count), np.zeros(run_count)
    for generation in range(1, settings.most_generations + 1):
        progress.check()
        offspring = breeder.breed(archive.rules, archive.scores, generation)
        counts = scorer.count(offspring, breeder.boxes, breeder.logits)
        entered, active = archive.offer(offspring, score(*counts))
        entries += entered
        convergence = (convergence + active / np.maximum(entries, 1)) / 2
        history[generation - 1, running] = convergence
        stops = (convergence < settings.convergence) | (generation == settings.most_generations)
        if stops.any():
            for field, found in zip(final, archive.rules, strict=True):
                field[..., running[stops], :] = found[..., stops, :]
            final.genes[:, running[stops]] *= archive.scores[stops] > 0
            go_on = np.flatnonzero(~stops)
            running, convergence, entries = running[go_on], convergence[go_on], entries[go_on]
            if not len(running):
                break
            archive.keep_runs(go_on)
            breeder.keep_runs(go_on)
            scorer = scorer.of_runs(go_on)
    return Evolved(decode(final, *whole_scorer.count(final), tables, terms), history[:generation])

"""The terms of logit rules, and the regressions that new ones start from."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from .tables import Tables

# A run's largest starting coefficient is this many steps, so that mutation moves it as it does a
# bound.
_LARGEST_START = 127
_RIDGE = 0.01


@dataclass(frozen=True)
class LogitTerms:
    """Terms are x for each layer, then x² for each, standardised over a run's table.

    `means` and `scales` are (run, term). `starts` (run, term) are whole steps of `steps` (run)
    log odds of presence.
    """

    means: np.ndarray
    scales: np.ndarray
    starts: np.ndarray
    steps: np.ndarray

    def design(self, scaled: np.ndarray) -> np.ndarray:
        """The terms and then a row of ones (run, term, row), from (layer, run, row) values."""
        terms = (_powers(scaled) - self.means[..., None]) * self.scales[..., None]
        return np.concatenate([terms, np.ones_like(terms[:, :1])], axis=1)


def _powers(scaled: np.ndarray) -> np.ndarray:
    return np.concatenate([scaled, scaled * scaled]).transpose(1, 0, 2)


def fit_logit_terms(tables: Tables) -> LogitTerms:
    """Regress presence on each layer's x and x², by least squares, one layer at a time."""
    run_count, _, half = tables.rows.shape
    terms = _powers(tables.coded.scaled.take(tables.rows.reshape(run_count, -1), axis=1))
    means = terms.mean(axis=2)
    terms -= means[..., None]
    deviations = np.sqrt(np.einsum("rtn,rtn->rt", terms, terms) / (2 * half))
    scales = np.divide(1, deviations, out=np.zeros_like(means), where=deviations > 1e-4)
    terms *= scales[..., None]
    with_linear, with_square = np.split(terms[..., half:].mean(axis=2), 2, axis=1)
    between = np.einsum("rln,rln->rl", *np.split(terms, 2, axis=1)) / (2 * half)
    own = 1 + _RIDGE
    solved = [own * with_linear - between * with_square, own * with_square - between * with_linear]
    # Near even odds, log odds are twice the response coded as -1 and 1.
    coefficients = 2 * np.concatenate(solved / (own**2 - between**2), axis=1)
    steps = np.maximum(np.abs(coefficients).max(axis=1), 1e-9) / _LARGEST_START
    return LogitTerms(means, scales, np.rint(coefficients / steps[:, None]), steps)

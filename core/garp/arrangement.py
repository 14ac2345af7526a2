"""Which of a run's best rules make its rule set, and in what order."""

import numpy as np

from .. import bits
from .genome import ENVELOPE

# Of the presences on the ground that a rule adds, relative to those on the ground before it: while
# the set still misses too many, and once it does not.
_MIN_DENSITY_IF_NEEDED, _MIN_DENSITY = 0.1, 0.5


def arrange(
    forms: np.ndarray,
    filled: np.ndarray,
    presences: np.ndarray,
    background: np.ndarray,
    presence_count: int,
    max_lost: int,
) -> tuple[np.ndarray, np.ndarray]:
    """Make rule sets of ranked rules (run, rule). Returns the run and place of each that is kept.

    `presences` and `background` (run, rule, word) are the rows that they fire on. The best
    envelope goes first, and the rest keep their order. Background is not absence, so an absence
    rule is left out if, with those before it, it would take more than `max_lost` presences. So is
    a presence rule that would add much ground for few presences, and a rule that would
    decide no row.
    """
    envelopes = filled & (forms == ENVELOPE)
    places = (~envelopes | (envelopes.cumsum(axis=1) > 1)).argsort(axis=1, kind="stable")
    runs, kept = np.arange(len(forms)), np.take_along_axis(filled, places, 1)
    rows, presence_words = np.concatenate([presences, background], axis=2), presences.shape[2]
    decided, lost = np.zeros_like(rows[:, 0]), np.zeros(len(runs))
    covered, area = np.zeros((2, len(runs)))
    for rank, place in enumerate(places.T):
        decides = rows[runs, place] & ~decided
        concludes_absence = forms[runs, place] & 1 == 0
        by_word = bits.count(decides)
        found, ground = (part.sum(axis=1) for part in np.hsplit(by_word, [presence_words]))
        least = np.where(presence_count - covered > max_lost, _MIN_DENSITY_IF_NEEDED, _MIN_DENSITY)
        # Half a presence, so that a small addition is not refused for lack of records.
        is_dense = (found + 0.5) * area >= least * covered * ground
        is_allowed = np.where(concludes_absence, lost + found <= max_lost, is_dense)
        kept[:, rank] &= decides.any(axis=1) & is_allowed
        adds = kept[:, rank] & ~concludes_absence
        lost += found * (kept[:, rank] & concludes_absence)
        covered, area = covered + found * adds, area + ground * adds
        decided |= decides * kept[:, rank, None]
    return np.nonzero(kept)[0], places[kept]

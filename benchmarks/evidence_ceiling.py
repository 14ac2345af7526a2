"""How often any ranking could find all three variables of the paper's weakly selective species.

Bayes' rule, told the simulator's equation, its coefficients' distribution and that three variables
matter, picks the likeliest three. No ranking does better on average. Real species do not respond to
every variable in the same direction, so it is also run without being told the signs.
"""

from itertools import combinations

import numpy as np
from measure import show
from scipy.special import logsumexp

from nichekit.core.evidence.ranking import rank_by_evidence
from nichekit.core.simulation.environment import simulate_landscape
from nichekit.core.simulation.niches import COEFFICIENT_MEANS, COEFFICIENT_SD
from nichekit.core.simulation.settings import LandscapeDesign, SpeciesDesign
from nichekit.core.simulation.species import simulate_species

LANDSCAPES = range(8001, 8011)
SPECIES_COUNT = 100
PRIOR_DRAWS, BACKGROUND_SIZE = 4000, 5000


def likeliest(presences: np.ndarray, background: np.ndarray, draws: np.ndarray) -> list[set[int]]:
    """For each species' (record, variable) presences, given (draw, 3) coefficients."""
    subsets, evidence = list(combinations(range(background.shape[1]), 3)), []
    for subset in subsets:
        # Smaller exponents would be subnormal, and slow.
        prevalence = np.exp(-np.minimum((background[:, subset] @ draws.T) ** 2, 80)).mean(axis=0)
        at_records = -((presences[..., subset] @ draws.T) ** 2) - np.log(prevalence)
        evidence.append(logsumexp(at_records.sum(axis=1), axis=1))
    return [set(subsets[best]) for best in np.argmax(evidence, axis=0)]


def main() -> None:
    rng = np.random.default_rng(0)
    signed = rng.normal(COEFFICIENT_MEANS["weak"], COEFFICIENT_SD, (PRIOR_DRAWS, 3))
    priors = {"with": signed, "without": signed * rng.choice([-1, 1], signed.shape)}
    found: dict[str, list[bool]] = {}
    for seed in LANDSCAPES:
        environment = simulate_landscape(LandscapeDesign(), seed)
        species = [
            simulate_species(environment, SpeciesDesign("weak"), seed, number).species
            for number in range(SPECIES_COUNT)
        ]
        samples = [environment.sample(each.cells) for each in species]
        presences = np.array([sample.presences for sample in samples], np.float32)
        background = samples[0].background[:BACKGROUND_SIZE].astype(np.float32)
        picks = {"evidence": [set(rank_by_evidence(sample).order[:3]) for sample in samples]}
        for name, draws in priors.items():
            label = f"Bayes' rule, {name} the signs"
            picks[label] = likeliest(presences, background, draws.astype(np.float32))
        for label, picked in picks.items():
            truths = (set(each.niche.variables) for each in species)
            found.setdefault(label, []).extend(map(set.__eq__, picked, truths))
    for label, hits in found.items():
        show(f"{len(hits)} weak species, {label}", f"all three {np.mean(hits):.1%}")


if __name__ == "__main__":
    main()

"""The evidence ranking against the plain recipe that it extends, on the same species.

The plain recipe fits one shape (linear, square and product terms) to every subset of up to four
variables, and sums Akaike weights.
"""

import argparse
from itertools import combinations

import numpy as np
from measure import show
from recovery import SEEDS

from nichekit.core.evidence.cells import Cells
from nichekit.core.evidence.ranking import rank_by_evidence
from nichekit.core.evidence.shapes import Shapes
from nichekit.core.sample import Sample
from nichekit.core.simulation.environment import simulate_landscape
from nichekit.core.simulation.settings import LandscapeDesign, SpeciesDesign
from nichekit.core.simulation.species import simulate_species


def plain_log_odds(sample: Sample) -> np.ndarray:
    variables, shapes = range(len(sample.variables)), Shapes(Cells(sample), cost=1)
    subsets = [subset for size in range(1, 5) for subset in combinations(variables, size)]
    support = np.array([shapes.support("ellipsoid", subset) for subset in subsets])
    holds = np.array([[variable in subset for subset in subsets] for variable in variables])
    total = np.logaddexp.reduce
    return np.array([total(support[held]) - total(support[~held]) for held in holds])


def outcome(log_odds: np.ndarray, truth: set[int]) -> tuple[bool, int, int]:
    """Whether the best three are the true ones; idle variables above 0.5; true ones below."""
    passing = set(np.flatnonzero(log_odds > 0))
    return set(np.argsort(-log_odds)[:3]) == truth, len(passing - truth), len(truth - passing)


def main(species_count: int = 50) -> None:
    landscapes = {seed: simulate_landscape(LandscapeDesign(), seed) for seed in SEEDS}
    for scenario in "weak", "strong", "bell", "threshold":
        plain, ours = [], []
        for seed, environment in landscapes.items():
            for number in range(species_count):
                made = simulate_species(environment, SpeciesDesign(scenario), seed, number)
                sample = environment.sample(made.species.cells, seed=number)
                truth = set(made.species.niche.variables)
                plain.append(outcome(plain_log_odds(sample), truth))
                ours.append(outcome(rank_by_evidence(sample).log_odds, truth))
        for method, outcomes in ("plain recipe", plain), ("NicheKit", ours):
            found, idle, missed = np.mean(outcomes, axis=0)
            figure = f"all three {found:.0%}; per species {idle:.2f} false, {missed:.2f} missed"
            show(f"{len(outcomes)} {scenario} species, {method}", figure)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--species", type=int, default=50, help="per scenario and landscape")
    main(parser.parse_args().species)

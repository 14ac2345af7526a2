"""A fitted MaxEnt model."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from ..errors import InputError
from ..sample import Variable, as_values
from .features import CHUNK, chunks
from .terms import VARIABLE_COUNTS, Term

OUTPUTS = ("cloglog", "logistic", "raw")
# Terms evaluated together: with a chunk of cells, they fit in the processor's cache.
_TERM_GROUP = 8
# Keeps extrapolated raw output finite in a 32-bit raster.
_LARGEST_LINK = 60.0


@dataclass(frozen=True)
class Domain:
    """What training saw of a variable. Terms measure it from `origin`, which is usually 0.

    `typical` is its mean over the presences, or their commonest class.
    """

    lowest: float
    highest: float
    typical: float
    origin: float = 0.0
    codes: tuple[float, ...] = ()


@dataclass(frozen=True)
class MaxEntModel:
    """raw = exp(intercept + the sum of the terms), which sums to 1 over the background.

    `classes` are the letters of the feature classes offered. `entropy` is that of raw over the
    background, and `gain` the presences' mean log ratio of raw to a uniform density.
    `importance` is each variable's permutation importance in percent, if it was measured.
    """

    variables: tuple[Variable, ...]
    domains: tuple[Domain, ...]
    terms: tuple[Term, ...]
    intercept: float
    entropy: float
    gain: float
    classes: str
    regularisation: float
    clamp: bool
    output: str
    importance: tuple[float, ...] = ()

    def link(self, values: np.ndarray) -> np.ndarray:
        """The log of the raw output, for `values` (cell, variable)."""
        return self.intercept + self.sum_terms(self.terms, as_values(values, self.variables))

    def raw(self, values: np.ndarray) -> np.ndarray:
        """The relative occurrence rate."""
        return np.exp(np.minimum(self.link(values), _LARGEST_LINK))

    def logistic(self, values: np.ndarray) -> np.ndarray:
        """0.5 at a typical presence."""
        odds = np.exp(self.entropy) * self.raw(values)
        return odds / (1 + odds)

    def suitability(self, values: np.ndarray) -> np.ndarray:
        """The cloglog output: 0.63 at a typical presence (Phillips et al. 2017)."""
        return -np.expm1(-np.exp(self.entropy) * self.raw(values))

    def predict(self, values: np.ndarray) -> np.ndarray:
        """The output that the settings asked for."""
        outputs = {"cloglog": self.suitability, "logistic": self.logistic, "raw": self.raw}
        return outputs[self.output](values)

    def sum_terms(self, terms: Sequence[Term], values: np.ndarray) -> np.ndarray:
        """The sum of some of the model's terms at `values` (cell, variable)."""
        used = {variable for term in terms for variable in term.variables}
        coefficients = np.array([term.coefficient for term in terms])
        total = np.zeros(len(values))
        scratch = np.empty((len(self.variables) + _TERM_GROUP, min(CHUNK, len(values))))
        for rows in chunks(len(values)):
            block, subtotal = values[rows], total[rows]
            columns, features = np.split(scratch[:, : len(block)], [len(self.variables)])
            for variable in used:
                self._write_column(variable, block, columns[variable])
            for first in range(0, len(terms), _TERM_GROUP):
                group = slice(first, first + _TERM_GROUP)
                for term, feature in zip(terms[group], features, strict=False):
                    term.write_feature(columns, self.clamp, feature)
                subtotal += coefficients[group] @ features[: len(terms[group])]
        return total

    def to_dict(self) -> dict[str, Any]:
        """Plain JSON values, from which `from_dict` restores the model exactly."""
        return asdict(self)

    @classmethod
    def from_dict(cls, saved: dict[str, Any]) -> MaxEntModel:
        """Restore a model. Damaged values raise KeyError, TypeError or ValueError."""
        numbers = ("intercept", "entropy", "gain", "regularisation")
        model = cls(
            variables=tuple(Variable(**variable) for variable in saved["variables"]),
            domains=tuple(_restore_domain(domain) for domain in saved["domains"]),
            terms=tuple(_restore_term(term) for term in saved["terms"]),
            classes=str(saved["classes"]),
            clamp=bool(saved["clamp"]),
            output=saved["output"],
            importance=tuple(map(_finite, saved["importance"])),
            **{name: _finite(saved[name]) for name in numbers},
        )
        count = len(model.variables)
        if not (
            model.output in OUTPUTS
            and len(model.domains) == count
            and len(model.importance) in (0, count)
            and all(len(term.variables) == VARIABLE_COUNTS[term.kind] for term in model.terms)
            and all(0 <= variable < count for term in model.terms for variable in term.variables)
        ):
            raise InputError("The parts of the MaxEnt model do not agree. Fit it again.")
        return model

    def _write_column(self, variable: int, values: np.ndarray, out: np.ndarray) -> None:
        domain = self.domains[variable]
        out[:] = values[:, variable]
        if self.clamp and not self.variables[variable].categorical:
            out.clip(domain.lowest, domain.highest, out=out)
        if domain.origin:
            out -= domain.origin


def _finite(saved: Any) -> float:
    if not np.isfinite(number := float(saved)):
        raise InputError(f"The MaxEnt model holds {number} in place of a number. Fit it again.")
    return number


def _restore_domain(saved: dict[str, Any]) -> Domain:
    lowest, highest, typical, origin = (
        _finite(saved[name]) for name in ("lowest", "highest", "typical", "origin")
    )
    return Domain(lowest, highest, typical, origin, tuple(map(_finite, saved["codes"])))


def _restore_term(saved: dict[str, Any]) -> Term:
    numbers = (_finite(saved[name]) for name in ("coefficient", "low", "high"))
    return Term(saved["kind"], tuple(map(int, saved["variables"])), *numbers)

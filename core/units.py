"""Tell layers in other units (°C × 10, kelvin) from layers of another time or place."""

from __future__ import annotations

import numpy as np

from .calibration import Calibration

# Fewer places in common than this say too little about a layer's spread.
FEWEST_LANDMARKS = 10
# Units differ by a factor of ten or more; climates at the same places by far less than this.
SAME_PLACES_FACTOR = 4
OTHER_PLACES_FACTOR = 5
_ZERO_CELSIUS = 273.15
_KELVIN_ON_EARTH = (200, 330)
_SMALLEST_KELVIN_SHIFT = 200


def variables_in_other_units(
    calibration: Calibration, values: np.ndarray, landmarks: np.ndarray, at_landmarks: np.ndarray
) -> list[int]:
    """The numbers of the variables whose new layers do not seem to measure the same thing.

    `values` (cell, variable) is a sample of the new layers. `landmarks` are the numbers of the
    calibration's landmarks that they cover, and `at_landmarks` (landmark, variable) their values.
    """
    suspects = []
    for number, variable in enumerate(calibration.variables):
        old, new = calibration.references[number], values[:, number]
        before, after = calibration.landmark_values[landmarks, number], at_landmarks[:, number]
        if variable.categorical:
            differs = not np.isin(new, old).any()
        elif len(landmarks) >= FEWEST_LANDMARKS and np.ptp(before) and np.ptp(after):
            differs = _differ_at_same_places(before, after)
        elif before.any() and np.allclose(after, before, rtol=0.02, atol=0):
            differs = False
        else:
            differs = _differ_at_other_places(old, new)
        if differs:
            suspects.append(number)
    return suspects


def _differ_at_same_places(before: np.ndarray, after: np.ndarray) -> bool:
    apart = after.min() > before.max() or after.max() < before.min()
    return bool(
        _beyond_factor(before.std(), after.std(), SAME_PLACES_FACTOR)
        or (apart and abs(after.mean() - before.mean()) > _SMALLEST_KELVIN_SHIFT)
        or _is_fahrenheit_of(before, after)
        or _is_fahrenheit_of(after, before)
    )


def _is_fahrenheit_of(celsius: np.ndarray, other: np.ndarray) -> bool:
    """Whether `other` is `celsius` in °F, give or take a change of climate."""
    warming = (other.mean() - 32) / 1.8 - celsius.mean()
    return 1.55 < other.std() / celsius.std() < 2.1 and abs(warming) < 8 and celsius.max() < 60


def _differ_at_other_places(old: np.ndarray, new: np.ndarray) -> bool:
    old_size, new_size = (np.quantile(np.abs(values), 0.98) for values in (old, new))
    return (
        (_beyond_factor(old_size, new_size, OTHER_PLACES_FACTOR) and not _could_be_drier(old, new))
        or _is_kelvin_of_tenths(old, new)
        or _is_kelvin_of_tenths(new, old)
    )


def _could_be_drier(first: np.ndarray, second: np.ndarray) -> bool:
    """Whether these are amounts, such as rain, and the small ones are common in both regions."""
    small, large = sorted((first, second), key=np.mean)
    return min(small.min(), large.min()) >= 0 and np.mean(large <= np.quantile(small, 0.98)) > 0.2


def _is_kelvin_of_tenths(tenths: np.ndarray, other: np.ndarray) -> bool:
    """Kelvin and °C × 10 have numbers of the same size, but kelvin's are far closer together."""
    (lowest, highest), (start, middle, end) = (
        np.quantile(tenths, [0.01, 0.99]),
        np.quantile(other, [0.01, 0.5, 0.99]),
    )
    converted = (middle - _ZERO_CELSIUS) * 10
    return bool(
        _KELVIN_ON_EARTH[0] < start <= end < _KELVIN_ON_EARTH[1]
        and highest < 550
        and highest - lowest > SAME_PLACES_FACTOR * (end - start)
        and lowest - 100 < converted < highest + 100
    )


def _beyond_factor(first: float, second: float, factor: float) -> bool:
    return bool(0 < factor * min(first, second) < max(first, second))

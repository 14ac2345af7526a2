"""Records that belong together, by species, place or cell."""

import numpy as np
from numpy.typing import ArrayLike

from ..errors import InputError
from ..geodesy import wrap_longitude


def group_codes(*columns: np.ndarray) -> np.ndarray:
    """Number the distinct rows of some columns from 0, in sorted order.

    >>> group_codes(np.array([7, 5, 7, 7]), np.array([1, 1, 0, 1])).tolist()
    [2, 0, 1, 2]
    """
    order = np.lexsort(columns[::-1])
    changes = np.zeros(len(order), bool)
    for column in columns:
        ordered = column[order]
        changes[1:] |= ordered[1:] != ordered[:-1]
    codes = np.empty(len(order), np.int64)
    codes[order] = np.cumsum(changes)
    return codes


def place_codes(lon: np.ndarray, lat: np.ndarray, *also: np.ndarray) -> np.ndarray:
    """`group_codes` of locations. Longitudes ±180 are one meridian, and a pole is one place."""
    meridian = np.where(np.abs(lat) == 90, 0, wrap_longitude(lon))
    return group_codes(*also, np.where(meridian == -180, 180, meridian), lat)


def first_of_each(codes: np.ndarray) -> np.ndarray:
    """Mark the first record that has each code.

    >>> first_of_each(np.array([4, 2, 4])).tolist()
    [True, True, False]
    """
    return position_in_group(codes) == 0


def position_in_group(codes: np.ndarray) -> np.ndarray:
    """How many earlier records have the same code.

    >>> position_in_group(np.array([4, 2, 4, 4])).tolist()
    [0, 0, 1, 2]
    """
    order = np.argsort(codes, kind="stable")
    ordered = codes[order]
    positions = np.empty(len(codes), np.int64)
    positions[order] = np.arange(len(codes)) - np.searchsorted(ordered, ordered)
    return positions


def members(codes: np.ndarray) -> list[np.ndarray]:
    """The indices of the records of each code, lowest code first.

    >>> [group.tolist() for group in members(np.array([4, 2, 4]))]
    [[1], [0, 2]]
    """
    order = np.argsort(codes, kind="stable")
    return np.split(order, np.flatnonzero(np.diff(codes[order])) + 1) if len(codes) else []


def checked_records(
    lon: ArrayLike, lat: ArrayLike, species: ArrayLike | None
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Longitudes and latitudes as floats, and species as codes from 0."""
    lon = np.asarray(lon, float)
    if lon.ndim != 1:
        raise InputError(f"Give the longitudes as one list, not in the shape {lon.shape}.")
    lat = one_per_record("latitude", lat, len(lon)).astype(float)
    if (unplaced := ~(np.isfinite(lon) & (np.abs(lat) <= 90))).any():
        raise InputError(
            f"The record at longitude {lon[unplaced][0]}, latitude {lat[unplaced][0]} is not on "
            "the globe. Check the coordinate reference system, or remove such records."
        )
    if species is None:
        return lon, lat, np.zeros(len(lon), np.int64)
    names = one_per_record("species", species, len(lon))
    return lon, lat, group_codes(names if names.dtype.kind in "iu" else names.astype(str))


def one_per_record(name: str, values: ArrayLike, count: int) -> np.ndarray:
    values = np.asarray(values)
    if values.shape != (count,):
        raise InputError(f"Give one {name} for each of the {count:,} records, not {values.size:,}.")
    return values

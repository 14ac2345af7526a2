import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from qgis.core import QgsDistanceArea, QgsPointXY

from nichekit.core.errors import InputError
from nichekit.core.geodesy import destination, distance_km, geocentric_km, spherical_mean

MILLIMETRE = 1e-6
longitudes, latitudes = st.floats(-180, 180), st.floats(-90, 90)


@pytest.fixture(scope="module")
def ellipsoid(qgis_app):
    measure = QgsDistanceArea()
    assert measure.setEllipsoid("EPSG:7030")
    return measure


def qgis_km(ellipsoid, *columns):
    pairs = zip(*np.broadcast_arrays(*columns), strict=True)
    metres = [ellipsoid.measureLine(QgsPointXY(a, b), QgsPointXY(c, d)) for a, b, c, d in pairs]
    return np.array(metres) / 1000


@pytest.mark.parametrize("spread", [0, 1e-9, 1e-4, 0.3, 5, 90])
@pytest.mark.parametrize("antipodal", [False, True])
@pytest.mark.parametrize("reach", [0, 1e-7, 0.5, 90])
def test_distances_agree_with_qgis(ellipsoid, spread, antipodal, reach):
    rng = np.random.default_rng(1)
    lon, lat = rng.uniform(-180, 180, 150), rng.uniform(-reach, reach, 150)
    lon2 = lon + 180 * antipodal + rng.normal(0, spread, 150)
    lat2 = (-lat if antipodal else lat) + rng.normal(0, min(spread, reach), 150)
    points = lon, lat, lon2, lat2.clip(-90, 90)
    assert distance_km(*points) == pytest.approx(qgis_km(ellipsoid, *points), abs=MILLIMETRE)


def test_poles_equator_and_antimeridian_agree_with_qgis(ellipsoid):
    lons, lats = [-180, 0, 0.6, 90, 179.4, 180], [-90, -89.9999, -30, 0, 30, 89.9999, 90]
    points = [axis.ravel() for axis in np.meshgrid(lons, lats, lons, lats)]
    assert distance_km(*points) == pytest.approx(qgis_km(ellipsoid, *points), abs=MILLIMETRE)


def test_destinations_agree_with_qgis(ellipsoid):
    trips = np.random.default_rng(2).uniform([-180, -90, -360, 0], [180, 90, 360, 19_900], (300, 4))
    ends = [
        ellipsoid.computeSpheroidProject(QgsPointXY(lon, lat), km * 1000, np.radians(azimuth))
        for lon, lat, azimuth, km in trips
    ]
    lon, lat = destination(*trips.T)
    assert distance_km(lon, lat, [p.x() for p in ends], [p.y() for p in ends]).max() < MILLIMETRE
    assert np.abs(lon).max() <= 180


@given(longitudes, latitudes, st.floats(0, 360), st.floats(0, 19_900))
def test_a_destination_is_as_far_as_asked_and_the_chord_no_longer(lon, lat, azimuth, km):
    end = destination(lon, lat, azimuth, km)
    assert distance_km(lon, lat, *end) == pytest.approx(km, abs=MILLIMETRE)
    assert np.linalg.norm(geocentric_km(lon, lat) - geocentric_km(*end)) <= km + MILLIMETRE


def test_arguments_broadcast_and_missing_values_stay_missing():
    assert distance_km(np.zeros((3, 1)), 0, np.arange(4), 1).shape == (3, 4)
    assert distance_km([], [], 0, 0).shape == (0,)
    assert np.isnan(distance_km([np.nan, 1], 0, 0, 0)).tolist() == [True, False]
    assert [axis.shape for axis in destination([1, 2], 0, 0, 5)] == [(2,), (2,)]


def test_the_mean_of_a_ring_is_its_pole():
    assert spherical_mean([0, 120, -120], [-70, -70, -70])[1] == pytest.approx(-90)


@pytest.mark.parametrize("points", [([], []), ([0, 180], [10, -10])])
def test_points_without_a_centre_are_refused(points):
    with pytest.raises(InputError, match="no centre"):
        spherical_mean(*points)

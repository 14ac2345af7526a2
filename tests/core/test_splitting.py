import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from nichekit.core.errors import InputError
from nichekit.core.geodesy import distance_km
from nichekit.core.occurrences.splitting import split

LON, LAT = np.random.default_rng(0).uniform([175, -20], [185, -10], (400, 2)).T


@given(
    st.lists(st.tuples(st.integers(0, 5), st.integers(0, 3), st.integers(0, 2)), min_size=1),
    st.floats(1, 99),
    st.booleans(),
)
def test_no_location_is_on_both_sides_and_both_sides_get_some(records, percent, blocks):
    lon, lat, species = np.array(records).T
    testing = split(lon, lat, percent, species=species, blocks=blocks)
    test, train = ({tuple(r) for r in np.array(records)[side]} for side in (testing, ~testing))
    assert not test & train
    if not blocks and len({r[:2] for r in records}) < len(set(records)):
        assert not {r[:2] for r in test} & {r[:2] for r in train}
        return
    for code in set(species):
        places = sum(record[2] == code for record in set(records))
        assert set(testing[species == code]) == ({False, True} if places > 1 else {False})


@pytest.mark.parametrize("blocks", [False, True])
def test_each_species_gets_the_share_and_a_seed_repeats_it(blocks):
    species = np.repeat(["common", "rare"], [320, 80])
    first, again, other = (
        split(LON, LAT, species=species, blocks=blocks, seed=seed) for seed in (1, 1, 2)
    )
    assert (first[:320].sum(), first[320:].sum()) == (80, 20)
    assert first.tolist() == again.tolist() != other.tolist()


def test_species_of_one_atlas_share_its_sides_and_each_gets_its_share():
    rng = np.random.default_rng(1)
    site, species = rng.integers(400, size=3000), (rng.random(3000) ** 3 * 12).astype(int)
    testing = split(LON[site], LAT[site], species=species)
    assert not set(site[testing]) & set(site[~testing])
    assert np.bincount(species, testing) == pytest.approx(np.bincount(species) / 4, abs=1)


@pytest.mark.parametrize("block_km", [0, 300])
def test_blocks_put_test_records_far_from_training_records(block_km):
    km = distance_km(LON[:, None], LAT[:, None], LON, LAT)
    rng, blocked = split(LON, LAT), split(LON, LAT, blocks=True, block_km=block_km)
    near, far = (km[testing][:, ~testing].min(axis=1).mean() for testing in (rng, blocked))
    assert far > 2 * near
    assert blocked.mean() == pytest.approx(0.25, abs=0.05)


def test_one_place_written_in_two_ways_and_one_cell_are_not_divided():
    assert not split([180, -180], [5, 5], 50).any()
    assert not split([10, 20], [90, 90], 50).any()
    testing = split(LON, LAT, cells=np.arange(400) // 2)
    assert testing[::2].tolist() == testing[1::2].tolist()


@pytest.mark.parametrize("percent", [0, 100, np.nan])
def test_a_share_that_leaves_a_side_empty_is_refused(percent):
    with pytest.raises(InputError, match="test share"):
        split(LON, LAT, percent)

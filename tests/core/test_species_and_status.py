import re

import pytest

from nichekit.core.errors import InputError
from nichekit.core.occurrences.columns import Column
from nichekit.core.occurrences.status import read_status
from nichekit.core.species import as_species, find_species_field, matching, read_names


def columns(**fields):
    return {name: Column.of(cells.split(",")) for name, cells in fields.items()}


def status(chosen="", **fields):
    """As letters for absent, present and unknown, with the warnings."""
    given = columns(**fields)
    found = read_status(given, len(next(iter(given.values())).codes), chosen)
    return "".join("ap?"[value] for value in found.values), found.warnings


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ({"Presence_Absence": "P,A"}, "pa"),
        ({"is_present": "True,False"}, "pa"),
        ({"presencia": "sí,no"}, "pa"),
        ({"detected": "1.0,-1,NA,-9999"}, "pa??"),
        ({"absent": "0,1"}, "pa"),
        ({"presence": "x,"}, "p?"),
        ({"occurrenceStatus": "rare,ABSENT,"}, "pap"),
        ({"observation_count": "X,0,"}, "pap"),
        ({"abundance": "0.5,0"}, "pa"),
        ({"occurrenceStatus": "PRESENT,", "individualCount": "0,0"}, "pa"),
        ({"presence": "1,1", "PA": "0,1"}, "pp"),
        ({"observed": "2020-05-01,"}, "pp"),
        ({"status": "native,N", "burnt": "0,1", "egg_count": "0,2", "grade": "A,P"}, "pp"),
    ],
)
def test_statuses_under_usual_names_and_codings(fields, expected):
    assert status(**fields) == (expected, [])


@pytest.mark.parametrize(
    ("field", "cells", "expected"),
    [
        ("PA", "1,0", "pa"),
        ("PA", "yes,no", "pp"),
        ("visit_2", "present,not detected", "pa"),
        ("type", "presence,background", "pa"),
        ("owl_present", "yes,no", "pa"),
        ("status", "adult,absent", "pa"),
    ],
)
def test_a_doubtful_field_is_never_used_or_ignored_unseen(field, cells, expected):
    letters, (warning,) = status(**{field: cells})
    assert letters == expected
    assert f"'{field}'" in warning


def test_the_chosen_field_alone_decides():
    assert status("z", z="no,yes,", presence="1,0,1") == ("ap?", [])


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"presence": "1,1", "detected": "1,0"}, "disagree"),
        ({"presence": "tak,nie"}, "'tak'"),
        ({"presence": "1,2"}, "1 and 2"),
    ],
)
def test_a_status_that_cannot_be_known_is_refused(fields, cause):
    with pytest.raises(InputError, match=cause):
        status(**fields)


@pytest.mark.parametrize(
    ("fields", "count"),
    [
        ({"species_code": "AVFI,MUFI"}, 2),
        ({"common_name": "Barn owl,Wren"}, 2),
        ({"name": ",Tyto alba,Picus viridis"}, 3),
        ({"species": ",", "taxon": "a,b"}, 2),
        ({"genus": "Abies,Salix", "species": "alba,alba"}, 2),
        ({"genus": "Abies,Salix"}, 2),
        ({"species": "Avis ficta,Avis Ficta,AVIS_FICTA, Avis  ficta\u200b"}, 1),
        (
            {"species": "Avis ficta minor,Avis ficta ssp. alba L.,Avis ficta (Linnaeus, 1758)"},
            1,
        ),
        ({"species": "Rangifer tarandus caribou,Rangifer tarandus tarandus"}, 1),
        ({"species": "Motacilla flava,Motacilla flava feldegg,Motacilla (Budytes) flava"}, 1),
        ({"species": "Great spotted kiwi,Great spotted cuckoo,Black rat,Black rat snake"}, 4),
        ({"species": "California tiger salamander,California tiger beetle"}, 2),
        ({"species": "Virtual species 1,Virtual species 2,Carex sp. A,Carex sp. B"}, 4),
        ({"species": "Anas acuta,Anas acuta x crecca,Anas acuta clade 2"}, 3),
        ({"Вид": "лиса,волк,Волк"}, 2),
        ({"種名": "キツネ,タヌキ"}, 2),
        ({"종명": "여우,늑대"}, 2),
        ({"Gatunek": "lis,wilk"}, 2),
    ],
)
def test_how_many_species(fields, count):
    # A comma before a space belongs to a name.
    given = {f: Column.of(re.split(r",(?! \d)", cells)) for f, cells in fields.items()}
    assert len(as_species(read_names(given, find_species_field(given))).texts) == count


def test_places_are_not_species_and_two_fields_of_species_are_refused():
    assert find_species_field(columns(site="Old quarry,North ridge,Study area")) == ""
    with pytest.raises(InputError, match="host, guest"):
        find_species_field(columns(host="Abies alba", guest="Viscum album"))


def test_a_name_takes_in_its_parts_and_nothing_else():
    names = ["Anas acuta", "Anas acuta ssp. eatoni", "Anas acuta clade 2", "Anas acuta x crecca"]
    assert matching(names, "anas acuta") == names[:3]
    assert matching(names, "Anas acuta eatoni") == [names[1]]
    assert matching(names, "Anas acuta clade 2") == [names[2]]
    assert matching(names, "Anas") == matching(names, "") == []

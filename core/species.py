"""Species' names: which field holds them, and which of them mean one species."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from itertools import pairwise

from .errors import InputError
from .occurrences.columns import Column, name_key
from .wording import listing

_SUBJECT = "(?:species|specie|spec|spp|sp|taxon|taxa|especie|espece|art|soort)"
_SCIENTIFIC = "(?:scientific|sci|latin|accepted|canonical|valid|binomial|verbatim|full)"
_EPITHET_FIELD = f"{_SUBJECT}|(specific|species)?epithet"
_COMMON_FIELD = f"{_SUBJECT}?(common|vernacular|english)(name)?"
# "Species" and "species name" in languages whose tables often hold no Latin name to go by.
_OTHER_LANGUAGES = (
    *("вид", "название вида", "назва виду", "είδος", "نوع", "النوع", "گونه", "प्रजाति"),
    *("种", "物种", "种名", "物种名称", "学名", "種", "物種", "種名", "學名", "和名"),
    *("종", "종명", "학명", "국명", "ชนิด", "loài", "spesies"),
    *("gatunek", "druh", "vrsta", "faj", "laji", "tür", "artname", "artnamn", "artsnavn"),
)
# Patterns for `name_key`, best first. Shapefiles cut scientificName to "scientific".
_SPECIES_FIELDS = (
    "species",
    "speciesname",
    "scientific(name)?",
    f"(individual)?{_SUBJECT}?{_SCIENTIFIC}+{_SUBJECT}?name|{_SUBJECT}(name|{_SCIENTIFIC})|taxon",
    f"{_SCIENTIFIC}{_SUBJECT}|binomial|latin|nom(bre)?(scientifique|cientifico|latin)",
    _EPITHET_FIELD,
    f"{_SUBJECT}(code?|id|key|abbr[a-z]*|no|nr)|(alpha|birding|banding)code",
    _COMMON_FIELD,
    "|".join(map(name_key, _OTHER_LANGUAGES)),
)
_LINEAGE_FIELD = re.compile(
    f".*(lineage|subsp|ssp|infra|clade|population|variet).*|{_COMMON_FIELD}"
)

# Endings that few words but Latin ones have, and endings that most epithets have.
_SURELY_LATIN = re.compile(r"[a-z-]{2,}(a|us|um|is|i|ae|[ea]ns|[aeiyn]x|color)|minor|major")
_POSSIBLY_LATIN = re.compile(r"[a-z-]+([aeiouxs]|um|on|[aeou]r)")
_NOT_EPITHETS = re.compile(
    "species|spp|area|data|status|radius|index|max|sex|m(in|ax)imum|[sn]um|datum|basis|axis|genus"
    "|ndvi|evi|lai|taxa|camera|sea|means|class|type|code|name|date|size|value|cover|number"
)
_RANKS = {"subsp", "ssp", "var", "subvar", "f", "forma"}
_AUTHOR = re.compile(r"\(?((de|van|von|du) |d')?[^\W\d_a-z]([^\W\d_A-Z]|[A-Z]?[.'])")
_BINOMIAL = re.compile(r"[A-Z][a-z]+[ _]([a-z]{3,})")
_NAMES_SAMPLED = 200


def species_columns(names: Iterable[str]) -> list[str]:
    """The columns that by their names hold the species, best first.

    >>> species_columns(["id", "species_code", "Scientific_Name", "species_observed"])
    ['Scientific_Name', 'species_code']
    """
    keys = {name: name_key(name) for name in names}
    found = (n for usual in _SPECIES_FIELDS for n, key in keys.items() if re.fullmatch(usual, key))
    return list(dict.fromkeys(found))


def find_species_column(names: Iterable[str]) -> str | None:
    return next(iter(species_columns(names)), None)


def find_species_field(columns: Mapping[str, Column]) -> str:
    """The best-named column that is not empty, else one of Latin names, else the genus, else ""."""
    filled = [name for name, column in columns.items() if any(column.texts)]
    if named := find_species_column(filled):
        return named
    latin = [name for name in filled if _holds_latin_names(columns[name])]
    if len(latin) > 1:
        raise InputError(
            f"Several fields hold species' names ({listing(latin)}). Choose the species field."
        )
    return next(iter(latin), _genus_field(filled))


def read_names(columns: Mapping[str, Column], field: str) -> Column:
    """Each record's name in one spelling, whatever its case, underscores and stray spaces.

    A bare epithet gets its genus.
    """
    names, genus = columns[field], _genus_field(columns)
    if genus and re.fullmatch(_EPITHET_FIELD, name_key(field)):
        names = Column.of(map(cache(_with_genus), columns[genus].tolist(), names.tolist()))
    names = names.renamed(species_name)
    spellings = sorted(names.texts, key=lambda name: ("_" in name, not is_binomial(name), name))
    best = {_words(name): name for name in reversed(spellings)}
    return names.renamed(lambda name: best[_words(name)])


def keeps_subspecies_apart(field: str, fields: Iterable[str]) -> bool:
    """To choose a field of lineages, or any but the usual one, is to ask for its own names."""
    usual = find_species_column(fields)
    return usual not in (None, field) or bool(_LINEAGE_FIELD.fullmatch(name_key(field)))


def as_species(names: Column) -> Column:
    """Names that differ only in subspecies or author become their binomial.

    >>> as_species(Column.of(["Pica pica L.", "Pica pica", "Black rat", "Black rat snake"])).texts
    ['Black rat', 'Black rat snake', 'Pica pica']
    """
    known = set(map(_words, names.texts))
    groups: dict[tuple[str, ...], list[str]] = {}
    for name in names.texts:
        taxon = _taxon(name, known)
        groups.setdefault(taxon[:2] if taxon else _words(name), []).append(name)
    shown = {
        name: name if len(group) == 1 else " ".join(words).capitalize()
        for words, group in groups.items()
        for name in group
    }
    return names.renamed(shown.__getitem__)


def matching(names: Sequence[str], wanted: str) -> list[str]:
    """The names of the wanted taxon, and of all that are part of it.

    >>> matching(["Abies alba", "Abies alba var. minor", "Abies albans"], "abies_alba")
    ['Abies alba', 'Abies alba var. minor']
    """
    known = {_words(wanted), *map(_words, names)}
    taxon = _taxon(wanted, known) or _words(wanted)
    is_latin = len(taxon) > 1 and _is_latin(taxon[1], _SURELY_LATIN)

    def is_part(name: str) -> bool:
        if own := _taxon(name, known):
            return len(taxon) > 1 and own[: len(taxon)] == taxon
        lineage = is_latin and not _is_hybrid(name) and _words(name)[: len(taxon)] == taxon
        return lineage or _words(name) == taxon

    return list(filter(is_part, names))


def species_name(value: object) -> str:
    """Differences that cannot be seen do not make another species.

    >>> species_name(" Abies  alba ")
    'Abies alba'
    """
    visible = "".join(letter for letter in str(value) if unicodedata.category(letter) != "Cf")
    return " ".join(unicodedata.normalize("NFC", visible).split())


def is_binomial(text: str) -> bool:
    """Whether a text begins as a scientific name does.

    >>> [is_binomial(each) for each in ("Abies alba Mill.", "Abies_alba", "Ann Lee")]
    [True, True, False]
    """
    return bool(_BINOMIAL.match(text))


def headed_by_species(names: Iterable[str]) -> list[str]:
    """The columns that are named after species, or numbered as species.

    >>> headed_by_species(["Abies.alba", "Panthera leo", "Plot area", "sp12", "year"])
    ['Abies.alba', 'Panthera leo', 'sp12']
    """
    words = {name: _words(name.replace(".", " ")) for name in names}
    epithets = {n: w[1] for n, w in words.items() if _could_be_latin(w)}
    sure = any(_is_latin(epithet, _SURELY_LATIN) for epithet in epithets.values())
    return [
        name
        for name in words
        if (sure and _is_latin(epithets.get(name, ""), _POSSIBLY_LATIN))
        or re.fullmatch(r"(species|spp?) ?(\d+| [a-z])", " ".join(words[name]))
    ]


def _taxon(name: str, known: set[tuple[str, ...]]) -> tuple[str, ...]:
    """The genus, epithet and any lower names of a name that says more than its binomial, else ().

    Three words are a subspecies only if they sound Latin, or if the first two are `known` alone.
    """
    written = re.sub(r"^(\w+) \([A-Z][a-z]+\)", r"\1", name.replace("_", " ")).split()
    words = [word.casefold() for word in written]
    if len(words) < 2 or _is_hybrid(name) or not words[1].replace("-", "").isalpha():
        return ()
    genus, epithet, *rest = words
    ranked = [b for a, b in pairwise(rest) if a.rstrip(".") in _RANKS]
    if not rest or (ranked and ranked[0].isalpha()):
        return genus, epithet, *ranked
    has_third = (
        len(rest[0]) > 3 and rest[0].isalpha() and written[2].islower() >= written[1].islower()
    )
    lower, author = rest[:has_third], " ".join(written[2 + has_third :])
    if not _is_latin(epithet, _POSSIBLY_LATIN) or (author and not _AUTHOR.match(author)):
        return ()
    latin = all(_is_latin(word, _POSSIBLY_LATIN) for word in lower) and (
        not lower or any(_is_latin(word, _SURELY_LATIN) for word in (epithet, *lower))
    )
    return (genus, epithet, *lower) if latin or (genus, epithet) in known else ()


def _words(name: str) -> tuple[str, ...]:
    return tuple(name.casefold().replace("_", " ").split())


def _is_latin(word: str, ending: re.Pattern) -> bool:
    return bool(ending.fullmatch(word)) and not _NOT_EPITHETS.fullmatch(word)


def _could_be_latin(words: tuple[str, ...]) -> bool:
    return len(words) > 1 and len(words[0]) > 2 and "".join(words).isalpha()


def _is_hybrid(name: str) -> bool:
    return "x" in _words(name) or "×" in name or "/" in name


def _holds_latin_names(column: Column) -> bool:
    """A place such as "Old quarry" has the shape of a binomial too, but not the ending."""
    names = list(filter(None, column.texts[:_NAMES_SAMPLED]))
    epithets = [found[1] for found in map(_BINOMIAL.match, names) if found]
    return 2 * sum(_is_latin(epithet, _SURELY_LATIN) for epithet in epithets) >= len(names) > 0


def _genus_field(names: Iterable[str]) -> str:
    return next((name for name in names if name_key(name) == "genus"), "")


def _with_genus(genus: str, name: str) -> str:
    """
    >>> _with_genus("Tyto", "alba"), _with_genus("Tyto", "Tyto alba"), _with_genus("Tyto", "TYAL")
    ('Tyto alba', 'Tyto alba', 'TYAL')
    """
    words = _words(name)
    is_epithet = name.strip()[:1].islower() or (len(words) == 1 and name.istitle())
    return f"{genus} {name}" if is_epithet and genus.strip().casefold() not in words else name

"""Numbers and coordinates as people write them."""

import math
import re
import unicodedata
from collections.abc import Callable, Iterable, Sequence

import numpy as np

MISSING = frozenset({"", "na", "n/a", "#n/a", "nan", "null", "none", "\\n", "-", "?", "."})

_TYPOGRAPHY = str.maketrans(
    "−–—‐‑º˚′’‘´″”“",
    "-----°°''''\"\"\"",
)
_PART = r"(\d+(?:\.\d*)?|\.\d+)"
_SEXAGESIMAL = re.compile(
    rf"([NSEW]?) ?([-+]?) ?{_PART}(?: ?[°D: ] ?(?:{_PART}(?: ?[': ] ?(?:{_PART} ?(?:\"|'')?)?)?)?)?"
    r" ?([NSEW]?)"
)
# Whole numbers in groups of three, by the character between the groups.
_GROUPED = {mark: rf"[-+]?[1-9]\d{{0,2}}(?:[{mark} ']\d{{3}})+" for mark in ".,"}
_OTHER_MARK = {".": ",", ",": "."}


class AmbiguousNumber(ValueError):
    """A number such as 1,234 in a file that does not show which decimal mark it uses."""


def is_missing(text: str) -> bool:
    return text.strip().casefold() in MISSING


def read_column(texts: Sequence[str], read: Callable[[str], float], plain: bool) -> np.ndarray:
    """`read` each text. If `plain`, it agrees with `float`, which is tried first for speed."""
    if plain:
        try:
            return np.array([float(text or "nan") for text in texts])
        except ValueError:
            pass
    return np.array([read(text) for text in texts])


def read_degrees(text: str, hemispheres: str = "EW") -> float:
    """An angle, or NaN. `hemispheres` are the letters for positive and for negative.

    >>> read_degrees("−14,5"), read_degrees("22°30′36″S", "NS"), read_degrees("22.5 S", "EW")
    (-14.5, -22.51, nan)
    """
    if not math.isnan(value := _float(text.replace(",", "."))):
        return value
    text = " ".join(_plain(text).replace(",", ".").upper().removeprefix("'").split())
    if not (match := _SEXAGESIMAL.fullmatch(text)):
        return _float(text)
    before, sign, *written, after = match.groups()
    letter, parts = before + after, [float(part) for part in written if part]
    if (
        letter not in ("", *hemispheres)
        or (sign and letter == hemispheres[sign == "+"])
        or any(part >= 60 for part in parts[1:])
        or any(part % 1 for part in parts[:-1])
    ):
        return math.nan
    angle = sum(part / 60**place for place, part in enumerate(parts))
    return -angle if sign == "-" or letter == hemispheres[1] else angle


def read_number(text: str, mark: str) -> float:
    """A number that may have thousands separators, or NaN. The decimal `mark` is "" if unknown.

    >>> read_number("1.234,5", ","), read_number("1,234", "."), read_number("1,234", ",")
    (1234.5, 1234.0, 1.234)
    """
    text = _plain(text).strip()
    mark = _mark_shown(text) or mark
    if not mark and "," in text and re.fullmatch(_GROUPED[","], text):
        raise AmbiguousNumber(text)
    whole, _, fraction = text.partition(mark or ".")
    if re.fullmatch(_GROUPED[_OTHER_MARK[mark or "."]], whole):
        return _float(re.sub("[., ']", "", whole) + "." + fraction)
    return _float(text.replace(",", "."))


def decimal_mark(coordinates: Iterable[str], degrees: bool) -> str:
    """The decimal mark of a file with these coordinates, or "" if they do not settle it.

    >>> decimal_mark(["14,513"], degrees=True), decimal_mark(["14,513"], degrees=False)
    (',', '')
    """
    numbers = [text for text in coordinates if re.fullmatch(r"[-+−]?[\d., ']+", text)]
    if degrees:
        marks = {mark for mark in ".," if any(mark in text for text in numbers)}
    else:
        marks = set(map(_mark_shown, numbers)) - {""}
    return marks.pop() if len(marks) == 1 else ""


def _mark_shown(text: str) -> str:
    """The decimal mark that this number must be using, if it can be read in only one way."""
    last = max(".,", key=text.rfind)
    if text.count(last) > 1:
        return _OTHER_MARK[last]
    return last if last in text and not re.fullmatch(_GROUPED[last], text) else ""


def _plain(text: str) -> str:
    return unicodedata.normalize("NFKC", text.translate(_TYPOGRAPHY))


def _float(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        return math.nan

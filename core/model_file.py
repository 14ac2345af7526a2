"""Model files: versioned JSON that holds all that is needed to predict again."""

import hashlib
import json
from pathlib import Path
from typing import Any

from .errors import InputError
from .migrations import MIGRATIONS
from .saved_model import SavedModel
from .staging import Staging

FORMAT = "nichekit-model"
VERSION = 2
MAX_BYTES = 200_000_000

_CHOOSE_A_MODEL = "Choose the MODEL output of an algorithm that fits a model."
_REPLACE = "Use a good copy, or fit the model again."


def save_model(saved: SavedModel, path: Path | str) -> None:
    """Write what `fit_model` or `load_model` gave. An earlier file stays if that fails."""
    if not isinstance(saved, SavedModel):
        raise InputError(
            "A model file also holds the threshold and the training range. Save the result of "
            "fit_model(Recipe(learner), sample)."
        )
    plain = {"format": FORMAT, "version": VERSION, **saved.to_dict()}
    plain["checksum"] = checksum(plain)
    text = json.dumps(plain, ensure_ascii=False, allow_nan=False, separators=(",", ":"))
    with Staging() as staging:
        staging.file(path).write_text(text, encoding="utf-8")


def checksum(plain: dict[str, Any]) -> str:
    """Of a file's values and not its text, so that a program may lay the JSON out anew.

    One wrong digit would otherwise still be a valid model, and give a wrong map.

    >>> checksum({"a": 1, "b": 2.0}) == checksum({"b": 2, "a": 1.0, "checksum": ""})
    True
    """
    values = _with_floats({key: value for key, value in plain.items() if key != "checksum"})
    return hashlib.sha256(json.dumps(values, sort_keys=True).encode()).hexdigest()


def _with_floats(value: Any) -> Any:
    """JSON has one kind of number, so that 1 and 1.0 are the same."""
    if isinstance(value, dict):
        return {str(key): _with_floats(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        all_numbers = set(map(type, value)) <= {int, float}
        return list(map(float if all_numbers else _with_floats, value))
    return float(value) if isinstance(value, int) and not isinstance(value, bool) else value


def load_model(path: Path | str) -> SavedModel:
    """Refuses, with the reason, any file that is not a whole model of a known version."""
    file = Path(path)
    plain = _read_json(file)
    if not isinstance(plain, dict) or plain.get("format") != FORMAT:
        raise InputError(f"'{file.name}' is not a NicheKit model. {_CHOOSE_A_MODEL}")
    version = plain.get("version")
    if isinstance(version, int | float) and version > VERSION:
        raise InputError(
            f"'{file.name}' was saved by a newer NicheKit (format {version}; this one reads up "
            f"to {VERSION}). Update the plugin."
        )
    try:
        if version not in (*MIGRATIONS, VERSION):
            raise ValueError("it has no format version")
        if plain["checksum"] != checksum(plain):
            raise ValueError("it has changed since it was saved")
        for earlier in range(int(plain["version"]), VERSION):
            plain = MIGRATIONS[earlier](plain)
        return SavedModel.from_dict(plain)
    except (
        LookupError,
        TypeError,
        ValueError,
        AttributeError,
        OverflowError,
        RecursionError,
    ) as error:
        cause = f"{error} is missing or unknown" if isinstance(error, KeyError) else error
        raise InputError(
            f"The model file '{file.name}' is damaged ({cause}). {_REPLACE}"
        ) from error


def _read_json(file: Path) -> Any:
    try:
        if file.stat().st_size <= MAX_BYTES:
            return json.loads(file.read_bytes())
    except OSError as error:
        raise InputError(
            f"The model file '{file}' cannot be read ({error.strerror}). {_CHOOSE_A_MODEL}"
        ) from error
    except (ValueError, RecursionError) as error:
        raise InputError(
            f"'{file.name}' is damaged, or is not a NicheKit model: it is not valid JSON. "
            f"{_REPLACE}"
        ) from error
    raise InputError(
        f"'{file.name}' is larger than any model file ({MAX_BYTES // 10**6} MB). {_CHOOSE_A_MODEL}"
    )

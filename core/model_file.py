"""Model files: versioned JSON that holds all that is needed to predict again."""

from __future__ import annotations

import hashlib
import json
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from .errors import InputError
from .evaluation.accuracy import Accuracy
from .garp import Garp, GarpModel
from .maxent import MaxEnt, MaxEntModel
from .transfer.calibration import Calibration

FORMAT = "nichekit-model"
VERSION = 1
MOST_BYTES = 200_000_000

_CHOOSE_A_MODEL = "Choose the MODEL output of Run GARP Experiment or Run MaxEnt."
_REPLACE = "Use a good copy, or fit the model again."
_LEARNERS: dict[str, tuple[Any, Any]] = {"garp": (Garp, GarpModel), "maxent": (MaxEnt, MaxEntModel)}


@dataclass(frozen=True)
class SavedModel:
    """A model with the record of how it was made.

    `facts` describe the study in words. `accuracy` was measured on independent test records if
    `tested`, and otherwise on the training records.
    """

    model: GarpModel | MaxEntModel
    learner: Garp | MaxEnt
    seed: int
    calibration: Calibration
    species: str = ""
    facts: dict[str, str] = field(default_factory=dict)
    accuracy: Accuracy | None = None
    tested: bool = False

    @property
    def learner_name(self) -> str:
        return "GARP" if isinstance(self.model, GarpModel) else "MaxEnt"

    def to_dict(self) -> dict[str, Any]:
        return {
            "format": FORMAT,
            "version": VERSION,
            "learner": self.learner_name.lower(),
            "species": self.species,
            "seed": self.seed,
            "settings": asdict(self.learner),
            "facts": self.facts,
            "tested": self.tested,
            "accuracy": self.accuracy and self.accuracy.to_dict(),
            "calibration": self.calibration.to_dict(),
            "model": self.model.to_dict(),
        }

    @classmethod
    def from_dict(cls, plain: dict[str, Any]) -> SavedModel:
        learner_class, model_class = _LEARNERS[plain["learner"]]
        model = model_class.from_dict(plain["model"])
        settings = {
            name: tuple(value) if isinstance(value, list) else value
            for name, value in plain["settings"].items()
        }
        return cls(
            model,
            learner_class(**settings),
            int(plain["seed"]),
            Calibration.from_dict(plain["calibration"], model.variables),
            str(plain["species"]),
            {str(label): str(fact) for label, fact in plain["facts"].items()},
            plain["accuracy"] and Accuracy.from_dict(plain["accuracy"]),
            bool(plain["tested"]),
        )


def save_model(saved: SavedModel, path: Path | str) -> None:
    plain = saved.to_dict()
    plain["checksum"] = checksum(plain)
    text = json.dumps(plain, ensure_ascii=False, allow_nan=False, separators=(",", ":"))
    Path(path).write_text(text, encoding="utf-8")


def checksum(plain: dict[str, Any]) -> str:
    """Of a file's values and not its text, so that a program may lay the JSON out anew.

    One wrong digit would otherwise still be a valid model, and give a wrong map.

    >>> checksum({"a": 1, "b": 2.0}) == checksum({"b": 2, "a": 1.0, "checksum": ""})
    True
    """
    text = json.dumps({key: value for key, value in plain.items() if key != "checksum"})
    return hashlib.sha256(
        json.dumps(json.loads(text, parse_int=float), sort_keys=True).encode()
    ).hexdigest()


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
        if version != VERSION:
            raise ValueError("it has no format version")
        saved = SavedModel.from_dict(plain)
        if plain["checksum"] != checksum(plain):
            raise ValueError("it has changed since it was saved")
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
    return saved


def _read_json(file: Path) -> Any:
    try:
        if file.stat().st_size <= MOST_BYTES:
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
        f"'{file.name}' is larger than any model file ({MOST_BYTES // 10**6} MB). {_CHOOSE_A_MODEL}"
    )

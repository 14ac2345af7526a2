"""The fields of a settings dataclass as parameters, named as they are but in capitals."""

from collections.abc import Mapping
from typing import Any, get_type_hints

from . import parameters as define
from .job import Job


class SettingsTable:
    """The fields that have `labels`, in that order. Their types and defaults are the class's."""

    def __init__(
        self, settings: type, labels: Mapping[str, str], limits: Mapping[str, tuple[Any, Any]]
    ) -> None:
        self._settings, self._labels, self._limits = settings, labels, limits
        self._types = get_type_hints(settings)

    def declare(self) -> list[define.Parameter]:
        return [self._declare(name, label) for name, label in self._labels.items()]

    def read(self, job: Job) -> dict[str, Any]:
        """Keyword arguments for the class. An optional number that is left empty is None."""
        readers = {
            bool: job.flag,
            int: job.integer,
            float: job.number,
            float | None: job.optional_number,
        }
        return {name: readers[self._types[name]](name.upper()) for name in self._labels}

    def values(self, settings: object) -> dict[str, Any]:
        """The parameter values from which `read` gives these settings."""
        return {name.upper(): getattr(settings, name) for name in self._labels}

    def _declare(self, name: str, label: str) -> define.Parameter:
        kind, default = self._types[name], getattr(self._settings, name)
        if kind is bool:
            return define.flag(name.upper(), label, default)
        declare = define.integer if kind is int else define.number
        return declare(name.upper(), label, default, *self._limits[name])

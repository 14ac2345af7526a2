"""NicheKit: ecological niche modelling in QGIS. `nichekit.core` also works without QGIS."""

from typing import Any


def classFactory(iface: Any) -> Any:
    """QGIS's entry point. The import waits until here so that the core needs no QGIS."""
    from .plugin import NicheKitPlugin

    return NicheKitPlugin(iface)
